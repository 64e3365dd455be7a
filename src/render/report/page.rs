//! The report as HTML.

use maud::{Markup, html};

use super::blocks::{closing, priorities};
use super::charts::{spark, trends};
use super::sections::{MOST_ITEMS, Section, sections, summary};
use super::sentences::{dates, name, story, title};
use super::tables;
use crate::analysis::report::Report;
use crate::render::escape::escape_controls;
use crate::render::findings::{self, FindingGroup};
use crate::render::html::{self, Links};
use crate::render::layout::Tone;
use crate::render::number::count;

/// One file that needs nothing else.
pub fn page(report: &Report) -> String {
    html::page(&title(report), body(report, None))
}

pub fn body(report: &Report, links: Links) -> Markup {
    let sections = sections(report);
    html! {
        h1 { (escape_controls(&title(report))) }
        p.dim { (dates(report)) }
        @if report.runs == 0 {
            p.warning { (escape_controls(&summary(report))) }
        } @else {
            @if let Some(query) = &report.query { p { "Only runs that match " code { (escape_controls(query)) } " are counted." } }
            (tiles(report, &sections))
        }
        @for section in sections.iter().filter(|section| !section.problems.is_empty()) {
            (cards(report, section, links))
        }
        (html::blocks(&priorities(report), links))
        @if report.days.iter().any(|day| day.usage.runs > 0) { h2 { "Day by day" } (trends(report)) }
        (html::blocks(&tables::usage(report), links))
        (html::blocks(&closing(report), links))
        footer { "Made by tracemend. " kbd { "tracemend findings ID" } " shows a finding in full, and " kbd { "tracemend show RUN" } " a run." }
    }
}

fn tiles(report: &Report, sections: &[Section; 3]) -> Markup {
    let before = format!("{} in the period before", count(report.previous_runs));
    html! {
        div.tiles {
            (html::tile("Runs", &count(report.runs), &before, Tone::Neutral))
            @for (section, label) in sections.iter().zip(["New", "Back or worse", "Fixed"]) {
                @let problems = section.problems.len();
                @let tone = if problems > 0 { section.tone } else { Tone::Neutral };
                (html::tile(label, &count(problems), if problems == 1 { "problem" } else { "problems" }, tone))
            }
        }
    }
}

fn cards(report: &Report, section: &Section, links: Links) -> Markup {
    html! {
        h2 { (section.heading) }
        @for FindingGroup { leader: entry, others } in section.problems.iter().take(MOST_ITEMS) {
            div.card.charted {
                div {
                    p { (html::line(&name(entry), links)) }
                    p {
                        (escape_controls(&story(entry)))
                        @if let Some(waste) = findings::waste(&entry.finding.waste) { " Wasted " (waste) "." }
                    }
                    @if let Some(line) = findings::same_steps(&entry.finding, others.iter().copied()) { p.dim { (html::line(&line, links)) } }
                }
                (spark(report, entry))
            }
        }
        @if let Some(more) = section.more() { p { (html::line(&more, links)) } }
    }
}
