//! A score as its sender gave it: its fields, and their limits.

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, NaiveDate, Utc};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::query::parse_time;
use crate::score::{ScoreSource, ScoreTarget};
use crate::text::Name;
use crate::value::PlainValue;

pub const TARGET_FIELDS: [&str; 3] = ["run_id", "trace_id", "conversation_id"];
pub const FIELDS: [&str; 11] = [
    "run_id",
    "trace_id",
    "conversation_id",
    "name",
    "value",
    "comment",
    "source",
    "author",
    "span_id",
    "at",
    "id",
];

const MAX_NAME_CHARS: usize = 128;
const MAX_ID_CHARS: usize = 256;
const MAX_LABEL_CHARS: usize = 500;
const MAX_COMMENT_CHARS: usize = 10_000;

/// Up to here, a float holds every whole number.
const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;

pub type Fields = Map<String, Value>;

/// Checked, and not yet masked. Its JSON is hashed to know a repeat, so a change to it makes old scores new.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct GivenScore {
    pub target: ScoreTarget,
    pub name: Name,
    pub value: Option<PlainValue>,
    pub source: ScoreSource,
    pub comment: Option<Name>,
    pub author: Option<Name>,
    pub span_id: Option<Name>,
    pub at_ns: Option<u64>,
    pub id: Option<Name>,
}

impl GivenScore {
    /// It looks only at [`FIELDS`]. No error repeats a value, which has not been masked and may reach a log.
    pub fn from_fields(fields: &Fields) -> Result<Self> {
        let value = fields.get("value");
        Ok(Self {
            target: target(fields)?,
            name: text(fields, "name", MAX_NAME_CHARS)?.context("name is missing")?,
            value: plain_value(value.context("value is missing; to withdraw a score, give null")?)?,
            source: source(fields)?,
            comment: text(fields, "comment", MAX_COMMENT_CHARS)?,
            author: text(fields, "author", MAX_ID_CHARS)?,
            span_id: hex_id(fields, "span_id", 16)?,
            at_ns: time_ns(fields)?,
            id: text(fields, "id", MAX_ID_CHARS)?,
        })
    }
}

/// A table of runs has all three. The narrowest is meant.
fn target(fields: &Fields) -> Result<ScoreTarget> {
    if let Some(id) = text(fields, "run_id", MAX_ID_CHARS)? {
        return Ok(ScoreTarget::RunId(id));
    }
    if let Some(id) = hex_id(fields, "trace_id", 32)? {
        return Ok(ScoreTarget::TraceId(id));
    }
    let id = text(fields, "conversation_id", MAX_ID_CHARS)?;
    id.map(ScoreTarget::ConversationId).context("it names no run; give run_id, trace_id or conversation_id")
}

/// Trimmed, and `None` if nothing is left. An id may come as a whole number.
fn text(fields: &Fields, field: &str, max_chars: usize) -> Result<Option<Name>> {
    match fields.get(field) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => bounded(text, field, max_chars),
        Some(Value::Number(number)) if !number.is_f64() => Ok(Some(number.to_string().into())),
        Some(_) => bail!("{field} must be a string"),
    }
}

fn bounded(text: &str, field: &str, max_chars: usize) -> Result<Option<Name>> {
    let text = text.trim();
    let chars = text.chars().count();
    ensure!(chars <= max_chars, "{field} has {chars} characters, and may have {max_chars}");
    Ok((chars > 0).then(|| text.into()))
}

fn hex_id(fields: &Fields, field: &str, digits: usize) -> Result<Option<Name>> {
    let Some(id) = text(fields, field, MAX_ID_CHARS)? else { return Ok(None) };
    ensure!(id.bytes().all(|byte| byte.is_ascii_hexdigit()), "{field} must be {digits} hex digits");
    ensure!(id.len() == digits, "{field} must be {digits} hex digits, and has {}", id.len());
    ensure!(id.bytes().any(|byte| byte != b'0'), "{field} is all zeros, as when no span was active");
    Ok(Some(id.to_ascii_lowercase()))
}

fn plain_value(value: &Value) -> Result<Option<PlainValue>> {
    let plain = match value {
        Value::Null => return Ok(None),
        Value::Bool(flag) => PlainValue::Bool(*flag),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => PlainValue::Int(whole),
            None => float_value(number.as_f64().unwrap_or(f64::NAN))?,
        },
        // A web form gives every value as a string. As a label, "0" would count in no mean and fail no run.
        Value::String(text) => {
            let text = bounded(text, "value", MAX_LABEL_CHARS)?;
            let text = text.context("value is empty; to withdraw a score, give null")?;
            match (text.parse(), text.parse(), text.to_ascii_lowercase().parse()) {
                (Ok(whole), _, _) => PlainValue::Int(whole),
                (_, Ok(float), _) => float_value(float)?,
                (_, _, Ok(flag)) => PlainValue::Bool(flag),
                _ => PlainValue::Text(text),
            }
        }
        Value::Array(_) | Value::Object(_) => bail!("value must be a number, true, false, a label or null"),
    };
    Ok(Some(plain))
}

