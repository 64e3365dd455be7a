//! Judges and hashes what a convention found in a span. From here on, no content is needed.

use std::sync::Arc;

use bytes::Bytes;

use super::coding_agents::gemini_answers;
use super::control::Control;
use super::digest::{Digest, DigestKey};
use super::ending::SpanEnding;
use super::event_score::EventScore;
use super::exchange::{ToolAnswer, ToolExchange, ToolRequest};
use super::facts::{Facts, SpanDetail};
use super::fields::SpanFields;
use super::finish::FinishReason;
use super::ids::SpanIds;
use super::labels::{Labels, Role};
use super::messages::{self, MessagePart, Speaker};
use super::origin::{Framework, Origin};
use super::payload::{self, Payload};
use super::run_attributes::RunAttributes;
use super::tool_hints::ToolHint;
use super::usage::Tokens;
use crate::classify::{self, Claim, Effect, Failure, FailureCause, ResultShape, StepOutcome, Wish};
use crate::json::Json;
use crate::text::Name;

/// A result of up to this many bytes is a remark, not a document.
const TERSE_BYTES: usize = 120;

/// [`Facts`] while they can still change.
pub struct FactsBuilder {
    pub labels: Labels,
    pub response_id: Option<u64>,
    pub conversation_id: Option<Name>,
    pub user_id: Option<Name>,
    pub attributes: Option<Box<str>>,
    pub resource_attributes: Option<Arc<RunAttributes>>,
    pub scores: Vec<EventScore>,
    run_id: Option<Name>,
    task_id: Option<Name>,
    tokens: Tokens,
    detail: SpanDetail,
    exchange: Bytes,
    ids: Bytes,
    key: DigestKey,
}

impl FactsBuilder {
    pub fn new(labels: Labels, run_id: Option<Name>, task_id: Option<Name>, key: DigestKey) -> Self {
        Self {
            labels,
            response_id: None,
            conversation_id: None,
            user_id: None,
            attributes: None,
            resource_attributes: None,
            scores: Vec::new(),
            run_id,
            task_id,
            tokens: Tokens::default(),
            detail: SpanDetail::None,
            exchange: Bytes::new(),
            ids: Bytes::new(),
            key,
        }
    }

    pub fn finish(self) -> Facts {
        Facts {
            labels: Arc::new(self.labels),
            tokens: self.tokens,
            detail: self.detail,
            response_id: self.response_id,
            run_id: self.run_id,
            task_id: self.task_id,
            conversation_id: self.conversation_id,
            user_id: self.user_id,
            attributes: self.attributes,
            resource_attributes: self.resource_attributes,
            scores: self.scores,
            exchange: self.exchange,
            ids: self.ids,
        }
    }

    pub fn add(&mut self, fields: &SpanFields, ending: &SpanEnding) {
        self.labels.role = fields.role;
        self.labels.origin = Origin(fields.convention, self.labels.origin.framework());
        self.labels.agent = fields.agent.clone();
        self.labels.control = fields.control;
        self.labels.session = fields.session;
        self.conversation_id = fields.conversation_id.clone();
        self.labels.mapped.agent = fields.mapped.agent;
        self.labels.mapped.conversation_id = fields.mapped.conversation_id;
        match fields.role {
            Role::Model => self.add_model_call(fields, ending),
            Role::Tool | Role::Retrieval => self.add_tool_call(fields, ending),
            Role::Agent | Role::Workflow => self.add_agent(fields),
            Role::Chain | Role::Runner | Role::Other => {}
        }
        match ending {
            SpanEnding::Failed { error_type, message } if self.labels.outcome.failure.is_none() => {
                self.labels.outcome.failure = Some(Failure::new(error_type, message));
            }
            SpanEnding::Steered(control) => self.labels.control = Some(*control),
            _ => {}
        }
    }

    fn add_agent(&mut self, fields: &SpanFields) {
        self.tokens = fields.usage.settle(fields.model.as_deref());
        if fields.session.is_some() {
            self.labels.model = fields.model.clone();
        }
        let output = messages::decoded(&fields.output);
        if let Some(words) = messages::final_reply(&messages::parts(output.as_ref(), Speaker::Model)) {
            self.add_reply(words);
        }
        let input = messages::decoded(&fields.input);
        let prompt = messages::parts(input.as_ref(), Speaker::User);
        self.add_prompt(fields, &prompt, &[]);
        self.labels.outcome.claim.take_if(|claim| recalls(&prompt, *claim));
    }

