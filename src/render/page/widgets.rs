//! Small pieces that several views share.

use std::ops::Range;

use maud::{Markup, html};

use super::address::Address;
use crate::detect::Class;
use crate::render::costs;
use crate::render::escape::escape_controls;
use crate::render::findings::class_look;
use crate::render::html::badge;
use crate::render::layout::Tone;
use crate::render::number::{UNKNOWN, count};
use crate::render::runs::outcome;
use crate::service::wording::clip;
use crate::service::{CostBasis, RunRow};

/// A name from a trace, at a length that fits a line.
pub fn short(name: &str) -> String {
    escape_controls(&clip(name, 64)).into_owned()
}

pub fn class_badge(class: Class) -> Markup {
    let (name, tone) = class_look(class);
    badge(name, tone)
}

pub fn outcome_badge(run: &RunRow) -> Markup {
    let outcome = outcome(run);
    match outcome {
        "passed" => badge(outcome, Tone::Good),
        "failed" => badge(outcome, Tone::Bad),
        UNKNOWN => html! {},
        _ => badge(outcome, Tone::Neutral),
    }
}

/// Where the prices come from, and the models that have none.
pub fn cost_notes(basis: &CostBasis, shows_any_cost: bool) -> Markup {
    html! { @for note in costs::notes(basis, shows_any_cost) { p.dim.small { (escape_controls(&note)) } } }
}

/// One page of a list. Pages count from 1, and a number past either end gives that end.
pub struct Pager {
    number: usize,
    size: usize,
    total: usize,
    /// The list goes on after `total` items, nobody knows how far.
    is_open_ended: bool,
}

impl Pager {
    pub fn new(number: usize, size: usize, total: usize) -> Self {
        Self { number: number.clamp(1, total.div_ceil(size).max(1)), size, total, is_open_ended: false }
    }

    /// A full page of a list whose end was not looked for.
    pub fn open_ended(number: usize, size: usize) -> Self {
        let number = number.max(1);
        Self { number, size, total: number * size, is_open_ended: true }
    }

    pub fn range(&self) -> Range<usize> {
        (self.number - 1) * self.size..self.total.min(self.number * self.size)
    }

    /// Nothing for a list that fits one page.
    pub fn links(&self, here: &Address, noun: &str) -> Markup {
        let range = self.range();
        let last = self.total.div_ceil(self.size) + usize::from(self.is_open_ended);
        let link = |text: &str, to: usize| {
            html! {
                @if to != self.number && (1..=last).contains(&to) { a href=(here.with("page", to)) { (text) } }
                @else { span.dim { (text) } }
            }
        };
        html! {
            @if last > 1 {
                nav.pager aria-label="Pages" {
                    span {
                        (noun) " " (count(range.start + 1)) " to " (count(range.end))
                        @if !self.is_open_ended { " of " (count(self.total)) }
                    }
                    (link("First", 1)) (link("Previous", self.number - 1)) (link("Next", self.number + 1))
                    @if !self.is_open_ended { (link("Last", last)) }
                }
            }
        }
    }
}
