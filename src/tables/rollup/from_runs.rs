//! Rolling runs up: first each run and hit becomes a row of the rollup's own columns, and then those are added up.

use anyhow::Result;
use chrono::{DateTime, Utc};
use polars::prelude::*;

use super::grouping::{Rollup, add_up, aggregates_for, newest_examples};
use super::schema::RollupTables;
use super::sums::{
    DURATION_BOUNDS_MS, DURATION_BUCKETS, FindingSums, KindSums, RunSums, ScoreSums, bucket_column,
    known_column, sum_column,
};
use crate::detect::Detectors;
use crate::query::{lit_u64, nanoseconds_of};
use crate::tables::columns::{Row, column_of, stack, values_of};
use crate::tables::joins::rows_of_runs;
use crate::tables::metric::{METRICS, Scale, metric_columns};
use crate::tables::schema::{RunTables, kind_column, run_id};
use crate::tables::summary::Summary;

/// What the runs of one row of a rollup have in common.
const KEYS: [&str; 6] = ["part", "is_resent", "day", "agent", "harness_version", "interval"];

/// The columns of `runs` that [`roll_up`] reads, besides those that are always loaded.
pub fn columns_to_roll_up() -> Vec<String> {
    let own = ["day", "run_name", "trace_id", "unpriced_models"].map(String::from);
    [own.to_vec(), metric_columns()].concat()
}

/// How many of the cuts lie at or before the time in this column.
pub fn interval_of(time_column: &str, cuts: &[DateTime<Utc>]) -> Expr {
    let is_past = |cut: &DateTime<Utc>| col(time_column).gt_eq(lit_u64(nanoseconds_of(*cut)));
    let passed_cuts = cuts.iter().map(|cut| is_past(cut).cast(DataType::UInt32));
    passed_cuts.fold(lit(Scalar::from(0_u32)), |count, one| count + one).alias("interval")
}

impl Rollup {
    /// Of runs that are in memory, with their norms applied.
    pub fn of_runs(runs: &[Summary], detectors: &Detectors) -> Result<Self> {
        Ok(Self::new(&roll_up_summaries(runs, &[], detectors)?))
    }
}

pub fn roll_up_summaries(
    runs: &[Summary],
    cuts: &[DateTime<Utc>],
    detectors: &Detectors,
) -> Result<RollupTables> {
    let mut tables = RunTables::of(&runs.iter().collect::<Vec<_>>(), detectors)?;
    tables.add_causes(detectors)?;
    let constants = [lit_u64(0).alias("part"), lit(false).alias("is_resent")];
    tables.runs = tables.runs.lazy().with_columns(constants).collect()?;
    roll_up(&tables, cuts, detectors)
}

/// `runs` also has the columns `part` and `is_resent`, and `hits` its causes. No row of the rollup has runs on both sides of a cut.
pub fn roll_up(tables: &RunTables, cuts: &[DateTime<Utc>], detectors: &Detectors) -> Result<RollupTables> {
    let added = [interval_of("start_ns", cuts), col("start_ns").alias("at_ns")];
    let runs = tables.runs.clone().lazy().with_columns(added).collect()?;
    let of_run = keys_and(&["run", "at_ns", "start_ns", "passed", "run_name", "trace_id"]);
    let of_run = rows_of_runs(&runs.select(of_run)?, &tables.hits)?.lazy();
    let hits = tables.hits.clone().lazy().inner_join(of_run, "run", "run").collect()?.lazy();
    let by_outcome = sum_by_outcome(&runs, detectors)?;

    let examples = hits.clone().with_column(run_id());
    let empty = RollupTables::empty()?;
    Ok(RollupTables {
        runs: conform(
            add_up(by_outcome.clone().lazy(), keys_and(&[]), with_time(RunSums::column_names())),
            &empty.runs,
        )?,
        kinds: conform(sum_kinds(&by_outcome, detectors)?, &empty.kinds)?,
        findings: conform(sum_findings(hits.clone()), &empty.findings)?,
        examples: conform(newest_examples(examples, keys_and(&["finding_id"])), &empty.examples)?,
        causes: conform(count_chains(hits), &empty.causes)?,
        scores: sum_scores(&runs, &tables.scores, empty.scores)?,
        unpriced: count_unpriced(&runs, empty.unpriced)?,
    })
}

