//! One checkup for each agent.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use polars::prelude::*;

use super::coverage::{KindCoverage, coverage};
use super::fixes::TracingSetup;
use super::gaps::{FoundGap, GAPS, Gap, UNKNOWN_SCALE};
use super::scores::undeclared_outcomes;
use crate::detect::Detectors;
use crate::tables::rollup::VersionKey;
use crate::tables::{Row, Selection, Wanted, columns, columns_read_by, run_id, values_of};
use crate::text::Name;

#[derive(Default)]
pub struct Checkup<'a> {
    pub agent: Name,
    pub runs: usize,
    pub conventions: BTreeSet<&'static str>,
    pub frameworks: BTreeSet<&'static str>,
    pub versions: BTreeSet<Name>,
    pub detectors: Vec<KindCoverage<'a>>,
    pub problems: Vec<FoundGap>,
    pub unpriced_models: BTreeSet<Name>,
}

#[derive(Default)]
struct AffectedRuns {
    agent: Name,
    runs: u64,
    newest: Name,
}

columns!(AffectedRuns { "agent" => agent, "runs" => runs, "run_id" => newest });

/// In order of the agents' names.
pub fn examine<'a>(selection: &Selection, detectors: &'a Detectors) -> Result<Vec<Checkup<'a>>> {
    let mut wanted = Wanted::columns(&["run_name", "trace_id", "model_replied", "unpriced_models"]);
    wanted.columns.extend(TracingSetup::column_names());
    wanted.columns.extend(columns_read_by(GAPS.iter().map(|gap| (gap.shows_in)())));
    let tables = selection.load(&wanted)?;
    let runs = tables.runs.clone();

    let mut checkups = BTreeMap::<Name, Checkup>::new();
    for (agent, detectors) in coverage(&runs, detectors)? {
        checkups.insert(agent.clone(), Checkup { agent, detectors, ..Checkup::default() });
    }
    let versions =
        runs.clone().lazy().group_by(["agent", "harness_version"]).agg([len().alias("runs")]).collect()?;
    for (version, its_runs) in
        VersionKey::from_frame(&versions)?.into_iter().zip(values_of::<u64>(&versions, "runs")?)
    {
        let checkup = checkups.entry(version.agent).or_default();
        checkup.versions.insert(version.harness_version);
        checkup.runs += its_runs as usize;
    }
    for TracingSetup { agent, origin, .. } in TracingSetup::among(runs.clone().lazy())? {
        let checkup = checkups.entry(agent).or_default();
        checkup.conventions.extend(origin.0.name());
        checkup.frameworks.extend(origin.1.name());
    }
    for gap in GAPS {
        for (agent, found) in look_for(gap, &runs)? {
            checkups.entry(agent).or_default().problems.push(found);
        }
    }
    for (agent, found) in undeclared_outcomes(&tables, detectors)? {
        let problems = &mut checkups.entry(agent).or_default().problems;
        match problems.iter_mut().find(|other| other.name == UNKNOWN_SCALE && other.runs == found.runs) {
            // It is about the same runs, and this fix knows the score's name and scale.
            Some(same) => same.fixes = found.fixes,
            None => problems.push(found),
        }
    }
    let unpriced = runs.select(["agent", "unpriced_models"])?.drop_nulls(Some(&["unpriced_models"]))?;
    let unpriced = unpriced.lazy().unique(None, UniqueKeepStrategy::Any).collect()?;
    for (agent, models) in
        values_of(&unpriced, "agent")?.into_iter().zip(values_of::<Name>(&unpriced, "unpriced_models")?)
    {
        checkups.entry(agent).or_default().unpriced_models.extend(models.lines().map(Name::from));
    }
    Ok(checkups.into_values().collect())
}

/// For each agent that has the gap. `runs` are in order of their start.
fn look_for(gap: &Gap, runs: &DataFrame) -> Result<Vec<(Name, FoundGap)>> {
    let affected = runs.clone().lazy().filter((gap.shows_in)());
    let mut fixes = BTreeMap::<Name, BTreeSet<&'static str>>::new();
    for setup in TracingSetup::among(affected.clone())? {
        fixes.entry(setup.agent.clone()).or_default().insert((gap.fix)(&setup));
    }
    if fixes.is_empty() {
        return Ok(Vec::new());
    }
    let by_agent =
        affected.with_column(run_id()).group_by(["agent"]).agg([len().alias("runs"), col("run_id").last()]);
    let found = |affected: AffectedRuns| {
        let found = FoundGap {
            name: gap.name,
            runs: affected.runs as usize,
            says: gap.says.into(),
            fixes: fixes.remove(&affected.agent).into_iter().flatten().map(Into::into).collect(),
            example: affected.newest.into(),
        };
        (affected.agent, found)
    };
    Ok(AffectedRuns::from_frame(&by_agent.collect()?)?.into_iter().map(found).collect())
}
