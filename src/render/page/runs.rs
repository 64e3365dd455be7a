//! The list of runs.

use maud::{Markup, html};

use super::address::Address;
use super::view::View;
use super::widgets::{Pager, cost_notes, outcome_badge, short};
use crate::analysis::findings::OUTCOME_KIND;
use crate::render::escape::escape_controls;
use crate::render::number::{UNKNOWN, compact, count, counted, duration, known};
use crate::render::runs::{cost, one_line, risk, risk_notes};
use crate::service::wording::clip;
use crate::service::{RunList, RunRow};

pub const RUNS_PER_PAGE: usize = 50;
const REQUEST_CHARS: usize = 120;
const MOST_SCORES: usize = 4;
/// Those that the table always has.
const USUAL_COLUMNS: usize = 10;

/// `list` holds the runs of this page.
pub fn runs(here: &Address, list: &RunList, page: usize) -> View {
    let (heading, pager) = match list.total {
        Some(total) => (counted(total, "run"), Pager::new(page, RUNS_PER_PAGE, total)),
        None => {
            let pager = Pager::open_ended(page, RUNS_PER_PAGE);
            (format!("More than {}", counted(pager.range().end, "run")), pager)
        }
    };
    let body = html! {
        h1 { (heading) }
        @if list.runs.is_empty() {
            p.dim { "No run matches these filters." }
        } @else {
            @if list.risk_models.is_some() {
                @for note in risk_notes(list) { p { (escape_controls(&note)) } }
                @if list.runs.iter().any(|run| run.risk().is_some()) {
                    p.dim { "Riskiest first. Risk says what to read, and is no outcome. Times are in UTC." }
                } @else {
                    p.dim { "Times are in UTC." }
                }
                (table(here, list.runs.iter()))
            } @else {
                p.dim { "Newest first. Times are in UTC." }
                (table(here, list.runs.iter().rev()))
            }
            (pager.links(here, "Runs"))
            (cost_notes(&list.costs, list.runs.iter().any(|run| run.cost.is_some())))
        }
    };
    View { title: "Runs".into(), body }
}

/// If `list` is narrowed to a finding, each run opens at the step that shows it.
pub fn table<'a>(list: &Address, runs: impl Iterator<Item = &'a RunRow>) -> Markup {
    let rows: Vec<&RunRow> = runs.collect();
    let has_tasks = rows.iter().any(|row| row.task_id.is_some());
    let has_users = rows.iter().any(|row| row.user_id.is_some());
    let has_risks = rows.iter().any(|row| row.risk().is_some());
    let columns = USUAL_COLUMNS + usize::from(has_tasks) + usize::from(has_users) + usize::from(has_risks);
    let address = |row: &RunRow, finding: Option<&str>| match finding {
        Some(finding) => Address::run(&row.run_id).with("finding", finding).focused(),
        None => Address::run(&row.run_id).to_string(),
    };
    html! {
        div.scroll tabindex="0" { table.runs {
            thead { tr {
                th scope="col" { "run" }
                @if has_risks { th.number scope="col" { "risk" } }
                @for heading in ["started", "agent", "version"] { th.wide scope="col" { (heading) } }
                @if has_tasks { th.wide scope="col" { "task" } }
                @if has_users { th.wide scope="col" { "user" } }
                @for heading in ["model", "tool", "tokens", "cost", "time"] { th.number.wide scope="col" { (heading) } }
                th scope="col" { "outcome, scores and findings" }
            } }
            tbody { @for row in rows { tr {
                td {
                    a href=(address(row, list.get("finding"))) { code { (escape_controls(&abridged(&row.run_id))) } }
                    @if let Some(request) = &row.request { div.request { (escape_controls(&one_line(request, REQUEST_CHARS))) } }
                }
                @if has_risks { td.number { strong { (risk(row)) } } }
                td.wide { time datetime=(row.started_at_rfc3339()) { (row.started_at.format("%Y-%m-%d %H:%M:%S")) } }
                td.wide.name { (short(&row.agent)) }
                td.wide.name { (short(&row.harness_version)) }
                @if has_tasks { td.wide.name { (known(row.task_id.as_deref().map(short))) } }
                @if has_users { td.wide.name {
                    @if let Some(user) = &row.user_id { a href=(Address::runs_with("user", user)) { (short(user)) } } @else { (UNKNOWN) }
                } }
                td.number.wide { (known(row.llm_calls)) }
                td.number.wide { (known(row.tool_calls)) }
                td.number.wide { (known(row.input_tokens.map(|input| compact(input.saturating_add(row.output_tokens.unwrap_or(0)))))) }
                td.number.wide { (known(cost(row))) }
                td.number.wide { (known(row.duration_ms.map(duration))) }
                td {
                    (outcome_badge(row))
                    @for (name, value) in row.scores.iter().take(MOST_SCORES) {
                        " " span.score { (escape_controls(&clip(name, 16))) " " strong { (escape_controls(&clip(&value.to_string(), 10))) } }
                    }
                    @if row.scores.len() > MOST_SCORES { " " span.dim { "and " (count(row.scores.len() - MOST_SCORES)) " more" } }
                    @for kind in row.findings.iter().filter(|kind| **kind != OUTCOME_KIND) {
                        " " a.chip href=(address(row, Some(kind.as_str()))) { (escape_controls(kind)) }
                    }
                }
            }
            @if !row.risk_reasons().is_empty() {
                tr.continued { td colspan=(columns) {
                    ul.reasons aria-label="Reasons for the risk" {
                        @for reason in row.risk_reasons() { li { (escape_controls(reason)) } }
                    }
                } }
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
