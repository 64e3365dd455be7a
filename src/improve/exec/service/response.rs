//! The answer in a service's response, be it one document or a stream of pieces.

use std::convert::Infallible;

use futures::executor::block_on_stream;
use futures::stream;
use serde_json::Value;
use sse_stream::SseByteStream;

/// OpenAI-style streams end with this event, which is no part of the answer.
const END_OF_STREAM: &str = "[DONE]";

pub struct Response {
    is_stream: bool,
    /// The events of a stream, or else the whole body as one.
    events: Vec<Event>,
}

/// A server-sent event, or a line of JSON.
struct Event {
    name: Option<String>,
    data: String,
    /// `None` if `data` is not JSON.
    json: Option<Value>,
}

impl Event {
    fn new(name: Option<String>, data: String) -> Self {
        Self { name, json: serde_json::from_str(&data).ok(), data }
    }

    /// A stream's HTTP status is sent first, so a later failure comes as an event.
    fn is_error(&self) -> bool {
        let error = self.json.as_ref().and_then(|json| json.get("error"));
        self.name.as_deref() == Some("error") || matches!(error, Some(Value::String(_) | Value::Object(_)))
    }
}

impl Response {
    pub fn new(content_type: &str, body: &str) -> Self {
        let unnamed = |data: &str| Event::new(None, data.into());
        let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        match media_type.as_str() {
            "text/event-stream" => Self { is_stream: true, events: events(body) },
            "application/x-ndjson" | "application/ndjson" | "application/jsonl" => {
                Self { is_stream: true, events: body.lines().map(unnamed).collect() }
            }
            _ => Self { is_stream: false, events: vec![unnamed(body)] },
        }
    }

    /// An `Err` completes the sentence "The service …".
    pub fn answer(&self, pointer: Option<&str>) -> Result<String, String> {
        if self.is_stream && self.events.iter().any(Event::is_error) {
            return Err("sent an error in its stream".into());
        }
        let Some(pointer) = pointer else { return self.all_text() };
        if self.documents().next().is_none() {
            return Err(format!("did not answer in JSON, which answer = {pointer:?} needs"));
        }
        let pieces = self.values_at(pointer);
        if pieces.is_empty() {
            return Err(format!("answered with nothing at answer = {pointer:?}"));
        }
        Ok(pieces.into_iter().map(as_text).collect())
    }

    /// The value at `pointer` in each event that has one.
    pub fn values_at(&self, pointer: &str) -> Vec<&Value> {
        let values = self.documents().filter_map(|document| document.pointer(pointer));
        values.filter(|value| !value.is_null()).collect()
    }

    fn all_text(&self) -> Result<String, String> {
        // A word may be split over two JSON events, and `forbid` would then miss it.
        if self.is_stream && self.documents().any(Value::is_object) {
            return Err("streams JSON, so `answer` must point at the piece of text in each event".into());
        }
        Ok(self.events.iter().map(|event| event.data.as_str()).collect())
    }

    fn documents(&self) -> impl Iterator<Item = &Value> {
        self.events.iter().filter_map(|event| event.json.as_ref())
    }
}

/// A string as it is, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn events(body: &str) -> Vec<Event> {
    // Many servers leave out the blank line that ends their last event.
    let chunks = [body, "\n\n"].map(|text| Ok::<_, Infallible>(text.as_bytes()));
    let events = block_on_stream(SseByteStream::new(stream::iter(chunks)));
    let events = events.flatten().map(|event| Event::new(event.event, event.data.unwrap_or_default()));
    events.filter(|event| event.data != END_OF_STREAM).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVENTS: &str = "text/event-stream; charset=utf-8";

    fn answer(content_type: &str, body: &str, pointer: Option<&str>) -> Result<String, String> {
        Response::new(content_type, body).answer(pointer)
    }

    #[test]
    fn the_pieces_of_a_stream_are_joined() {
        let json = ": ping\r\n\r\ndata: {\"delta\": {\"role\": \"assistant\", \"content\": null}}\r\n\r\n\
            event: text\r\ndata: {\"delta\": {\"content\": \"re\"}}\r\n\r\n\
            data: {\"delta\": {\"content\": \"funded\"}}\r\n\r\ndata: [DONE]\r\n\r\n";
        assert_eq!(answer(EVENTS, json, Some("/delta/content")).unwrap(), "refunded");

        let plain = "data: Order\n\ndata:  20\n\ndata: 01\ndata: shipped";
        assert_eq!(answer(EVENTS, plain, None).unwrap(), "Order 2001\nshipped");

        let lines = "{\"text\": \"a\"}\n\n{\"text\": \"b\"}\n{\"done\": true}\n";
        assert_eq!(answer("application/x-ndjson", lines, Some("/text")).unwrap(), "ab");
    }

    #[test]
    fn a_stream_of_json_is_never_graded_as_it_came() {
        let body = "data: {\"text\": \"94,\"}\n\ndata: {\"text\": \"000\"}\n\n";
        assert!(answer(EVENTS, body, None).unwrap_err().contains("streams JSON"));
        assert!(answer(EVENTS, body, Some("/delta")).unwrap_err().contains("nothing at"));
        assert!(
            answer(EVENTS, "data: hello\n\n", Some("/text")).unwrap_err().contains("did not answer in JSON")
        );
    }

    #[test]
    fn a_stream_that_ends_in_an_error_gives_no_answer() {
        let start = "data: {\"text\": \"refunded\", \"error\": null}\n\n";
        assert_eq!(answer(EVENTS, start, Some("/text")).unwrap(), "refunded");
        for end in ["event: error\ndata: overloaded\n\n", "data: {\"error\": {\"code\": 529}}\n\n"] {
            assert!(
                answer(EVENTS, &format!("{start}{end}"), Some("/text")).unwrap_err().contains("an error")
            );
        }
    }

    #[test]
    fn one_document_gives_its_text_or_its_json() {
        let body = r#"{"reply": "hi", "order": {"id": 7}}"#;
        assert_eq!(answer("application/json", body, Some("/reply")).unwrap(), "hi");
        assert_eq!(answer("", body, Some("/order")).unwrap(), r#"{"id":7}"#);
        assert_eq!(answer("application/json", body, None).unwrap(), body);
    }
}
