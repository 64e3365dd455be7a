//! A run, its steps and its totals.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::actions::Actions;
use crate::classify::{Effect, StepOutcome};
use crate::dialect::{Digest, Origin, VersionSource};
use crate::score::Score;
use crate::store::{SpanId, TraceId, TraceKey};
use crate::text::Name;
use crate::value::PlainValue;

/// The agent of a run whose traces name neither an agent nor a service.
pub const UNNAMED: &str = "unnamed";

#[derive(Debug, Clone, Default)]
pub struct Run {
    pub totals: Totals,
    /// In order of their start.
    pub steps: Vec<Step>,
    /// How the run itself ended: its outermost agent span's failure, and its last reply.
    pub ending: StepOutcome,
    /// The agents that held the work, in order, one entry for each handoff.
    pub agents: Vec<Name>,
    pub actions: Actions,
}

/// Everything about a run that outlasts its steps. A new field needs a column in `tables/schema.rs`. Exports hold it as
/// JSON, so no field may change its name there.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// The `harness.run.id`, if the agent set one. [`Totals::run_id`] falls back to the trace id.
    #[serde(rename = "named")]
    pub run_name: Option<Name>,
    /// The run's own trace comes first. For a run that was cut out of its traces, these are the ids that it got.
    pub trace_ids: Vec<TraceId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Box<Cut>>,
    pub conversation_id: Option<Name>,
    #[serde(default)]
    pub user_id: Option<Name>,
    /// In order of their keys.
    #[serde(default)]
    pub attributes: Vec<(Name, PlainValue)>,
    pub agent: Name,
    pub harness_version: Name,
    pub task_id: Option<Name>,
    pub passed: Option<bool>,
    /// Evaluations or scores gave `passed`, and no span stated it. So a declared score may change it.
    #[serde(default)]
    pub outcome_is_evaluated: bool,
    /// As assembled, those of its evaluation events. As read from the tables, the ones that stand of all its scores.
    #[serde(default)]
    pub scores: Vec<Score>,
    /// It had no call for a tool: the user only greeted or thanked, or the agent asked for something that it needs.
    #[serde(default)]
    pub needs_no_tool: bool,
    pub state: RunState,
    /// It stopped to wait, mostly for an approval, so its end says nothing about how it went.
    pub paused: bool,
    pub start_ns: u64,
    pub duration_ms: Option<f64>,
    pub spans: u32,
    pub llm_calls: Option<u32>,
    pub tool_calls: Option<u32>,
    pub tool_errors: Option<u32>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// The largest input of one model call.
    pub peak_input_tokens: Option<u64>,
    /// Unknown unless that of every model which replied is known.
    #[serde(default)]
    pub cost: Option<f64>,
    /// The distinct templates of its steps' errors and of its own, one on each line. An export of release 0.1 has `None`.
    #[serde(default)]
    pub errors: Option<Name>,
    pub tools: Vec<ToolUse>,
    pub models: Vec<ModelUse>,
    pub system: System,
    pub telemetry: Telemetry,
}

/// Where a run comes from that is a coding agent's prompt, or one of several requests in a trace.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    /// The stored trace from which its first trace id comes.
    pub home: TraceKey,
    /// Those that its senders know.
    pub sent_trace_ids: Vec<TraceId>,
    /// In a trace of several requests, the time during which it was the latest, and its spans.
    pub latest_ns: Option<Range<u64>>,
    pub span_ids: Vec<SpanId>,
}

impl Cut {
    /// Whether a score that names one of the sent traces is about this run: by its span, or else by its time.
    pub fn is_meant_by(&self, score: &Score) -> bool {
        let Some(latest_ns) = &self.latest_ns else { return true };
        match score.span_id.as_ref().and_then(|id| u64::from_str_radix(id, 16).ok()) {
            Some(id) => self.span_ids.binary_search(&SpanId(id)).is_ok(),
            None => latest_ns.contains(&score.at_ns),
        }
    }
}

impl Totals {
    /// A run is sampled by it, and remembered by it once pruned. Its high bits are those of a stored trace's key, so
    /// that the runs in a slice of the keys can be found in that slice of the store.
    pub fn key(&self) -> TraceKey {
        const LOW_BITS: u64 = u32::MAX as u64;
        match (&self.cut, self.trace_ids.first()) {
            (Some(cut), Some(id)) => (cut.home & !LOW_BITS) | (id.key() & LOW_BITS),
            _ => self.trace_ids.iter().map(TraceId::key).min().unwrap_or_default(),
        }
    }

    /// The key of a stored trace that has some of its records.
    pub fn home(&self) -> TraceKey {
        self.cut.as_ref().map_or_else(|| self.key(), |cut| cut.home)
    }

    /// The traces that its senders know. A run of events alone has none, and gives its own id.
    pub fn sent_trace_ids(&self) -> &[TraceId] {
        match &self.cut {
            Some(cut) if !cut.sent_trace_ids.is_empty() => &cut.sent_trace_ids,
            _ => &self.trace_ids,
        }
    }

