//! A report.

use super::values::{each, json_name, rfc3339};
use crate::analysis::report::{AgentUsage, ReportedFinding, ScoreUsage, Usage};
use crate::server::proto;
use crate::service::Report;
use crate::tables::metric::COST;

impl From<Report> for proto::Report {
    fn from(report: Report) -> Self {
        Self {
            since: rfc3339(report.since),
            until: rfc3339(report.until),
            runs: report.runs,
            previous_runs: report.previous_runs,
            findings: each(report.findings),
            has_ended: report.has_ended,
            agents: each(report.agents),
            costs: Some(report.costs.into()),
            r#where: report.query,
            harness_version: report.harness_version,
            notes: report.notes,
            problems: each(report.problems),
            fixed: each(report.fixed),
            releases: each(report.releases),
            releases_left_out: report.releases_left_out,
            unknown_language_runs: report.unknown_language_runs,
        }
    }
}

impl From<ReportedFinding> for proto::Finding {
    fn from(entry: ReportedFinding) -> Self {
        Self { status: Some(json_name(entry.details.status)), ..entry.finding.into() }
    }
}

impl From<AgentUsage> for proto::AgentUsage {
    fn from(agent: AgentUsage) -> Self {
        let versions = agent.versions.into_iter().map(|version| proto::VersionUsage {
            harness_version: version.harness_version.into(),
            previous: Some(version.usage.previous.into()),
            current: Some(version.usage.current.into()),
            scores: each(version.usage.scores),
        });
        Self {
            agent: agent.agent.into(),
            previous: Some(agent.usage.previous.into()),
            current: Some(agent.usage.current.into()),
            scores: each(agent.usage.scores),
            versions: versions.collect(),
        }
    }
}

impl From<Usage> for proto::Usage {
    fn from(usage: Usage) -> Self {
        Self { runs: usage.runs, cost: usage.metric(COST).mean }
    }
}

impl From<ScoreUsage> for proto::ScoreUsage {
    fn from(score: ScoreUsage) -> Self {
        let [previous, current] = [score.previous, score.current]
            .map(|period| Some(proto::ScoreMean { runs: period.runs, mean: period.mean }));
        Self { name: score.name.into(), previous, current }
    }
}
