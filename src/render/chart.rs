//! Charts as inline SVG. The stylesheet colours them, so they follow light and dark.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDate};
use maud::{Markup, html};

use super::escape::escape_controls;
use super::html::tone_class;
use super::layout::Tone;
use crate::analysis::findings::Rate;
use crate::service::wording::clip_middle;

/// One figure day by day.
pub struct Trend<'a> {
    pub title: &'a str,
    pub dates: &'a [NaiveDate],
    /// One for each date. An unknown value leaves a gap.
    pub values: Vec<Option<f64>>,
    pub show: fn(f64) -> String,
    /// The position of each date on which a version began, and its label.
    pub marks: &'a [(usize, String)],
    /// The position of the first date of the period in question.
    pub period_from: usize,
}

/// A box to draw in. Values run from `lowest` at its bottom, which is 0 unless some are negative, to `highest` at its top.
struct Plot {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
    days: usize,
    lowest: f64,
    highest: f64,
}

impl Plot {
    fn day_width(&self) -> f64 {
        self.width / self.days.max(1) as f64
    }

    fn x(&self, day: f64) -> f64 {
        tenths(self.left + day * self.day_width())
    }

    fn y(&self, value: f64) -> f64 {
        tenths(self.top + self.height * (self.highest - value) / (self.highest - self.lowest))
    }
}

impl Trend<'_> {
    /// For counts.
    pub fn bars(&self) -> Markup {
        let plot = self.large_plot();
        self.figure(&plot, self.columns(&plot))
    }

    /// For rates and means.
    pub fn curve(&self) -> Markup {
        let plot = self.large_plot();
        let point = |day: usize, value: f64| (plot.x(day as f64 + 0.5), plot.y(value));
        let step = |(day, value): (usize, f64)| {
            let joined = day > 0 && self.values[day - 1].is_some();
            format!("{}{} {}", if joined { 'L' } else { 'M' }, point(day, value).0, point(day, value).1)
        };
        let drawn = html! {
            path.curve d=(self.known().map(step).collect::<String>()) {}
            @for (day, value) in self.known() {
                circle.point cx=(point(day, value).0) cy=(point(day, value).1) r="2.5" { (self.tip(day, value)) }
            }
        };
        self.figure(&plot, drawn)
    }

    /// Small and without axes, to stand beside text.
    pub fn spark(&self, tone: Tone) -> Markup {
        let highest = self.known().fold(f64::MIN_POSITIVE, |highest, (_, value)| highest.max(value));
        let plot = Plot {
            left: 0.0,
            top: 2.0,
            width: 168.0,
            height: 28.0,
            days: self.dates.len(),
            lowest: 0.0,
            highest,
        };
        html! {
            svg.(tone_class(tone)) width="168" height="32" role="img" aria-label=(escape_controls(self.title)) {
                line.grid x1="0" x2="168" y1="30.5" y2="30.5" {}
                (self.columns(&plot))
                @for (day, label) in self.marks { (mark(&plot, *day, label)) }
            }
        }
    }

    fn known(&self) -> impl Iterator<Item = (usize, f64)> {
        self.values.iter().enumerate().filter_map(|(day, value)| Some((day, (*value)?)))
    }

    fn large_plot(&self) -> Plot {
        let highest = round_up(self.known().fold(0.0, |highest, (_, value)| value.max(highest)));
        let lowest = self.known().fold(0.0, |lowest, (_, value)| value.min(lowest));
        let lowest = if lowest < 0.0 { -round_up(-lowest) } else { 0.0 };
        Plot { left: 50.0, top: 22.0, width: 404.0, height: 118.0, days: self.dates.len(), lowest, highest }
    }

    /// A known zero gets a sliver, to tell it from a day without runs.
    fn columns(&self, plot: &Plot) -> Markup {
        let bottom = plot.y(0.0);
        html! {
            @for (day, value) in self.known() {
                @let top = plot.y(value).min(bottom - 1.0);
                rect.bar.earlier[day < self.period_from] x=(plot.x(day as f64 + 0.12)) y=(top)
                    width=(tenths(plot.day_width() * 0.76)) height=(tenths(bottom - top)) { (self.tip(day, value)) }
            }
        }
    }

    fn tip(&self, day: usize, value: f64) -> Markup {
        html! { title { (self.dates[day].to_string()) ": " ((self.show)(value)) } }
    }

    fn figure(&self, plot: &Plot, drawn: Markup) -> Markup {
        let start = plot.x(self.period_from as f64);
        let end = plot.x(plot.days as f64);
        html! {
            figure {
                figcaption { (escape_controls(self.title)) }
                svg.trend viewBox="0 0 460 176" role="img" aria-label=(escape_controls(self.title)) {
                    rect.period x=(start) y=(plot.top) width=(tenths(end - start)) height=(plot.height) {}
                    @for value in [plot.lowest, plot.lowest.midpoint(plot.highest), plot.highest] {
                        line.grid x1=(plot.left) x2=(end) y1=(plot.y(value)) y2=(plot.y(value)) {}
                        text x=(plot.left - 6.0) y=(plot.y(value) + 4.0) text-anchor="end" {
                            @if value != 0.0 { ((self.show)(value)) } @else { "0" }
                        }
                    }
                    (self.date_labels(plot))
                    (drawn)
                    (self.labelled_marks(plot))
                }
            }
        }
    }

    /// About seven dates are written, with the year where that changes. Over 14 points they lie whole weeks apart, on the
    /// period's first weekday. But where the axis skips days, the date after the gap goes first.
    fn date_labels(&self, plot: &Plot) -> Markup {
        const LABEL_WIDTH: f64 = 46.0;
        let step = if plot.days > 14 { 7 * plot.days.div_ceil(42) } else { plot.days.div_ceil(7).max(1) };
        let gap_before = |at: usize| self.dates[at] - self.dates[at - 1];
        let after_gaps = (2..plot.days).rev().filter(|at| gap_before(*at) > gap_before(1));
        let mut written = BTreeSet::new();
        let regular = (self.period_from % step..plot.days).step_by(step);
        for at in regular.clone().take(1).chain(after_gaps).chain(regular) {
            if written.iter().all(|other: &usize| other.abs_diff(at) as f64 * plot.day_width() >= LABEL_WIDTH)
            {
                written.insert(at);
            }
        }
        let mut last_year = None;
        html! {
            @for at in written {
                @let (x, date) = (plot.x(at as f64 + 0.5), self.dates[at]);
                text x=(x) y="157" text-anchor="middle" { (date.format("%b %-d").to_string()) }
                @if last_year.replace(date.year()) != Some(date.year()) { text x=(x) y="171" text-anchor="middle" { (date.year()) } }
            }
        }
    }

    /// From the newest back, each label that still fits is written above its line.
    fn labelled_marks(&self, plot: &Plot) -> Markup {
        const LETTER_WIDTH: f64 = 7.0;
        let mut free_until = plot.x(plot.days as f64);
        let mut drawn = Vec::new();
        for (day, label) in self.marks.iter().rev() {
            let text = clip_middle(&escape_controls(label), 24).into_owned();
            let half = text.chars().count() as f64 * LETTER_WIDTH / 2.0;
            let centre = plot.x(*day as f64).clamp(plot.left + half, plot.x(plot.days as f64) - half);
            let fits = centre + half <= free_until;
            if fits {
                free_until = centre - half - LETTER_WIDTH;
            }
            drawn.push(html! {
                (mark(plot, *day, label))
                @if fits { text x=(tenths(centre)) y=(plot.top - 7.0) text-anchor="middle" { (text) } }
            });
        }
        html! { @for mark in drawn { (mark) } }
    }
}

