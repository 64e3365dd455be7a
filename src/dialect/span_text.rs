//! What a span or log record says, as text for people.

use serde::{Deserialize, Serialize};

use super::attachment::attachment_name;
use super::digest::{Digest, DigestKey};
use super::ending::SpanEnding;
use super::fields::{SpanFields, fill};
use super::labels::Role;
use super::messages::{self, MessagePart, Speaker};
use super::payload::{Payload, is_placeholder};
use crate::json::{Json, unescaped};

/// The store keeps this for long spans, so a change to what it holds must raise `VERSION`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SpanText {
    /// A tool's arguments; for a model, what came since it last spoke.
    pub input: Option<String>,
    /// A partial input or error is replaced by that of another record of the call.
    has_partial_input: bool,
    has_partial_error: bool,
    /// A tool's result, or the reply.
    pub output: Option<String>,
    pub error: Option<String>,
    /// The user's last words in the input.
    pub question: Option<String>,
    /// What the user said since the model last spoke, and the names of what was attached.
    pub new_user_words: Option<String>,
    pub attachments: Vec<String>,
    /// The model's last words in the input.
    pub earlier_answer: Option<String>,
    /// Each message of words in the reply.
    pub reply_words: Vec<String>,
    /// The arguments of each tool call that the reply asks for.
    pub requested_arguments: Vec<String>,
    /// The reply's last words, without its tool calls.
    pub answer: Option<String>,
    /// A model's system prompt.
    pub instructions: Option<String>,
    /// The tools on offer to a model.
    pub tool_schemas: Option<String>,
    /// The arguments and results in its messages, under the digests that facts know them by.
    pub tool_texts: Vec<(Digest, String)>,
}

impl SpanText {
    pub(super) fn of(fields: &SpanFields, ending: &SpanEnding, key: DigestKey) -> Self {
        let mut span_text = match fields.role {
            Role::Tool | Role::Retrieval => Self {
                input: fields.arguments().map(|arguments| readable(&arguments.text())),
                has_partial_input: fields.is_partial,
                has_partial_error: fields.is_partial,
                output: fields.result().map(|result| shown(&result)),
                ..Self::default()
            },
            _ => Self::of_messages(fields, key),
        };
        if let SpanEnding::Failed { error_type, message } = ending {
            let message = unescaped(message);
            span_text.error = match (*error_type, message.as_ref()) {
                ("", "") => None,
                (text, "") | ("" | "Exception", text) => Some(text.into()),
                _ if message.starts_with(error_type) => Some(message.to_string()),
                _ => Some(format!("{error_type}: {message}")),
            };
        }
        span_text
    }

    /// Fills the gaps from another record of the same call.
    pub fn fill_from(&mut self, other: Self) {
        if other.input.is_some() && (self.input.is_none() || self.has_partial_input) {
            (self.input, self.has_partial_input) = (other.input, other.has_partial_input);
        }
        fill(&mut self.output, || other.output);
        if other.error.is_some() && (self.error.is_none() || self.has_partial_error) {
            (self.error, self.has_partial_error) = (other.error, other.has_partial_error);
        }
        fill(&mut self.question, || other.question);
        fill(&mut self.new_user_words, || other.new_user_words);
        if self.attachments.is_empty() {
            self.attachments = other.attachments;
        }
        fill(&mut self.earlier_answer, || other.earlier_answer);
        fill(&mut self.answer, || other.answer);
        fill(&mut self.instructions, || other.instructions);
        fill(&mut self.tool_schemas, || other.tool_schemas);
        self.reply_words.extend(other.reply_words);
        self.requested_arguments.extend(other.requested_arguments);
        self.tool_texts.extend(other.tool_texts);
    }

