//! Which findings cost most.

use std::cmp::Reverse;

use anyhow::Result;

use super::finding::{Finding, Wasted};
use crate::tables::metric::DURATION;
use crate::tables::rollup::{Rollup, RunSums};

/// Puts the costliest first, as judged in the runs of `rollup`.
pub fn rank(findings: &mut [Finding], rollup: &Rollup) -> Result<()> {
    let all_runs = rollup.all_runs()?;
    findings.sort_by_cached_key(|finding| {
        // A cost is never negative, and such numbers have the same order as their bits.
        let cost = share_of_spending(&finding.waste, &all_runs).to_bits();
        (
            finding.muted.is_some(),
            Reverse(cost),
            Reverse(finding.share.runs),
            finding.class,
            finding.id.clone(),
        )
    });
    Ok(())
}

/// Calls, tokens and time have no common unit. So each counts as its share of all that the runs spent, and the cost
/// is the mean of the shares that are known.
fn share_of_spending(waste: &Wasted, all: &RunSums) -> f64 {
    let spent = |metric| all.metric(metric).sum;
    let wasted_of_spent = [
        (Some(waste.calls as f64), spent("llm_calls") + spent("tool_calls")),
        (waste.tokens.map(|tokens| tokens as f64), spent("input_tokens") + spent("output_tokens")),
        (waste.duration_ms, spent(DURATION)),
    ];
    let mut sum = 0.0;
    let mut shares = 0;
    for (wasted, spent) in wasted_of_spent {
        if let Some(wasted) = wasted
            && spent > 0.0
        {
            sum += wasted / spent;
            shares += 1;
        }
    }
    sum / f64::from(shares.max(1))
}
