//! GenAI content outside attributes: the same events may come on the span or as log records.

use super::genai;
use crate::dialect::attributes::AttributeLookup;
use crate::dialect::fields::{SpanFields, SpanView, fill};
use crate::dialect::finish::FinishReason;
use crate::dialect::labels::Role;
use crate::dialect::messages::{self, MessagePart, Speaker};
use crate::dialect::origin::Convention;
use crate::json::Json;
use crate::otlp::{KeyValue, LogRecord};

const CHOICE: &str = "gen_ai.choice";
const DETAILS: &str = "gen_ai.client.inference.operation.details";

pub fn name_of<'a>(log: &'a LogRecord, attributes: &AttributeLookup<'a>) -> &'a str {
    if log.event_name.is_empty() {
        attributes.text("event.name").unwrap_or_default()
    } else {
        &log.event_name
    }
}

/// The part of a model call that one log record holds.
pub fn read_log<'a>(log: &'a LogRecord, attributes: &AttributeLookup<'a>) -> Option<SpanFields<'a>> {
    let name = name_of(log, attributes);
    let mut fields = SpanFields::new(Convention::GenAiLegacy, Role::Model);
    if name == DETAILS {
        fields.convention = Convention::GenAi;
        genai::complete_messages(attributes, &mut fields);
        return Some(fields);
    }
    let body = || match log.body.as_ref().map(|body| Json::of_value(body).decoded()) {
        Some(body @ Json::Map(_)) => body,
        _ => body_of(&log.attributes),
    };
    if name == CHOICE {
        fields.output = Some(body());
    } else {
        fields.input = Some(message(speaker_of(name)?, body()));
    }
    Some(fields)
}

pub fn complete_messages<'a>(view: &SpanView<'a>, fields: &mut SpanFields<'a>) {
    let mut given = Vec::new();
    let mut choice = None;
    let mut add = |name: &str, body: Json<'a>| match speaker_of(name) {
        Some(role) => given.push(message(role, body)),
        None if name == CHOICE && choice.is_none() => choice = Some(body),
        None => {}
    };
    for event in &view.span.events {
        if matches!(event.name.as_str(), DETAILS | "gen_ai.content.prompt" | "gen_ai.content.completion") {
            genai::complete_messages(&AttributeLookup::new(&event.attributes), fields);
        } else if event.name.starts_with("gen_ai.") {
            add(&event.name, body_of(&event.attributes));
        }
    }
    // Pydantic AI's first format lists the events in one attribute.
    if let Some(Json::List(events)) = view.attributes.json(&["events"]).map(Json::decoded) {
        for event in events {
            add(&event.get("event.name").and_then(Json::as_name).unwrap_or_default(), event);
        }
    }
    fill(&mut fields.finish, || FinishReason::inside(choice.as_ref()?));
    fill(&mut fields.input, || (!given.is_empty()).then_some(Json::List(given)));
    fill(&mut fields.output, || choice);
}

/// Strands tells a tool call as a little dialogue, in either generation of events.
pub fn complete_tool_call<'a>(view: &SpanView<'a>, fields: &mut SpanFields<'a>) {
    fill(&mut fields.input, || view.event("gen_ai.tool.message")?.json(&["content"]));
    if fields.output.is_none()
        && let Some(result) = view.event(CHOICE).and_then(|choice| choice.json(&["message"]))
    {
        fields.in_blocks = true;
        fields.output = Some(result);
    }
    for event in view.span.events.iter().filter(|event| event.name == DETAILS) {
        let attributes = AttributeLookup::new(&event.attributes);
        for key in ["gen_ai.input.messages", "gen_ai.output.messages"] {
            let Some(messages) = attributes.json(&[key]).map(Json::decoded) else { continue };
            for part in messages::parts(Some(&messages), Speaker::Model) {
                match part {
                    MessagePart::Request(call) => {
                        fill(&mut fields.input, || call.content.map(Json::to_static))
                    }
                    MessagePart::Answer(call) => {
                        fill(&mut fields.output, || call.content.map(Json::to_static))
                    }
                    MessagePart::Words(..) | MessagePart::Media(_) => {}
                }
            }
        }
    }
}

fn speaker_of(event: &str) -> Option<&'static str> {
    let role = event.strip_prefix("gen_ai.")?.strip_suffix(".message")?;
    ["system", "user", "assistant", "tool"].into_iter().find(|known| *known == role)
}

fn message<'a>(role: &'static str, body: Json<'a>) -> Json<'a> {
    let Json::Map(mut fields) = body else { return body };
    fields.push(("role".into(), role.into()));
    Json::Map(fields)
}

/// A span event has no body: its fields are attributes, or one attribute holds them all.
fn body_of(attributes: &[KeyValue]) -> Json<'_> {
    if let Some(body) = AttributeLookup::new(attributes).json(&["gen_ai.event.content"]) {
        return body.decoded();
    }
    let mut body = Json::of_pairs(attributes);
    if let Json::Map(fields) = &mut body {
        for (key, value) in fields {
            let text = value.as_str().unwrap_or_default();
            if text.starts_with("[{") || (key == "message" && text.starts_with('{')) {
                *value = std::mem::take(value).decoded();
            }
        }
    }
    body
}
