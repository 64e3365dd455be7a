//! The answer of `runs`.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Serialize, Serializer};

use super::risk::{RiskModel, RunRisk};
use crate::analysis::cost::CostBasis;
use crate::analysis::runs::RunCursor;
use crate::query::{TextPlace, nanoseconds_of};
use crate::score::ScoreTarget;
use crate::store::TraceId;
use crate::text::Name;
use crate::value::PlainValue;

/// One page of the runs that match.
#[derive(Debug, Default, Serialize)]
pub struct RunList {
    /// In order of their start, or the riskiest first.
    pub runs: Vec<RunRow>,
    /// How many runs match, on all pages. `None` when a search for text stopped once it had filled the page.
    pub total: Option<usize>,
    /// The offset that gives the next page; `None` after the last.
    pub next_offset: Option<usize>,
    pub costs: CostBasis,
    /// Only when sorted by risk: how well it was learned for the agents of these runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk_models: Option<Vec<RiskModel>>,
    /// What the query could not search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Whether any run passed the filter, before the question's other conditions.
    #[serde(skip)]
    pub filter_has_runs: bool,
    /// In order of time: how many newer runs match, and the run after which the previous page starts.
    #[serde(skip)]
    pub offset: usize,
    #[serde(skip)]
    pub previous_page: Option<RunCursor>,
}

/// A run's place in a list. The runs are named by their own traces.
pub struct Neighbours {
    pub previous: Option<TraceId>,
    pub next: Option<TraceId>,
    /// Counts from 1. `None` if the run is not in the list.
    pub position: Option<usize>,
    pub total: Option<usize>,
}

#[derive(Debug)]
pub struct TextMatch {
    pub place: TextPlace,
    pub tool: Option<Name>,
    /// From shortly before the match.
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct RunRow {
    pub run_id: String,
    /// If asked for: enough of the id's start to tell it from the other runs that match.
    #[serde(skip)]
    pub short_id: Option<String>,
    pub trace_ids: Vec<String>,
    /// The first of those; or, for a run that was cut out of its traces, the id that it got.
    #[serde(skip)]
    pub own_trace: Option<TraceId>,
    pub conversation_id: Option<Name>,
    pub user_id: Option<Name>,
    pub agent: Name,
    pub harness_version: Name,
    pub task_id: Option<Name>,
    pub passed: Option<bool>,
    /// `complete`, `open` or `partial`.
    pub state: &'static str,
    #[serde(serialize_with = "serialize_to_the_millisecond")]
    pub started_at: DateTime<Utc>,
    pub spans: u32,
    pub llm_calls: Option<u32>,
    pub tool_calls: Option<u32>,
    pub tool_errors: Option<u32>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// Part of `input_tokens`.
    pub cached_input_tokens: Option<u64>,
    /// Part of `input_tokens`.
    pub cache_write_tokens: Option<u64>,
    /// Part of `output_tokens`.
    pub reasoning_tokens: Option<u64>,
    pub duration_ms: Option<f64>,
    /// The kind of every hit, once each.
    pub findings: Vec<Name>,
    pub cost: Option<f64>,
    #[serde(skip)]
    pub currency: Option<Name>,
    pub attributes: BTreeMap<Name, PlainValue>,
    /// The value that stands, for each name.
    pub scores: BTreeMap<Name, PlainValue>,
    /// Of those scores that have one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub comments: BTreeMap<Name, Name>,
    /// If asked for: the start of what the user said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// If asked for, and the request's start does not have it.
    #[serde(skip)]
    pub text_match: Option<TextMatch>,
    /// Only when sorted by risk.
    #[serde(flatten)]
    pub risk: Option<RunRisk>,
}

impl RunList {
    /// The JSON of the command `runs`, which has no pages.
    pub fn without_paging(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct OnlyRuns<'a> {
            runs: &'a [RunRow],
            costs: &'a CostBasis,
            #[serde(skip_serializing_if = "Option::is_none")]
            risk_models: Option<&'a [RiskModel]>,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            notes: &'a [String],
        }
        OnlyRuns {
            runs: &self.runs,
            costs: &self.costs,
            risk_models: self.risk_models.as_deref(),
            notes: &self.notes,
        }
    }
}

impl RunRow {
    pub fn cursor(&self) -> Option<RunCursor> {
        Some(RunCursor { start_ns: nanoseconds_of(self.started_at), trace_id: self.own_trace? })
    }

    /// The trace id still holds if a late span gives the run a name.
    pub fn score_target(&self) -> ScoreTarget {
        let id = self.run_id.as_str().into();
        if self.own_trace == TraceId::from_hex(&self.run_id) {
            ScoreTarget::TraceId(id)
        } else {
            ScoreTarget::RunId(id)
        }
    }

    pub fn risk(&self) -> Option<f64> {
        self.risk.as_ref()?.risk
    }

    pub fn risk_reasons(&self) -> &[String] {
        self.risk.as_ref().and_then(|risk| risk.risk_reasons.as_deref()).unwrap_or_default()
    }

    /// As in JSON: `2026-12-21T09:05:07.250Z`.
    pub fn started_at_rfc3339(&self) -> String {
        to_the_millisecond(&self.started_at)
    }
}

fn to_the_millisecond(time: &DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

fn serialize_to_the_millisecond<S: Serializer>(
    time: &DateTime<Utc>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&to_the_millisecond(time))
}
