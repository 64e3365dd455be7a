//! One run in full: its steps with their words, its hits and its tree of spans.

mod text;

use foldhash::HashMap;
use serde::Serialize;

pub use self::text::text;
use super::runs::RunRow;
use crate::classify::{FailureCause, Outcome, ResultShape};
use crate::detect::{Class, Detectors, Hit, Waste};
use crate::query::Detail;
use crate::run::{RunText, Step, StepKind, StepText, span_tree};
use crate::store::SpanOrLog;

/// The JSON of `show`.
#[derive(Debug, Serialize)]
pub struct RunView<'a> {
    #[serde(flatten)]
    pub run: RunRow<'a>,
    pub input: Option<&'a str>,
    pub answer: Option<&'a str>,
    /// The error that the run ended in; its template where the message was not kept.
    pub error: Option<&'a str>,
    pub hits: Vec<HitView<'a>>,
    pub steps: Vec<StepView<'a>>,
    /// Each span before its children.
    pub tree: Vec<Node>,
}

#[derive(Debug, Serialize)]
pub struct HitView<'a> {
    pub kind: &'a str,
    pub class: Class,
    pub subject: Option<&'a str>,
    /// Positions in `steps`.
    pub steps: &'a [u32],
    pub waste: Waste,
}

#[derive(Debug, Serialize)]
pub struct StepView<'a> {
    /// `model`, `tool` or `control`.
    pub kind: &'static str,
    pub name: Option<&'a str>,
    pub agent: Option<&'a str>,
    pub turn: u32,
    pub span_id: Option<String>,
    /// From the start of the run.
    pub start_ms: f64,
    pub duration_ms: Option<f64>,
    /// `ok`, `empty`, `truncated`, `error`, `timeout` or `denied`; `None` when a tool's result is not shown.
    pub status: Option<&'static str>,
    pub arguments: Option<&'a str>,
    pub result: Option<&'a str>,
    pub error: Option<&'a str>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// The kinds of the hits that this step shows.
    pub findings: Vec<&'a str>,
}

/// A span, or a step that only a model's messages show.
#[derive(Debug, Serialize)]
pub struct Node {
    pub span_id: Option<String>,
    pub name: String,
    pub depth: usize,
    pub start_ms: f64,
    pub duration_ms: Option<f64>,
    pub failed: bool,
    /// Of a failed span that is no step. A step has its own.
    pub error: Option<String>,
    /// A position in `steps`.
    pub step: Option<usize>,
}

impl<'a> RunView<'a> {
    pub fn new(detail: &'a Detail, contents: &'a RunText, detectors: &'a Detectors) -> Self {
        let run = &detail.run;
        let hits: Vec<HitView> = detail.hits.iter().map(|hit| HitView::new(hit, detectors)).collect();
        let step = |(step, content)| StepView::new(step, content, run.totals.start_ns);
        let mut steps: Vec<StepView> = run.steps.iter().zip(&contents.steps).map(step).collect();
        for hit in &hits {
            hit.steps.iter().for_each(|&at| steps[at as usize].findings.push(hit.kind));
        }
        Self {
            run: RunRow::of(&run.totals, &detail.hits, detectors),
            input: contents.input.as_deref(),
            answer: contents.answer.as_deref(),
            error: contents.error.as_deref().or(template(&run.outcome)),
            hits,
            tree: tree(detail, contents, &steps),
            steps,
        }
    }
}

impl<'a> HitView<'a> {
    fn new(hit: &'a Hit, detectors: &'a Detectors) -> Self {
        let about = detectors.about(hit.kind);
        Self {
            kind: &about.name,
            class: about.class,
            subject: hit.subject.as_deref(),
            steps: &hit.steps,
            waste: hit.waste,
        }
    }
}

