//! What a reader must know besides the problems: a release that is worse, a jump in cost or latency, an agent that went
//! quiet, and traces that show too little.

use chrono::{TimeDelta, Utc};

use crate::analysis::compare::{MetricChange, SCORE_PREFIX, Verdict};
use crate::analysis::releases::{Placement, Release};
use crate::analysis::report::{AgentUsage, Report, ReportedFinding, ReportedProblem, Status, Usage};
use crate::query::time_of;
use crate::render::findings;
use crate::render::layout::{Line, Look};
use crate::render::number::{figure, listed, moment};
use crate::service::wording::clip;
use crate::tables::metric::{COST, DURATION, Metric, PASS_RATE};

/// Of each sort.
const MOST_NOTICES: usize = 2;
const NAME_CHARS: usize = 64;
/// A release's cost or latency must have grown by this factor. With many runs, even a few percent are clear.
const WORSE_RELEASE_FACTOR: f64 = 1.1;
/// An agent's is not tested, so it must have grown by more, and rest on this many runs in each period.
const JUMP_FACTOR: f64 = 2.0;
const ENOUGH_RUNS: u64 = 30;
/// Longer than a weekend.
const SILENCE: TimeDelta = TimeDelta::hours(84);

pub fn notices(report: &Report) -> Vec<Line> {
    let worse_releases = report.releases.iter().rev().filter_map(worse_release).take(MOST_NOTICES);
    let has_release =
        |agent: &&AgentUsage| report.releases.iter().any(|release| release.agent == agent.agent);
    let jumps =
        report.agents.iter().filter(|agent| !has_release(agent)).filter_map(|agent| jump(agent, report));
    // With a filter, the agent may well have had other runs.
    let is_whole = report.query.is_none() && report.harness_version.is_none() && report.runs > 0;
    let silences = report.agents.iter().filter(|_| is_whole).filter_map(|agent| silence(agent, report));
    let mut notices = Vec::from_iter(
        worse_releases.chain(jumps.take(MOST_NOTICES)).chain(silences.take(MOST_NOTICES)).map(Line::from),
    );
    notices.extend(advice(report, notices.is_empty()));
    notices
}

/// More errors and findings are left to the problems, which say whether the version is to blame.
fn worse_release(release: &Release) -> Option<String> {
    let comparison = release.comparison.as_ref()?;
    let described = |metric: &MetricChange| {
        let (before, after) =
            metric.baseline.zip(metric.candidate).filter(|_| metric.verdict == Some(Verdict::Worse))?;
        let matters = match metric.name.as_str() {
            COST | DURATION => after >= WORSE_RELEASE_FACTOR * before,
            name => name == PASS_RATE || name.starts_with(SCORE_PREFIX),
        };
        let [before, after] =
            [before, after].map(|value| figure(metric.scale, value, comparison.costs.currency.as_deref()));
        matters.then(|| format!("{} ({after} against {before})", metric.label))
    };
    let worse = Vec::from_iter(comparison.metrics.iter().filter_map(described));
    let when = if comparison.baseline_ran == Placement::Beside { "beside" } else { "before" };
    let [version, agent] = [&release.harness_version, &release.agent].map(|name| clip(name, NAME_CHARS));
    let baseline = clip(&comparison.baseline.value, NAME_CHARS);
    (!worse.is_empty()).then(|| {
        format!(
            "{agent}'s new version {version} did clearly worse than {baseline} {when} it, on {}.",
            listed(worse)
        )
    })
}

fn jump(agent: &AgentUsage, report: &Report) -> Option<String> {
    let described = |metric: &Metric| {
        let mean = |usage: &Usage| {
            let figure = usage.metric(metric.name);
            figure.mean.filter(|_| usage.runs - figure.missing_runs >= ENOUGH_RUNS)
        };
        let (before, now) = mean(&agent.usage.previous).zip(mean(&agent.usage.current))?;
        let show = |value| figure(metric.scale, value, report.costs.currency.as_deref());
        (now > JUMP_FACTOR * before)
            .then(|| format!("its {} per run went from {} to {}", metric.label, show(before), show(now)))
    };
    let jumps = Vec::from_iter(
        Usage::metrics().filter(|metric| [COST, DURATION].contains(&metric.name)).filter_map(described),
    );
    (!jumps.is_empty()).then(|| {
        format!("{} has changed since the period before: {}.", clip(&agent.agent, NAME_CHARS), listed(jumps))
    })
}

fn silence(agent: &AgentUsage, report: &Report) -> Option<String> {
    let (previous, current) = (&agent.usage.previous, &agent.usage.current);
    let last_run = time_of(current.last_start_ns.max(previous.last_start_ns));
    // The period before must show that such a pause is not its habit.
    let was_steady = previous.runs >= ENOUGH_RUNS && report.since - time_of(previous.last_start_ns) < SILENCE;
    let name = clip(&agent.agent, NAME_CHARS);
    (was_steady && report.until.min(Utc::now()) - last_run > SILENCE)
        .then(|| format!("{name} had no run between {} and the end of this period.", moment(last_run)))
}

fn advice(report: &Report, is_only_notice: bool) -> Option<Line> {
    let is_open = |entry: &ReportedProblem| entry.status != Status::Fixed;
    let lingers = |entry: &ReportedFinding| {
        entry.details.lingers && entry.finding.share.runs > 0 && entry.finding.muted.is_none()
    };
    if report.runs == 0 {
        let advice = Line::from("Check that the agents still send traces, or choose a week that has runs");
        Some(advice.advice(Line::from(" with ").with("--week", Look::Command), Line::default()).plain("."))
    } else if report.blind_spots.iter().any(|spot| spot.severe) {
        Some(
            Line::from("Make the traces show more: they hide much of what can go wrong. ")
                .then(findings::ask_doctor()),
        )
    } else if is_only_notice && !report.problems.iter().any(is_open) && !report.findings.iter().any(lingers) {
        Some("Nothing that the traces can show needs attention.".into())
    } else {
        None
    }
}
