//! A whole comparison, put together from its parts.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::{DateTime, Days, NaiveDate, TimeDelta, Utc};
use polars::prelude::*;
use serde::Serialize;

use super::design::{ComparisonPlan, Design};
use super::findings::{FindingChanges, SideFindings, finding_changes};
use super::measure::{Measure, MeasureInputs};
use super::system::{self, Change};
use super::tasks::{PassK, TaskChanges, has_any, pass_k, task_changes, trials_by_task};
use super::texts::TextDiff;
use super::tools::{ToolChange, tool_changes};
use super::verdict::{MetricChange, Verdict, judge};
use crate::analysis::cost::CostBasis;
use crate::analysis::findings::Rate;
use crate::config::{Margins, Mute};
use crate::detect::Detectors;
use crate::query::{Field, date_of, time_of};
use crate::tables::metric::{COST, Direction, Scale, metric_columns};
use crate::tables::{
    Row, RunTables, Summary, Wanted, column_of, columns, in_parallel, runs_without_kinds, unpriced_models_in,
    values_of,
};
use crate::text::Name;

/// Some warnings end in this.
pub const DOCTOR_ADVICE: &str = "`tracemend doctor` says what the traces lack.";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    /// The field whose two values are compared, as it was given.
    pub by: String,
    #[serde(skip)]
    pub is_by_version: bool,
    /// The query that the runs were selected by.
    #[serde(skip)]
    pub query: Option<String>,
    pub design: Design,
    pub baseline: Side,
    pub candidate: Side,
    pub warnings: Vec<String>,
    pub metrics: Vec<MetricChange>,
    pub tasks: TaskChanges,
    pub pass_k: Vec<PassK>,
    pub tools: Vec<ToolChange>,
    pub findings: FindingChanges,
    /// What else differs between the versions.
    pub changes: Vec<Change>,
    /// How the instructions and the tool schemas differ, if that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<TextDiff>,
    /// Set if a warning advises comparing only the days on which both sides ran.
    #[serde(skip)]
    pub shared_days: Option<SharedDays>,
    pub costs: CostBasis,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Side {
    /// Its value of the field that is compared.
    pub value: Name,
    /// `None` if its runs are of several versions.
    pub harness_version: Option<Name>,
    pub agent: Name,
    pub runs: u64,
    /// Those that ended and, in a paired design, are of a task that both versions ran.
    pub compared_runs: u64,
    /// Of the compared runs.
    pub pass_rate: Rate,
    /// When the first and the last of the compared runs started.
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
}

/// The first and the last day on which both sides ran.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SharedDays {
    pub first: NaiveDate,
    pub last: NaiveDate,
}

impl SharedDays {
    pub fn advice(self) -> String {
        format!(
            "--since {} --until {} compares the days on which both ran.",
            self.first,
            self.last + Days::new(1)
        )
    }
}

#[derive(Clone, Copy)]
pub struct CompareSettings<'a> {
    pub detectors: &'a Detectors,
    pub margins: Margins,
    /// What sets the sides apart.
    pub by: &'a Field,
    /// The hits of these findings count in no metric.
    pub mutes: &'a [Mute],
    /// The metrics that were singled out beforehand. Like the pass rate, they take no correction.
    pub primary_metrics: &'a [String],
}

/// What [`compare`] needs of the tables.
pub fn columns_to_compare() -> Wanted {
    let mut wanted = Wanted::columns(&[
        "task_id",
        "conversation_id",
        "day",
        "instructions",
        "tool_schemas",
        "revision",
        "unpriced_models",
    ]);
    wanted.columns.extend(metric_columns());
    wanted.tools = true;
    wanted.models = true;
    wanted
}

