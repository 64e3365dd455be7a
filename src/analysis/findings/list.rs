//! The findings of some runs.

use anyhow::Result;
use serde::Serialize;

use super::attribution::Attribution;
use super::blind::{BlindSpot, blind_spots};
use super::figures::{FindingFigures, FirstSeen};
use super::finding::Finding;
use super::problems::{Problem, problems_in, set_shown_with};
use super::rank::rank;
use crate::analysis::cost::CostBasis;
use crate::config::Mute;
use crate::detect::Detectors;
use crate::tables::Summary;
use crate::tables::rollup::{FindingKey, Rollup};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Findings {
    pub runs: u64,
    #[serde(skip)]
    pub agents: usize,
    /// Most harmful first.
    pub problems: Vec<Problem>,
    /// Costliest first; muted ones last.
    pub findings: Vec<Finding>,
    /// How many more were seen in too few runs to be listed.
    pub below_min_runs: u64,
    pub blind_spots: Vec<BlindSpot>,
    pub costs: CostBasis,
}

/// The findings seen in `min_runs` or more of these runs, which are taken to be all that there ever were.
pub fn find(runs: &[Summary], detectors: &Detectors, mutes: &[Mute], min_runs: u64) -> Result<Findings> {
    let rollup = Rollup::of_runs(runs, detectors)?;
    Findings::of(&rollup, &rollup, detectors, mutes, min_runs)
}

impl Findings {
    /// Counts in the `selected` runs. `all_time` tells when each finding and each version began.
    pub fn of(
        selected: &Rollup,
        all_time: &Rollup,
        detectors: &Detectors,
        mutes: &[Mute],
        min_runs: u64,
    ) -> Result<Self> {
        let first_seen = FirstSeen::of(all_time)?;
        let figures = FindingFigures::of(&selected.without_silent_kinds()?, &first_seen)?;
        let mut findings = Vec::new();
        let mut below_min_runs = 0;
        for (key, sums) in &figures.findings {
            if sums.runs < min_runs {
                below_min_runs += 1;
            } else {
                findings.extend(figures.finding(key, &first_seen, detectors, mutes));
            }
        }
        rank(&mut findings, selected)?;
        let problems =
            problems_in(findings.iter(), &selected.chains()?, &Attribution::of(findings.iter(), min_runs));
        set_shown_with(&mut findings, &problems);
        Ok(Self {
            runs: figures.runs_by_version.values().map(|counts| counts.runs).sum(),
            agents: figures.agents(),
            findings,
            problems,
            below_min_runs,
            blind_spots: blind_spots(selected, &figures, detectors)?,
            costs: CostBasis::new(detectors, selected.unpriced_models()?),
        })
    }

    /// A finding of all time, as counted in some runs of which none shows it.
    pub fn absent(
        finding: &Finding,
        selected: &Rollup,
        all_time: &Rollup,
        detectors: &Detectors,
        mutes: &[Mute],
    ) -> Result<Option<Finding>> {
        let Finding { id, kind, agent, subject, last_seen, .. } = finding.clone();
        let first_seen = FirstSeen::of(all_time)?;
        let figures = FindingFigures::of(selected, &first_seen)?;
        let counted =
            figures.finding(&FindingKey { id, kind, agent, subject }, &first_seen, detectors, mutes);
        Ok(counted.map(|counted| Finding { last_seen, ..counted }))
    }

    /// Whether an empty list would say more about the traces than about some agent.
    pub fn has_little_to_go_on(&self) -> bool {
        self.blind_spots.iter().any(|spot| spot.severe)
    }
}
