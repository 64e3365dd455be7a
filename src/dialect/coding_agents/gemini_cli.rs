//! Gemini CLI. Its events have no ids of calls, and without a terminal each call's span is a trace of its own.

use foldhash::HashMap;

use super::record::{aside, part, prompt, record, stated_error};
use super::tools::{self, Verdict};
use crate::classify::{Failure, StepOutcome};
use crate::dialect::attributes::AttributeLookup;
use crate::dialect::conventions::genai;
use crate::dialect::digest::DigestKey;
use crate::dialect::ending::SpanEnding;
use crate::dialect::exchange::ToolAnswer;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::finish::FinishReason;
use crate::dialect::labels::Role;
use crate::dialect::messages::{self, MessageCall, MessagePart};
use crate::dialect::session::{SessionLabels, SessionPart};
use crate::dialect::usage::ReportedUsage;
use crate::json::Json;

pub fn read_span<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let span = &view.attributes;
    Some(match span.text("gen_ai.operation.name")? {
        "user_prompt" => {
            let words = span.json(&["gen_ai.input.messages"]);
            SpanFields { input: words, ..prompt(None, SessionLabels::default()) }
        }
        "llm_call" if thrown_error(view).is_some_and(|error| is_interruption(&error)) => aside(),
        "llm_call" => model_span(view),
        "tool_call" => tool_span(view),
        "schedule_tool_calls" | "agent_call" | "system_prompt" => aside(),
        _ => return None,
    })
}

pub fn read_event<'a>(name: &str, event: &AttributeLookup<'a>) -> SpanFields<'a> {
    match name {
        "user_prompt" => {
            let is_headless = event.has("interactive") && !event.is_true("interactive");
            prompt(event.json(&["prompt"]), SessionLabels { is_headless, ..SessionLabels::default() })
        }
        "api_request" => SpanFields {
            model: event.name(&["model"]),
            input: event.json(&["request_text"]),
            ..part(Role::Model, SessionPart::Request)
        },
        "api_response" => response(event),
        "api_error" if event.text("error").is_some_and(is_interruption) => aside(),
        "api_error" => {
            // It tries again after a rate limit or a server's error.
            let is_final = event.count(&["status_code"]).is_some_and(|code| code < 500 && code != 429);
            let error = Some(event.text("error").unwrap_or_default().into());
            SpanFields { error, ..model_event(event, is_final) }
        }
        "tool_call" => tools::judged(SpanFields {
            tool: event.name(&["function_name"]),
            input: event.json(&["function_args"]),
            error: stated_error(event, &["error", "error_type"]),
            is_rejected: event.text("decision") == Some("reject"),
            ..part(Role::Tool, SessionPart::Call)
        }),
        _ => aside(),
    }
}

/// The user pressed Esc.
fn is_interruption(error: &str) -> bool {
    error.contains("AbortError") || error.contains("operation was aborted")
}

fn model_event<'a>(event: &AttributeLookup<'a>, ends_the_work: bool) -> SpanFields<'a> {
    let is_side_call = event.text("role").is_some_and(|role| role != "main");
    let session =
        SessionLabels { part: SessionPart::Call, is_side_call, ends_the_work, ..SessionLabels::default() };
    SpanFields { model: event.name(&["model"]), ..record(Role::Model, session) }
}

fn response<'a>(event: &AttributeLookup<'a>) -> SpanFields<'a> {
    let tool_prompts = event.count(&["tool_token_count"]).unwrap_or(0);
    SpanFields {
        usage: ReportedUsage {
            input: event.count(&["input_token_count"]).map(|tokens| tokens + tool_prompts),
            output: event.count(&["output_token_count"]),
            cache_read: event.count(&["cached_content_token_count"]),
            // Its cache is filled free of charge.
            cache_write: Some(0),
            reasoning: event.count(&["thoughts_token_count"]),
            output_lacks_reasoning: true,
            ..ReportedUsage::default()
        },
        finish: event.json(&["finish_reasons"]).and_then(|reasons| FinishReason::of(&reasons)),
        output: event.json(&["response_text"]).and_then(whole_reply),
        ..model_event(event, false)
    }
}