/// Each side is some rows of `tables.runs`, of one agent. The answer names the sides by their versions.
pub fn compare(tables: &RunTables, sides: &[DataFrame; 2], settings: CompareSettings) -> Result<Comparison> {
    let mut warnings = Vec::new();
    let plan = ComparisonPlan::of(sides, &mut warnings)?;
    let design = plan.design;
    let is_by_version = *settings.by == Field::VERSION;
    let compared = [plan.sides[0].runs.clone(), plan.sides[1].runs.clone()];
    let (measured, (system_changes, tools)) = in_parallel(
        || Measured::of(plan, &compared, tables, settings),
        || (system::changes(sides, tables, is_by_version), tool_changes(&compared, tables)),
    );
    let measured = measured?;
    let (changes, mixed_labels) = system_changes?;

    let baseline = Side::of(&sides[0], &compared[0])?;
    let candidate = Side::of(&sides[1], &compared[1])?;
    warnings.extend(measured.warnings);
    let unpriced_models = &unpriced_models_in(&compared[0])? | &unpriced_models_in(&compared[1])?;
    let costs = CostBasis::new(settings.detectors, unpriced_models);
    // A team that runs its own models and gives no prices has not asked for a cost, and needs no warning.
    let has_any_cost = has_any(&compared[0], COST)? || has_any(&compared[1], COST)?;
    warnings.extend(costs.unpriced_warning().filter(|_| has_any_cost || costs.prices_date.is_none()));
    warnings.extend(mixed_labels);
    let mut shared_days = None;
    if let Some(warning) = unequal_time_spans(&baseline, &candidate) {
        shared_days = days_of_both(&compared)?;
        warnings.push(warning + &shared_days.map(|days| format!(" {}", days.advice())).unwrap_or_default());
    }
    let tasks = trials_by_task(&compared)?;
    Ok(Comparison {
        by: "version".into(),
        is_by_version,
        query: None,
        design,
        baseline,
        candidate,
        warnings,
        metrics: measured.metrics,
        tasks: task_changes(&tasks),
        // Under another field, a task's runs may be of several versions, and so no repeats of one trial.
        pass_k: if is_by_version { pass_k(&tasks) } else { Vec::new() },
        tools: tools?,
        findings: measured.findings,
        changes,
        diffs: Vec::new(),
        shared_days,
        costs,
    })
}

/// The metrics with their verdicts, and the findings that came or went.
struct Measured {
    metrics: Vec<MetricChange>,
    findings: FindingChanges,
    warnings: Vec<String>,
}

impl Measured {
    fn of(
        mut plan: ComparisonPlan,
        compared: &[DataFrame; 2],
        tables: &RunTables,
        settings: CompareSettings,
    ) -> Result<Self> {
        let findings = [SideFindings::of(&compared[0], tables)?, SideFindings::of(&compared[1], tables)?];
        let inputs = MeasureInputs::of(tables, &findings, settings.detectors, settings.mutes)?;
        plan.change_tables(|runs| inputs.add_to(runs))?;

        let mut warnings = Vec::new();
        let mut metrics = Vec::from_iter(plan.lost_tasks.map(|lost| lost.coverage(settings.margins)));
        metrics.extend(plan.estimate(
            &inputs.measures(settings.detectors),
            settings.margins,
            &mut warnings,
        )?);
        for metric in &mut metrics {
            metric.is_primary |= settings.primary_metrics.contains(&metric.name);
        }
        judge(&mut metrics);
        warnings.extend(withheld_verdicts(&metrics));
        Ok(Self { metrics, findings: finding_changes(&findings, settings.mutes), warnings })
    }
}

/// The same for runs that are in memory.
pub fn compare_runs(
    baseline: &[Summary],
    candidate: &[Summary],
    settings: CompareSettings,
) -> Result<Comparison> {
    let tables = RunTables::of(&baseline.iter().chain(candidate).collect::<Vec<_>>(), settings.detectors)?;
    let (before, after) = tables.runs.split_at(baseline.len() as i64);
    compare(&tables, &[before, after], settings)
}

/// Compares any other figure of a run, in the same design as [`compare`] and with no correction. More of a rate is
/// better, and less of anything else.
pub fn compare_figure(
    baseline: &[Summary],
    candidate: &[Summary],
    scale: Scale,
    figure: impl Fn(&Summary) -> Option<f64>,
) -> Result<MetricChange> {
    let table = |runs: &[Summary]| -> Result<DataFrame> {
        let figures = column_of("figure", runs.iter().map(&figure));
        Ok(runs_without_kinds(&runs.iter().collect::<Vec<_>>())?.hstack(&[figures])?)
    };
    let better = if scale == Scale::Rate { Direction::Higher } else { Direction::Lower };
    let measure = Measure::new("", scale, better, col("figure"));
    let plan = ComparisonPlan::of(&[table(baseline)?, table(candidate)?], &mut Vec::new())?;
    let mut metrics = plan.estimate(&[measure], Margins::default(), &mut Vec::new())?;
    judge(&mut metrics);
    Ok(metrics.swap_remove(0))
}

