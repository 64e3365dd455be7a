//! Claude Code. A call's span and events share its `request_id` or `tool_use_id`.

use super::record::{aside, earlier_attempts, message, part, prompt, record, stated_error};
use super::{shell, tools};
use crate::dialect::attributes::AttributeLookup;
use crate::dialect::conventions::genai;
use crate::dialect::cost;
use crate::dialect::fields::{SpanFields, SpanView, fill};
use crate::dialect::finish::FinishReason;
use crate::dialect::labels::Role;
use crate::dialect::session::{SessionLabels, SessionPart};
use crate::dialect::usage::ReportedUsage;
use crate::json::Json;
use crate::text::Name;

const TOOL_ERROR: &[&str] = &["error", "error_type", "error_class"];

pub fn read_span<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let span = &view.attributes;
    Some(match view.span.name.strip_prefix("claude_code.")? {
        "interaction" => {
            let session = SessionLabels { ends_the_work: true, ..how_it_runs(span) };
            let error = span.text("error.type").map(Into::into);
            SpanFields { error, ..prompt(span.json(&["user_prompt"]), session) }
        }
        "llm_request" => {
            let mut fields = model_call(span, false);
            fields.error = stated_error(span, &["error", "error.type"]);
            genai::complete_messages(span, &mut fields);
            fields
        }
        "tool" => tool_span(view),
        "tool.execution" => SpanFields {
            error: stated_error(span, TOOL_ERROR),
            is_partial: true,
            ..tool(span, SessionPart::Detail)
        },
        "tool.blocked_on_user" => decision(span),
        _ => aside(),
    })
}

pub fn read_event<'a>(name: &str, event: &AttributeLookup<'a>) -> SpanFields<'a> {
    match name {
        "user_prompt" => prompt(event.json(&["prompt"]), how_it_runs(event)),
        "api_request" => model_call(event, false),
        // It comes once the retries are used up.
        "api_error" => {
            let error = Some(event.text("error").unwrap_or_default().into());
            SpanFields { error, ..model_call(event, true) }
        }
        "assistant_response" => SpanFields {
            response_id: event.name(&["request_id"]),
            output: event.json(&["response"]).map(|words| message("assistant", words)),
            ..part(Role::Model, SessionPart::Detail)
        },
        "api_refusal" => SpanFields {
            response_id: event.name(&["request_id"]),
            finish: Some(FinishReason::Refused),
            ..part(Role::Model, SessionPart::Detail)
        },
        "tool_decision" => decision(event),
        "tool_result" => tool_result(event),
        _ => aside(),
    }
}

fn how_it_runs(attributes: &AttributeLookup) -> SessionLabels {
    let is_headless = attributes.text("terminal.type") == Some("non-interactive");
    SessionLabels { is_headless, ..SessionLabels::default() }
}

fn model_call<'a>(call: &AttributeLookup<'a>, ends_the_work: bool) -> SpanFields<'a> {
    let source = call.text("query_source").or_else(|| call.text("query_source_safe"));
    let is_main = |source: &str| source == "sdk" || source.contains("main");
    let session = SessionLabels {
        part: SessionPart::Call,
        is_side_call: source.is_some_and(|source| !is_main(source)),
        earlier_attempts: earlier_attempts(call.count(&["attempt"])),
        ends_the_work,
        ..SessionLabels::default()
    };
    SpanFields {
        model: call.name(&["model"]),
        response_id: call.name(&["request_id"]),
        finish: call.json(&["stop_reason"]).and_then(|reason| FinishReason::of(&reason)),
        usage: ReportedUsage {
            input: call.count(&["input_tokens"]),
            output: call.count(&["output_tokens"]),
            cache_read: call.count(&["cache_read_tokens"]),
            cache_write: call.count(&["cache_creation_tokens"]),
            nano_usd: call.json(&["cost_usd"]).and_then(|dollars| cost::nano_usd(&dollars)),
            input_lacks_cache: call.has("input_tokens"),
            output_holds_reasoning: true,
            ..ReportedUsage::default()
        },
        ..record(Role::Model, session)
    }
}

fn tool<'a>(call: &AttributeLookup<'a>, its_part: SessionPart) -> SpanFields<'a> {
    SpanFields {
        tool: mcp_tool(call).or_else(|| call.name(&["tool_name"])),
        call_id: call.name(&["tool_use_id", "gen_ai.tool.call.id"]),
        ..part(Role::Tool, its_part)
    }
}

/// Every tool of a user's own MCP servers is called `mcp_tool`. This is its name as the model knows it.
fn mcp_tool(call: &AttributeLookup) -> Option<Name> {
    let parameters = call.json(&["tool_parameters"])?.decoded();
    let (server, tool) = (parameters.str("mcp_server_name")?, parameters.str("mcp_tool_name")?);
    Some(format!("mcp__{server}__{tool}").into())
}

/// It has the result, and only the chief argument.
fn tool_span<'a>(view: &SpanView<'a>) -> SpanFields<'a> {
    let span = &view.attributes;
    let chief =
        Json::object([("command", span.json(&["full_command"])), ("file_path", span.json(&["file_path"]))]);
    let mut fields = tool(span, SessionPart::Call);
    fields.input = (!chief.fields().is_empty()).then_some(chief);
    fields.is_partial = true;
    fields.output = view.event("tool.output").and_then(|event| event.json(&["output", "content", "diff"]));
    tools::judged(fields)
}

/// It has all the arguments, and of the result only the size.
fn tool_result<'a>(event: &AttributeLookup<'a>) -> SpanFields<'a> {
    let mut fields = tool(event, SessionPart::Call);
    fields.input = event.json(&["tool_input"]);
    fill(&mut fields.input, || {
        let command = event.json(&["tool_parameters"])?.decoded().take("full_command")?;
        Some(Json::object([("command", Some(command))]))
    });
    fields.error = stated_error(event, TOOL_ERROR);
    // It says the same of every command, and each program's failures are a finding of their own.
    if fields.error.as_deref() == Some("Shell command failed")
        && let Some(arguments) = fields.input.as_ref().map(|arguments| arguments.reborrow().decoded())
        && let Some(name) = arguments.str("command").and_then(shell::name_of)
    {
        fields.error = Some(format!("{name} failed").into());
    }
    // Without the command, it is not known whether saying nothing means finding nothing.
    if fields.input.is_some() && event.count(&["tool_result_size_bytes"]) == Some(0) {
        fields.output = Some("".into());
    }
    tools::judged(fields)
}

/// A call that is not allowed has no other event.
fn decision<'a>(event: &AttributeLookup<'a>) -> SpanFields<'a> {
    if event.text("decision") != Some("reject") {
        return aside();
    }
    let is_by_user = event.text("source").is_none_or(|source| !matches!(source, "config" | "hook"));
    tools::not_allowed(tool(event, SessionPart::Detail), is_by_user)
}
