//! Making a report's parts agree. Statuses come from daily sums and releases from a comparison of two versions, and
//! either can mislead where the single runs tell more.

use foldhash::{HashMap, HashSet};

use crate::analysis::compare::Verdict;
use crate::analysis::concentration::{Segment, Versions};
use crate::analysis::findings::Problem;
use crate::analysis::releases::Release;
use crate::analysis::report::{Report, ReportedFinding, ReportedProblem, Status};
use crate::detect::compares_tasks;
use crate::tables::KIND_PREFIX;
use crate::text::Name;

pub fn reconcile(report: &mut Report) {
    drop_false_fixes(report);
    drop_fixes_by_majority(report);
    credit_fixes(report);
    let findings: HashMap<&Name, &ReportedFinding> =
        report.findings.iter().map(|entry| (&entry.finding.id, entry)).collect();
    for release in &mut report.releases {
        let problems = report.problems.iter().map(|entry| &entry.problem);
        let other_reason = problems
            .filter(|problem| findings[&problem.finding].finding.agent == release.agent)
            .filter(|problem| moves_with(release, problem, &findings))
            .find_map(|problem| other_reason(problem, &release.harness_version));
        if let Some(reason) = other_reason {
            let note = format!(
                "The change in findings may be no doing of {}'s: a problem of this period {reason}.",
                release.harness_version
            );
            release.summary = format!("{} {note}", release.summary);
            release.notes.push(note);
        }
    }
}

/// An error is not fixed if its tool was never called, or now fails in another way.
fn drop_false_fixes(report: &mut Report) {
    let is_news = |entry: &&ReportedFinding| matches!(entry.details.status, Status::New | Status::Regressed);
    let tool_of = |entry: &ReportedFinding| {
        Some((entry.finding.agent.clone(), Name::from(entry.finding.failing_tool()?)))
    };
    let failing_anew: HashSet<_> = report.findings.iter().filter(is_news).filter_map(tool_of).collect();
    let mut not_fixed = HashSet::default();
    for entry in report.findings.iter_mut().filter(|entry| entry.details.status == Status::Fixed) {
        let was_never_called =
            entry.finding.among_callers.as_ref().is_some_and(|callers| callers.calling_runs == 0);
        let has_stopped = entry.finding.share.runs == 0;
        if entry.finding.failing_tool().is_some() && was_never_called && has_stopped {
            entry.details.status = Status::TooEarly;
            entry.details.fixed_in = None;
        }
        if entry.details.status == Status::TooEarly
            || tool_of(entry).is_some_and(|tool| failing_anew.contains(&tool))
        {
            not_fixed.insert(entry.finding.id.clone());
        }
    }
    report.fixed.retain(|fixed| !not_fixed.contains(&fixed.finding));
}

/// A version that acts in a new way can outvote the old one, whose runs then have the hits. That is no fix.
fn drop_fixes_by_majority(report: &mut Report) {
    let mut outvoted = HashSet::default();
    for entry in report.findings.iter_mut().filter(|entry| compares_tasks(&entry.finding.kind)) {
        entry.details.fixed_in = None;
        outvoted.insert(entry.finding.id.clone());
    }
    report.fixed.retain(|fixed| !outvoted.contains(&fixed.finding));
}

/// A problem that a newer version no longer has needs no edit. But that version gets no credit if the problem had passed
/// before it.
fn credit_fixes(report: &mut Report) {
    let mut details: HashMap<_, _> =
        report.findings.iter_mut().map(|entry| (entry.finding.id.clone(), &mut entry.details)).collect();
    for ReportedProblem { problem, .. } in &mut report.problems {
        if problem.scope.as_ref().is_some_and(|scope| scope.ended_by_itself) {
            for id in problem.finding_ids() {
                if let Some(details) = details.get_mut(id) {
                    details.fixed_in = None;
                }
            }
        }
        let cause = &details[&problem.finding];
        match (&cause.fixed_in, cause.lingers) {
            (Some(version), true) => {
                problem.next_step = format!("Move the remaining traffic to {version} or later.")
            }
            (Some(version), false) => {
                problem.next_step = format!("Nothing, as long as {version} or a later version runs.")
            }
            (None, _) => {}
        }
    }
}

/// Whether the release is clearly better or worse on the problem's kind.
fn moves_with(release: &Release, problem: &Problem, findings: &HashMap<&Name, &ReportedFinding>) -> bool {
    let metrics = release.comparison.iter().flat_map(|comparison| &comparison.metrics);
    let mut moved = metrics.filter(|metric| matches!(metric.verdict, Some(Verdict::Worse | Verdict::Better)));
    moved
        .any(|metric| metric.name.strip_prefix(KIND_PREFIX) == Some(&findings[&problem.finding].finding.kind))
}

/// What the problem goes by, if that is not the version.
fn other_reason(problem: &Problem, version: &Name) -> Option<String> {
    let scope = problem.scope.as_ref().filter(|_| problem.blamed_version() != Some(version))?;
    match (&scope.segment, &scope.versions) {
        (Some(Segment::Attribute { key, .. }), _) => Some(format!("goes by {key}")),
        (_, Versions::One { also_ran_without: true, .. }) => {
            Some("came or went while one and the same version ran".into())
        }
        (_, Versions::Several { .. }) if scope.since.is_some() => {
            Some("began at one time, and was seen under several versions".into())
        }
        _ => None,
    }
}
