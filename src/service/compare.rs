//! Two versions side by side, or two values of another field.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use foldhash::HashSet;
use polars::prelude::{DataFrame, IntoLazy, col, lit};

use super::error::QuestionError;
use super::front::Service;
use super::questions::CompareQuestion;
use super::wording::{counted, distinct_names};
use crate::analysis::compare::{CompareSettings, Comparison, columns_to_compare, compare};
use crate::detect::Detectors;
use crate::query::{Field, Filter, Test, ValueType, parse_field};
use crate::tables::{RunTables, values_of};
use crate::text::Name;

impl Service {
    pub fn compare(&self, question: &CompareQuestion) -> Result<Comparison> {
        let name = question.by.as_deref().unwrap_or("version").trim();
        let by = parse_field(name)?;
        let filter =
            if by == Field::VERSION { question.filter.of_any_version() } else { question.filter.clone() };
        let mut wanted = columns_to_compare();
        wanted.add_field(&by);
        let selection = self.select(&filter)?;
        let tables = selection.load(&wanted)?;
        self.stop_if_cancelled()?;

        let mut warnings = self.notes_on(&filter, &selection.gaps())?;
        let values = [question.baseline.as_str(), question.candidate.as_str()];
        let (mut sides, with_both) = split(&tables, &by, values, self.detectors())?;
        for (runs, value) in sides.iter().zip(values) {
            if runs.height() == 0 {
                let why = self.explain_no_side(&tables, (name, &by), value, with_both, &filter)?;
                bail!(QuestionError::NotFound(format!("cannot compare {value}: {why}")));
            }
        }
        if with_both > 0 {
            warnings.push(format!(
                "Left out {} with both {} and {}.",
                counted(with_both, "run"),
                values[0],
                values[1]
            ));
        }
        if by != Field::AGENT {
            warnings.extend(self.keep_one_agent(&mut sides)?);
        }
        if question.baseline == question.candidate {
            warnings.push(format!("Both sides are the same runs, those of {}.", question.baseline));
        }
        let settings = CompareSettings {
            detectors: self.detectors(),
            margins: self.config().compare,
            by: &by,
            mutes: &self.mutes()?,
            primary_metrics: &[],
        };
        let mut comparison = compare(&tables, &sides, settings)?;
        comparison.by = name.into();
        comparison.query = filter.query.as_ref().map(ToString::to_string);
        for (side, value) in [&mut comparison.baseline, &mut comparison.candidate].into_iter().zip(values) {
            side.value = value.into();
            if side.compared_runs == 0 {
                bail!(QuestionError::NotFound(format!(
                    "no run of {value} has ended yet; try again when one has"
                )));
            }
        }
        comparison.warnings.splice(..0, warnings);
        if question.with_diffs {
            comparison.diffs = self.diffs(&selection, &sides)?;
        }
        Ok(comparison)
    }

    /// Why no run has just this value. `tables` hold the runs that pass `filter`.
    fn explain_no_side(
        &self,
        tables: &RunTables,
        (name, by): (&str, &Field),
        value: &str,
        with_both: usize,
        filter: &Filter,
    ) -> Result<String> {
        if with_both > 0 {
            return Ok(format!("each of its runs has the other {name} too"));
        }
        if *by == Field::VERSION {
            return self.explain_no_runs(&Filter { harness_version: Some(value.into()), ..filter.clone() });
        }
        if tables.runs.height() == 0 {
            return self.explain_no_runs(filter);
        }
        if let Some(why) = self.missing_key(by, filter)? {
            return Ok(why);
        }
        let selected = HashSet::<u32>::from_iter(values_of(&tables.runs, "run")?);
        let mut known = BTreeSet::new();
        tables.each_value(by, &Vec::from_iter(self.kinds()), |run, value| {
            known.extend(selected.contains(&run).then(|| value.to_string()));
        })?;
        if known.is_empty() {
            return Ok(format!("none of the runs shows its {name}"));
        }
        Ok(format!(
            "none of the runs has that {name}; they have {}",
            distinct_names(known.iter().map(String::as_str))
        ))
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
            return Ok(Some(format!("The two sides belong to different agents: {all}.")));
        }
        let shared: Vec<&str> = baseline_agents.intersection(&candidate_agents).map(Name::as_str).collect();
        let agent = match self.config().agent.as_deref() {
            Some(configured) if shared.contains(&configured) => configured,
            _ if shared.len() == 1 => shared[0],
            _ => bail!(QuestionError::Ambiguous(format!(
                "several agents have runs on these two sides: {all}; choose one with --agent"
            ))),
        };
        for runs in sides {
            *runs = rows_with(runs, "agent", agent)?;
        }
        Ok(Some(format!("Several agents have runs on these two sides ({all}); only {agent} is compared.")))
    }
}

/// The runs that have the one value, and those that have the other. A run that has both, as when it called two models,
/// is on neither side; their number comes second.
fn split(
    tables: &RunTables,
    by: &Field,
    values: [&str; 2],
    detectors: &Detectors,
) -> Result<([DataFrame; 2], usize)> {
    if let Field::Column(column, ValueType::Text) = by {
        return Ok((
            [rows_with(&tables.runs, column, values[0])?, rows_with(&tables.runs, column, values[1])?],
            0,
        ));
    }
    let tests = values.map(Test::equals);
    let mut having = [HashSet::default(), HashSet::default()];
    tables.each_value(by, &Vec::from_iter(detectors.kinds()), |run, value| {
        for (test, runs) in tests.iter().zip(&mut having) {
            runs.extend((test.holds_for(&value) == Some(true)).then_some(run));
        }
    })?;
    let runs = values_of::<u32>(&tables.runs, "run")?;
    let has_both = |run: &u32| values[0] != values[1] && having.iter().all(|side| side.contains(run));
    let [baseline, candidate] = having.each_ref().map(|side| {
        tables.runs.filter(&runs.iter().map(|run| side.contains(run) && !has_both(run)).collect())
    });
    Ok(([baseline?, candidate?], runs.iter().filter(|run| has_both(run)).count()))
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
