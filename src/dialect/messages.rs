//! Chat messages, in any provider's or framework's layout, as one flat list of parts.
//!
//! ```text
//! {"role": "user", "content": "Weather?"}                     Words(User, "Weather?")
//! {"role": "assistant", "tool_calls": [{"id": "c1", …}]}      Request(c1)
//! {"role": "tool", "tool_call_id": "c1", "content": "rain"}   Answer(c1, "rain")
//! ```
//!
//! Instrumentation passes on whatever its library holds, so a layout belongs to no one convention.

use std::borrow::Cow;

use super::payload::{Payload, is_placeholder};
use crate::json::Json;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Speaker {
    System,
    User,
    Model,
    Tool,
}

#[derive(Debug, Clone)]
pub enum MessagePart<'a> {
    /// All the text of one message.
    Words(Speaker, Cow<'a, str>),
    /// A model asks for a tool call; the content is its arguments.
    Request(MessageCall<'a>),
    /// The content is what the call gave.
    Answer(MessageCall<'a>),
    /// An image, a sound or a document.
    Media(&'a Json<'a>),
}

/// A tool call as one message tells it: either the request or the answer.
#[derive(Debug, Clone, Copy)]
pub struct MessageCall<'a> {
    pub id: Option<&'a str>,
    pub tool: Option<&'a str>,
    pub content: Option<&'a Json<'a>>,
    pub failed: bool,
}

impl<'a> MessageCall<'a> {
    /// A request's content, without its framework's envelope.
    pub fn arguments(&self) -> Option<Payload<'a>> {
        Payload::of_arguments(self.content?.reborrow())
    }

    /// An answer's content, without its framework's envelope.
    pub fn result(&self) -> Option<Payload<'a>> {
        Payload::of_result(self.content?.reborrow(), true)
    }
}

/// A span's input or output, parsed if it is JSON text. JSON that a length limit cut short gives `None`, since
/// it is not what anybody said.
pub fn decoded<'a>(content: &'a Option<Json>) -> Option<Json<'a>> {
    let content = content.as_ref()?.reborrow().decoded();
    let is_cut_short = content.as_str().is_some_and(|text| text.starts_with("[{") || text.starts_with("{\""));
    if is_cut_short { None } else { Some(content) }
}

/// `speaker` is whoever speaks where the messages name nobody.
pub fn parts<'a>(messages: Option<&'a Json<'a>>, speaker: Speaker) -> Vec<MessagePart<'a>> {
    let mut parts = Vec::new();
    if let Some(messages) = messages {
        read(messages, speaker, &mut parts);
    }
    parts
}

pub fn requests<'a>(parts: &[MessagePart<'a>]) -> impl Iterator<Item = MessageCall<'a>> {
    parts.iter().filter_map(|part| if let MessagePart::Request(call) = part { Some(*call) } else { None })
}

/// The results that follow the model's last message. Earlier ones are history.
pub fn latest_answers<'a>(parts: &[MessagePart<'a>]) -> impl Iterator<Item = MessageCall<'a>> {
    let latest = &parts[start_of_latest(parts)..];
    latest.iter().filter_map(|part| if let MessagePart::Answer(call) = part { Some(*call) } else { None })
}

/// What came before the user's last words.
pub fn history<'p, 'a>(parts: &'p [MessagePart<'a>]) -> &'p [MessagePart<'a>] {
    &parts[..parts.iter().rposition(|part| matches!(part, MessagePart::Words(Speaker::User, _))).unwrap_or(0)]
}

/// The position after the model's last message.
pub fn start_of_latest(parts: &[MessagePart]) -> usize {
    let by_model =
        |part: &MessagePart| matches!(part, MessagePart::Request(_) | MessagePart::Words(Speaker::Model, _));
    parts.iter().rposition(by_model).map_or(0, |at| at + 1)
}

pub fn last_words<'a>(parts: &'a [MessagePart], of: Speaker) -> Option<&'a str> {
    parts.iter().rev().find_map(|part| match part {
        MessagePart::Words(speaker, words) if *speaker == of => Some(words.as_ref()),
        _ => None,
    })
}

