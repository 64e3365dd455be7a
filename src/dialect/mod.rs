//! One span or log record to typed facts. Framework attribute names stop here.
//!
//! A convention turns a span into a `Reading`, which still borrows its content. `derive` judges and
//! hashes that into [`Facts`]; `wording` turns the same reading into text for people.

mod attributes;
mod control;
mod conventions;
mod derive;
mod ending;
mod evaluation;
mod exchange;
mod facts;
mod finish;
mod harness;
mod json;
mod messages;
mod origin;
mod outcome;
mod payload;
mod python;
mod reading;
mod usage;
mod wording;

use self::attributes::Attributes;
use self::conventions::events;
use self::derive::Draft;
use self::ending::Ending;
pub use self::evaluation::{Evaluation, Grade};
pub use self::finish::Finish;
use self::harness::{Harness, inherit};
use self::reading::View;
pub use self::usage::Tokens;
pub use self::{control::*, exchange::*, facts::*, origin::*, outcome::*, wording::Wording};
use crate::config::{self, Config};
use crate::otlp::{InstrumentationScope, LogRecord, Resource, Span};
use crate::text::Name;

/// Raise this whenever a span could read, or a run be assembled, differently: stored spans are then
/// derived again.
pub const VERSION: u32 = 4;

#[derive(Clone)]
pub struct Normaliser {
    mapped: config::Attributes,
    has_mapping: bool,
    key: DigestKey,
}

impl Normaliser {
    pub fn new(config: &Config, key: DigestKey) -> Self {
        let has_mapping = config.attributes != config::Attributes::default();
        Self { mapped: config.attributes.clone(), has_mapping, key }
    }

    /// `None` when the settings map no attribute.
    pub fn mapping(&self) -> Option<&config::Attributes> {
        self.has_mapping.then_some(&self.mapped)
    }

    /// Prepares for the spans and log records that share a resource and a scope.
    pub fn sender<'a>(&'a self, resource: &'a Resource, scope: &'a InstrumentationScope) -> Sender<'a> {
        let attributes = Attributes::new(&resource.attributes);
        let framework = Framework::of_scope(&scope.name);
        let mut harness = Harness::read(&attributes, &self.mapped);
        harness.doubt_version(framework, &scope.version);
        let mapped = |key: &Option<String>| attributes.name(&[key.as_deref()?]);
        let (agent, conversation_id) = (mapped(&self.mapped.agent), mapped(&self.mapped.conversation_id));
        harness.mapped.agent = agent.is_some();
        harness.mapped.conversation_id = conversation_id.is_some();
        Sender {
            normaliser: self,
            scope: &scope.name,
            framework,
            harness,
            service: attributes.name(&["service.name"]),
            agent: agent.or_else(|| attributes.name(&["gen_ai.agent.name"])),
            conversation_id: conversation_id.or_else(|| attributes.name(&["gen_ai.conversation.id"])),
        }
    }
}

pub struct Sender<'a> {
    normaliser: &'a Normaliser,
    scope: &'a str,
    framework: Framework,
    harness: Harness,
    service: Option<Name>,
    agent: Option<Name>,
    conversation_id: Option<Name>,
}

impl Sender<'_> {
    pub fn span(&self, span: &Span) -> Facts {
        let view = self.view(span);
        let reading = conventions::read(&view, self.normaliser.mapping());
        let mut draft = self.draft(&view.attributes);
        draft.add(&reading, &Ending::of(&view, &reading));
        self.inherit_names(&mut draft);
        if reading.role == Role::Model && span.parent_span_id.iter().all(|byte| *byte == 0) {
            draft.labels.seeks = draft.facts.response_id.map(|_| Seeks::Original);
        }
        draft.labels.lost_attributes = span.dropped_attributes_count > 0;
        for event in span.events.iter().filter(|event| event.name == evaluation::EVENT) {
            draft.labels.evaluations.extend(self.evaluation(&Attributes::new(&event.attributes)));
        }
        draft.finish()
    }

    pub fn log(&self, log: &LogRecord) -> Facts {
        let attributes = Attributes::new(&log.attributes);
        let mut draft = self.draft(&attributes);
        if events::name_of(log, &attributes) == evaluation::EVENT {
            draft.labels.evaluations.extend(self.evaluation(&attributes));
        } else if let Some(reading) = events::read_log(log, &attributes) {
            draft.add(&reading, &Ending::Normal);
            // It adds to the call whose span it was written in, and is no call itself.
            draft.labels.role = Role::Other;
            draft.facts.response_id = None;
        }
        draft.finish()
    }

    pub fn span_wording(&self, span: &Span) -> Wording {
        let view = self.view(span);
        let reading = conventions::read(&view, self.normaliser.mapping());
        Wording::of(&reading, &Ending::of(&view, &reading), self.normaliser.key)
    }

    pub fn log_wording(&self, log: &LogRecord) -> Wording {
        let reading = events::read_log(log, &Attributes::new(&log.attributes));
        Wording::of(&reading.unwrap_or_default(), &Ending::Normal, self.normaliser.key)
    }

    fn view<'s>(&'s self, span: &'s Span) -> View<'s> {
        View {
            span,
            attributes: Attributes::new(&span.attributes),
            framework: self.framework,
            scope: self.scope,
        }
    }

    fn draft(&self, attributes: &Attributes) -> Draft {
        let harness = Harness::read(attributes, &self.normaliser.mapped).over(&self.harness);
        let (version_source, version) = harness.version.unzip();
        let labels = Labels {
            origin: Origin(Convention::None, self.framework),
            service: self.service.clone(),
            resource_agent: self.agent.clone(),
            version,
            version_source: version_source.unwrap_or_default(),
            revision: harness.revision,
            verdict: harness.passed.map(Verdict::Stated),
            mapped: harness.mapped,
            ..Labels::default()
        };
        Draft::new(labels, harness.run_id, harness.task_id, self.normaliser.key)
    }

    /// Settles the agent and the conversation between a span and its resource.
    fn inherit_names(&self, draft: &mut Draft) {
        let (own, resources) = (&mut draft.labels.mapped, self.harness.mapped);
        let conversation_id = &mut draft.facts.conversation_id;
        inherit(conversation_id, &mut own.conversation_id, &self.conversation_id, resources.conversation_id);
        if own.agent && !resources.agent {
            draft.labels.resource_agent = None;
        }
        own.agent |= resources.agent;
    }

    fn evaluation(&self, event: &Attributes) -> Option<Evaluation> {
        Evaluation::read(event, &self.normaliser.mapped, self.normaliser.key)
    }
}
