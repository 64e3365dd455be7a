//! Runs grouped by the values of some fields, with each metric's mean.

use std::cmp::{Ordering, Reverse};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use polars::prelude::*;

use super::compare::{LATENCY_QUANTILES, Measure, MeasureInputs, SideFindings};
use crate::config::Mute;
use crate::detect::Detectors;
use crate::query::Field;
use crate::tables::joins::join_in_order;
use crate::tables::metric::{COST, DURATION, Scale, metric_columns};
use crate::tables::rollup::whole_parts;
use crate::tables::{RunTables, Wanted, column_of, values_of};
use crate::value::PlainValue;

/// What a column of the groups holds.
pub struct GroupMetric {
    pub name: String,
    pub label: String,
    pub scale: Scale,
}

pub struct Group {
    /// One for each field; `None` for the runs that have no value.
    pub key: Vec<Option<PlainValue>>,
    pub runs: u64,
    /// In the order of the metrics: its value, and the runs that show it.
    pub figures: Vec<(Option<f64>, u64)>,
    /// Of the runs whose cost is known.
    pub total_cost: Option<f64>,
}

/// What [`groups`] needs of the tables.
pub fn columns_to_group(fields: &[Field]) -> Wanted {
    let mut wanted = Wanted::columns(&["unpriced_models"]);
    wanted.columns.extend(metric_columns());
    for field in fields {
        wanted.add_field(field);
    }
    wanted
}

/// Days and numbers come in their own order, and other groups the largest first.
pub fn groups(
    tables: &RunTables,
    fields: &[Field],
    detectors: &Detectors,
    mutes: &[Mute],
) -> Result<(Vec<GroupMetric>, Vec<Group>)> {
    let inputs = MeasureInputs::of(tables, &[SideFindings::of(&tables.runs, tables)?], detectors, mutes)?;
    let (metrics, mut aggregates) = aggregates(&inputs.measures(detectors));
    aggregates.extend([len().alias("runs"), whole_parts(col(COST), Scale::Money).sum().alias("total")]);

    let mut runs = inputs.add_to(&tables.runs)?.lazy();
    let mut keys = vec![col("all")];
    let mut values = Vec::new();
    for (position, field) in fields.iter().enumerate() {
        let (numbered, distinct) = numbered_values(tables, field, &key_column(position), detectors)?;
        runs = join_in_order(runs, numbered.lazy(), JoinType::Left, "run");
        keys.push(col(key_column(position)));
        values.push(distinct);
    }
    let table = runs.with_column(lit(true).alias("all")).group_by(keys).agg(aggregates).collect()?;

    let empty = |runs| Group { key: Vec::new(), runs, figures: Vec::new(), total_cost: None };
    let mut groups: Vec<Group> = values_of(&table, "runs")?.into_iter().map(empty).collect();
    for (position, distinct) in values.iter().enumerate() {
        for (group, number) in groups.iter_mut().zip(values_of::<Option<u32>>(&table, &key_column(position))?)
        {
            group.key.push(number.map(|number| distinct[number as usize].clone()));
        }
    }
    let totals = values_of::<f64>(&table, "total")?;
    for (position, metric) in metrics.iter().enumerate() {
        let means = values_of::<Option<f64>>(&table, &format!("value {position}"))?;
        let known = values_of::<u64>(&table, &format!("known {position}"))?;
        for (row, group) in groups.iter_mut().enumerate() {
            group.figures.push((means[row], known[row]));
            if metric.name == COST && known[row] > 0 {
                group.total_cost = Some(totals[row] / Scale::Money.parts_per_unit());
            }
        }
    }
    sort(&mut groups, fields);
    Ok((metrics, groups))
}

fn key_column(position: usize) -> String {
    format!("key {position}")
}

/// For the nth metric, the columns `value n` and `known n`.
fn aggregates(measures: &[Measure]) -> (Vec<GroupMetric>, Vec<Expr>) {
    let mut metrics = Vec::new();
    let mut aggregates = Vec::new();
    let mut add = |name: &str, label: &str, measure: &Measure, value: Expr| {
        aggregates.push(value.alias(format!("value {}", metrics.len())));
        aggregates.push(measure.is_shown().sum().alias(format!("known {}", metrics.len())));
        metrics.push(GroupMetric { name: name.into(), label: label.into(), scale: measure.scale });
    };
    for measure in measures {
        add(&measure.name, &measure.label, measure, measure.value().mean());
        if measure.name == DURATION {
            for (name, label, level) in LATENCY_QUANTILES {
                add(name, label, measure, measure.value().quantile(lit(level), QuantileMethod::Linear));
            }
        }
    }
    (metrics, aggregates)
}

/// A row for each run and value, with the columns `run` and `column`. That holds a position in the list of values.
fn numbered_values(
    tables: &RunTables,
    field: &Field,
    column: &str,
    detectors: &Detectors,
) -> Result<(DataFrame, Vec<PlainValue>)> {
    let mut distinct = Vec::new();
    let mut positions = HashMap::<PlainValue, u32>::default();
    let mut seen = HashSet::default();
    let mut rows = Vec::new();
    tables.each_value(field, &Vec::from_iter(detectors.kinds()), |run, value| {
        let position = *positions.entry(value.whole_if_possible()).or_insert_with_key(|value| {
            distinct.push(value.clone());
            distinct.len() as u32 - 1
        });
        // Where groups do not overlap, a run's first value is its own, as its id is before its other trace ids.
        if seen.insert((run, field.overlaps().then_some(position))) {
            rows.push((run, position));
        }
    })?;
    let columns =
        vec![column_of("run", rows.iter().map(|row| row.0)), column_of(column, rows.iter().map(|row| row.1))];
    Ok((DataFrame::new(rows.len(), columns)?, distinct))
}

/// Groups that share their first values stay together.
fn sort(groups: &mut [Group], fields: &[Field]) {
    let mut runs_by_value = vec![HashMap::<Option<PlainValue>, u64>::default(); fields.len()];
    for group in groups.iter() {
        for (runs, value) in runs_by_value.iter_mut().zip(&group.key) {
            *runs.entry(value.clone()).or_default() += group.runs;
        }
    }
    let by_field = |position: usize, a: &Option<PlainValue>, b: &Option<PlainValue>| {
        let (Some(own), Some(other)) = (a, b) else { return a.is_none().cmp(&b.is_none()) };
        let rank = |value: &PlainValue, key| {
            let has_own_order = fields[position] == Field::Day || value.as_number().is_some();
            (!has_own_order).then(|| Reverse(runs_by_value[position][key]))
        };
        let by_number = || own.as_number().unwrap_or(0.0).total_cmp(&other.as_number().unwrap_or(0.0));
        rank(own, a)
            .cmp(&rank(other, b))
            .then_with(by_number)
            .then_with(|| own.to_string().cmp(&other.to_string()))
    };
    groups.sort_by(|a, b| {
        let mut orderings =
            (0..fields.len()).map(|position| by_field(position, &a.key[position], &b.key[position]));
        orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    });
}
