//! What the report says about its period and about one finding, in every format.

use chrono::NaiveTime;

use crate::analysis::findings::{Finding, Share};
use crate::analysis::report::{Period, Report, ReportedFinding, Status};
use crate::render::cut;
use crate::render::findings::{self, share};
use crate::render::layout::{Line, Look, Tone};
use crate::render::number::counted;
use crate::render::number::{amount, moment, percent};
use crate::service::wording::clip;

const NAME_WIDTH: usize = 64;
/// A sentence names this many of the versions that show a finding.
const MOST_VERSIONS: usize = 5;

pub fn title(report: &Report) -> String {
    let agents = match &report.agents[..] {
        [only] => only.agent.as_str(),
        _ => "Agent",
    };
    let week = Period { since: report.since, until: report.until }.week_name();
    let last_day = (report.until - chrono::TimeDelta::nanoseconds(1)).date_naive();
    format!(
        "{agents} report, {}",
        week.unwrap_or_else(|| format!("{} to {last_day}", report.since.date_naive()))
    )
}

pub fn dates(report: &Report) -> String {
    first_and_last(report) + if report.has_ended { "" } else { ", not over yet" }
}

fn first_and_last(report: &Report) -> String {
    if [report.since, report.until].iter().any(|time| time.time() != NaiveTime::MIN) {
        return format!("{} to {}", moment(report.since), moment(report.until));
    }
    let last_day = report.until - chrono::TimeDelta::days(1);
    format!("{} to {}, UTC", report.since.format("%a %Y-%m-%d"), last_day.format("%a %Y-%m-%d"))
}

/// `tool-error in support, finding 3f9a61c07d`
pub fn label(finding: &Finding) -> Line {
    Line::of(format!("{} in {}, finding ", finding.kind, clip(&finding.agent, NAME_WIDTH)), Look::Dim)
        .then(findings::id(finding))
}

/// How the finding stands against earlier periods, and on what evidence.
pub fn how_it_went(entry: &ReportedFinding) -> Option<String> {
    let finding = &entry.finding;
    let showing = || {
        let with_hits = finding.versions.iter().filter(|version| version.share.runs > 0);
        cut::listed_up_to(MOST_VERSIONS, with_hits.map(|version| &version.harness_version))
    };
    let before = entry.previous.rate.rate.filter(|rate| *rate > 0.0);
    Some(match (entry.details.status, &entry.details.fixed_in) {
        (Status::New, fixed_in) => format!("It is already gone in {}.", fixed_in.as_ref()?),
        (Status::Regressed, _) if entry.details.came_back => {
            format!("It is back after being fixed, in {}; seen under {}.", share(finding.share), showing())
        }
        (Status::Fixed, Some(version)) if finding.share.runs > 0 => {
            format!(
                "Gone since {version}. The older {} still showed it, in {}.",
                showing(),
                counted(finding.share.runs, "run")
            )
        }
        (Status::Fixed, Some(version)) if finding.share.eligible_runs == 0 => {
            format!("Gone since {version}. Last seen {}.", finding.last_seen.date_naive())
        }
        (Status::Fixed, None) if finding.share.runs > 0 || finding.share.eligible_runs == 0 => format!(
            "Gone: last seen {}, and in none of the {} after that day.",
            finding.last_seen.date_naive(),
            counted(entry.details.quiet_runs, "run")
        ),
        (Status::Fixed, version) => format!(
            "Gone{}: in none of {}{}. Last seen {}.",
            version.as_ref().map(|version| format!(" since {version}")).unwrap_or_default(),
            counted(finding.share.eligible_runs, "run"),
            before.map(|rate| format!(", down from {}", percent(rate))).unwrap_or_default(),
            finding.last_seen.date_naive()
        ),
        _ => format!(
            "Among all runs its rate is {}, against {} in the period before.",
            percent(finding.share.rate.rate?),
            percent(entry.previous.rate.rate?)
        ),
    })
}

/// What is left to say of an entry in the table of all findings.
pub fn note(entry: &ReportedFinding) -> String {
    let hits_per_run = |share: Share| share.occurrences as f64 / share.eligible_runs.max(1) as f64;
    let before = hits_per_run(entry.previous);
    let now = hits_per_run(entry.finding.share);
    match (entry.details.status, entry.details.runs_needed, &entry.details.fixed_in) {
        (Status::TooEarly, Some(0), _) => {
            format!("needs {}", counted(entry.details.days_needed.unwrap_or_default(), "more day"))
        }
        (Status::TooEarly, Some(runs), _) => format!("needs {}", counted(runs, "more run")),
        (.., Some(version)) => format!("gone since {version}"),
        (status @ (Status::Improved | Status::Ongoing), ..)
            if before > 0.0 && (status == Status::Improved || now >= 2.0 * before) =>
        {
            format!("{} → {} a run", amount(before), amount(now))
        }
        (Status::New, ..) if entry.finding.muted.is_some() => "muted".into(),
        _ => String::new(),
    }
}

pub fn status_look(status: Status) -> (&'static str, Tone) {
    match status {
        Status::New => ("new", Tone::Doubt),
        Status::Ongoing => ("ongoing", Tone::Neutral),
        Status::Regressed => ("regressed", Tone::Bad),
        Status::Improved => ("improved", Tone::Good),
        Status::Fixed => ("fixed", Tone::Good),
        Status::TooEarly => ("too-early", Tone::Neutral),
        Status::Muted => ("muted", Tone::Neutral),
    }
}
