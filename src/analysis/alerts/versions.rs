//! The events of `worse-version`: a new version does clearly worse than the one beside or before it.

use std::collections::BTreeMap;

use super::event::{Event, Facts, Worsening, version_topic};
use super::runs::{AgentRuns, Measure};
use crate::config::Margins;
use crate::detect::OUTCOME_KIND;
use crate::query::DAY_NS;
use crate::stats::UnitMeans;
use crate::tables::kind_column;
use crate::tables::metric::{Direction, Scale};
use crate::text::Name;

/// The chance that a version which is no worse is ever called worse. Its figures share this equally.
const ALPHA: f64 = 0.01;
const NEW_FOR_NS: u64 = 14 * DAY_NS;
/// Of each agent, the newest this many are tested.
const MOST_CANDIDATES: usize = 3;
/// The baseline is the version that has most of the last this many runs of older versions.
const RUNS_THAT_CHOOSE_THE_BASELINE: usize = 200;
/// A baseline with less than a twentieth of the candidate's traffic has been replaced, and only straggles.
const MOST_CANDIDATE_RUNS_PER_BASELINE_RUN: usize = 20;

/// `began_ns` gives the time at which a version came into use.
pub fn worse_versions(
    agent: &AgentRuns,
    measures: &[Measure],
    began_ns: impl Fn(&Name) -> u64,
    margins: Margins,
    now_ns: u64,
) -> Vec<Event> {
    let mut runs_by_version = BTreeMap::<&Name, Vec<usize>>::new();
    for (position, run) in agent.runs.iter().enumerate() {
        runs_by_version.entry(&run.version).or_default().push(position);
    }
    let began: BTreeMap<&Name, u64> =
        runs_by_version.keys().map(|version| (*version, began_ns(version))).collect();
    let mut candidates: Vec<&Name> = runs_by_version.keys().copied().collect();
    candidates.retain(|version| began[version].saturating_add(NEW_FOR_NS) > now_ns);
    candidates.sort_by_key(|version| began[version]);

    let mut events = Vec::new();
    for candidate in candidates.into_iter().rev().take(MOST_CANDIDATES) {
        let Some(baseline) = busiest(agent, |version| began[version] < began[candidate]) else { continue };
        let candidate_runs = &runs_by_version[candidate];
        let (baseline_runs, side_by_side) = comparable(&runs_by_version[baseline], candidate_runs);
        let figures = figures(agent, measures);
        let alpha = ALPHA / figures.len() as f64;
        let test = |figure| worsening(agent, figure, [baseline_runs, candidate_runs], margins, alpha);
        let worse: Vec<Worsening> = figures.iter().filter_map(test).collect();
        if !worse.is_empty() {
            events.push(Event {
                topic: version_topic(&agent.agent, candidate),
                began_ns: began[candidate],
                settled_ns: agent.runs[candidate_runs[candidate_runs.len() - 1]].end_ns,
                facts: Facts::WorseVersion {
                    baseline: version_topic(&agent.agent, baseline),
                    side_by_side,
                    worse,
                },
            });
        }
    }
    events
}

/// The measures of the agent's own runs, each by its position, and for each kind whether it fired as a cause.
fn figures(agent: &AgentRuns, measures: &[Measure]) -> Vec<Measure> {
    let of_agent = |measure: &Measure| Measure {
        name: measure.name.clone(),
        values: agent.runs.iter().map(|run| measure.values[run.row]).collect(),
        ..*measure
    };
    let mut figures: Vec<Measure> = measures.iter().map(of_agent).collect();
    // The pass rate says what the outcome's kind would.
    for (kind, eligible) in agent.eligible.iter().filter(|(kind, _)| *kind != OUTCOME_KIND) {
        let mut values = vec![None; agent.runs.len()];
        for &run in eligible {
            values[run] = Some(0.0);
        }
        let of_kind = agent.findings.values().filter(|finding| finding.kind == *kind);
        for &run in of_kind.flat_map(|finding| &finding.as_cause) {
            values[run] = Some(1.0);
        }
        figures.push(Measure {
            name: kind_column(kind),
            scale: Scale::Rate,
            better: Direction::Lower,
            values,
        });
    }
    figures
}

fn busiest(agent: &AgentRuns, is_older: impl Fn(&Name) -> bool) -> Option<&Name> {
    let mut runs = BTreeMap::<&Name, usize>::new();
    let older = agent.runs.iter().rev().filter(|run| is_older(&run.version));
    for run in older.take(RUNS_THAT_CHOOSE_THE_BASELINE) {
        *runs.entry(&run.version).or_default() += 1;
    }
    runs.into_iter().max_by_key(|(_, runs)| *runs).map(|(version, _)| version)
}

/// The baseline's runs to compare with, and whether it runs beside the candidate. If it does, only its runs of the
/// same time count: an outage that hits both must not be blamed on the newer.
fn comparable<'a>(baseline: &'a [usize], candidate: &[usize]) -> (&'a [usize], bool) {
    let after = |position: usize| &baseline[baseline.partition_point(|run| *run < position)..];
    let later_half = &candidate[candidate.len() / 2..];
    let is_beside = after(later_half[0]).len() * MOST_CANDIDATE_RUNS_PER_BASELINE_RUN >= later_half.len();
    if is_beside { (after(candidate[0]), true) } else { (baseline, false) }
}

fn worsening(
    agent: &AgentRuns,
    measure: &Measure,
    sides: [&[usize]; 2],
    margins: Margins,
    alpha: f64,
) -> Option<Worsening> {
    let (baseline, baseline_runs) = means(agent, measure, sides[0])?;
    let (candidate, candidate_runs) = means(agent, measure, sides[1])?;
    let margin = match measure.scale {
        Scale::Rate => margins.rate_margin,
        _ => margins.mean_margin * baseline.mean.abs(),
    };
    let is_worse = match measure.better {
        Direction::Lower => candidate.is_clearly_above(&baseline, margin, alpha),
        Direction::Higher => baseline.is_clearly_above(&candidate, margin, alpha),
    };
    is_worse.then(|| Worsening {
        metric: measure.name.clone(),
        baseline: baseline.mean,
        candidate: candidate.mean,
        baseline_runs,
        candidate_runs,
    })
}

/// Of the runs that show the figure. Their number comes second.
fn means(agent: &AgentRuns, measure: &Measure, runs: &[usize]) -> Option<(UnitMeans, u64)> {
    let mut values: Vec<(u64, f64)> =
        runs.iter().filter_map(|&run| Some((agent.runs[run].unit, measure.values[run]?))).collect();
    values.sort_by_key(|(unit, _)| *unit);
    let add_up = |unit: &[(u64, f64)]| (unit.iter().map(|(_, value)| value).sum(), unit.len() as f64);
    let units: Vec<(f64, f64)> = values.chunk_by(|a, b| a.0 == b.0).map(add_up).collect();
    Some((UnitMeans::of(&units)?, values.len() as u64))
}
