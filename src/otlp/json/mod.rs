//! OTLP/JSON, also as Tempo exports it.
//!
//! The reader takes more than the protocol allows, because real files do: snake_case keys, base64
//! ids, enum names, quoted numbers and nulls.

pub mod lenient;
mod messages;
pub mod pieces;
mod repair;
pub mod values;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use self::lenient::List;
pub use self::repair::repair;
use super::error::{Error, memory_allowance};
use super::types::{Export, ResourceLogs, ResourceSpans};
use crate::text::strip_byte_order_mark;

/// Decodes the body of an export request. Fields that OTLP does not know are ignored.
pub fn decode_request(bytes: &[u8]) -> Result<Export, Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct ExportRequest {
        #[serde(alias = "resourceSpans", alias = "batches")]
        resource_spans: List<messages::SpanGroup, ResourceSpans>,
        #[serde(alias = "resourceLogs")]
        resource_logs: List<messages::LogGroup, ResourceLogs>,
    }
    let bytes = strip_byte_order_mark(bytes);
    if bytes.trim_ascii_start().first().is_some_and(|&first| first != b'{') {
        return Err(Error::Json { reason: "the body must be one JSON object".into(), line: 1 });
    }
    let mut export = Export::default();
    for request in objects::<ExportRequest>(bytes)? {
        export.append(Export { spans: request.resource_spans.items, logs: request.resource_logs.items });
    }
    Ok(export)
}

/// Decodes requests from a file. `None` if any of the objects is no request.
pub fn decode_saved(bytes: &[u8]) -> Result<Option<Export>, Error> {
    #[derive(Default, Deserialize)]
    #[serde(default, expecting = "an object that holds spans")]
    struct SavedObject {
        #[serde(alias = "resourceSpans", alias = "batches")]
        resource_spans: Option<List<messages::SpanGroup, ResourceSpans>>,
        #[serde(alias = "resourceLogs")]
        resource_logs: Option<List<messages::LogGroup, ResourceLogs>>,
        #[serde(alias = "resourceMetrics", alias = "resourceProfiles")]
        resource_metrics: Option<IgnoredAny>,
    }
    let mut export = Export::default();
    for SavedObject { resource_spans, resource_logs, resource_metrics } in objects(bytes)? {
        if resource_spans.is_none() && resource_logs.is_none() && resource_metrics.is_none() {
            return Ok(None);
        }
        let spans = resource_spans.unwrap_or_default().items;
        export.append(Export { spans, logs: resource_logs.unwrap_or_default().items });
    }
    Ok(Some(export))
}

/// The keys that open a request, and are found nowhere inside one.
pub const REQUEST_KEYS: [&str; 7] = [
    "resourceSpans",
    "resource_spans",
    "resourceLogs",
    "resource_logs",
    "resourceMetrics",
    "resource_metrics",
    "batches",
];

/// Parses one object after another, repairing the text only once it has failed.
pub fn objects<T: DeserializeOwned>(bytes: &[u8]) -> Result<Vec<T>, Error> {
    let parse = |text: &[u8]| {
        lenient::with_allowance(memory_allowance(bytes.len()), || {
            let values = serde_json::Deserializer::from_slice(text).into_iter();
            values.map(|value| value.and_then(lenient::charge)).collect::<Result<Vec<T>, _>>()
        })
    };
    let parsed = match parse(bytes)? {
        Err(error) if error.is_syntax() => parse(&repair(bytes))?,
        parsed => parsed,
    };
    parsed.map_err(explain)
}

/// serde gives an error's cause only in its text: `invalid type: string "…", expected a span at line 1 column 9`. That
/// cannot be passed on, since the value which it quotes may be a prompt or a secret. A test holds each wording that
/// this relies on, so an upgrade that changes one does not go unnoticed.
pub fn explain(error: serde_json::Error) -> Error {
    let text = error.to_string();
    let column = error.column();
    let cause = text.strip_suffix(&format!(" at line {} column {column}", error.line())).unwrap_or(&text);
    let reason = if error.is_eof() {
        "it is cut short".into()
    } else if cause == "recursion limit exceeded" {
        "it is nested more than 128 deep".into()
    } else if error.is_data()
        && let Some((_quoted_value, expected)) = cause.rsplit_once(", expected ")
    {
        format!("expected {expected} at column {column}")
    } else {
        format!("{cause} at column {column}")
    };
    Error::Json { reason, line: error.line().max(1) }
}
