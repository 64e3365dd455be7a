//! Every read of stored traces that `improve` makes, from the evidence's store or from the user's.

use anyhow::Result;

use crate::analysis::Summary;
use crate::analysis::day::Day;
use crate::analysis::findings::{Finding, MIN_RUNS, find};
use crate::config::Config;
use crate::detect::Detectors;
use crate::query::{Filter, Query, SHORTEST_ID};
use crate::run::{Run, RunText, contents};
use crate::store::Store;

pub struct TraceReader {
    query: Query,
}

impl TraceReader {
    pub fn new(store: &Store, config: Config) -> Result<Self> {
        Ok(Self { query: Query::new(store.clone(), config)? })
    }

    /// Works everything out from the spans, so that a changed cache cannot sway a decision.
    pub fn uncached(store: &Store, config: Config) -> Result<Self> {
        Ok(Self { query: Query::new(store.clone(), config)?.uncached() })
    }

    /// Opens what `--store` names.
    pub fn open(location: &str, config: Config) -> Result<Self> {
        Ok(Self { query: Query::open(location, config)? })
    }

    pub fn detectors(&self) -> &Detectors {
        &self.query.detectors
    }

    /// Oldest first.
    pub fn runs(&self, filter: &Filter) -> Result<Vec<Summary>> {
        self.query.runs(filter)
    }

    pub fn all_runs(&self) -> Result<Vec<Summary>> {
        self.runs(&Filter::default())
    }

    pub fn days(&self) -> Result<Vec<Day>> {
        self.query.days()
    }

    /// One run with its texts: the input, the tool schemas, and each step's arguments and result.
    pub fn run_with_contents(&self, run_id: &str) -> Result<Option<(Run, RunText)>> {
        let Some(detail) = self.query.run(run_id)? else { return Ok(None) };
        let contents = contents(&detail.run, &detail.records, &self.query.normaliser);
        Ok(Some((detail.run, contents)))
    }
}

/// The findings of these runs, costliest first. A hit in a single run is a finding too.
pub fn findings_in(runs: &[Summary], detectors: &Detectors, config: &Config) -> Vec<Finding> {
    find(runs, detectors, &config.mutes, 1).findings
}

/// The findings of the user's store, costliest first.
pub fn stored_findings(store: &str, config: &Config, filter: &Filter) -> Result<Vec<Finding>> {
    let traces = TraceReader::open(store, config.clone())?;
    Ok(findings_in(&traces.runs(filter)?, traces.detectors(), config))
}

/// The findings of the user's store whose id starts with `prefix`. A prefix that is too short matches none.
pub fn stored_findings_by_id(store: &str, config: &Config, prefix: &str) -> Result<Vec<Finding>> {
    let mut findings = stored_findings(store, config, &Filter::default())?;
    findings.retain(|finding| prefix.len() >= SHORTEST_ID && finding.id.starts_with(prefix));
    Ok(findings)
}

/// Whether enough runs show the finding for `tracemend findings` to list it by default.
pub fn recurs(finding: &Finding) -> bool {
    finding.share.runs >= MIN_RUNS
}
