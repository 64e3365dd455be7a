//! A run's tokens and their cost, in all and by model. Each token counts once, from the innermost span that reports it.
//!
//! Frameworks repeat their calls' counts on the spans around them, so adding up all spans would count each token
//! two or three times. But sometimes only an outer span has the count.
//!
//! ```text
//!                input
//! agent          430     not used: the spans below leave no gap
//!   chat         100     counted
//!   chat         330     a wrapper; counted in place of its two calls, since they report nothing
//!     chat       -
//!     chat       -
//! ```
//!
//! - An outer count replaces inner ones only where one of those is missing, and only if it is more than the known
//!   ones add up to. Otherwise it is just their sum, with the same gap.
//! - If a gap remains, the run's count is unknown. A sum of the known parts would look like a saving.
//! - A call that failed before the model replied used no tokens, and leaves no gap.

use std::collections::BTreeMap;

use super::call::RecordedCall;
use super::model::{ModelUse, Step, Totals};
use super::top_spans::TopSpans;
use super::tree::Tree;
use crate::dialect::{Role, Tokens};
use crate::prices::{Pricing, amount};
use crate::text::Name;

/// The tokens of one call, or of a wrapper around several, and the model that they are billed to.
struct Charge<'a> {
    model: &'a Option<Name>,
    tokens: Tokens,
    /// In billionths.
    cost: Option<u64>,
}

impl<'a> Charge<'a> {
    fn of(call: &'a RecordedCall) -> Self {
        Self { model: &call.step.name, tokens: call.tokens(), cost: call.model.cost }
    }

    /// For the tokens that an outer span reports for several calls of one model.
    fn shared(calls: &[&'a RecordedCall], tokens: Tokens, pricing: &Pricing) -> Self {
        let Step { name, start_ns, .. } = &calls[0].step;
        let cost = pricing.cost_of_calls(
            name.as_deref(),
            &calls[0].model.billing,
            *start_ns,
            tokens,
            calls.len() as u64,
        );
        Self { model: name, tokens, cost }
    }
}

impl Totals {
    /// The models that told their tokens, and have no price.
    pub fn unpriced_models(&self) -> impl Iterator<Item = Name> {
        let lacks_price =
            |used: &&ModelUse| used.cost.is_none() && used.input_tokens.and(used.output_tokens).is_some();
        self.models
            .iter()
            .filter(lacks_price)
            .map(|used| used.model.clone().unwrap_or("an unnamed model".into()))
    }
}

/// Gives a model call its cost. One that failed before the model replied cost nothing.
pub fn price(call: &mut RecordedCall, pricing: &Pricing) {
    call.model.cost = if call.was_answered() {
        pricing.cost_of_call(
            call.step.name.as_deref(),
            &call.model.billing,
            call.step.start_ns,
            call.tokens(),
        )
    } else {
        Some(0)
    };
    call.step.cost = call.model.cost.map(amount);
}

/// `models` are the run's model calls, priced, and sorted by name.
pub fn count(totals: &mut Totals, top: &TopSpans, models: &[&RecordedCall], pricing: &Pricing) {
    let mut charges = charges(top.tree, models, pricing);
    let mut whole = sum(charges.iter().map(|charge| charge.tokens));
    if (whole.input.is_none() || whole.output.is_none())
        && let Some(stated) = agents_total(top, models)
    {
        let known_input =
            charges.iter().filter_map(|charge| charge.tokens.input).fold(0, u64::saturating_add);
        let known_output =
            charges.iter().filter_map(|charge| charge.tokens.output).fold(0, u64::saturating_add);
        whole = Tokens {
            input: whole.input.or(stated.input.filter(|input| *input > known_input)),
            output: whole.output.or(stated.output.filter(|output| *output > known_output)),
            cache_read: whole.cache_read.max(stated.cache_read),
            cache_write: whole.cache_write.max(stated.cache_write),
            reasoning: whole.reasoning.max(stated.reasoning),
            nano_usd: whole.nano_usd.or(stated.nano_usd),
        };
        // The agents' total can be billed to a model only if there is just one.
        if let Some(first) = charges.first()
            && charges.iter().all(|charge| charge.model == first.model)
        {
            let answered: Vec<_> = models.iter().copied().filter(|call| call.was_answered()).collect();
            charges = vec![Charge::shared(&answered, whole, pricing)];
        }
    }
    totals.input_tokens = whole.input;
    totals.output_tokens = whole.output;
    // With no model span, it is not known whether a model was called.
    totals.cost = if models.is_empty() { None } else { cost_of(charges.iter()) };

    charges.sort_by_key(|charge| charge.model);
    totals.models = Vec::with_capacity(1);
    for calls in models.chunk_by(|a, b| a.step.name == b.step.name) {
        totals.models.push(model_use(calls, &charges));
    }
    // Tens of thousands of runs may wait in memory to become a part.
    totals.models.shrink_to_fit();
}

fn charges<'a>(tree: &Tree, models: &[&'a RecordedCall], pricing: &Pricing) -> Vec<Charge<'a>> {
    let mut charges = Vec::with_capacity(models.len());
    let mut wrapped = BTreeMap::<usize, Vec<&RecordedCall>>::new();
    for call in models.iter().filter(|call| call.was_answered()) {
        match call.wrapper {
            Some(wrapper) => wrapped.entry(wrapper).or_default().push(call),
            None => charges.push(Charge::of(call)),
        }
    }
    for (wrapper, calls) in wrapped {
        let stated = tree.nodes[wrapper].facts().tokens;
        let known = calls.iter().filter_map(|call| call.step.input_tokens).fold(0, u64::saturating_add);
        let has_gap = calls.iter().any(|call| call.step.input_tokens.is_none());
        let is_one_model = calls.iter().all(|call| call.step.name == calls[0].step.name);
        if has_gap && is_one_model && stated.input.is_some_and(|input| input > known) {
            charges.push(Charge::shared(&calls, stated, pricing));
        } else {
            charges.extend(calls.into_iter().map(Charge::of));
        }
    }
    charges
}

