//! One span or log record to typed facts. Framework attribute names stop here.
//!
//! A convention turns a span into a `SpanFields`, which still borrows its content. `derive` judges and
//! hashes that into [`Facts`]; `wording` turns the same reading into text for people.

mod attributes;
mod control;
mod conventions;
mod derive;
mod ending;
mod evaluation;
mod exchange;
mod facts;
mod fields;
mod finish;
mod harness;
mod messages;
mod origin;
mod payload;
mod python;
mod span_text;
mod usage;

use self::attributes::Attributes;
pub use self::control::Control;
use self::conventions::events;
use self::derive::FactsBuilder;
use self::ending::SpanEnding;
pub use self::evaluation::{Evaluation, Grade};
pub use self::exchange::{Mention, ToolExchange};
pub use self::facts::{
    Digest, DigestKey, Facts, Labels, Mapped, Nesting, ReplyLink, Role, SpanDetail, TaskResult, VersionSource,
};
use self::fields::SpanView;
pub use self::finish::FinishReason;
use self::harness::{Harness, inherit};
pub use self::origin::{Convention, Framework, Origin};
pub use self::span_text::SpanText;
pub use self::usage::Tokens;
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
        let fields = conventions::read(&view, self.normaliser.mapping());
        let mut builder = self.builder(&view.attributes);
        builder.add(&fields, &SpanEnding::of(&view, &fields));
        self.inherit_names(&mut builder);
        if fields.role == Role::Model && span.parent_span_id.iter().all(|byte| *byte == 0) {
            builder.labels.reply_link = builder.facts.response_id.map(|_| ReplyLink::CopyOfCall);
        }
        builder.labels.lost_attributes = span.dropped_attributes_count > 0;
        for event in span.events.iter().filter(|event| event.name == evaluation::EVENT) {
            builder.labels.evaluations.extend(self.evaluation(&Attributes::new(&event.attributes)));
        }
        builder.finish()
    }

    pub fn log(&self, log: &LogRecord) -> Facts {
        let attributes = Attributes::new(&log.attributes);
        let mut builder = self.builder(&attributes);
        if events::name_of(log, &attributes) == evaluation::EVENT {
            builder.labels.evaluations.extend(self.evaluation(&attributes));
        } else if let Some(fields) = events::read_log(log, &attributes) {
            builder.add(&fields, &SpanEnding::Normal);
            // It adds to the call whose span it was written in, and is no call itself.
            builder.labels.role = Role::Other;
            builder.facts.response_id = None;
        }
        builder.finish()
    }

    pub fn span_text(&self, span: &Span) -> SpanText {
        let view = self.view(span);
        let fields = conventions::read(&view, self.normaliser.mapping());
        SpanText::of(&fields, &SpanEnding::of(&view, &fields), self.normaliser.key)
    }

    pub fn log_text(&self, log: &LogRecord) -> SpanText {
        let fields = events::read_log(log, &Attributes::new(&log.attributes));
        SpanText::of(&fields.unwrap_or_default(), &SpanEnding::Normal, self.normaliser.key)
    }

    fn view<'s>(&'s self, span: &'s Span) -> SpanView<'s> {
        SpanView {
            span,
            attributes: Attributes::new(&span.attributes),
            framework: self.framework,
            scope: self.scope,
        }
    }

    fn builder(&self, attributes: &Attributes) -> FactsBuilder {
        let harness = Harness::read(attributes, &self.normaliser.mapped).over(&self.harness);
        let (version_source, version) = harness.version.unzip();
        let labels = Labels {
            origin: Origin(Convention::None, self.framework),
            service: self.service.clone(),
            resource_agent: self.agent.clone(),
            version,
            version_source: version_source.unwrap_or_default(),
            revision: harness.revision,
            task_result: harness.passed.map(TaskResult::Stated),
            mapped: harness.mapped,
            ..Labels::default()
        };
        FactsBuilder::new(labels, harness.run_id, harness.task_id, self.normaliser.key)
    }

    /// Settles the agent and the conversation between a span and its resource.
    fn inherit_names(&self, builder: &mut FactsBuilder) {
        let (own, resources) = (&mut builder.labels.mapped, self.harness.mapped);
        let conversation_id = &mut builder.facts.conversation_id;
        inherit(conversation_id, &mut own.conversation_id, &self.conversation_id, resources.conversation_id);
        if own.agent && !resources.agent {
            builder.labels.resource_agent = None;
        }
        own.agent |= resources.agent;
    }

    fn evaluation(&self, event: &Attributes) -> Option<Evaluation> {
        Evaluation::read(event, &self.normaliser.mapped, self.normaliser.key)
    }
}