fn model_span<'a>(view: &SpanView<'a>) -> SpanFields<'a> {
    let span = &view.attributes;
    // The span has no role, but only the agent's own calls are offered tools.
    let is_side_call = span.text("gen_ai.tool.definitions") == Some("[]");
    let session = SessionLabels { part: SessionPart::Call, is_side_call, ..SessionLabels::default() };
    let mut fields = record(Role::Model, session);
    genai::complete_messages(span, &mut fields);
    fields.output = fields.output.and_then(whole_reply);
    fields.error = thrown_error(view).map(Into::into);
    fields
}

fn thrown_error(view: &SpanView) -> Option<String> {
    match SpanEnding::of(view, &SpanFields::default()) {
        SpanEnding::Failed { message, .. } => Some(message.to_owned()),
        SpanEnding::Normal | SpanEnding::Steered(_) => None,
    }
}

/// One message from the chunks of a streamed reply. `None` if they were cut off.
fn whole_reply(chunks: Json<'_>) -> Option<Json<'static>> {
    let chunks = chunks.decoded();
    let chunks = match &chunks {
        Json::List(chunks) => chunks.as_slice(),
        Json::Map(_) => std::slice::from_ref(&chunks),
        _ => return None,
    };
    let mut words = String::new();
    let mut parts = Vec::new();
    for part in chunks.iter().filter_map(|chunk| chunk.find(&["parts"])).flat_map(Json::items) {
        if let Some(call) = part.get("functionCall") {
            let tool = call.str("name").unwrap_or_default();
            let id = call.str("id").map(|id| bare_id(id, tool).into());
            let call =
                Json::object([("id", id), ("name", Some(tool.into())), ("args", call.get("args").cloned())]);
            parts.push(Json::object([("functionCall", Some(call))]));
        } else if !part.get("thought").is_some_and(Json::is_true) {
            words += part.str("text").unwrap_or_default();
        }
    }
    parts.insert(0, Json::Text(words.into()));
    Some(Json::object([("role", Some("model".into())), ("parts", Some(Json::List(parts)))]).to_static())
}

/// A call's id is `read_file__fc_1` in some places, and `fc_1` in others.
fn bare_id<'a>(id: &'a str, tool: &str) -> &'a str {
    id.strip_prefix(tool).and_then(|rest| rest.strip_prefix("__")).unwrap_or(id)
}

fn tool_span<'a>(view: &SpanView<'a>) -> SpanFields<'a> {
    let span = &view.attributes;
    let tool = span.text("gen_ai.tool.name").unwrap_or_default();
    let outcome = span.json(&["gen_ai.output.messages"]).unwrap_or_default().decoded();
    let response =
        outcome.get("response").and_then(|response| response.find(&["functionResponse"])?.get("response"));
    let returned_error = response.and_then(|response| response.str("error")).map(str::to_owned);
    tools::judged(SpanFields {
        tool: span.name(&["gen_ai.tool.name"]),
        call_id: span.text("gen_ai.tool.call_id").map(|id| bare_id(id, tool).into()),
        input: span.json(&["gen_ai.input.messages"]).and_then(|request| request.decoded().take("args")),
        output: response.and_then(|response| response.get("output")).map(Json::to_static),
        error: returned_error.or_else(|| thrown_error(view)).map(Into::into),
        is_rejected: outcome.str("status") == Some("cancelled"),
        ..part(Role::Tool, SessionPart::Call)
    })
}

/// The results in a prompt, judged as their spans would be. By default they are nowhere else.
pub fn answers(prompt: &[MessagePart], key: DigestKey) -> Vec<ToolAnswer> {
    fn id_of<'a>(call: &MessageCall<'a>) -> Option<&'a str> {
        Some(bare_id(call.id?, call.tool.unwrap_or_default()))
    }
    let requests: HashMap<_, _> =
        messages::requests(prompt).map(|call| (id_of(&call), call.content)).collect();
    let answer = |call: MessageCall| {
        let mut answer = ToolAnswer::new(MessageCall { id: id_of(&call), ..call }, key);
        let arguments = requests.get(&id_of(&call)).copied().flatten();
        let output = call.content.and_then(|response| response.str("output"));
        match output.and_then(|output| tools::verdict(call.tool?, arguments, output)) {
            Some(Verdict::Gave(shape)) => answer.outcome = shape.into(),
            Some(Verdict::Failed(message)) => {
                answer.outcome =
                    StepOutcome { failure: Some(Failure::new("", &message)), ..StepOutcome::default() };
            }
            None => {}
        }
        answer
    };
    messages::latest_answers(prompt).map(answer).collect()
}
