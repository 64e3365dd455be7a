//! Problems, and where findings concentrate.

use super::values::{each, json_name};
use crate::analysis::concentration::Concentration;
use crate::analysis::findings::{Problem, ToolShare};
use crate::analysis::report::{FixedProblem, ReportedProblem};
use crate::server::proto;

impl From<Problem> for proto::FindingProblem {
    fn from(problem: Problem) -> Self {
        Self {
            finding: problem.finding.into(),
            symptoms: each(problem.symptoms),
            symptom_runs: problem.symptom_runs,
            runs: problem.runs,
            harmed_runs: problem.harmed_runs,
            harmed_users: problem.harmed_users,
            harmed_runs_without_user: problem.harmed_runs_without_user,
            concentration: each(problem.concentration),
            summary: problem.summary,
            details: problem.details,
            next_step: problem.next_step,
            example: problem.example,
            request: problem.request,
            error: problem.error,
            status: None,
        }
    }
}

impl From<ReportedProblem> for proto::FindingProblem {
    fn from(entry: ReportedProblem) -> Self {
        Self { status: Some(json_name(entry.status)), ..entry.problem.into() }
    }
}

impl From<FixedProblem> for proto::FixedProblem {
    fn from(fixed: FixedProblem) -> Self {
        Self { finding: fixed.finding.into(), symptoms: each(fixed.symptoms) }
    }
}

impl From<Concentration> for proto::Concentration {
    fn from(found: Concentration) -> Self {
        Self { r#where: found.query, runs: found.runs, share: found.share, others_share: found.others_share }
    }
}

impl From<ToolShare> for proto::ToolShare {
    fn from(share: ToolShare) -> Self {
        Self {
            tool: share.tool.into(),
            runs: share.runs,
            calling_runs: share.calling_runs,
            rate: share.rate.rate,
            ci_low: share.rate.ci_low,
            ci_high: share.rate.ci_high,
        }
    }
}
