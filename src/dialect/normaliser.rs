//! The way into this module: a span or a log record, with its resource and scope, to its facts or its text.

use super::attributes::AttributeLookup;
use super::conventions::{self, events};
use super::derive::FactsBuilder;
use super::digest::DigestKey;
use super::ending::SpanEnding;
use super::evaluation;
use super::evaluation::Evaluation;
use super::facts::Facts;
use super::fields::SpanView;
use super::harness::{HarnessAttributes, inherit};
use super::labels::{Labels, ReplyLink, Role, TaskResult};
use super::origin::{Convention, Framework, Origin};
use super::span_text::SpanText;
use crate::config::{self, Config};
use crate::otlp::{InstrumentationScope, LogRecord, Resource, Span};
use crate::text::Name;

/// Holds what the settings and the store add to deriving facts: the mapped attributes and the key for digests.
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
        let attributes = AttributeLookup::new(&resource.attributes);
        let framework = Framework::of_scope(&scope.name);
        let mut harness = HarnessAttributes::read(&attributes, &self.mapped);
        harness.note_framework_version(framework, &scope.version);
        let agent = attributes.mapped_name(&self.mapped.agent);
        let conversation_id = attributes.mapped_name(&self.mapped.conversation_id);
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

/// What a resource and a scope say, read once for all the spans and log records that they sent.
pub struct Sender<'a> {
    normaliser: &'a Normaliser,
    scope: &'a str,
    framework: Framework,
    harness: HarnessAttributes,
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
        let is_root = span.parent_span_id.iter().all(|byte| *byte == 0);
        if fields.role == Role::Model && is_root && builder.response_id.is_some() {
            builder.labels.reply_link = Some(ReplyLink::CopyOfCall);
        }
        builder.labels.lost_attributes = span.dropped_attributes_count > 0;
        for event in span.events.iter().filter(|event| event.name == evaluation::EVENT) {
            builder.labels.evaluations.extend(self.evaluation(&AttributeLookup::new(&event.attributes)));
        }
        builder.finish()
    }

    pub fn log(&self, log: &LogRecord) -> Facts {
        let attributes = AttributeLookup::new(&log.attributes);
        let mut builder = self.builder(&attributes);
        if events::name_of(log, &attributes) == evaluation::EVENT {
            builder.labels.evaluations.extend(self.evaluation(&attributes));
        } else if let Some(fields) = events::read_log(log, &attributes) {
            builder.add(&fields, &SpanEnding::Normal);
            // It adds to the call whose span it was written in, and is no call itself.
            builder.labels.role = Role::Other;
            builder.response_id = None;
        }
        builder.finish()
    }

    pub fn span_text(&self, span: &Span) -> SpanText {
        let view = self.view(span);
        let fields = conventions::read(&view, self.normaliser.mapping());
        SpanText::of(&fields, &SpanEnding::of(&view, &fields), self.normaliser.key)
    }

    pub fn log_text(&self, log: &LogRecord) -> SpanText {
        let fields = events::read_log(log, &AttributeLookup::new(&log.attributes));
        SpanText::of(&fields.unwrap_or_default(), &SpanEnding::Normal, self.normaliser.key)
    }

    fn view<'s>(&'s self, span: &'s Span) -> SpanView<'s> {
        SpanView {
            span,
            attributes: AttributeLookup::new(&span.attributes),
            framework: self.framework,
            scope: self.scope,
        }
    }

    fn builder(&self, attributes: &AttributeLookup) -> FactsBuilder {
        let harness =
            HarnessAttributes::read(attributes, &self.normaliser.mapped).with_resource(&self.harness);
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
        let own = &mut builder.labels.mapped;
        let resources = self.harness.mapped;
        let conversation_id = &mut builder.conversation_id;
        inherit(conversation_id, &mut own.conversation_id, &self.conversation_id, resources.conversation_id);
        if own.agent && !resources.agent {
            builder.labels.resource_agent = None;
        }
        own.agent |= resources.agent;
    }

    fn evaluation(&self, event: &AttributeLookup) -> Option<Evaluation> {
        Evaluation::read(event, &self.normaliser.mapped, self.normaliser.key)
    }
}
