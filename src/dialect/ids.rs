//! The ids that a span gives a model, and those that it uses in a call's arguments, as digests of their parts.
//!
//! A prompt repeats the instructions and the history with every call. Keeping all their ids each time would cost as
//! much again as the prompt. So of that older text, only the ids that the reply uses are kept:
//!
//! ```text
//! instructions   "Escalate to team 4410 or 4420"     older: 4410 is given, since the reply uses it
//! user           "Refund order 2001"                 new: 2001 is given
//! reply          assign(team_id: 4410, order_id: 2002)    4410 and 2002 are used
//! ```

use bytes::{BufMut, Bytes};

use super::digest::{Digest, DigestKey};
use super::fields::SpanFields;
use super::labels::IdSearch;
use super::messages::{self, MessagePart, Speaker};
use super::payload::{Payload, is_placeholder};
use crate::classify::{given_id_parts, id_parts, is_id_argument};
use crate::json::Json;
use crate::json::python;

/// A span with more ids than this counts as read in part.
pub const MAX_IDS: usize = 4_096;
const MAX_KEY_BYTES: usize = 128;

#[derive(Debug, Default, PartialEq)]
pub struct SpanIds {
    pub used: Vec<UsedId>,
    pub given: Vec<Digest>,
    is_partial: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct UsedId {
    /// The digest of all the call's arguments, which tells the calls of one reply apart.
    pub arguments: Digest,
    pub id: Digest,
}

impl SpanIds {
    pub(super) fn of_tool_call(fields: &SpanFields, result: Option<&Payload>, key: DigestKey) -> Self {
        let mut ids = Self::default();
        if let Some(arguments) = fields.arguments() {
            ids.add_arguments(fields.tool.as_deref().unwrap_or_default(), &arguments, key);
        }
        if let Some(result) = result {
            ids.add_result(&result.value, key);
        }
        ids
    }

    /// Of a model call. An agent's span has an empty `reply`, since its own calls show what it used.
    pub(super) fn of_messages(
        fields: &SpanFields,
        prompt: &[MessagePart],
        reply: &[MessagePart],
        key: DigestKey,
    ) -> Self {
        let mut ids = Self::default();
        for call in messages::requests(reply) {
            if let Some(arguments) = call.arguments() {
                ids.add_arguments(call.tool.unwrap_or_default(), &arguments, key);
            }
        }
        let (older, new) = prompt.split_at(messages::start_of_latest(prompt));
        ids.add_parts(new, key);
        // An input that is no list of messages, such as a form's fields, may hold ids too.
        if prompt.is_empty()
            && let Some(input) = &fields.input
        {
            ids.add_result(&input.reborrow().decoded(), key);
        }
        ids.is_partial |= [&fields.input, &fields.instructions].into_iter().flatten().any(is_withheld);
        ids.is_partial |= prompt.iter().any(shows_media);

        // A reply in words may spell out a call, as in the ReAct style.
        let mut wanted = Vec::from_iter(ids.used.iter().map(|used| used.id));
        if let (None, Some(words)) =
            (messages::requests(reply).next(), messages::last_words(reply, Speaker::Model))
        {
            id_parts(words, |part| wanted.push(key.digest(part)));
        }
        if reply.is_empty() || !wanted.is_empty() {
            let mut of_older = Self::of_older_text(fields, older, prompt, key).given;
            wanted.sort_unstable();
            of_older.retain(|id| reply.is_empty() || wanted.binary_search(id).is_ok());
            ids.given.extend(of_older);
        }
        ids
    }

    fn of_older_text(
        fields: &SpanFields,
        older: &[MessagePart],
        prompt: &[MessagePart],
        key: DigestKey,
    ) -> Self {
        let mut ids = Self::default();
        ids.add_parts(older, key);
        for text in [&fields.instructions, &fields.tool_schemas].into_iter().flatten() {
            ids.add_given(text, key);
        }
        // Many apps keep their earlier answers in the history, and drop the results that those came from.
        for part in messages::history(prompt) {
            if let MessagePart::Words(Speaker::Model, words) = part {
                ids.add_text(words, key);
            }
        }
        ids
    }

    /// What the model wrote itself gives it nothing.
    fn add_parts(&mut self, parts: &[MessagePart], key: DigestKey) {
        for part in parts {
            match part {
                MessagePart::Words(Speaker::Model, _) | MessagePart::Request(_) => {}
                MessagePart::Words(_, words) => self.add_text(words, key),
                MessagePart::Media(_) => {}
                MessagePart::Answer(call) => call.content.into_iter().for_each(|it| self.add_given(it, key)),
            }
        }
    }

    fn add_result(&mut self, result: &Json, key: DigestKey) {
        self.is_partial |= result.as_str().is_some_and(is_cut_short) || holds_media(result);
        self.add_given(result, key);
    }

