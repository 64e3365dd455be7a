//! The list of runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::column::columns;
use super::costs;
use super::escape::escape_controls;
use super::number::{UNKNOWN, count, counted, duration, known, money};
use super::terminal::{DIM, table};
use crate::service::wording::clip;
use crate::service::{RunList, RunRow};
use crate::text::Name;
use crate::value::PlainValue;

const HEADINGS: [&str; 17] = [
    "run",
    ">risk",
    "started (UTC)",
    "agent",
    "version",
    "task",
    "user",
    "outcome",
    ">model calls",
    ">tool calls",
    ">tokens",
    ">cost",
    ">time",
    "scores",
    "attributes",
    "request",
    "findings",
];
/// These columns are left out when no listed run has a value for them.
const OPTIONAL_HEADINGS: [&str; 6] = [">risk", "task", "user", "scores", "attributes", "request"];

const SCORES_CHARS: usize = 48;
const REQUEST_CHARS: usize = 40;
/// The table shows this many attributes.
const MOST_ATTRIBUTES: usize = 2;
/// A list says how well risk was learned for this many models.
const MOST_RISK_MODELS: usize = 5;

pub fn text(list: &RunList) -> String {
    if list.total == Some(0) {
        return "No run matches.\n".into();
    }
    let has_risks = list.runs.iter().any(|run| run.risk().is_some());
    let first = match list.risk_models {
        Some(_) if has_risks => "riskiest",
        Some(_) => "first",
        None => "newest",
    };
    let extent = match list.total {
        Some(total) if list.runs.len() == total => format!("{}.", counted(total, "run")),
        Some(total) => {
            format!(
                "The {first} {} of {}; --limit lists more.",
                count(list.runs.len()),
                counted(total, "run")
            )
        }
        None => format!("The newest {} that match; --limit searches further back.", count(list.runs.len())),
    };
    let keys = telling_attributes(&list.runs);
    let rows: Vec<Vec<String>> = list.runs.iter().map(|run| cells(run, &keys)).collect();
    let has_value = |at: usize| rows.iter().any(|row| !["", UNKNOWN].contains(&row[at].as_str()));
    let shown: Vec<usize> = (0..HEADINGS.len())
        .filter(|&at| has_value(at) || !OPTIONAL_HEADINGS.contains(&HEADINGS[at]))
        .collect();
    let attributes_heading = keys.iter().map(|key| clip(key, 20)).collect::<Vec<_>>().join(", ");
    let heading = |at: &usize| {
        if HEADINGS[*at] == "attributes" {
            format!("attr. {attributes_heading}")
        } else {
            HEADINGS[*at].into()
        }
    };
    let headings: Vec<String> = shown.iter().map(heading).collect();
    let table = table(
        &columns(&Vec::from_iter(headings.iter().map(String::as_str))),
        rows.iter().map(|row| shown.iter().map(|&at| row[at].clone()).collect()),
    );
    let table = if has_risks { with_reasons(&table, &list.runs) } else { table };
    let on_risk: String =
        risk_notes(list).iter().map(|note| format!("{}\n", escape_controls(note))).collect();
    let mut notes = vec![format!("{extent} Open one with: tracemend show RUN")];
    notes.extend(costs::notes(&list.costs, list.runs.iter().any(|run| run.cost.is_some())));
    let notes: String = notes.iter().map(|note| format!("{DIM}{}{DIM:#}\n", escape_controls(note))).collect();
    format!("{table}\n{on_risk}{notes}")
}

/// Puts each run's reasons under its row, since the table is too wide to hold them.
fn with_reasons(table: &str, runs: &[RunRow]) -> String {
    let mut lines = table.lines();
    let mut text = format!("{}\n", lines.next().unwrap_or_default());
    for (row, run) in lines.zip(runs) {
        text += &format!("{row}\n");
        for reason in run.risk_reasons() {
            text += &format!("    {DIM}{}{DIM:#}\n", escape_controls(reason));
        }
    }
    text
}

