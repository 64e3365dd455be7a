//! Takes a tool's arguments and result out of the envelopes that frameworks put around them.
//!
//! A search that found nothing returns `[]`. Through an MCP server, its span may show:
//!
//! ```text
//! {"jsonrpc": "2.0", "id": 1, "result":                JSON-RPC's envelope
//!   {"isError": false, "content":                      MCP's
//!     [{"type": "text", "text": "[]"}]}}               a list of one text block, whose text is JSON again
//! ```
//!
//! Envelopes come off one at a time, until the value looks like none. So the same result gets the same outcome and
//! digest from every framework. If any envelope marks the call as failed, it has failed.

use std::borrow::Cow;

use super::digest::{Digest, DigestKey};
use crate::classify::{StepOutcome, without_volatile_parts};
use crate::json::Json;
use crate::json::python;

/// What a tool returned, and what its envelope said about it.
pub struct Payload<'a> {
    pub value: Json<'a>,
    /// The text that `value` was parsed from, which saves writing it out again.
    source: Option<&'a str>,
    pub failed: bool,
    /// The result sends the graph to another node.
    pub redirects: bool,
}

const MAX_ENVELOPES: usize = 8;

/// What stands in for content that was withheld.
const PLACEHOLDERS: &[&str] = &[
    "__REDACTED__",
    "REDACTED",
    "[REDACTED]",
    "<redacted>",
    "<elided>",
    "<not specified>",
    "<not serializable>",
    "<fully masked due to failed mask function>",
];

pub fn is_placeholder(text: &str) -> bool {
    PLACEHOLDERS.iter().any(|known| known.eq_ignore_ascii_case(text))
        || (text.starts_with("[Scrubbed due to ") && text.ends_with(']'))
}

impl<'a> Payload<'a> {
    /// `None` when the content was withheld. `in_blocks` says that `[{"text": …}]` is an envelope
    /// here, as in a message; elsewhere it may be a list of one document.
    pub fn of_result(value: Json<'a>, in_blocks: bool) -> Option<Self> {
        let mut payload = Self { value, source: None, failed: false, redirects: false };
        for layer in 0..MAX_ENVELOPES {
            payload.decode();
            let Some(path) = payload.way_in(in_blocks && layer == 0) else { break };
            payload.value = path.iter().try_fold(payload.value, enter).unwrap_or_default();
        }
        payload.unless_withheld()
    }

    pub fn of_arguments(value: Json<'a>) -> Option<Self> {
        let mut payload = Self { value, source: None, failed: false, redirects: false };
        payload.decode();
        let call = &payload.value;
        let by_keyword = call.has_only(&["args", "kwargs", "sanitize_inputs_outputs"])
            && call.get("args").is_none_or(|positional| *positional == Json::List(Vec::new()));
        let inner = if call.field("input_str").is_some() && call.field("metadata").is_some() {
            ["inputs", "input_str"].into_iter().find(|key| call.get(key).is_some())
        } else if call.str("type") == Some("tool_call") && call.get("args").is_some() {
            Some("args")
        } else {
            (by_keyword && call.get("kwargs").is_some()).then_some("kwargs")
        };
        if let Some(key) = inner {
            payload.value = payload.value.take(key).unwrap_or_default();
            payload.decode();
        }
        payload.unless_withheld()
    }

