//! OTLP's binary encoding.
//!
//! Requests of all signals have the same outer layers, with these field numbers:
//!
//! ```text
//! request ── 1 ──▶ resource group ── 1 ──▶ resource
//!                                 ── 2 ──▶ scope group ── 1 ──▶ scope
//!                                                      ── 2 ──▶ span, log record or metric
//! ```

use opentelemetry_proto::tonic::logs::v1::LogsData;
use opentelemetry_proto::tonic::trace::v1::TracesData;
use prost::Message;
use prost::encoding::WireType;

use super::error::{Error, memory_allowance};
use super::schema::{FieldType, cut_short, decoded_size, repair_utf8, too_deep};
use super::types::{Export, InstrumentationScope, Resource, Signal, Span};
use super::wire::fields;

pub(super) const RESOURCE_GROUPS: u32 = 1;
pub(super) const RESOURCE: u32 = 1;
pub(super) const SCOPE_GROUPS: u32 = 2;
pub(super) const SCOPE: u32 = 1;
pub(super) const RECORDS: u32 = 2;
const SPAN_ATTRIBUTES: u32 = 9;

/// A message up to this length stays within its memory allowance whatever it holds, so it is not measured.
const MAX_UNMEASURED_BYTES: usize = 24 << 10;

/// Decodes an export request. Invalid UTF-8 becomes U+FFFD.
pub fn decode(bytes: &[u8], signal: Signal) -> Result<Export, Error> {
    let mut export = Export::default();
    match signal {
        Signal::Traces => export.spans = message::<TracesData>(bytes, FieldType::TracesData)?.resource_spans,
        Signal::Logs => export.logs = message::<LogsData>(bytes, FieldType::LogsData)?.resource_logs,
        Signal::Metrics => {}
    }
    Ok(export)
}

/// Spans that are decoded as they are asked for.
pub type LazySpans<'a> = &'a mut dyn Iterator<Item = Result<Span, Error>>;

/// Walks a trace request without decoding all of it at once, so that each span is used while it is
/// still in the processor's cache. `each` gets the spans of one resource and scope.
pub fn walk_traces(
    bytes: &[u8],
    mut each: impl FnMut(Resource, InstrumentationScope, LazySpans) -> Result<(), Error>,
) -> Result<(), Error> {
    for resource_group in checked_children(bytes, RESOURCE_GROUPS)? {
        let resource: Resource = single_child(resource_group, RESOURCE, FieldType::Resource)?;
        for scope_group in checked_children(resource_group, SCOPE_GROUPS)? {
            let scope = single_child(scope_group, SCOPE, FieldType::Scope)?;
            // Millions of empty spans would take no memory here, but seconds to refuse one by one.
            let max_spans = memory_allowance(scope_group.len()) / size_of::<Span>();
            if checked_children(scope_group, RECORDS)?.nth(max_spans).is_some() {
                return Err(Error::TooManyParts);
            }
            let mut spans = children(scope_group, RECORDS).map(|span| message(span, FieldType::Span));
            each(resource.clone(), scope, &mut spans)?;
        }
    }
    Ok(())
}

/// Appends a span as the store keeps it, with its attributes after its other fields. A stored span's digest covers
/// these bytes, so with any other order `import` would not know the spans that a store holds already.
pub fn encode_span(span: &mut Span, out: &mut Vec<u8>) {
    let attributes = std::mem::take(&mut span.attributes);
    span.encode_raw(out);
    prost::encoding::message::encode_repeated(SPAN_ATTRIBUTES, &attributes, out);
    span.attributes = attributes;
}

/// The content of each field with this number.
fn children(message: &[u8], number: u32) -> impl Iterator<Item = &[u8]> {
    fields(message).filter(move |field| field.number == number).map(|field| field.content)
}

/// As [`children`], once it is sure that the message is whole and that those fields can be messages.
fn checked_children(message: &[u8], number: u32) -> Result<impl Iterator<Item = &[u8]>, Error> {
    let mut fields = fields(message);
    let has_wrong_type =
        fields.any(|field| field.number == number && field.wire_type != WireType::LengthDelimited);
    if has_wrong_type || !fields.rest.is_empty() {
        return Err(cut_short());
    }
    Ok(children(message, number))
}

/// Decodes a field that is not repeated. If it comes more than once all the same, protobuf merges the copies.
fn single_child<T: Message + Default>(parent: &[u8], number: u32, field_type: FieldType) -> Result<T, Error> {
    let copies: Vec<_> = checked_children(parent, number)?.collect();
    message(&copies.concat(), field_type)
}

fn message<T: Message + Default>(bytes: &[u8], message_type: FieldType) -> Result<T, Error> {
    if bytes.len() > MAX_UNMEASURED_BYTES
        && decoded_size(bytes, message_type, 0)? > memory_allowance(bytes.len())
    {
        return Err(Error::TooManyParts);
    }
    T::decode(bytes).or_else(|error| match repair_utf8(bytes, message_type, 0) {
        Some(repaired) => T::decode(&repaired[..]).map_err(explain),
        None => Err(explain(error)),
    })
}

/// prost gives an error's cause only in its text, after up to a hundred enclosing fields:
/// `failed to decode Protobuf message: Span.status: Status.code: invalid varint`. A test holds each wording that this
/// relies on, so an upgrade that changes one does not go unnoticed.
fn explain(error: prost::DecodeError) -> Error {
    let text = error.to_string();
    let is_field_name = |piece: &str| piece.contains('.');
    match text.split(": ").skip(1).find(|piece| !is_field_name(piece)).unwrap_or(&text) {
        "recursion limit reached" => too_deep(),
        "buffer underflow" => Error::Protobuf("it is cut short".into()),
        cause => Error::Protobuf(cause.into()),
    }
}

/// Which signal a request carries, when no path says so. Its first record tells: a span, a log record and a metric
/// keep their times and ids under different field numbers.
pub fn signal_of(request: &[u8]) -> Signal {
    let scope_groups = children(request, RESOURCE_GROUPS).flat_map(|group| children(group, SCOPE_GROUPS));
    let mut records = scope_groups.flat_map(|group| children(group, RECORDS));
    let Some(record) = records.find(|record| !record.is_empty()) else { return Signal::Traces };
    let mut guess = Signal::Logs;
    for field in fields(record) {
        match (field.number, field.wire_type) {
            // A span's start, end or kind.
            (7 | 8, WireType::SixtyFourBit) | (6, WireType::Varint) => return Signal::Traces,
            // A log record's time, observed time or severity.
            (1 | 11, WireType::SixtyFourBit) | (2, WireType::Varint) => return Signal::Logs,
            // A metric's name, or else a span's trace id.
            (1, WireType::LengthDelimited) if is_metric_name(field.content) => guess = Signal::Metrics,
            (1, WireType::LengthDelimited) => guess = Signal::Traces,
            _ => {}
        }
    }
    guess
}

fn is_metric_name(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(u8::is_ascii_graphic)
}
