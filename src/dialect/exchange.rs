//! The tool calls and results in a model's messages, kept for runs whose tool spans tell too little.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::facts::is_default;
use super::messages::MessageCall;
use super::payload::Payload;
use super::{Control, Digest, DigestKey};
use crate::classify::{Failure, Outcome};
use crate::text::Name;

/// Stored with every model call, hence the short names.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolExchange {
    /// The calls that the reply asked for.
    #[serde(rename = "q", skip_serializing_if = "is_default")]
    pub requests: Vec<Mention>,
    /// The results that the input brought since the model last spoke.
    #[serde(rename = "a", skip_serializing_if = "is_default")]
    pub answers: Vec<Mention>,
}

/// A tool call as a message tells it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mention {
    #[serde(rename = "i", skip_serializing_if = "is_default")]
    pub call_id: Option<Digest>,
    #[serde(rename = "t", skip_serializing_if = "is_default")]
    pub tool: Option<Name>,
    /// The arguments of a request, or the result of an answer.
    #[serde(rename = "d", skip_serializing_if = "is_default")]
    pub content: Option<Digest>,
    #[serde(rename = "o", skip_serializing_if = "is_default")]
    pub outcome: Outcome,
}

impl ToolExchange {
    pub fn decode(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    pub(super) fn encode(&self) -> Bytes {
        if is_default(self) { Bytes::new() } else { serde_json::to_vec(self).unwrap_or_default().into() }
    }
}

impl Mention {
    pub(super) fn request(call: MessageCall, key: DigestKey) -> Self {
        Self { content: call.arguments().map(|arguments| arguments.digest(key)), ..Self::bare(call, key) }
    }

    pub(super) fn answer(call: MessageCall, key: DigestKey) -> Self {
        let result = call.result();
        let text = result.as_ref().map(Payload::text);
        let mut outcome = result
            .as_ref()
            .zip(text.as_deref())
            .map(|(result, text)| result.outcome(text))
            .unwrap_or_default();
        if (call.failed || result.as_ref().is_some_and(|result| result.failed)) && outcome.failure.is_none() {
            let failure = Failure::new("", text.as_deref().unwrap_or_default());
            outcome = Outcome { failure: Some(failure), ..Outcome::default() };
        }
        Self { content: result.as_ref().map(|result| result.digest(key)), outcome, ..Self::bare(call, key) }
    }

    fn bare(call: MessageCall, key: DigestKey) -> Self {
        let call_id = call.id.map(|id| key.digest(id.as_bytes()));
        Self { call_id, tool: call.tool.map(Name::from), ..Self::default() }
    }

    pub fn control(&self) -> Option<Control> {
        self.tool.as_deref().and_then(Control::of_tool)
    }
}

impl<'a> MessageCall<'a> {
    pub(super) fn arguments(&self) -> Option<Payload<'a>> {
        Payload::of_arguments(self.content?.reborrow())
    }

    pub(super) fn result(&self) -> Option<Payload<'a>> {
        Payload::of_result(self.content?.reborrow(), true)
    }
}