fn mark(plot: &Plot, day: usize, label: &str) -> Markup {
    let x = plot.x(day as f64);
    html! { line.mark x1=(x) x2=(x) y1=(plot.top - 3.0) y2=(plot.y(0.0)) { title { (escape_controls(label)) } } }
}

/// A rate and its interval, on a scale from 0 to `highest`.
pub fn rate_range(rate: Rate, highest: f64) -> Markup {
    let x = |value: f64| tenths(4.0 + 152.0 * value / highest.max(f64::MIN_POSITIVE));
    html! {
        @if let (Some(rate), Some(low), Some(high)) = (rate.rate, rate.ci_low, rate.ci_high) {
            svg width="160" height="14" aria-hidden="true" {
                line.grid x1="4" x2="156" y1="7" y2="7" {}
                (range(x(low), x(rate), x(high)))
            }
        }
    }
}

/// A difference and its interval against zero, with the margin shaded.
pub fn difference_range(difference: f64, interval: RangeInclusive<f64>, margin: f64, tone: Tone) -> Markup {
    let (low, high) = interval.into_inner();
    let reach = low.abs().max(high.abs()).max(margin * 2.0).max(f64::MIN_POSITIVE);
    let x = |value: f64| tenths(60.0 + 56.0 * value / reach);
    html! {
        svg.(tone_class(tone)) width="120" height="16" aria-hidden="true" {
            rect.period x=(x(-margin)) y="0" width=(tenths(x(margin) - x(-margin))) height="16" {}
            line.mark x1="60" x2="60" y1="0" y2="16" {}
            (range(x(low), x(difference), x(high)))
        }
    }
}

fn range(low: f64, point: f64, high: f64) -> Markup {
    html! {
        line.range x1=(low) x2=(high) y1="7" y2="7" {}
        circle.point cx=(point) cy="7" r="3.5" {}
    }
}

/// A round number at or above `value`, whose half is round too.
fn round_up(value: f64) -> f64 {
    let power = 10_f64.powf(value.log10().floor());
    let round =
        [1.0, 2.0, 4.0, 6.0, 8.0, 10.0].map(|step| step * power).into_iter().find(|top| *top >= value);
    round.filter(|top| *top > 0.0).unwrap_or(1.0)
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
