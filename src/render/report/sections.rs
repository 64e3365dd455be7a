//! The report's opening: what is new, what came back, what was fixed, and what to do next.

use super::sentences::name;
use crate::analysis::report::{Report, ReportedFinding, Status};
use crate::render::findings::{self, FindingGroup};
use crate::render::layout::{Line, Look, Tone};
use crate::render::number::moment;
use crate::render::number::{count, counted};

/// The opening sections name this many problems each.
pub const MOST_ITEMS: usize = 5;
/// The last table, All findings, has this many at most.
pub const MOST_ROWS: usize = 200;
const NEXT_STEPS: usize = 3;

/// One of the report's opening questions, and the problems that answer it.
pub struct Section<'a> {
    pub heading: &'static str,
    pub tone: Tone,
    /// Each holds only findings with the section's status.
    pub problems: Vec<FindingGroup<'a, ReportedFinding>>,
    last_table_is_whole: bool,
}

/// The whole report in a sentence or two, with no text from traces.
pub fn summary(report: &Report) -> String {
    let only = report
        .query
        .as_ref()
        .map(|query| format!("Only runs that match {query} are counted. "))
        .unwrap_or_default();
    if report.runs == 0 {
        let newest = report.newest_run.map(|time| format!(" The newest run started at {}.", moment(time)));
        return format!("{only}There are no runs in this period.{}", newest.unwrap_or_default());
    }
    let with_status = |status| problems(report, |entry| entry.details.status == status).len();
    let (new, back, fixed) =
        (with_status(Status::New), with_status(Status::Regressed), with_status(Status::Fixed));
    format!(
        "{only}{}, against {} in the period before. Problems: {new} new, {back} back or worse, {fixed} fixed.",
        counted(report.runs, "run"),
        count(report.previous_runs)
    )
}

pub fn sections(report: &Report) -> [Section<'_>; 3] {
    let section = |heading, tone, status| Section {
        heading,
        tone,
        problems: problems(report, |entry| entry.details.status == status),
        last_table_is_whole: report.findings.len() <= MOST_ROWS,
    };
    [
        section("What is new", Tone::Doubt, Status::New),
        section("What came back or got worse", Tone::Bad, Status::Regressed),
        section("What was fixed", Tone::Good, Status::Fixed),
    ]
}

impl Section<'_> {
    /// Counts the problems after the first [`MOST_ITEMS`].
    pub fn more(&self) -> Option<Line> {
        if self.problems.len() <= MOST_ITEMS {
            return None;
        }
        let place = if self.last_table_is_whole { "under All findings" } else { "in the report's JSON" };
        Some(Line::of(format!("And {} more, {place}.", count(self.problems.len() - MOST_ITEMS)), Look::Dim))
    }
}

/// The problems among the findings that are not muted and that `keep` picks, costliest first.
pub fn problems(
    report: &Report,
    keep: impl Fn(&ReportedFinding) -> bool,
) -> Vec<FindingGroup<'_, ReportedFinding>> {
    let entries = report.findings.iter().filter(|entry| entry.finding.muted.is_none() && keep(entry));
    findings::group_by_steps(entries, |entry| &entry.finding)
}

/// It fired in the period, and either has no fix, or an older version without the fix still runs.
fn needs_action(entry: &ReportedFinding) -> bool {
    if entry.finding.share.runs == 0 {
        return false;
    }
    if entry.details.fixed_in.is_some() {
        entry.details.lingers
    } else {
        entry.details.status != Status::Fixed
    }
}

pub fn next_steps(report: &Report) -> Vec<Line> {
    let mut open: Vec<&ReportedFinding> =
        problems(report, needs_action).into_iter().map(|group| group.leader).collect();
    // First what came back, since its cause is recent. Then the rest, then what has a fix and needs only shipping.
    // Last comes a failed outcome, which names no cause. Within each, the costliest stays first.
    open.sort_by_key(|entry| {
        (
            entry.finding.is_outcome(),
            entry.details.fixed_in.is_some(),
            entry.details.status != Status::Regressed,
        )
    });
    let mut steps: Vec<Line> = open.into_iter().take(NEXT_STEPS).map(next_step).collect();
    if report.runs == 0 {
        steps.push(
            Line::from("Check that the agents still send traces, or choose a week that has runs with ")
                .with("--week", Look::Command)
                .plain("."),
        );
    } else if report.blind_spots.iter().any(|spot| spot.severe) {
        steps.push(
            Line::from("Make the traces show more: they hide much of what can go wrong. ")
                .then(findings::ask_doctor()),
        );
    } else if steps.is_empty() {
        steps.push("Nothing that the traces can show needs attention.".into());
    }
    steps
}

fn next_step(entry: &ReportedFinding) -> Line {
    let finding = &entry.finding;
    let step = name(entry).plain(": ");
    match (&entry.details.fixed_in, finding.examples.first()) {
        (Some(version), _) => step
            .plain("Move the remaining traffic to ")
            .with(version.as_str(), Look::Name)
            .plain(" or later."),
        (None, Some(run_id)) => step
            .plain(format!("{} See run ", finding.suggested_edit))
            .then(findings::example(finding, run_id))
            .plain("."),
        (None, None) => step.plain(&finding.suggested_edit),
    }
}
