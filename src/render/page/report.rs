//! The report, with links to its findings and to the other weeks that have runs.

use chrono::{Days, NaiveDate};
use maud::html;

use super::address::Address;
use super::view::View;
use crate::render::layout::LinkTarget;
use crate::render::report;
use crate::service::Report;

/// Further weeks are chosen by their dates.
const MOST_WEEKS: usize = 104;

/// `mondays` are those of the weeks that have runs, in order.
pub fn report(here: &Address, report: &Report, mondays: &[NaiveDate]) -> View {
    let link = |target: &LinkTarget| report_link(here, report, target);
    let week = |label: &str, monday: &NaiveDate| {
        html! { a href=(here.to("/report").on_days(*monday, *monday + Days::new(6))) { (label) (monday.format("%G-W%V")) } }
    };
    let first_day = report.since.date_naive();
    let body = html! {
        nav.pager aria-label="Weeks that have runs" {
            details.weeks {
                summary { "Weeks with runs" }
                p.choices { @for monday in mondays.iter().rev().take(MOST_WEEKS) { (week("", monday)) } }
            }
            @if let Some(monday) = mondays.iter().rfind(|monday| **monday < first_day) { (week("← ", monday)) }
            @if let Some(monday) = mondays.iter().find(|monday| **monday > first_day) { (week("→ ", monday)) }
            @if here.has_dates() { a href=(here.to("/report").at_any_time()) { "The last 7 days" } }
        }
        (report::body(report, Some(&link)))
    };
    View::new(report::title(report), body)
}

/// What a report links to is shown for its period. Two versions are compared over all their days.
pub fn report_link(selection: &Address, report: &Report, target: &LinkTarget) -> String {
    match target {
        LinkTarget::View("/compare") => selection.at_any_time().link(target),
        _ => selection.between(report.since, report.until).link(target),
    }
}
