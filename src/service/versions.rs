//! Which agents and versions the store knows, and why a filter selects no runs.

use std::cmp::Reverse;

use anyhow::{Result, bail};

use super::answers::versions::VersionList;
use super::error::QuestionError;
use super::front::Service;
use super::wording::{distinct_names, moment};
use crate::analysis::versions::versions;
use crate::query::{Filter, time_of};
use crate::tables::rollup::{Rollup, RunCounts, VersionKey};

impl Service {
    /// The versions that have runs which pass the filter. Its times are ignored.
    pub fn versions(&self, filter: &Filter) -> Result<VersionList> {
        let filter = filter.at_any_time();
        let (rollup, notes) = match filter.query {
            Some(_) => self.rollup_of_query(&filter, &[])?,
            None => (self.all_time()?.select(&filter), Vec::new()),
        };
        let versions = versions(&rollup)?;
        if versions.is_empty() {
            self.check_names(&filter)?;
        }
        Ok(VersionList { versions, notes })
    }

    /// Why the filter holds no runs. An empty store and an unknown agent or version are errors; a stretch
    /// of time without runs gets a note.
    pub fn explain_no_runs(&self, filter: &Filter) -> Result<String> {
        let versions = self.versions_named_by(filter, &self.all_time()?)?;
        if let Some(query) = &filter.query {
            return Ok(format!("no stored run matches {query}"));
        }
        let oldest = time_of(versions.iter().map(|(_, runs)| runs.first_start_ns).min().unwrap_or(0));
        let newest = time_of(versions.iter().map(|(_, runs)| runs.last_start_ns).max().unwrap_or(0));
        let is_selected = |time| {
            filter.since.is_none_or(|since| time >= since) && filter.until.is_none_or(|until| time < until)
        };
        let why = if is_selected(oldest) || is_selected(newest) {
            "the selected runs have been pruned, and only `report` and `metrics` still count them"
        } else {
            "no stored run started in the selected time"
        };
        let whose = match (&filter.agent, &filter.harness_version) {
            (Some(agent), Some(version)) => format!("for {agent} {version}, "),
            (Some(name), None) | (None, Some(name)) => format!("for {name}, "),
            (None, None) => String::new(),
        };
        Ok(format!(
            "{whose}{why}; the newest run started at {}, and the oldest at {}",
            moment(newest),
            moment(oldest)
        ))
    }

    /// For a filter that selected no runs: a misspelt agent or version must not pass for one without faults.
    /// A filter that names neither always passes, also on an empty store.
    pub(super) fn check_names(&self, filter: &Filter) -> Result<()> {
        if filter.agent.is_some() || filter.harness_version.is_some() {
            self.versions_named_by(filter, &self.all_time()?)?;
        }
        Ok(())
    }

    fn all_time(&self) -> Result<Rollup> {
        Ok(self.rollup(&[])?.with_pruned_runs())
    }

    /// The versions that fit the filter's agent and version. If there is none, the error says what the store has instead.
    pub(super) fn versions_named_by(
        &self,
        filter: &Filter,
        all_time: &Rollup,
    ) -> Result<Vec<(VersionKey, RunCounts)>> {
        let mut versions = Vec::from_iter(all_time.runs_by::<VersionKey, RunCounts>()?);
        if versions.is_empty() {
            bail!(QuestionError::NotFound(format!(
                "the store {} holds no runs; add traces with `tracemend import FILE` or `tracemend serve`, or try `tracemend demo`. \
                 If you did, none of their spans is an agent's, a model's or a tool's: see `tracemend doctor`",
                self.location()
            )));
        }
        if let Some(agent) = &filter.agent {
            if !versions.iter().any(|(key, _)| key.agent == agent) {
                let known = distinct_names(versions.iter().map(|(key, _)| key.agent.as_str()));
                bail!(QuestionError::NotFound(format!(
                    "no run is of the agent {agent:?}; the store has {known}"
                )));
            }
            versions.retain(|(key, _)| key.agent == agent);
        }
        if let Some(version) = &filter.harness_version {
            if !versions.iter().any(|(key, _)| key.harness_version == version) {
                versions.sort_by_key(|(_, runs)| Reverse(runs.last_start_ns));
                let known = distinct_names(versions.iter().map(|(key, _)| key.harness_version.as_str()));
                let of_agent = filter.agent.as_ref().map(|agent| format!(" of {agent}")).unwrap_or_default();
                bail!(QuestionError::NotFound(format!(
                    "no run{of_agent} has the harness version {version:?}; give one of {known}"
                )));
            }
            versions.retain(|(key, _)| key.harness_version == version);
        }
        Ok(versions)
    }
}
