//! Runs and groups as CSV for a spreadsheet, in which text stays text.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::render::escape::escape_controls;
use crate::service::{RunRow, Stats};
use crate::text::Name;
use crate::value::PlainValue;

/// A file is made in memory. `tracemend export` has no such limit.
pub const MOST_CSV_RUNS: usize = 100_000;
/// Of the scores, of their comments and of the attributes. The rarer ones share one last column, as JSON.
const MOST_KEYS: usize = 100;
/// Without it, Excel reads UTF-8 in the system's old encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

type Column = (&'static str, fn(&RunRow) -> String);

const COLUMNS: [Column; 19] = [
    ("run_id", |run| text(&run.run_id)),
    ("started_at_utc", |run| run.started_at.format("%Y-%m-%d %H:%M:%S").to_string()),
    ("request", |run| optional_text(run.request.as_deref())),
    ("passed", |run| number(run.passed)),
    ("findings", |run| text(&run.findings.join(" "))),
    ("agent", |run| text(&run.agent)),
    ("harness_version", |run| text(&run.harness_version)),
    ("task_id", |run| optional_text(run.task_id.as_deref())),
    ("user_id", |run| optional_text(run.user_id.as_deref())),
    ("conversation_id", |run| optional_text(run.conversation_id.as_deref())),
    ("state", |run| run.state.into()),
    ("llm_calls", |run| number(run.llm_calls)),
    ("tool_calls", |run| number(run.tool_calls)),
    ("tool_errors", |run| number(run.tool_errors)),
    ("input_tokens", |run| number(run.input_tokens)),
    ("output_tokens", |run| number(run.output_tokens)),
    ("duration_ms", |run| number(run.duration_ms)),
    ("cost", |run| number(run.cost)),
    ("currency", |run| optional_text(run.currency.as_deref().filter(|_| run.cost.is_some()))),
];

/// `runs` are in order of their start. The file has the newest first, as the list does.
pub fn runs_csv(runs: &[RunRow]) -> Result<Vec<u8>> {
    let mut uses = BTreeMap::<(&str, &Name), usize>::new();
    for (key, _) in runs.iter().flat_map(own_values) {
        *uses.entry(key).or_default() += 1;
    }
    let mut keys = Vec::from_iter(uses.keys().copied());
    keys.sort_by_key(|key| (Reverse(key.0), Reverse(uses[key])));
    let keys = Vec::from_iter(
        keys.chunk_by(|a, b| a.0 == b.0).flat_map(|of_prefix| of_prefix.iter().take(MOST_KEYS)),
    );
    let has_more = keys.len() < uses.len();

    let mut headings = Vec::from_iter(COLUMNS.map(|(heading, _)| heading.to_owned()));
    headings.extend(keys.iter().map(|(prefix, key)| text(&format!("{prefix}.{key}"))));
    headings.extend(has_more.then(|| "more".into()));
    let row = |run: &RunRow| {
        let mut own = BTreeMap::from_iter(own_values(run));
        let mut row = Vec::from_iter(COLUMNS.map(|(_, cell)| cell(run)));
        row.extend(keys.iter().map(|key| value(own.remove(key).as_ref())));
        let rest = own
            .into_iter()
            .map(|((prefix, key), value)| (format!("{prefix}.{key}"), serde_json::json!(value)));
        row.extend(has_more.then(|| text(&serde_json::Value::from_iter(rest).to_string())));
        row
    };
    file(headings, runs.iter().rev().map(row))
}

fn own_values(run: &RunRow) -> impl Iterator<Item = ((&'static str, &Name), PlainValue)> {
    let scores = run.scores.iter().map(|(name, value)| (("score", name), value.clone()));
    let comments =
        run.comments.iter().map(|(name, text)| (("comment", name), PlainValue::Text(text.clone())));
    scores.chain(comments).chain(run.attributes.iter().map(|(key, value)| (("attr", key), value.clone())))
}

/// Beside each figure stands the number of runs that show it.
pub fn stats_csv(stats: &Stats) -> Result<Vec<u8>> {
    let mut headings = Vec::from_iter(stats.by.iter().map(|field| text(field)));
    headings.extend(["runs".into(), "total_cost".into()]);
    headings
        .extend(stats.metrics.iter().flat_map(|it| [text(&it.name), text(&format!("{} (runs)", it.name))]));
    let rows = stats.groups.iter().map(|group| {
        let mut row = Vec::from_iter(group.key.iter().map(|(_, key)| value(key.as_ref())));
        row.extend([group.runs.to_string(), number(group.total_cost)]);
        let figures = group.metrics.iter().zip(&group.known_runs);
        row.extend(figures.flat_map(|((_, mean), (_, runs))| [number(*mean), runs.to_string()]));
        row
    });
    file(headings, rows)
}

fn file(headings: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> Result<Vec<u8>> {
    let mut writer =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::from(BYTE_ORDER_MARK));
    for row in [headings].into_iter().chain(rows) {
        writer.write_record(row)?;
    }
    Ok(writer.into_inner()?)
}

/// An unknown figure is an empty cell.
fn number(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

fn value(value: Option<&PlainValue>) -> String {
    /// A spreadsheet keeps 15 digits, and so long a number is an id.
    const LONGEST_NUMBER: u64 = 999_999_999_999_999;
    match value {
        Some(PlainValue::Text(words)) => text(words),
        Some(PlainValue::Int(id)) if id.unsigned_abs() > LONGEST_NUMBER => text(&id.to_string()),
        other => number(other),
    }
}

fn optional_text(words: Option<&str>) -> String {
    words.map(text).unwrap_or_default()
}

/// On one line, and with an apostrophe before whatever a spreadsheet would take for a formula, a number or a date.
fn text(words: &str) -> String {
    // Where lists are written with semicolons, a spreadsheet starts a new cell after each.
    static FORMULA: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(^|;)([ "]*[=+\-@＝＋－＠])"#).unwrap());
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        let word = "e|t|z|am|pm|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}";
        Regex::new(&format!(
            r"(?i)^(?:true|false|#[a-z/0]+[!?]?|(?:{word}|\P{{L}})*[0-9](?:{word}|\P{{L}})*)$"
        ))
        .unwrap()
    });
    let line = Vec::from_iter(words.split_whitespace()).join(" ");
    let line = escape_controls(&line);
    match FORMULA.replace_all(&line, "$1'$2") {
        safe if !safe.starts_with('\'') && VALUE.is_match(&safe) => format!("'{safe}"),
        safe => Cow::into_owned(safe),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_spreadsheet_would_change_gets_an_apostrophe() {
        for risky in [
            "=1+1", "+49 30", "-x", "@SUM(A1)", "＝1", "007", "1.10", "12e345", "3/4", "DEC1", "TRUE",
            "#N/A", "5%",
        ] {
            assert_eq!(text(risky), format!("'{risky}"));
        }
        for plain in ["v1", "order 8841", "a - b", "4bf92f35", "Käse", ""] {
            assert_eq!(text(plain), plain);
        }
        assert_eq!(text("\t\r\n =cmd"), "'=cmd");
        assert_eq!(text("a;=cmd\n=cmd"), "a;'=cmd =cmd");
    }
}
