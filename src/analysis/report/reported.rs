//! The findings that a report lists, each with how it stands.

use anyhow::Result;
use serde::Serialize;

use super::status::{Status, StatusDetails};
use super::trends::Trends;
use crate::analysis::findings::{Finding, Share};
use crate::tables::rollup::{AgentKey, Rollup};

/// A finding as counted in the period, and how it stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReportedFinding {
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(flatten)]
    pub details: StatusDetails,
    /// In the period before.
    pub previous: Share,
    /// Its rate on each of the report's days.
    pub daily_rates: Vec<Option<f64>>,
}

pub fn reported(
    findings: impl Iterator<Item = (Finding, StatusDetails)>,
    previous: &Rollup,
    trends: &Trends,
) -> Result<Vec<ReportedFinding>> {
    let previous_hits = previous.findings_by::<()>()?;
    let previous_kinds = previous.kinds_by::<AgentKey>()?;
    let complete = |(finding, mut details): (Finding, StatusDetails)| {
        if finding.muted.is_some() && details.status != Status::New {
            details.status = Status::Muted;
        }
        let hits = previous_hits.get_or_zero(&finding.id, &());
        let kind = previous_kinds.get_or_zero(&AgentKey { agent: finding.agent.clone() }, &finding.kind);
        ReportedFinding {
            details,
            previous: Share::new(hits.runs, kind.eligible_runs, hits.occurrences),
            daily_rates: trends.daily_rates(&finding),
            finding,
        }
    };
    Ok(findings.map(complete).collect())
}