/// The model's words since the user spoke. An agent's output may be its whole state, in which earlier replies are
/// history.
pub fn replies<'a>(parts: &'a [MessagePart]) -> impl DoubleEndedIterator<Item = &'a str> {
    parts[history(parts).len()..].iter().filter_map(|part| match part {
        MessagePart::Words(Speaker::Model, words) => Some(words.as_ref()),
        _ => None,
    })
}

pub fn final_reply<'a>(parts: &'a [MessagePart]) -> Option<&'a str> {
    replies(parts).next_back()
}

const ID: &[&str] = &["call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id"];
const TOOL: &[&str] = &["name", "toolName", "tool_name"];
/// Fields under which a request, a response or a framework's object keeps its messages.
const HOLDERS: &[&str] =
    &["messages", "message", "replies", "generations", "message_content", "kwargs", "data"];
/// A chain's output often repeats its input, so each side has its own fields.
const INPUT_HOLDERS: &[&str] = &["inputs", "input", "prompt", "outputs", "output"];
const OUTPUT_HOLDERS: &[&str] = &["outputs", "output", "answer"];

fn read<'a>(json: &'a Json<'a>, speaker: Speaker, parts: &mut Vec<MessagePart<'a>>) {
    match json {
        Json::Text(text) if !text.is_empty() && !is_placeholder(text) => {
            parts.push(MessagePart::Words(speaker, text.as_ref().into()))
        }
        Json::List(items) => match items.as_slice() {
            // LangChain's short form: `["user", "Hi"]`.
            [Json::Text(role), content] if let Some(speaker) = speaker_named(role) => {
                read(content, speaker, parts)
            }
            _ => read_list(items, speaker, parts),
        },
        Json::Map(_) => read_object(json, speaker, parts),
        _ => {}
    }
}

/// A list holds messages, or the blocks of one message. The text of those is joined.
fn read_list<'a>(items: &'a [Json<'a>], speaker: Speaker, parts: &mut Vec<MessagePart<'a>>) {
    let mut first_text = None;
    for item in items {
        let at = parts.len();
        read(item, speaker, parts);
        if !matches!(parts[at..], [MessagePart::Words(..)]) || !is_text_block(item) {
            continue;
        }
        let first = *first_text.get_or_insert(at);
        if first < at
            && let (Some(MessagePart::Words(_, more)), MessagePart::Words(_, words)) =
                (parts.pop(), &mut parts[first])
        {
            words.to_mut().extend(["\n", &more]);
        }
    }
}

#[rustfmt::skip]
const MEDIA_TYPES: &[&str] = &[
    "audio", "audio-url", "binary", "blob", "document-url", "image", "image-url", "image_url", "input_audio",
    "input_file", "input_image", "uri", "video-url",
];

/// A tool's own records may have the type `file` or `document` too, so those count only with their data.
pub fn is_media(block: &Json) -> bool {
    match block.str("type") {
        Some("file" | "document") => block.any(&["data", "source", "file", "file_id"]).is_some(),
        Some(kind) => MEDIA_TYPES.contains(&kind),
        None => block.any(&["inline_data", "inlineData", "file_data", "fileData"]).is_some(),
    }
}

fn is_text_block(item: &Json) -> bool {
    match item.str("type") {
        Some(kind) => matches!(kind, "text" | "input_text" | "output_text"),
        None => item.get("role").is_none() && item.any(&["text", "message_content"]).is_some(),
    }
}

