//! The list of runs.

use chrono::{DateTime, Utc};
use maud::{Markup, html};

use super::address::Address;
use super::csv::MOST_CSV_RUNS;
use super::run::REVIEW_SCORE;
use super::view::{View, wider_selections};
use super::widgets::{
    Pager, cost_notes, outcome_badge, run_figures, score_chip, short, short_id, value_link,
};
use super::words::marked;
use crate::analysis::findings::OUTCOME_KIND;
use crate::query::{Marks, TextPlace};
use crate::render::escape::escape_controls;
use crate::render::number::{count, counted, moment};
use crate::render::runs::{cost, one_line, risk, risk_notes, telling_attributes};
use crate::service::{RunList, RunRow, TextMatch};
use crate::text::Name;

pub const RUNS_PER_PAGE: usize = 50;
const LINE_CHARS: usize = 200;
const MOST_SCORES: usize = 4;

/// Newest first. `list` holds the runs of this page.
pub fn runs(here: &Address, list: &RunList, marks: &Marks) -> View {
    let shown = list.offset..list.offset + list.runs.len();
    let heading = match list.total {
        Some(total) => counted(total, "run"),
        None => format!("More than {}", counted(shown.end, "run")),
    };
    let first_page = here.without(&["after", "page"]);
    let next_page = list.runs.first().and_then(RunRow::cursor).filter(|_| list.next_offset.is_some());
    let pager = html! {
        @if shown.start > 0 || next_page.is_some() {
            nav.pager aria-label="Pages" {
                span {
                    @if !shown.is_empty() { "Runs " (count(shown.start + 1)) " to " (count(shown.end)) }
                    @if let Some(total) = list.total.filter(|_| !shown.is_empty()) { " of " (count(total)) }
                }
                @if shown.start > 0 {
                    a href=(first_page) { "Newest" }
                    a href=(first_page.with_optional("after", list.previous_page)) { "Newer" }
                }
                @if let Some(oldest) = next_page { a href=(first_page.with("after", oldest)) { "Older" } }
            }
        }
    };
    framed(here, &heading, list, marks, self::list(here, list.runs.iter().rev(), marks), pager).live()
}

/// Riskiest first. `pager` is over the runs that were ranked, and `outdated_since` is when, if the store has changed.
pub fn ranked_runs(
    here: &Address,
    list: &RunList,
    marks: &Marks,
    pager: &Pager,
    outdated_since: Option<DateTime<Utc>>,
) -> View {
    let total = list.total.unwrap_or(0);
    let rows = html! {
        @if let Some(time) = outdated_since {
            p.note {
                "These are the runs and the order of " (moment(time)) ". "
                a href=(here.without(&["page"]).with("rank", "again")) { "Rank again" }
            }
        }
        @for note in risk_notes(list) { p.dim.small { (escape_controls(&note)) } }
        @if list.runs.iter().any(|run| run.risk().is_some()) { p.dim.small { "Risk says what to read, and is no outcome." } }
        @if pager.total() < total { p.dim.small { "The first " (count(pager.total())) " are listed." } }
        (self::list(here, list.runs.iter(), marks))
    };
    framed(here, &counted(total, "run"), list, marks, rows, pager.links(here, "Runs"))
}

fn framed(here: &Address, heading: &str, list: &RunList, marks: &Marks, rows: Markup, pager: Markup) -> View {
    let is_by_risk = list.risk_models.is_some();
    let first_page = here.without(&["after", "page"]);
    let is_cut = list.total.is_none_or(|total| total > MOST_CSV_RUNS);
    let body = html! {
        @if let Some(run_id) = here.get("beside") {
            p.note {
                "Choose the run to set beside " a href=(here.run(run_id)) { code { (short_id(run_id)) } } ". "
                a href=(here.without(&["beside"])) { "Cancel" }
            }
        }
        div.heading {
            h1 { (heading) }
            @if list.total != Some(0) {
                nav.actions aria-label="For these runs" {
                    span.switch {
                        a href=(first_page.without(&["sort"])) aria-current=[(!is_by_risk).then_some("true")] { "Newest first" }
                        a href=(first_page.with("sort", "risk")) aria-current=[is_by_risk.then_some("true")] { "Riskiest first" }
                    }
                    a href=(here.to("/runs").narrowed(&format!("-score.{REVIEW_SCORE}:*"))) { "Not reviewed" }
                    a href=(here.to("/stats")) { "Group and chart" }
                    a href=(here.to("/runs.csv")) download { "CSV" @if is_cut { " (up to " (count(MOST_CSV_RUNS)) ")" } }
                }
            }
        }
        @if list.total == Some(0) {
            p.dim {
                "No run matches."
                @if !marks.is_empty() {
                    " Words are sought in what users, agents and tools said, and not in instructions, comments or names."
                    " For a name, give its field, as in " code { "tool:refund" } "."
                }
            }
            (wider_selections(here))
        } @else {
            (rows)
            (pager)
            p.dim.small { "Times are in UTC." span.keys { " " kbd { "j" } " and " kbd { "k" } " move through the list, and " kbd { "/" } " goes to the search box." } }
            (cost_notes(&list.costs, list.runs.iter().any(|run| run.cost.is_some())))
        }
    };
    View::new("Runs", body)
}

