//! Two versions or two values of a field: the verdicts, then what changed in the harness, then the rest.

use maud::{Markup, html};

use super::address::Address;
use super::diff::diff;
use super::search_form::select;
use super::view::{View, notice, with_code};
use super::widgets::{field_choices, short};
use crate::analysis::compare::{DOCTOR_ADVICE, Verdict};
use crate::query::term_for;
use crate::render::escape::escape_controls;
use crate::render::layout::{Block, LinkTarget};
use crate::render::number::counted;
use crate::render::{compare, html};
use crate::service::Comparison;
use crate::tables::metric::PASS_RATE;

const USUAL_FIELDS: [&str; 4] = ["version", "model", "agent", "user"];

/// What can be compared in the selection.
pub struct CompareChoices {
    /// Of the field that is compared.
    pub values: Vec<String>,
    /// The attributes and the scores.
    pub own_fields: Vec<String>,
    /// Where the comparison has to be of one of them.
    pub agents: Vec<String>,
}

pub fn compare(here: &Address, comparison: &Comparison, choices: &CompareChoices) -> View {
    let (old, new) = (&comparison.baseline, &comparison.candidate);
    let pair = if old.agent == new.agent { here.with("agent", &new.agent) } else { here.clone() };
    let mut both_sides =
        pair.narrowed(&[old, new].map(|side| term_for(&comparison.by, &side.value)).join(" OR "));
    if comparison.is_by_version {
        both_sides = both_sides.without(&["harness_version"]);
    }
    let link = |target: &LinkTarget| match target {
        LinkTarget::Task { .. } | LinkTarget::View(_) => pair.link(target),
        _ => both_sides.link(target),
    };
    let body = html! {
        div.heading {
            h1 {
                @if !comparison.is_by_version { (short(&comparison.by)) ": " }
                (short(&old.value)) " → " (short(&new.value))
            }
            nav.actions aria-label="For this comparison" {
                a href=(here.with("baseline", &new.value).with("candidate", &old.value)) { "Swap" }
                a href=(both_sides.to("/runs")) { "Their runs" }
                @if comparison.is_by_version && comparison.tasks.common > 0 {
                    a href=(both_sides.to("/stats").with("by", "task,version").with("chart", PASS_RATE)) { "Task by task" }
                }
            }
        }
        p.lead { (html::line(&compare::headline(comparison), None)) }
        p.dim { (html::line(&compare::design(comparison), Some(&link))) }
        (html::blocks(&verdicts(comparison), Some(&link)))
        p.dim.small { (escape_controls(&compare::legend(comparison))) }
        @for text in &comparison.warnings { p.warning { (warning(here, comparison, text)) } }
        @for it in &comparison.diffs { (diff(it)) }
        (html::blocks(&compare::details(comparison), Some(&link)))
        (other_fields(here, choices))
    };
    View { controls: controls(here, choices), ..View::new(compare::title(comparison), body) }
}

/// The clear ones, the worse first. The others are folded away, so that what changed in the harness follows closely.
fn verdicts(comparison: &Comparison) -> Vec<Block> {
    let table = |verdicts: &[Option<Verdict>]| {
        let with_verdict =
            |verdict| comparison.metrics.iter().filter(move |it| it.verdict == verdict).cloned();
        let metrics = verdicts.iter().copied().flat_map(with_verdict).collect();
        let mut table = compare::metrics(&Comparison { metrics, ..comparison.clone() });
        table.move_column("verdict", 1);
        table
    };
    let clear = table(&[Some(Verdict::Worse), Some(Verdict::Better)]);
    let others = table(&[Some(Verdict::Same), Some(Verdict::Inconclusive), None]);
    match (clear.rows.len(), others.rows.len()) {
        (0, _) => vec![Block::Table(others)],
        (_, 0) => vec![Block::Table(clear)],
        (_, rows) => {
            let title = format!("{} with no clear change", counted(rows, "more metric"));
            vec![Block::Table(clear), Block::Folded(title, vec![Block::Table(others)])]
        }
    }
}

/// Advice on options and commands becomes a link.
fn warning(here: &Address, comparison: &Comparison, text: &str) -> Markup {
    let on_days = comparison.shared_days.and_then(|days| Some((text.strip_suffix(&days.advice())?, days)));
    html! {
        @if let Some((fact, days)) = on_days {
            (escape_controls(fact)) a href=(here.on_days(days.first, days.last)) { "Compare the days on which both ran" }
        } @else if let Some(fact) = text.strip_suffix(DOCTOR_ADVICE) {
            (escape_controls(fact)) a href=(here.to("/doctor")) { "See what the traces lack" }
        } @else {
            (with_code(text))
        }
    }
}

/// `why` is worded as an error is.
pub fn nothing_to_compare(here: &Address, why: &str, choices: &CompareChoices) -> View {
    let notice = notice(here, "Nothing to compare", why);
    let body = html! {
        (notice.body)
        p.choices { @for agent in &choices.agents { a.button href=(here.with("agent", agent)) { "Only " (short(agent)) } } }
        (other_fields(here, choices))
    };
    View { body, controls: controls(here, choices), ..notice }
}

fn other_fields(here: &Address, choices: &CompareChoices) -> Markup {
    let chosen = here.compared_field().unwrap_or("version");
    field_choices("Compare by", &USUAL_FIELDS, &choices.own_fields, chosen, |field| {
        here.to("/compare").with("by", field)
    })
}

fn controls(here: &Address, choices: &CompareChoices) -> Markup {
    html! {
        @if choices.values.len() > 1 {
            @for (label, name) in [("Baseline", "baseline"), ("Candidate", "candidate")] {
                (select(here, label, name, None, choices.values.iter().map(String::as_str)))
            }
        }
    }
}