fn read_object<'a>(json: &'a Json<'a>, speaker: Speaker, parts: &mut Vec<MessagePart<'a>>) {
    let kind = json.str("type");
    if let Some(speaker) = json.str("role").or(kind).and_then(speaker_named) {
        return read_message(json.get("data").unwrap_or(json), speaker, parts);
    }
    match kind {
        Some("text" | "input_text" | "output_text") => {
            if let Some(text) = json.any(&["content", "text"]) {
                read(text, speaker, parts);
            }
            return;
        }
        Some("tool_call" | "tool-call" | "tool_use" | "function_call" | "custom_tool_call") => {
            return parts.push(request(json));
        }
        Some(
            "tool_call_response"
            | "tool_result"
            | "tool-result"
            | "function_call_output"
            | "custom_tool_call_output",
        ) => return parts.push(answer(json)),
        Some("reasoning" | "thinking") => return,
        _ if is_media(json) => return parts.push(MessagePart::Media(json)),
        _ if json.get("tool_call_id").is_some() => return parts.push(answer(json)),
        _ => {}
    }
    // Gemini marks its thoughts with a flag.
    if json.get("thought").is_some_and(Json::is_true) {
        return;
    }
    let own_holders = if speaker == Speaker::Model { OUTPUT_HOLDERS } else { INPUT_HOLDERS };
    if let Some(call) = json.any(&["tool_call", "toolUse", "function_call", "functionCall"]) {
        parts.push(request(call));
    } else if let Some(call) =
        json.any(&["tool_call_result", "toolResult", "function_response", "functionResponse"])
    {
        parts.push(answer(call));
    } else if let Some(choices) = json.any(&["choices", "candidates"]) {
        if let Some(choice) = choices.items().first() {
            read(choice, speaker, parts);
        }
    } else if let Some(inner) = json.any(HOLDERS).or_else(|| json.any(own_holders)) {
        read(inner, speaker, parts);
    } else {
        read_message(json, speaker, parts);
    }
}

fn read_message<'a>(message: &'a Json<'a>, speaker: Speaker, parts: &mut Vec<MessagePart<'a>>) {
    let content = message.any(&["parts", "content", "contents", "text"]);
    let start = parts.len();
    let inside = if speaker == Speaker::Tool { Speaker::User } else { speaker };
    if let Some(content) = content {
        read(content, inside, parts);
    }
    // A tool's message that holds no marked result is itself the result.
    if speaker == Speaker::Tool && !parts[start..].iter().any(|part| matches!(part, MessagePart::Answer(_))) {
        parts.truncate(start);
        // Langfuse lists the tools on offer as messages of this role.
        if content.is_none_or(|content| content.str("type") != Some("function")) {
            parts.push(answer(message));
        }
    }
    let listed = message.any(&["tool_calls", "toolCalls"]).map(Json::items).unwrap_or_default();
    if !listed.is_empty() {
        // LangChain repeats here the calls that a provider put among the content.
        let content = parts.split_off(start);
        parts.extend(content.into_iter().filter(|part| !matches!(part, MessagePart::Request(_))));
        parts.extend(listed.iter().map(|call| request(call.get("tool_call").unwrap_or(call))));
    } else if let Some(call) = message.get("function_call") {
        parts.push(request(call));
    }
}

fn request<'a>(call: &'a Json<'a>) -> MessagePart<'a> {
    let function = call.get("function").unwrap_or(call);
    MessagePart::Request(MessageCall {
        id: text_of(call, ID),
        tool: text_of(function, TOOL),
        content: function.any(&["arguments", "args", "input"]),
        failed: false,
    })
}

fn answer<'a>(result: &'a Json<'a>) -> MessagePart<'a> {
    let call = result.get("origin").unwrap_or(result);
    let fields = ["response", "result", "output", "content", "contents"];
    MessagePart::Answer(MessageCall {
        id: text_of(call, ID),
        tool: text_of(call, TOOL),
        content: fields.iter().find_map(|key| result.field(key)),
        failed: result.any(&["is_error", "isError", "error"]).is_some_and(Json::is_true)
            || result.str("status") == Some("error"),
    })
}

fn text_of<'a>(json: &'a Json<'a>, keys: &[&str]) -> Option<&'a str> {
    json.any(keys)?.as_str().filter(|text| !text.is_empty() && !is_placeholder(text))
}

fn speaker_named(role: &str) -> Option<Speaker> {
    match role {
        "system" | "developer" => Some(Speaker::System),
        "user" | "human" => Some(Speaker::User),
        "assistant" | "ai" | "model" | "AIMessageChunk" => Some(Speaker::Model),
        "tool" => Some(Speaker::Tool),
        _ => None,
    }
}
