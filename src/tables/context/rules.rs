//! The rules that have a `where`. A run in which the query is unknown is not eligible, so that feedback which stops
//! coming does not pass for a fix.

use anyhow::Result;
use foldhash::HashSet;
use polars::prelude::*;

use super::norms::NORM_COLUMNS;
use crate::detect::{Detectors, Hit, Kind, OwnRule};
use crate::run::Totals;
use crate::tables::columns::{FieldColumns, Row, column_of, values_of};
use crate::tables::schema::{HitRow, RunTables, kind_column};

pub fn apply_queries(
    tables: &mut RunTables,
    detectors: &Detectors,
    is_wanted: impl Fn(Kind) -> bool,
) -> Result<()> {
    let mut rules: Vec<_> =
        detectors.rules().filter_map(|(kind, rule)| Some((kind, rule, rule.query.as_ref()?))).collect();
    // `failed:` leaves these rules' own hits out, so that none depends on another.
    let mut other_kinds = Vec::from_iter(detectors.kinds());
    other_kinds.retain(|about| !rules.iter().any(|(kind, ..)| detectors.about(*kind).name == about.name));
    rules.retain(|(kind, ..)| is_wanted(*kind));
    let results = rules.iter().map(|(.., query)| tables.rule_holds(query, &other_kinds));

    for ((kind, rule, _), holds) in rules.iter().zip(results.collect::<Result<Vec<_>>>()?) {
        let holds = where_decided(&tables.runs, rule, &holds)?;
        if rule.reads_the_run() {
            narrow_hits(tables, &detectors.about(*kind).name, &holds)?;
        } else {
            add_hits(tables, *kind, rule, &holds, detectors)?;
        }
    }
    Ok(())
}

/// Unknown in another agent's run, and in an open one, which may yet make the call that the query misses.
fn where_decided(runs: &DataFrame, rule: &OwnRule, holds: &BooleanChunked) -> Result<BooleanChunked> {
    let runs = runs.column("agent")?.str()?.iter().zip(runs.column("state")?.str()?.iter());
    let counts = runs.map(|(agent, state)| rule.is_for(agent.unwrap_or_default()) && state != Some("open"));
    Ok(holds.iter().zip(counts).map(|(holds, counts)| holds.filter(|_| counts)).collect())
}

fn add_hits(
    tables: &mut RunTables,
    kind: Kind,
    rule: &OwnRule,
    holds: &BooleanChunked,
    detectors: &Detectors,
) -> Result<()> {
    let matching = tables.runs.select([&["run"], NORM_COLUMNS].concat())?.filter_seq(holds)?;
    let mut hits = Vec::new();
    for (run, totals) in
        values_of(&matching, "run")?.into_iter().zip(Totals::from_columns(&matching, NORM_COLUMNS)?)
    {
        hits.push(HitRow::of(
            run,
            &totals.agent,
            &Hit::of(kind, rule.detection_by_query(&totals)),
            detectors,
        ));
    }
    tables.hits.vstack_mut_owned(HitRow::to_frame(&hits)?)?;
    let occurrences = holds.iter().map(|holds| holds.map(u32::from));
    tables.runs.with_column(column_of(&kind_column(&detectors.about(kind).name), occurrences))?;
    Ok(())
}

/// For a rule that has other conditions too: their hits stay only where the query holds.
fn narrow_hits(tables: &mut RunTables, kind: &str, holds: &BooleanChunked) -> Result<()> {
    let mut occurrences = values_of::<Option<u32>>(&tables.runs, &kind_column(kind))?;
    let mut dropped = HashSet::default();
    for ((run, count), holds) in (0..).zip(&mut occurrences).zip(holds.iter()) {
        if holds != Some(true) {
            dropped.extend(count.is_some_and(|count| count > 0).then_some(run));
            *count = holds.map(|_| 0);
        }
    }
    tables.runs.with_column(column_of(&kind_column(kind), occurrences.into_iter()))?;
    tables.drop_hits(kind, |run, _| dropped.contains(&run))?;
    Ok(())
}
