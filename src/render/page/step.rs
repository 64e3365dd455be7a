//! A step's name and words, as the waterfall and the side-by-side view both show them.

use std::borrow::Cow;

use maud::{Markup, html};

use super::address::Address;
use super::widgets::short;
use crate::render::escape::escape_controls;
use crate::render::html::badge;
use crate::render::layout::Tone;
use crate::render::number::{count, money};
use crate::render::runs::tokens_in_and_out;
use crate::service::wording::clip;
use crate::service::{Exchange, RunDetail, RunStep};

/// A longer text is cut, and links to its whole.
const MOST_CHARS: usize = 1_500;
/// JSON up to this long reads well on one line.
const LINE_CHARS: usize = 70;

/// The texts that are there, each with its name, which is also its `part` in an address.
pub type NamedTexts<'a> = Vec<(&'static str, &'a str)>;

pub fn run_texts(detail: &RunDetail) -> NamedTexts<'_> {
    request_and_answer([&detail.input, &detail.answer, &detail.error])
}

pub fn exchange_texts(exchange: &Exchange) -> NamedTexts<'_> {
    request_and_answer([&exchange.input, &exchange.answer, &exchange.error])
}

fn request_and_answer([request, answer, error]: [&Option<String>; 3]) -> NamedTexts<'_> {
    those_present([
        ("request", request.as_deref()),
        ("answer", answer.as_deref()),
        ("error", error.as_deref()),
    ])
}

pub fn step_texts(step: &RunStep) -> NamedTexts<'_> {
    let is_model = step.kind == "model";
    those_present([
        (if is_model { "input" } else { "arguments" }, step.arguments.as_deref()),
        (if is_model { "reply" } else { "result" }, step.result_besides_error()),
        ("error", step.error.as_deref()),
    ])
}

fn those_present<'a>(texts: [(&'static str, Option<&'a str>); 3]) -> NamedTexts<'a> {
    texts.into_iter().filter_map(|(name, text)| Some((name, text?))).collect()
}

/// `source` names the run, and the step if the texts are a step's.
pub fn texts(source: &Address, texts: NamedTexts) -> Markup {
    let whole = Address { path: "/text", ..source.clone() };
    html! {
        div.texts {
            @for (name, text) in texts {
                @let shown = clip(text, MOST_CHARS);
                div {
                    span.label { (name) }
                    pre { @for line in indented(&shown).lines() { (escape_controls(&line.replace('\t', "  "))) "\n" } }
                    @if shown != text {
                        a href=(whole.with("part", name)) { "All " (count(text.chars().count())) " characters" }
                    }
                }
            }
        }
    }
}

/// Lays JSON out over lines, provided that this changes nothing but its spacing.
fn indented(text: &str) -> Cow<'_, str> {
    if text.len() <= LINE_CHARS {
        return text.into();
    }
    let Ok(json) = serde_json::from_str::<serde_json::Value>(text) else { return text.into() };
    let laid_out = format!("{json:#}");
    let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
    if laid_out.len() < 2 * MOST_CHARS && without_spaces(&laid_out) == without_spaces(text) {
        laid_out.into()
    } else {
        text.into()
    }
}

/// What was called, how it went, and the start of its arguments.
pub fn label(at: usize, step: &RunStep, currency: Option<&str>) -> Markup {
    let tone = if step.error.is_some() { Tone::Bad } else { Tone::Doubt };
    html! {
        span.position { (at) }
        span.call.(step.kind) { (short(step.name.as_deref().unwrap_or(step.kind))) }
        @if let Some(status) = step.status.filter(|status| *status != "ok") { (badge(status, tone)) }
        span.gist {
            @if step.kind != "model" { (escape_controls(&clip(step.arguments.as_deref().unwrap_or_default(), 90))) }
            @else if let Some(tokens) = tokens_in_and_out(step.input_tokens, step.output_tokens) { (tokens) }
        }
        @if let Some(cost) = step.cost { span.cost { (money(cost, currency)) } }
    }
}

pub fn body(run_id: &str, at: usize, step: &RunStep) -> Markup {
    let source = Address::run(run_id).with("step", at);
    html! {
        div.words {
            (texts(&source, step_texts(step)))
            p.dim {
                @if step_texts(step).is_empty() { "The trace has no text for this step. " }
                a href=(source.focused()) { "Step " (at) } " · turn " (step.turn)
                @if let Some(agent) = &step.agent { " · agent " (short(agent)) }
                @if let Some(span_id) = &step.span_id { " · span " code { (span_id) } }
                @if !step.findings.is_empty() { " · shows " (escape_controls(&step.findings.join(", "))) }
            }
        }
    }
}

/// The message of a failed span that is no step.
pub fn span_error(error: &str) -> Markup {
    html! {
        div.words { div.texts { div {
            span.label { "error" }
            pre { @for line in clip(error, MOST_CHARS).lines() { (escape_controls(line)) "\n" } }
        } } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_laid_out_only_when_nothing_else_changes() {
        let with = |field: &str| format!(r#"{{"note": "{}", {field}}}"#, "x".repeat(LINE_CHARS));
        assert_eq!(indented(&with(r#""n": 1"#)).lines().count(), 4);
        for field in [r#""n": 1.50"#, r#""n": 123456789012345678901234567890"#, r#""note": "again""#] {
            assert_eq!(indented(&with(field)), with(field));
        }
    }
}
