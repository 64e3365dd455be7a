//! Judges and hashes a reading: from here on no content is needed.

use std::sync::Arc;

use super::ending::Ending;
use super::json::Json;
use super::messages::{self, Part, Speaker};
use super::payload::{self, Payload};
use super::reading::Reading;
use super::{
    Cause, Control, Digest, DigestKey, Exchange, Facts, Failure, Finish, Framework, Labels, Mention, Outcome,
    Role, Shape,
};
use crate::text::Name;

/// A result of up to this many bytes is a remark, not a document.
const TERSE_BYTES: usize = 120;

/// [`Facts`] while their labels can still change.
pub struct Draft {
    pub labels: Labels,
    pub facts: Facts,
    key: DigestKey,
}

impl Draft {
    pub fn new(labels: Labels, run_id: Option<Name>, task_id: Option<Name>, key: DigestKey) -> Self {
        Self { labels, facts: Facts { run_id, task_id, ..Facts::default() }, key }
    }

    pub fn finish(mut self) -> Facts {
        *Arc::make_mut(&mut self.facts.labels) = self.labels;
        self.facts
    }

    pub fn add(&mut self, reading: &Reading, ending: &Ending) {
        self.labels.role = reading.role;
        self.labels.origin.0 = reading.convention;
        self.labels.agent = reading.agent.clone();
        self.labels.control = reading.control;
        self.facts.conversation_id = reading.conversation_id.clone();
        self.labels.mapped.agent = reading.mapped.agent;
        self.labels.mapped.conversation_id = reading.mapped.conversation_id;
        match reading.role {
            Role::Model => self.add_model_call(reading, ending),
            Role::Tool | Role::Retrieval => self.add_tool_call(reading, ending),
            Role::Agent | Role::Workflow => self.add_agent(reading),
            Role::Chain | Role::Runner | Role::Other => {}
        }
        match ending {
            Ending::Failed { kind, message } if self.labels.outcome.failure.is_none() => {
                self.labels.outcome.failure = Some(Failure::new(kind, message));
            }
            Ending::Steered(control) => self.labels.control = Some(*control),
            _ => {}
        }
    }

    fn add_agent(&mut self, reading: &Reading) {
        self.facts.tokens = reading.usage.settle(reading.model.as_deref());
        let output = decoded(&reading.output);
        if let Some(words) = messages::final_reply(&parts(&output, Speaker::Model)) {
            self.labels.outcome = Outcome::of_reply(words);
        }
    }

    fn add_model_call(&mut self, reading: &Reading, ending: &Ending) {
        let key = self.key;
        self.facts.tokens = reading.usage.settle(reading.model.as_deref());
        self.labels.model = reading.model.clone();

        let (input, output) = (decoded(&reading.input), decoded(&reading.output));
        let (given, reply) = (parts(&input, Speaker::User), parts(&output, Speaker::Model));
        let request = |part: &Part| {
            if let Part::Request(call) = part { Some(Mention::request(*call, key)) } else { None }
        };
        let exchange = Exchange {
            requests: reply.iter().filter_map(request).collect(),
            answers: messages::latest_answers(&given).map(|call| Mention::answer(call, key)).collect(),
        };
        self.facts.exchange = exchange.encode();
        self.labels.shows_input = !given.is_empty();
        self.labels.requests = (!reply.is_empty()).then_some(exchange.requests.len() as u32);
        self.labels.finish = Finish::worse_of(reading.finish, output.as_ref().and_then(Finish::inside));
        if let Some(words) =
            messages::last_words(&reply, Speaker::Model).filter(|_| exchange.requests.is_empty())
        {
            self.labels.outcome = Outcome::of_reply(words);
        }

        let instructions = match (&reading.instructions, given.first()) {
            (Some(instructions), _) => self.digest_if_shown(instructions),
            (None, Some(Part::Words(Speaker::System, words))) => Some(key.digest(words.as_bytes())),
            _ => None,
        };
        self.facts.arguments = instructions;
        self.facts.result = reading.tool_schemas.as_ref().and_then(|schemas| self.digest_if_shown(schemas));
        self.facts.response_id = match &reading.response_id {
            Some(id) => Some(key.hash(id.as_bytes())),
            None => self.stand_in_id(&given, &exchange, ending),
        };
    }

