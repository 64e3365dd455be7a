//! What a span shows of the requests before its own: that they came over one socket, or that it resumes one.

use super::fields::{SpanFields, SpanView};
use super::labels::Transport;
use crate::otlp::Span;

/// For a span that no convention reads.
pub fn transport(view: &SpanView) -> Option<Transport> {
    const WORDS: [&str; 6] = ["ws", "wss", "websocket", "socket", "receive", "recv"];
    let is_such_a_word = |word: &str| WORDS.iter().any(|known| known.eq_ignore_ascii_case(word));
    let keys = ["url.scheme", "http.scheme", "network.protocol.name"];
    let method = ["http.request.method", "http.method"].into_iter().find_map(|key| view.attributes.text(key));
    if method.unwrap_or(&view.span.name).starts_with("POST") {
        return Some(Transport::Request);
    }
    let is_socket = view.span.name.split([' ', '/', '.', '_', '-']).any(is_such_a_word)
        || keys.into_iter().filter_map(|key| view.attributes.text(key)).any(is_such_a_word);
    is_socket.then_some(Transport::Socket)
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
