//! A release.

use super::values::{each, json_name, rfc3339};
use crate::analysis::compare::Change;
use crate::analysis::releases::{Release, ReleaseComparison};
use crate::server::proto;

impl From<Release> for proto::Release {
    fn from(release: Release) -> Self {
        Self {
            agent: release.agent.into(),
            harness_version: release.harness_version.into(),
            began_at: rfc3339(release.began_at),
            runs: release.runs,
            summary: release.summary,
            comparison: release.comparison.map(Into::into),
            notes: release.notes,
        }
    }
}

impl From<ReleaseComparison> for proto::ReleaseComparison {
    fn from(comparison: ReleaseComparison) -> Self {
        Self {
            baseline_ran: json_name(comparison.baseline_ran),
            baseline: Some(comparison.baseline.into()),
            candidate: Some(comparison.candidate.into()),
            share: comparison.share,
            changes: each(comparison.changes),
            metrics: each(comparison.metrics),
        }
    }
}

impl From<Change> for proto::Change {
    fn from(change: Change) -> Self {
        Self { what: change.what.into(), baseline: change.baseline, candidate: change.candidate }
    }
}
