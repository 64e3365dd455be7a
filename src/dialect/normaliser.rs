//! The way into this module: a span or a log record, with its resource and scope, to its facts or its text.

use std::sync::Arc;

use super::attribute_keys::KeptKeys;
use super::attributes::AttributeLookup;
use super::billing::Billing;
use super::coding_agents;
use super::connection::{is_told_to_resume, linked_trace, transport};
use super::conventions::{self, events};
use super::derive::FactsBuilder;
use super::digest::DigestKey;
use super::ending::SpanEnding;
use super::evaluation;
use super::evaluation::Evaluation;
use super::event_score::EventScore;
use super::facts::Facts;
use super::fields::{SpanFields, SpanView, fill};
use super::harness::{HarnessAttributes, inherit};
use super::labels::{Labels, ReplyLink, Role, TaskResult, VersionSource};
use super::origin::{Convention, Framework, Origin};
use super::run_attributes::{AttributeReader, RunAttributes};
use super::session::EventPlace;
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
        self.sender_keeping(resource, scope, KeptKeys::All)
    }

    /// As [`Self::sender`]. Its facts hold attributes and a user id only from the keys that are kept.
    pub fn sender_keeping<'a>(
        &'a self,
        resource: &Resource,
        scope: &'a InstrumentationScope,
        kept: KeptKeys<'a>,
    ) -> Sender<'a> {
        let attributes = AttributeLookup::new(&resource.attributes);
        let framework = Framework::of_scope(&scope.name);
        let mut harness = HarnessAttributes::read(&attributes, &self.mapped, kept);
        harness.note_framework_version(framework, &scope.version);
        let agent = attributes.mapped_name(&self.mapped.agent);
        let conversation_id = attributes.mapped_name(&self.mapped.conversation_id);
        harness.mapped.agent = agent.is_some();
        harness.mapped.conversation_id = conversation_id.is_some();
        let attribute_reader = AttributeReader { mapping: self.mapping(), framework, kept };
        let service = attributes.name(&["service.name"]);
        Sender {
            normaliser: self,
            coding_agent: coding_agents::sent_by(&scope.name, service.as_deref()),
            resource_attributes: attribute_reader.read(&resource.attributes).map(Arc::new),
            attribute_reader,
            scope: &scope.name,
            framework,
            harness,
            service,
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
    /// The coding agent that its scope or service is named after.
    coding_agent: Option<Framework>,
    harness: HarnessAttributes,
    service: Option<Name>,
    agent: Option<Name>,
    conversation_id: Option<Name>,
    attribute_reader: AttributeReader<'a>,
    resource_attributes: Option<Arc<RunAttributes>>,
}

