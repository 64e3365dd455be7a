//! The report as HTML.

use chrono::NaiveDate;
use maud::{Markup, html};

use super::{
    MOST_ITEMS, Section, closing, dates, name, priorities, sections, status, story, summary, tables, title,
};
use crate::analysis::report::{Entry, Report, Usage};
use crate::render::chart::Trend;
use crate::render::findings;
use crate::render::html::{self, Links};
use crate::render::layout::Tone;
use crate::render::number::{amount, compact, listed, percent};
use crate::render::terminal::{count, duration, plain};

/// One file that needs nothing else.
pub fn page(report: &Report) -> String {
    html::page(&title(report), body(report, None))
}

pub fn body(report: &Report, links: Links) -> Markup {
    let sections = sections(report);
    html! {
        h1 { (plain(&title(report))) }
        p.dim { (dates(report)) }
        @if report.runs == 0 { p.warning { (summary(report)) } } @else { (tiles(report, &sections)) }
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
        @for (entry, others) in section.problems.iter().take(MOST_ITEMS) {
            div.card.charted {
                div {
                    p { (html::line(&name(entry), links)) }
                    p {
                        (plain(&story(entry)))
                        @if let Some(waste) = findings::waste(entry.finding.waste) { " Wasted " (waste) "." }
                    }
                    @if let Some(line) = findings::same_steps(&entry.finding, others.iter().copied()) { p.dim { (html::line(&line, links)) } }
                }
                (spark(report, entry))
            }
        }
        @if let Some(more) = section.more() { p { (html::line(&more, links)) } }
    }
}

/// Runs and their main figures day by day, with the versions marked and the period shaded.
pub fn trends(report: &Report) -> Markup {
    let axis = Axis::of(report, None);
    let trend = |title, read: fn(&Usage) -> Option<f64>, show| {
        axis.trend(title, report.days.iter().map(|day| read(&day.usage)).collect(), show)
    };
    let curves = [
        trend("Pass rate", |usage| usage.pass_rate, percent),
        trend("Latency, mean", |usage| usage.duration_ms, duration),
        trend("Input tokens per run", |usage| usage.input_tokens, |tokens| compact(tokens.round() as u64)),
        trend("Tool calls per run", |usage| usage.tool_calls, amount),
    ];
    html! {
        div.columns.charts {
            (trend("Runs", |usage| Some(usage.runs as f64), |runs| compact(runs.round() as u64)).bars())
            @for curve in curves.iter().filter(|curve| curve.values.iter().any(Option::is_some)).take(3) { (curve.curve()) }
        }
        p.dim { "A dashed line marks the day a version came into use. Where the days reach back before the period, it is shaded." }
    }
}

/// A finding's rate day by day.
pub fn spark(report: &Report, entry: &Entry) -> Markup {
    let axis = Axis::of(report, Some(&entry.finding.agent));
    axis.trend("Rate by day", entry.daily_rates.clone(), percent).spark(status(entry.standing.status).1)
}

pub struct Axis {
    dates: Vec<NaiveDate>,
    marks: Vec<(usize, String)>,
    period_from: usize,
}

impl Axis {
    /// Marks the versions of one agent, or of all.
    pub fn of(report: &Report, agent: Option<&str>) -> Self {
        let marks = report.days.iter().enumerate().filter_map(|(at, day)| {
            let versions = day.new_versions.iter().filter(|new| agent.is_none_or(|agent| new.agent == agent));
            let labels: Vec<&str> = versions.map(|new| new.harness_version.as_str()).collect();
            match labels.len() {
                0 => None,
                1 | 2 => Some((at, listed(labels))),
                many => Some((at, format!("{many} versions"))),
            }
        });
        let dates: Vec<NaiveDate> = report.days.iter().map(|day| day.date).collect();
        Self {
            period_from: dates.partition_point(|date| *date < report.since.date_naive()),
            dates,
            marks: marks.collect(),
        }
    }

    pub fn trend<'a>(
        &'a self,
        title: &'a str,
        values: Vec<Option<f64>>,
        show: fn(f64) -> String,
    ) -> Trend<'a> {
        Trend { title, dates: &self.dates, values, show, marks: &self.marks, period_from: self.period_from }
    }
}
