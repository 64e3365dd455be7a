//! Every read of stored traces that `improve` makes, from the evidence's store or from the user's.

use anyhow::Result;

use crate::analysis::findings::{Finding, Findings, MIN_RUNS, find};
use crate::analysis::metrics::{Family, families};
use crate::config::Config;
use crate::detect::Detectors;
use crate::query::Filter;
use crate::run::{Run, RunText, contents};
use crate::store::Store;
use crate::tables::{SHORTEST_ID, Summary, Tables};

pub struct TraceReader {
    pub(super) tables: Tables,
}

impl TraceReader {
    pub fn new(store: &Store, config: Config) -> Result<Self> {
        Ok(Self { tables: Tables::new(store.clone(), config)? })
    }

    /// Works everything out from the spans, so that a changed cache cannot sway a decision.
    pub fn uncached(store: &Store, config: Config) -> Result<Self> {
        Ok(Self { tables: Tables::new(store.clone(), config)?.uncached() })
    }

    /// Opens what `--store` names.
    pub fn open(location: &str, config: Config) -> Result<Self> {
        Ok(Self { tables: Tables::open(location, config)? })
    }

    pub fn detectors(&self) -> &Detectors {
        &self.tables.detectors
    }

    /// Oldest first.
    pub fn runs(&self, filter: &Filter) -> Result<Vec<Summary>> {
        self.tables.select(filter)?.summaries()
    }

    pub fn all_runs(&self) -> Result<Vec<Summary>> {
        self.runs(&Filter::default())
    }

    pub fn metrics(&self) -> Result<Vec<Family>> {
        families(&self.tables.rollup(&[])?.with_pruned_runs(), self.detectors().currency.as_deref())
    }

    /// One run with its texts: the input, the tool schemas, and each step's arguments and result.
    pub fn run_with_contents(&self, run_id: &str) -> Result<Option<(Run, RunText)>> {
        let Some(detail) = self.tables.run(run_id)? else { return Ok(None) };
        let contents = contents(&detail.run, &detail.records, &self.tables.normaliser);
        Ok(Some((detail.run, contents)))
    }
}

/// The findings of these runs, costliest first. A hit in a single run is a finding too.
pub fn findings_in(runs: &[Summary], detectors: &Detectors, config: &Config) -> Result<Vec<Finding>> {
    Ok(find(runs, detectors, &config.mutes.holding_today(), 1)?.findings)
}

/// The findings of the user's store, costliest first.
pub fn stored_findings(store: &str, config: &Config, filter: &Filter) -> Result<Vec<Finding>> {
    let traces = TraceReader::open(store, config.clone())?;
    let runs = match filter.query {
        Some(_) => traces.tables.select(filter)?.rollup(&filter.times())?,
        None => traces.tables.rollup(&filter.times())?.stored_runs().select(filter),
    };
    Ok(Findings::of(&runs, &runs, traces.detectors(), &config.mutes.holding_today(), 1)?.findings)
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
