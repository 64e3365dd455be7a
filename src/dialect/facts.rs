//! What one span shows, whatever convention it speaks. These are stored, so older JSON must stay readable.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::{Control, Evaluation, FinishReason, Grade, Origin, Tokens, ToolExchange};
use crate::classify::Outcome;
use crate::text::Name;

/// What one span or log record shows. The store keeps these in narrow columns, apart from the content.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts {
    pub labels: Arc<Labels>,
    pub tokens: Tokens,
    pub detail: SpanDetail,
    /// A hash of the provider's id for the model's reply that this record is about. It links traces across the
    /// whole store, so it keeps all 64 bits.
    pub response_id: Option<u64>,
    pub run_id: Option<Name>,
    pub task_id: Option<Name>,
    pub conversation_id: Option<Name>,
    /// An encoded [`ToolExchange`]; most runs never decode it.
    pub exchange: Bytes,
}

/// Digests of the content that only one kind of record has.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum SpanDetail {
    #[default]
    None,
    /// A tool call or a retrieval.
    ToolCall { call_id: Option<Digest>, arguments: Option<Digest>, result: Option<Digest> },
    /// A model call, or a log record that was written in one. These are not among the [`Labels`] because they
    /// may differ in every span, as instructions that hold the time of day do.
    ModelCall { instructions: Option<Digest>, tool_schemas: Option<Digest> },
    /// A log record with an evaluation, as store format 1 kept it. Later formats use [`Labels::evaluations`].
    Evaluation { name: Digest },
}

impl Facts {
    pub fn evaluations(&self) -> impl Iterator<Item = Evaluation> {
        let of_format_1 = match self.labels.task_result {
            Some(TaskResult::Evaluated(passed)) => Some(Evaluation {
                name: match self.detail {
                    SpanDetail::Evaluation { name } => name,
                    // An evaluation that came as a span's event was stored without its name.
                    _ => Digest(0),
                },
                grade: Grade::Labelled(passed),
                response_id: self
                    .response_id
                    .filter(|_| self.labels.reply_link == Some(ReplyLink::JudgesReply)),
            }),
            _ => None,
        };
        self.labels.evaluations.iter().copied().chain(of_format_1)
    }

    pub fn set_evaluations(&mut self, evaluations: Vec<Evaluation>) {
        let labels = Arc::make_mut(&mut self.labels);
        labels.task_result.take_if(|task_result| matches!(task_result, TaskResult::Evaluated(_)));
        labels.evaluations = evaluations;
    }

    /// Replaces the words that came from content with keyed digests, for `--content none`.
    pub fn forget_text(&mut self, key: DigestKey) {
        Arc::make_mut(&mut self.labels).outcome.forget_text(|words| key.stand_in(words));
        if !self.exchange.is_empty() {
            let mut exchange = ToolExchange::decode(&self.exchange);
            exchange
                .answers
                .iter_mut()
                .for_each(|answer| answer.outcome.forget_text(|words| key.stand_in(words)));
            self.exchange = exchange.encode();
        }
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The facts that repeat from span to span. Each distinct value is stored and decoded once a segment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Labels {
    #[serde(skip_serializing_if = "is_default")]
    pub role: Role,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(skip_serializing_if = "is_default")]
    pub service: Option<Name>,
    /// The agent that the resource names, which names the whole run.
    #[serde(skip_serializing_if = "is_default")]
    pub resource_agent: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub version_source: VersionSource,
    #[serde(skip_serializing_if = "is_default")]
    pub revision: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Outcome,
    /// The result is a few words, too few to hold a document.
    #[serde(skip_serializing_if = "is_default")]
    pub terse: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub control: Option<Control>,
    #[serde(skip_serializing_if = "is_default")]
    pub finish: Option<FinishReason>,
    /// The messages that a model was given can be seen.
    #[serde(skip_serializing_if = "is_default")]
    pub shows_input: bool,
    /// How many tool calls a model's reply asked for; `None` when the reply is not shown.
    #[serde(skip_serializing_if = "is_default")]
    pub requests: Option<u32>,
    #[serde(rename = "verdict", skip_serializing_if = "is_default")]
    pub task_result: Option<TaskResult>,
    /// Read them with [`Facts::evaluations`].
    #[serde(skip_serializing_if = "is_default")]
    pub evaluations: Vec<Evaluation>,
    #[serde(skip_serializing_if = "is_default")]
    pub mapped: Mapped,
    #[serde(skip_serializing_if = "is_default")]
    pub nesting: Option<Nesting>,
    /// The model call after this tool call reports the tokens of the calls before it too.
    #[serde(skip_serializing_if = "is_default")]
    pub carries_usage_over: bool,
    /// The SDK's limit on attributes cut some of this span's.
    #[serde(skip_serializing_if = "is_default")]
    pub lost_attributes: bool,
    /// How this record may belong to the trace of another span with the same `response_id`.
    #[serde(rename = "seeks", skip_serializing_if = "is_default")]
    pub reply_link: Option<ReplyLink>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Other,
    /// A framework's own span around a part of the work: a node, a chain, one pass of its loop.
    Chain,
    /// A framework's span around all of the work, which may pass through several agents.
    Workflow,
    Agent,
    Model,
    Tool,
    Retrieval,
    /// The record that `improve` keeps of one execution.
    Runner,
}

impl Role {
    pub fn is_step(self) -> bool {
        matches!(self, Self::Model | Self::Tool | Self::Retrieval)
    }
}

/// Which facts came from keys in `[attributes]`. They outrank built-in keys anywhere else in the run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Mapped {
    pub agent: bool,
    pub run_id: bool,
    pub conversation_id: bool,
    pub task_id: bool,
    pub passed: bool,
}

/// Why a call inside a tool call may be that same call, although it has another name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Nesting {
    /// An MCP client's or server's span.
    Mcp,
    /// A change to the agent's memory.
    Memory,
}

/// Which attribute gave the harness version, the best first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VersionSource {
    #[default]
    Missing,
    Mapped,
    Harness,
    Agent,
    Service,
    /// `langfuse.release`
    Release,
    /// `service.version`, but the framework has put its own version there.
    Framework,
    Revision,
}

/// Whether the run did its task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskResult {
    Stated(bool),
    /// How store format 1 kept an evaluation. Records without content cannot be derived again.
    Evaluated(bool),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyLink {
    /// A model span with no parent: a copy, if another trace's model span holds it in time.
    #[serde(rename = "original")]
    CopyOfCall,
    /// In store format 1, an evaluation that names a reply.
    #[serde(rename = "judged")]
    JudgesReply,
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

    /// Takes the place of words that may not be stored, and is equal where they are.
    pub fn stand_in(&self, words: &str) -> Name {
        format!("[text:{:08x}]", self.digest(words.as_bytes()).0).into()
    }
}