    pub fn text(&self) -> Cow<'_, str> {
        self.source.map_or_else(|| self.value.to_text(), Cow::Borrowed)
    }

    /// The text of each block, if it is several blocks and all are text.
    pub fn text_blocks(&self) -> Option<Vec<&str>> {
        let blocks = self.value.items();
        if blocks.len() < 2 || !blocks.iter().all(is_text_block) {
            return None;
        }
        blocks.iter().map(|block| block.str("text")).collect()
    }

    /// `text` is [`Payload::text`], which callers need anyway.
    pub fn outcome(&self, text: &str) -> StepOutcome {
        let printed_dict = self.value.as_str().filter(|text| text.starts_with("{'")).and_then(python::parse);
        StepOutcome::of_structured_result(text, printed_dict.as_ref().unwrap_or(&self.value))
    }

    pub fn digest(&self, key: DigestKey) -> Digest {
        digest(&self.value, key)
    }

    /// Equal also for results that differ only in a process id or a wall time.
    pub fn result_digest(&self, key: DigestKey) -> Digest {
        key.digest(&without_volatile_parts(&canonical(&self.value)))
    }

    fn unless_withheld(self) -> Option<Self> {
        if self.value.as_str().is_some_and(is_placeholder) { None } else { Some(self) }
    }

    /// Parses the value, if it is text that holds JSON or one of Python's printed envelopes.
    fn decode(&mut self) {
        let source = if let Json::Text(Cow::Borrowed(text)) = self.value { Some(text) } else { None };
        self.value = std::mem::take(&mut self.value).decoded();
        if self.value.as_str().is_some() {
            // A JSON string that holds JSON.
            self.value = std::mem::take(&mut self.value).decoded();
            self.source = None;
        } else {
            self.source = source;
        }
        if let Some(message) = self
            .value
            .as_str()
            .and_then(|text| printed_tool_message(text).or_else(|| printed_mcp_result(text)))
        {
            self.value = message;
        }
    }

    /// The way from an envelope to what it holds; `None` when the value is no envelope.
    fn way_in(&mut self, in_blocks: bool) -> Option<&'static [&'static str]> {
        let value = &self.value;
        if let [block] = value.items() {
            return way_into_block(block, in_blocks);
        }
        let has = |key| value.field(key).is_some();
        let holds = |key, beside: &[&str]| has(key) && value.has_only(beside);
        let is_set = |keys| value.any(keys).is_some_and(Json::is_true);
        let kind = value.str("type").unwrap_or_default();
        let (path, failed): (&[&str], bool) = if has("lc") && has("kwargs") && kind == "constructor" {
            // A serialised LangChain object.
            (&["kwargs"], false)
        } else if kind == "tool" && holds("data", &["type", "data"]) {
            (&["data"], false)
        } else if has("tool_call_id") && has("content") {
            // A tool's chat message.
            (&["content"], value.str("status") == Some("error"))
        } else if has("raw_output") && has("is_error") {
            // LlamaIndex's `ToolOutput`.
            (&["raw_output"], is_set(&["is_error"]))
        } else if holds("jsonrpc", &["jsonrpc", "id", "result", "error"]) {
            if value.get("error").is_some() { (&["error"], true) } else { (&["result"], false) }
        } else if is_mcp_result(value) {
            let blocks = value.get("content").map(Json::items).unwrap_or_default();
            let failed = is_set(&["isError", "is_error"]);
            match blocks {
                [first, _, ..] if failed && is_text_block(first) => (&["content", FIRST], failed),
                [] if value.get("structuredContent").is_some() => (&["structuredContent"], failed),
                [] if value.get("structured_content").is_some() => (&["structured_content"], failed),
                _ => (&["content"], failed),
            }
        } else if VERCEL_OUTPUTS.contains(&kind) && holds("value", &["type", "value", "providerOptions"]) {
            (&["value"], kind.starts_with("error-"))
        } else if is_text_block(value) {
            (&["text"], false)
        } else if holds("goto", &["graph", "update", "resume", "goto"]) && has("update") {
            // LangGraph's `Command`.
            self.redirects |= value.get("goto").is_some_and(|to| *to != Json::List(Vec::new()));
            value.at(&["update", "messages"])?.items().last()?;
            (&["update", "messages", LAST], false)
        } else if holds("output", &["output", "kwargs"]) {
            (&["output"], false)
        } else if holds("result", &["result"]) {
            (&["result"], false)
        } else if holds("documents", &["documents", "count"]) {
            (&["documents"], false)
        } else {
            return None;
        };
        self.failed |= failed;
        Some(path)
    }
}

/// In a path, the first and the last item of a list.
const FIRST: &str = "[first]";
const LAST: &str = "[last]";
const VERCEL_OUTPUTS: &[&str] = &["json", "text", "content", "error-text", "error-json"];

/// The way into a list of one content block: `[{"type": "text", "text": …}]`, or Bedrock's `[{"json": …}]`.
fn way_into_block(block: &Json, in_blocks: bool) -> Option<&'static [&'static str]> {
    let is_envelope = is_text_block(block) || (in_blocks && block.fields().len() == 1);
    if is_envelope && block.get("text").is_some() {
        Some(&[LAST, "text"])
    } else if is_envelope && block.field("json").is_some() {
        Some(&[LAST, "json"])
    } else {
        None
    }
}

