//! From the tables back to single runs.

use anyhow::{Context, Result};
use foldhash::HashMap;
use polars::prelude::DataFrame;

use super::attributes::all_attributes;
use super::columns::{Row, values_of};
use super::joins::rows_of_runs;
use super::schema::{HitRow, RunTables, ScoreRow, kind_column};
use super::summary::Summary;
use crate::detect::{Detectors, Hit, Kind};
use crate::run::{ModelUse, RunState, ToolUse, Totals};
use crate::store::TraceId;

impl RunTables {
    /// The inverse of [`Self::of`], for the runs that `runs` still has. The tables have all their columns.
    pub fn summaries(&self, detectors: &Detectors) -> Result<Vec<Summary>> {
        let tables = self.try_map(|table| rows_of_runs(table, &self.runs))?;
        let totals = totals_in(&tables.runs)?;
        let mut runs: Vec<Summary> =
            totals.into_iter().map(|totals| Summary { totals, ..Summary::default() }).collect();
        for (position, info) in detectors.kinds().iter().enumerate() {
            // A part lacks the column of a query that became a rule after it was written.
            let Ok(occurrences) = tables.runs.column(&kind_column(&info.name)) else { continue };
            for (run, occurrences) in runs.iter_mut().zip(occurrences.u32()?.iter()) {
                if occurrences.is_some() {
                    run.eligible.insert(Kind::at(position));
                }
            }
        }

        let positions: HashMap<u32, usize> = values_of(&tables.runs, "run")?.into_iter().zip(0..).collect();
        let mut steps = values_of::<u32>(&tables.hit_steps, "step")?.into_iter();
        for row in HitRow::from_frame(&tables.hits)? {
            let kind = detectors.kind_named(&row.kind).context("a hit is of an unknown kind")?;
            let steps = steps.by_ref().take(row.steps as usize).collect();
            runs[positions[&row.run]].hits.push(Hit { kind, subject: row.subject, steps, waste: row.waste });
        }
        for (run, used) in
            values_of::<u32>(&tables.tools, "run")?.iter().zip(ToolUse::from_frame(&tables.tools)?)
        {
            runs[positions[run]].totals.tools.push(used);
        }
        for (run, used) in
            values_of::<u32>(&tables.models, "run")?.iter().zip(ModelUse::from_frame(&tables.models)?)
        {
            runs[positions[run]].totals.models.push(used);
        }
        for row in ScoreRow::from_frame(&tables.scores)? {
            runs[positions[&row.run]].totals.scores.push(row.score);
        }
        Ok(runs)
    }
}

/// Without their tools, models and scores.
fn totals_in(runs: &DataFrame) -> Result<Vec<Totals>> {
    let mut totals = Totals::from_frame(runs)?;
    for name in ["trace_id", "other_trace_ids"] {
        for (run, ids) in totals.iter_mut().zip(runs.column(name)?.str()?.iter()) {
            run.trace_ids.extend(ids.unwrap_or_default().split(' ').filter_map(TraceId::from_hex));
        }
    }
    for (run, attributes) in totals.iter_mut().zip(runs.column("attributes")?.str()?.iter()) {
        run.attributes = all_attributes(attributes.unwrap_or_default())?;
    }
    for (run, until_s) in totals.iter_mut().zip(runs.column("open_until_s")?.u64()?.iter()) {
        if let Some(until_s) = until_s {
            run.state = RunState::Open { until_s };
        }
    }
    Ok(totals)
}
