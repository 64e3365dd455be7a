//! The runner's own collector: where agents send their traces, and where it adds a span for each execution.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use opentelemetry_proto::tonic::trace::v1::ScopeSpans;

use super::execution::ExecutionResult;
use crate::improve::harness::Harness;
use crate::ingest::Ingest;
use crate::otlp::{AnyValue, Export, KeyValue, Resource, ResourceSpans, Span, any_value::Value};
use crate::store::Store;

const MAX_LOG_BYTES: u64 = 4 << 30;

pub struct TraceCapture {
    ingest: Arc<Ingest>,
    collector: LocalCollector,
}

/// An OTLP receiver on the loopback interface. The caller of `improve` starts it, since only `server` opens ports.
pub struct LocalCollector {
    pub endpoint: String,
    pub stop: Box<dyn FnOnce() + Send + Sync>,
}

pub type StartCollector = fn(Arc<Ingest>) -> Result<LocalCollector>;

impl TraceCapture {
    pub fn start(store: &Store, harness: &Harness, start_collector: StartCollector) -> Result<Self> {
        let mut config = harness.config.clone();
        config.privacy.mask.extend(harness.secrets.values().iter().map(|secret| regex::escape(secret)));
        let ingest = Arc::new(Ingest::live(store, &config, MAX_LOG_BYTES)?);
        Ok(Self { collector: start_collector(ingest.clone())?, ingest })
    }

    pub fn stop(self) -> Result<()> {
        (self.collector.stop)();
        self.ingest.close()
    }

    pub fn endpoint(&self) -> &str {
        &self.collector.endpoint
    }

    /// Stores the outcomes, so that every command which reads the evidence's store knows them.
    pub fn store_outcomes(&self, harness: &Harness, results: &[ExecutionResult]) -> Result<()> {
        let mut attributes = Vec::new();
        if let Some(agent) = &harness.config.agent {
            attributes.push(text("gen_ai.agent.name", agent));
        }
        attributes.push(text("service.name", &harness.name()));
        let spans = ResourceSpans {
            resource: Some(Resource { attributes, ..Default::default() }),
            scope_spans: vec![ScopeSpans {
                spans: results.iter().map(outcome_span).collect(),
                ..Default::default()
            }],
            ..Default::default()
        };
        let export = Export { spans: vec![spans], logs: Vec::new() };
        self.ingest.accept(export).context("cannot store the outcomes")?;
        Ok(())
    }
}

fn outcome_span(result: &ExecutionResult) -> Span {
    let execution = &result.execution;
    let start_ns = result.started.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    Span {
        trace_id: rand::random::<[u8; 16]>().into(),
        span_id: rand::random::<[u8; 8]>().into(),
        name: "run task".into(),
        start_time_unix_nano: start_ns,
        end_time_unix_nano: start_ns + (execution.duration_ms * 1e6) as u64,
        attributes: vec![
            attribute("harness.runner", Value::BoolValue(true)),
            attribute("harness.task.passed", Value::BoolValue(execution.passed)),
            text("harness.run.id", &execution.run_id),
            text("harness.task.id", &execution.task_id),
            text("harness.version", &execution.harness_version),
        ],
        ..Default::default()
    }
}

fn text(key: &str, value: &str) -> KeyValue {
    attribute(key, Value::StringValue(value.into()))
}

fn attribute(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..Default::default() }
}
