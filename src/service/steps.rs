//! A run's steps, with their texts.

use foldhash::HashMap;

use super::answers::run_detail::{RunStep, StepReading};
use super::wording::clip;
use crate::classify::{FailureCause, ResultShape, StepOutcome};
use crate::detect::{Detectors, Hit};
use crate::run::{Run, RunText, Step, StepKind, StepText};

pub fn describe_steps(run: &Run, texts: Vec<StepText>) -> Vec<RunStep> {
    let with_keys = run.steps.iter().zip(texts).zip(step_keys(&run.steps));
    with_keys.map(|((step, text), key)| describe_step(step, text, key, run.totals.start_ns)).collect()
}

pub fn add_findings(steps: &mut [RunStep], hits: &[Hit], detectors: &Detectors) {
    for hit in hits {
        for &position in &hit.steps {
            if let Some(step) = steps.get_mut(position as usize) {
                step.findings.push(detectors.about(hit.kind).name.as_str().into());
            }
        }
    }
}

pub fn clip_texts(texts: &mut RunText, max_chars: usize) {
    let RunText { input, answer, error, instructions, tool_schemas, .. } = texts;
    let mut all = vec![input, answer, error, instructions, tool_schemas];
    all.extend(&mut texts.span_errors);
    for step in &mut texts.steps {
        all.extend([
            &mut step.input,
            &mut step.output,
            &mut step.error,
            &mut step.user_words,
            &mut step.reply_words,
        ]);
    }
    for text in all.into_iter().flatten() {
        *text = clip(text, max_chars).into_owned();
    }
}

/// A step's key is its span's id. One without a span takes that of the step before it, and any repeat gets a number.
fn step_keys(steps: &[Step]) -> Vec<String> {
    let mut uses = HashMap::<_, usize>::default();
    let mut span_id = None;
    let key = |step: &Step| {
        span_id = step.span_id.or(span_id);
        let base = span_id.map_or("start".into(), |id| id.to_string());
        let earlier = uses.entry(span_id).or_default();
        *earlier += 1;
        if *earlier == 1 { base } else { format!("{base}-{earlier}") }
    };
    steps.iter().map(key).collect()
}

fn describe_step(step: &Step, text: StepText, key: String, run_start_ns: u64) -> RunStep {
    let error = error_template(&step.outcome).map(|template| match (text.error, &text.output) {
        (Some(message), _) => message,
        // A tool's error may show only in its result. A model's reply is never its error.
        (None, Some(result)) if step.kind != StepKind::Model => result.clone(),
        (None, _) => template,
    });
    RunStep {
        kind: match step.kind {
            StepKind::Model => "model",
            StepKind::Tool => "tool",
            StepKind::Control => "control",
        },
        name: step.name.clone(),
        agent: step.agent.clone(),
        turn: step.turn,
        span_id: step.span_id.map(|id| id.to_string()),
        start_ms: ms_between(run_start_ns, step.start_ns),
        duration_ms: step.duration_ms,
        status: status(step),
        arguments: text.input,
        result: text.output,
        error,
        input_tokens: step.input_tokens,
        output_tokens: step.output_tokens,
        cost: step.cost,
        findings: Vec::new(),
        reading: StepReading {
            key,
            speaks_to_user: !step.is_side_call && step.works_for.is_none(),
            user_words: text.user_words,
            attachments: text.attachments,
            reply_words: text.reply_words,
            arguments_digest: step.arguments,
            result_digest: step.result,
        },
    }
}

fn status(step: &Step) -> Option<&'static str> {
    if let Some(failure) = &step.outcome.failure {
        return Some(match failure.cause {
            FailureCause::Error => "error",
            FailureCause::Timeout => "timeout",
            FailureCause::Denied => "denied",
        });
    }
    if step.outcome.is_rejected_by_user {
        return Some("rejected");
    }
    if step.truncated == Some(true) {
        return Some("truncated");
    }
    if step.kind != StepKind::Tool {
        return Some("ok");
    }
    step.outcome.shape.map(|shape| if shape == ResultShape::Empty { "empty" } else { "ok" })
}

pub fn error_template(outcome: &StepOutcome) -> Option<String> {
    outcome.failure.as_ref().map(|failure| failure.template.to_string())
}

pub fn ms_between(from_ns: u64, to_ns: u64) -> f64 {
    (i128::from(to_ns) - i128::from(from_ns)) as f64 / 1e6
}
