//! Narrowing a list of runs by what happened in them.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use polars::prelude::*;

use crate::detect::{Detectors, Hit, Kind, finding_id};
use crate::store::{TraceId, TraceKey};
use crate::tables::joins::rows_of_runs;
use crate::tables::{RunTables, Selection, Summary, Wanted, values_of};

/// What a listed run must show.
#[derive(Default)]
pub struct RunCriteria<'a> {
    pub finding: Option<HitPattern>,
    pub task: Option<&'a str>,
    /// Only runs that failed their check or, with no check, have a hit of class failure.
    pub failed: bool,
}

/// The hits of one kind, or of one finding.
pub enum HitPattern {
    Kind(Kind),
    /// A finding's id, or its start.
    Id(String),
}

impl HitPattern {
    /// `agent` is that of the hit's run.
    pub fn matches(&self, hit: &Hit, agent: &str, detectors: &Detectors) -> bool {
        match self {
            Self::Kind(kind) => hit.kind == *kind,
            Self::Id(id) => {
                finding_id(&detectors.about(hit.kind).name, agent, hit.subject.as_deref()).starts_with(id)
            }
        }
    }
}

/// The runs of a selection that meet some criteria, in order of their start.
pub struct MatchingRuns<'a> {
    selection: &'a Selection,
    /// How many the selection has, whatever the criteria.
    pub selected: usize,
    runs: DataFrame,
}

impl<'a> MatchingRuns<'a> {
    pub fn of(selection: &'a Selection, criteria: &RunCriteria, detectors: &Detectors) -> Result<Self> {
        let only_facts = criteria.finding.is_none() && !criteria.failed;
        let tables = selection.load(&Wanted { only_facts, ..Wanted::columns(&["trace_id", "task_id"]) })?;
        let mut matches = BooleanChunked::full("matches".into(), true, tables.runs.height());
        if let Some(HitPattern::Kind(kind)) = &criteria.finding {
            matches = matches & tables.has_hit(&detectors.about(*kind).name)?;
        }
        if let Some(task) = criteria.task {
            matches = matches & tables.runs.column("task_id")?.str()?.equal(task);
        }
        if criteria.failed {
            matches = matches & tables.failed(&Vec::from_iter(detectors.kinds()))?;
        }
        let mut runs = tables.runs.select(["run", "run_key", "trace_id"])?.filter(&matches)?;
        if let Some(HitPattern::Id(id)) = &criteria.finding {
            runs = rows_of_runs(&runs, &hits_of_finding(&tables, id)?)?;
        }
        Ok(Self { selection, selected: tables.runs.height(), runs })
    }

    pub fn count(&self) -> usize {
        self.runs.height()
    }

    /// What `convert` makes of the runs at these positions.
    pub fn map_page<T: Send>(
        &self,
        positions: Range<usize>,
        convert: impl Fn(Summary) -> T + Sync,
    ) -> Result<Vec<T>> {
        let page = self.runs.slice(positions.start as i64, positions.len());
        self.selection.map_runs(&BTreeSet::from_iter(values_of::<u32>(&page, "run")?), convert)
    }

    /// What `convert` makes of the runs at any positions, in order of their start.
    pub fn map_chosen<T: Send>(
        &self,
        positions: impl Iterator<Item = usize>,
        convert: impl Fn(Summary) -> T + Sync,
    ) -> Result<Vec<T>> {
        let runs = values_of::<u32>(&self.runs, "run")?;
        self.selection.map_runs(&positions.map(|position| runs[position]).collect(), convert)
    }

    pub fn keys(&self) -> Result<Vec<TraceKey>> {
        values_of(&self.runs, "run_key")
    }

    /// Where the run with this trace stands among them.
    pub fn position_of(&self, trace_id: TraceId) -> Result<Option<usize>> {
        Ok(self.trace_ids()?.into_iter().position(|id| id.to_be_bytes() == trace_id.0))
    }

    /// The id of each one's own trace.
    pub fn trace_ids(&self) -> Result<Vec<u128>> {
        let ids = self.runs.column("trace_id")?.str()?.iter().flatten();
        Ok(ids.filter_map(|id| u128::from_str_radix(id, 16).ok()).collect())
    }
}

/// The rows of `hits` whose finding's id starts so.
fn hits_of_finding(tables: &RunTables, id_start: &str) -> Result<DataFrame> {
    let ids = tables.hits.column("finding_id")?.str()?;
    let is_wanted: BooleanChunked = ids.iter().map(|id| id.map(|id| id.starts_with(id_start))).collect();
    Ok(tables.hits.filter(&is_wanted)?)
}
