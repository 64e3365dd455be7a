//! A step while it is being put together from the spans that recorded it.

use super::tree::Tree;
use super::{Context, Step, StepKind};
use crate::dialect::{Cause, Control, Digest, Facts, Finish, Origin, Role, Shape};
use crate::store::Record;

pub struct Call {
    pub step: Step,
    /// Its outermost span; for a call known only from messages, that of the model that asked.
    pub node: usize,
    /// The other spans that recorded it.
    pub copies: Vec<usize>,
    pub role: Role,
    pub origin: Origin,
    pub end_ns: u64,
    pub call_id: Option<Digest>,
    pub control: Option<Control>,
    /// It is, or holds, a retrieval.
    pub retrieves: bool,
    /// What the retrievals inside it found.
    pub retrieved: Option<Shape>,
    pub model: ModelCall,
}

#[derive(Default)]
pub struct ModelCall {
    pub response_id: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub finish: Option<Finish>,
    pub requests: Option<u32>,
    pub instructions: Option<Digest>,
    pub tool_schemas: Option<Digest>,
}

pub fn duration_ms(start_ns: u64, end_ns: u64) -> Option<f64> {
    end_ns.checked_sub(start_ns).filter(|_| start_ns > 0).map(|ns| ns as f64 / 1e6)
}

impl Call {
    pub fn new(tree: &Tree, at: usize) -> Self {
        let node = &tree.nodes[at];
        let Record { span_id, start_ns, end_ns, facts, .. } = node.record;
        let role = node.role();
        let step = Step {
            kind: if role == Role::Model { StepKind::Model } else { StepKind::Tool },
            agent: node.agent.cloned(),
            span_id: Some(*span_id),
            start_ns: *start_ns,
            duration_ms: duration_ms(*start_ns, *end_ns),
            outcome: facts.labels.outcome.clone(),
            ..Step::default()
        };
        let mut call =
            Self { role, end_ns: *end_ns, retrieves: role == Role::Retrieval, ..Self::bare(step, tree, at) };
        call.learn(facts);
        if role == Role::Model {
            tree.logs_in(at).iter().for_each(|log| call.learn(&log.facts));
        }
        call
    }

    /// A tool call with no facts but those of `step`.
    pub fn bare(step: Step, tree: &Tree, node: usize) -> Self {
        Self {
            node,
            copies: Vec::new(),
            role: Role::Tool,
            origin: tree.nodes[node].labels().origin,
            end_ns: step.start_ns,
            call_id: None,
            control: None,
            retrieves: false,
            retrieved: None,
            model: ModelCall::default(),
            step,
        }
    }

    pub fn is_model(&self) -> bool {
        self.role == Role::Model
    }

    pub fn has_failed(&self) -> bool {
        self.step.outcome.failure.is_some()
    }

    /// Nothing shows how it went.
    pub fn is_blind(&self) -> bool {
        self.step.outcome.shape.is_none() && !self.has_failed()
    }

    pub fn spans(&self) -> impl Iterator<Item = usize> {
        [self.node].into_iter().chain(self.copies.iter().copied())
    }

    /// Fills gaps from another record of the same call.
    fn learn(&mut self, facts: &Facts) {
        let labels = &*facts.labels;
        if self.is_blind() && labels.outcome.shape.is_some() {
            self.step.outcome = labels.outcome.clone();
        }
        let (is_model, step, model) = (self.is_model(), &mut self.step, &mut self.model);
        if step.name.is_none() {
            step.name.clone_from(if is_model { &labels.model } else { &labels.tool });
        }
        if is_model {
            // Instrumentation that missed the usage of a stream reports 0.
            let counted = |own: Option<u64>, other| own.filter(|tokens| *tokens > 0).or(other).or(own);
            step.input_tokens = counted(step.input_tokens, facts.input_tokens);
            step.output_tokens = counted(step.output_tokens, facts.output_tokens);
            model.cached_tokens = counted(model.cached_tokens, facts.cached_tokens);
            model.response_id = model.response_id.or(facts.response_id);
            model.finish = model.finish.or(labels.finish);
            model.requests = model.requests.max(labels.requests);
            model.instructions = model.instructions.or(facts.arguments);
            model.tool_schemas = model.tool_schemas.or(facts.result);
            step.truncated = model.finish.map(|finish| finish == Finish::TokenLimit);
        } else {
            step.arguments = step.arguments.or(facts.arguments);
            step.result = step.result.or(facts.result);
            self.call_id = self.call_id.or(facts.call_id);
            self.control = self.control.or(labels.control);
        }
    }

    /// Takes in a second recording of this call.
    pub fn absorb(&mut self, mut copy: Self, tree: &Tree) {
        self.learn(tree.nodes[copy.node].facts());
        let (step, model) = (&mut self.step, &mut self.model);
        step.name = step.name.take().or(copy.step.name);
        step.agent = step.agent.take().or(copy.step.agent);
        step.arguments = step.arguments.or(copy.step.arguments);
        step.result = step.result.or(copy.step.result);
        step.input_tokens = step.input_tokens.or(copy.step.input_tokens);
        step.output_tokens = step.output_tokens.or(copy.step.output_tokens);
        step.truncated = step.truncated.max(copy.step.truncated);
        model.finish = model.finish.or(copy.model.finish);
        model.requests = model.requests.max(copy.model.requests);
        model.instructions = model.instructions.or(copy.model.instructions);
        model.tool_schemas = model.tool_schemas.or(copy.model.tool_schemas);
        model.cached_tokens = model.cached_tokens.or(copy.model.cached_tokens);
        // The outer span of a model call may stay open while its tools run.
        if let Some(inner) = copy.step.duration_ms.filter(|_| self.role == Role::Model) {
            step.duration_ms = Some(step.duration_ms.map_or(inner, |outer| outer.min(inner)));
        }
        let is_vague = step.outcome.failure.as_ref().is_none_or(|failure| failure.cause == Cause::Error);
        if copy.step.outcome.failure.is_some() && is_vague || self.is_blind() {
            self.step.outcome = copy.step.outcome;
        }
        self.retrieves |= copy.retrieves;
        self.retrieved = self.retrieved.or(copy.retrieved);
        // Moving the shorter list keeps a deep nest linear.
        if copy.copies.len() > self.copies.len() {
            std::mem::swap(&mut self.copies, &mut copy.copies);
        }
        self.copies.extend(copy.copies.into_iter().chain([copy.node]));
    }

    /// Decides whether a result that says little means "nothing found".
    pub fn settle_blank(&mut self, tree: &Tree, context: &Context) {
        if self.is_model() || self.has_failed() || self.control == Some(Control::Pause) {
            return;
        }
        let labels = tree.nodes[self.node].labels();
        let returns_lists =
            |tool: &_| context.list_tools.contains(&(labels.service.clone(), crate::text::Name::clone(tool)));
        let shape = &mut self.step.outcome.shape;
        *shape = match *shape {
            None => self.retrieved,
            Some(Shape::Blank) if self.retrieves || self.step.name.as_ref().is_some_and(returns_lists) => {
                Some(Shape::Empty)
            }
            Some(Shape::Value) if labels.terse && self.retrieved == Some(Shape::Empty) => Some(Shape::Empty),
            other => other,
        };
    }
}
