//! Which findings come first, and which are shown together.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::finding::{Finding, MIN_RUNS, Wasted};
use crate::tables::metric::DURATION;
use crate::tables::rollup::{Rollup, RunSums, VersionKey};
use crate::text::Name;

/// Puts the costliest first, and ties each finding to a costlier one that fires on the same steps. Both are judged
/// in the runs of `rollup`.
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
    tie_together(findings, rollup)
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

/// A finding is shown with a costlier one when they share a step in at least half of its runs.
///
/// ```text
/// repeated-empty-retrieval   60 runs
/// call-loop                  40 runs, 35 of them on those same searches     shown with the first
/// ```
///
/// It stays apart if it lives on in a version from which the other is gone, since that one's fix did not cure it.
fn tie_together(findings: &mut [Finding], rollup: &Rollup) -> Result<()> {
    let overlaps = rollup.overlaps_by::<()>()?;
    let hits = rollup.findings_by::<VersionKey>()?;
    // For each finding so far, the costliest of those that it is shown with, or else itself.
    let mut leader_of: BTreeMap<Name, Name> = BTreeMap::new();
    for finding in findings.iter_mut().filter(|finding| finding.muted.is_none()) {
        let runs: u64 = hits.under(&finding.id).iter().map(|(_, sums)| sums.runs).sum();
        if runs == 0 {
            continue;
        }
        let newest_version = finding.versions.iter().rfind(|version| version.share.runs >= MIN_RUNS);
        let fires_in_newest_version = |id: &Name| {
            let Some(version) = newest_version else { return true };
            let key =
                VersionKey { agent: finding.agent.clone(), harness_version: version.harness_version.clone() };
            hits.get(id, &key).is_some()
        };
        let mut candidates = Vec::new();
        for &(((), ref other), shared_runs) in overlaps.under(&finding.id) {
            if let Some(leader) = leader_of.get(other)
                && shared_runs * 2 >= runs
                && fires_in_newest_version(leader)
            {
                candidates.push((shared_runs, leader.clone()));
            }
        }
        finding.shown_with = candidates.into_iter().max().map(|(_, leader)| leader);
        leader_of.insert(finding.id.clone(), finding.shown_with.as_ref().unwrap_or(&finding.id).clone());
    }
    Ok(())
}
