//! What an agent's runs usually do.

use serde::{Deserialize, Serialize};

use super::scan::has_ended;
use crate::run::Totals;

/// Fewer runs than this show no habit.
const MIN_RUNS: usize = 5;
/// A handful of early runs must not set the bar for all that follow.
const MIN_EARLIER_RUNS: usize = 20;
/// What counts as breaking a habit: in the share of runs that call a tool, and as a factor of the usual input.
const STARK_FALL: f64 = 0.33;
const STARK_GROWTH: u64 = 3;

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
pub struct NormInputs {
    pub(super) used_tools: Option<bool>,
    peak_input_tokens: Option<u64>,
    has_text_error: bool,
}

impl NormInputs {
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
    pub fn of(sample: &[NormInputs]) -> Self {
        let known = sample.iter().filter(|run| run.used_tools.is_some()).count();
        let with_tools = sample.iter().filter(|run| run.used_tools == Some(true)).count();
        let mut peaks: Vec<u64> = sample.iter().filter_map(|run| run.peak_input_tokens).collect();
        let usual = peaks.len().saturating_sub(1) * 3 / 4;
        Self {
            tool_share: (known >= MIN_RUNS).then(|| (with_tools * 20 / known) as f64 / 20.0),
            peak_input_tokens: (peaks.len() >= MIN_RUNS).then(|| coarse(*peaks.select_nth_unstable(usual).1)),
            has_text_errors: sample.iter().any(|run| run.has_text_error),
        }
    }

    /// `sample` is in order of version, and `cuts` are where each later version begins. Where a version
    /// broke with those before it, theirs stays the norm: else it would make its fault usual, and the
    /// sooner the worse it is. All versions get one norm, so that equal runs are judged equally.
    pub fn across_versions(sample: &[NormInputs], cuts: impl Iterator<Item = usize>) -> Self {
        let mut norms = Self::of(sample);
        for cut in cuts.filter(|cut| *cut >= MIN_EARLIER_RUNS) {
            let (before, after) = (Self::of(&sample[..cut]), Self::of(&sample[cut..]));
            if before.tool_share.zip(after.tool_share).is_some_and(|(was, is)| was - is > STARK_FALL) {
                norms.tool_share = norms.tool_share.into_iter().chain(before.tool_share).reduce(f64::max);
            }
            let peaks = before.peak_input_tokens.zip(after.peak_input_tokens);
            if peaks.is_some_and(|(was, is)| is / STARK_GROWTH > was) {
                norms.peak_input_tokens = norms.peak_input_tokens.min(before.peak_input_tokens);
            }
        }
        norms
    }
}

/// Rounds up to three significant bits.
fn coarse(value: u64) -> u64 {
    let unit = 1 << value.max(1).ilog2().saturating_sub(2);
    value.checked_next_multiple_of(unit).unwrap_or(u64::MAX)
}