fn keys_and(more: &[&str]) -> Vec<String> {
    KEYS.iter().chain(more).map(|name| (*name).to_owned()).collect()
}

fn with_time(mut figures: Vec<String>) -> Vec<String> {
    figures.push("at_ns".into());
    figures
}

/// Gives the table the columns of `like`, in their order and with their types.
fn conform(table: LazyFrame, like: &DataFrame) -> Result<DataFrame> {
    let as_in_like = |column: &Column| col(column.name().clone()).cast(column.dtype().clone());
    let columns: Vec<Expr> = like.columns().iter().map(as_in_like).collect();
    Ok(table.with_column(lit(false).alias("is_pruned")).select(columns).collect()?)
}

fn count(condition: Expr) -> Expr {
    condition.cast(DataType::UInt64)
}

fn number(value: Expr) -> Expr {
    value.cast(DataType::Float64)
}

/// See [`Scale::parts_per_unit`]. The value is not negative.
pub fn whole_parts(value: Expr, scale: Scale) -> Expr {
    if scale.parts_per_unit() == 1.0 {
        return number(value);
    }
    let exact = value * lit(scale.parts_per_unit());
    // The cast gives null for a number past `u64`, which is whole as it is.
    number((exact.clone() + lit(0.5)).cast(DataType::UInt64)).fill_null(exact)
}

/// The figures of `runs` and, side by side, those of every kind.
///
/// This is the only grouping that goes over all the runs, so it sums as few columns as it can. It also groups by the
/// outcome and by the duration's bucket. Each kind's passes and the histogram then come from its few rows.
fn sum_by_outcome(runs: &DataFrame, detectors: &Detectors) -> Result<DataFrame> {
    let runs = runs.hstack(&[duration_buckets(runs)?])?.lazy();
    let mut figures = vec![
        lit_u64(1).alias("runs"),
        count(col("state").neq(lit("complete"))).alias("unfinished_runs"),
        count(col("has_unknown_language")).alias("unknown_language_runs"),
        col("start_ns").alias("first_start_ns"),
        col("start_ns").alias("last_start_ns"),
    ];
    for metric in METRICS {
        figures.push(whole_parts((metric.value)(), metric.scale).alias(sum_column(metric)));
        figures.push(count((metric.value)().is_not_null()).alias(known_column(metric)));
    }
    let bucket_columns: Vec<String> = (0..DURATION_BUCKETS).map(bucket_column).collect();
    let mut summed = with_time(RunSums::column_names());
    summed.retain(|name| !bucket_columns.contains(name));
    let mut aggregates = aggregates_for(&summed);
    for kind in detectors.kinds().iter().map(|info| &info.name) {
        let occurrences = col(kind_column(kind));
        figures.push(occurrences.clone().gt(lit(0)).cast(DataType::UInt32).alias(of_kind("runs", kind)));
        aggregates.push(col(of_kind("runs", kind)).sum());
        aggregates.push(occurrences.clone().count().alias(of_kind("eligible_runs", kind)));
        aggregates.push(count(occurrences).sum().alias(of_kind("occurrences", kind)));
    }
    let keys: Vec<Expr> = keys_and(&["passed", "bucket"]).iter().map(col).collect();
    let runs_in =
        |(bucket, name): (u32, &String)| (col("runs") * count(col("bucket").eq(lit(bucket)))).alias(name);
    let buckets: Vec<Expr> = (0..).zip(&bucket_columns).map(runs_in).collect();
    Ok(runs.with_columns(figures).group_by(keys).agg(aggregates).with_columns(buckets).collect()?)
}

/// The column `bucket`: the position of each run's bucket, or one past the last for an unknown duration.
fn duration_buckets(runs: &DataFrame) -> Result<Column> {
    let bucket = |duration_ms: Option<f64>| match duration_ms {
        Some(duration_ms) => DURATION_BOUNDS_MS.partition_point(|bound| *bound < duration_ms) as u32,
        None => DURATION_BUCKETS as u32,
    };
    Ok(column_of("bucket", values_of(runs, "duration_ms")?.into_iter().map(bucket)))
}

