//! Codex. Its spans are named after its functions, and repeat its events without their content.

use std::borrow::Cow;

use super::record::{aside, earlier_attempts, part, prompt, record, stated_error};
use super::tools;
use crate::dialect::attributes::AttributeLookup;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::session::{SessionLabels, SessionPart};
use crate::dialect::usage::ReportedUsage;

pub fn read_span<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let span = &view.attributes;
    if span.has("gen_ai.operation.name") {
        return None;
    }
    if view.span.name == "session_task.turn" {
        let session = SessionLabels { ends_the_work: true, ..SessionLabels::default() };
        return Some(SpanFields { model: span.name(&["model"]), ..prompt(None, session) });
    }
    if span.has("codex.usage.total_tokens") {
        return Some(reply(span));
    }
    if span.has("tool_source") && span.has("call_id") {
        return Some(tools::judged(SpanFields { is_rejected: span.is_true("aborted"), ..tool(span) }));
    }
    of_events_in(view).or_else(|| span.has("conversation.id").then(aside))
}

/// What the events in a span add to the spans around it: how a tool call ended, and each request to the model.
fn of_events_in<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let mut failures = Vec::new();
    let mut request = None;
    for event in &view.span.events {
        let event = AttributeLookup::new(&event.attributes);
        let Some(name) = event.text("event.name").and_then(|name| name.strip_prefix("codex.")) else {
            continue;
        };
        if name == "tool_result" {
            let error = stated_error(&event, &["error.message"]);
            let call = tool(&event);
            return Some(SpanFields {
                tool: call.tool,
                call_id: call.call_id,
                error,
                ..part(Role::Tool, SessionPart::Detail)
            });
        }
        match read_event(name, &event) {
            fields if fields.error.is_some() => failures.push(fields),
            fields if fields.session.is_some_and(|it| it.part == SessionPart::Request) => {
                request = Some(fields)
            }
            _ => {}
        }
    }
    let earlier_attempts = earlier_attempts(Some(failures.len() as u64));
    let Some(last_failure) = failures.pop() else { return request };
    let session = SessionLabels { part: SessionPart::Call, earlier_attempts, ..SessionLabels::default() };
    Some(SpanFields { session: Some(session), ..last_failure })
}

pub fn read_event<'a>(name: &str, event: &AttributeLookup<'a>) -> SpanFields<'a> {
    match name {
        "user_prompt" => {
            let is_headless = event.text("originator") == Some("codex_exec");
            prompt(event.json(&["prompt"]), SessionLabels { is_headless, ..SessionLabels::default() })
        }
        "api_request" | "websocket_request" if asks_the_model(event) => match request_error(event) {
            Some(error) => failed_call(event, error),
            None => SpanFields { model: event.name(&["model"]), ..part(Role::Model, SessionPart::Request) },
        },
        // There is one for each chunk of a stream. Of its last two, one has the tokens or the error.
        "sse_event" if event.text("event.kind") == Some("response.completed") => {
            match event.text("error.message") {
                Some(error) => failed_call(event, error.into()),
                None => reply(event),
            }
        }
        "tool_decision" if matches!(event.text("decision"), Some("denied" | "abort")) => {
            let is_by_user = event.text("source").is_none_or(|source| source.eq_ignore_ascii_case("user"));
            let SpanFields { tool, call_id, .. } = tool(event);
            tools::not_allowed(
                SpanFields { tool, call_id, ..part(Role::Tool, SessionPart::Detail) },
                is_by_user,
            )
        }
        "tool_result" => tool_result(event),
        "agent_communication" if spawned_session(event).is_some() => part(Role::Other, SessionPart::Spawn),
        // The terminal program opens a session like this to have a title written.
        "conversation_starts" => {
            let is_side_call = event.text("originator") == Some("codex-tui")
                && event.text("approval_policy") == Some("never")
                && event.text("sandbox_policy") == Some("read-only");
            record(Role::Other, SessionLabels { is_side_call, ..SessionLabels::default() })
        }
        _ => aside(),
    }
}