    fn of_messages(fields: &SpanFields, key: DigestKey) -> Self {
        let input = messages::decoded(&fields.input);
        let output = messages::decoded(&fields.output);
        let prompt = messages::parts(input.as_ref(), Speaker::User);
        let reply = messages::parts(output.as_ref(), Speaker::Model);
        let is_old = |part: &MessagePart| {
            matches!(part, MessagePart::Request(_) | MessagePart::Words(Speaker::Model | Speaker::System, _))
        };
        let fresh = &prompt[prompt.iter().rposition(is_old).map_or(0, |at| at + 1)..];
        let contents = fresh.iter().chain(&reply).filter_map(|part| match part {
            MessagePart::Request(call) => call.arguments().map(|it| (it.digest(key), shown(&it))),
            MessagePart::Answer(call) => call.result().map(|it| (it.result_digest(key), shown(&it))),
            MessagePart::Words(..) | MessagePart::Media(_) => None,
        });
        let is_users = |part: &&MessagePart| matches!(part, MessagePart::Words(Speaker::User, _));
        let attachments = fresh.iter().filter_map(|part| match part {
            MessagePart::Media(block) => Some(attachment_name(block)),
            _ => None,
        });
        let arguments = messages::requests(&reply).filter_map(|call| call.arguments());
        Self {
            input: lines(fresh),
            has_partial_input: false,
            has_partial_error: false,
            output: lines(&reply),
            error: None,
            instructions: instructions(fields, &prompt),
            tool_schemas: fields.tool_schemas.as_ref().map(|schemas| readable(&schemas.to_text())),
            question: messages::last_words(&prompt, Speaker::User).map(readable),
            new_user_words: lines(fresh.iter().filter(is_users)),
            attachments: attachments.collect(),
            earlier_answer: messages::last_words(&prompt, Speaker::Model).map(readable),
            reply_words: messages::replies(&reply).map(readable).collect(),
            requested_arguments: arguments.map(|arguments| readable(&arguments.text())).collect(),
            answer: messages::final_reply(&reply).map(readable),
            tool_texts: contents.collect(),
        }
    }
}

/// They stand in a field of their own, or among the messages.
fn instructions(fields: &SpanFields, prompt: &[MessagePart]) -> Option<String> {
    let apart = fields.instructions.iter().map(instructions_as_text);
    let in_prompt = prompt.iter().filter_map(|part| match part {
        MessagePart::Words(Speaker::System, words) => Some(readable(words)),
        _ => None,
    });
    let texts: Vec<String> = apart.chain(in_prompt).filter(|text| !is_placeholder(text)).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

/// The GenAI conventions give them as a list of parts. Any other JSON is what the prompt really says.
fn instructions_as_text(instructions: &Json) -> String {
    let decoded = instructions.reborrow().decoded();
    let is_part = |item: &Json| item.str("type").is_some() || item.str("role").is_some();
    let is_parts = !decoded.items().is_empty() && decoded.items().iter().all(is_part);
    let parts = messages::parts(is_parts.then_some(&decoded), Speaker::System);
    lines(&parts).unwrap_or_else(|| readable(&instructions.to_text()))
}

fn lines<'p, 'a: 'p>(parts: impl IntoIterator<Item = &'p MessagePart<'a>>) -> Option<String> {
    let line = |part: &MessagePart| match part {
        MessagePart::Words(_, words) => Some(readable(words)),
        MessagePart::Media(block) => Some(attachment_name(block)),
        MessagePart::Answer(call) => Some(shown(&call.result()?)),
        MessagePart::Request(call) => {
            let arguments = call.arguments().map(|arguments| readable(&arguments.text()));
            Some(format!("{}({})", call.tool?, arguments.unwrap_or_default()))
        }
    };
    let lines: Vec<_> = parts.into_iter().filter_map(line).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn shown(payload: &Payload) -> String {
    match payload.text_blocks() {
        Some(blocks) => blocks.into_iter().map(readable).collect::<Vec<_>>().join("\n"),
        None => readable(&payload.text()),
    }
}

/// Only JSON is unescaped: in other text, such as source code, `\u00e9` may be meant as it stands.
fn readable(text: &str) -> String {
    let is_escaped_json = text.contains(r"\u") && Json::parse(text).is_some();
    if is_escaped_json { unescaped(text).into_owned() } else { text.to_owned() }
}
