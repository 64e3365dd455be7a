//! Causes for the days that release 0.1 pruned.
//!
//! Its history does not say which hit explained which, only in how many runs two findings fired on the same step. That
//! ties a reaction to its fault. An ending shares no step with anything, so on those days it counts as unexplained.

use std::cmp::Reverse;

use super::schema::CauseChain;
use crate::detect::{Class, Detectors, Stage};
use crate::text::Name;

/// A finding on one day and version, and how many runs it has there.
pub struct FindingRuns<'a> {
    pub id: &'a Name,
    pub kind: &'a str,
    pub runs: u64,
}

/// The chains of `finding`, each with its runs. The runs of `others` are those that they share with it.
pub fn chains_from_shared_steps(
    finding: &FindingRuns,
    passed_runs: u64,
    mut others: Vec<FindingRuns>,
    detectors: &Detectors,
) -> Vec<(CauseChain, u64)> {
    let is_failure = |kind: &str| {
        detectors.kind_named(kind).is_some_and(|kind| detectors.about(kind).class == Class::Failure)
    };
    let stage = Stage::of(finding.kind);
    let mut chains = Vec::new();
    let mut unexplained_runs = finding.runs;
    others.sort_by_key(|other| (Stage::of(other.kind), Reverse(other.runs)));
    if matches!(stage, Stage::Reaction(_)) {
        for cause in others.iter().filter(|other| Stage::of(other.kind) < stage) {
            let runs = cause.runs.min(unexplained_runs);
            chains.push((CauseChain { causes: cause.id.clone(), harms: Name::default() }, runs));
            unexplained_runs -= runs;
        }
    }

    let failures = others.iter().filter(|other| Stage::of(other.kind) > stage && is_failure(other.kind));
    let harm = if is_failure(finding.kind) { Some(finding) } else { failures.max_by_key(|other| other.runs) };
    if let Some(harm) = harm {
        let runs = harm.runs.min(unexplained_runs).min(finding.runs.saturating_sub(passed_runs));
        chains.push((CauseChain { causes: Name::default(), harms: harm.id.clone() }, runs));
        unexplained_runs -= runs;
    }
    chains.push((CauseChain::default(), unexplained_runs));
    chains.retain(|(_, runs)| *runs > 0);
    chains
}
