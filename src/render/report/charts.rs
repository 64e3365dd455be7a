//! A report's days as charts.

use chrono::{DateTime, NaiveDate, Utc};
use maud::{Markup, html};

use super::sentences::status_look;
use crate::analysis::report::{DailyFigures, DayUsage, Report, ReportedFinding, Usage};
use crate::render::chart::Trend;
use crate::render::number::duration;
use crate::render::number::{amount, compact, listed, percent};
use crate::tables::metric::COST;

const VERSION_MARKS: &str = "A dashed line marks the day a version came into use.";

/// Runs and their main figures day by day, with the versions marked and the period shaded.
pub fn trends(days: &[DayUsage], since: DateTime<Utc>, currency: Option<&str>) -> Markup {
    html! {
        (charts(&Axis::of(days, since, None), days, currency))
        p.dim { (VERSION_MARKS) " Where the days reach back before the period, it is shaded." }
    }
}

/// The same for all the runs of a selection.
pub fn trends_of_selection(daily: &DailyFigures) -> Markup {
    html! {
        div.whole { (charts(&Axis::of_selection(daily, None), &daily.days, daily.currency.as_deref())) }
        p.dim.small { (VERSION_MARKS) @if daily.skips_days { " Long stretches without runs are left out." } }
    }
}

fn charts(axis: &Axis, days: &[DayUsage], currency: Option<&str>) -> Markup {
    let runs_title = axis.titled("Runs");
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
            (trend(&runs_title, |usage| Some(usage.runs as f64), |runs| compact(runs.round() as u64)).bars())
            @for curve in curves.iter().filter(|curve| curve.values.iter().any(Option::is_some)) { (curve.curve()) }
        }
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
    days_per_point: u64,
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
            days_per_point: 1,
        }
    }

    pub fn of_selection(daily: &DailyFigures, agent: Option<&str>) -> Self {
        Self { days_per_point: daily.days_per_point, ..Self::of(&daily.days, DateTime::UNIX_EPOCH, agent) }
    }

    /// A chart's title, which says what one point covers.
    pub fn titled(&self, figure: &str) -> String {
        match self.days_per_point {
            1 => format!("{figure} by day"),
            days => format!("{figure} in each {days} days"),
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
