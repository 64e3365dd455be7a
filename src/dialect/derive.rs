//! Judges and hashes a reading: from here on no content is needed.

use std::sync::Arc;

use super::ending::SpanEnding;
use super::fields::SpanFields;
use super::messages::{self, MessagePart, Speaker};
use super::payload::{self, Payload};
use super::{
    Control, Digest, DigestKey, Facts, FinishReason, Framework, Labels, Mention, Role, SpanDetail,
    ToolExchange,
};
use crate::classify::{Failure, FailureCause, Outcome, ResultShape};
use crate::json::Json;
use crate::text::Name;

/// A result of up to this many bytes is a remark, not a document.
const TERSE_BYTES: usize = 120;

/// [`Facts`] while their labels can still change.
pub struct FactsBuilder {
    pub labels: Labels,
    pub facts: Facts,
    key: DigestKey,
}

impl FactsBuilder {
    pub fn new(labels: Labels, run_id: Option<Name>, task_id: Option<Name>, key: DigestKey) -> Self {
        Self { labels, facts: Facts { run_id, task_id, ..Facts::default() }, key }
    }

    pub fn finish(mut self) -> Facts {
        *Arc::make_mut(&mut self.facts.labels) = self.labels;
        self.facts
    }

    pub fn add(&mut self, fields: &SpanFields, ending: &SpanEnding) {
        self.labels.role = fields.role;
        self.labels.origin.0 = fields.convention;
        self.labels.agent = fields.agent.clone();
        self.labels.control = fields.control;
        self.facts.conversation_id = fields.conversation_id.clone();
        self.labels.mapped.agent = fields.mapped.agent;
        self.labels.mapped.conversation_id = fields.mapped.conversation_id;
        match fields.role {
            Role::Model => self.add_model_call(fields, ending),
            Role::Tool | Role::Retrieval => self.add_tool_call(fields, ending),
            Role::Agent | Role::Workflow => self.add_agent(fields),
            Role::Chain | Role::Runner | Role::Other => {}
        }
        match ending {
            SpanEnding::Failed { kind, message } if self.labels.outcome.failure.is_none() => {
                self.labels.outcome.failure = Some(Failure::new(kind, message));
            }
            SpanEnding::Steered(control) => self.labels.control = Some(*control),
            _ => {}
        }
    }

    fn add_agent(&mut self, fields: &SpanFields) {
        self.facts.tokens = fields.usage.settle(fields.model.as_deref());
        let output = decoded(&fields.output);
        if let Some(words) = messages::final_reply(&parts(&output, Speaker::Model)) {
            self.labels.outcome = Outcome::of_reply(words);
        }
    }

    fn add_model_call(&mut self, fields: &SpanFields, ending: &SpanEnding) {
        let key = self.key;
        self.facts.tokens = fields.usage.settle(fields.model.as_deref());
        self.labels.model = fields.model.clone();

        let (input, output) = (decoded(&fields.input), decoded(&fields.output));
        let (given, reply) = (parts(&input, Speaker::User), parts(&output, Speaker::Model));
        let request = |part: &MessagePart| {
            if let MessagePart::Request(call) = part { Some(Mention::request(*call, key)) } else { None }
        };
        let exchange = ToolExchange {
            requests: reply.iter().filter_map(request).collect(),
            answers: messages::latest_answers(&given).map(|call| Mention::answer(call, key)).collect(),
        };
        self.facts.exchange = exchange.encode();
        self.labels.shows_input = !given.is_empty();
        self.labels.requests = (!reply.is_empty()).then_some(exchange.requests.len() as u32);
        self.labels.finish =
            FinishReason::worse_of(fields.finish, output.as_ref().and_then(FinishReason::inside));
        if let Some(words) =
            messages::last_words(&reply, Speaker::Model).filter(|_| exchange.requests.is_empty())
        {
            self.labels.outcome = Outcome::of_reply(words);
        }

        let instructions = match (&fields.instructions, given.first()) {
            (Some(instructions), _) => self.digest_if_shown(instructions),
            (None, Some(MessagePart::Words(Speaker::System, words))) => Some(key.digest(words.as_bytes())),
            _ => None,
        };
        let tool_schemas = fields.tool_schemas.as_ref().and_then(|schemas| self.digest_if_shown(schemas));
        self.facts.detail = SpanDetail::ModelCall { instructions, tool_schemas };
        self.facts.response_id = match &fields.response_id {
            Some(id) => Some(key.hash(id.as_bytes())),
            None => self.stand_in_id(&given, &exchange, ending),
        };
    }

