//! The small values that many answers hold.

use std::collections::HashMap;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;

use crate::server::proto;
use crate::server::proto::value::Kind;
use crate::service::CostBasis;
use crate::value::PlainValue;

impl From<PlainValue> for proto::Value {
    fn from(value: PlainValue) -> Self {
        let kind = match value {
            PlainValue::Bool(flag) => Kind::Flag(flag),
            PlainValue::Int(number) => Kind::Integer(number),
            PlainValue::Float(number) => Kind::Number(number),
            PlainValue::Text(text) => Kind::Text(text.into()),
        };
        Self { kind: Some(kind) }
    }
}

impl From<CostBasis> for proto::Costs {
    fn from(costs: CostBasis) -> Self {
        Self {
            currency: costs.currency.map(Into::into),
            prices_date: costs.prices_date.map(Into::into),
            unpriced_models: each(costs.unpriced_models),
        }
    }
}

/// Converts each item.
pub fn each<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

/// Converts each name and its value.
pub fn each_entry<A: Into<B>, B>(
    entries: impl IntoIterator<Item = (impl Into<String>, A)>,
) -> HashMap<String, B> {
    entries.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// As a time is written in JSON.
pub fn rfc3339(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
}

/// The word that JSON has for an enum's variant, such as `too-early`.
pub fn json_name(variant: impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}
