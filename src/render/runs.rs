//! The list of runs.

use std::collections::BTreeSet;

use chrono::{DateTime, SecondsFormat};
use serde::{Serialize, Serializer};

use super::terminal::{DIM, UNKNOWN, clip, count, counted, duration, known, table};
use crate::analysis::Summary;
use crate::detect::{Detectors, Hit};
use crate::run::Totals;

/// The JSON of `runs`. Each row is made as it is written, so a long list costs no memory.
#[derive(Serialize)]
pub struct RunList<'a> {
    runs: Rows<'a>,
}

struct Rows<'a>(&'a [Summary], &'a Detectors);

/// One run, as JSON.
#[derive(Debug, Serialize)]
pub struct RunRow<'a> {
    pub run_id: String,
    pub trace_ids: Vec<String>,
    pub conversation_id: Option<&'a str>,
    pub agent: &'a str,
    pub harness_version: &'a str,
    pub task_id: Option<&'a str>,
    pub passed: Option<bool>,
    pub state: &'static str,
    /// RFC 3339, in UTC.
    pub started_at: String,
    pub spans: u32,
    pub llm_calls: Option<u32>,
    pub tool_calls: Option<u32>,
    pub tool_errors: Option<u32>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// These two are part of `input_tokens`, and the third of `output_tokens`.
    pub cached_input_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub duration_ms: Option<f64>,
    /// The kind of every hit, once each.
    pub findings: Vec<&'a str>,
}

impl<'a> RunList<'a> {
    pub fn new(runs: &'a [Summary], detectors: &'a Detectors) -> Self {
        Self { runs: Rows(runs, detectors) }
    }
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|run| RunRow::new(run, self.1)))
    }
}

impl<'a> RunRow<'a> {
    pub fn new(run: &'a Summary, detectors: &'a Detectors) -> Self {
        Self::of(&run.totals, &run.hits, detectors)
    }

    pub fn of(totals: &'a Totals, hits: &[Hit], detectors: &'a Detectors) -> Self {
        let started = DateTime::from_timestamp_nanos(i64::try_from(totals.start_ns).unwrap_or(i64::MAX));
        let kinds: BTreeSet<_> = hits.iter().map(|hit| hit.kind).collect();
        Self {
            run_id: totals.run_id(),
            trace_ids: totals.trace_ids.iter().map(ToString::to_string).collect(),
            conversation_id: totals.conversation_id.as_deref(),
            agent: &totals.agent,
            harness_version: &totals.harness_version,
            task_id: totals.task_id.as_deref(),
            passed: totals.passed,
            state: totals.state.name(),
            started_at: started.to_rfc3339_opts(SecondsFormat::Millis, true),
            spans: totals.spans,
            llm_calls: totals.llm_calls,
            tool_calls: totals.tool_calls,
            tool_errors: totals.tool_errors,
            input_tokens: totals.input_tokens,
            output_tokens: totals.output_tokens,
            cached_input_tokens: totals.tokens_of(|used| used.cached_tokens),
            cache_write_tokens: totals.tokens_of(|used| used.cache_write_tokens),
            reasoning_tokens: totals.tokens_of(|used| used.reasoning_tokens),
            duration_ms: totals.duration_ms,
            findings: kinds.into_iter().map(|kind| detectors.about(kind).name.as_str()).collect(),
        }
    }

    fn all_tokens(&self) -> String {
        match (self.input_tokens, self.output_tokens) {
            (Some(input), Some(output)) => count(input.saturating_add(output)),
            (Some(part), None) | (None, Some(part)) => format!("at least {}", count(part)),
            (None, None) => UNKNOWN.into(),
        }
    }

    /// `passed` or `failed`; else how far an unfinished run has come.
    pub fn outcome(&self) -> &'static str {
        match (self.passed, self.state) {
            (Some(true), _) => "passed",
            (Some(false), _) => "failed",
            (None, "complete") => UNKNOWN,
            (None, state) => state,
        }
    }
}

/// `shown` are the newest of `all`.
pub fn text(shown: &[Summary], all: &[Summary], detectors: &Detectors) -> String {
    let id_length = telling_length(all);
    let rows = shown.iter().map(|run| {
        let row = RunRow::new(run, detectors);
        vec![
            if run.totals.named.is_some() {
                row.run_id.clone()
            } else {
                row.run_id.chars().take(id_length).collect()
            },
            run.started().format("%Y-%m-%d %H:%M").to_string(),
            clip(row.agent, 24).into(),
            clip(row.harness_version, 48).into(),
            known(row.task_id.map(|task| clip(task, 32))),
            row.outcome().into(),
            known(row.llm_calls),
            known(row.tool_calls),
            row.all_tokens(),
            known(row.duration_ms.map(duration)),
            row.findings.join(", "),
        ]
    });
    let headings = [
        "run",
        "started (UTC)",
        "agent",
        "version",
        "task",
        "outcome",
        ">model",
        ">tool",
        ">tokens",
        ">time",
        "findings",
    ];
    let total = counted(all.len(), "run");
    let extent = if shown.len() < all.len() {
        format!("The newest {} of {total}; --limit lists more.", count(shown.len()))
    } else {
        format!("{total}.")
    };
    format!("{}\n{DIM}{extent} Open one with: tracemend show RUN{DIM:#}\n", table(&headings, rows))
}

/// How many hex digits tell these runs' ids apart. Some senders fill the start of an id with a time or zeros.
fn telling_length(runs: &[Summary]) -> usize {
    let mut ids: Vec<u128> = runs
        .iter()
        .filter_map(|run| run.totals.trace_ids.first())
        .map(|id| u128::from_be_bytes(id.0))
        .collect();
    ids.sort_unstable();
    let shared_digits = ids.windows(2).map(|pair| (pair[0] ^ pair[1]).leading_zeros() / 4).max();
    // A lone id that starts with zeros is a counter, and runs outside the list will share its start.
    let is_counter = ids.first().is_some_and(|id| id.leading_zeros() >= 32);
    if is_counter { 32 } else { (shared_digits.unwrap_or(0) as usize + 1).max(12) }
}