/// Each run opens within the selection of `here`.
pub fn list<'a>(here: &Address, runs: impl Iterator<Item = &'a RunRow> + Clone, marks: &Marks) -> Markup {
    let attribute_keys = telling_attributes(runs.clone());
    html! { ol.runs { @for run in runs { li { (row(here, run, &attribute_keys, marks)) } } } }
}

fn row(here: &Address, run: &RunRow, attribute_keys: &[&Name], marks: &Marks) -> Markup {
    let opened = match here.get("beside") {
        Some(other) => here.to("/pair").with("left", other).with("right", &run.run_id),
        None => here.run(&run.run_id),
    };
    html! {
        a.request href=(opened) {
            @match &run.request {
                Some(request) => (marked(&one_line(request, LINE_CHARS), marks, TextPlace::Input)),
                None => { "Run " code { (short_id(&run.run_id)) } }
            }
        }
        span.verdicts {
            @if run.risk().is_some() { span { "risk " strong { (risk(run)) } } }
            @for (name, value) in run.scores.iter().take(MOST_SCORES) { (score_chip(here, name, value)) }
            @if run.scores.len() > MOST_SCORES { a href=(here.run(&run.run_id)) { "and " (count(run.scores.len() - MOST_SCORES)) " more" } }
            (outcome_badge(run))
        }
        @if let Some(found) = &run.text_match { p.excerpt { (excerpt(found, marks)) } }
        @for comment in run.comments.values().take(1) { p.excerpt { "“" (escape_controls(&one_line(comment, LINE_CHARS))) "”" } }
        p.about {
            time datetime=(run.started_at_rfc3339()) { (run.started_at.format("%Y-%m-%d %H:%M")) }
            (value_link(here, "agent", &run.agent))
            (value_link(here, "version", &run.harness_version))
            @if let Some(task) = &run.task_id { span { "task " (value_link(here, "task", task)) } }
            @if let Some(user) = &run.user_id { span { "user " (value_link(here, "user", user)) } }
            @for (key, value) in run.attributes.iter().filter(|(key, _)| attribute_keys.contains(key)) {
                span { (short(key)) " " (value_link(here, &format!("attr.{key}"), &value.to_string())) }
            }
            @for kind in run.findings.iter().filter(|kind| **kind != OUTCOME_KIND) {
                a.chip.hit href=(here.runs_with("finding", kind)) { (escape_controls(kind)) }
            }
        }
        p.figures {
            @for figure in run_figures(run) { span { (figure) } }
            @if let Some(cost) = cost(run) { strong { (cost) } }
        }
        @if !run.risk_reasons().is_empty() {
            ul.reasons aria-label="Reasons for the risk" { @for reason in run.risk_reasons() { li { (escape_controls(reason)) } } }
        }
    }
}

fn excerpt(TextMatch { place, tool, text }: &TextMatch, marks: &Marks) -> Markup {
    let tool = tool.as_deref().map_or("a tool".into(), short);
    let whose = match place {
        TextPlace::Output => "The agent said".into(),
        TextPlace::Arguments => format!("To {tool}"),
        TextPlace::Result => format!("From {tool}"),
        TextPlace::Input | TextPlace::Anywhere => "The user said".into(),
    };
    html! { span.dim { (whose) ": " } (marked(&one_line(text, LINE_CHARS), marks, *place)) }
}