    fn add_given(&mut self, json: &Json, key: DigestKey) {
        visit_scalars("", json, &mut |field, value| {
            // Records are often listed under their ids.
            self.add_text(field, key);
            self.add_text(value, key);
        });
    }

    fn add_text(&mut self, text: &str, key: DigestKey) {
        given_id_parts(text, |part| self.given.push(key.digest(part)));
    }

    fn add_arguments(&mut self, tool: &str, arguments: &Payload, key: DigestKey) {
        let printed = arguments.value.as_str().filter(|text| text.starts_with("{'")).and_then(python::parse);
        let mut digest = None;
        visit_scalars("", printed.as_ref().unwrap_or(&arguments.value), &mut |field, value| {
            if is_id_argument(tool, field, value) {
                let arguments = *digest.get_or_insert_with(|| arguments.digest(key));
                // The digits in an address are no id of their own.
                let is_wanted = |part: &[u8]| part.contains(&b'@') == value.contains('@');
                id_parts(value, |part| {
                    self.used.extend(is_wanted(part).then(|| UsedId { arguments, id: key.digest(part) }));
                });
            }
        });
    }

    /// The stored form: the number of used ids, each of those after its arguments, and then the given ones. All take
    /// four bytes, the least significant first. No ids take no bytes.
    pub(super) fn encode(mut self) -> (Bytes, IdSearch) {
        self.used.sort_unstable();
        self.used.dedup();
        self.given.sort_unstable();
        self.given.dedup();
        let is_partial = self.is_partial || self.used.len().max(self.given.len()) > MAX_IDS;
        let search = if is_partial { IdSearch::Partial } else { IdSearch::Whole };
        if self.used.is_empty() && self.given.is_empty() {
            return (Bytes::new(), search);
        }
        self.used.truncate(MAX_IDS);
        self.given.truncate(MAX_IDS);
        let mut bytes = Vec::with_capacity(4 + 8 * self.used.len() + 4 * self.given.len());
        bytes.put_u32_le(self.used.len() as u32);
        for digest in self.used.iter().flat_map(|used| [used.arguments, used.id]).chain(self.given) {
            bytes.put_u32_le(digest.0);
        }
        (bytes.into(), search)
    }

    pub fn used_in(encoded: &[u8]) -> impl Iterator<Item = UsedId> {
        let pairs = sections(encoded).0.as_chunks().0.iter();
        pairs.map(|[arguments, id]| UsedId { arguments: digest_from(arguments), id: digest_from(id) })
    }

    pub fn given_in(encoded: &[u8]) -> impl Iterator<Item = Digest> {
        sections(encoded).1.iter().map(digest_from)
    }
}

/// Those of the used ids and of the given ones.
fn sections(encoded: &[u8]) -> (&[[u8; 4]], &[[u8; 4]]) {
    let Some((used, rest)) = encoded.as_chunks().0.split_first() else { return (&[], &[]) };
    rest.split_at_checked(2 * u32::from_le_bytes(*used) as usize).unwrap_or_default()
}

fn digest_from(bytes: &[u8; 4]) -> Digest {
    Digest(u32::from_le_bytes(*bytes))
}

/// Calls `visit` with each text and number, and the key that it lies under. A key without any comes with an empty text.
fn visit_scalars(field: &str, json: &Json, visit: &mut impl FnMut(&str, &str)) {
    match json {
        Json::Text(text) => visit(field, text),
        Json::Number(number) => visit(field, &number.to_string()),
        Json::List(items) if !items.is_empty() => items.iter().for_each(|it| visit_scalars(field, it, visit)),
        Json::Map(fields) => {
            visit(field, "");
            for (field, value) in fields {
                // A list repeats its key for each item, so a long key is passed on its own, and only once.
                let is_long = field.len() > MAX_KEY_BYTES;
                if is_long {
                    visit(field, "");
                }
                visit_scalars(if is_long { "" } else { field }, value, visit);
            }
        }
        Json::List(_) | Json::Null | Json::Bool(_) => visit(field, ""),
    }
}

/// A model can read an id off a receipt, and we cannot.
fn shows_media(part: &MessagePart) -> bool {
    match part {
        MessagePart::Answer(call) => call.content.is_some_and(holds_media),
        _ => matches!(part, MessagePart::Media(_)),
    }
}

fn holds_media(result: &Json) -> bool {
    messages::is_media(result) || result.items().iter().any(messages::is_media)
}

fn is_withheld(content: &Json) -> bool {
    content.as_str().is_some_and(is_placeholder)
}

/// For a text that did not parse as JSON.
fn is_cut_short(text: &str) -> bool {
    const END_BYTES: usize = 40;
    let starts_as_json = text.starts_with("[{\"") || text.starts_with("{\"");
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(END_BYTES))..];
    (starts_as_json && !text.trim_end().ends_with(['}', ']']))
        || end.to_ascii_lowercase().contains("truncated")
}