    fn add_prompt(&mut self, fields: &SpanFields, prompt: &[MessagePart], reply: &[MessagePart]) {
        self.labels.small_talk = ends_in_small_talk(prompt);
        let request = messages::last_words(prompt, Speaker::User);
        self.labels.shows_request = request.is_some();
        self.labels.wish = request.filter(|_| messages::requests(reply).next().is_none()).map(Wish::of);
        self.labels.tool_hints = fields.tool_schemas.as_ref().map(ToolHint::all_in).unwrap_or_default();
        self.add_ids(SpanIds::of_messages(fields, prompt, reply, self.key));
    }

    fn add_ids(&mut self, ids: SpanIds) {
        let (encoded, search) = ids.encode();
        self.ids = encoded;
        self.labels.id_search = Some(search);
    }

    fn add_reply(&mut self, words: &str) {
        self.labels.outcome = StepOutcome::of_reply(words);
        self.labels.asks_user = classify::asks_user(words);
    }

    fn add_model_call(&mut self, fields: &SpanFields, ending: &SpanEnding) {
        let key = self.key;
        self.tokens = fields.usage.settle(fields.model.as_deref());
        self.labels.model = fields.model.clone();

        let input = messages::decoded(&fields.input);
        let output = messages::decoded(&fields.output);
        let prompt = messages::parts(input.as_ref(), Speaker::User);
        let reply = messages::parts(output.as_ref(), Speaker::Model);
        let exchange = ToolExchange {
            requests: messages::requests(&reply).map(|call| ToolRequest::new(call, key)).collect(),
            answers: if self.labels.origin.framework() == Framework::GeminiCli {
                gemini_answers(&prompt, key)
            } else {
                messages::latest_answers(&prompt).map(|call| ToolAnswer::new(call, key)).collect()
            },
        };
        self.exchange = exchange.encode();
        self.labels.shows_input = !prompt.is_empty();
        self.add_prompt(fields, &prompt, &reply);
        self.labels.requests = (!reply.is_empty()).then_some(exchange.requests.len() as u32);
        self.labels.finish =
            FinishReason::worse_of(fields.finish, output.as_ref().and_then(FinishReason::inside));
        // Words beside a tool call are no answer to the user.
        if exchange.requests.is_empty()
            && let Some(words) = messages::last_words(&reply, Speaker::Model)
        {
            self.add_reply(words);
            self.labels.outcome.claim.take_if(|claim| recalls(&prompt, *claim));
        }

        let instructions = match (&fields.instructions, prompt.first()) {
            (Some(instructions), _) => self.digest_if_shown(instructions),
            (None, Some(MessagePart::Words(Speaker::System, words))) => Some(key.digest(words.as_bytes())),
            _ => None,
        };
        let tool_schemas = fields.tool_schemas.as_ref().and_then(|schemas| self.digest_if_shown(schemas));
        self.detail = SpanDetail::ModelCall { instructions, tool_schemas };
        self.response_id = match &fields.response_id {
            Some(id) => Some(key.hash(id.as_bytes())),
            None if fields.session.is_some() => None,
            None => self.stand_in_id(&prompt, &exchange, ending),
        };
    }

    /// An id for a call that has no response id, made of something that two libraries which trace the call would
    /// both see: its token counts, or for a failed call its last input. Such an id is not unique, so whoever
    /// matches spans by it also compares their times.
    fn stand_in_id(
        &self,
        prompt: &[MessagePart],
        exchange: &ToolExchange,
        ending: &SpanEnding,
    ) -> Option<u64> {
        if self.labels.origin.framework() == Framework::Unknown {
            return None;
        }
        let mark = if let SpanEnding::Failed { message, .. } = ending {
            if let Some(call_id) = exchange.answers.last().and_then(|answer| answer.call_id) {
                format!("after {}", call_id.0)
            } else if let Some(question) = messages::last_words(prompt, Speaker::User) {
                format!("asked {question}")
            } else {
                format!("failed {message}")
            }
        } else {
            format!("used {} {}", self.tokens.input?, self.tokens.output?)
        };
        Some(self.key.hash(mark.as_bytes()))
    }

    fn digest_if_shown(&self, content: &Json) -> Option<Digest> {
        if content.as_str().is_some_and(payload::is_placeholder) {
            return None;
        }
        Some(payload::digest(content, self.key))
    }