    /// Two libraries that trace one call must agree on something, also when the call failed or its
    /// content is hidden. The spans' times then have to agree as well.
    fn stand_in_id(&self, given: &[Part], exchange: &Exchange, ending: &Ending) -> Option<u64> {
        if self.labels.origin.1 == Framework::Unknown {
            return None;
        }
        let mark = match (ending, exchange.answers.last(), messages::last_words(given, Speaker::User)) {
            (Ending::Failed { .. }, Some(Mention { call_id: Some(id), .. }), _) => format!("after {}", id.0),
            (Ending::Failed { .. }, _, Some(question)) => format!("asked {question}"),
            (Ending::Failed { message, .. }, ..) => format!("failed {message}"),
            _ => format!("used {} {}", self.facts.tokens.input?, self.facts.tokens.output?),
        };
        Some(self.key.hash(mark.as_bytes()))
    }

    fn digest_if_shown(&self, content: &Json) -> Option<Digest> {
        (!content.as_str().is_some_and(payload::is_placeholder)).then(|| payload::digest(content, self.key))
    }

    fn add_tool_call(&mut self, reading: &Reading, ending: &Ending) {
        let key = self.key;
        self.labels.tool = reading.tool.clone();
        self.labels.nesting = reading.nesting;
        self.labels.carries_usage_over = reading.carries_usage_over;
        self.facts.call_id = reading.call_id.as_ref().map(|id| key.digest(id.as_bytes()));
        self.facts.arguments = reading.arguments().map(|arguments| arguments.digest(key));

        let result = reading.result().filter(|_| reading.control != Some(Control::Pause));
        let text = result.as_ref().map(Payload::text);
        self.facts.result = result.as_ref().map(|result| result.digest(key));
        self.labels.control = (reading.control)
            .or_else(|| result.as_ref()?.redirects.then_some(Control::Transfer))
            .or_else(|| Control::of_tool(reading.tool.as_ref()?));

        let mut outcome = result
            .as_ref()
            .zip(text.as_deref())
            .map(|(result, text)| result.outcome(text))
            .unwrap_or_default();
        let flagged = match ending {
            Ending::Steered(_) => return,
            Ending::Failed { kind, message } => Some((*kind, *message)),
            Ending::Normal => result.as_ref().is_some_and(|result| result.failed).then_some(("", "")),
        };
        if let Some((kind, message)) = flagged {
            let message = if message.is_empty() { text.as_deref().unwrap_or_default() } else { message };
            // The same error is the same result.
            self.facts.result.get_or_insert_with(|| key.digest(message.as_bytes()));
            let own = Failure::new(kind, message);
            let sharper =
                outcome.failure.filter(|told| own.cause == Cause::Error && told.cause != Cause::Error);
            self.labels.outcome.failure = Some(sharper.unwrap_or(own));
            return;
        }
        if let Some(found) = reading.found.filter(|_| outcome.failure.is_none()) {
            outcome = if found { Shape::List } else { Shape::Empty }.into();
        }
        self.labels.outcome = outcome;
        self.labels.terse = result
            .as_ref()
            .and_then(|result| result.value.as_str())
            .is_some_and(|words| words.len() <= TERSE_BYTES);
    }
}

impl Reading<'_> {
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

pub fn parts<'a>(messages: &'a Option<Json<'a>>, speaker: Speaker) -> Vec<Part<'a>> {
    messages.as_ref().map(|messages| messages::parts(messages, speaker)).unwrap_or_default()
}
