//! What a span shows of the requests before its own: that they came over one socket, or that it resumes one.

use super::fields::{SpanFields, SpanView};
use crate::otlp::Span;

/// Whether a span that no convention reads stands for a socket, or for waiting on one.
pub fn is_connection(view: &SpanView) -> bool {
    const WORDS: [&str; 6] = ["ws", "wss", "websocket", "socket", "receive", "recv"];
    let is_such_a_word = |word: &str| WORDS.iter().any(|known| known.eq_ignore_ascii_case(word));
    let keys = ["url.scheme", "http.scheme", "network.protocol.name"];
    view.span.name.split([' ', '/', '.', '_', '-']).any(is_such_a_word)
        || keys.into_iter().filter_map(|key| view.attributes.text(key)).any(is_such_a_word)
}

/// The last eight bytes of the first other trace that the span links to.
pub fn linked_trace(span: &Span) -> Option<u64> {
    let link = span.links.iter().find(|link| link.trace_id != span.trace_id)?;
    link.trace_id.last_chunk().copied().map(u64::from_be_bytes)
}

/// Whether the input is LangGraph's `Command(resume=…)`, as JSON or as Python prints it.
pub fn is_told_to_resume(fields: &SpanFields) -> bool {
    let Some(input) = &fields.input else { return false };
    let Some(text) = input.as_str() else { return false };
    let start = &text[..text.floor_char_boundary(80)];
    start.contains("Command(resume=")
        || (start.contains("\"resume\"") && input.reborrow().decoded().find(&["resume"]).is_some())
}
