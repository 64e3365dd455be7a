//! Each agent's norms, from its runs with the lowest keys.
//!
//! The sample depends on the runs alone, so a shard of a cluster job gets the same norms as one
//! machine does, and needs to read only a thin slice of the store for them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::resolve::{Resolver, run_key};
use crate::analysis::Summary;
use crate::analysis::versions::{Stretch, began_ns};
use crate::detect::{Detectors, Inspection, NormInputs, Norms};
use crate::run::Totals;
use crate::store::{Projection, TraceKey, slice_of};
use crate::text::Name;

const SAMPLE_RUNS: usize = 1_000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sample(BTreeMap<Name, BTreeMap<TraceKey, Sampled>>);

#[derive(Debug, Serialize, Deserialize)]
struct Sampled {
    version: Name,
    start_ns: u64,
    inputs: NormInputs,
}

#[derive(Debug, Default, Serialize)]
pub struct AgentNorms(BTreeMap<Name, Norms>);

impl Sampled {
    fn of(totals: &Totals) -> Option<Self> {
        let (version, start_ns) = (totals.harness_version.clone(), totals.start_ns);
        NormInputs::of(totals).map(|inputs| Self { version, start_ns, inputs })
    }
}

impl Sample {
    /// Reads ever wider slices of the row groups that name an agent, until it has its full sample or all is read.
    pub fn take(resolver: &Resolver, agents: &BTreeSet<Name>) -> Result<Self> {
        let traces: usize = resolver.sources().map(|(_, index)| index.keys.len()).sum();
        let slices = (traces / (2 * SAMPLE_RUNS * agents.len().max(1))).max(1) as u64;
        let mut short: BTreeMap<_, _> = agents.iter().map(|agent| (agent, slices)).collect();
        let mut sample = Self::default();
        while !short.is_empty() {
            sample.read_first_slices(resolver, &short)?;
            short.retain(|agent, slices| {
                let runs = sample.0.get(*agent).map_or(0, BTreeMap::len);
                let is_short = runs < SAMPLE_RUNS && *slices > 1;
                *slices = (*slices * (runs as u64 + 1) / (2 * SAMPLE_RUNS as u64)).max(1);
                is_short
            });
        }
        Ok(sample)
    }

    /// Takes in each agent's runs from the first of so many slices of the keys.
    fn read_first_slices(&mut self, resolver: &Resolver, agents: &BTreeMap<&Name, u64>) -> Result<()> {
        let mut groups = HashSet::default();
        for (agent, slices) in agents {
            let keys =
                resolver.sources().flat_map(|(_, index)| index.candidate_keys_for_agent(agent)).flatten();
            groups.extend(
                keys.map(|key| resolver.group_of(*key)).filter(|group| slice_of(*group, *slices) == 0),
            );
        }
        let runs = resolver.collect(
            |group| groups.contains(&group),
            Projection::Facts,
            |run, _| {
                let totals = run?.totals;
                let (key, run) = (run_key(&totals), Sampled::of(&totals)?);
                (slice_of(key, *agents.get(&totals.agent)?) == 0).then_some((totals.agent, key, run))
            },
        )?;
        runs.into_iter().for_each(|(agent, key, run)| self.insert(&agent, key, run));
        Ok(())
    }

    pub fn add(&mut self, totals: &Totals) {
        if let Some(run) = Sampled::of(totals) {
            self.insert(&totals.agent, run_key(totals), run);
        }
    }

    fn insert(&mut self, agent: &Name, key: TraceKey, run: Sampled) {
        let runs = self.0.entry(agent.clone()).or_default();
        if runs.len() < SAMPLE_RUNS || runs.last_key_value().is_some_and(|(last, _)| key < *last) {
            runs.insert(key, run);
        }
        if runs.len() > SAMPLE_RUNS {
            runs.pop_last();
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (agent, runs) in other.0 {
            runs.into_iter().for_each(|(key, run)| self.insert(&agent, key, run));
        }
    }

    /// Drops the runs that were resolved again, and takes in `again`. False when that left a gap
    /// that a run outside the sample might fill, so that the sample must be taken anew.
    pub fn replace(&mut self, was_resolved_again: impl Fn(TraceKey) -> bool, again: Self) -> bool {
        let bound = |runs: &BTreeMap<TraceKey, _>| runs.keys().nth(SAMPLE_RUNS - 1).copied();
        let bounds: Vec<_> =
            self.0.iter().filter_map(|(agent, runs)| Some((agent.clone(), bound(runs)?))).collect();
        self.0.values_mut().for_each(|runs| runs.retain(|key, _| !was_resolved_again(*key)));
        self.absorb(again);
        bounds.iter().all(|(agent, before)| bound(&self.0[agent]).is_some_and(|now| now <= *before))
    }

    pub fn norms(&self) -> AgentNorms {
        AgentNorms(
            self.0.iter().map(|(agent, runs)| (agent.clone(), norms_of(runs.values().collect()))).collect(),
        )
    }
}

fn norms_of(mut runs: Vec<&Sampled>) -> Norms {
    runs.sort_by_key(|run| (&run.version, run.start_ns));
    let mut versions: Vec<&[&Sampled]> = runs.chunk_by(|a, b| a.version == b.version).collect();
    let stretch = |run: &&Sampled| Stretch { starts_ns: run.start_ns..=run.start_ns, runs: 1 };
    versions.sort_by_cached_key(|runs| began_ns(runs.iter().map(stretch).collect()));
    let inputs: Vec<NormInputs> = versions.iter().copied().flatten().map(|run| run.inputs).collect();
    let ends = versions.iter().scan(0, |end, runs| {
        *end += runs.len();
        Some(*end)
    });
    Norms::across_versions(&inputs, ends)
}

impl AgentNorms {
    /// Adds the hits that depend on the run's agent's norms.
    pub fn judge(&self, run: &mut Summary, detectors: &Detectors) {
        let mut inspection =
            Inspection { hits: std::mem::take(&mut run.hits), eligible: std::mem::take(&mut run.eligible) };
        let norms = self.0.get(&run.totals.agent);
        detectors.check_against_norms(norms.unwrap_or(&Norms::default()), &run.totals, &mut inspection);
        (run.hits, run.eligible) = (inspection.hits, inspection.eligible);
    }
}
