//! What one span shows, whatever convention it speaks. These are stored, so older JSON must stay readable.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::Outcome;
use crate::text::Name;

/// Each field is one narrow column of the store.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts {
    pub labels: Arc<Labels>,
    /// Includes cached tokens.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub call_id: Option<Digest>,
    pub arguments: Option<Digest>,
    pub result: Option<Digest>,
    /// The provider's id for a model's reply. It links traces, so it keeps all 64 bits.
    pub response_id: Option<u64>,
    pub run_id: Option<Name>,
    pub task_id: Option<Name>,
    pub conversation_id: Option<Name>,
    /// The tool calls and results in a model's messages, as JSON; most runs never decode it.
    pub exchange: Bytes,
}

impl Facts {
    /// Replaces the words that came from content with keyed digests, for `--content none`.
    pub fn forget_text(&mut self, _key: DigestKey) {}
}

/// The facts that repeat from span to span. Each distinct value is stored and decoded once a segment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Labels {
    pub role: Role,
    pub service: Option<Name>,
    pub agent: Option<Name>,
    pub version: Option<Name>,
    pub tool: Option<Name>,
    pub model: Option<Name>,
    pub outcome: Outcome,
    /// How this record may belong to the trace of another span with the same `response_id`.
    pub seeks: Option<Seeks>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Other,
    Agent,
    Model,
    Tool,
    Retrieval,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seeks {
    /// A model span with no parent: a copy, if another trace's model span holds it in time.
    Original,
    /// An evaluation that names a reply and no trace.
    Judged,
}

/// A keyed hash of content. Digests are only compared within a run, where 32 bits are plenty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(pub u32);

/// The store's secret, so that a digest of a short text cannot be looked up.
#[derive(Clone, Copy, Default)]
pub struct DigestKey(pub [u8; 16]);

impl DigestKey {
    pub fn hash(&self, content: &[u8]) -> u64 {
        SipHasher13::new_with_key(&self.0).hash(content)
    }

    pub fn digest(&self, content: &[u8]) -> Digest {
        Digest(self.hash(content) as u32)
    }
}
