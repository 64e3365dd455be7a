//! What stands beside a run: its findings, scores, values and instructions.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;

use crate::query::Marks;
use crate::render::escape::escape_controls;
use crate::render::number::{count, moment};
use crate::render::page::address::Address;
use crate::render::page::steps::StepRows;
use crate::render::page::widgets::{class_badge, score_chip, short, value_link};
use crate::render::page::words::{Words, as_text};
use crate::service::wording::clip;
use crate::service::{RunDetail, RunHit, RunScore};

const MOST_HITS: usize = 50;
const MOST_STEP_LINKS: usize = 8;
const MOST_TOOL_NAMES: usize = 20;
const INSTRUCTION_CHARS: usize = 20_000;

pub fn facts(here: &Address, detail: &RunDetail) -> Markup {
    html! {
        @if !detail.hits.is_empty() {
            section.card {
                h2 { "Findings" }
                ul.plain { @for it in detail.hits.iter().take(MOST_HITS) { li { (hit(here, detail, it)) } } }
                @if detail.hits.len() > MOST_HITS { p.dim { "The transcript marks " (count(detail.hits.len() - MOST_HITS)) " more." } }
            }
        }
        @if !detail.score_details.is_empty() { section.card { h2 { "Scores" } (scores(here, &detail.score_details)) } }
        section.card { h2 { "About" } (values(here, detail)) }
    }
}

fn hit(here: &Address, detail: &RunDetail, hit: &RunHit) -> Markup {
    let in_run = here.run(&detail.run.run_id).with_optional("view", here.get("view"));
    html! {
        (class_badge(hit.class)) " " a.kind href=(here.finding(&hit.finding_id)) { (escape_controls(&hit.kind)) }
        @if let Some(subject) = &hit.subject { " " code { (escape_controls(&clip(subject, 120))) } }
        span.dim {
            @match hit.steps.len() {
                0 => " is about the whole run",
                1 => " at step",
                _ => " at steps",
            }
            @for &at in hit.steps.iter().take(MOST_STEP_LINKS) {
                " " a.chip href=(in_run.with("step", &detail.steps[at as usize].reading.key)) { (at) }
            }
            @if let Some(&next) = hit.steps.get(MOST_STEP_LINKS) {
                " " a href=(in_run.with("step", &detail.steps[next as usize].reading.key)) { "and " (count(hit.steps.len() - MOST_STEP_LINKS)) " more" }
            }
        }
    }
}

pub fn scores(here: &Address, scores: &[RunScore]) -> Markup {
    html! {
        ul.plain.scores { @for score in scores { li {
            (score_chip(here, &score.name, &score.value))
            span.dim.small {
                " " (score.source)
                @if let Some(author) = &score.author { " · " (short(author)) }
                " · " (moment(score.at))
            }
            @if let Some(comment) = &score.comment { blockquote { (as_text(comment)) } }
        } } }
    }
}

/// Each leads to the runs that share it.
fn values(here: &Address, detail: &RunDetail) -> Markup {
    let run = &detail.run;
    let names = |kind| {
        BTreeSet::from_iter(
            detail.steps.iter().filter(|step| step.kind == kind).filter_map(|step| step.name.as_ref()),
        )
    };
    let ids = [("task", &run.task_id), ("user", &run.user_id), ("conversation", &run.conversation_id)];
    html! {
        dl.facts {
            dt { "run" } dd { code { (escape_controls(&clip(&run.run_id, 200))) } }
            dt { "started" } dd { time datetime=(run.started_at_rfc3339()) { (run.started_at.format("%Y-%m-%d %H:%M:%S UTC")) } }
            dt { "agent" } dd { (value_link(here, "agent", &run.agent)) }
            dt { "version" } dd { (value_link(here, "version", &run.harness_version)) }
            @for (field, id) in ids { @if let Some(id) = id { dt { (field) } dd { (value_link(here, field, id)) } } }
            @for field in ["model", "tool"] {
                @let names = names(field);
                @if !names.is_empty() {
                    dt { (field) @if names.len() > 1 { "s" } }
                    dd { @for (at, name) in names.iter().enumerate() { @if at > 0 { ", " } (value_link(here, field, name)) } }
                }
            }
            @for (key, value) in &run.attributes { dt { (short(key)) } dd { (value_link(here, &format!("attr.{key}"), &value.to_string())) } }
        }
    }
}

/// Folded, above the transcript.
pub fn instructions(rows: &StepRows, detail: &RunDetail) -> Markup {
    let texts = [
        ("Instructions", "instructions", &detail.instructions),
        ("Tools on offer", "tools", &detail.tool_schemas),
    ];
    html! {
        @for (label, name, text) in texts {
            @if let Some(text) = text {
                @let words = Words { text, name, place: None };
                details.step.setup data-step=(name) open[rows.open.keys.contains(name)] {
                    summary { span.what { span.call { (label) } span.preview { @if name == "tools" { (tool_names(text)) } @else { (words.preview(&Marks::default())) } } } }
                    div.words { div.text { (words.block(&Marks::default(), INSTRUCTION_CHARS, &rows.whole_text(name))) } }
                }
            }
        }
    }
}

/// Conventions nest a tool's name in different ways, some as JSON within a string.
fn tool_names(schemas: &str) -> String {
    static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""name\\*": ?\\*"([\w.:/-]+)"#).unwrap());
    Vec::from_iter(NAME.captures_iter(schemas).take(MOST_TOOL_NAMES).map(|name| short(&name[1]))).join(", ")
}
