//! Small pieces that several views share.

use std::ops::Range;

use maud::{Markup, html};

use super::address::Address;
use crate::detect::Class;
use crate::query::SHORT_ID_DIGITS;
use crate::render::costs;
use crate::render::escape::escape_controls;
use crate::render::findings::class_look;
use crate::render::html::{badge, tone_class};
use crate::render::layout::Tone;
use crate::render::number::{UNKNOWN, count, counted, duration};
use crate::render::runs::outcome;
use crate::service::wording::clip_middle;
use crate::service::{CostBasis, Fix, FixStatus, RunRow};
use crate::store::TraceId;
use crate::value::PlainValue;

const NAME_CHARS: usize = 120;
const MOST_FIELDS: usize = 30;

/// A name from a trace. Names differ at either end, so a very long one loses its middle.
pub fn short(name: &str) -> String {
    escape_controls(&clip_middle(name, NAME_CHARS)).into_owned()
}

/// The search box takes it as it stands. An id that starts with zeros is a counter, and differs at its end.
pub fn short_id(run_id: &str) -> String {
    let is_random = TraceId::from_hex(run_id).is_some() && !run_id.starts_with("0000");
    if is_random { run_id[..SHORT_ID_DIGITS].into() } else { short(run_id) }
}

/// It leads to the selected runs that have the value too.
pub fn value_link(here: &Address, field: &str, value: &str) -> Markup {
    html! { a href=(here.runs_with(field, value)) { @if value.is_empty() { "(empty)" } @else { (short(value)) } } }
}

pub fn score_chip(here: &Address, name: &str, value: &PlainValue) -> Markup {
    let value = value.to_string();
    let tone = [("good", Tone::Good), ("bad", Tone::Bad)].into_iter().find(|(label, _)| *label == value);
    html! {
        a.chip.score.(tone.map_or("", |(_, tone)| tone_class(tone))) href=(here.runs_with(&format!("score.{name}"), &value)) {
            (short(name)) " " strong { (escape_controls(&clip_middle(&value, 40))) }
        }
    }
}

/// Each opens the run at the first step that shows that kind of finding.
pub fn finding_chips(here: &Address, run: &RunRow) -> Markup {
    html! { @for kind in &run.findings { a.chip.hit href=(here.run(&run.run_id).with("finding", kind)) { (short(kind)) } } }
}

/// The run's calls and duration, as far as they are known.
pub fn run_figures(run: &RunRow) -> Vec<String> {
    let figures = [
        run.llm_calls.map(|calls| counted(calls, "model call")),
        run.tool_calls.map(|calls| counted(calls, "tool call")),
        run.duration_ms.map(duration),
    ];
    figures.into_iter().flatten().collect()
}

/// A link for each field to group or to compare by.
pub fn field_choices(
    label: &str,
    usual: &[&str],
    own: &[String],
    chosen: &str,
    address: impl Fn(&str) -> Address,
) -> Markup {
    // A list of fields has commas between them, so none can be in a name.
    let own = own.iter().map(String::as_str).filter(|field| !field.contains([',', '"'])).take(MOST_FIELDS);
    html! {
        p.choices.dim {
            (label)
            @for field in usual.iter().copied().chain(own) {
                a.chip href=(address(field)) aria-current=[(field == chosen).then_some("true")] { (short(field)) }
            }
        }
    }
}

/// A line to paste into a shell, in which no name can pass for an option. A flag is an option with an empty value.
pub fn command(name: &str, arguments: &[&str], options: &[(&str, &str)]) -> Markup {
    let quoted = |word: &str| shlex::try_quote(&escape_controls(word)).unwrap_or_default().into_owned();
    let arguments = Vec::from_iter(arguments.iter().map(|argument| quoted(argument)));
    let options = Vec::from_iter(options.iter().map(|(option, value)| match *value {
        "" => format!("--{option}"),
        value if value.starts_with('-') => format!("--{option}={}", quoted(value)),
        value => format!("--{option} {}", quoted(value)),
    }));
    let words = match arguments.iter().any(|word| word.trim_start_matches(['\'', '"']).starts_with('-')) {
        true => [options, vec!["--".into()], arguments].concat(),
        false => [arguments, options].concat(),
    };
    html! { pre.command { "tracemend " (name) @for word in words { " " (word) } } }
}

pub fn fix_badge(fix: &Fix) -> Markup {
    match (fix.status, &fix.version) {
        (_, Some(version)) => badge(&format!("gone since {}", short(version)), Tone::Good),
        (FixStatus::Fixed | FixStatus::Stopped, None) => badge("stopped", Tone::Good),
        (FixStatus::TooEarly, None) => badge("too early", Tone::Doubt),
        (FixStatus::Unknown, None) => badge("unknown", Tone::Neutral),
        (FixStatus::Open, None) => badge("not yet", Tone::Bad),
    }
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
}

impl Pager {
    pub fn new(number: usize, size: usize, total: usize) -> Self {
        Self { number: number.clamp(1, total.div_ceil(size).max(1)), size, total }
    }

    /// The page that was asked for, or else the one that holds the item at `focus`.
    pub fn asked_or_at(number: Option<usize>, focus: Option<usize>, size: usize, total: usize) -> Self {
        Self::new(number.unwrap_or(focus.unwrap_or(0) / size + 1), size, total)
    }

    pub fn total(&self) -> usize {
        self.total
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
