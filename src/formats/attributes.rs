//! Plain JSON values as OTLP's typed ones.

use opentelemetry_proto::tonic::common::v1::{ArrayValue, KeyValueList};
use serde_json::Value;

use super::record::Record;
use crate::otlp::{AnyValue, KeyValue, any_value};

/// Deeper values are kept as JSON text. A span is stored as protobuf, whose readers refuse deep nesting.
const MAX_DEPTH: usize = 20;

/// A longer name is taken for a sentence.
const MAX_WORDS_IN_NAME: usize = 3;
const MAX_NAME_BYTES: usize = 64;

#[derive(Default)]
pub struct Attributes(pub Vec<KeyValue>);

impl Attributes {
    pub fn of(record: Record) -> Self {
        Self(record.0.into_iter().map(|(key, value)| pair(key, value, 0)).collect())
    }

    /// Null, and so `None`, adds nothing.
    pub fn add(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            self.0.push(pair(key.into(), value, 0));
        }
    }

    /// Adds an object or a list as JSON text, as OpenTelemetry's SDKs need it.
    pub fn add_flat(&mut self, key: impl Into<String>, value: Option<&Value>) {
        match value {
            Some(nested @ (Value::Object(_) | Value::Array(_))) => self.add(key, nested.to_string()),
            other => self.add(key, other.cloned()),
        }
    }

    /// Adds a team's metadata under its tool's prefix, in an order that does not depend on the file's. Neither tool
    /// has attributes, so metadata is also where a team states `harness.version` and the like.
    pub fn add_metadata(&mut self, prefix: &str, mut metadata: Record) {
        metadata.0.sort_keys();
        for (key, value) in &metadata.0 {
            let prefix = if key.starts_with("harness.") { "" } else { prefix };
            self.add_flat(format!("{prefix}{key}"), Some(value));
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|pair| pair.key == key)
    }
}

/// Whether a trace's name can stand for its agent. Some teams name each trace after the user's question.
pub fn may_name_an_agent(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES && name.split_whitespace().count() <= MAX_WORDS_IN_NAME
}

pub fn any_value(value: Value) -> AnyValue {
    at_depth(value, 0)
}

fn pair(key: String, value: Value, depth: usize) -> KeyValue {
    KeyValue { key, value: Some(at_depth(value, depth)), ..KeyValue::default() }
}

fn at_depth(value: Value, depth: usize) -> AnyValue {
    use any_value::Value::{ArrayValue as List, BoolValue, DoubleValue, IntValue, KvlistValue, StringValue};
    let value = match value {
        Value::Null => None,
        Value::Bool(flag) => Some(BoolValue(flag)),
        Value::Number(number) => number.as_i64().map(IntValue).or(number.as_f64().map(DoubleValue)),
        Value::String(text) => Some(StringValue(text)),
        nested if depth == MAX_DEPTH => Some(StringValue(nested.to_string())),
        Value::Array(items) => Some(List(ArrayValue {
            values: items.into_iter().map(|item| at_depth(item, depth + 1)).collect(),
        })),
        Value::Object(fields) => {
            let values = fields.into_iter().map(|(key, value)| pair(key, value, depth + 1)).collect();
            Some(KvlistValue(KeyValueList { values }))
        }
    };
    AnyValue { value }
}
