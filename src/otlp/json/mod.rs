//! OTLP/JSON, and the JSON that Jaeger and Tempo export.
//!
//! The reader takes more than the protocol allows, because real files do: snake_case keys, base64
//! ids, enum names, quoted numbers and nulls.

mod jaeger;
mod lenient;
mod messages;
mod repair;
mod values;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use self::lenient::List;
use super::{Error, Export, ResourceLogs, ResourceSpans, memory_allowance};

/// Decodes the body of an export request. Fields that OTLP does not know are ignored.
pub fn decode_request(bytes: &[u8]) -> Result<Export, Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Request {
        #[serde(alias = "resourceSpans", alias = "batches")]
        resource_spans: List<messages::SpanGroup, ResourceSpans>,
        #[serde(alias = "resourceLogs")]
        resource_logs: List<messages::LogGroup, ResourceLogs>,
    }
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    if bytes.trim_ascii_start().first().is_some_and(|&first| first != b'{') {
        return Err(Error::Json { reason: "the body must be one JSON object".into(), line: 1 });
    }
    let mut export = Export::default();
    for request in objects::<Request>(bytes)? {
        export.append(Export { spans: request.resource_spans.items, logs: request.resource_logs.items });
    }
    Ok(export)
}

/// Decodes objects from a file. `None` means JSON that has nothing to do with telemetry.
pub fn decode_saved(bytes: &[u8]) -> Result<Option<Export>, Error> {
    let exports = objects::<Saved>(bytes)?.into_iter().filter_map(Saved::into_export);
    Ok(exports.reduce(|mut all, export| {
        all.append(export);
        all
    }))
}

pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The keys that open a request, and are found nowhere inside one.
pub(super) const REQUEST_KEYS: [&str; 7] = [
    "resourceSpans",
    "resource_spans",
    "resourceLogs",
    "resource_logs",
    "resourceMetrics",
    "resource_metrics",
    "batches",
];

/// The outermost object of any export.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object that holds spans")]
struct Saved {
    #[serde(alias = "resourceSpans", alias = "batches")]
    resource_spans: Option<List<messages::SpanGroup, ResourceSpans>>,
    #[serde(alias = "resourceLogs")]
    resource_logs: Option<List<messages::LogGroup, ResourceLogs>>,
    #[serde(alias = "resourceMetrics", alias = "resourceProfiles")]
    resource_metrics: Option<IgnoredAny>,
    /// Tempo's v2 API and Jaeger's v3 wrap a request.
    #[serde(alias = "result")]
    trace: Option<Box<Saved>>,
    /// Jaeger's list of traces. One trace may also stand alone.
    data: List<Saved>,
    spans: List<jaeger::Span>,
    processes: jaeger::Processes,
}

impl Saved {
    fn into_export(self) -> Option<Export> {
        let is_otlp =
            self.resource_spans.is_some() || self.resource_logs.is_some() || self.resource_metrics.is_some();
        let mut export = Export {
            spans: self.resource_spans.unwrap_or_default().items,
            logs: self.resource_logs.unwrap_or_default().items,
        };
        export.spans.extend(jaeger::convert(self.spans.items, &self.processes));
        let wrapped = self.data.items.into_iter().chain(self.trace.map(|trace| *trace));
        wrapped.filter_map(Self::into_export).for_each(|inner| export.append(inner));
        (is_otlp || !export.spans.is_empty()).then_some(export)
    }
}

/// Parses one object after another, repairing the text only once it has failed.
fn objects<T: DeserializeOwned>(bytes: &[u8]) -> Result<Vec<T>, Error> {
    let parse = |text: &[u8]| {
        lenient::with_allowance(memory_allowance(bytes.len()), || {
            let values = serde_json::Deserializer::from_slice(text).into_iter();
            values.map(|value| value.and_then(lenient::charge)).collect::<Result<Vec<T>, _>>()
        })
    };
    let parsed = match parse(bytes)? {
        Err(error) if error.is_syntax() => parse(&repair::repair(bytes))?,
        parsed => parsed,
    };
    parsed.map_err(explain)
}

fn explain(error: serde_json::Error) -> Error {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    // serde quotes the value that it did not expect, which may be a prompt or a secret.
    let reason = match cause.rsplit_once(", expected ") {
        _ if error.is_eof() => "it is cut short".into(),
        _ if cause == "recursion limit exceeded" => "it is nested more than 128 deep".into(),
        Some((_, expected)) if error.is_data() => format!("expected {expected} at column {}", error.column()),
        _ => format!("{cause} at column {}", error.column()),
    };
    Error::Json { reason, line: error.line().max(1) }
}
