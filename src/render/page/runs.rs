//! The list of runs.

use maud::{Markup, html};

use super::address::Address;
use super::view::View;
use super::widgets::{Pager, outcome_badge, short};
use crate::analysis::findings::OUTCOME_KIND;
use crate::render::escape::escape_controls;
use crate::render::number::compact;
use crate::render::number::{counted, duration, known};
use crate::service::{RunList, RunRow};

pub const RUNS_PER_PAGE: usize = 50;

/// `list` holds the runs of this page.
pub fn runs(here: &Address, list: &RunList, page: usize) -> View {
    let total = list.total.unwrap_or(list.next_offset.unwrap_or(0) + 1);
    let pager = Pager::new(page, RUNS_PER_PAGE, total);
    let body = html! {
        h1 { (counted(total, "run")) }
        @if total == 0 {
            p.dim { "No run matches these filters." }
        } @else {
            p.dim { "Newest first. Times are in UTC." }
            (table(here, list.runs.iter().rev()))
            (pager.links(here, "Runs"))
        }
    };
    View { title: "Runs".into(), body }
}

/// If `list` is narrowed to a finding, each run opens at the step that shows it.
pub fn table<'a>(list: &Address, runs: impl Iterator<Item = &'a RunRow>) -> Markup {
    let rows: Vec<&RunRow> = runs.collect();
    let has_tasks = rows.iter().any(|row| row.task_id.is_some());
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
            tbody { @for row in rows { tr {
                td { a href=(address(row, list.get("finding"))) { code { (escape_controls(&abridged(&row.run_id))) } } }
                td.wide { time datetime=(row.started_at_rfc3339()) { (row.started_at.format("%Y-%m-%d %H:%M:%S")) } }
                td.wide.name { (short(&row.agent)) }
                td.wide.name { (short(&row.harness_version)) }
                @if has_tasks { td.wide.name { (known(row.task_id.as_deref().map(short))) } }
                td.number.wide { (known(row.llm_calls)) }
                td.number.wide { (known(row.tool_calls)) }
                td.number.wide { (known(row.input_tokens.map(|input| compact(input.saturating_add(row.output_tokens.unwrap_or(0)))))) }
                td.number.wide { (known(row.duration_ms.map(duration))) }
                td {
                    (outcome_badge(row))
                    @for kind in row.findings.iter().filter(|kind| **kind != OUTCOME_KIND) {
                        " " a.chip href=(address(row, Some(kind.as_str()))) { (escape_controls(kind)) }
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
