//! One release, and how it compares.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use chrono::{DateTime, Utc};
use polars::prelude::*;
use serde::Serialize;

use super::baseline::{Baseline, Placement, ShareDrift, baseline};
use super::new_versions::NewVersion;
use crate::analysis::compare::{Change, CompareSettings, MetricChange, SCORE_PREFIX, Side, Verdict, compare};
use crate::analysis::cost::CostBasis;
use crate::analysis::versions::VersionOrder;
use crate::detect::OUTCOME_KIND;
use crate::query::{lit_u64, time_of};
use crate::tables::metric::{COST, DURATION, PASS_RATE};
use crate::tables::rollup::{Rollup, VersionKey};
use crate::tables::{RunTables, kind_column, values_of};
use crate::text::Name;

/// These are always given, and so are the scores. Any other metric is given if it is clearly better or worse.
const MAIN_METRICS: [&str; 5] = [PASS_RATE, "llm_calls", "tool_calls", COST, DURATION];

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Releases {
    /// Those with most runs, in the order in which they began.
    pub listed: Vec<Release>,
    pub left_out: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Release {
    pub agent: Name,
    pub harness_version: Name,
    pub began_at: DateTime<Utc>,
    /// In the period, pruned ones included.
    pub runs: u64,
    /// All of it in a few plain sentences.
    pub summary: String,
    /// `None` if it could not be compared. The notes then say why.
    pub comparison: Option<ReleaseComparison>,
    /// What could not be compared.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReleaseComparison {
    /// When the baseline ran.
    pub baseline_ran: Placement,
    pub baseline: Side,
    pub candidate: Side,
    /// Of all the agent's runs in the time that both ran. `None` if the baseline ran before.
    pub share: Option<f64>,
    pub changes: Vec<Change>,
    pub metrics: Vec<MetricChange>,
    #[serde(skip)]
    pub drift: Option<ShareDrift>,
    #[serde(skip)]
    pub costs: CostBasis,
}

/// `tables` hold its agent's runs of `loaded_ns`. The summary is left empty.
pub fn release(
    new: &NewVersion,
    tables: &RunTables,
    loaded_ns: Range<u64>,
    (all_time, order): (&Rollup, &VersionOrder),
    settings: CompareSettings,
) -> Result<Release> {
    let VersionKey { agent, harness_version } = new.key.clone();
    let is_loaded = col("agent").eq(lit(agent.as_str())).and(started_in(&(loaded_ns.start..=u64::MAX)));
    let runs = tables.runs.clone().lazy().filter(is_loaded).collect()?;

    let mut starts = starts_by_version(&runs)?;
    let mut own = starts.remove(&harness_version).unwrap_or_default();
    own.retain(|&start_ns| start_ns >= new.began_ns);
    starts.retain(|version, _| {
        let key = VersionKey { agent: agent.clone(), harness_version: version.clone() };
        (order.began_ns(&key), version) < (new.began_ns, &harness_version)
    });

    let mut notes = Vec::new();
    let own_are_pruned =
        new.has_pruned_runs(Some(&harness_version), &(new.began_ns..loaded_ns.end), all_time)?;
    let mut comparison = None;
    if let Some(baseline) = baseline(&own, &starts) {
        let baseline_ns = *baseline.times_ns[0].start()..baseline.times_ns[0].end().saturating_add(1);
        if own_are_pruned || new.has_pruned_runs(Some(&baseline.version), &baseline_ns, all_time)? {
            notes.push("Some runs of that time have been pruned, and are not compared.".into());
        }
        comparison = compare_with(&baseline, &harness_version, &runs, tables, settings)?;
        match &comparison {
            Some(comparison) => notes.extend(unpriced_note(comparison)),
            None => notes.push("It cannot be compared until runs of both versions have ended.".into()),
        }
    } else if own.is_empty() && own_are_pruned {
        notes.push("It could not be compared, since its runs have been pruned.".into());
    } else if own.is_empty() {
        notes.push(
            "It could not be compared, since only stray runs from before it began are selected.".into(),
        );
    } else if new.has_pruned_runs(None, &loaded_ns, all_time)? {
        notes.push("It could not be compared, since the runs before it have been pruned.".into());
    } else {
        notes.push(
            "It could not be compared, since no earlier version has recent runs to compare with.".into(),
        );
    }
    let began_at = time_of(new.began_ns);
    Ok(Release {
        agent,
        harness_version,
        began_at,
        runs: new.runs,
        summary: String::new(),
        comparison,
        notes,
    })
}

/// `runs` are in order of their start, and so is each list.
fn starts_by_version(runs: &DataFrame) -> Result<BTreeMap<Name, Vec<u64>>> {
    let mut starts = BTreeMap::<Name, Vec<u64>>::new();
    for (version, start_ns) in
        values_of(runs, "harness_version")?.into_iter().zip(values_of(runs, "start_ns")?)
    {
        starts.entry(version).or_default().push(start_ns);
    }
    Ok(starts)
}

/// `None` if a side has no run that ended.
fn compare_with(
    baseline: &Baseline,
    version: &str,
    runs: &DataFrame,
    tables: &RunTables,
    settings: CompareSettings,
) -> Result<Option<ReleaseComparison>> {
    let side = |version: &str, time_ns| {
        runs.clone().lazy().filter(col("harness_version").eq(lit(version)).and(started_in(time_ns))).collect()
    };
    let [baseline_ns, own_ns] = &baseline.times_ns;
    let mut whole =
        compare(tables, &[side(&baseline.version, baseline_ns)?, side(version, own_ns)?], settings)?;
    if whole.baseline.compared_runs == 0 || whole.candidate.compared_runs == 0 {
        return Ok(None);
    }
    let all_runs = runs.select(["start_ns"])?.lazy().filter(started_in(own_ns)).collect()?.height();
    let share = whole.candidate.runs as f64 / all_runs as f64;
    whole.metrics.retain(is_worth_giving);
    Ok(Some(ReleaseComparison {
        baseline_ran: baseline.placement,
        share: (baseline.placement == Placement::Beside).then_some(share),
        baseline: whole.baseline,
        candidate: whole.candidate,
        changes: whole.changes,
        metrics: whole.metrics,
        drift: baseline.drift,
        costs: whole.costs,
    }))
}

fn is_worth_giving(metric: &MetricChange) -> bool {
    let is_main = MAIN_METRICS.contains(&metric.name.as_str()) || metric.name.starts_with(SCORE_PREFIX);
    let is_measured = metric.baseline.is_some() || metric.candidate.is_some();
    let is_clear = matches!(metric.verdict, Some(Verdict::Better | Verdict::Worse));
    // The failed outcome only mirrors the pass rate.
    (is_main && is_measured) || (is_clear && metric.name != kind_column(OUTCOME_KIND))
}

/// A team that gives no prices for its own models has not asked for a cost, and needs no note.
fn unpriced_note(comparison: &ReleaseComparison) -> Option<String> {
    let shows_cost = comparison.metrics.iter().any(|metric| metric.name == COST);
    comparison.costs.unpriced_warning().filter(|_| shows_cost)
}

fn started_in(time_ns: &RangeInclusive<u64>) -> Expr {
    col("start_ns").gt_eq(lit_u64(*time_ns.start())).and(col("start_ns").lt_eq(lit_u64(*time_ns.end())))
}
