//! The versions tool by tool.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use polars::prelude::*;
use serde::Serialize;

use crate::tables::joins::rows_of_runs;
use crate::tables::metric::Scale;
use crate::tables::metric::known_tool_errors;
use crate::tables::rollup::whole_parts;
use crate::tables::{Row, RunTables, columns, values_of};
use crate::text::Name;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolChange {
    pub tool: Name,
    pub baseline: ToolFigures,
    pub candidate: ToolFigures,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ToolFigures {
    pub calls: u64,
    pub errors: u64,
    pub calls_per_run: Option<f64>,
    pub errors_per_run: Option<f64>,
    pub ms_per_call: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct ToolSums {
    calls: u64,
    errors: u64,
    duration_ns: f64,
    timed_calls: u64,
}

columns!(ToolSums {
    "calls" => calls,
    "errors" => errors,
    "duration_ns" => duration_ns,
    "timed_calls" => timed_calls,
});

/// What one version's runs did with their tools.
struct SideTools {
    by_tool: BTreeMap<Name, ToolSums>,
    runs_showing_calls: u64,
    runs_showing_errors: u64,
}

impl SideTools {
    fn of(runs: &DataFrame, tables: &RunTables) -> Result<Self> {
        let calls = || col("calls").cast(DataType::UInt64);
        let sums = rows_of_runs(&tables.tools, runs)?.lazy().group_by(["tool"]).agg([
            calls().sum(),
            col("errors").cast(DataType::UInt64).sum(),
            whole_parts(col("duration_ms"), Scale::Milliseconds).sum().alias("duration_ns"),
            calls().filter(col("duration_ms").is_not_null()).sum().alias("timed_calls"),
        ]);
        let sums = sums.collect()?;
        let errors_known =
            runs.clone().lazy().select([known_tool_errors().count().alias("runs")]).collect()?;
        Ok(Self {
            by_tool: values_of(&sums, "tool")?.into_iter().zip(ToolSums::from_frame(&sums)?).collect(),
            runs_showing_calls: (runs.height() - runs.column("tool_calls")?.null_count()) as u64,
            runs_showing_errors: values_of(&errors_known, "runs")?[0],
        })
    }

    fn figures(&self, tool: &Name) -> ToolFigures {
        let ToolSums { calls, errors, duration_ns, timed_calls } =
            self.by_tool.get(tool).copied().unwrap_or_default();
        let mean = |sum: f64, count: u64| (count > 0).then(|| sum / count as f64);
        ToolFigures {
            calls,
            errors,
            calls_per_run: mean(calls as f64, self.runs_showing_calls),
            errors_per_run: mean(errors as f64, self.runs_showing_errors),
            ms_per_call: mean(duration_ns / Scale::Milliseconds.parts_per_unit(), timed_calls),
        }
    }
}

/// The largest change in calls and errors per run comes first.
pub fn tool_changes(sides: &[DataFrame; 2], tables: &RunTables) -> Result<Vec<ToolChange>> {
    let (before, after) = (SideTools::of(&sides[0], tables)?, SideTools::of(&sides[1], tables)?);
    let tools: BTreeSet<&Name> = before.by_tool.keys().chain(after.by_tool.keys()).collect();
    let change = |tool: &Name| ToolChange {
        tool: tool.clone(),
        baseline: before.figures(tool),
        candidate: after.figures(tool),
    };
    let mut changes: Vec<ToolChange> = tools.into_iter().map(change).collect();
    changes.sort_by(|a, b| b.size().total_cmp(&a.size()));
    Ok(changes)
}

impl ToolChange {
    fn size(&self) -> f64 {
        let moved =
            |before: Option<f64>, after: Option<f64>| (after.unwrap_or(0.0) - before.unwrap_or(0.0)).abs();
        moved(self.baseline.calls_per_run, self.candidate.calls_per_run)
            + moved(self.baseline.errors_per_run, self.candidate.errors_per_run)
    }
}
