//! A step while it is being put together from the spans that recorded it.

use super::context::AssemblyContext;
use super::model::{Step, StepKind};
use super::tree::Tree;
use crate::classify::{Failure, FailureCause, ResultShape};
use crate::dialect::{Billing, Control, Digest, Facts, FinishReason, Origin, Role, SpanDetail, Tokens};
use crate::store::Record;
use crate::text::Name;

pub struct RecordedCall {
    pub step: Step,
    /// Its outermost span; for a call known only from messages, that of the model that asked.
    pub node: usize,
    /// The other spans that recorded it.
    pub copies: Vec<usize>,
    /// The outermost model span around this model call and others.
    pub wrapper: Option<usize>,
    pub role: Role,
    pub origin: Origin,
    pub end_ns: u64,
    pub call_id: Option<Digest>,
    pub control: Option<Control>,
    /// It is, or holds, a retrieval.
    pub retrieves: bool,
    /// What the retrievals inside it found.
    pub retrieved: Option<ResultShape>,
    pub model: ModelCall,
}

#[derive(Default)]
pub struct ModelCall {
    pub response_id: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub nano_usd: Option<u64>,
    pub billing: Billing,
    /// In billionths of the settings' currency, once it is priced.
    pub cost: Option<u64>,
    pub finish: Option<FinishReason>,
    pub shows_input: bool,
    pub requests: Option<u32>,
    pub instructions: Option<Digest>,
    pub tool_schemas: Option<Digest>,
}

/// `None` for a span that has no start, or ends before it.
pub fn duration_ms(start_ns: u64, end_ns: u64) -> Option<f64> {
    if start_ns == 0 || end_ns < start_ns {
        return None;
    }
    Some((end_ns - start_ns) as f64 / 1e6)
}

impl RecordedCall {
    /// The call that one span records, with what the log records written in it add.
    pub fn new(tree: &Tree, at: usize) -> Self {
        let node = &tree.nodes[at];
        let Record { span_id, start_ns, end_ns, facts, .. } = node.record;
        let step = Step {
            agent: node.agent.cloned(),
            span_id: Some(*span_id),
            works_for: node.outer_tool.map(|at| at as u32),
            start_ns: *start_ns,
            // An event need not say how long its call took.
            duration_ms: duration_ms(*start_ns, *end_ns).filter(|ms| *ms > 0.0 || !node.record.is_log),
            is_side_call: facts.labels.session.is_some_and(|session| session.is_side_call),
            ..Step::default()
        };
        let mut call = Self::bare(step, at, facts.labels.origin);
        call.end_ns = *end_ns;
        if node.role() != Role::Model {
            call.read_tool_call(facts);
            return call;
        }
        call.read_model_call(facts);
        for log in tree.logs_in(at) {
            let mut logged = Self::bare(Step::default(), at, log.facts.labels.origin);
            logged.read_model_call(&log.facts);
            call.fill_from(logged);
        }
        call
    }

    fn read_model_call(&mut self, facts: &Facts) {
        let labels = &*facts.labels;
        self.role = Role::Model;
        self.step.name = labels.model.clone();
        self.step.outcome = labels.outcome.clone();
        // Instrumentation that missed the usage of a stream reports 0, so 0 mostly means unknown. An output of 0
        // is believed only if the input was counted and no reply is shown.
        self.step.input_tokens = facts.tokens.input.filter(|input| *input > 0);
        let may_be_silent = self.step.input_tokens.is_some() && labels.requests.is_none();
        self.step.output_tokens = facts.tokens.output.filter(|output| *output > 0 || may_be_silent);
        self.model = ModelCall {
            response_id: facts.response_id,
            cache_read_tokens: facts.tokens.cache_read,
            cache_write_tokens: facts.tokens.cache_write,
            reasoning_tokens: facts.tokens.reasoning,
            nano_usd: facts.tokens.nano_usd,
            billing: labels.billing.clone(),
            finish: labels.finish,
            shows_input: labels.shows_input,
            requests: labels.requests,
            ..ModelCall::default()
        };
        if let SpanDetail::ModelCall { instructions, tool_schemas } = facts.detail {
            self.model.instructions = instructions;
            self.model.tool_schemas = tool_schemas;
        }
    }

    fn read_tool_call(&mut self, facts: &Facts) {
        let labels = &*facts.labels;
        self.role = labels.role;
        self.control = labels.control;
        self.retrieves = labels.role == Role::Retrieval;
        self.step.kind = StepKind::Tool;
        self.step.name = labels.tool.clone();
        self.step.outcome = labels.outcome.clone();
        if let SpanDetail::ToolCall { call_id, arguments, result } = facts.detail {
            self.call_id = call_id;
            self.step.arguments = arguments;
            self.step.result = result;
        }
    }

