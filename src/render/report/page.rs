//! The report as HTML.

use maud::{Markup, html};

use super::blocks::closing;
use super::charts::{spark, trends};
use super::opening::{Item, Opening, opening, summary};
use super::sentences::{dates, title};
use super::{releases, tables};
use crate::analysis::report::Report;
use crate::render::escape::escape_controls;
use crate::render::html;
use crate::render::layout::Links;

/// One file that needs nothing else.
pub fn page(report: &Report, links: Links) -> String {
    html::page(&title(report), body(report, links))
}

pub fn body(report: &Report, links: Links) -> Markup {
    let Opening { lead, notices, sections } = opening(report);
    html! {
        h1 { (escape_controls(&title(report))) }
        p.dim { (dates(report)) }
        p.warning[report.runs == 0] { (escape_controls(&summary(report))) }
        @if let Some(lead) = lead { (card(report, lead, links)) }
        @for notice in notices { p.warning { (html::line(&notice, links)) } }
        @for section in sections {
            h2 { (section.heading) }
            @for item in section.items { (card(report, item, links)) }
            @if let Some(more) = section.more { p { (html::line(&more, links)) } }
        }
        (html::blocks(&releases::blocks(&report.releases, report.releases_left_out), links))
        (html::blocks(&tables::costs(report), links))
        @if report.days.iter().any(|day| day.usage.runs > 0) { h2 { "Day by day" } (trends(&report.days, report.since, report.costs.currency.as_deref())) }
        (html::blocks(&tables::usage(report), links))
        (html::blocks(&closing(report), links))
        footer { "Made by tracemend. A run is an agent's work on one request. " kbd { "tracemend findings ID" } " shows a finding in full." }
    }
}

fn card(report: &Report, item: Item, links: Links) -> Markup {
    let spark = item.has_all_runs.then(|| spark(report, item.cause));
    html! {
        div.card.charted.item {
            div {
                p.lead { (html::line(&item.badge(), links)) " " (escape_controls(&item.summary)) }
                @for line in item.lines() { p { (html::line(&line, links)) } }
            }
            @if let Some(spark) = spark { div.drawing { (spark) } }
        }
    }
}
