//! The views that set what a command prints, with links added.

use chrono::{DateTime, TimeDelta, Utc};
use maud::html;

use super::parts::{Pager, short};
use super::{Address, View, filters};
use crate::analysis::compare::Comparison;
use crate::analysis::doctor::Checkup;
use crate::analysis::report::{Period, Report};
use crate::render::layout::Target;
use crate::render::{compare, doctor, html, report};
use crate::store::RefusalCount;

const AGENTS_PER_PAGE: usize = 10;

pub fn compare(here: &Address, comparison: &Comparison) -> View {
    let (title, [old, new]) = (compare::title(comparison), [&comparison.baseline, &comparison.candidate]);
    let mut pair = here.without(&["harness_version"]);
    if old.agent == new.agent {
        pair = pair.with("agent", &new.agent);
    }
    let link = |target: &Target| pair.link(target);
    let swapped = pair.with("baseline", &new.harness_version).with("candidate", &old.harness_version);
    let body = html! {
        div.heading {
            h1 { (short(&old.harness_version)) " → " (short(&new.harness_version)) }
            a href=(swapped) { "Swap" }
        }
        (html::blocks(&compare::blocks(comparison), Some(&link)))
        @if comparison.tasks.common > 0 {
            h2 { "One task in both versions" }
            form.filters action="/task" {
                (filters::hidden(&pair.without(&["id"])))
                label { "Task id" input name="id" required; }
                button { "Open" }
            }
        }
    };
    View { title, body }
}

pub fn report(here: &Address, report: &Report) -> View {
    // A finding that was fixed lies outside the period, so its link names no time.
    let timeless = here.only(&["agent", "harness_version"]);
    let link = |target: &Target| timeless.link(target);
    let week_of = |time: DateTime<Utc>| time.format("%G-W%V").to_string();
    let is_week = Period { since: report.since, until: report.until }.week_name().is_some();
    let last = report.until - TimeDelta::seconds(1);
    let mut weeks =
        vec![week_of(last - TimeDelta::weeks(1)), week_of(if is_week { report.until } else { last })];
    weeks.extend(report.newest_run.map(week_of).filter(|week| report.runs == 0 && !weeks.contains(week)));
    let body = html! {
        nav.pager aria-label="Weeks" {
            span.dim { "Other weeks" }
            @for week in weeks { a href=(timeless.with("week", &week)) { (week) } }
            a href=(timeless) { "The last 7 days" }
        }
        (report::body(report, Some(&link)))
    };
    View { title: report::title(report), body }
}

pub fn doctor(here: &Address, checkups: &[Checkup], refused: &[RefusalCount], page: usize) -> View {
    let pager = Pager::new(page, AGENTS_PER_PAGE, checkups.len());
    let link = |target: &Target| here.link(target);
    let body = html! {
        h1 { "What the traces lack" }
        p.dim { "To look for damaged files too, run " kbd { "tracemend doctor" } ", which reads the whole store." }
        @if !refused.is_empty() { section.card.checkup { (html::blocks(&doctor::refusals(refused), None)) } }
        @for checkup in &checkups[pager.range()] {
            section.card.checkup {
                (html::blocks(&doctor::agent(checkup, refused), Some(&link)))
                @if !checkup.problems.is_empty() {
                    p.dim {
                        "Open an example:"
                        @for problem in &checkup.problems { " " a.chip href=(Address::run(&problem.example)) { (problem.name) } }
                    }
                }
            }
        }
        (pager.links(here, "Agents"))
    };
    View { title: "Doctor".into(), body }
}