impl Comparison {
    pub fn metric(&self, name: &str) -> Option<&MetricChange> {
        self.metrics.iter().find(|metric| metric.name == name)
    }

    pub fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = &MetricChange> {
        self.metrics.iter().filter(move |metric| metric.verdict == Some(verdict))
    }
}

#[derive(Default)]
struct SideSums {
    passed: u64,
    checked: u64,
    first_start_ns: Option<u64>,
    last_start_ns: Option<u64>,
}

columns!(SideSums { "passed" => passed, "checked" => checked, "first" => first_start_ns, "last" => last_start_ns });

impl Side {
    fn of(all: &DataFrame, compared: &DataFrame) -> Result<Self> {
        let sums = compared.clone().lazy().select([
            col("passed").sum(),
            col("passed").count().alias("checked"),
            col("start_ns").min().alias("first"),
            col("start_ns").max().alias("last"),
        ]);
        let sums = SideSums::from_frame(&sums.collect()?)?.pop().unwrap_or_default();
        let of_first_run = |column| {
            Ok::<Name, anyhow::Error>(values_of(&all.head(Some(1)), column)?.pop().unwrap_or_default())
        };
        let version = of_first_run("harness_version")?;
        let is_one_version = all.column("harness_version")?.str()?.equal(version.as_str()).all();
        Ok(Self {
            harness_version: is_one_version.then(|| version.clone()),
            value: version,
            agent: of_first_run("agent")?,
            runs: all.height() as u64,
            compared_runs: compared.height() as u64,
            pass_rate: Rate::of(sums.passed as f64, sums.checked),
            since: sums.first_start_ns.map(time_of),
            until: sums.last_start_ns.map(time_of),
        })
    }
}

/// One warning for each reason, with the metrics that it holds for.
fn withheld_verdicts(metrics: &[MetricChange]) -> Vec<String> {
    let mut by_reason = BTreeMap::<(&str, &str), Vec<&str>>::new();
    for metric in metrics {
        if let Some(reason) = &metric.reason {
            let advice = match metric.scored_runs {
                Some(_) => "A score must be given to about the same share of both sides' runs.",
                None if metric.only_compares_tasks() => "Outcomes for these tasks would tell.",
                None => DOCTOR_ADVICE,
            };
            by_reason.entry((reason, advice)).or_default().push(&metric.name);
        }
    }
    let warning = |((reason, advice), names): ((&str, &str), Vec<&str>)| {
        format!("No verdict on {}: {reason}. {advice}", names.join(", "))
    };
    by_reason.into_iter().map(warning).collect()
}

/// A warning if one side's runs span twice the time of the other's, and two days or more. Three weeks hold weekends,
/// outages and seasons that one week does not.
fn unequal_time_spans(baseline: &Side, candidate: &Side) -> Option<String> {
    let (before, after) = (baseline.since.zip(baseline.until)?, candidate.since.zip(candidate.until)?);
    let (old_length, new_length) = (before.1 - before.0, after.1 - after.0);
    let (shorter, longer) = (old_length.min(new_length), old_length.max(new_length));
    if longer < TimeDelta::days(2) || longer < shorter * 2 {
        return None;
    }
    Some(format!(
        "The baseline's runs span {} and the candidate's {}, so whatever else changed in that time counts too.",
        calendar_days(before.0, before.1),
        calendar_days(after.0, after.1)
    ))
}

fn days_of_both(compared: &[DataFrame; 2]) -> Result<Option<SharedDays>> {
    let days_with_runs = |runs: &DataFrame| -> Result<BTreeSet<u64>> {
        let days = runs.clone().lazy().select([col("day").unique()]).collect()?;
        Ok(BTreeSet::from_iter(values_of(&days, "day")?))
    };
    let shared = &days_with_runs(&compared[0])? & &days_with_runs(&compared[1])?;
    let ends = shared.first().zip(shared.last());
    Ok(ends.map(|(&first, &last)| SharedDays { first: date_of(first), last: date_of(last) }))
}

fn calendar_days(first: DateTime<Utc>, last: DateTime<Utc>) -> String {
    let days = (last.date_naive() - first.date_naive()).num_days() + 1;
    if days == 1 { "1 day".into() } else { format!("{days} days") }
}