impl<'a> StepView<'a> {
    fn new(step: &'a Step, content: &'a StepText, run_start_ns: u64) -> Self {
        Self {
            kind: match step.kind {
                StepKind::Model => "model",
                StepKind::Tool => "tool",
                StepKind::Control => "control",
            },
            name: step.name.as_deref(),
            agent: step.agent.as_deref(),
            turn: step.turn,
            span_id: step.span_id.map(|id| id.to_string()),
            start_ms: ms_between(run_start_ns, step.start_ns),
            duration_ms: step.duration_ms,
            status: status(step),
            arguments: content.input.as_deref(),
            result: content.output.as_deref(),
            error: template(&step.outcome).map(|template| {
                // A tool's error may show only in its result. A model's reply is never its error.
                let result = content.output.as_deref().filter(|_| step.kind != StepKind::Model);
                content.error.as_deref().or(result).unwrap_or(template)
            }),
            input_tokens: step.input_tokens,
            output_tokens: step.output_tokens,
            findings: Vec::new(),
        }
    }
}

fn status(step: &Step) -> Option<&'static str> {
    Some(match step.outcome.failure.as_ref().map(|failure| failure.cause) {
        Some(FailureCause::Error) => "error",
        Some(FailureCause::Timeout) => "timeout",
        Some(FailureCause::Denied) => "denied",
        None if step.truncated == Some(true) => "truncated",
        None if step.kind == StepKind::Tool && step.outcome.shape? == ResultShape::Empty => "empty",
        None => "ok",
    })
}

fn template(outcome: &Outcome) -> Option<&str> {
    outcome.failure.as_ref().map(|failure| failure.template.as_str())
}

fn ms_between(from_ns: u64, to_ns: u64) -> f64 {
    (i128::from(to_ns) - i128::from(from_ns)) as f64 / 1e6
}

fn tree(detail: &Detail, contents: &RunText, steps: &[StepView]) -> Vec<Node> {
    // Span ids may repeat across a run's traces, so an id can stand for several steps.
    let (mut by_span, mut spanless) =
        (HashMap::<_, Vec<usize>>::default(), HashMap::<_, Vec<usize>>::default());
    for (at, step) in detail.run.steps.iter().enumerate().rev() {
        match step.span_id {
            Some(id) => by_span.entry(id).or_default().push(at),
            None => spanless.entry(step.turn).or_default().push(at),
        }
    }
    let mentioned = |at: usize, depth| {
        let (step, name) = (&steps[at], steps[at].name.unwrap_or_default().into());
        Node {
            span_id: None,
            name,
            depth,
            start_ms: step.start_ms,
            duration_ms: None,
            failed: step.error.is_some(),
            error: None,
            step: Some(at),
        }
    };
    let mut nodes = Vec::new();
    for (branch, error) in span_tree(&detail.records).into_iter().zip(&contents.span_errors) {
        let record = branch.record;
        let step = by_span.get_mut(&record.span_id).and_then(|candidates| {
            let same_start =
                candidates.iter().position(|&at| detail.run.steps[at].start_ns == record.start_ns);
            Some(candidates.remove(same_start.or(candidates.len().checked_sub(1))?))
        });
        nodes.push(Node {
            span_id: Some(record.span_id.to_string()),
            name: match record.decode_otlp().map(|sent| sent.body) {
                Some(SpanOrLog::Span(span)) => span.name,
                _ => String::new(),
            },
            depth: branch.depth,
            start_ms: ms_between(detail.run.totals.start_ns, record.start_ns),
            duration_ms: (record.start_ns > 0 && record.end_ns >= record.start_ns)
                .then(|| ms_between(record.start_ns, record.end_ns)),
            failed: step
                .map_or(record.facts.labels.outcome.failure.is_some(), |at| steps[at].error.is_some()),
            error: template(&record.facts.labels.outcome)
                .filter(|_| step.is_none())
                .map(|template| error.as_deref().unwrap_or(template).to_owned()),
            step,
        });
        let asked_for = step.and_then(|at| spanless.remove(&steps[at].turn)).unwrap_or_default();
        nodes.extend(asked_for.into_iter().rev().map(|at| mentioned(at, branch.depth + 1)));
    }
    nodes
}