/// How far the list's risks can be trusted, or why it has none. Nothing unless it is sorted by risk.
pub fn risk_notes(list: &RunList) -> Vec<String> {
    let Some(models) = &list.risk_models else { return Vec::new() };
    let mut notes: Vec<String> =
        models.iter().take(MOST_RISK_MODELS).map(|model| model.summary.clone()).collect();
    if models.len() > MOST_RISK_MODELS {
        notes.push("Select one agent to see how well risk was learned for it.".into());
    }
    if list.runs.iter().any(|run| run.risk().is_none()) {
        notes.push("Runs without a risk are ordered by how many kinds of failure the detectors found, and then newest first.".into());
    }
    notes
}

pub fn risk(run: &RunRow) -> String {
    known(run.risk().map(|risk| format!("{risk:.2}")))
}

/// The keys that sort these runs into a few groups, as a tier or a region does. One that is the same in all runs tells
/// nothing, and one that differs in each is an id.
pub fn telling_attributes<'a>(runs: impl IntoIterator<Item = &'a RunRow>) -> Vec<&'a Name> {
    let runs = Vec::from_iter(runs);
    let mut values = BTreeMap::<&Name, Vec<&PlainValue>>::new();
    for (key, value) in runs.iter().flat_map(|run| &run.attributes) {
        values.entry(key).or_default().push(value);
    }
    let mut telling = Vec::new();
    for (key, values) in values {
        let distinct = HashSet::from_iter(&values).len();
        if distinct * 2 <= values.len() && (distinct > 1 || values.len() < runs.len()) {
            telling.push((Reverse(values.len()), distinct, key));
        }
    }
    telling.sort_unstable();
    telling.into_iter().take(MOST_ATTRIBUTES).map(|(.., key)| key).collect()
}

fn cells(run: &RunRow, attribute_keys: &[&Name]) -> Vec<String> {
    let attribute = |key: &&Name| clip(&known(run.attributes.get(*key)), 20).into_owned();
    vec![
        run.short_id.as_ref().unwrap_or(&run.run_id).clone(),
        risk(run),
        run.started_at.format("%Y-%m-%d %H:%M").to_string(),
        clip(&run.agent, 24).into(),
        clip(&run.harness_version, 48).into(),
        known(run.task_id.as_ref().map(|task| clip(task, 32))),
        known(run.user_id.as_ref().map(|user| clip(user, 24))),
        outcome(run).into(),
        known(run.llm_calls),
        known(run.tool_calls),
        all_tokens(run),
        known(cost(run)),
        known(run.duration_ms.map(duration)),
        one_line(&scores(run), SCORES_CHARS),
        attribute_keys.iter().map(attribute).collect::<Vec<_>>().join(", "),
        run.request.as_deref().map(|request| one_line(request, REQUEST_CHARS)).unwrap_or_default(),
        run.findings.join(", "),
    ]
}

pub fn cost(run: &RunRow) -> Option<String> {
    run.cost.map(|cost| money(cost, run.currency.as_deref()))
}

/// `thumbs=0 "Wrong order", tone=kind`
fn scores(run: &RunRow) -> String {
    let score = |(name, value): (&Name, &PlainValue)| match run.comments.get(name) {
        Some(comment) => format!("{name}={value} \"{comment}\""),
        None => format!("{name}={value}"),
    };
    run.scores.iter().map(score).collect::<Vec<_>>().join(", ")
}

/// The start of a text, with each stretch of white space as one space.
pub fn one_line(text: &str, chars: usize) -> String {
    clip(&text.split_whitespace().take(chars).collect::<Vec<_>>().join(" "), chars).into_owned()
}

fn all_tokens(run: &RunRow) -> String {
    match (run.input_tokens, run.output_tokens) {
        (Some(input), Some(output)) => count(input.saturating_add(output)),
        (Some(part), None) | (None, Some(part)) => format!("at least {}", count(part)),
        (None, None) => UNKNOWN.into(),
    }
}

/// `passed` or `failed`; else how far an unfinished run has come.
pub fn outcome(run: &RunRow) -> &'static str {
    match (run.passed, run.state) {
        (Some(true), _) => "passed",
        (Some(false), _) => "failed",
        (None, "complete") => UNKNOWN,
        (None, state) => state,
    }
}

/// `1,200 → 85 tokens`; `None` if neither number is known.
pub fn tokens_in_and_out(input: Option<u64>, output: Option<u64>) -> Option<String> {
    if input.is_none() && output.is_none() {
        return None;
    }
    Some(format!("{} → {} tokens", known(input.map(count)), known(output.map(count))))
}
