//! How many of a window's runs match a `where` alert's query. A run for which the query is unknown is not eligible.

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::DataFrame;

use super::event::Count;
use super::read::end_ns;
use crate::detect::KindInfo;
use crate::query::{Query, Term, TextTerm};
use crate::store::TraceId;
use crate::tables::joins::rows_of_runs;
use crate::tables::{RunTables, Wanted, column_of, values_of};
use crate::text::Name;

pub fn columns_to_match(query: &Query) -> Wanted {
    let mut wanted = Wanted::columns(&["state", "duration_ms"]);
    if query.has_text() {
        wanted.add_columns(&["trace_id", "other_trace_ids"]);
    }
    for field in query.fields() {
        wanted.add_field(field);
    }
    wanted
}

/// Of the runs that ended at or after `from_ns`. `search` tells of each run, given by its traces, whether it has a
/// text; that is unknown where its content was dropped or never sent.
pub fn matching_share(
    tables: &RunTables,
    query: &Query,
    kinds: &[&KindInfo],
    from_ns: u64,
    search: impl Fn(&[Vec<TraceId>], &TextTerm) -> Result<Vec<Option<bool>>>,
) -> Result<Count> {
    let runs = &tables.runs;
    let times = values_of(runs, "start_ns")?.into_iter().zip(values_of(runs, "duration_ms")?);
    let is_in_window = times
        .zip(values_of::<Name>(runs, "state")?)
        .map(|((start_ns, duration_ms), state)| state != "open" && end_ns(start_ns, duration_ms) >= from_ns);
    let runs = runs.filter(&is_in_window.collect())?;
    if runs.height() == 0 {
        return Ok(Count::default());
    }
    let tables = only_these_runs(tables, runs)?;

    let mut terms = Vec::new();
    for (position, term) in query.terms().iter().enumerate() {
        terms.push(match term {
            Term::Field(..) => tables.rule_holds(&query.term_alone(position), kinds)?,
            Term::Text(text) => search(&traces_of(&tables.runs)?, text)?.into_iter().collect(),
        });
    }
    let holds = query.combine(&terms);
    Ok(Count { runs: holds.num_trues() as u64, eligible_runs: (holds.len() - holds.null_count()) as u64 })
}

fn traces_of(runs: &DataFrame) -> Result<Vec<Vec<TraceId>>> {
    let traces = |(first, others): (Option<Name>, Option<Name>)| {
        first.iter().chain(&others).flat_map(|ids| ids.split(' ')).filter_map(TraceId::from_hex).collect()
    };
    let ids = values_of(runs, "trace_id")?.into_iter().zip(values_of(runs, "other_trace_ids")?);
    Ok(ids.map(traces).collect())
}

/// A query is tested on tables in which a run's number is its row.
fn only_these_runs(tables: &RunTables, runs: DataFrame) -> Result<RunTables> {
    let rows: HashMap<u32, u32> = values_of(&runs, "run")?.into_iter().zip(0..).collect();
    tables.try_map(|table| {
        if table.width() == 0 {
            return Ok(table.clone());
        }
        let mut table = rows_of_runs(table, &runs)?;
        let numbers = values_of::<u32>(&table, "run")?;
        table.with_column(column_of("run", numbers.iter().map(|run| rows[run])))?;
        Ok(table)
    })
}
