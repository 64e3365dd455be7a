//! Narrowing a list of runs by what happened in them.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use polars::prelude::*;

use crate::detect::{Class, Detectors, Hit, Kind, finding_id};
use crate::tables::joins::rows_of_runs;
use crate::tables::{RunTables, Selection, Summary, Wanted, kind_column, values_of};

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
        let tables = selection.load(&Wanted::columns(&["trace_id", "task_id", "passed"]))?;
        let has_hit = |kind: &str| col(kind_column(kind)).gt(lit(0)).fill_null(lit(false));
        let mut runs = match &criteria.finding {
            Some(HitPattern::Kind(kind)) => {
                tables.runs.clone().lazy().filter(has_hit(&detectors.about(*kind).name))
            }
            Some(HitPattern::Id(id)) => with_finding(&tables, id)?.lazy(),
            None => tables.runs.clone().lazy(),
        };
        if let Some(task) = criteria.task {
            runs = runs.filter(col("task_id").eq(lit(task)));
        }
        if criteria.failed {
            let failures = detectors.kinds().iter().filter(|about| about.class == Class::Failure);
            let looks_failed = any_of(failures.map(|about| has_hit(&about.name)).collect());
            runs = runs.filter(col("passed").not().fill_null(looks_failed));
        }
        let runs = runs.select([col("run"), col("trace_id")]).collect()?;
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

    /// The id of each one's own trace.
    pub fn trace_ids(&self) -> Result<Vec<u128>> {
        let ids = self.runs.column("trace_id")?.str()?.iter().flatten();
        Ok(ids.filter_map(|id| u128::from_str_radix(id, 16).ok()).collect())
    }
}

/// Joins the conditions as a balanced tree, since polars recurses into it and there may be hundreds of rules.
fn any_of(mut conditions: Vec<Expr>) -> Expr {
    if conditions.len() <= 1 {
        return conditions.pop().unwrap_or(lit(false));
    }
    let second_half = conditions.split_off(conditions.len() / 2);
    any_of(conditions).or(any_of(second_half))
}

/// The rows of `runs` that have a hit of a finding whose id starts so.
fn with_finding(tables: &RunTables, id_start: &str) -> Result<DataFrame> {
    let ids = tables.hits.column("finding_id")?.str()?;
    let is_wanted: BooleanChunked = ids.iter().map(|id| id.map(|id| id.starts_with(id_start))).collect();
    rows_of_runs(&tables.runs, &tables.hits.filter(&is_wanted)?)
}
