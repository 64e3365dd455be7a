//! OTLP's binary encoding.

use opentelemetry_proto::tonic::logs::v1::LogsData;
use opentelemetry_proto::tonic::trace::v1::TracesData;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};

use super::wire::{Shape, fields};
use super::{Error, Export, InstrumentationScope, Resource, Signal, Span, memory_allowance, quick};

/// prost refuses messages nested deeper than this.
const MAX_DEPTH: usize = 100;

/// A body up to this length cannot overdraw its allowance, whatever it holds.
const UNWEIGHED_BYTES: usize = 24 << 10;

/// Decodes an export request. Invalid UTF-8 becomes U+FFFD.
pub fn decode(bytes: &[u8], signal: Signal) -> Result<Export, Error> {
    let mut export = Export::default();
    match signal {
        Signal::Traces => export.spans = message::<TracesData>(bytes, Shape::TracesData)?.resource_spans,
        Signal::Logs => export.logs = message::<LogsData>(bytes, Shape::LogsData)?.resource_logs,
        Signal::Metrics => {}
    }
    Ok(export)
}

/// Walks a trace request without decoding all of it at once, so that each span is used while it is
/// still in the processor's cache. `each` gets the spans of one resource and scope.
pub fn walk_traces(
    bytes: &[u8],
    mut each: impl FnMut(Resource, InstrumentationScope, EncodedSpans) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut decoder = quick::Decoder::default();
    for group in parts(bytes, 1)? {
        let resource: Resource = merged(group, Shape::Resource)?;
        for scoped in parts(group, 2)? {
            each(
                resource.clone(),
                merged(scoped, Shape::Scope)?,
                EncodedSpans { scoped, decoder: &mut decoder },
            )?;
        }
    }
    Ok(())
}

pub struct EncodedSpans<'a> {
    scoped: &'a [u8],
    decoder: &'a mut quick::Decoder,
}

impl EncodedSpans<'_> {
    pub fn for_each(self, mut each: impl FnMut(&mut Span) -> Result<(), Error>) -> Result<(), Error> {
        // Millions of empty spans would take no memory here, but seconds to refuse one by one.
        if parts(self.scoped, 2)?.nth(memory_allowance(self.scoped.len()) / size_of::<Span>()).is_some() {
            return Err(Error::TooManyParts);
        }
        for bytes in parts(self.scoped, 2)? {
            match (bytes.len() <= UNWEIGHED_BYTES).then(|| self.decoder.decode(bytes)).flatten() {
                Some(()) => each(&mut self.decoder.span)?,
                None => each(&mut message(bytes, Shape::Span)?)?,
            }
        }
        Ok(())
    }
}

/// The content of each embedded message with this field number.
fn parts(message: &[u8], number: u32) -> Result<impl Iterator<Item = &[u8]>, Error> {
    let mut check = fields(message);
    if check.any(|field| field.number == number && field.wire_type != WireType::LengthDelimited)
        || !check.rest.is_empty()
    {
        return Err(cut_short());
    }
    Ok(fields(message).filter(move |field| field.number == number).map(|field| field.content))
}

/// A group's first field. Protobuf merges the copies of a field that comes more than once.
fn merged<T: Message + Default>(group: &[u8], shape: Shape) -> Result<T, Error> {
    message(&parts(group, 1)?.collect::<Vec<_>>().concat(), shape)
}

fn cut_short() -> Error {
    Error::Protobuf("it is cut short or damaged".into())
}

fn message<T: Message + Default>(bytes: &[u8], shape: Shape) -> Result<T, Error> {
    if bytes.len() > UNWEIGHED_BYTES && weigh(bytes, shape, 0)? > memory_allowance(bytes.len()) {
        return Err(Error::TooManyParts);
    }
    T::decode(bytes).or_else(|error| match repair(bytes, shape, 0) {
        Some(repaired) => T::decode(&repaired[..]).map_err(explain),
        None => Err(explain(error)),
    })
}

/// prost's message lists every enclosing field, and ends with the cause.
fn explain(error: prost::DecodeError) -> Error {
    let text = error.to_string();
    let mut parts = text.split(": ").skip(1).filter(|part| !part.contains('.'));
    match parts.next().unwrap_or(&text) {
        "recursion limit reached" => too_deep(),
        cause => Error::Protobuf(cause.replace("buffer underflow", "it is cut short")),
    }
}

fn too_deep() -> Error {
    Error::Protobuf(format!("its messages are nested more than {MAX_DEPTH} deep"))
}

/// The memory that decoding will take, apart from the text.
fn weigh(message: &[u8], shape: Shape, depth: usize) -> Result<usize, Error> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    let (mut total, mut fields) = (0, fields(message));
    for field in &mut fields {
        match shape.of(&field) {
            None => {}
            Some(Shape::Text) => total += Shape::Text.size(shape),
            Some(inner) => total += inner.size(shape) + weigh(field.content, inner, depth + 1)?,
        }
    }
    match fields.rest {
        [] => Ok(total),
        _ => Err(cut_short()),
    }
}

/// The message with valid UTF-8 in all its text, or `None` if it needs no change.
fn repair(message: &[u8], shape: Shape, depth: usize) -> Option<Vec<u8>> {
    if shape == Shape::Text {
        return str::from_utf8(message)
            .is_err()
            .then(|| String::from_utf8_lossy(message).into_owned().into());
    }
    if depth > MAX_DEPTH {
        return None;
    }
    let (mut repaired, mut copied, mut offset) = (Vec::new(), 0, 0);
    for field in fields(message) {
        if let Some(content) = shape.of(&field).and_then(|inner| repair(field.content, inner, depth + 1)) {
            repaired.extend(&message[copied..offset]);
            encode_key(field.number, WireType::LengthDelimited, &mut repaired);
            encode_varint(content.len() as u64, &mut repaired);
            repaired.extend(content);
            copied = offset + field.encoded.len();
        }
        offset += field.encoded.len();
    }
    (copied > 0).then(|| {
        repaired.extend(&message[copied..]);
        repaired
    })
}

/// Which signal a saved request carries. The three share their outer layers, but the first record
/// gives it away: each keeps its times and ids under other field numbers.
pub fn signal_of(request: &[u8]) -> Signal {
    let children = |message, number| {
        fields(message).filter(move |field| field.number == number).map(|field| field.content)
    };
    let mut records =
        children(request, 1).flat_map(|group| children(group, 2)).flat_map(|scope| children(scope, 2));
    let Some(record) = records.find(|record| !record.is_empty()) else { return Signal::Traces };
    let mut signal = Signal::Logs;
    for field in fields(record) {
        match (field.number, field.wire_type) {
            (7 | 8, WireType::SixtyFourBit) | (6, WireType::Varint) => return Signal::Traces,
            (1 | 11, WireType::SixtyFourBit) | (2, WireType::Varint) => return Signal::Logs,
            (1, WireType::LengthDelimited) if is_metric_name(field.content) => signal = Signal::Metrics,
            (1, WireType::LengthDelimited) => signal = Signal::Traces,
            _ => {}
        }
    }
    signal
}

fn is_metric_name(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(u8::is_ascii_graphic)
}
