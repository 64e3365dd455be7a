//! What each agent's traces lack, and which detectors can see it.

mod gaps;
mod settings;
mod sight;

use std::collections::{BTreeMap, BTreeSet};

use self::gaps::{GAPS, Gap};
pub use self::sight::Sight;
use super::Summary;
use crate::detect::{Detectors, Kind};
use crate::dialect::Origin;
use crate::text::Name;

pub struct Checkup<'a> {
    pub agent: &'a Name,
    pub runs: usize,
    pub conventions: BTreeSet<&'static str>,
    pub frameworks: BTreeSet<&'static str>,
    pub versions: BTreeSet<&'a Name>,
    pub detectors: Vec<Sight<'a>>,
    pub problems: Vec<Problem>,
}

pub struct Problem {
    pub name: &'static str,
    pub runs: usize,
    pub says: &'static str,
    /// One for each way in which the affected runs are traced.
    pub fixes: Vec<&'static str>,
    /// The newest run that has it.
    pub example: String,
}

/// One checkup for each agent, by name. `runs` are in order of their start.
pub fn examine<'a>(runs: &'a [Summary], detectors: &'a Detectors) -> Vec<Checkup<'a>> {
    let mut by_agent = BTreeMap::<&Name, Vec<&Summary>>::new();
    runs.iter().for_each(|run| by_agent.entry(&run.totals.agent).or_default().push(run));
    by_agent.into_iter().map(|(agent, runs)| examine_agent(agent, &runs, detectors)).collect()
}

fn examine_agent<'a>(agent: &'a Name, runs: &[&'a Summary], detectors: &'a Detectors) -> Checkup<'a> {
    let origins = origins(runs);
    Checkup {
        agent,
        runs: runs.len(),
        conventions: origins.iter().filter_map(|origin| origin.0.name()).collect(),
        frameworks: origins.iter().filter_map(|origin| origin.1.name()).collect(),
        versions: runs.iter().map(|run| &run.totals.harness_version).collect(),
        detectors: detectors
            .kinds()
            .iter()
            .enumerate()
            .map(|(kind, about)| Sight::of(Kind::at(kind), about, runs))
            .collect(),
        problems: GAPS.iter().filter_map(|gap| problem(gap, runs)).collect(),
    }
}

fn problem(gap: &Gap, runs: &[&Summary]) -> Option<Problem> {
    let affected: Vec<_> = runs.iter().copied().filter(|run| (gap.shows_in)(&run.totals)).collect();
    let example = affected.last()?.totals.run_id();
    let fixes: BTreeSet<_> = affected.iter().map(|run| (gap.fix)(&run.totals.telemetry)).collect();
    Some(Problem {
        name: gap.name,
        runs: affected.len(),
        says: gap.says,
        fixes: Vec::from_iter(fixes),
        example,
    })
}

fn origins(runs: &[&Summary]) -> BTreeSet<Origin> {
    let mut origins = BTreeSet::new();
    origins.extend(runs.iter().map(|run| run.totals.telemetry.origin));
    origins
}
