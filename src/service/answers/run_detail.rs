//! The answer of `show`.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::runs::RunRow;
use crate::analysis::cost::CostBasis;
use crate::detect::{Class, Waste};
use crate::dialect::Digest;
use crate::query::time_of;
use crate::score::Score;
use crate::text::Name;
use crate::value::PlainValue;

#[derive(Debug, Serialize)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: RunRow,
    pub input: Option<String>,
    pub answer: Option<String>,
    /// The error that the run ended in; its template where the message was not kept.
    pub error: Option<String>,
    /// The system prompt and the tools on offer, as the first model call that shows them has them.
    pub instructions: Option<String>,
    pub tool_schemas: Option<String>,
    /// Those of `scores`, with their comments.
    pub score_details: Vec<RunScore>,
    pub conversation: Option<Conversation>,
    pub costs: CostBasis,
    pub hits: Vec<RunHit>,
    pub steps: Vec<RunStep>,
    /// Each span before its children.
    pub tree: Vec<RunSpan>,
    /// If only some steps were asked for: the position in the run of the first of `steps`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_step: Option<usize>,
    /// If only some steps were asked for: how many the run has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_steps: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct RunScore {
    pub name: Name,
    pub value: PlainValue,
    /// `human`, `code` or `model`.
    pub source: &'static str,
    pub comment: Option<Name>,
    pub author: Option<Name>,
    pub span_id: Option<Name>,
    pub at: DateTime<Utc>,
}

/// A run's place among the stored runs of its conversation.
#[derive(Debug, Serialize)]
pub struct Conversation {
    /// Counts from 1.
    pub position: usize,
    pub runs: usize,
    pub previous_run_id: Option<String>,
    pub next_run_id: Option<String>,
    /// If asked for: its runs in order. Of a very long conversation, those around this run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exchanges: Vec<Exchange>,
}

#[derive(Debug, Serialize)]
pub struct Exchange {
    pub position: usize,
    #[serde(flatten)]
    pub run: RunRow,
    pub input: Option<String>,
    pub answer: Option<String>,
    pub error: Option<String>,
    /// The tools that it called, in order of their names.
    pub tools: Vec<Name>,
    pub score_details: Vec<RunScore>,
    /// If asked for.
    #[serde(skip)]
    pub steps: Vec<RunStep>,
}

#[derive(Debug, Serialize)]
pub struct RunHit {
    pub kind: Name,
    pub class: Class,
    pub subject: Option<Name>,
    /// Positions in the run's steps.
    pub steps: Vec<u32>,
    pub waste: Waste,
    #[serde(skip)]
    pub finding_id: Name,
    /// It is of the kind or the finding that the question named.
    #[serde(skip)]
    pub is_asked_for: bool,
}

#[derive(Debug, Serialize)]
pub struct RunStep {
    /// `model`, `tool` or `control`.
    pub kind: &'static str,
    pub name: Option<Name>,
    pub agent: Option<Name>,
    pub turn: u32,
    pub span_id: Option<String>,
    /// From the start of the run.
    pub start_ms: f64,
    pub duration_ms: Option<f64>,
    /// `ok`, `empty`, `truncated`, `error`, `timeout`, `denied` or `rejected`; `None` when a tool's result is not shown.
    pub status: Option<&'static str>,
    /// A tool's arguments, or a model's input.
    pub arguments: Option<String>,
    /// A tool's result, or a model's reply.
    pub result: Option<String>,
    pub error: Option<String>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost: Option<f64>,
    /// The kinds of the hits that this step shows.
    pub findings: Vec<Name>,
    #[serde(skip)]
    pub reading: StepReading,
}

/// What a transcript needs to know of a step.
#[derive(Debug)]
pub struct StepReading {
    /// It names the step in its run, and stays when a late span moves its position.
    pub key: String,
    /// False for a subagent's call and for a side call, such as a router's.
    pub speaks_to_user: bool,
    /// As in [`StepText`](crate::run::StepText).
    pub user_words: Option<String>,
    pub attachments: Vec<String>,
    pub reply_words: Option<String>,
    /// They tell a repeat also where the text was not kept.
    pub arguments_digest: Option<Digest>,
    pub result_digest: Option<Digest>,
}

/// A span, or a step that only a model's messages show.
#[derive(Debug, Serialize)]
pub struct RunSpan {
    pub span_id: Option<String>,
    pub name: String,
    pub depth: usize,
    pub start_ms: f64,
    pub duration_ms: Option<f64>,
    pub failed: bool,
    /// Of a failed span that is no step. A step has its own.
    pub error: Option<String>,
    /// A position in the run's steps.
    pub step: Option<usize>,
}

impl RunScore {
    pub fn all_of(scores: &[Score]) -> Vec<Self> {
        let shown = |score: &Score| {
            let Score { name, value, source, comment, author, span_id, at_ns } = score.clone();
            Some(Self {
                name,
                value: value?,
                source: source.name(),
                comment,
                author,
                span_id,
                at: time_of(at_ns),
            })
        };
        scores.iter().filter_map(shown).collect()
    }
}

impl RunStep {
    pub fn is_model_call(&self) -> bool {
        self.kind == "model"
    }

    /// Its result, unless that only repeats its error.
    pub fn result_besides_error(&self) -> Option<&str> {
        if self.result == self.error { None } else { self.result.as_deref() }
    }
}
