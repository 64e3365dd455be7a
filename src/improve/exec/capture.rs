//! The runner's own collector: where agents send their traces, and where it adds a span for each execution.

use std::env;
use std::process::Command;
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
/// The SDKs' default of 128 strips the token counts from long runs, which would then look cheap.
const ATTRIBUTE_LIMIT: &str = "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT";
const MIN_ATTRIBUTE_LIMIT: u64 = 10_000;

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

    /// Makes an agent's exporter send everything here, whatever it inherited.
    pub fn redirect(&self, command: &mut Command, version: &str, run_id: &str, task_id: &str) {
        for (name, _) in env::vars_os() {
            if diverts_traces(&name.to_string_lossy()) {
                command.env_remove(name);
            }
        }
        command.env("OTEL_RESOURCE_ATTRIBUTES", resource_attributes(version, run_id, task_id));
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.collector.endpoint);
        let limit = env::var(ATTRIBUTE_LIMIT).ok().and_then(|limit| limit.trim().parse().ok());
        command.env(ATTRIBUTE_LIMIT, limit.unwrap_or(0).max(MIN_ATTRIBUTE_LIMIT).to_string());

        // A proxy could not reach the collector.
        let unproxied = env::var("no_proxy").or_else(|_| env::var("NO_PROXY")).unwrap_or_default();
        if unproxied != "*" {
            let hosts = format!("{unproxied},127.0.0.1");
            let hosts = hosts.trim_start_matches(',');
            command.env("no_proxy", hosts).env("NO_PROXY", hosts);
        }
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

/// The inherited `OTEL_RESOURCE_ATTRIBUTES`, with the runner's `harness.*` in place of any that it has.
fn resource_attributes(version: &str, run_id: &str, task_id: &str) -> String {
    let inherited = env::var("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let mut pairs: Vec<String> = inherited
        .split(',')
        .filter(|pair| pair.contains('=') && !pair.trim().starts_with("harness."))
        .map(str::to_owned)
        .collect();
    pairs.push(format!("harness.version={}", percent_encoded(version)));
    pairs.push(format!("harness.run.id={}", percent_encoded(run_id)));
    pairs.push(format!("harness.task.id={}", percent_encoded(task_id)));
    pairs.join(",")
}

fn percent_encoded(value: &str) -> String {
    let as_in_a_form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    as_in_a_form.replace('+', "%20")
}

/// Whether this environment variable could send spans elsewhere, drop them, or join them to another trace. The
/// protocol may stay, since the collector speaks them all.
fn diverts_traces(name: &str) -> bool {
    let configures_exporter = name.starts_with("OTEL_EXPORTER_") && !name.ends_with("_PROTOCOL");
    let chooses_exporter = name.starts_with("OTEL_") && name.ends_with("_EXPORTER");
    configures_exporter
        || chooses_exporter
        || name.starts_with("OTEL_TRACES_SAMPLER")
        || ["OTEL_SDK_DISABLED", "OTEL_CONFIG_FILE", "TRACEPARENT", "TRACESTATE"].contains(&name)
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
