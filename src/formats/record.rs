//! One JSON object or CSV row, read by the names of its fields.

use std::borrow::Cow;

use anyhow::{Context, Result};
use chrono::{DateTime, NaiveDateTime, Utc};
use serde_json::{Map, Value};

use crate::json::python;

/// A tool spells a field `traceId` in its API, `trace_id` in an export, and a spreadsheet may make it `Trace ID`.
pub fn is_same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !matches!(byte, b'_' | b' ' | b'-')).map(|byte| byte.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// Null and empty text count as absent: CSV and ClickHouse cannot tell them from it.
#[derive(Debug, Default, Clone)]
pub struct Record(pub Map<String, Value>);

impl Record {
    pub fn get(&self, name: &str) -> Option<&Value> {
        let loosely = || self.0.iter().find(|(key, _)| is_same_name(key, name)).map(|(_, value)| value);
        self.0.get(name).or_else(loosely).filter(|value| !value.is_null() && value.as_str() != Some(""))
    }

    /// Text, or a number as text.
    pub fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        match self.get(name)? {
            Value::String(text) => Some(text.trim()).filter(|text| !text.is_empty()).map(Cow::Borrowed),
            Value::Number(number) => Some(number.to_string().into()),
            _ => None,
        }
    }

    pub fn required(&self, name: &str) -> Result<Cow<'_, str>> {
        self.text(name).with_context(|| format!("it has no {name}"))
    }

    /// Bare or quoted.
    pub fn number(&self, name: &str) -> Option<f64> {
        self.text(name)?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// An object or a list, also where it is written as JSON text.
    pub fn decoded(&self, name: &str) -> Option<Cow<'_, Value>> {
        self.get(name).map(decoded)
    }

    /// Empty if the field is no object.
    pub fn object(&self, name: &str) -> Self {
        self.get(name).map(Self::of).unwrap_or_default()
    }

    /// The objects in a list.
    pub fn objects(&self, name: &str) -> Vec<Self> {
        let list = self.decoded(name);
        let items = list.as_deref().and_then(Value::as_array).into_iter().flatten();
        items.map(Self::of).collect()
    }

    pub fn of(value: &Value) -> Self {
        match decoded(value).into_owned() {
            Value::Object(fields) => Self(fields),
            _ => Self::default(),
        }
    }

    /// In nanoseconds since 1970.
    pub fn time(&self, name: &str) -> Result<Option<u64>> {
        if self.get(name).is_none() {
            return Ok(None);
        }
        let time_ns = self.text(name).and_then(|text| nanoseconds(&text));
        time_ns.map(Some).with_context(|| format!("its {name} is not a time such as 2026-12-21T09:00:00Z"))
    }

    pub fn required_time(&self, name: &str) -> Result<u64> {
        self.time(name)?.with_context(|| format!("it has no {name}"))
    }
}

/// Parses text that holds an object or a list, as JSON or as Python's `csv` and pandas print it. Any other value stays
/// as it is.
pub fn decoded(value: &Value) -> Cow<'_, Value> {
    let Some(text) = value.as_str().map(str::trim).filter(|text| text.starts_with(['{', '['])) else {
        return Cow::Borrowed(value);
    };
    let as_printed = || {
        let printed = Some(text).filter(|text| text.starts_with("{'") || text.starts_with("[{'"))?;
        serde_json::to_value(python::parse_whole(printed)?).ok()
    };
    serde_json::from_str(text).ok().or_else(as_printed).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// All these tools mean UTC where they give no zone.
fn nanoseconds(text: &str) -> Option<u64> {
    if let Ok(number) = text.parse::<f64>() {
        // Each unit's range is the years 2001 to 2286.
        let unit_ns: u64 = match number {
            1e9..1e10 => 1_000_000_000,
            1e12..1e13 => 1_000_000,
            1e15..1e16 => 1_000,
            1e18..1e19 => 1,
            _ => return None,
        };
        // A float does not hold all the digits of nanoseconds.
        return Some(text.parse::<u64>().map_or((number * unit_ns as f64) as u64, |whole| whole * unit_ns));
    }
    // The last two are a spreadsheet's. With slashes and the year last, the month cannot be told from the day.
    let layouts =
        ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y/%m/%d %H:%M:%S%.f", "%d.%m.%Y %H:%M:%S%.f"];
    let without_zone = || layouts.iter().find_map(|layout| NaiveDateTime::parse_from_str(text, layout).ok());
    let time = text.parse::<DateTime<Utc>>().ok().or_else(|| Some(without_zone()?.and_utc()))?;
    time.timestamp_nanos_opt()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_moment_is_the_same_however_a_tool_writes_it() {
        for text in [
            "2026-12-21T09:00:00.250Z",
            "2026-12-21T10:00:00.250000+01:00",
            "2026-12-21 09:00:00.250000+00:00",
            "2026-12-21 09:00:00.250000",
            "2026-12-21T09:00:00.25",
            "21.12.2026 09:00:00.25",
            "1797843600250",
            "1797843600250000000",
        ] {
            assert_eq!(nanoseconds(text), Some(1_797_843_600_250_000_000), "{text}");
        }
        for text in ["01/02/2026 09:00", "46377", "yesterday", "1969-01-01T00:00:00Z", "NaN"] {
            assert_eq!(nanoseconds(text), None, "{text}");
        }
    }
}
