//! Findings.

use super::values::{each, json_name, rfc3339};
use crate::analysis::findings::{Finding, VersionShare};
use crate::server::proto;
use crate::service::{FindingDetail, FindingList};

impl From<FindingList> for proto::FindingList {
    fn from(list: FindingList) -> Self {
        Self {
            findings: each(list.found.findings),
            runs: Some(list.found.runs),
            below_min_runs: Some(list.found.below_min_runs),
            left_out: list.left_out.map(|findings| findings as u64),
            costs: Some(list.found.costs.into()),
            notes: list.notes,
            problems: each(list.found.problems),
            problems_left_out: list.problems_left_out.map(|problems| problems as u64),
            fix: None,
        }
    }
}

impl From<FindingDetail> for proto::FindingList {
    fn from(detail: FindingDetail) -> Self {
        Self {
            findings: vec![detail.finding.into()],
            runs: None,
            below_min_runs: None,
            left_out: None,
            costs: Some(detail.costs.into()),
            notes: detail.notes,
            problems: each(detail.problems),
            problems_left_out: None,
            fix: detail.fix.map(|fix| proto::Fix {
                status: json_name(fix.status),
                version: fix.version.map(Into::into),
                summary: fix.summary,
            }),
        }
    }
}

impl From<Finding> for proto::Finding {
    fn from(finding: Finding) -> Self {
        Self {
            id: finding.id.into(),
            kind: finding.kind.into(),
            class: json_name(finding.class),
            agent: finding.agent.into(),
            subject: finding.subject.map(Into::into),
            runs: finding.share.runs,
            eligible_runs: finding.share.eligible_runs,
            occurrences: finding.share.occurrences,
            rate: finding.share.rate.rate,
            ci_low: finding.share.rate.ci_low,
            ci_high: finding.share.rate.ci_high,
            versions: each(finding.versions),
            examples: finding.examples,
            first_seen: rfc3339(finding.first_seen),
            last_seen: rfc3339(finding.last_seen),
            began_in: finding.began_in.into(),
            waste: Some(proto::Waste {
                calls: finding.waste.calls,
                tokens: finding.waste.tokens,
                duration_ms: finding.waste.duration_ms,
                runs_without_tokens: Some(finding.waste.runs_without_tokens),
                runs_without_duration: Some(finding.waste.runs_without_duration),
                runs_without_cost: Some(finding.waste.runs_without_cost),
                cost: finding.waste.cost,
            }),
            description: finding.description,
            suggested_edit: finding.suggested_edit,
            shown_with: finding.shown_with.map(Into::into),
            muted: finding.muted,
            status: None,
            concentration: each(finding.concentration),
            among_callers: finding.among_callers.map(Into::into),
            versions_left_out: (finding.versions_left_out > 0).then_some(finding.versions_left_out),
        }
    }
}

impl From<VersionShare> for proto::VersionShare {
    fn from(version: VersionShare) -> Self {
        Self {
            harness_version: version.harness_version.into(),
            runs: version.share.runs,
            eligible_runs: version.share.eligible_runs,
            occurrences: version.share.occurrences,
            rate: version.share.rate.rate,
            ci_low: version.share.rate.ci_low,
            ci_high: version.share.rate.ci_high,
        }
    }
}
