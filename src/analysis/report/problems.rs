//! The period's problems: how each stands, and their order.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::Serialize;

use super::reported::ReportedFinding;
use super::status::Status;
use crate::analysis::findings::{Attribution, Chains, Problem, problems_in};
use crate::stats::{self, ALPHA};
use crate::text::Name;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReportedProblem {
    #[serde(flatten)]
    pub problem: Problem,
    /// Mostly that of its cause; see [`status_of`].
    pub status: Status,
}

/// A problem that is gone, whether or not it was still seen in the period.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FixedProblem {
    pub finding: Name,
    pub symptoms: Vec<Name>,
}

/// `previous` are the chains of the period before.
pub fn with_statuses(
    problems: Vec<Problem>,
    findings: &[ReportedFinding],
    attribution: &Attribution,
    previous: &Chains,
) -> Vec<ReportedProblem> {
    let by_id: HashMap<&Name, &ReportedFinding> =
        findings.iter().map(|entry| (&entry.finding.id, entry)).collect();
    let level = level(problems.len());
    let with_status = |problem: Problem| ReportedProblem {
        status: status_of(
            &problem,
            by_id[&problem.finding],
            attribution.own_runs(&problem.finding, previous),
            level,
        ),
        problem,
    };
    problems.into_iter().map(with_status).collect()
}

/// Each problem gets three tests beyond those of its findings, and all share a fifth of the usual level.
fn level(problems: usize) -> f64 {
    ALPHA / 5.0 / (3 * problems.max(1)) as f64
}

/// A finding that is also a symptom rises and falls with its causes, so only its own runs tell how the problem stands.
/// And a steady fault has got worse if it harms more runs than it did.
fn status_of(
    problem: &Problem,
    cause: &ReportedFinding,
    (runs_before, harmed_before): (u64, u64),
    level: f64,
) -> Status {
    let (eligible_before, eligible) = (cause.previous.eligible_runs, cause.finding.share.eligible_runs);
    let has_risen = |before: u64, now: u64| {
        now * eligible_before > before * eligible
            && stats::fisher((before, eligible_before), (now, eligible)) < level
    };
    let is_also_symptom = problem.runs < cause.finding.share.runs || runs_before < cause.previous.runs;
    match cause.details.status {
        status @ (Status::New | Status::Fixed) => status,
        Status::Regressed if cause.details.came_back => Status::Regressed,
        _ if has_risen(harmed_before, problem.harmed_runs) => Status::Regressed,
        _ if !is_also_symptom => cause.details.status,
        _ if has_risen(runs_before, problem.runs) => Status::Regressed,
        _ => Status::Ongoing,
    }
}

/// Harm before waste. Within each, what is new or rising comes first. Call it once the runs have been examined: an outage
/// on the last day barely moves a week's rate, but shows as a rise within it.
pub fn rank_problems(problems: &mut [ReportedProblem]) {
    let level = level(problems.len());
    for entry in problems.iter_mut().filter(|entry| entry.status == Status::Ongoing) {
        if entry.problem.rise_p_value.is_some_and(|p_value| p_value < level) {
            entry.status = Status::Regressed;
        }
    }
    problems.sort_by_key(|ReportedProblem { problem, status }| {
        (
            Reverse((problem.harmed_runs > 0, matches!(status, Status::New | Status::Regressed))),
            problem.rank(),
        )
    });
}

/// `so_far` are the chains of all time, since a fixed finding may have none in the period.
pub fn fixed_problems(findings: &[ReportedFinding], so_far: &Chains) -> Vec<FixedProblem> {
    let fixed =
        || findings.iter().filter(|entry| entry.details.status == Status::Fixed).map(|entry| &entry.finding);
    let problems =
        problems_in(fixed(), so_far, &Attribution::among(fixed().map(|finding| finding.id.clone())));
    problems.into_iter().map(|Problem { finding, symptoms, .. }| FixedProblem { finding, symptoms }).collect()
}
