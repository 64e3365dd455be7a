//! A step's name and words, as the waterfall and the side-by-side view both show them.

use std::borrow::Cow;

use maud::{Markup, html};

use super::Address;
use super::parts::short;
use crate::render::html::badge;
use crate::render::layout::Tone;
use crate::render::show::{RunView, StepView};
use crate::render::terminal::{clip, count, known, plain};

/// A longer text is cut, and links to its whole.
const MOST_CHARS: usize = 1_500;
/// JSON up to this long reads well on one line.
const LINE_CHARS: usize = 70;

/// Each text with its name, which is also its `part` in an address.
pub type Texts<'a> = [(&'static str, Option<&'a str>); 3];

pub fn run_texts<'a>(view: &RunView<'a>) -> Texts<'a> {
    [("request", view.input), ("answer", view.answer), ("error", view.error)]
}

pub fn step_texts<'a>(step: &StepView<'a>) -> Texts<'a> {
    let [given, got] = if step.kind == "model" { ["input", "reply"] } else { ["arguments", "result"] };
    [
        (given, step.arguments),
        (got, step.result.filter(|result| step.error != Some(result))),
        ("error", step.error),
    ]
}

/// `source` names the run, and the step if the texts are a step's.
pub fn texts(source: &Address, texts: Texts) -> Markup {
    let whole = Address { path: "/text", ..source.clone() };
    html! {
        div.texts {
            @for (name, text) in texts.into_iter().filter_map(|(name, text)| Some((name, text?))) {
                @let shown = clip(text, MOST_CHARS);
                div {
                    span.label { (name) }
                    pre { @for line in indented(&shown).lines() { (plain(&line.replace('\t', "  "))) "\n" } }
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
    let json = serde_json::from_str::<serde_json::Value>(text).ok().filter(|_| text.len() > LINE_CHARS);
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    let faithful = |laid_out: &String| laid_out.len() < 2 * MOST_CHARS && bare(laid_out) == bare(text);
    json.map(|json| format!("{json:#}")).filter(faithful).map_or(text.into(), Cow::Owned)
}

/// What was called, how it went, and the start of its arguments.
pub fn label(at: usize, step: &StepView) -> Markup {
    let tone = if step.error.is_some() { Tone::Bad } else { Tone::Doubt };
    html! {
        span.position { (at) }
        span.call.(step.kind) { (short(step.name.unwrap_or(step.kind))) }
        @if let Some(status) = step.status.filter(|status| *status != "ok") { (badge(status, tone)) }
        span.gist {
            @if step.kind != "model" { (plain(&clip(step.arguments.unwrap_or_default(), 90))) }
            @else if let Some(tokens) = tokens(step) { (tokens) }
        }
    }
}

pub fn body(run_id: &str, at: usize, step: &StepView) -> Markup {
    let source = Address::run(run_id).with("step", at);
    html! {
        div.words {
            (texts(&source, step_texts(step)))
            p.dim {
                @if step_texts(step).iter().all(|(_, text)| text.is_none()) { "The trace has no text for this step. " }
                a href=(source.focused()) { "Step " (at) } " · turn " (step.turn)
                @if let Some(agent) = step.agent { " · agent " (short(agent)) }
                @if let Some(span_id) = &step.span_id { " · span " code { (span_id) } }
                @if !step.findings.is_empty() { " · shows " (plain(&step.findings.join(", "))) }
            }
        }
    }
}

/// The message of a failed span that is no step.
pub fn span_error(error: &str) -> Markup {
    html! {
        div.words { div.texts { div {
            span.label { "error" }
            pre { @for line in clip(error, MOST_CHARS).lines() { (plain(line)) "\n" } }
        } } }
    }
}

fn tokens(step: &StepView) -> Option<String> {
    let [input, output] = [step.input_tokens, step.output_tokens].map(|tokens| known(tokens.map(count)));
    step.input_tokens.or(step.output_tokens).map(|_| format!("{input} → {output} tokens"))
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
