//! A run as detectors see it: its tool calls grouped once, and what a set of steps cost.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use super::{Detection, Waste};
use crate::classify::{Closing, FailureCause, ResultShape};
use crate::config::Thresholds;
use crate::run::{Run, RunState, Step, StepKind, Totals};
use crate::text::Name;

pub struct RunScan<'a> {
    pub run: &'a Run,
    pub thresholds: &'a Thresholds,
    /// The tool calls, by tool and then by turn.
    pub calls: Vec<IndexedStep<'a>>,
    /// Only a run with hits needs these.
    turns: OnceCell<BTreeMap<u32, Turn>>,
}

#[derive(Default)]
struct Turn {
    /// The position of its model call.
    asked_at: Option<u32>,
    calls: usize,
}

/// A step with its position in the run.
#[derive(Clone, Copy)]
pub struct IndexedStep<'a> {
    pub at: u32,
    step: &'a Step,
}

impl<'a> RunScan<'a> {
    pub fn new(run: &'a Run, thresholds: &'a Thresholds) -> Self {
        let mut scan = Self { run, thresholds, calls: Vec::new(), turns: OnceCell::new() };
        let mut calls = Vec::with_capacity(run.steps.len());
        calls.extend(scan.steps(StepKind::Tool));
        calls.sort_unstable_by_key(|call: &IndexedStep<'a>| (call.step.name.as_ref(), call.turn, call.at));
        scan.calls = calls;
        scan
    }

    pub fn steps(&self, kind: StepKind) -> impl DoubleEndedIterator<Item = IndexedStep<'a>> + use<'a> {
        let steps = self.run.steps.iter().enumerate();
        steps.filter(move |(_, step)| step.kind == kind).map(|(at, step)| IndexedStep { at: at as u32, step })
    }

    /// Each tool's calls, by turn.
    pub fn tools(&self) -> impl Iterator<Item = &[IndexedStep<'a>]> {
        self.calls.chunk_by(|a, b| a.name == b.name)
    }

    pub fn has_ended(&self) -> bool {
        has_ended(&self.run.totals)
    }

    /// False when the trace would not show a tool call even if there had been one.
    pub fn shows_calls(&self) -> bool {
        self.run.totals.tool_calls.is_some()
    }

    /// True when it is known how each call went.
    pub fn shows_results(&self) -> bool {
        self.shows_calls() && self.calls.iter().all(IndexedStep::is_known)
    }

    /// A hit on the last model call, if its reply closes the run in this way.
    pub fn closes_as(&self, closing: Closing) -> Option<Vec<Detection>> {
        self.run.outcome.shape.filter(|_| self.has_ended())?;
        let detection = || {
            let reply = Vec::from_iter(self.steps(StepKind::Model).next_back());
            Detection { subject: None, ..self.detection("", &reply, &reply) }
        };
        Some(Vec::from_iter((self.run.outcome.closing == Some(closing)).then(detection)))
    }

    /// A hit that `shown` are the evidence for, and in which `wasted` were of no use.
    pub fn detection(
        &self,
        subject: impl Into<Name>,
        shown: &[IndexedStep],
        wasted: &[IndexedStep],
    ) -> Detection {
        let mut steps: Vec<u32> = shown.iter().map(|call| call.at).collect();
        steps.sort_unstable();
        Detection { subject: Some(subject.into()), steps, waste: self.waste(wasted) }
    }

    /// One hit for each subject, with all its steps wasted.
    pub fn by_subject(&self, found: impl Iterator<Item = (Name, IndexedStep<'a>)>) -> Vec<Detection> {
        let mut groups = BTreeMap::<Name, Vec<IndexedStep>>::new();
        found.for_each(|(subject, call)| groups.entry(subject).or_default().push(call));
        groups.into_iter().map(|(subject, calls)| self.detection(subject, &calls, &calls)).collect()
    }

    fn turns(&self) -> &BTreeMap<u32, Turn> {
        self.turns.get_or_init(|| {
            let mut turns = BTreeMap::<u32, Turn>::new();
            self.calls.iter().for_each(|call| turns.entry(call.turn).or_default().calls += 1);
            self.steps(StepKind::Model)
                .for_each(|ask| turns.entry(ask.turn).or_default().asked_at = Some(ask.at));
            turns
        })
    }

    /// The cost of these steps, and of each model call that asked for nothing but them.
    fn waste(&self, wasted: &[IndexedStep]) -> Waste {
        let mut positions: BTreeSet<u32> = wasted.iter().map(|call| call.at).collect();
        let mut turns = BTreeMap::<u32, usize>::new();
        for call in wasted.iter().filter(|call| call.kind != StepKind::Model) {
            *turns.entry(call.turn).or_default() += usize::from(call.kind == StepKind::Tool);
        }
        for (number, wasted_calls) in turns {
            let turn = self.turns().get(&number).filter(|turn| turn.calls == wasted_calls);
            positions.extend(turn.and_then(|turn| turn.asked_at));
        }
        let steps: Vec<&Step> = positions.iter().map(|&at| &self.run.steps[at as usize]).collect();
        let models = || steps.iter().filter(|step| step.kind == StepKind::Model);
        // A call that failed without a reply used none.
        let answered =
            || models().filter(|step| step.outcome.failure.is_none() || step.input_tokens.is_some());
        let tokens = match answered().next() {
            None => self.run.totals.input_tokens.map(|_| 0),
            Some(_) => sum(answered().flat_map(|step| [step.input_tokens, step.output_tokens])),
        };
        let calls = steps.iter().filter(|step| step.kind != StepKind::Control).count() as u32;
        Waste { calls, tokens, duration_ms: elapsed_ms(&steps) }
    }
}

/// A run that paused for an approval will go on, perhaps in another trace.
pub fn has_ended(totals: &Totals) -> bool {
    totals.state == RunState::Complete && !totals.paused
}

/// A hit for which the whole run was spent in vain.
pub fn whole_run(subject: Option<Name>, totals: &Totals) -> Detection {
    let waste = Waste {
        calls: totals.llm_calls.unwrap_or(0).saturating_add(totals.tool_calls.unwrap_or(0)),
        tokens: sum([totals.input_tokens, totals.output_tokens]),
        duration_ms: totals.duration_ms,
    };
    Detection { subject, steps: Vec::new(), waste }
}

/// Hits count even where the trace shows too little to call a quiet run clean.
pub fn if_eligible(eligible: bool, found: Vec<Detection>) -> Option<Vec<Detection>> {
    (eligible || !found.is_empty()).then_some(found)
}

/// Unknown if any part is.
fn sum(values: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    values.into_iter().try_fold(0, |sum: u64, value| Some(sum.saturating_add(value?)))
}

/// Time that parallel steps share counts once; it is unknown if any step's is. `steps` are in order of their start.
fn elapsed_ms(steps: &[&Step]) -> Option<f64> {
    let origin = steps.iter().map(|step| step.start_ns).min()?;
    let (mut total, mut reached) = (0.0, 0.0_f64);
    for step in steps {
        let duration = step.duration_ms?;
        let start = (step.start_ns - origin) as f64 / 1e6;
        total += (duration - (reached - start).max(0.0)).max(0.0);
        reached = reached.max(start + duration);
    }
    Some(total)
}

impl IndexedStep<'_> {
    /// The tool or the model.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("unnamed")
    }