/// What the outermost agent spans report. That leaves out agents which were called as tools, so it is
/// of no use in a run that has any.
fn agents_total(top: &TopSpans, models: &[&RecordedCall]) -> Option<Tokens> {
    let agents = top.nodes().filter(|node| matches!(node.role(), Role::Agent | Role::Workflow));
    let is_whole = models.iter().all(|call| top.tree.nodes[call.node].outer_tool.is_none());
    is_whole.then(|| sum(agents.map(|node| node.facts().tokens)))
}

/// Input and output are unknown if any part's is. The other counts are added where they are given, since senders
/// leave them out when they are 0.
fn sum(parts: impl Iterator<Item = Tokens>) -> Tokens {
    let both = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
    let either = |a, b| both(a, b).or(a).or(b);
    let add = |a: Tokens, b: Tokens| Tokens {
        input: both(a.input, b.input),
        output: both(a.output, b.output),
        cache_read: either(a.cache_read, b.cache_read),
        cache_write: either(a.cache_write, b.cache_write),
        reasoning: either(a.reasoning, b.reasoning),
        nano_usd: both(a.nano_usd, b.nano_usd),
    };
    parts.reduce(add).unwrap_or_default()
}

/// `charges` are sorted by model.
fn model_use(calls: &[&RecordedCall], charges: &[Charge]) -> ModelUse {
    let model = &calls[0].step.name;
    let from_first = &charges[charges.partition_point(|charge| charge.model < model)..];
    let own = || from_first.iter().take_while(|charge| charge.model == model);
    let tokens = sum(own().map(|charge| charge.tokens));
    ModelUse {
        model: model.clone(),
        calls: calls.len() as u32,
        unanswered_calls: calls.iter().filter(|call| !call.was_answered()).count() as u32,
        input_tokens: tokens.input,
        cached_tokens: tokens.cache_read,
        cache_write_tokens: tokens.cache_write,
        output_tokens: tokens.output,
        reasoning_tokens: tokens.reasoning,
        cost: cost_of(own()),
    }
}

/// Unknown if any part's is.
fn cost_of<'a>(mut charges: impl Iterator<Item = &'a Charge<'a>>) -> Option<f64> {
    charges.try_fold(0, |sum: u64, charge| Some(sum.saturating_add(charge.cost?))).map(amount)
}

/// Where a span reports the sum over a tool loop so far, leaves each call its own part of that.
/// Inputs of 100, 250 and 450 become 100, 150 and 200. `calls` are in order of their start.
pub fn undo_running_sums(tree: &Tree, calls: &mut [RecordedCall]) {
    struct RunningSum {
        input_so_far: u64,
        output_so_far: u64,
        last_input: u64,
        /// A tool call came since the last model call, so the next one may report a sum.
        goes_on: bool,
    }
    if !tree.nodes.iter().any(|node| node.labels().carries_usage_over) {
        return;
    }
    let mut by_dialogue = BTreeMap::<Option<usize>, RunningSum>::new();
    for call in calls {
        let node = &tree.nodes[call.node];
        if node.labels().carries_usage_over {
            by_dialogue.entry(node.dialogue).and_modify(|running| running.goes_on = true);
        }
        let Some((input, output)) = call.step.input_tokens.zip(call.step.output_tokens) else { continue };
        let mut own_input = input;
        // A prompt only grows within a loop. So after 100, a count below 200 cannot be a sum.
        if let Some(running) = by_dialogue.get(&node.dialogue).filter(|running| running.goes_on)
            && input >= running.input_so_far + running.last_input
            && output > running.output_so_far
        {
            own_input = input - running.input_so_far;
            call.step.input_tokens = Some(own_input);
            call.step.output_tokens = Some(output - running.output_so_far);
        }
        let running =
            RunningSum { input_so_far: input, output_so_far: output, last_input: own_input, goes_on: false };
        by_dialogue.insert(node.dialogue, running);
    }
}
