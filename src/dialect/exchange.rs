//! The tool calls and results in a model's messages, kept for runs whose tool spans tell too little.
//!
//! They are stored as JSON with every model call, hence the one-letter names.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::control::Control;
use super::defaults::is_default;
use super::digest::{Digest, DigestKey};
use super::messages::MessageCall;
use super::payload::Payload;
use crate::classify::{Failure, StepOutcome};
use crate::text::Name;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolExchange {
    /// The calls that the reply asked for.
    #[serde(rename = "q", skip_serializing_if = "is_default")]
    pub requests: Vec<ToolRequest>,
    /// The results that the input brought since the model last spoke.
    #[serde(rename = "a", skip_serializing_if = "is_default")]
    pub answers: Vec<ToolAnswer>,
}

/// A tool call that a model's reply asks for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolRequest {
    #[serde(rename = "i", skip_serializing_if = "is_default")]
    pub call_id: Option<Digest>,
    #[serde(rename = "t", skip_serializing_if = "is_default")]
    pub tool: Option<Name>,
    #[serde(rename = "d", skip_serializing_if = "is_default")]
    pub arguments: Option<Digest>,
}

/// A tool's result, as a model is given it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolAnswer {
    #[serde(rename = "i", skip_serializing_if = "is_default")]
    pub call_id: Option<Digest>,
    #[serde(rename = "t", skip_serializing_if = "is_default")]
    pub tool: Option<Name>,
    #[serde(rename = "d", skip_serializing_if = "is_default")]
    pub result: Option<Digest>,
    #[serde(rename = "o", skip_serializing_if = "is_default")]
    pub outcome: StepOutcome,
}

impl ToolExchange {
    pub fn decode(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    pub(super) fn encode(&self) -> Bytes {
        if is_default(self) { Bytes::new() } else { serde_json::to_vec(self).unwrap_or_default().into() }
    }
}

impl ToolRequest {
    pub(super) fn new(call: MessageCall, key: DigestKey) -> Self {
        Self {
            call_id: call.id.map(|id| key.digest(id.as_bytes())),
            tool: call.tool.map(Name::from),
            arguments: call.arguments().map(|arguments| arguments.digest(key)),
        }
    }

    pub fn control(&self) -> Option<Control> {
        self.tool.as_deref().and_then(Control::of_tool)
    }
}

impl ToolAnswer {
    pub(super) fn new(call: MessageCall, key: DigestKey) -> Self {
        let result = call.result();
        let text = result.as_ref().map(Payload::text).unwrap_or_default();
        let mut outcome = result.as_ref().map(|result| result.outcome(&text)).unwrap_or_default();
        let is_marked_failed = call.failed || result.as_ref().is_some_and(|result| result.failed);
        if is_marked_failed && outcome.failure.is_none() {
            outcome = StepOutcome { failure: Some(Failure::new("", &text)), ..StepOutcome::default() };
        }
        Self {
            call_id: call.id.map(|id| key.digest(id.as_bytes())),
            tool: call.tool.map(Name::from),
            result: result.as_ref().map(|result| result.result_digest(key)),
            outcome,
        }
    }
}
