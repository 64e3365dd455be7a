//! The facts that many spans share. These are stored as JSON, so older JSON must stay readable.

use serde::{Deserialize, Serialize};

use super::billing::Billing;
use super::control::Control;
use super::defaults::is_default;
use super::evaluation::Evaluation;
use super::finish::FinishReason;
use super::origin::Origin;
use super::session::SessionLabels;
use super::tool_hints::ToolHint;
use crate::classify::{StepOutcome, Wish};
use crate::text::Name;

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
    pub billing: Billing,
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: StepOutcome,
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
    /// The input holds words of the user's.
    #[serde(skip_serializing_if = "is_default")]
    pub shows_request: bool,
    /// What the user's last words ask for. A model call that goes on with a tool leaves it out.
    #[serde(skip_serializing_if = "is_default")]
    pub wish: Option<Wish>,
    /// `None` for a span that is no step or agent, and for one that release 0.1 stored without its content.
    #[serde(skip_serializing_if = "is_default")]
    pub id_search: Option<IdSearch>,
    /// Of the tools on offer.
    #[serde(skip_serializing_if = "is_default")]
    pub tool_hints: Vec<ToolHint>,
    /// The user's message is only a greeting, thanks or a goodbye.
    #[serde(skip_serializing_if = "is_default")]
    pub small_talk: bool,
    /// The reply asks the user for something that the work needs.
    #[serde(skip_serializing_if = "is_default")]
    pub asks_user: bool,
    /// How many tool calls a model's reply asked for; `None` when the reply is not shown.
    #[serde(skip_serializing_if = "is_default")]
    pub requests: Option<u32>,
    #[serde(rename = "verdict", skip_serializing_if = "is_default")]
    pub task_result: Option<TaskResult>,
    /// Read them with `Facts::evaluations`, which also knows how store format 1 kept them.
    #[serde(skip_serializing_if = "is_default")]
    pub evaluations: Vec<Evaluation>,
    #[serde(skip_serializing_if = "is_default")]
    pub mapped: Mapped,
    #[serde(skip_serializing_if = "is_default")]
    pub nesting: Option<Nesting>,
    /// The model call after this tool call reports a running sum of tokens, as in Spring AI 1.
    #[serde(skip_serializing_if = "is_default")]
    pub carries_usage_over: bool,
    /// The SDK's limit on attributes cut some of this span's.
    #[serde(skip_serializing_if = "is_default")]
    pub lost_attributes: bool,
    /// Only a coding agent's records have it.
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<SessionLabels>,
    #[serde(skip_serializing_if = "is_default")]
    pub transport: Option<Transport>,
    /// How this record may belong to another trace, which its `response_id` helps to find.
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

/// What a span around the agent's work stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    /// A socket, or the wait for a message on one.
    Socket,
    /// One HTTP request with a body.
    Request,
}

/// How much of a span's content was searched for ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IdSearch {
    Whole,
    /// Some of it was cut off or withheld, and may have held any id.
    Partial,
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
    #[serde(skip_serializing_if = "is_default")]
    pub user_id: bool,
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
    /// By an attribute such as `harness.task.passed`.
    Stated(bool),
    /// How store format 1 kept an evaluation. Records without content cannot be derived again.
    Evaluated(bool),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyLink {
    /// A model span with no parent, as a client library writes when it does not know the agent's trace. It is a
    /// second recording of a call, if a model span in another trace has its `response_id` and encloses it in time.
    #[serde(rename = "original")]
    CopyOfCall,
    /// It may resume a paused run: its input says so, or it links to another trace. With a link, `response_id` holds
    /// the last eight bytes of that trace's id.
    Resumes,
    /// In store format 1, an evaluation that names a reply.
    #[serde(rename = "judged")]
    JudgesReply,
}
