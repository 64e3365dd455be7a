//! What an agent's runs usually do.

use serde::{Deserialize, Serialize};

use super::scan::has_ended;
use crate::run::Totals;

/// Fewer runs than this show no habit.
const MIN_RUNS: usize = 5;
/// A handful of early runs must not set the bar for all that follow.
const MIN_EARLIER_RUNS: usize = 20;

/// Kept coarse, so that one more run seldom changes it: a change rebuilds the daily summaries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Norms {
    /// The share of runs that call a tool, rounded down to a twentieth.
    pub(super) tool_share: Option<f64>,
    /// The largest model input that three runs in four stay within, rounded up by less than a quarter.
    pub(super) peak_input_tokens: Option<u64>,
    /// Some tools' failures show only in their results.
    pub(super) has_text_errors: bool,
}

/// The little that norms need from one run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Habits {
    pub(super) used_tools: Option<bool>,
    peak_input_tokens: Option<u64>,
    has_text_error: bool,
}

impl Habits {
    /// `None` for a run that should not count, such as one that has not ended.
    pub fn of(totals: &Totals) -> Option<Self> {
        // A trace with no step at all says nothing about what the agent chose to do.
        let shows_steps = |calls: &u32| *calls > 0 || totals.llm_calls.is_some_and(|calls| calls > 0);
        has_ended(totals).then(|| Self {
            used_tools: totals.tool_calls.filter(shows_steps).map(|calls| calls > 0),
            peak_input_tokens: totals.peak_input_tokens,
            has_text_error: totals.telemetry.has_text_error,
        })
    }
}

impl Norms {
    /// From an even sample of one agent's runs, in any order.
    pub fn of(sample: &[Habits]) -> Self {
        let known = sample.iter().filter(|run| run.used_tools.is_some()).count();
        let with_tools = sample.iter().filter(|run| run.used_tools == Some(true)).count();
        let mut peaks: Vec<u64> = sample.iter().filter_map(|run| run.peak_input_tokens).collect();
        peaks.sort_unstable();
        Self {
            tool_share: (known >= MIN_RUNS).then(|| (with_tools * 20 / known) as f64 / 20.0),
            peak_input_tokens: (peaks.len() >= MIN_RUNS).then(|| coarse(peaks[(peaks.len() - 1) * 3 / 4])),
            has_text_errors: sample.iter().any(|run| run.has_text_error),
        }
    }

    /// For a version that follows the runs in `earlier`. Held against all runs alone, a version that
    /// broke a habit would make its fault the norm, and the sooner the worse it is.
    pub fn after(&self, earlier: &[Habits]) -> Self {
        let before = if earlier.len() >= MIN_EARLIER_RUNS { Self::of(earlier) } else { Self::default() };
        Self {
            tool_share: self.tool_share.into_iter().chain(before.tool_share).reduce(f64::max),
            peak_input_tokens: self.peak_input_tokens.into_iter().chain(before.peak_input_tokens).min(),
            ..self.clone()
        }
    }
}

/// Rounds up to three significant bits.
fn coarse(value: u64) -> u64 {
    let unit = 1 << value.max(1).ilog2().saturating_sub(2);
    value.checked_next_multiple_of(unit).unwrap_or(u64::MAX)
}