impl Sender<'_> {
    pub fn span(&self, span: &Span) -> Facts {
        let view = self.view(span);
        if let Some(fields) = self.coding_agents_span(&view) {
            let mut builder = self.coding_agents_record(&view.attributes, &fields);
            self.add_evaluations_in(span, &mut builder);
            return builder.finish();
        }
        let fields = conventions::read(&view, self.normaliser.mapping());
        let mut builder = self.builder(&view.attributes);
        builder.add(&fields, &SpanEnding::of(&view, &fields));
        self.inherit_names(&mut builder);
        let is_root = span.parent_span_id.iter().all(|byte| *byte == 0);
        if fields.role == Role::Model && is_root && builder.response_id.is_some() {
            builder.labels.reply_link = Some(ReplyLink::CopyOfCall);
        }
        if fields.role == Role::Model {
            builder.labels.billing = Billing::read(&view.attributes, fields.model.as_ref());
        }
        if !fields.role.is_step() {
            builder.response_id = linked_trace(span);
            if builder.response_id.is_some() || is_told_to_resume(&fields) {
                builder.labels.reply_link = Some(ReplyLink::Resumes);
            }
        }
        if fields.role == Role::Other {
            builder.labels.transport = transport(&view);
        }
        builder.labels.lost_attributes = span.dropped_attributes_count > 0;
        builder.resource_attributes = self.resource_attributes.clone();
        if may_describe_its_run(span, fields.role, is_root) {
            let attributes = self.attribute_reader.read(&span.attributes);
            builder.attributes = attributes.map(|attributes| attributes.encode().into());
        }
        self.add_evaluations_in(span, &mut builder);
        // A span that only takes feedback, such as a web server's, may name the conversation for its events.
        if fields.role == Role::Other {
            for score in builder.scores.iter_mut().filter(|score| score.response_id.is_none()) {
                fill(&mut score.conversation_id, || fields.conversation_id.clone());
            }
        }
        builder.finish()
    }

    pub fn log(&self, log: &LogRecord) -> Facts {
        let attributes = AttributeLookup::new(&log.attributes);
        if let Some(fields) = self.coding_agents_event(log, &attributes) {
            return self.coding_agents_record(&attributes, &fields).finish();
        }
        let mut builder = self.builder(&attributes);
        if events::name_of(log, &attributes) == evaluation::EVENT {
            let at_ns =
                if log.time_unix_nano == 0 { log.observed_time_unix_nano } else { log.time_unix_nano };
            self.add_evaluation(&mut builder, &attributes, at_ns);
        } else if let Some(fields) = events::read_log(log, &attributes) {
            builder.add(&fields, &SpanEnding::Normal);
            // It adds to the call whose span it was written in, and is no call itself.
            builder.labels.role = Role::Other;
            builder.response_id = None;
        }
        builder.finish()
    }

    /// `None` unless the record is a coding agent's event.
    pub fn place_of_event(&self, log: &LogRecord) -> Option<EventPlace> {
        coding_agents::place_of_event(self.coding_agent?, log, &AttributeLookup::new(&log.attributes))
    }

    pub fn span_text(&self, span: &Span) -> SpanText {
        let view = self.view(span);
        if let Some(fields) = self.coding_agents_span(&view) {
            return SpanText::of(&fields, &SpanEnding::as_marked(&fields), self.normaliser.key);
        }
        let fields = conventions::read(&view, self.normaliser.mapping());
        SpanText::of(&fields, &SpanEnding::of(&view, &fields), self.normaliser.key)
    }

    pub fn log_text(&self, log: &LogRecord) -> SpanText {
        let attributes = AttributeLookup::new(&log.attributes);
        let fields =
            self.coding_agents_event(log, &attributes).or_else(|| events::read_log(log, &attributes));
        let fields = fields.unwrap_or_default();
        SpanText::of(&fields, &SpanEnding::as_marked(&fields), self.normaliser.key)
    }

    fn coding_agents_span<'s>(&self, view: &SpanView<'s>) -> Option<SpanFields<'s>> {
        coding_agents::read_span(self.coding_agent?, view)
    }

    fn coding_agents_event<'s>(
        &self,
        log: &LogRecord,
        event: &AttributeLookup<'s>,
    ) -> Option<SpanFields<'s>> {
        coding_agents::read_event(self.coding_agent?, log, event)
    }

    /// Only the resource's attributes become the run's. The record's own are the program's, and some hold content.
    fn coding_agents_record(&self, attributes: &AttributeLookup, fields: &SpanFields) -> FactsBuilder {
        let mut builder = self.builder(attributes);
        builder.labels.origin = Origin(Convention::CodingAgent, self.coding_agent.unwrap_or_default());
        builder.add(fields, &SpanEnding::as_marked(fields));
        builder.resource_attributes = self.resource_attributes.clone();
        // `service.version` is the program's, or Node's. It stays the same when the instructions change.
        let labels = &mut builder.labels;
        if matches!(labels.version_source, VersionSource::Service | VersionSource::Framework) {
            labels.version = labels.revision.clone();
            labels.version_source =
                labels.revision.as_ref().map_or(VersionSource::Missing, |_| VersionSource::Revision);
        }
        builder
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
            HarnessAttributes::read(attributes, &self.normaliser.mapped, self.attribute_reader.kept)
                .with_resource(&self.harness);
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
        let mut builder = FactsBuilder::new(labels, harness.run_id, harness.task_id, self.normaliser.key);
        builder.user_id = harness.user_id;
        builder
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

    fn add_evaluations_in(&self, span: &Span, builder: &mut FactsBuilder) {
        for event in span.events.iter().filter(|event| event.name == evaluation::EVENT) {
            let at_ns =
                if event.time_unix_nano == 0 { span.end_time_unix_nano } else { event.time_unix_nano };
            self.add_evaluation(builder, &AttributeLookup::new(&event.attributes), at_ns);
        }
    }

    fn add_evaluation(&self, builder: &mut FactsBuilder, event: &AttributeLookup, at_ns: u64) {
        let Normaliser { mapped, key, .. } = self.normaliser;
        builder.labels.evaluations.extend(Evaluation::read(event, mapped, *key));
        builder.scores.extend(EventScore::read(event, at_ns, mapped, *key));
    }
}

/// Whether a span can be its run's outermost one, or lie above that. A step can only if nothing in its own process
/// is around it. Most spans are steps, so this spares most of them the work.
fn may_describe_its_run(span: &Span, role: Role, is_root: bool) -> bool {
    const PARENT_IS_REMOTE: u32 = 0x200;
    role != Role::Runner && (!role.is_step() || is_root || span.flags & PARENT_IS_REMOTE != 0)
}
