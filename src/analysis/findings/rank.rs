//! Which findings come first, and which are one problem.

use std::collections::BTreeMap;

use super::{Finding, MIN_RUNS, Wasted, sightings};
use crate::analysis::day::{Figures, Total, of_agent};
use crate::text::Name;

/// Puts the costliest first, and ties each finding to a costlier one that fires on the same steps.
pub fn rank(findings: &mut [Finding], versions: &[Figures]) {
    let total = |figure: fn(&Figures) -> Total| versions.iter().map(figure).sum::<Total>().sum;
    let calls = total(|figures| figures.llm_calls) + total(|figures| figures.tool_calls);
    let tokens = total(|figures| figures.input_tokens) + total(|figures| figures.output_tokens);
    let duration_ms = total(|figures| figures.duration_ms);
    // Calls, tokens and time have no common unit, so each counts as its share of all that the runs spent.
    let cost = |waste: Wasted| {
        let share =
            |part: Option<f64>, all: f64| Total::of(part.filter(|_| all > 0.0).map(|part| part / all));
        let shares = [
            share(Some(waste.calls as f64), calls),
            share(waste.tokens.map(|tokens| tokens as f64), tokens),
            share(waste.duration_ms, duration_ms),
        ];
        shares.into_iter().sum::<Total>().mean().unwrap_or(0.0)
    };
    findings.sort_by(|a, b| {
        (a.muted.is_some().cmp(&b.muted.is_some()))
            .then(cost(b.waste).total_cmp(&cost(a.waste)))
            .then((b.share.runs, a.class, &a.id).cmp(&(a.share.runs, b.class, &b.id)))
    });
    tie_together(findings, versions);
}

/// Two findings are one problem when they share a step in at least half the runs of the cheaper one, unless
/// that one lives on in a version from which the other is gone.
fn tie_together(findings: &mut [Finding], versions: &[Figures]) {
    let all = sightings(versions);
    // Each finding so far, and the first of its problem.
    let mut leader_of: BTreeMap<Name, Name> = BTreeMap::new();
    for finding in findings.iter_mut().filter(|finding| finding.muted.is_none()) {
        let Some(sighting) = all.get(&finding.id) else { continue };
        let close = sighting.shared_steps.iter().filter(|(_, shared)| **shared * 2 >= sighting.runs);
        let newest =
            finding.versions.iter().rfind(|version| version.share.runs >= MIN_RUNS).and_then(|newest| {
                of_agent(versions, &finding.agent)
                    .iter()
                    .find(|it| it.harness_version == newest.harness_version)
            });
        let leaders = close.filter_map(|(id, shared)| Some((shared, leader_of.get(id)?)));
        let leaders = leaders.filter(|(_, leader)| newest.is_none_or(|it| it.findings.contains_key(*leader)));
        finding.shown_with = leaders.max().map(|(_, leader)| leader.clone());
        leader_of
            .insert(finding.id.clone(), finding.shown_with.clone().unwrap_or_else(|| finding.id.clone()));
    }
}
