//! A report's days as charts.

use chrono::{DateTime, NaiveDate, Utc};
use maud::{Markup, html};

use super::sentences::status_look;
use crate::analysis::report::{DayUsage, Report, ReportedFinding, Usage};
use crate::render::chart::Trend;
use crate::render::number::duration;
use crate::render::number::{amount, compact, listed, percent};
use crate::tables::metric::COST;

/// Runs and their main figures day by day, with the versions marked and the period shaded.
pub fn trends(days: &[DayUsage], since: DateTime<Utc>, currency: Option<&str>) -> Markup {
    let axis = Axis::of(days, since, None);
    let cost_title = match currency {
        Some(currency) => format!("Cost per run, in {currency}"),
        None => "Cost per run".into(),
    };
    let trend = |title, read: fn(&Usage) -> Option<f64>, show| {
        axis.trend(title, days.iter().map(|day| read(&day.usage)).collect(), show)
    };
    let curves = [
        trend("Pass rate", |usage| usage.metric("pass_rate").mean, percent),
        trend(&cost_title, |usage| usage.metric(COST).mean, amount),
        trend("Latency, mean", |usage| usage.metric("duration_ms").mean, duration),
        trend(
            "Input tokens per run",
            |usage| usage.metric("input_tokens").mean,
            |tokens| compact(tokens.round() as u64),
        ),
        trend("Tool calls per run", |usage| usage.metric("tool_calls").mean, amount),
    ];
    html! {
        div.columns.charts {
            (trend("Runs", |usage| Some(usage.runs as f64), |runs| compact(runs.round() as u64)).bars())
            @for curve in curves.iter().filter(|curve| curve.values.iter().any(Option::is_some)) { (curve.curve()) }
        }
        p.dim { "A dashed line marks the day a version came into use. Where the days reach back before the period, it is shaded." }
    }
}

/// A finding's rate day by day.
pub fn spark(report: &Report, entry: &ReportedFinding) -> Markup {
    let axis = Axis::of(&report.days, report.since, Some(&entry.finding.agent));
    axis.trend("Rate by day", entry.daily_rates.clone(), percent).spark(status_look(entry.details.status).1)
}

/// The days that a report's charts share, with those marked on which a version came into use.
pub struct Axis {
    dates: Vec<NaiveDate>,
    marks: Vec<(usize, String)>,
    period_from: usize,
}

impl Axis {
    /// Marks the versions of one agent, or of all. The period begins at `since`.
    pub fn of(days: &[DayUsage], since: DateTime<Utc>, agent: Option<&str>) -> Self {
        let marks = days.iter().enumerate().filter_map(|(at, day)| {
            let versions = day.new_versions.iter().filter(|new| agent.is_none_or(|agent| new.agent == agent));
            let labels: Vec<&str> = versions.map(|new| new.harness_version.as_str()).collect();
            match labels.len() {
                0 => None,
                1 | 2 => Some((at, listed(labels))),
                many => Some((at, format!("{many} versions"))),
            }
        });
        let dates: Vec<NaiveDate> = days.iter().map(|day| day.date).collect();
        Self {
            period_from: dates.partition_point(|date| *date < since.date_naive()),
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
