//! Attributes and their typed values, as JSON spells them.

use opentelemetry_proto::tonic::common::v1 as common;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use serde::Deserialize;

use super::lenient::{List, Scalar, base64};

pub type Attributes = List<KeyValue, common::KeyValue>;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an attribute with a key and a value")]
pub struct KeyValue {
    key: Scalar,
    value: Option<AnyValue>,
}

impl From<KeyValue> for common::KeyValue {
    fn from(json: KeyValue) -> Self {
        Self { key: json.key.into_text(), value: json.value.map(Into::into), ..Self::default() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a typed value such as {\"stringValue\": \"text\"}")]
pub struct AnyValue {
    #[serde(alias = "stringValue")]
    string_value: Option<Scalar>,
    #[serde(alias = "boolValue")]
    bool_value: Option<Scalar>,
    #[serde(alias = "intValue")]
    int_value: Option<Scalar>,
    #[serde(alias = "doubleValue")]
    double_value: Option<Scalar>,
    #[serde(alias = "bytesValue")]
    bytes_value: Option<Scalar>,
    #[serde(alias = "arrayValue")]
    array_value: Option<Values<List<AnyValue, common::AnyValue>>>,
    #[serde(alias = "kvlistValue")]
    kvlist_value: Option<Values<Attributes>>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "an object with values")]
struct Values<T> {
    #[serde(default)]
    values: T,
}

impl From<AnyValue> for common::AnyValue {
    fn from(json: AnyValue) -> Self {
        let value = if let Some(text) = json.string_value {
            Some(Value::StringValue(text.into_text()))
        } else if let Some(scalar) = json.int_value.or(json.bool_value) {
            plain_value(scalar.unquoted())
        } else if let Some(number) = json.double_value {
            double_value(number)
        } else if let Some(array) = json.array_value {
            Some(Value::ArrayValue(common::ArrayValue { values: array.values.items }))
        } else if let Some(list) = json.kvlist_value {
            Some(Value::KvlistValue(common::KeyValueList { values: list.values.items }))
        } else {
            json.bytes_value.map(bytes_value)
        };
        Self { value }
    }
}

/// The value as the type that it really has, so that a mislabelled one is not lost.
pub fn plain_value(scalar: Scalar) -> Option<Value> {
    Some(match scalar {
        Scalar::Null => return None,
        Scalar::Bool(flag) => Value::BoolValue(flag),
        Scalar::Integer(number) => {
            number.try_into().map_or(Value::DoubleValue(number as f64), Value::IntValue)
        }
        Scalar::Float(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
            Value::IntValue(number as i64)
        }
        Scalar::Float(number) => Value::DoubleValue(number),
        Scalar::Text(text) => Value::StringValue(text),
    })
}

pub fn double_value(scalar: Scalar) -> Option<Value> {
    match scalar.unquoted() {
        Scalar::Integer(number) => Some(Value::DoubleValue(number as f64)),
        Scalar::Float(number) => Some(Value::DoubleValue(number)),
        other => plain_value(other),
    }
}

pub fn bytes_value(scalar: Scalar) -> Value {
    let text = scalar.into_text();
    base64(&text).map_or(Value::StringValue(text), Value::BytesValue)
}
