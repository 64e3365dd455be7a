//! A run as detectors see it: its tool calls grouped once, and what a set of steps cost.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use super::hit::{Detection, Waste};
use crate::classify::{Closing, FailureCause, ResultShape};
use crate::config::Thresholds;
use crate::prices::to_the_billionth;
use crate::run::{Run, RunState, Step, StepKind, Totals};
use crate::text::Name;

pub struct RunScan<'a> {
    pub run: &'a Run,
    pub thresholds: &'a Thresholds,
    /// The tool calls, by tool and then by turn.
    pub calls: Vec<IndexedStep<'a>>,
    /// Only a run with hits needs these.
    turns: OnceCell<BTreeMap<u32, TurnCalls>>,
}

#[derive(Default)]
struct TurnCalls {
    /// The position of its model call.
    model_at: Option<u32>,
    tool_calls: usize,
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

    pub fn step_at(&self, at: u32) -> IndexedStep<'a> {
        IndexedStep { at, step: &self.run.steps[at as usize] }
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

    /// Whether it is known if the call found something. A short result rarely shows its language, so it is taken to be
    /// in that of the run's last reply: beside an Italian reply, `Nessun risultato` is not a find.
    pub fn can_read(&self, call: &IndexedStep) -> bool {
        let is_foreign = call.outcome.lacks_common_words && self.run.ending.unknown_language;
        call.failed() || (call.is_known() && !is_foreign)
    }

    /// A hit on the last model call, if its reply closes the run in this way.
    pub fn closes_as(&self, closing: Closing) -> Option<Vec<Detection>> {
        let shows_reply = self.run.ending.shape.is_some();
        if !shows_reply || !self.has_ended() {
            return None;
        }
        if self.run.ending.closing != Some(closing) {
            return if_eligible(!self.run.ending.unknown_language, Vec::new());
        }
        Some(vec![self.on_last_reply()])
    }

    pub fn on_last_reply(&self) -> Detection {
        let last_reply = self.steps(StepKind::Model).next_back();
        Detection { subject: None, ..self.detection("", last_reply.as_slice(), last_reply.as_slice()) }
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
        for (subject, call) in found {
            groups.entry(subject).or_default().push(call);
        }
        // Most runs end here, and taking even an empty map apart is not free.
        if groups.is_empty() {
            return Vec::new();
        }
        groups.into_iter().map(|(subject, calls)| self.detection(subject, &calls, &calls)).collect()
    }

    fn turns(&self) -> &BTreeMap<u32, TurnCalls> {
        self.turns.get_or_init(|| {
            let mut turns = BTreeMap::<u32, TurnCalls>::new();
            for call in &self.calls {
                turns.entry(call.turn).or_default().tool_calls += 1;
            }
            for model in self.steps(StepKind::Model) {
                turns.entry(model.turn).or_default().model_at = Some(model.at);
            }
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
            if let Some(turn) = self.turns().get(&number)
                && turn.tool_calls == wasted_calls
                && let Some(model_at) = turn.model_at
            {
                positions.insert(model_at);
            }
        }
        let steps: Vec<&Step> = positions.iter().map(|&at| &self.run.steps[at as usize]).collect();
        let models = || steps.iter().filter(|step| step.kind == StepKind::Model);
        // A call that failed without a reply used none.
        let answered =
            || models().filter(|step| step.outcome.failure.is_none() || step.input_tokens.is_some());
        // Without a wasted model call this is 0, but only in a run whose tokens are traced at all.
        let is_known = answered().next().is_some() || self.run.totals.input_tokens.is_some();
        let tokens = if is_known {
            sum(answered().flat_map(|step| [step.input_tokens, step.output_tokens]))
        } else {
            None
        };
        let calls = steps.iter().filter(|step| step.kind != StepKind::Control).count() as u32;
        // Likewise, nothing was paid for in a run whose cost is known.
        let has_cost = answered().next().is_some() || self.run.totals.cost.is_some();
        let cost = answered().try_fold(0.0, |sum, step| Some(sum + step.cost?)).filter(|_| has_cost);
        Waste { calls, tokens, duration_ms: elapsed_ms(&steps), cost: cost.map(to_the_billionth) }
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
        cost: totals.cost,
    };
    Detection { subject, steps: Vec::new(), waste }
}

/// A run with a hit is always eligible. One without is eligible only if its traces show enough to call it clean.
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
    let mut total = 0.0;
    // The latest end so far. Only the part of a step after it adds to the total.
    let mut reached = 0.0_f64;
    for step in steps {
        let duration = step.duration_ms?;
        let start = (step.start_ns - origin) as f64 / 1e6;
        total += (duration - (reached - start).max(0.0)).max(0.0);
        reached = reached.max(start + duration);
    }
    Some(total)
}

impl IndexedStep<'_> {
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

    /// Whether the trace shows how the call went.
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
        let both = Waste { calls: 3, tokens: Some(110), duration_ms: Some(2000.0), cost: None };
        assert_eq!(waste("get(1) Error: down & get(2) Error: down"), both);
        let one = Waste { calls: 1, tokens: Some(0), duration_ms: Some(1000.0), cost: None };
        assert_eq!(waste("get(1) Error: down & get(2) found"), one);
    }

    #[test]
    fn tokens_that_the_trace_lacks_stay_unknown() {
        let mut run = run("get(1) Error: down");
        for step in &mut run.steps {
            step.input_tokens = None;
            step.output_tokens = None;
        }
        assert_eq!(hits("tool-error", &run)[0].waste.tokens, None);
    }
}
