//! Two harness versions, side by side.

mod breakdown;
mod design;
mod estimate;
mod measure;
mod metric;
mod missing;
mod system;
#[cfg(test)]
mod tests;

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;

use self::design::Units;
pub use self::{breakdown::*, metric::*, system::Change};
use super::Summary;
use super::day::tally;
use super::findings::{Rate, time};
use crate::config::{Margins, Mute, Prices};
use crate::detect::Detectors;
use crate::text::Name;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    pub design: Design,
    pub baseline: Side,
    pub candidate: Side,
    pub warnings: Vec<String>,
    pub metrics: Vec<Metric>,
    pub tasks: TaskChanges,
    pub pass_k: Vec<PassK>,
    pub tools: Vec<ToolChange>,
    pub findings: FindingChanges,
    /// What else differs between the versions.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Design {
    Paired,
    Unpaired,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Side {
    pub harness_version: Name,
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

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub detectors: &'a Detectors,
    pub margins: Margins,
    pub prices: &'a Prices,
    /// The hits of these findings count in no metric.
    pub mutes: &'a [Mute],
    /// The metric that the candidate was made to improve. Like the pass rate, it takes no correction.
    pub aim: Option<&'a str>,
}

/// Each slice holds the runs of one agent and version.
pub fn compare<R: Borrow<Summary>>(baseline: &[R], candidate: &[R], settings: Settings) -> Comparison {
    let all = [baseline, candidate].map(|runs| runs.iter().map(Borrow::borrow).collect::<Vec<&Summary>>());
    let mut warnings = Vec::new();
    let units = Units::of(&all, &mut warnings);
    let compared = units.runs();
    let (figures, (tools, (changes, mixed))) = rayon::join(
        || compared.map(|runs| tally(runs, settings.detectors)),
        || (tool_changes(compared, settings.detectors), system::changes(&all)),
    );
    let measures = measure::all(&figures, settings);
    let mut metrics = units.metrics(&measures, settings.margins, &mut warnings);
    metrics.splice(..0, units.lost.map(|lost| lost.metric(settings.margins)));
    for metric in &mut metrics {
        metric.is_primary |= settings.aim == Some(&metric.name);
    }
    judge(&mut metrics);
    warnings.extend(withheld_verdicts(&metrics));
    warnings.extend(measure::unpriced(compared, settings.prices));
    warnings.extend(mixed);

    let [baseline, candidate] = [0, 1].map(|side| {
        let passed = figures[side].iter().map(|figures| figures.passed).sum::<super::day::Total>();
        let first = all[side].first().map(|run| &run.totals);
        Side {
            harness_version: first.map(|run| run.harness_version.clone()).unwrap_or_default(),
            agent: first.map(|run| run.agent.clone()).unwrap_or_default(),
            runs: all[side].len() as u64,
            compared_runs: compared[side].len() as u64,
            pass_rate: Rate::of(passed.sum, passed.known),
            since: figures[side].iter().map(|figures| time(figures.first_start_ns)).min(),
            until: figures[side].iter().map(|figures| time(figures.last_start_ns)).max(),
        }
    });
    warnings.extend(unequal_stretches(&baseline, &candidate, compared));
    let outcomes = TaskOutcomes::of(compared);
    Comparison {
        design: units.design,
        baseline,
        candidate,
        warnings,
        metrics,
        tasks: outcomes.changes(),
        pass_k: outcomes.pass_k(),
        tools,
        findings: finding_changes(&figures, settings.mutes),
        changes,
    }
}

/// One warning for each reason, with the metrics that it holds for.
fn withheld_verdicts(metrics: &[Metric]) -> Vec<String> {
    let mut by_reason = BTreeMap::<&str, Vec<&str>>::new();
    for metric in metrics {
        if let Some(reason) = &metric.reason {
            by_reason.entry(reason).or_default().push(&metric.name);
        }
    }
    let warning = |(reason, names): (&str, Vec<&str>)| {
        format!("No verdict on {}: {reason}. `tracemend doctor` says what the traces lack.", names.join(", "))
    };
    by_reason.into_iter().map(warning).collect()
}

/// Three weeks hold weekends, outages and seasons that one week does not.
fn unequal_stretches(baseline: &Side, candidate: &Side, runs: [&[&Summary]; 2]) -> Option<String> {
    let [before, after] = [baseline, candidate].map(|side| Some(side.until? - side.since?));
    let (before, after) = (before?, after?);
    if before.max(after) < TimeDelta::days(2).max(before.min(after) * 2) {
        return None;
    }
    let days = |side: &Side| match (side.until?.date_naive() - side.since?.date_naive()).num_days() {
        0 => Some("1 day".to_owned()),
        nights => Some(format!("{} days", nights + 1)),
    };
    let [old_days, new_days] = runs.map(|runs| runs.iter().map(|run| run.day()).collect::<BTreeSet<_>>());
    let shared: Vec<_> = old_days.intersection(&new_days).collect();
    let advice = match shared.first().zip(shared.last().and_then(|last| last.succ_opt())) {
        Some((first, end)) => format!(" --since {first} --until {end} compares the days on which both ran."),
        None => String::new(),
    };
    Some(format!(
        "The baseline's runs span {} and the candidate's {}, so whatever else changed in that time counts too.{advice}",
        days(baseline)?,
        days(candidate)?
    ))
}

/// Compares any other figure of a run, in the same design as [`compare`] and with no correction.
pub fn compare_figure<R: Borrow<Summary>>(
    baseline: &[R],
    candidate: &[R],
    scale: Scale,
    figure: impl Fn(&Summary) -> Option<f64> + Sync,
) -> Metric {
    let all = [baseline, candidate].map(|runs| runs.iter().map(Borrow::borrow).collect::<Vec<&Summary>>());
    let measures = [measure::Measure::new("", scale, figure)];
    let mut metrics =
        Units::of(&all, &mut Vec::new()).metrics(&measures, Margins::default(), &mut Vec::new());
    judge(&mut metrics);
    metrics.swap_remove(0)
}

impl Comparison {
    pub fn metric(&self, name: &str) -> Option<&Metric> {
        self.metrics.iter().find(|metric| metric.name == name)
    }

    pub fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = &Metric> {
        self.metrics.iter().filter(move |metric| metric.verdict == verdict)
    }
}
