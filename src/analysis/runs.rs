//! Narrowing a list of runs by what happened in them.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::*;

use crate::detect::{Detectors, Hit, Kind, finding_id};
use crate::store::{TraceId, TraceKey};
use crate::tables::joins::rows_of_runs;
use crate::tables::{RunTables, Selection, Summary, Wanted, values_of};
use crate::text::Name;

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

/// A run's place in the order of time. Unlike a position in a list, it stays while other runs come and go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunCursor {
    pub start_ns: u64,
    /// Of its own trace.
    pub trace_id: TraceId,
}

impl RunCursor {
    pub fn parse(text: &str) -> Option<Self> {
        let (start_ns, trace_id) = text.split_once('-')?;
        Some(Self { start_ns: start_ns.parse().ok()?, trace_id: TraceId::from_hex(trace_id)? })
    }
}

impl fmt::Display for RunCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.start_ns, self.trace_id)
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
        let mut runs = tables.runs.select(["run", "run_key", "trace_id", "start_ns"])?.filter(&matches)?;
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

    pub fn cursors(&self) -> Result<Vec<RunCursor>> {
        let starts = values_of::<u64>(&self.runs, "start_ns")?;
        let cursor =
            |(start_ns, id): (u64, u128)| RunCursor { start_ns, trace_id: TraceId(id.to_be_bytes()) };
        Ok(starts.into_iter().zip(self.trace_ids()?).map(cursor).collect())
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

/// By agent and tool, when the last of the selected runs that called it started.
pub fn last_calls(selection: &Selection) -> Result<HashMap<(Name, Name), u64>> {
    let tables = selection.load_unsorted(&Wanted { tools: true, ..Wanted::only_facts(&[]) })?;
    let calls = tables.tools.select(["run", "tool"])?.lazy().inner_join(tables.runs.lazy(), "run", "run");
    let last = calls.group_by(["agent", "tool"]).agg([col("start_ns").max()]).collect()?;
    let keys = values_of(&last, "agent")?.into_iter().zip(values_of(&last, "tool")?);
    Ok(keys.zip(values_of(&last, "start_ns")?).collect())
}

/// The rows of `hits` whose finding's id starts so.
fn hits_of_finding(tables: &RunTables, id_start: &str) -> Result<DataFrame> {
    let ids = tables.hits.column("finding_id")?.str()?;
    let is_wanted: BooleanChunked = ids.iter().map(|id| id.map(|id| id.starts_with(id_start))).collect();
    Ok(tables.hits.filter(&is_wanted)?)
}