fn of_kind(figure: &str, kind: &str) -> String {
    format!("{figure} of {kind}")
}

/// Turns the kinds' columns into a row for each kind.
fn sum_kinds(side_by_side: &DataFrame, detectors: &Detectors) -> Result<LazyFrame> {
    let shared = side_by_side.select(keys_and(&["passed", "at_ns"]))?;
    let mut by_kind = Vec::new();
    for kind in detectors.kinds().iter().map(|info| &info.name) {
        let name = StringChunked::full("kind".into(), kind, shared.height());
        let mut columns = vec![name.into_column()];
        for figure in ["eligible_runs", "runs", "occurrences"] {
            columns.push(side_by_side.column(&of_kind(figure, kind))?.clone().with_name(figure.into()));
        }
        by_kind.push(shared.hstack(&columns)?);
    }
    let outcomes = [
        (number(col("passed")) * number(col("eligible_runs"))).alias("passed:sum"),
        (count(col("passed").is_not_null()) * count(col("eligible_runs"))).alias("passed:known"),
    ];
    let rows = stack(by_kind)?.lazy().filter(col("eligible_runs").gt(lit(0))).with_columns(outcomes);
    Ok(add_up(rows, keys_and(&["kind"]), with_time(KindSums::column_names())))
}

fn sum_findings(hits: LazyFrame) -> LazyFrame {
    let figures = [
        lit_u64(1).alias("runs"),
        count(col("occurrences")),
        (number(col("occurrences")) * number(col("occurrences"))).alias("occurrence_squares"),
        col("start_ns").alias("first_start_ns"),
        col("start_ns").alias("last_start_ns"),
        number(col("passed")).alias("passed:sum"),
        count(col("passed").is_not_null()).alias("passed:known"),
        count(col("wasted_calls")),
        number(col("wasted_tokens")).alias("wasted_tokens:sum"),
        count(col("wasted_tokens").is_not_null()).alias("wasted_tokens:known"),
        whole_parts(col("wasted_ms"), Scale::Milliseconds).alias("wasted_ns:sum"),
        count(col("wasted_ms").is_not_null()).alias("wasted_ns:known"),
        whole_parts(col("wasted_cost"), Scale::Money).alias("wasted_cost:sum"),
        count(col("wasted_cost").is_not_null()).alias("wasted_cost:known"),
    ];
    let keys = keys_and(&["finding_id", "kind", "subject"]);
    add_up(hits.with_columns(figures), keys, with_time(FindingSums::column_names()))
}

fn count_chains(hits: LazyFrame) -> LazyFrame {
    let rows = hits.with_column(lit_u64(1).alias("runs"));
    add_up(rows, keys_and(&["finding_id", "causes", "harms"]), with_time(vec!["runs".into()]))
}

/// Most stores have no scores, and then get the `empty` table without a query.
fn sum_scores(runs: &DataFrame, scores: &DataFrame, empty: DataFrame) -> Result<DataFrame> {
    if scores.height() == 0 {
        return Ok(empty);
    }
    let in_parts = |number: Option<f64>| Some((number? * Scale::Score.parts_per_unit()).round());
    let millionths = column_of("millionths:sum", values_of(scores, "number")?.into_iter().map(in_parts));
    let scores = scores.select(["run", "score"])?.hstack(&[millionths])?.lazy();
    let figures =
        [lit_u64(1).alias("runs"), count(col("millionths:sum").is_not_null()).alias("millionths:known")];
    let rows = scores
        .inner_join(runs.select(keys_and(&["run", "at_ns"]))?.lazy(), "run", "run")
        .with_columns(figures);
    conform(add_up(rows, keys_and(&["score"]), with_time(ScoreSums::column_names())), &empty)
}

fn count_unpriced(runs: &DataFrame, empty: DataFrame) -> Result<DataFrame> {
    let unpriced =
        runs.select(keys_and(&["unpriced_models", "at_ns"]))?.drop_nulls(Some(&["unpriced_models"]))?;
    if unpriced.height() == 0 {
        return Ok(empty);
    }
    let rows = unpriced.lazy().with_column(lit_u64(1).alias("runs"));
    conform(add_up(rows, keys_and(&["unpriced_models"]), with_time(vec!["runs".into()])), &empty)
}
