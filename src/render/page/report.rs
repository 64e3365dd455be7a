//! The report, with links to findings and to other weeks.

use chrono::{DateTime, TimeDelta, Utc};
use maud::html;

use super::address::Address;
use super::view::View;
use crate::render::layout::LinkTarget;
use crate::render::report;
use crate::service::{Period, Report};

pub fn report(here: &Address, report: &Report) -> View {
    // A finding that was fixed lies outside the period, so its link names no time.
    let timeless = here.only(&["where", "agent", "harness_version"]);
    let link = |target: &LinkTarget| timeless.link(target);
    let week_of = |time: DateTime<Utc>| time.format("%G-W%V").to_string();
    let is_week = Period { since: report.since, until: report.until }.week_name().is_some();
    let last = report.until - TimeDelta::seconds(1);
    let mut weeks =
        vec![week_of(last - TimeDelta::weeks(1)), week_of(if is_week { report.until } else { last })];
    if report.runs == 0
        && let Some(newest_week) = report.newest_run.map(week_of)
        && !weeks.contains(&newest_week)
    {
        weeks.push(newest_week);
    }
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
