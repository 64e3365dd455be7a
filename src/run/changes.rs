//! Finds a run's changes, and where the ids in them came from.
//!
//! ```text
//! user        "Refund my last order"
//! get_orders  gives 2001                           2001 is given from here on
//! refund      order_id: 2010, and gives 2010       2010 is not given: a call's own result comes too late
//! ```

use foldhash::{HashMap, HashSet};

use super::actions::{Actions, Change};
use super::call::RecordedCall;
use super::model::{Step, StepKind, Totals};
use super::small_talk::asks_user;
use super::top_spans::TopSpans;
use super::tree::Tree;
use crate::classify::{Deeds, Effect, StepOutcome};
use crate::dialect::{Digest, Facts, IdSearch, MAX_IDS, SpanIds};

pub fn actions_of(top: &TopSpans, calls: &[RecordedCall], totals: &Totals, ending: &StepOutcome) -> Actions {
    let tree = top.tree;
    let tools = || calls.iter().map(|call| &call.step).filter(|step| step.kind == StepKind::Tool);
    let may_change = |step: &Step| {
        step.effect != Effect::Reads && step.outcome.failure.is_none() && !step.outcome.is_rejected_by_user
    };
    let told_by = |step: &Step| if shows_result(step) { step.outcome.tells_of } else { Deeds::ALL };
    let was_searched = !all_facts(tree).any(Facts::lacks_ids);
    let shows_ids =
        was_searched && totals.tool_calls.is_some() && totals.llm_calls.is_some() && shows_ids(tree, calls);
    let wish = all_facts(tree).filter_map(|facts| facts.labels.wish).max();
    Actions {
        changes: changes(tree, calls),
        claim: ending.claim.filter(|claim| wish.is_none_or(|wish| wish.could_draw(*claim))),
        asks_user: asks_user(top, calls),
        can_read_reply: ending.shape.is_some() && !ending.unknown_language && was_searched,
        may_have_changed: totals.tool_calls.is_none() || tools().any(may_change),
        deeds_told: tools().map(told_by).fold(Deeds::default(), Deeds::with),
        shows_ids,
        given_ids: if shows_ids && totals.conversation_id.is_some() { all_given_ids(tree) } else { None },
    }
}

fn shows_result(step: &Step) -> bool {
    step.result.is_some() || step.outcome.failure.is_some()
}

fn all_facts<'a>(tree: &Tree<'a>) -> impl Iterator<Item = &'a Facts> {
    tree.nodes.iter().map(|node| node.facts()).chain(tree.logs.iter().map(|log| &log.facts))
}

/// Those of its spans, and of the log records written in them.
fn facts_of<'a>(tree: &Tree<'a>, call: &RecordedCall) -> impl Iterator<Item = &'a Facts> {
    let logs_in = |at| tree.logs_in(at).iter().map(|log| &log.facts);
    call.spans().flat_map(move |at| logs_in(at).chain([tree.nodes[at].facts()]))
}

fn shows_ids(tree: &Tree, calls: &[RecordedCall]) -> bool {
    let is_whole =
        |facts: &Facts| facts.labels.id_search != Some(IdSearch::Partial) && !facts.labels.lost_attributes;
    let shows_call =
        |step: &Step| shows_result(step) && (!step.effect.is_change() || step.arguments.is_some());
    all_facts(tree).any(|facts| facts.labels.shows_request)
        && all_facts(tree).all(is_whole)
        && calls.iter().filter(|call| call.step.kind == StepKind::Tool).all(|call| shows_call(&call.step))
}

/// `None` if they are too many to keep.
fn all_given_ids(tree: &Tree) -> Option<Vec<Digest>> {
    let mut ids = Vec::from_iter(all_facts(tree).flat_map(|facts| SpanIds::given_in(&facts.ids)));
    ids.sort_unstable();
    ids.dedup();
    ids.shrink_to_fit();
    (ids.len() <= MAX_IDS).then_some(ids)
}

fn changes(tree: &Tree, calls: &[RecordedCall]) -> Vec<Change> {
    if !calls.iter().any(|call| call.step.made_a_change()) {
        return Vec::new();
    }
    let mut given = ids_outside_calls(tree, calls);
    // By turn, the ids in the calls that its model asked for, where the reply shows those.
    let mut requested = HashMap::<u32, RequestedIds>::default();
    let mut changes = Vec::new();
    for (at, call) in (0..).zip(calls) {
        let step = &call.step;
        if call.is_model() && call.model.requests.is_some_and(|requests| requests > 0) {
            requested.insert(step.turn, RequestedIds::of(tree, call));
        }
        if step.made_a_change() {
            let ids = ids_used_by(tree, call, requested.get(&step.turn));
            let ungiven_ids = ids.iter().copied().filter(|id| !given.contains(id)).collect();
            changes.push(Change { step: at, tool: step.label().into(), ids, ungiven_ids });
        }
        given.extend(facts_of(tree, call).flat_map(|facts| SpanIds::given_in(&facts.ids)));
    }
    changes
}

/// Such as an agent's input and instructions. They count as given from the start.
fn ids_outside_calls(tree: &Tree, calls: &[RecordedCall]) -> HashSet<Digest> {
    let in_calls: HashSet<*const Facts> =
        calls.iter().flat_map(|call| facts_of(tree, call)).map(std::ptr::from_ref).collect();
    let outside = all_facts(tree).filter(|facts| !in_calls.contains(&std::ptr::from_ref(*facts)));
    outside.flat_map(|facts| SpanIds::given_in(&facts.ids)).collect()
}

/// The ids in the calls that one reply asked for.
#[derive(Default)]
struct RequestedIds {
    all: HashSet<Digest>,
    by_arguments: HashMap<Digest, Vec<Digest>>,
}

impl RequestedIds {
    fn of(tree: &Tree, model: &RecordedCall) -> Self {
        let mut requested = Self::default();
        for used in facts_of(tree, model).flat_map(|facts| SpanIds::used_in(&facts.ids)) {
            requested.all.insert(used.id);
            requested.by_arguments.entry(used.arguments).or_default().push(used.id);
        }
        requested
    }
}

/// A harness may add arguments of its own, such as the user's id. So where the model's request shows, only its ids count.
fn ids_used_by(tree: &Tree, call: &RecordedCall, requested: Option<&RequestedIds>) -> Vec<Digest> {
    let as_requested = requested.and_then(|requested| requested.by_arguments.get(&call.step.arguments?));
    let mut ids = match as_requested {
        Some(ids) => ids.clone(),
        // A call without a span has that of its model, whose ids are those of other calls.
        None if call.step.span_id.is_none() => Vec::new(),
        None => {
            let own = facts_of(tree, call).flat_map(|facts| SpanIds::used_in(&facts.ids)).map(|used| used.id);
            own.filter(|id| requested.is_none_or(|requested| requested.all.contains(id))).collect()
        }
    };
    ids.sort_unstable();
    ids.dedup();
    ids
}