    fn add_tool_call(&mut self, fields: &SpanFields, ending: &SpanEnding) {
        let key = self.key;
        self.labels.tool = fields.tool.clone();
        self.labels.nesting = fields.nesting;
        self.labels.carries_usage_over = fields.carries_usage_over;

        // What a paused call returns is the framework's notice, and not the tool's result.
        let result = if fields.control == Some(Control::Pause) { None } else { fields.result() };
        self.labels.control = tool_control(fields, result.as_ref());
        self.add_ids(SpanIds::of_tool_call(fields, result.as_ref(), key));

        let text = result.as_ref().map(Payload::text).unwrap_or_default();
        let by_text = result.as_ref().map(|result| result.outcome(&text)).unwrap_or_default();
        let mut result_digest = result.as_ref().map(|result| result.result_digest(key));
        if fields.is_rejected {
            result_digest = Some(key.digest(b"rejected"));
            self.labels.outcome = StepOutcome { is_rejected_by_user: true, ..ResultShape::Value.into() };
        } else if let Some((error_type, message)) = stated_error(ending, result.as_ref()) {
            let message = if message.is_empty() { &text } else { message };
            // Two calls that end in the same error count as having the same result.
            result_digest.get_or_insert_with(|| key.digest(message.as_bytes()));
            let stated = Failure::new(error_type, message);
            self.labels.outcome.failure = Some(more_specific(stated, by_text.failure));
        } else if let Some(shape) = fields.shape {
            self.labels.outcome = StepOutcome { tells_of: by_text.tells_of, ..shape.into() };
        } else if !matches!(ending, SpanEnding::Steered(_)) {
            self.labels.outcome = match fields.found {
                Some(true) if by_text.failure.is_none() => {
                    StepOutcome { tells_of: by_text.tells_of, ..ResultShape::List.into() }
                }
                Some(false) if by_text.failure.is_none() => ResultShape::Empty.into(),
                _ => by_text,
            };
            self.labels.outcome.hides_exit_code = fields.hides_exit_code;
            let words = result.as_ref().and_then(|result| result.value.as_str());
            self.labels.terse = words.is_some_and(|words| words.len() <= TERSE_BYTES);
        }

        self.detail = SpanDetail::ToolCall {
            call_id: fields.call_id.as_ref().map(|id| key.digest(id.as_bytes())),
            arguments: fields.arguments().map(|arguments| arguments.digest(key)),
            result: result_digest,
        };
    }
}

/// Whether the claim may only recall an earlier exchange in the prompt's history: a call then, or the same claim.
fn recalls(prompt: &[MessagePart], claim: Claim) -> bool {
    messages::history(prompt).iter().any(|part| match part {
        MessagePart::Request(call) => call.tool.is_none_or(|tool| Effect::of_tool(tool) != Effect::Reads),
        MessagePart::Words(Speaker::Model, words) => {
            StepOutcome::of_reply(words).claim.is_some_and(|earlier| earlier.deed == claim.deed)
        }
        _ => false,
    })
}

fn ends_in_small_talk(prompt: &[MessagePart]) -> bool {
    matches!(prompt.last(), Some(MessagePart::Words(Speaker::User, words)) if classify::is_small_talk(words))
}

/// How a tool call steers the run, if it does: by its convention's mark, by its result, or by its name.
fn tool_control(fields: &SpanFields, result: Option<&Payload>) -> Option<Control> {
    if fields.control.is_some() {
        fields.control
    } else if result.is_some_and(|result| result.redirects) {
        Some(Control::Transfer)
    } else {
        Control::of_tool(fields.tool.as_ref()?)
    }
}

/// The error's type and message, where the span or the result's envelope says that a tool call failed.
/// Either may be empty.
fn stated_error<'a>(ending: &SpanEnding<'a>, result: Option<&Payload>) -> Option<(&'a str, &'a str)> {
    match ending {
        SpanEnding::Failed { error_type, message } => Some((error_type, message)),
        SpanEnding::Normal if result.is_some_and(|result| result.failed) => Some(("", "")),
        SpanEnding::Normal | SpanEnding::Steered(_) => None,
    }
}

/// A span may say only "tool failed" where the result's text shows a timeout or a refusal.
fn more_specific(stated: Failure, by_text: Option<Failure>) -> Failure {
    match by_text {
        Some(by_text) if stated.cause == FailureCause::Error && by_text.cause != FailureCause::Error => {
            by_text
        }
        _ => stated,
    }
}