    pub fn run_id(&self) -> String {
        match (&self.run_name, self.trace_ids.first()) {
            (Some(name), _) => name.to_string(),
            (None, trace) => trace.map(ToString::to_string).unwrap_or_default(),
        }
    }

    /// A part of the input or the output, such as the cached tokens, over the models that report it.
    pub fn tokens_of(&self, part: fn(&ModelUse) -> Option<u64>) -> Option<u64> {
        self.models.iter().filter_map(part).reduce(u64::saturating_add)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    #[default]
    Complete,
    /// The root may still come; this stands until the given Unix second.
    Open {
        until_s: u64,
    },
    Partial,
}

impl RunState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Open { .. } => "open",
            Self::Partial => "partial",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub tool: Name,
    pub calls: u32,
    pub errors: u32,
    pub duration_ms: Option<f32>,
}

/// The counts are those of [`Tokens`](crate::dialect::Tokens).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelUse {
    pub model: Option<Name>,
    pub calls: u32,
    /// Those that failed before the model replied, and so used no tokens.
    pub unanswered_calls: u32,
    pub input_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub cost: Option<f64>,
}

impl ModelUse {
    pub fn never_replied(&self) -> bool {
        self.unanswered_calls == self.calls
    }
}

/// What the run shows of the system behind its version label.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct System {
    pub instructions: Option<Digest>,
    pub tool_schemas: Option<Digest>,
    pub revision: Option<Name>,
}

/// How the run was traced, for `doctor`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Telemetry {
    pub origin: Origin,
    pub version_source: VersionSource,
    /// Whether results, or without tools replies, can be seen; `None` when no call would have any.
    pub shows_content: Option<bool>,
    /// A tool's failure shows only in the text of its result.
    pub has_text_error: bool,
    /// A model replied, and its span does not say how many tokens that took.
    pub lacks_tokens: bool,
    /// The SDK's limit on attributes cut some span.
    pub lost_attributes: bool,
    pub lacks_root: bool,
    /// Some spans are each other's ancestors.
    pub has_cycle: bool,
    pub ends_before_start: bool,
    /// Its run id is on traces that look like separate requests.
    pub joins_unrelated_traces: bool,
    /// It has no outcome, although an evaluation gave it a number.
    pub has_unread_score: bool,
    /// Its start cannot be true.
    pub is_misdated: bool,
    /// Some spans share their ids and differ.
    pub has_clash: bool,
    /// Its last reply is in a language that the text rules lack.
    pub has_unknown_language: bool,
    /// A second instrumentation that recorded the same calls.
    pub doubled: Option<Origin>,
    /// Some span is a model call's, a tool call's, an agent's or a framework's, and not just a web server's.
    pub has_agent_span: bool,
    /// In an execution's run, the tool calls that the models' messages show and that did not become steps.
    pub calls_without_step: u32,
    /// In an execution's run, those that are steps only by the messages.
    pub calls_without_span: u32,
}

/// One model call or one tool call, whichever spans recorded it.
#[derive(Debug, Clone, Default)]
pub struct Step {
    pub kind: StepKind,
    /// The tool or the model.
    pub name: Option<Name>,
    /// The agent that took the step, where the trace names it.
    pub agent: Option<Name>,
    /// `None` for a call known only from a model's messages.
    pub span_id: Option<SpanId>,
    /// A model call and the tool calls that its reply asked for share a turn. Counts from 0.
    pub turn: u32,
    /// Tells apart the steps of subagents: a number for the tool call that they work for.
    pub works_for: Option<u32>,
    pub start_ns: u64,
    pub duration_ms: Option<f64>,
    /// A blank that means "nothing found" is already `ResultShape::Empty` here.
    pub outcome: StepOutcome,
    /// Of a tool call.
    pub effect: Effect,
    pub arguments: Option<Digest>,
    pub result: Option<Digest>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// A model call that does not speak to the user, such as a router's.
    pub is_side_call: bool,
    /// Of a model call.
    pub cost: Option<f64>,
    /// A model's reply stopped at its token limit or a full context; `None` when the trace does not say why it stopped.
    pub truncated: Option<bool>,
}

impl Step {
    /// The tool or the model.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("unnamed")
    }

    /// Whether it is a call of a tool that changes something, however it went.
    pub fn is_change(&self) -> bool {
        self.effect.is_change()
    }

    pub fn made_a_change(&self) -> bool {
        self.is_change() && self.outcome.failure.is_none() && !self.outcome.is_rejected_by_user
    }

    /// `name: template`, for a call that failed.
    pub fn fault(&self) -> Option<Name> {
        self.outcome.failure.as_ref().map(|failure| format!("{}: {}", self.label(), failure.template).into())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StepKind {
    #[default]
    Model,
    Tool,
    /// A final answer, a handoff, or a call that paused the run: not counted as a tool call.
    Control,
}
