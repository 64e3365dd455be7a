//! Runs in groups: one figure as a chart, and the table that `stats` prints.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono::NaiveDate;
use maud::{Markup, html};

use super::address::Address;
use super::view::View;
use super::widgets::{field_choices, short};
use crate::analysis::report::points_for;
use crate::query::{Field, date_of, day_of, nanoseconds_of, parse_field};
use crate::render::chart::Trend;
use crate::render::layout::LinkTarget;
use crate::render::number::{amount, compact, count, duration, listed, percent};
use crate::render::{html, stats};
use crate::service::{Stats, StatsGroup};
use crate::tables::KIND_PREFIX;
use crate::tables::metric::Scale;

/// The fields that runs are grouped by when the address names none.
pub const DEFAULT_GROUPING: &str = "version";
const USUAL_FIELDS: [&str; 8] = ["version", "agent", "day", "model", "tool", "finding", "user", "task"];
const MOST_BARS: usize = 20;
const MOST_SERIES: usize = 6;

/// `own_fields` are the selection's attributes and scores.
pub fn stats(here: &Address, stats: &Stats, own_fields: &[String]) -> View {
    let title = match &stats.by[..] {
        [] => "All runs".into(),
        fields => format!("Runs by {}", listed(fields.iter().map(|field| short(field)))),
    };
    let figure =
        Figure { stats, metric: stats.metrics.iter().position(|it| here.get("chart") == Some(&it.name)) };
    let day = stats.by.iter().position(|field| parse_field(field) == Ok(Field::Day));
    let link = |target: &LinkTarget| here.link(target);
    let body = html! {
        div.heading {
            h1 { (title) }
            nav.actions aria-label="For these groups" {
                @if let ([field], None) = (&stats.by[..], day) {
                    a href=(here.to("/compare").with("by", field)) { "Test two of them" }
                }
                @if day.is_none() && stats.by.len() == 1 { a href=(here.with("by", format!("day,{}", stats.by[0]))) { "Day by day" } }
                a href=(here.at("/stats.csv")) download { "CSV" }
            }
        }
        (field_choices("Group by", &USUAL_FIELDS, own_fields, &stats.by.join(","), |field| here.with("by", field)))
        @match day {
            Some(day) => (figure.by_day(day)),
            None => (figure.bars(here)),
        }
        div.groups { (html::blocks(&stats::blocks(stats), Some(&link))) }
    };
    View { controls: controls(here, stats), ..View::new(title, body).live() }
}

fn controls(here: &Address, stats: &Stats) -> Markup {
    let is_worth_a_chart = |at: &usize| {
        let is_kind = stats.metrics[*at].name.starts_with(KIND_PREFIX);
        stats.groups.iter().any(|group| group.metrics[*at].1.is_some_and(|mean| mean != 0.0 || !is_kind))
    };
    html! {
        label { "By" input name="by" value=(stats.by.join(",")) size="14" spellcheck="false" autocapitalize="off"; }
        label {
            "Chart"
            select name="chart" {
                option value="" { "runs" }
                @for metric in (0..stats.metrics.len()).filter(is_worth_a_chart).map(|at| &stats.metrics[at]) {
                    option value=(metric.name) selected[here.get("chart") == Some(&metric.name)] { (short(&metric.label)) }
                }
            }
        }
    }
}

/// What is charted: a metric by its position, or else the number of runs.
struct Figure<'a> {
    stats: &'a Stats,
    metric: Option<usize>,
}

impl Figure<'_> {
    fn label(&self) -> String {
        self.metric.map_or("runs".into(), |at| short(&self.stats.metrics[at].label))
    }

    fn value(&self, group: &StatsGroup) -> Option<f64> {
        self.metric.map_or(Some(group.runs as f64), |at| group.metrics[at].1)
    }

    fn bars(&self, here: &Address) -> Markup {
        let groups = &self.stats.groups[..self.stats.groups.len().min(MOST_BARS)];
        let values = || groups.iter().filter_map(|group| self.value(group));
        let (lowest, highest) = (values().fold(0.0, f64::min), values().fold(f64::MIN_POSITIVE, f64::max));
        let share = |length: f64| format!("{:.2}%", 100.0 * length / (highest - lowest));
        html! {
            figure.bars {
                figcaption {
                    (self.label())
                    @if groups.len() < self.stats.groups.len() { span.dim { ", in the first " (count(groups.len())) " groups" } }
                }
                @for group in groups {
                    @match stats::query_of(group) {
                        Some(query) => a href=(here.to("/runs").narrowed(&query)) { (name_of(group, None)) },
                        None => span { (name_of(group, None)) },
                    }
                    svg height="14" aria-hidden="true" {
                        @if let Some(value) = self.value(group) {
                            rect.bar x=(share(value.min(0.0) - lowest)) width=(share(value.abs())) height="14" rx="2" {}
                        }
                    }
                    span.number { (self.metric.map_or(count(group.runs), |at| stats::metric_cell(self.stats, group, at))) }
                }
            }
        }
    }

    /// A chart for each value of the other fields. `day` is the position of that field.
    fn by_day(&self, day: usize) -> Markup {
        let date_of_group =
            |group: &StatsGroup| group.key[day].1.as_ref()?.to_string().parse::<NaiveDate>().ok();
        let mut series = BTreeMap::<String, BTreeMap<NaiveDate, &StatsGroup>>::new();
        for group in &self.stats.groups {
            series
                .entry(name_of(group, Some(day)))
                .or_default()
                .extend(date_of_group(group).map(|date| (date, group)));
        }
        let number_of =
            |date: &NaiveDate| day_of(nanoseconds_of(date.and_time(Default::default()).and_utc()));
        let mut days = Vec::from_iter(series.values().flat_map(BTreeMap::keys).map(number_of));
        days.sort_unstable();
        let dates = Vec::from_iter(points_for(&days, 1).into_iter().map(date_of));
        let mut series = Vec::from_iter(series);
        series
            .sort_by_cached_key(|(_, groups)| Reverse(groups.values().map(|group| group.runs).sum::<u64>()));

        let show: fn(f64) -> String = match self.metric.map(|at| self.stats.metrics[at].scale) {
            None => |runs| compact(runs.round() as u64),
            Some(Scale::Rate) => percent,
            Some(Scale::Milliseconds) => duration,
            Some(Scale::Count | Scale::Money | Scale::Score) => amount,
        };
        html! {
            div.columns.charts.whole {
                @for (name, groups) in series.iter().take(MOST_SERIES) {
                    @let title = if name.is_empty() { self.label() } else { format!("{name}: {}", self.label()) };
                    @let values = dates.iter().map(|date| self.value(groups.get(date)?)).collect();
                    @let trend = Trend { title: &title, dates: &dates, values, show, marks: &[], period_from: 0 };
                    @if self.metric.is_some() { (trend.curve()) } @else { (trend.bars()) }
                }
            }
            @if series.len() > MOST_SERIES { p.dim.small { "The " (MOST_SERIES) " with the most runs are charted, of " (count(series.len())) "." } }
        }
    }
}

/// Its values, but for that of one field.
fn name_of(group: &StatsGroup, left_out: Option<usize>) -> String {
    let values = group.key.iter().enumerate().filter(|(position, _)| Some(*position) != left_out);
    let names = values
        .map(|(_, (_, value))| value.as_ref().map_or("(none)".into(), |value| short(&value.to_string())));
    Vec::from_iter(names).join(", ")
}