    /// `name: template`, for a call that failed.
    pub fn fault(&self) -> Option<Name> {
        self.outcome.failure.as_ref().map(|failure| format!("{}: {}", self.label(), failure.template).into())
    }

    pub fn cause(&self) -> Option<FailureCause> {
        self.outcome.failure.as_ref().map(|failure| failure.cause)
    }

    pub fn failed(&self) -> bool {
        self.outcome.failure.is_some()
    }

    pub fn is_empty(&self) -> bool {
        !self.failed() && self.outcome.shape == Some(ResultShape::Empty)
    }

    pub fn gave_nothing(&self) -> bool {
        self.failed() || self.is_empty()
    }

    pub fn is_known(&self) -> bool {
        self.failed() || self.outcome.shape.is_some()
    }
}

impl Deref for IndexedStep<'_> {
    type Target = Step;

    fn deref(&self) -> &Step {
        self.step
    }
}

#[cfg(test)]
mod tests {
    use crate::detect::Waste;
    use crate::detect::testing::{hits, run};

    #[test]
    fn a_model_call_is_wasted_once_and_only_if_all_it_asked_for_was() {
        let waste = |script| hits("tool-error", &run(script))[0].waste;
        let both = Waste { calls: 3, tokens: Some(110), duration_ms: Some(2000.0) };
        assert_eq!(waste("get(1) Error: down & get(2) Error: down"), both);
        let one = Waste { calls: 1, tokens: Some(0), duration_ms: Some(1000.0) };
        assert_eq!(waste("get(1) Error: down & get(2) found"), one);
    }

    #[test]
    fn tokens_that_the_trace_lacks_stay_unknown() {
        let mut run = run("get(1) Error: down");
        run.steps.iter_mut().for_each(|step| (step.input_tokens, step.output_tokens) = (None, None));
        assert_eq!(hits("tool-error", &run)[0].waste.tokens, None);
    }
}