/// 1.0 and 1 are one score, however the sender's language writes it.
fn float_value(float: f64) -> Result<PlainValue> {
    ensure!(float.is_finite(), "value is not a finite number");
    let is_whole = float.fract() == 0.0 && float.abs() <= MAX_EXACT_FLOAT;
    Ok(if is_whole { PlainValue::Int(float as i64) } else { PlainValue::Float(float) })
}

fn source(fields: &Fields) -> Result<ScoreSource> {
    let Some(name) = text(fields, "source", MAX_NAME_CHARS)? else { return Ok(ScoreSource::default()) };
    let sources = [ScoreSource::Human, ScoreSource::Code, ScoreSource::Model];
    let source = sources.into_iter().find(|source| name.eq_ignore_ascii_case(source.name()));
    source.context("source must be human, code or model")
}

fn time_ns(fields: &Fields) -> Result<Option<u64>> {
    let text = match fields.get("at") {
        Some(Value::Number(number)) => Some(number.to_string().into()),
        _ => text(fields, "at", MAX_ID_CHARS)?,
    };
    let Some(text) = text else { return Ok(None) };
    let time = absolute_time(&text).context(
        "at is not a time that can be read in only one way; give 2026-12-21, 2026-12-21 09:00 (UTC), RFC 3339, \
         or Unix seconds or milliseconds",
    )?;
    let time_ns = time.timestamp_nanos_opt().and_then(|time_ns| u64::try_from(time_ns).ok());
    time_ns.map(Some).context("at must lie between the years 1970 and 2262")
}

/// Not `now` or `7d`, which would make a score new each time that it is sent.
fn absolute_time(text: &str) -> Option<DateTime<Utc>> {
    match text.parse::<f64>() {
        // Both ranges are the years 2001 to 2286. A spreadsheet's count of days is in neither.
        Ok(seconds @ 1e9..1e10) => DateTime::from_timestamp_micros((seconds * 1e6).round() as i64),
        Ok(milliseconds @ 1e12..1e13) => DateTime::from_timestamp_micros((milliseconds * 1e3).round() as i64),
        Ok(_) => None,
        Err(_) if text.find(['-', '/']) == Some(4) => parse_time(&text.replace('/', "-"), Utc::now()).ok(),
        // With points the day always comes first. With slashes, 01/02/2026 could be in either month.
        Err(_) => {
            let (date, rest) = NaiveDate::parse_and_remainder(text, "%d.%m.%Y").ok()?;
            parse_time(&format!("{date}{rest}"), Utc::now()).ok()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with(field: &str, value: Value) -> Result<GivenScore> {
        let mut fields = json!({"conversation_id": "c1", "name": "thumbs", "value": 1});
        fields[field] = value;
        GivenScore::from_fields(fields.as_object().unwrap())
    }

    #[test]
    fn one_moment_is_the_same_however_it_is_written() {
        for at in [
            json!("2026-12-21T10:00:00+01:00"),
            json!("2026-12-21 09:00"),
            json!("2026/12/21 09:00:00"),
            json!("21.12.2026 09:00"),
            json!(1_797_843_600),
            json!(1_797_843_600.0),
            json!("1797843600000"),
        ] {
            assert_eq!(with("at", at.clone()).unwrap().at_ns, Some(1_797_843_600_000_000_000), "{at}");
        }
    }

    #[test]
    fn a_number_or_a_boolean_in_a_string_is_no_label() {
        for (text, expected) in
            [("0", json!(0)), ("2.0", json!(2)), ("True", json!(true)), ("4/5", json!("4/5"))]
        {
            assert_eq!(json!(with("value", json!(text)).unwrap().value), expected);
        }
    }

    #[test]
    fn a_bad_field_is_named_with_its_cause() {
        for (field, value, cause) in [
            ("at", json!("01/02/2026"), "at is not a time"),
            ("at", json!("7d"), "at is not a time"),
            ("at", json!(46_377), "at is not a time"),
            ("at", json!("1969-01-01"), "between the years"),
            ("value", json!("-Infinity"), "not a finite number"),
            ("value", json!(" "), "value is empty"),
            ("value", json!([1]), "value must be"),
            ("name", json!("é".repeat(129)), "name has 129 characters, and may have 128"),
            ("name", json!(""), "name is missing"),
            ("trace_id", json!("4bf9"), "32 hex digits, and has 4"),
            ("trace_id", json!("0".repeat(32)), "all zeros"),
            ("run_id", json!(1.2e31), "run_id must be a string"),
            ("source", json!("user"), "human, code or model"),
            ("conversation_id", json!(null), "names no run"),
        ] {
            let error = with(field, value).unwrap_err().to_string();
            assert!(error.contains(cause), "{field}: {error}");
        }
        assert!(with("name", json!("é".repeat(128))).is_ok());
    }
}