    /// A tool call with no facts but those of `step`.
    pub fn bare(step: Step, node: usize, origin: Origin) -> Self {
        Self {
            node,
            copies: Vec::new(),
            wrapper: None,
            role: Role::Tool,
            origin,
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

    pub fn is_own_model_call(&self) -> bool {
        self.is_model() && !self.step.is_side_call
    }

    pub fn has_failed(&self) -> bool {
        self.step.outcome.failure.is_some()
    }

    /// Whether a model replied, and so used tokens. A reply that was filtered or refused is one too.
    pub fn was_answered(&self) -> bool {
        !self.has_failed()
            || self.step.input_tokens.is_some()
            || matches!(self.model.finish, Some(FinishReason::Filtered | FinishReason::Refused))
    }

    pub fn tokens(&self) -> Tokens {
        Tokens {
            input: self.step.input_tokens,
            output: self.step.output_tokens,
            cache_read: self.model.cache_read_tokens,
            cache_write: self.model.cache_write_tokens,
            reasoning: self.model.reasoning_tokens,
            nano_usd: self.model.nano_usd,
        }
    }

    /// Nothing shows how it went.
    pub fn has_unknown_outcome(&self) -> bool {
        self.step.outcome.shape.is_none() && !self.has_failed()
    }

    /// All the spans that recorded it.
    pub fn spans(&self) -> impl Iterator<Item = usize> {
        [self.node].into_iter().chain(self.copies.iter().copied())
    }

    /// Takes in a second recording of this call.
    pub fn absorb(&mut self, mut copy: Self) {
        // The outer span of a model call may stay open while its tools run.
        if self.is_model()
            && let Some(inner) = copy.step.duration_ms
        {
            self.step.duration_ms = Some(self.step.duration_ms.map_or(inner, |outer| outer.min(inner)));
        }
        // The shorter list is appended to the longer. Otherwise n nested copies would cost n² moves.
        if copy.copies.len() > self.copies.len() {
            std::mem::swap(&mut self.copies, &mut copy.copies);
        }
        self.copies.extend(copy.copies.drain(..).chain([copy.node]));
        self.fill_from(copy);
    }

    /// Fills its gaps from what another record says of it.
    fn fill_from(&mut self, other: Self) {
        // A failure replaces a success or a plain error, but not a timeout or a refusal, which says more.
        let is_vague =
            self.step.outcome.failure.as_ref().is_none_or(|failure| failure.cause == FailureCause::Error);
        if (other.has_failed() && is_vague) || self.has_unknown_outcome() {
            self.step.outcome = other.step.outcome;
        }
        self.call_id = self.call_id.or(other.call_id);
        self.control = self.control.or(other.control);

        // A count of 0 gives way to the other recording's.
        let counted = |own: Option<u64>, other| own.filter(|tokens| *tokens > 0).or(other).or(own);
        let step = &mut self.step;
        let model = &mut self.model;
        step.name = step.name.take().or(other.step.name);
        step.agent = step.agent.take().or(other.step.agent);
        step.arguments = step.arguments.or(other.step.arguments);
        step.result = step.result.or(other.step.result);
        step.input_tokens = counted(step.input_tokens, other.step.input_tokens);
        step.output_tokens = counted(step.output_tokens, other.step.output_tokens);
        *model = ModelCall {
            response_id: model.response_id.or(other.model.response_id),
            cache_read_tokens: counted(model.cache_read_tokens, other.model.cache_read_tokens),
            cache_write_tokens: counted(model.cache_write_tokens, other.model.cache_write_tokens),
            reasoning_tokens: counted(model.reasoning_tokens, other.model.reasoning_tokens),
            nano_usd: counted(model.nano_usd, other.model.nano_usd),
            billing: match std::mem::take(&mut model.billing) {
                Billing::AsAsked => other.model.billing,
                known => known,
            },
            cost: None,
            finish: FinishReason::worse_of(model.finish, other.model.finish),
            shows_input: model.shows_input || other.model.shows_input,
            requests: model.requests.max(other.model.requests),
            instructions: model.instructions.or(other.model.instructions),
            tool_schemas: model.tool_schemas.or(other.model.tool_schemas),
        };
    }

    /// Judges a reply by why the model stopped, once all its recordings have had their say.
    pub fn settle_finish(&mut self) {
        let Some(finish) = self.model.finish else { return };
        self.step.truncated = Some(finish.is_cut_short());
        if let Some(message) = finish.failure() {
            self.step
                .outcome
                .failure
                .get_or_insert(Failure { cause: FailureCause::Error, template: message.into() });
        }
    }

    /// Decides whether a result means "nothing found". A blank one, such as the text "None", does from a search, but
    /// not from `send_mail`. A short remark does if a retrieval inside the same tool call came back empty.
    pub fn settle_blank(&mut self, tree: &Tree, context: &AssemblyContext) {
        if self.is_model() || self.has_failed() || self.control == Some(Control::Pause) {
            return;
        }
        let labels = tree.nodes[self.node].labels();
        let returns_lists =
            |tool: &Name| context.hints.list_tools.contains(&(labels.service.clone(), tool.clone()));
        let shape = &mut self.step.outcome.shape;
        *shape = match *shape {
            None => self.retrieved,
            Some(ResultShape::Blank)
                if self.retrieves || self.step.name.as_ref().is_some_and(returns_lists) =>
            {
                Some(ResultShape::Empty)
            }
            Some(ResultShape::Value) if labels.terse && self.retrieved == Some(ResultShape::Empty) => {
                Some(ResultShape::Empty)
            }
            other => other,
        };
    }
}
