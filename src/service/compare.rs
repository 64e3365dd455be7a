//! Two versions, side by side.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::error::QuestionError;
use super::front::Service;
use super::questions::CompareQuestion;
use super::wording::distinct_names;
use crate::analysis::Summary;
use crate::analysis::compare::{Comparison, Settings, compare};
use crate::query::Filter;

impl Service {
    pub fn compare(&self, question: &CompareQuestion) -> Result<Comparison> {
        let filter = &question.filter;
        let runs = self.read_runs(&Filter { harness_version: None, ..filter.clone() })?;
        let mut baseline = self.runs_of_version(&runs, &question.baseline, filter)?;
        let mut candidate = self.runs_of_version(&runs, &question.candidate, filter)?;

        let mut warnings = Vec::new();
        warnings.extend(self.keep_one_agent(&mut baseline, &mut candidate)?);
        if question.baseline == question.candidate {
            warnings.push(format!("Both sides are the same runs, those of {}.", question.baseline));
        }
        let settings = Settings {
            detectors: self.detectors(),
            margins: self.config().compare,
            prices: &self.config().prices,
            mutes: &self.mutes()?,
            aim: None,
        };
        let mut comparison = compare(&baseline, &candidate, settings);
        for side in [&comparison.baseline, &comparison.candidate] {
            if side.compared_runs == 0 {
                bail!(QuestionError::NotFound(format!(
                    "no run of {} has ended yet; try again when one has",
                    side.harness_version
                )));
            }
        }
        comparison.warnings.splice(..0, warnings);
        Ok(comparison)
    }

    /// It is an error if there is none. `runs` are those that pass `filter`.
    fn runs_of_version<'a>(
        &self,
        runs: &'a [Summary],
        version: &str,
        filter: &Filter,
    ) -> Result<Vec<&'a Summary>> {
        let of_version: Vec<&Summary> =
            runs.iter().filter(|run| run.totals.harness_version == version).collect();
        if of_version.is_empty() {
            let why =
                self.explain_no_runs(&Filter { harness_version: Some(version.into()), ..filter.clone() })?;
            bail!(QuestionError::NotFound(format!("cannot compare {version}: {why}")));
        }
        Ok(of_version)
    }

    /// Agents may share labels such as `v1`, and a mix of agents compares nothing. So where a side has several, this
    /// keeps the one agent that both sides have, or the one that the settings name. Gives a warning, if one is due.
    fn keep_one_agent<'a>(
        &self,
        baseline: &mut Vec<&'a Summary>,
        candidate: &mut Vec<&'a Summary>,
    ) -> Result<Option<String>> {
        let baseline_agents = agents_of(baseline);
        let candidate_agents = agents_of(candidate);
        let all = distinct_names(baseline_agents.union(&candidate_agents).copied());
        if baseline_agents.len() == 1 && candidate_agents.len() == 1 {
            if baseline_agents == candidate_agents {
                return Ok(None);
            }
            return Ok(Some(format!("The two versions belong to different agents: {all}.")));
        }
        let shared: Vec<&str> = baseline_agents.intersection(&candidate_agents).copied().collect();
        let agent = match self.config().agent.as_deref() {
            Some(configured) if shared.contains(&configured) => configured,
            _ if shared.len() == 1 => shared[0],
            _ => bail!(QuestionError::Ambiguous(format!(
                "several agents have runs under these versions: {all}; choose one with --agent"
            ))),
        };
        baseline.retain(|run| run.totals.agent == agent);
        candidate.retain(|run| run.totals.agent == agent);
        Ok(Some(format!("Several agents have runs under these versions ({all}); only {agent} is compared.")))
    }
}

fn agents_of<'a>(runs: &[&'a Summary]) -> BTreeSet<&'a str> {
    // Most runs are of the same agent as the one before, and need not be looked up.
    let stretches = runs.chunk_by(|a, b| a.totals.agent == b.totals.agent);
    stretches.map(|stretch| stretch[0].totals.agent.as_str()).collect()
}
