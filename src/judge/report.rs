//! What `judge` says. The serialised form is the JSON that scripts read.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::findings::Rate;
use crate::text::Name;

#[derive(Debug, Serialize)]
pub struct JudgeReport {
    #[serde(flatten)]
    pub plan: Plan,
    pub asked: Asked,
    #[serde(flatten)]
    pub figures: Figures,
    pub notes: Vec<String>,
}

/// Known before anything is sent. Each selected run is in one of `asked_before`, `skipped`, `to_ask` and `over_limit`.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Plan {
    pub name: Name,
    pub question: String,
    pub model: String,
    pub url: String,
    pub selected: usize,
    pub asked_before: usize,
    pub skipped: BTreeMap<Skip, usize>,
    pub to_ask: usize,
    pub over_limit: usize,
    /// Those of `to_ask` that have an answer from another model, or to another question.
    pub to_replace: usize,
    pub likely_tokens: u64,
    pub likely_cost: Option<f64>,
    pub currency: Option<Name>,
    pub budget: Option<f64>,
    pub token_budget: Option<u64>,
}

/// Why a run cannot be judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    NoContent,
    Open,
    NoReply,
    /// Damaged, or deleted a moment ago.
    Unreadable,
}

/// What this command did. Each run of `to_ask` is in one of the first five counts.
#[derive(Debug, Default, Serialize)]
pub struct Asked {
    pub yes: usize,
    pub no: usize,
    pub unknown: usize,
    /// Their requests failed. Like those that are `left`, they are asked about next time.
    pub failed: usize,
    pub left: usize,
    pub tokens: u64,
    pub cost: Option<f64>,
    /// The server gave no count of their tokens, so they are in `tokens` and `cost` at the most that they can have had.
    pub uncounted_requests: usize,
    pub stopped: Option<Stop>,
    /// With `Stop::Error`, its cause.
    pub error: Option<String>,
    /// With `Stop::Budget`, what the next request could have taken.
    #[serde(skip)]
    pub next_tokens_at_most: Option<u64>,
    #[serde(skip)]
    pub next_cost_at_most: Option<f64>,
    #[serde(skip)]
    pub first_unknown: Option<String>,
    #[serde(skip)]
    pub first_failure: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Budget,
    Interrupt,
    Error,
}

/// Of all the selected runs that have this judge's answer, whenever it was given.
#[derive(Debug, Default, Serialize)]
pub struct Figures {
    pub yes: u64,
    pub no: u64,
    pub unknown: u64,
    /// The answer that is bad news: `no`, unless `[scores]` says otherwise.
    pub fails_on: &'static str,
    /// By the judge alone, of the runs with a yes or a no.
    pub failure_rate: Rate,
    pub agreement: Option<Agreement>,
    /// The share of those runs that people would fail.
    pub corrected_failure_rate: Option<Rate>,
}

/// On the runs that both the judge and people scored.
#[derive(Debug, Serialize)]
pub struct Agreement {
    /// The name of people's score.
    pub score: Name,
    pub runs: u64,
    #[serde(flatten)]
    pub rate: Rate,
    pub both_failed: u64,
    pub only_judge_failed: u64,
    pub only_people_failed: u64,
    pub both_passed: u64,
    /// People failed clearly more of the runs that the judge failed than of those it passed, by Fisher's test.
    pub beats_chance: bool,
}
