//! One span or log record to typed facts. Framework attribute names stop here.
//!
//! A convention turns a span into a `Reading`, which still borrows its content. `derive` judges and
//! hashes that into [`Facts`]; `wording` turns the same reading into text for people.

mod attributes;
mod control;
mod conventions;
mod derive;
mod ending;
mod exchange;
mod facts;
mod harness;
mod json;
mod messages;
mod origin;
mod outcome;
mod payload;
mod python;
mod reading;
mod wording;

use self::attributes::Attributes;
use self::conventions::events;
use self::derive::Draft;
use self::ending::Ending;
use self::harness::{EVALUATION_EVENT, Harness};
use self::reading::View;
pub use self::{control::*, exchange::*, facts::*, origin::*, outcome::*, wording::Wording};
use crate::config::{self, Config};
use crate::otlp::{InstrumentationScope, LogRecord, Resource, Span};
use crate::text::Name;

/// Raise this whenever a span could read, or a run be assembled, differently: stored spans are then
/// derived again.
pub const VERSION: u32 = 2;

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
        let agent_keys = [self.mapped.agent.as_deref().unwrap_or("gen_ai.agent.name"), "gen_ai.agent.name"];
        Sender {
            normaliser: self,
            framework,
            harness,
            service: attributes.name(&["service.name"]),
            agent: attributes.name(&agent_keys),
        }
    }
}

pub struct Sender<'a> {
    normaliser: &'a Normaliser,
    framework: Framework,
    harness: Harness,
    service: Option<Name>,
    agent: Option<Name>,
}

impl Sender<'_> {
    pub fn span(&self, span: &Span) -> Facts {
        let view = self.view(span);
        let reading = conventions::read(&view, self.normaliser.mapping());
        let mut draft = self.draft(&view.attributes);
        draft.add(&reading, &Ending::of(&view, &reading));
        if reading.role == Role::Model && span.parent_span_id.iter().all(|byte| *byte == 0) {
            draft.labels.seeks = draft.facts.response_id.map(|_| Seeks::Original);
        }
        let evaluations = span.events.iter().filter(|event| event.name == EVALUATION_EVENT);
        let verdicts = evaluations.filter_map(|event| self.evaluation(&Attributes::new(&event.attributes)));
        let worst =
            verdicts.map(|(_, verdict)| verdict).min_by_key(|verdict| *verdict == Verdict::Evaluated(true));
        draft.labels.verdict = draft.labels.verdict.or(worst);
        draft.finish()
    }

    pub fn log(&self, log: &LogRecord) -> Facts {
        let attributes = Attributes::new(&log.attributes);
        let mut draft = self.draft(&attributes);
        if events::name_of(log, &attributes) == EVALUATION_EVENT {
            self.add_evaluation(&mut draft, log, &attributes);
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

    fn view<'s>(&self, span: &'s Span) -> View<'s> {
        View { span, attributes: Attributes::new(&span.attributes), framework: self.framework }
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
            ..Labels::default()
        };
        Draft::new(labels, harness.run_id, harness.task_id, self.normaliser.key)
    }

    fn evaluation(&self, event: &Attributes) -> Option<(Name, Verdict)> {
        harness::evaluation(event, &self.normaliser.mapped)
    }

    fn add_evaluation(&self, draft: &mut Draft, log: &LogRecord, attributes: &Attributes) {
        let Some((name, verdict)) = self.evaluation(attributes) else { return };
        let key = self.normaliser.key;
        draft.labels.verdict = Some(verdict);
        draft.facts.call_id = Some(key.digest(name.as_bytes()));
        if log.trace_id.iter().all(|byte| *byte == 0) {
            draft.facts.response_id =
                attributes.name(&["gen_ai.response.id"]).map(|id| key.hash(id.as_bytes()));
            draft.labels.seeks = draft.facts.response_id.map(|_| Seeks::Judged);
        }
    }
}