/// Takes one step of a path.
fn enter<'a>(value: Json<'a>, key: &&str) -> Option<Json<'a>> {
    match value {
        Json::List(items) if *key == FIRST => items.into_iter().next(),
        Json::List(mut items) => items.pop(),
        other => other.take(key),
    }
}

/// By its shape alone, since each revision of the protocol may add keys.
fn is_mcp_result(value: &Json) -> bool {
    let Some(Json::List(blocks)) = value.get("content") else {
        return value.get("content").is_none()
            && value.any(&["structuredContent", "structured_content"]).is_some();
    };
    let is_block = |block: &Json| {
        matches!(block.str("type"), Some("text" | "image" | "audio" | "resource" | "resource_link"))
    };
    let marks =
        ["isError", "is_error", "structuredContent", "structured_content", "resultType", "result_type"];
    marks.iter().any(|key| value.field(key).is_some())
        || value.has_only(&["content", "meta", "_meta"])
        || (!blocks.is_empty() && blocks.iter().all(is_block))
}

/// Python's `CallToolResult` as `str()` or `repr()` prints it, also as a `dict`.
fn printed_mcp_result(text: &str) -> Option<Json<'static>> {
    let printed = if text.starts_with("meta=") {
        python::parse(&format!("CallToolResult({text})"))
    } else if text.starts_with("CallToolResult(") || (text.starts_with("{'") && text.contains("'content': ["))
    {
        python::parse(text)
    } else {
        None
    };
    printed.filter(is_mcp_result)
}

fn is_text_block(value: &Json) -> bool {
    matches!(value.str("type"), Some("text" | "input_text" | "output_text"))
        && value.get("text").is_some()
        && value.has_only(&["type", "text", "annotations", "meta", "_meta", "id"])
}

/// LangChain's `ToolMessage` as `str()` prints it: `content='…' name='…' tool_call_id='…'`.
fn printed_tool_message(text: &str) -> Option<Json<'static>> {
    let printed_content = text.strip_prefix("content=")?;
    if !text.contains(" tool_call_id=") {
        return None;
    }
    let content = python::parse(printed_content)?;
    let status = text.ends_with(" status='error'").then(|| "error".into());
    Some(Json::object([("content", Some(content)), ("tool_call_id", Some(Json::Null)), ("status", status)]))
}

/// Equal for values that differ only in spacing, escapes or the order of their keys.
pub fn digest(value: &Json, key: DigestKey) -> Digest {
    key.digest(&canonical(value))
}

fn canonical<'a>(value: &'a Json) -> Cow<'a, [u8]> {
    if let Some(text) = value.as_str() {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(512);
    write_canonical(value, &mut bytes);
    bytes.into()
}

/// Ends each key and scalar in the canonical form. No UTF-8 text holds this byte.
const END_OF_TEXT: u8 = 0xff;

/// Stored digests are of these bytes, so the form must not change.
fn write_canonical(value: &Json, out: &mut Vec<u8>) {
    match value {
        Json::Text(text) => {
            out.push(b'"');
            write_text(text, out);
        }
        Json::List(items) => {
            out.push(b'[');
            for item in items {
                write_canonical(item, out);
            }
            out.push(b']');
        }
        Json::Map(fields) if fields.is_sorted_by(|a, b| a.0 <= b.0) => write_fields(fields, out),
        Json::Map(fields) => {
            let mut sorted: Vec<_> = fields.iter().collect();
            sorted.sort_by(|a, b| a.0.cmp(&b.0));
            write_fields(sorted, out);
        }
        scalar => {
            serde_json::to_writer(&mut *out, scalar).expect("a scalar can always be written to memory");
            out.push(END_OF_TEXT);
        }
    }
}

fn write_fields<'a>(fields: impl IntoIterator<Item = &'a (Cow<'a, str>, Json<'a>)>, out: &mut Vec<u8>) {
    out.push(b'{');
    for (key, value) in fields {
        write_text(key, out);
        write_canonical(value, out);
    }
    out.push(b'}');
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(text.as_bytes());
    out.push(END_OF_TEXT);
}
