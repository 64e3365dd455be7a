//! Made-up traces of any shape and convention. Times are in milliseconds.

use std::ops::Range;

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs};
use opentelemetry_proto::tonic::trace::v1 as otlp;
use prost::Message;
use serde_json::{Value, json};

use crate::support::Project;
use crate::support::traces::{self, MONDAY_NS, attribute};

#[derive(Clone)]
pub struct Sketch {
    trace: u64,
    resource: Value,
    scope: InstrumentationScope,
    pub spans: Vec<(InstrumentationScope, traces::Span)>,
}

impl Sketch {
    pub fn new() -> Self {
        let resource = json!({"service.name": "shop", "harness.version": "v1"});
        Self { trace: 1, resource, scope: InstrumentationScope::default(), spans: Vec::new() }
    }

    /// These three hold for the spans that follow.
    pub fn trace(self, trace: u64) -> Self {
        Self { trace, ..self }
    }

    pub fn resource(self, resource: Value) -> Self {
        Self { resource, ..self }
    }

    pub fn scope(self, name: &str, version: &str) -> Self {
        Self {
            scope: InstrumentationScope { name: name.into(), version: version.into(), ..Default::default() },
            ..self
        }
    }

    /// A `parent` of 0 makes a root.
    pub fn span(mut self, id: u64, parent: u64, time: Range<u64>, name: &str, attributes: Value) -> Self {
        let span = otlp::Span {
            trace_id: trace_id(self.trace),
            span_id: id.to_be_bytes().into(),
            parent_span_id: if parent == 0 { Vec::new() } else { parent.to_be_bytes().into() },
            name: name.into(),
            start_time_unix_nano: MONDAY_NS + time.start * 1_000_000,
            end_time_unix_nano: MONDAY_NS + time.end * 1_000_000,
            attributes: pairs(&attributes),
            ..Default::default()
        };
        self.spans.push((self.scope.clone(), traces::Span { resource: pairs(&self.resource), span }));
        self
    }

    pub fn agent(self, id: u64, parent: u64, time: Range<u64>, name: &str) -> Self {
        self.span(
            id,
            parent,
            time,
            "invoke_agent",
            json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}),
        )
    }

    /// A model call of 100 input and 10 output tokens.
    pub fn chat(self, id: u64, parent: u64, time: Range<u64>) -> Self {
        self.span(id, parent, time, "chat", json!({"gen_ai.operation.name": "chat"}))
            .with(json!({"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}))
    }

    /// Its arguments are its own.
    pub fn tool(self, id: u64, parent: u64, time: Range<u64>, name: &str, result: &str) -> Self {
        self.span(
            id,
            parent,
            time,
            "execute_tool",
            json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}),
        )
        .with(json!({"gen_ai.tool.call.arguments": {"n": id}, "gen_ai.tool.call.result": result}))
    }

    /// Sets attributes of the last span; a null takes one away.
    pub fn with(mut self, attributes: Value) -> Self {
        let span = self.last();
        span.attributes.retain(|old| attributes.get(&old.key).is_none());
        span.attributes.extend(pairs(&attributes));
        self
    }

    pub fn event(mut self, name: &str, attributes: Value) -> Self {
        let event =
            otlp::span::Event { name: name.into(), attributes: pairs(&attributes), ..Default::default() };
        self.last().events.push(event);
        self
    }

    pub fn linked_to(mut self, trace: u64) -> Self {
        self.last().links.push(otlp::span::Link { trace_id: trace_id(trace), ..Default::default() });
        self
    }

    pub fn failing(mut self, message: &str) -> Self {
        self.last().status = Some(otlp::Status { code: 2, message: message.into() });
        self
    }

    fn last(&mut self) -> &mut otlp::Span {
        &mut self.spans.last_mut().unwrap().1.span
    }

    pub fn import_into(&self, project: &Project) {
        let mut request = traces::request(&[]);
        for group in self.spans.chunk_by(|a, b| a.0 == b.0) {
            let spans: Vec<_> = group.iter().map(|(_, span)| span.clone()).collect();
            for mut resource in traces::request(&spans).resource_spans {
                resource.scope_spans[0].scope = Some(group[0].0.clone());
                request.resource_spans.push(resource);
            }
        }
        project.write("sketch.pb", request.encode_to_vec());
        project.ok(&["import", "sketch.pb"]);
    }

    pub fn project(&self) -> Project {
        let project = Project::new();
        self.import_into(&project);
        project
    }

    /// Asserts that the spans make one run, with these fields.
    #[track_caller]
    pub fn gives(&self, fields: Value) {
        assert_fields(&only_run(&self.project()), &fields);
    }

    /// The steps of the only run, as `show` gives them.
    pub fn steps(&self) -> Vec<Value> {
        let project = self.project();
        steps(&project, &only_run(&project))
    }
}

pub fn steps(project: &Project, run: &Value) -> Vec<Value> {
    project.json(&["show", run["run_id"].as_str().unwrap()])["steps"].as_array().unwrap().clone()
}

/// Imports one log record, written in a span unless `trace` is 0.
pub fn import_log(project: &Project, (trace, span): (u64, u64), at_ms: u64, event: &str, attributes: Value) {
    let log = LogRecord {
        trace_id: if trace == 0 { Vec::new() } else { trace_id(trace) },
        span_id: if trace == 0 { Vec::new() } else { span.to_be_bytes().into() },
        time_unix_nano: MONDAY_NS + at_ms * 1_000_000,
        event_name: event.into(),
        attributes: pairs(&attributes),
        ..Default::default()
    };
    let scope_logs = vec![ScopeLogs { log_records: vec![log], ..Default::default() }];
    let request =
        ExportLogsServiceRequest { resource_logs: vec![ResourceLogs { scope_logs, ..Default::default() }] };
    project.write("logs.pb", request.encode_to_vec());
    project.ok(&["import", "logs.pb"]);
}

#[track_caller]
pub fn only_run(project: &Project) -> Value {
    let [run] = project.runs().try_into().unwrap_or_else(|runs| panic!("not one run: {runs:#?}"));
    run
}

#[track_caller]
pub fn assert_fields(actual: &Value, fields: &Value) {
    for (key, expected) in fields.as_object().unwrap() {
        assert_eq!(actual.get(key), Some(expected), "{key} in {actual:#}");
    }
}

fn trace_id(number: u64) -> Vec<u8> {
    u128::from(number).to_be_bytes().into()
}

pub fn pairs(attributes: &Value) -> Vec<KeyValue> {
    let set = attributes.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| attribute(key, value.clone())).collect()
}
