//! What an agent's runs usually do.

use serde::{Deserialize, Serialize};

use super::scan::has_ended;
use crate::run::Totals;

/// The runs that an agent needs before it has norms.
const MIN_RUNS: usize = 5;
/// The runs that earlier versions need before their norms can outrank a later version's. Three trial runs of v1
/// must not set the bar for all that follow.
const MIN_EARLIER_RUNS: usize = 20;
/// The fall in the share of runs that call a tool which counts as a break: from 90% to 50% is one.
const BREAK_IN_TOOL_SHARE: f64 = 0.33;
/// The factor of growth in the usual input which counts as a break: from 4,000 tokens to 16,000 is one.
const BREAK_IN_INPUT_FACTOR: u64 = 3;

/// Kept coarse, so that one more run seldom changes it: after a change, all the agent's runs are rolled up again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Norms {
    /// The share of runs that call a tool, rounded down to a twentieth. Runs that needed none do not count.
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
        // Nor does a run that had no need of a tool.
        let had_a_choice = |calls: &u32| *calls > 0 || !totals.needs_no_tool;
        // In a language that we lack, thanks look like a request. Leaving out only the runs without a call would
        // make such traffic look clean, so those with one go too.
        let tool_calls = totals.tool_calls.filter(|_| !totals.telemetry.has_unknown_language);
        has_ended(totals).then(|| Self {
            used_tools: tool_calls.filter(shows_steps).filter(had_a_choice).map(|calls| calls > 0),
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
        let upper_quartile = peaks.len().saturating_sub(1) * 3 / 4;
        Self {
            tool_share: (known >= MIN_RUNS).then(|| (with_tools * 20 / known) as f64 / 20.0),
            peak_input_tokens: (peaks.len() >= MIN_RUNS)
                .then(|| coarse(*peaks.select_nth_unstable(upper_quartile).1)),
            has_text_errors: sample.iter().any(|run| run.has_text_error),
        }
    }

    /// `sample` is in order of version, and `cuts` are where each later version begins.
    ///
    /// Say 90% of v1's runs call a tool, and v2 has a bug by which none do. Over all runs, not calling a tool would
    /// soon be normal, and the bug would hide itself. So where the runs after a cut break with those before it, the
    /// norm from before stays. All versions get that one norm, so that equal runs are judged equally.
    pub fn across_versions(sample: &[NormInputs], cuts: impl Iterator<Item = usize>) -> Self {
        let mut norms = Self::of(sample);
        for cut in cuts.filter(|cut| *cut >= MIN_EARLIER_RUNS) {
            let before = Self::of(&sample[..cut]);
            let after = Self::of(&sample[cut..]);
            if let (Some(was), Some(is)) = (before.tool_share, after.tool_share)
                && was - is > BREAK_IN_TOOL_SHARE
            {
                norms.tool_share = Some(norms.tool_share.map_or(was, |share| share.max(was)));
            }
            if let (Some(was), Some(is)) = (before.peak_input_tokens, after.peak_input_tokens)
                && is / BREAK_IN_INPUT_FACTOR > was
            {
                norms.peak_input_tokens = norms.peak_input_tokens.min(Some(was));
            }
        }
        norms
    }
}

/// Rounds up to three significant bits: 4,100 to 5,120.
fn coarse(value: u64) -> u64 {
    let unit = 1 << value.max(1).ilog2().saturating_sub(2);
    value.checked_next_multiple_of(unit).unwrap_or(u64::MAX)
}
