//! Small pieces that several views share.

use std::ops::Range;

use maud::{Markup, html};

use super::address::Address;
use crate::detect::Class;
use crate::render::escape::escape_controls;
use crate::render::findings::class_look;
use crate::render::html::badge;
use crate::render::layout::Tone;
use crate::render::number::{UNKNOWN, count};
use crate::render::runs::outcome;
use crate::service::RunRow;
use crate::service::wording::clip;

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

/// One page of a list. Pages count from 1, and a number past either end gives that end.
pub struct Pager {
    number: usize,
    size: usize,
    total: usize,
}

impl Pager {
    pub fn new(number: usize, size: usize, total: usize) -> Self {
        Self { number: number.clamp(1, total.div_ceil(size).max(1)), size, total }
    }

    pub fn range(&self) -> Range<usize> {
        (self.number - 1) * self.size..self.total.min(self.number * self.size)
    }

    /// Nothing for a list that fits one page.
    pub fn links(&self, here: &Address, noun: &str) -> Markup {
        let range = self.range();
        let last = self.total.div_ceil(self.size);
        let link = |text: &str, to: usize| {
            html! {
                @if to != self.number && (1..=last).contains(&to) { a href=(here.with("page", to)) { (text) } }
                @else { span.dim { (text) } }
            }
        };
        html! {
            @if last > 1 {
                nav.pager aria-label="Pages" {
                    span { (noun) " " (count(range.start + 1)) " to " (count(range.end)) " of " (count(self.total)) }
                    (link("First", 1)) (link("Previous", self.number - 1)) (link("Next", self.number + 1)) (link("Last", last))
                }
            }
        }
    }
}
