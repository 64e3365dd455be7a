//! Claude Code, Codex and Gemini CLI: one file for each, which reads both its spans and its events.

mod claude_code;
mod codex;
mod gemini_cli;
mod record;
mod shell;
mod tools;

pub use self::gemini_cli::answers as gemini_answers;
use super::attributes::AttributeLookup;
use super::fields::{SpanFields, SpanView};
use super::origin::Framework;
use super::session::{EventPlace, trace_of_events};
use crate::json::Json;
use crate::otlp::LogRecord;
use crate::text::Name;

/// Which of the three a sender may be. Its records are still read as any others unless they look like that agent's.
pub fn sent_by(scope: &str, service: Option<&str>) -> Option<Framework> {
    let named = |name: &str| {
        if name.starts_with("com.anthropic.claude_code") || name.starts_with("claude-code") {
            Some(Framework::ClaudeCode)
        } else if name.starts_with("codex") || name.starts_with("Codex") {
            Some(Framework::Codex)
        } else {
            (name == "gemini-cli").then_some(Framework::GeminiCli)
        }
    };
    named(scope).or_else(|| named(service?))
}

pub fn read_span<'a>(agent: Framework, view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let fields = match agent {
        Framework::ClaudeCode => claude_code::read_span(view),
        Framework::Codex => codex::read_span(view),
        _ => gemini_cli::read_span(view),
    };
    Some(SpanFields { conversation_id: session_of(&view.attributes), ..fields? })
}

pub fn read_event<'a>(
    agent: Framework,
    log: &LogRecord,
    event: &AttributeLookup<'a>,
) -> Option<SpanFields<'a>> {
    let name = event_name(agent, log, event)?;
    let fields = match agent {
        Framework::ClaudeCode => claude_code::read_event(&name, event),
        Framework::Codex => codex::read_event(&name, event),
        _ => gemini_cli::read_event(&name, event),
    };
    Some(SpanFields { conversation_id: session_of(event), ..fields })
}

pub fn place_of_event(agent: Framework, log: &LogRecord, event: &AttributeLookup) -> Option<EventPlace> {
    event_name(agent, log, event)?;
    // Lying among the subagent's events, and naming its parent's session, it ties the two together.
    if let Some(subagent) = codex::spawned_session(event) {
        return Some(EventPlace { trace_id: Some(trace_of_events(subagent, None)), duration_ns: 0 });
    }
    let has_trace = log.trace_id.iter().any(|byte| *byte != 0);
    // Only Claude Code's prompt ids tell prompts apart. Gemini CLI's stays the same when a session is resumed.
    let trace_id = match (session_of(event), event.text("prompt.id")) {
        (None, None) => None,
        _ if has_trace => None,
        (session, prompt) => Some(trace_of_events(&session.unwrap_or_default(), prompt)),
    };
    let duration_ms = event.count(&["duration_ms"]).unwrap_or(0);
    Some(EventPlace { trace_id, duration_ns: duration_ms.saturating_mul(1_000_000) })
}

/// Whether a log record is an event of any of the three.
pub fn is_session_event(log: &LogRecord) -> bool {
    let event = AttributeLookup::new(&log.attributes);
    let agents = [Framework::ClaudeCode, Framework::Codex, Framework::GeminiCli];
    session_of(&event).is_some() && agents.into_iter().any(|agent| event_name(agent, log, &event).is_some())
}

fn session_of(attributes: &AttributeLookup) -> Option<Name> {
    attributes.name(&[
        "session.id",
        "conversation.id",
        "gen_ai.conversation.id",
        "sender_thread_id",
        "thread_id",
    ])
}

/// Without the agent's prefix. `None` for an event that is not the agent's own, such as an evaluation.
fn event_name(agent: Framework, log: &LogRecord, event: &AttributeLookup) -> Option<Name> {
    // Codex puts a place in its source code into the record's own field for the name.
    let name = event.text("event.name").unwrap_or(&log.event_name);
    let body = log.body.as_ref().map(Json::of_value).unwrap_or_default();
    let own = match agent {
        Framework::ClaudeCode => {
            name.strip_prefix("claude_code.").or_else(|| body.as_str()?.strip_prefix("claude_code."))
        }
        Framework::Codex => name.strip_prefix("codex."),
        // It also repeats each model call in the standard's events, with fewer counts and the wrong roles.
        _ => name.strip_prefix("gemini_cli.").or_else(|| name.strip_prefix("gen_ai.client.")),
    };
    own.map(Name::from)
}
