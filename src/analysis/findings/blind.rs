//! What the traces could not show.

use anyhow::Result;
use serde::Serialize;

use super::figures::FindingFigures;
use crate::detect::{Detectors, KindInfo, RequiredData};
use crate::tables::metric::{DURATION, PASS_RATE};
use crate::tables::rollup::{AgentKey, KindSums, Nested, Rollup, RunSums, VersionKey};
use crate::text::Name;

/// The version of a run whose traces name none.
const UNVERSIONED: &str = "unversioned";

/// What more than half of an agent's runs do not show.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BlindSpot {
    pub agent: Name,
    /// The detectors that could not judge them.
    pub kinds: Vec<Name>,
    /// What they do not carry.
    pub missing: Vec<&'static str>,
    /// They hide what tools were asked and answered, or blind two fifths of the detectors.
    pub severe: bool,
}

/// In order of agent. `rollup` has all its kinds, and `figures` are of the same runs.
pub fn blind_spots(
    rollup: &Rollup,
    figures: &FindingFigures,
    detectors: &Detectors,
) -> Result<Vec<BlindSpot>> {
    let agents = rollup.runs_by::<AgentKey, RunSums>()?;
    let kinds = rollup.kinds_by::<AgentKey>()?;
    let spots = agents.iter().map(|(agent, sums)| BlindSpot::of(agent, sums, &kinds, figures, detectors));
    Ok(spots.filter(|spot| !(spot.kinds.is_empty() && spot.missing.is_empty())).collect())
}

impl BlindSpot {
    fn of(
        key: &AgentKey,
        sums: &RunSums,
        kinds_by_agent: &Nested<AgentKey, Name, KindSums>,
        figures: &FindingFigures,
        detectors: &Detectors,
    ) -> Self {
        let runs = sums.counts.runs;
        let is_under_half = |showing_runs: u64| showing_runs * 2 < runs;
        let eligible = kinds_by_agent.under(key);
        let sees_most = |kind: &str| {
            eligible.iter().any(|(name, sums)| name == kind && !is_under_half(sums.eligible_runs))
        };
        // A query on feedback is meant to judge few runs, and so is a comparison within tasks. Better traces would
        // not change that.
        let is_for_all_runs = |about: &&KindInfo| {
            detectors.reads_the_run(&about.name) && about.reads != RequiredData::OtherRunsOfTask
        };
        let for_all_runs = || detectors.kinds().iter().filter(is_for_all_runs);
        let blind = for_all_runs().filter(|about| !sees_most(&about.name));
        let kinds = Vec::from_iter(blind.map(|about| Name::from(&about.name)));
        let unversioned = VersionKey { agent: key.agent.clone(), harness_version: UNVERSIONED.into() };
        let unversioned_runs = figures.runs_by_version.get(&unversioned).map_or(0, |counts| counts.runs);
        let showing_runs = [
            ("harness version", runs - unversioned_runs),
            ("root span", runs.saturating_sub(sums.counts.unfinished_runs)),
            ("outcome", sums.metric(PASS_RATE).known),
            ("token counts", sums.metric("input_tokens").known),
            ("duration", sums.metric(DURATION).known),
        ];
        let missing = showing_runs.into_iter().filter(|(_, runs)| is_under_half(*runs));
        Self {
            agent: key.agent.clone(),
            severe: kinds.iter().any(|kind| kind == "call-loop")
                || kinds.len() * 5 >= for_all_runs().count() * 2,
            kinds,
            missing: missing.map(|(what, _)| what).collect(),
        }
    }
}
