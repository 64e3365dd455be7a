//! The runs from which each agent's norms are taken: its thousand ended runs with the lowest keys.
//!
//! Keys are hashes, so that is an even sample. It depends on the runs alone, so a shard of a cluster job gets the
//! same norms as one machine does, and needs to read only a thin slice of the store for them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashSet;
use polars::prelude::*;

use super::columns::{Row, column_of, columns, stack};
use super::context::{AgentNorms, NORM_COLUMNS};
use super::resolve::Resolver;
use super::schema::runs_without_kinds;
use super::summary::Summary;
use crate::detect::NormInputs;
use crate::store::{Projection, TraceKey, slice_of};
use crate::text::Name;

const SAMPLE_RUNS: usize = 1_000;

/// Rows of the table `runs`, with the columns of [`Sample::column_names`] and `part`.
pub struct Sample(pub DataFrame);

/// How many runs an agent has in a sample, and the highest of their keys.
#[derive(Default)]
struct Extent {
    agent: Name,
    runs: u64,
    highest_key: TraceKey,
}

columns!(Extent { "agent" => agent, "runs" => runs, "highest_key" => highest_key });

impl Sample {
    pub fn column_names() -> Vec<&'static str> {
        [NORM_COLUMNS, &["sets_norms", "run_key", "harness_version", "start_ns"]].concat()
    }

    /// `runs` has at least the columns of [`Self::column_names`].
    pub fn of_part(runs: DataFrame, part: u64) -> Result<Self> {
        let mut sample = Self::lowest_keys(&runs.select(Self::column_names())?)?;
        sample.0.with_column(column_of("part", std::iter::repeat_n(part, sample.0.height())))?;
        Ok(sample)
    }

    fn of_runs(runs: &[&Summary]) -> Result<Self> {
        Self::of_part(runs_without_kinds(runs)?, 0)
    }

    /// The sample of all the runs that these samples were taken from.
    pub fn merge(mut samples: Vec<Self>) -> Result<Self> {
        if samples.is_empty() {
            samples.push(Self::of_runs(&[])?);
        }
        Self::lowest_keys(&stack(samples.into_iter().map(|sample| sample.0))?)
    }

    fn lowest_keys(runs: &DataFrame) -> Result<Self> {
        let by_key = runs.select(["agent", "run_key", "sets_norms"])?.lazy().with_row_index("row", None);
        let by_key = by_key.filter(col("sets_norms"));
        let lowest = by_key.sort(["run_key"], Default::default()).group_by(["agent"]).head(Some(SAMPLE_RUNS));
        Ok(Self(runs.take(lowest.collect()?.column("row")?.idx()?)?))
    }

    /// Whether it can lack a run, after rows of `earlier` were dropped and those of new parts added.
    ///
    /// Of an agent with a full sample, `earlier` held every run up to its highest key, and none above. So the new
    /// sample is whole only if it fills up without going past that key.
    pub fn may_be_incomplete(&self, earlier: &Self) -> Result<bool> {
        let now: BTreeMap<Name, TraceKey> = self.full_agents()?.into_iter().collect();
        let went_past = |(agent, key): &(Name, TraceKey)| now.get(agent).is_none_or(|highest| highest > key);
        Ok(earlier.full_agents()?.iter().any(went_past))
    }

    fn full_agents(&self) -> Result<Vec<(Name, TraceKey)>> {
        let aggregates = [len().alias("runs"), col("run_key").max().alias("highest_key")];
        let extents = self.0.clone().lazy().group_by(["agent"]).agg(aggregates).collect()?;
        let full = Extent::from_frame(&extents)?.into_iter().filter(|agent| agent.runs == SAMPLE_RUNS as u64);
        Ok(full.map(|agent| (agent.agent, agent.highest_key)).collect())
    }

    pub fn norms(&self) -> Result<AgentNorms> {
        AgentNorms::of(&self.0)
    }

    /// Takes it from the spans, for use without tables.
    ///
    /// It reads only the lowest keys, aiming at twice `SAMPLE_RUNS` runs. With 200,000 traces of one agent, that is the
    /// first of 100 slices of the keys. If only 499 ended runs lie there, it next reads the first of 25, and so on.
    pub fn from_spans(resolver: &Resolver, agents: &BTreeSet<Name>) -> Result<Self> {
        let traces: usize = resolver.sources().map(|(_, index)| index.keys.len()).sum();
        let slices = (traces / (2 * SAMPLE_RUNS * agents.len().max(1))).max(1) as u64;
        let mut slices_by_agent: BTreeMap<&Name, u64> = agents.iter().map(|agent| (agent, slices)).collect();
        let mut enough = Vec::new();
        while !slices_by_agent.is_empty() {
            let mut found = runs_in_first_slices(resolver, &slices_by_agent)?;
            slices_by_agent.retain(|agent, slices| {
                let runs = found.remove(*agent).unwrap_or_default();
                if runs.len() >= SAMPLE_RUNS || *slices == 1 {
                    enough.extend(runs);
                    return false;
                }
                *slices = (*slices * (runs.len() as u64 + 1) / (2 * SAMPLE_RUNS as u64)).max(1);
                true
            });
        }
        Self::of_runs(&enough.iter().collect::<Vec<_>>())
    }
}

/// Each agent's ended runs in the first of so many slices of the keys.
fn runs_in_first_slices(
    resolver: &Resolver,
    slices_by_agent: &BTreeMap<&Name, u64>,
) -> Result<BTreeMap<Name, Vec<Summary>>> {
    let mut groups = HashSet::default();
    for (agent, slices) in slices_by_agent {
        let keys = resolver.sources().flat_map(|(_, index)| index.candidate_keys_for_agent(agent)).flatten();
        groups.extend(keys.map(|key| resolver.group_of(*key)).filter(|group| slice_of(*group, *slices) == 0));
    }
    let runs = resolver.collect(
        |group| groups.contains(&group),
        Projection::Facts,
        |run, _| {
            let run = Summary { totals: run?.totals, ..Summary::default() };
            let slices = *slices_by_agent.get(&run.totals.agent)?;
            let counts = NormInputs::of(&run.totals).is_some() && slice_of(run.key(), slices) == 0;
            counts.then_some(run)
        },
    )?;
    let mut by_agent = BTreeMap::<Name, Vec<Summary>>::new();
    for run in runs {
        by_agent.entry(run.totals.agent.clone()).or_default().push(run);
    }
    Ok(by_agent)
}