/// The session of the subagent that an event starts.
pub fn spawned_session<'a>(event: &AttributeLookup<'a>) -> Option<&'a str> {
    event.text("receiver_thread_id").filter(|_| event.text("kind") == Some("spawn"))
}

/// It also asks for the list of models, and more.
fn asks_the_model(request: &AttributeLookup) -> bool {
    let is_for_replies =
        |path: &str| path.contains("responses") || path.contains("completions") || path == "unknown";
    request.text("endpoint").is_none_or(is_for_replies)
}

fn request_error<'a>(request: &AttributeLookup<'a>) -> Option<Cow<'a, str>> {
    let status = request.count(&["http.response.status_code"]).filter(|status| *status >= 400);
    request.text("error.message").map(Cow::from).or_else(|| Some(format!("http {}", status?).into()))
}

fn failed_call<'a>(event: &AttributeLookup<'a>, error: Cow<'a, str>) -> SpanFields<'a> {
    SpanFields { model: event.name(&["model"]), error: Some(error), ..part(Role::Model, SessionPart::Call) }
}

/// The end of a model's reply. A request that generates nothing only warms the connection up.
fn reply<'a>(end: &AttributeLookup<'a>) -> SpanFields<'a> {
    let usage = ReportedUsage {
        input: end.count(&["input_token_count", "gen_ai.usage.input_tokens"]),
        output: end.count(&["output_token_count", "gen_ai.usage.output_tokens"]),
        cache_read: end.count(&["cached_token_count", "gen_ai.usage.cache_read.input_tokens"]),
        cache_write: end.count(&["cache_write_token_count", "gen_ai.usage.cache_write.input_tokens"]),
        reasoning: end.count(&["reasoning_token_count", "codex.usage.reasoning_output_tokens"]),
        ..ReportedUsage::default()
    };
    if usage.output.unwrap_or(0) == 0 {
        return aside();
    }
    SpanFields { model: end.name(&["model"]), usage, ..part(Role::Model, SessionPart::Call) }
}

/// In code mode the model calls `exec` with a script, and the script calls the real tools.
fn tool<'a>(call: &AttributeLookup<'a>) -> SpanFields<'a> {
    let (tool, call_id) = (call.name(&["tool_name"]), call.name(&["call_id"]));
    let is_in_script = call.text("tool_source") == Some("code_mode")
        || call_id.as_ref().is_some_and(|id| id.starts_with("exec-"));
    let part = match tool.as_deref() {
        _ if is_in_script => SessionPart::CallInScript,
        Some("exec") => SessionPart::Script,
        _ => SessionPart::Call,
    };
    SpanFields { tool, call_id, ..record(Role::Tool, SessionLabels { part, ..SessionLabels::default() }) }
}

fn tool_result<'a>(event: &AttributeLookup<'a>) -> SpanFields<'a> {
    let mut fields = tool(event);
    fields.input = event.json(&["arguments"]);
    fields.output = event.json(&["output"]);
    fields.error = stated_error(event, &["output"]);
    if let (Some(server), Some(tool)) = (event.text("mcp_server"), &fields.tool) {
        fields.tool =
            Some(if tool.contains(server) { tool.clone() } else { format!("mcp__{server}__{tool}").into() });
        let timed = event.text("output").filter(|output| output.starts_with("Wall time"));
        if let Some((_, output)) = timed.and_then(|output| output.split_once("Output:\n")) {
            fields.output = Some(output.into());
            fields.error = fields.error.map(|_| output.into());
        }
    }
    let first_line = fields.error.as_deref().and_then(|error| error.lines().next()).unwrap_or_default();
    fields.is_rejected = first_line.contains("rejected by user") || first_line.contains("aborted by user");
    tools::judged(fields)
}
