//! Two versions, side by side.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use polars::prelude::{DataFrame, IntoLazy, col, lit};

use super::error::QuestionError;
use super::front::Service;
use super::questions::CompareQuestion;
use super::wording::distinct_names;
use crate::analysis::compare::{CompareSettings, Comparison, columns_to_compare, compare};
use crate::query::Filter;
use crate::tables::values_of;
use crate::text::Name;

impl Service {
    pub fn compare(&self, question: &CompareQuestion) -> Result<Comparison> {
        let filter = &question.filter;
        let tables =
            self.select(&filter.of_any_version())?.load(&columns_to_compare(&self.config().prices))?;
        self.stop_if_cancelled()?;
        let mut sides = [
            self.runs_of_version(&tables.runs, &question.baseline, filter)?,
            self.runs_of_version(&tables.runs, &question.candidate, filter)?,
        ];

        let mut warnings = Vec::new();
        warnings.extend(self.keep_one_agent(&mut sides)?);
        if question.baseline == question.candidate {
            warnings.push(format!("Both sides are the same runs, those of {}.", question.baseline));
        }
        let settings = CompareSettings {
            detectors: self.detectors(),
            margins: self.config().compare,
            prices: &self.config().prices,
            mutes: &self.mutes()?,
            target_metric: None,
        };
        let mut comparison = compare(&tables, &sides, settings)?;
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
    fn runs_of_version(&self, runs: &DataFrame, version: &str, filter: &Filter) -> Result<DataFrame> {
        let of_version = rows_with(runs, "harness_version", version)?;
        if of_version.height() == 0 {
            let why =
                self.explain_no_runs(&Filter { harness_version: Some(version.into()), ..filter.clone() })?;
            bail!(QuestionError::NotFound(format!("cannot compare {version}: {why}")));
        }
        Ok(of_version)
    }

    /// Agents may share labels such as `v1`, and a mix of agents compares nothing. So where a side has several, this
    /// keeps the one agent that both sides have, or the one that the settings name. Gives a warning, if one is due.
    fn keep_one_agent(&self, sides: &mut [DataFrame; 2]) -> Result<Option<String>> {
        let baseline_agents = agents_of(&sides[0])?;
        let candidate_agents = agents_of(&sides[1])?;
        let all = distinct_names(baseline_agents.union(&candidate_agents).map(Name::as_str));
        if baseline_agents.len() == 1 && candidate_agents.len() == 1 {
            if baseline_agents == candidate_agents {
                return Ok(None);
            }
            return Ok(Some(format!("The two versions belong to different agents: {all}.")));
        }
        let shared: Vec<&str> = baseline_agents.intersection(&candidate_agents).map(Name::as_str).collect();
        let agent = match self.config().agent.as_deref() {
            Some(configured) if shared.contains(&configured) => configured,
            _ if shared.len() == 1 => shared[0],
            _ => bail!(QuestionError::Ambiguous(format!(
                "several agents have runs under these versions: {all}; choose one with --agent"
            ))),
        };
        for runs in sides {
            *runs = rows_with(runs, "agent", agent)?;
        }
        Ok(Some(format!("Several agents have runs under these versions ({all}); only {agent} is compared.")))
    }
}

fn rows_with(runs: &DataFrame, column: &str, value: &str) -> Result<DataFrame> {
    Ok(runs.clone().lazy().filter(col(column).eq(lit(value))).collect()?)
}

fn agents_of(runs: &DataFrame) -> Result<BTreeSet<Name>> {
    // Nearly always all runs have one agent, so only the names that differ from the first are hashed.
    let others = col("agent").filter(col("agent").neq(col("agent").first())).unique();
    let others = runs.clone().lazy().select([others]).collect()?;
    let mut agents = BTreeSet::from_iter(values_of(&runs.head(Some(1)), "agent")?);
    agents.extend(values_of::<Name>(&others, "agent")?);
    Ok(agents)
}
