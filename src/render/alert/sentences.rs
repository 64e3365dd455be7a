//! An event in words, for a reader who has never run tracemend.

use crate::analysis::alerts::{Count, Worsening};
use crate::analysis::compare::SCORE_PREFIX;
use crate::render::number::{count, counted, duration, figure, moment, percent};
use crate::service::{AlertEvent, Happening, NamedFinding};
use crate::tables::KIND_PREFIX;
use crate::tables::metric::{METRICS, Scale};

/// The problem's own description comes first, and may count later runs too.
const RAISED_BY: &str = "What raised the alert: ";

pub fn headline(event: &AlertEvent) -> String {
    match &event.what {
        Happening::NewFinding { agent, .. } => format!("{agent} has a new problem"),
        Happening::Regression { agent, tool: Some(tool), .. } => format!("{agent}'s tool {tool} is failing"),
        Happening::Regression { agent, finding, .. } => match failing_tool(finding) {
            Some(tool) => format!("{agent}'s tool {tool} is failing"),
            None => format!("{agent} has a problem more often than before"),
        },
        Happening::WorseVersion { agent, baseline, candidate, .. } => {
            format!("{agent} does worse in {candidate} than in {baseline}")
        }
        Happening::Silence { agent } => format!("{agent} has gone silent"),
        Happening::Where { agent: Some(agent), query, .. } => {
            format!("Too many of {agent}'s runs match {query}")
        }
        Happening::Where { query, .. } => format!("Too many runs match {query}"),
        Happening::Deleted => "About runs that were deleted since".into(),
    }
}

/// The figures that settled it.
pub fn evidence(event: &AlertEvent) -> String {
    let period = period(event);
    match &event.what {
        Happening::NewFinding { recent, .. } => {
            format!(
                "It began at {}, and when noticed had been in {} since then.",
                moment(event.since),
                of_runs(*recent)
            )
        }
        Happening::Regression { tool: Some(tool), recent, before, .. } => format!(
            "{RAISED_BY}{period}, {tool} failed in {} that called it. Before, it failed in {}.",
            of_runs(*recent),
            with_share(*before)
        ),
        Happening::Regression { recent, before, .. } => {
            format!(
                "{RAISED_BY}{period}, it was in {}. Before, it was in {}.",
                with_share(*recent),
                with_share(*before)
            )
        }
        Happening::WorseVersion { baseline, candidate, side_by_side, worse, currency, .. } => {
            let line = |worse| format!("• {}\n", worsening(worse, baseline, candidate, currency.as_deref()));
            let when = if *side_by_side {
                format!("Both ran side by side since {}.", moment(event.since))
            } else {
                format!(
                    "{candidate} began at {}, and is compared with {baseline}'s earlier runs.",
                    moment(event.since)
                )
            };
            worse.iter().map(line).collect::<String>() + &when
        }
        Happening::Silence { .. } => format!(
            "No run of it arrived for {} after {}. Either it has stopped, or its traces do not get through.",
            duration((event.at - event.since).num_milliseconds() as f64),
            moment(event.since)
        ),
        Happening::Where { above, recent, .. } => {
            format!(
                "Of the runs that ended {period} and could be checked, {} matched. The limit is {}.",
                with_share(*recent),
                percent(*above)
            )
        }
        Happening::Deleted => String::new(),
    }
}

pub fn finding_of(event: &AlertEvent) -> Option<&NamedFinding> {
    match &event.what {
        Happening::NewFinding { finding, .. } | Happening::Regression { finding, .. } => Some(finding),
        _ => None,
    }
}

/// `tool-error (get_invoice: HTTP 500)`
pub fn finding_name(finding: &NamedFinding) -> String {
    match &finding.subject {
        Some(subject) => format!("{} ({subject})", finding.kind),
        None => finding.kind.to_string(),
    }
}

/// The subject of a `tool-error` is `tool: message`.
fn failing_tool(finding: &NamedFinding) -> Option<&str> {
    let (tool, _) = finding.subject.as_deref()?.split_once(": ")?;
    (finding.kind == "tool-error").then_some(tool)
}

fn period(event: &AlertEvent) -> String {
    let (since, until) = (moment(event.since), moment(event.at));
    if since == until {
        format!("at {since}")
    } else if event.since.date_naive() == event.at.date_naive() {
        format!("from {} to {}", event.since.format("%Y-%m-%d %H:%M"), event.at.format("%H:%M UTC"))
    } else {
        format!("from {since} to {until}")
    }
}

fn of_runs(counts: Count) -> String {
    format!("{} of {}", count(counts.runs), counted(counts.eligible_runs, "run"))
}

fn with_share(counts: Count) -> String {
    format!("{} ({})", of_runs(counts), percent(counts.share()))
}

/// `cost per run: $0.13 in v2 (40 runs), $0.01 in v1 (38 runs)`
fn worsening(worse: &Worsening, baseline: &str, candidate: &str, currency: Option<&str>) -> String {
    let (label, scale) = if let Some(metric) = METRICS.iter().find(|metric| metric.name == worse.metric) {
        let per_run = if metric.scale == Scale::Rate { "" } else { " per run" };
        (format!("{}{per_run}", metric.label), metric.scale)
    } else if let Some(kind) = worse.metric.strip_prefix(KIND_PREFIX) {
        (format!("runs with a problem of the kind {kind}"), Scale::Rate)
    } else {
        (
            format!("mean of the score {}", worse.metric.strip_prefix(SCORE_PREFIX).unwrap_or(&worse.metric)),
            Scale::Score,
        )
    };
    let side = |mean, version, runs: u64| {
        format!("{} in {version} ({})", figure(scale, mean, currency), counted(runs, "run"))
    };
    let times = worse.candidate / worse.baseline;
    let is_multiple = !matches!(scale, Scale::Rate | Scale::Score) && times.is_finite() && times >= 2.0;
    format!(
        "{label}: {}, against {}{}",
        side(worse.candidate, candidate, worse.candidate_runs),
        side(worse.baseline, baseline, worse.baseline_runs),
        if is_multiple {
            format!("; {} times as much", (times * 10.0).round() / 10.0)
        } else {
            String::new()
        }
    )
}