    /// Two libraries that trace one call must agree on something, also when the call failed or its
    /// content is hidden. The spans' times then have to agree as well.
    fn stand_in_id(
        &self,
        given: &[MessagePart],
        exchange: &ToolExchange,
        ending: &SpanEnding,
    ) -> Option<u64> {
        if self.labels.origin.1 == Framework::Unknown {
            return None;
        }
        let mark = match (ending, exchange.answers.last(), messages::last_words(given, Speaker::User)) {
            (SpanEnding::Failed { .. }, Some(Mention { call_id: Some(id), .. }), _) => {
                format!("after {}", id.0)
            }
            (SpanEnding::Failed { .. }, _, Some(question)) => format!("asked {question}"),
            (SpanEnding::Failed { message, .. }, ..) => format!("failed {message}"),
            _ => format!("used {} {}", self.facts.tokens.input?, self.facts.tokens.output?),
        };
        Some(self.key.hash(mark.as_bytes()))
    }

    fn digest_if_shown(&self, content: &Json) -> Option<Digest> {
        (!content.as_str().is_some_and(payload::is_placeholder)).then(|| payload::digest(content, self.key))
    }

    fn add_tool_call(&mut self, fields: &SpanFields, ending: &SpanEnding) {
        let key = self.key;
        self.labels.tool = fields.tool.clone();
        self.labels.nesting = fields.nesting;
        self.labels.carries_usage_over = fields.carries_usage_over;

        // What a paused call returns is the framework's notice, and not the tool's result.
        let result = if fields.control == Some(Control::Pause) { None } else { fields.result() };
        self.labels.control = tool_control(fields, result.as_ref());

        let text = result.as_ref().map(Payload::text).unwrap_or_default();
        let by_text = result.as_ref().map(|result| result.outcome(&text)).unwrap_or_default();
        let mut result_digest = result.as_ref().map(|result| result.digest(key));
        if let Some((error_type, message)) = stated_error(ending, result.as_ref()) {
            let message = if message.is_empty() { &text } else { message };
            // Two calls that end in the same error count as having the same result.
            result_digest.get_or_insert_with(|| key.digest(message.as_bytes()));
            let stated = Failure::new(error_type, message);
            self.labels.outcome.failure = Some(more_specific(stated, by_text.failure));
        } else if !matches!(ending, SpanEnding::Steered(_)) {
            self.labels.outcome = match fields.found {
                Some(true) if by_text.failure.is_none() => ResultShape::List.into(),
                Some(false) if by_text.failure.is_none() => ResultShape::Empty.into(),
                _ => by_text,
            };
            let words = result.as_ref().and_then(|result| result.value.as_str());
            self.labels.terse = words.is_some_and(|words| words.len() <= TERSE_BYTES);
        }

        self.facts.detail = SpanDetail::ToolCall {
            call_id: fields.call_id.as_ref().map(|id| key.digest(id.as_bytes())),
            arguments: fields.arguments().map(|arguments| arguments.digest(key)),
            result: result_digest,
        };
    }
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
        SpanEnding::Failed { kind, message } => Some((kind, message)),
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

impl SpanFields<'_> {
    pub(super) fn arguments(&self) -> Option<Payload<'_>> {
        Payload::of_arguments(self.input.as_ref()?.reborrow())
    }

    pub(super) fn result(&self) -> Option<Payload<'_>> {
        Payload::of_result(self.output.as_ref()?.reborrow(), self.in_blocks)
    }
}

pub fn decoded<'a>(content: &'a Option<Json>) -> Option<Json<'a>> {
    let content = content.as_ref()?.reborrow().decoded();
    // JSON that a length limit cut short is not what anybody said.
    (!content.as_str().is_some_and(|text| text.starts_with("[{") || text.starts_with("{\"")))
        .then_some(content)
}

pub fn parts<'a>(messages: &'a Option<Json<'a>>, speaker: Speaker) -> Vec<MessagePart<'a>> {
    messages.as_ref().map(|messages| messages::parts(messages, speaker)).unwrap_or_default()
}
