//! A step as a row that opens to its texts. The transcript, the waterfall and two runs side by side all show it so.

use foldhash::HashSet;
use maud::{Markup, html};

use super::address::Address;
use super::widgets::{short, value_link};
use super::words::Words;
use crate::query::{Marks, TextPlace};
use crate::render::escape::escape_controls;
use crate::render::html::badge;
use crate::render::layout::Tone;
use crate::render::number::{duration, money};
use crate::render::runs::tokens_in_and_out;
use crate::service::{RunDetail, RunRow, RunStep};

/// The texts of one view share about this many characters, each within these bounds.
const CHARS_PER_VIEW: usize = 300_000;
const FEWEST_CHARS: usize = 600;
const MOST_CHARS: usize = 10_000;
/// Of each text of the step that the address leads to.
const CHARS_IN_FOCUS: usize = 100_000;

/// The steps that are open, by their keys.
#[derive(Default)]
pub struct OpenSteps {
    pub keys: HashSet<String>,
    /// The view scrolls to it.
    pub focus: Option<String>,
}

impl OpenSteps {
    /// Those that `step=` lists. The last has the focus.
    pub fn in_address(here: &Address, steps: &[RunStep]) -> Self {
        let named = here.get("step").into_iter().flat_map(|list| list.split(','));
        let key =
            |name: &str| position_of_step(steps, name).map_or(name, |at| &steps[at].reading.key).to_owned();
        let keys = Vec::from_iter(named.map(key));
        Self { focus: keys.last().cloned(), keys: keys.into_iter().collect() }
    }
}

/// A step is named by its key, or by its position as `show` prints it.
pub fn position_of_step(steps: &[RunStep], name: &str) -> Option<usize> {
    let by_position = || name.parse().ok().filter(|position| *position < steps.len());
    steps.iter().position(|step| step.reading.key == name).or_else(by_position)
}

pub fn text_of_run<'a>(detail: &'a RunDetail, name: &str) -> Option<&'a str> {
    let text = match name {
        "request" => &detail.input,
        "answer" => &detail.answer,
        "error" => &detail.error,
        "instructions" => &detail.instructions,
        "tools" => &detail.tool_schemas,
        _ => return None,
    };
    text.as_deref()
}

pub fn text_of_step<'a>(step: &'a RunStep, name: &str) -> Option<&'a str> {
    texts(step).into_iter().find(|words| words.name == name).map(|words| words.text)
}

fn texts(step: &RunStep) -> Vec<Words<'_>> {
    let (given, got) = match step.is_model_call() {
        true => (("input", None), ("reply", Some(TextPlace::Output))),
        false => (("arguments", Some(TextPlace::Arguments)), ("result", Some(TextPlace::Result))),
    };
    let error = ("error", Some(TextPlace::Result));
    let all = [
        (given, step.arguments.as_deref()),
        (got, step.result_besides_error()),
        (error, step.error.as_deref()),
    ];
    all.into_iter().filter_map(|((name, place), text)| Some(Words { text: text?, name, place })).collect()
}

/// Shows the steps of one run.
pub struct StepRows<'a> {
    pub here: &'a Address,
    pub run: &'a RunRow,
    pub marks: &'a Marks,
    pub open: &'a OpenSteps,
    /// How many the whole view shows.
    pub rows_in_view: usize,
}

impl StepRows<'_> {
    pub fn max_chars(&self) -> usize {
        (CHARS_PER_VIEW / self.rows_in_view.max(1)).clamp(FEWEST_CHARS, MOST_CHARS)
    }

    /// The run's own view, opened at this step.
    pub fn address_of(&self, step: &RunStep) -> Address {
        self.here.run(&self.run.run_id).with("step", &step.reading.key)
    }

    /// The plain text of a part of the run.
    pub fn whole_text(&self, part: &str) -> Address {
        Address::of("/text").with("id", &self.run.run_id).with("part", part)
    }

    /// `summary` is what shows while it is closed.
    pub fn row(&self, position: usize, step: &RunStep, summary: Markup) -> Markup {
        let key = &step.reading.key;
        let has_focus = self.open.focus.as_ref() == Some(key);
        html! {
            details.step.(step.kind).flagged[!step.findings.is_empty()] data-step=(key) open[self.open.keys.contains(key)] {
                // `autofocus` scrolls to it, also without a script.
                summary autofocus[has_focus] { (summary) }
                div.words { (self.texts(step, has_focus)) (self.about(position, step)) }
            }
        }
    }

    /// What was called, how it went, and the hits that it shows.
    pub fn label(&self, position: usize, step: &RunStep) -> Markup {
        let tone = if step.error.is_some() { Tone::Bad } else { Tone::Doubt };
        html! {
            span.position { (position) }
            span.call { (short(step.name.as_deref().unwrap_or(step.kind))) }
            @if let Some(status) = step.status.filter(|status| *status != "ok") { (badge(status, tone)) }
            @for kind in &step.findings { span.chip.hit { (escape_controls(kind)) } }
        }
    }

    /// A line of each of its texts. Of a model call only the error, since its words are shown as a message.
    pub fn previews(&self, step: &RunStep) -> Markup {
        let shown = texts(step).into_iter().filter(|words| !step.is_model_call() || words.name == "error");
        html! { @for words in shown { span.preview.(words.name) { (words.preview(self.marks)) } } }
    }

    /// A line of what a model was told and of what it said, where those are not shown as messages.
    pub fn previews_of_messages(&self, step: &RunStep) -> Markup {
        let reading = &step.reading;
        let messages = [
            ("told", &reading.user_words, TextPlace::Input),
            ("said", &reading.reply_words, TextPlace::Output),
        ];
        html! {
            @for (name, text, place) in messages {
                @if let Some(text) = text {
                    span.preview.said { span.dim { (name) ": " } (Words { text, name, place: Some(place) }.preview(self.marks)) }
                }
            }
        }
    }

    pub fn figures(&self, step: &RunStep) -> String {
        let figures = [
            tokens_in_and_out(step.input_tokens, step.output_tokens),
            step.cost.map(|cost| money(cost, self.run.currency.as_deref())),
            step.duration_ms.map(duration),
        ];
        Vec::from_iter(figures.into_iter().flatten()).join(" · ")
    }

    fn texts(&self, step: &RunStep, has_focus: bool) -> Markup {
        let is_own_view = self.here.path() == "/run" && self.here.get("conversation").is_none();
        let is_at_its_largest = has_focus && is_own_view;
        let block = |words: &Words| match is_at_its_largest {
            true => words.block(
                self.marks,
                CHARS_IN_FOCUS,
                &self.whole_text(words.name).with("step", &step.reading.key),
            ),
            false => words.block(self.marks, self.max_chars(), &self.address_of(step)),
        };
        html! { @for words in texts(step) { div.text { span.label { (words.name) } (block(&words)) } } }
    }

    fn about(&self, position: usize, step: &RunStep) -> Markup {
        let field = if step.is_model_call() { "model" } else { "tool" };
        html! {
            p.dim.small {
                @if texts(step).is_empty() { "The trace has no text for this step, or it was not kept. " }
                a href=(self.address_of(step)) { "Step " (position) }
                @if let Some(name) = step.name.as_ref().filter(|_| step.kind != "control") { " · " (field) " " (value_link(self.here, field, name)) }
                @if let Some(agent) = step.agent.as_ref().filter(|agent| **agent != self.run.agent) { " · agent " (short(agent)) }
                @if let Some(span_id) = &step.span_id { " · span " code { (span_id) } }
            }
        }
    }
}
