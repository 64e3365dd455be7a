//! A run from its request to its answer.

use std::ops::Range;

use maud::{Markup, html};

use super::entries::{Entry, Fold};
use crate::query::TextPlace;
use crate::render::html::badge;
use crate::render::layout::Tone;
use crate::render::number::{count, counted};
use crate::render::page::address::Address;
use crate::render::page::steps::StepRows;
use crate::render::page::widgets::short;
use crate::render::page::words::Words;
use crate::service::RunStep;

/// What people say is read in full far more often than what tools do.
const FEWEST_MESSAGE_CHARS: usize = 3_000;

pub struct Transcript<'a> {
    pub rows: StepRows<'a>,
    pub request: Option<&'a str>,
    pub answer: Option<&'a str>,
    pub error: Option<&'a str>,
    pub steps: &'a [RunStep],
    pub entries: &'a [Entry],
}

impl Transcript<'_> {
    /// The request, or what the first model call was told in its place.
    pub fn opening(&self) -> Markup {
        let first_call = self.steps.iter().find(|step| step.is_model_call() && step.reading.speaks_to_user);
        let attachments = first_call.map_or(&[][..], |step| &step.reading.attachments);
        let words = self.request.map(|text| Words { text, name: "request", place: Some(TextPlace::Input) });
        self.message("user", "Request", words, attachments, &self.rows.whole_text("request"))
    }

    pub fn stretch(&self, entries: Range<usize>) -> Markup {
        html! {
            @for entry in &self.entries[entries] {
                @match entry {
                    &Entry::Step { position, has_user_words, times } => (self.step(position, has_user_words, times)),
                    Entry::Folded(fold) => (self.fold(fold)),
                }
            }
        }
    }

    /// The answer, unless a step has said it, and the error that the run ended in.
    pub fn ending(&self) -> Markup {
        let is_said = |answer: &&str| self.steps.iter().any(|step| says(step, answer));
        let answer = self.answer.filter(|answer| !is_said(answer));
        let answer = answer.map(|text| Words { text, name: "answer", place: Some(TextPlace::Output) });
        let error = self.error.map(|text| Words { text, name: "error", place: None });
        html! {
            (self.message("agent", "Answer", answer, &[], &self.rows.whole_text("answer")))
            (self.message("failure", "The run ended in an error", error, &[], &self.rows.whole_text("error")))
        }
    }

    fn step(&self, position: usize, has_user_words: bool, times: usize) -> Markup {
        let (step, rows) = (&self.steps[position], &self.rows);
        let reading = &step.reading;
        let summary = html! {
            span.what {
                (rows.label(position, step))
                @if times > 1 { (badge(&format!("{} times", count(times)), Tone::Doubt)) }
                span.figures { (rows.figures(step)) }
            }
            (rows.previews(step))
            @if !reading.speaks_to_user { (rows.previews_of_messages(step)) }
        };
        if !reading.speaks_to_user {
            return html! { div.aside { (rows.row(position, step, summary)) } };
        }
        let is_answer =
            position + 1 == self.steps.len() && self.answer.is_some_and(|answer| says(step, answer));
        let agent = step.agent.as_deref().filter(|agent| *agent != rows.run.agent).map(short);
        let speaker = if is_answer { "Answer".into() } else { agent.unwrap_or("Agent".into()) };
        let user_words = reading.user_words.as_deref().map(|text| Words {
            text,
            name: "input",
            place: Some(TextPlace::Input),
        });
        let reply = reading.reply_words.as_deref().map(|text| Words {
            text,
            name: "reply",
            place: Some(TextPlace::Output),
        });
        let rest = rows.address_of(step);
        html! {
            div {
                @if has_user_words { (self.message("user", "User", user_words, &reading.attachments, &rest)) }
                (self.message("agent", &speaker, reply, &[], &rest))
                (rows.row(position, step, summary))
            }
        }
    }

    fn fold(&self, Fold { steps, rounds, cycle, has_same_results }: &Fold) -> Markup {
        html! {
            p.fold {
                a href=(self.rows.address_of(&self.steps[steps.start])) {
                    @if *cycle == 1 { "The same call, " } @else { "The same " (cycle) " steps, " }
                    (counted(*rounds, "more time"))
                    @if *has_same_results { ", with the same result" }
                }
                span.dim { @if steps.len() == 1 { " step " (steps.start) } @else { " steps " (steps.start) " to " (steps.end - 1) } }
            }
        }
    }

    /// Nothing, if it has neither words nor attachments.
    fn message(
        &self,
        class: &str,
        label: &str,
        words: Option<Words>,
        attachments: &[String],
        rest: &Address,
    ) -> Markup {
        html! {
            @if words.is_some() || !attachments.is_empty() {
                div.message.prose.(class) {
                    span.label { (label) }
                    @if let Some(words) = words { (words.block(self.rows.marks, self.rows.max_chars().max(FEWEST_MESSAGE_CHARS), rest)) }
                    @for name in attachments { span.chip { (short(name)) } " " }
                }
            }
        }
    }
}

fn says(step: &RunStep, answer: &str) -> bool {
    let words = step.reading.reply_words.as_ref().filter(|_| step.reading.speaks_to_user);
    words.is_some_and(|words| words.trim_end().ends_with(answer.trim()))
}
