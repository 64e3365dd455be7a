//! Small made-up traces in the GenAI conventions.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1 as otlp;
use prost::Message;

/// Monday 2026-12-21, 00:00 UTC.
pub const MONDAY_NS: u64 = 1_797_811_200 * SECOND_NS;
pub const SECOND_NS: u64 = 1_000_000_000;
pub const DAY_NS: u64 = 86_400 * SECOND_NS;

/// A span with its resource.
#[derive(Clone)]
pub struct Span {
    pub resource: Vec<KeyValue>,
    pub span: otlp::Span,
}

pub fn attribute(key: &str, value: impl Into<serde_json::Value>) -> KeyValue {
    let value = match value.into() {
        serde_json::Value::Bool(flag) => Value::BoolValue(flag),
        serde_json::Value::Number(number) => match number.as_i64() {
            Some(whole) => Value::IntValue(whole),
            None => Value::DoubleValue(number.as_f64().unwrap()),
        },
        serde_json::Value::String(text) => Value::StringValue(text),
        other => Value::StringValue(other.to_string()),
    };
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..Default::default() }
}

pub fn request(spans: &[Span]) -> ExportTraceServiceRequest {
    let group = |spans: &[Span]| otlp::ResourceSpans {
        resource: Some(Resource { attributes: spans[0].resource.clone(), ..Default::default() }),
        scope_spans: vec![otlp::ScopeSpans {
            spans: spans.iter().map(|span| span.span.clone()).collect(),
            ..Default::default()
        }],
        ..Default::default()
    };
    ExportTraceServiceRequest {
        resource_spans: spans.chunk_by(|a, b| a.resource == b.resource).map(group).collect(),
    }
}

pub fn protobuf(spans: &[Span]) -> Vec<u8> {
    request(spans).encode_to_vec()
}

/// Builds one run of the agent `helpdesk`. Each step takes a second, and the root comes last.
#[derive(Clone)]
pub struct Trace {
    number: u64,
    start_ns: u64,
    resource: Vec<KeyValue>,
    root: Vec<KeyValue>,
    steps: Vec<otlp::Span>,
}

impl Trace {
    pub fn new(number: u64, version: &str) -> Self {
        Self {
            number,
            start_ns: MONDAY_NS + number * SECOND_NS,
            resource: vec![attribute("service.name", "helpdesk"), attribute("harness.version", version)],
            root: vec![
                attribute("gen_ai.operation.name", "invoke_agent"),
                attribute("gen_ai.agent.name", "helpdesk"),
            ],
            steps: Vec::new(),
        }
    }

    /// The id of the trace with this number.
    pub fn id(number: u64) -> String {
        format!("{:032x}", u128::from(number) + 1)
    }

    pub fn starting(self, start_ns: u64) -> Self {
        Self { start_ns, ..self }
    }

    pub fn resource(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
        self.resource.retain(|old| old.key != key);
        self.resource.push(attribute(key, value));
        self
    }

    pub fn root(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
        self.root.retain(|old| old.key != key);
        self.root.push(attribute(key, value));
        self
    }

    pub fn task(self, id: &str, passed: bool) -> Self {
        self.root("harness.task.id", id).root("harness.task.passed", passed)
    }

    pub fn step(mut self, name: &str, attributes: Vec<KeyValue>) -> Self {
        self.steps.push(otlp::Span { name: name.into(), attributes, ..Default::default() });
        self
    }

    /// A model call of 100 input and 10 output tokens.
    pub fn chat(self) -> Self {
        let attributes = vec![
            attribute("gen_ai.operation.name", "chat"),
            attribute("gen_ai.request.model", "small-model"),
            attribute("gen_ai.usage.input_tokens", 100),
            attribute("gen_ai.usage.output_tokens", 10),
        ];
        self.step("chat small-model", attributes)
    }

    pub fn tool(self, tool: &str, arguments: &str, result: &str) -> Self {
        let attributes = vec![
            attribute("gen_ai.operation.name", "execute_tool"),
            attribute("gen_ai.tool.name", tool),
            attribute("gen_ai.tool.call.arguments", arguments),
            attribute("gen_ai.tool.call.result", result),
        ];
        self.step(&format!("execute_tool {tool}"), attributes)
    }

    /// A model call and the one tool call that it asked for.
    pub fn turn(self, tool: &str, arguments: &str, result: &str) -> Self {
        self.chat().tool(tool, arguments, result)
    }

    /// Marks the last step as failed.
    pub fn failing(mut self, message: &str) -> Self {
        let step = self.steps.last_mut().unwrap();
        step.attributes.retain(|attribute| attribute.key != "gen_ai.tool.call.result");
        step.status = Some(otlp::Status { code: 2, message: message.into() });
        self
    }

    pub fn spans(self) -> Vec<Span> {
        let root_id = 1_u64.to_be_bytes().to_vec();
        let trace_id = (u128::from(self.number) + 1).to_be_bytes().to_vec();
        let at = |step: usize| self.start_ns + step as u64 * SECOND_NS;
        let root = otlp::Span {
            trace_id: trace_id.clone(),
            span_id: root_id.clone(),
            name: "invoke_agent".into(),
            start_time_unix_nano: at(0),
            end_time_unix_nano: at(self.steps.len()),
            attributes: self.root.clone(),
            ..Default::default()
        };
        let steps = self.steps.iter().enumerate().map(|(index, step)| otlp::Span {
            trace_id: trace_id.clone(),
            span_id: (index as u64 + 2).to_be_bytes().to_vec(),
            parent_span_id: root_id.clone(),
            start_time_unix_nano: at(index),
            end_time_unix_nano: at(index + 1),
            ..step.clone()
        });
        steps.chain([root]).map(|span| Span { resource: self.resource.clone(), span }).collect()
    }
}
