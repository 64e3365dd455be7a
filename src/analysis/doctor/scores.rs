//! The scores that look like an outcome, and that the settings do not declare as one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use polars::prelude::*;

use super::gaps::FoundGap;
use crate::detect::Detectors;
use crate::query::Field;
use crate::tables::joins::rows_of_runs;
use crate::tables::{Row, RunTables, columns, run_id, values_of};
use crate::text::Name;
use crate::value::PlainValue;

/// Labels that are bad news under any name.
const FAILING_LABELS: &[&str] = &[
    "bad",
    "dislike",
    "down",
    "fail",
    "failed",
    "incorrect",
    "negative",
    "thumbs_down",
    "unhelpful",
    "wrong",
    "👎",
];
/// Under a name with one of these in it, 1 is bad news.
const HARMS: &[&str] =
    &["error", "fail", "hallucinat", "harm", "inject", "leak", "refus", "toxic", "unsafe", "violat"];
/// A score with more distinct labels than this is a category, or free text.
const MAX_OUTCOME_LABELS: usize = 3;
/// Only this many names are looked at. A name may hold an id.
const MAX_SCORES: usize = 40;

#[derive(Default)]
struct AgentRun {
    run: u32,
    agent: Name,
    run_id: Name,
    passed: Option<bool>,
}

columns!(AgentRun {
    "run" => run,
    "agent" => agent,
    "run_id" => run_id,
    "passed" => passed,
});

fn by_agent<'a>(runs: impl Iterator<Item = &'a AgentRun>) -> BTreeMap<&'a Name, Vec<&'a AgentRun>> {
    let mut by_agent = BTreeMap::<_, Vec<_>>::new();
    for run in runs {
        by_agent.entry(&run.agent).or_default().push(run);
    }
    by_agent
}

/// For each agent and such score, in the runs that have no outcome.
pub fn undeclared_outcomes(tables: &RunTables, detectors: &Detectors) -> Result<Vec<(Name, FoundGap)>> {
    let names = BTreeSet::<Name>::from_iter(values_of(&tables.scores, "score")?);
    let scored = rows_of_runs(&tables.runs, &tables.scores)?.lazy().with_column(run_id());
    let runs = AgentRun::from_frame(&scored.collect()?)?;
    let mut gaps = Vec::new();
    for name in names.into_iter().filter(|name| !detectors.scores.0.contains_key(name)).take(MAX_SCORES) {
        let mut values = HashMap::default();
        tables.each_value(&Field::Score(name.clone()), &[], |run, value| drop(values.insert(run, value)))?;
        for (agent, mut runs) in by_agent(runs.iter().filter(|run| values.contains_key(&run.run))) {
            let distinct: HashSet<&PlainValue> = runs.iter().map(|run| &values[&run.run]).collect();
            runs.retain(|run| run.passed.is_none());
            if let Some((meaning, settings)) = declaration(&name, &distinct).filter(|_| !runs.is_empty()) {
                let says = format!(
                    "The score {name} looks like an outcome. It is not declared, so these runs have none."
                );
                let fix = format!(
                    "If {meaning}, put `scores.{} = {{ {settings} }}` at the top of tracemend.toml.",
                    toml_key(&name)
                );
                let example = runs[runs.len() - 1].run_id.to_string();
                let gap =
                    FoundGap { name: "undeclared-score", runs: runs.len(), says, fixes: vec![fix], example };
                gaps.push((agent.clone(), gap));
            }
        }
    }
    Ok(gaps)
}

/// What its values seem to mean, and the settings that say so.
fn declaration(name: &str, values: &HashSet<&PlainValue>) -> Option<(String, String)> {
    let is_up_or_down =
        |value: &&PlainValue| value.as_number().is_some_and(|number| [-1.0, 0.0, 1.0].contains(&number));
    if values.iter().all(is_up_or_down) {
        let is_harm = HARMS.iter().any(|harm| name.to_lowercase().contains(harm));
        let (news, settings) = if is_harm {
            ("bad", "better = \"low\", fails_above = 0")
        } else {
            ("good", "better = \"high\", fails_below = 1")
        };
        return Some((format!("1 or true is {news} news"), settings.into()));
    }
    let labels = values.iter().map(ToString::to_string);
    let failing: BTreeSet<String> =
        labels.filter(|label| FAILING_LABELS.contains(&label.to_lowercase().as_str())).collect();
    if failing.is_empty() || values.len() > MAX_OUTCOME_LABELS {
        return None;
    }
    let meaning = format!("{} means that a run failed", Vec::from_iter(failing.iter().cloned()).join(" or "));
    Some((meaning, format!("better = \"high\", fails_on = {}", serde_json::json!(failing))))
}

fn toml_key(name: &str) -> String {
    toml_edit::Key::new(name).to_string()
}
