//! The list of runs.

use maud::{Markup, html};

use super::parts::{Pager, outcome_badge, short};
use super::{Address, View};
use crate::analysis::Summary;
use crate::analysis::findings::OUTCOME_KIND;
use crate::detect::Detectors;
use crate::render::number::compact;
use crate::render::runs::RunRow;
use crate::render::terminal::{counted, duration, known, plain};

const RUNS_PER_PAGE: usize = 50;

/// `all` are in order of their start.
pub fn runs(here: &Address, all: &[Summary], page: usize, detectors: &Detectors) -> View {
    let pager = Pager::new(page, RUNS_PER_PAGE, all.len());
    let shown = all.iter().rev().take(pager.range().end).skip(pager.range().start);
    let body = html! {
        h1 { (counted(all.len(), "run")) }
        @if all.is_empty() {
            p.dim { "No run matches these filters." }
        } @else {
            p.dim { "Newest first. Times are in UTC." }
            (table(here, shown, detectors))
            (pager.links(here, "Runs"))
        }
    };
    View { title: "Runs".into(), body }
}

/// If `list` is narrowed to a finding, each run opens at the step that shows it.
pub fn table<'a>(
    list: &Address,
    runs: impl Iterator<Item = &'a Summary>,
    detectors: &'a Detectors,
) -> Markup {
    let rows: Vec<_> = runs.map(|run| (run.started(), RunRow::new(run, detectors))).collect();
    let has_tasks = rows.iter().any(|(_, row)| row.task_id.is_some());
    let address = |row: &RunRow, finding: Option<&str>| match finding {
        Some(finding) => Address::run(&row.run_id).with("finding", finding).focused(),
        None => Address::run(&row.run_id).to_string(),
    };
    html! {
        div.scroll tabindex="0" { table.runs {
            thead { tr {
                th scope="col" { "run" }
                @for heading in ["started", "agent", "version"] { th.wide scope="col" { (heading) } }
                @if has_tasks { th.wide scope="col" { "task" } }
                @for heading in ["model", "tool", "tokens", "time"] { th.number.wide scope="col" { (heading) } }
                th scope="col" { "outcome and findings" }
            } }
            tbody { @for (started, row) in &rows { tr {
                td { a href=(address(row, list.get("finding"))) { code { (plain(&abridged(&row.run_id))) } } }
                td.wide { time datetime=(row.started_at) { (started.format("%Y-%m-%d %H:%M:%S")) } }
                td.wide.name { (short(row.agent)) }
                td.wide.name { (short(row.harness_version)) }
                @if has_tasks { td.wide.name { (known(row.task_id.map(short))) } }
                td.number.wide { (known(row.llm_calls)) }
                td.number.wide { (known(row.tool_calls)) }
                td.number.wide { (known(row.input_tokens.map(|input| compact(input.saturating_add(row.output_tokens.unwrap_or(0)))))) }
                td.number.wide { (known(row.duration_ms.map(duration))) }
                td {
                    (outcome_badge(row.outcome()))
                    @for kind in row.findings.iter().filter(|kind| **kind != OUTCOME_KIND) {
                        " " a.chip href=(address(row, Some(kind))) { (plain(kind)) }
                    }
                }
            } } }
        } }
    }
}

/// Keeps both ends: a random id differs from its neighbours at the start, and a counter at the end.
fn abridged(id: &str) -> String {
    let letters: Vec<char> = id.chars().collect();
    match letters.len() {
        ..=16 => id.into(),
        length => letters[..6].iter().chain(&['…']).chain(&letters[length - 6..]).collect(),
    }
}
