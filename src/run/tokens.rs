//! A run's tokens, in all and by model. Each token counts once, from the innermost span that reports it.
//!
//! ```text
//! invoke_agent   330     stands in only if the spans below leave a gap
//!   chat         330     a wrapper; it stands in for its calls, since they report nothing
//!     step       -
//!     step       -
//! ```

use std::collections::BTreeMap;

use super::call::RecordedCall;
use super::top_spans::TopSpans;
use super::tree::Tree;
use super::{ModelUse, Totals};
use crate::dialect::{Role, Tokens};
use crate::text::Name;

/// The tokens of one call, or of a wrapper around several, and the model that they are billed to.
type Charge<'a> = (&'a Option<Name>, Tokens);

/// `models` are the run's model calls, sorted by name.
pub fn count(totals: &mut Totals, top: &TopSpans, models: &[&RecordedCall]) {
    let mut charges = charges(top.tree, models);
    let mut whole = sum(charges.iter().map(|(_, tokens)| *tokens));
    if (whole.input.is_none() || whole.output.is_none())
        && let Some(stated) = agents_total(top, models)
    {
        let known = |count: fn(&Tokens) -> Option<u64>| {
            charges.iter().filter_map(|(_, tokens)| count(tokens)).fold(0, u64::saturating_add)
        };
        // A total that adds nothing to the calls' own counts has the same gaps.
        whole = Tokens {
            input: whole.input.or(stated.input.filter(|input| *input > known(|tokens| tokens.input))),
            output: whole.output.or(stated.output.filter(|output| *output > known(|tokens| tokens.output))),
            cache_read: whole.cache_read.max(stated.cache_read),
            cache_write: whole.cache_write.max(stated.cache_write),
            reasoning: whole.reasoning.max(stated.reasoning),
        };
        if let [(model, _), rest @ ..] = charges.as_slice()
            && rest.iter().all(|(other, _)| other == model)
        {
            charges = vec![(*model, whole)];
        }
    }
    (totals.input_tokens, totals.output_tokens) = (whole.input, whole.output);

    charges.sort_by_key(|(model, _)| *model);
    let groups = || models.chunk_by(|a, b| a.step.name == b.step.name);
    // Exactly as long as it needs to be, since a million runs keep theirs.
    totals.models = Vec::with_capacity(groups().count());
    totals.models.extend(groups().map(|calls| model_use(calls, &charges)));
}

fn charges<'a>(tree: &Tree, models: &[&'a RecordedCall]) -> Vec<Charge<'a>> {
    let own = |call: &&'a RecordedCall| (&call.step.name, call.tokens());
    let mut charges = Vec::with_capacity(models.len());
    let mut wrapped = BTreeMap::<usize, Vec<&RecordedCall>>::new();
    for call in models.iter().filter(|call| call.was_answered()) {
        match call.wrapper {
            Some(wrapper) => wrapped.entry(wrapper).or_default().push(call),
            None => charges.push(own(call)),
        }
    }
    for (wrapper, calls) in wrapped {
        let stated = tree.nodes[wrapper].facts().tokens;
        let known = calls.iter().filter_map(|call| call.step.input_tokens).fold(0, u64::saturating_add);
        let has_gap = calls.iter().any(|call| call.step.input_tokens.is_none());
        let is_one_model = calls.iter().all(|call| call.step.name == calls[0].step.name);
        if has_gap && is_one_model && stated.input.is_some_and(|input| input > known) {
            charges.push((&calls[0].step.name, stated));
        } else {
            charges.extend(calls.iter().map(own));
        }
    }
    charges
}

/// What the outermost agent spans report. That leaves out agents which were called as tools, so it is
/// of no use in a run that has any.
fn agents_total(top: &TopSpans, models: &[&RecordedCall]) -> Option<Tokens> {
    let agents = top.nodes().filter(|node| matches!(node.role(), Role::Agent | Role::Workflow));
    let is_whole = models.iter().all(|call| top.tree.nodes[call.node].host.is_none());
    is_whole.then(|| sum(agents.map(|node| node.facts().tokens)))
}

/// Input and output are unknown if any part's is: a part of the sum would pass for a saving. The other
/// counts are added where they are given, since senders leave them out when they are 0.
fn sum(parts: impl Iterator<Item = Tokens>) -> Tokens {
    let both = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
    let either = |a, b| both(a, b).or(a).or(b);
    let add = |a: Tokens, b: Tokens| Tokens {
        input: both(a.input, b.input),
        output: both(a.output, b.output),
        cache_read: either(a.cache_read, b.cache_read),
        cache_write: either(a.cache_write, b.cache_write),
        reasoning: either(a.reasoning, b.reasoning),
    };
    parts.reduce(add).unwrap_or_default()
}

/// `charges` are sorted by model.
fn model_use(calls: &[&RecordedCall], charges: &[Charge]) -> ModelUse {
    let model = &calls[0].step.name;
    let from_first = &charges[charges.partition_point(|(other, _)| *other < model)..];
    let tokens = sum(from_first.iter().take_while(|(other, _)| *other == model).map(|(_, tokens)| *tokens));
    ModelUse {
        model: model.clone(),
        calls: calls.len() as u32,
        unanswered_calls: calls.iter().filter(|call| !call.was_answered()).count() as u32,
        input_tokens: tokens.input,
        cached_tokens: tokens.cache_read,
        cache_write_tokens: tokens.cache_write,
        output_tokens: tokens.output,
        reasoning_tokens: tokens.reasoning,
    }
}

/// Where a span reports the sum over a tool loop so far, leaves each call its own part of that.
/// `calls` are in order of their start.
pub fn undo_running_sums(tree: &Tree, calls: &mut [RecordedCall]) {
    struct Loop {
        input_so_far: u64,
        output_so_far: u64,
        last_input: u64,
        goes_on: bool,
    }
    if !tree.nodes.iter().any(|node| node.labels().carries_usage_over) {
        return;
    }
    let mut by_scope = BTreeMap::<Option<usize>, Loop>::new();
    for call in calls {
        let node = &tree.nodes[call.node];
        if node.labels().carries_usage_over {
            by_scope.entry(node.scope).and_modify(|running| running.goes_on = true);
        }
        let Some((input, output)) = call.step.input_tokens.zip(call.step.output_tokens) else { continue };
        let mut own_input = input;
        // A prompt only grows within a loop, so a count that leaves no room for that is no sum.
        if let Some(running) = by_scope.get(&node.scope).filter(|running| running.goes_on)
            && input >= running.input_so_far + running.last_input
            && output > running.output_so_far
        {
            own_input = input - running.input_so_far;
            call.step.input_tokens = Some(own_input);
            call.step.output_tokens = Some(output - running.output_so_far);
        }
        let running =
            Loop { input_so_far: input, output_so_far: output, last_input: own_input, goes_on: false };
        by_scope.insert(node.scope, running);
    }
}
