//! As `otlp::pieces`, for a request in JSON.
//!
//! A piece is the text that leads to a list of records, some of those records as they were sent, and the closing
//! brackets:
//!
//! ```text
//! {"resourceSpans":[{"resource":{…},"scopeSpans":[{"scope":{…},"spans":[      {…},{…}      ]}]}]}
//! ```

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{REQUEST_KEYS, explain};
use crate::otlp::error::{Error, MAX_RECORD_BYTES};
use crate::otlp::pieces::{MAX_PARTS, PIECE_BYTES, TakePiece};

/// The keys of one level's object: those of its resource or scope, and those of its list.
struct Level {
    origin_keys: &'static [&'static str],
    list_keys: &'static [&'static str],
}

const LEVELS: [Level; 3] = [
    Level { origin_keys: &[], list_keys: &REQUEST_KEYS },
    Level {
        origin_keys: &["resource"],
        list_keys: &[
            "scopeSpans",
            "scope_spans",
            "instrumentationLibrarySpans",
            "instrumentation_library_spans",
            "scopeLogs",
            "scope_logs",
            "instrumentationLibraryLogs",
        ],
    },
    Level {
        origin_keys: &["scope", "instrumentationLibrary", "instrumentation_library"],
        list_keys: &["spans", "logRecords", "log_records"],
    },
];

/// A fault in the request comes as an I/O error that holds an [`Error`]. The pieces before an error are good.
pub fn split_request(reader: &mut dyn Read, take: TakePiece) -> io::Result<()> {
    let value_bytes = Cell::new(0);
    let reader = BufReader::with_capacity(64 << 10, BoundedValues { reader, value_bytes: &value_bytes });
    let mut json = serde_json::Deserializer::from_reader(reader);
    let mut cutter =
        Cutter { take, value_bytes: &value_bytes, opening: String::new(), parts: 0, fault: None };
    let parsed = Object { cutter: &mut cutter, depth: 0 }.deserialize(&mut json).and_then(|()| json.end());
    match (parsed, cutter.fault) {
        (_, Some(fault)) => Err(fault),
        (Err(error), None) if error.is_io() => Err(error.into()),
        (parsed, None) => Ok(parsed.map_err(explain)?),
    }
}

/// Fails once too much has been read for one value, since the parser holds each whole.
struct BoundedValues<'a> {
    reader: &'a mut dyn Read,
    value_bytes: &'a Cell<usize>,
}

impl Read for BoundedValues<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.value_bytes.get() > MAX_RECORD_BYTES {
            return Err(Error::RecordTooLarge.into());
        }
        let read = self.reader.read(buffer)?;
        self.value_bytes.set(self.value_bytes.get() + read);
        Ok(read)
    }
}

struct Cutter<'a, 't> {
    take: TakePiece<'t>,
    value_bytes: &'a Cell<usize>,
    /// The start of a piece, as far as the parser has come.
    opening: String,
    parts: usize,
    /// Why the parser was stopped. Its own errors can hold only text.
    fault: Option<io::Error>,
}

impl Cutter<'_, '_> {
    fn stop<E: de::Error>(&mut self, fault: impl Into<io::Error>) -> E {
        self.fault = Some(fault.into());
        E::custom("stopped")
    }

    fn start_value<E: de::Error>(&mut self) -> Result<(), E> {
        self.value_bytes.set(0);
        self.parts += 1;
        if self.parts > MAX_PARTS {
            return Err(self.stop(Error::TooManyParts));
        }
        if self.opening.len() > MAX_RECORD_BYTES {
            return Err(self.stop(Error::RecordTooLarge));
        }
        Ok(())
    }

    fn records<'de, A: SeqAccess<'de>>(&mut self, mut list: A) -> Result<(), A::Error> {
        let mut piece = String::new();
        while let Some(record) = list.next_element::<Box<RawValue>>()? {
            self.start_value()?;
            piece.push_str(if piece.is_empty() { &self.opening } else { "," });
            piece.push_str(record.get());
            if piece.len() >= PIECE_BYTES {
                self.close(std::mem::take(&mut piece))?;
            }
        }
        if piece.is_empty() { Ok(()) } else { self.close(piece) }
    }

    fn close<E: de::Error>(&mut self, piece: String) -> Result<(), E> {
        (self.take)((piece + "]}]}]}").into_bytes()).map_err(|fault| self.stop(fault))
    }
}

/// The object at this position in [`LEVELS`].
struct Object<'c, 'a, 't> {
    cutter: &'c mut Cutter<'a, 't>,
    depth: usize,
}

/// The list in such an object.
struct List<'c, 'a, 't>(Object<'c, 'a, 't>);

impl<'de> DeserializeSeed<'de> for Object<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Object<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let Self { cutter, depth } = self;
        let outside = cutter.opening.len();
        let mut has_list = false;
        cutter.start_value()?;
        cutter.opening.push('{');
        while let Some(key) = object.next_key::<String>()? {
            cutter.start_value()?;
            if LEVELS[depth].origin_keys.contains(&key.as_str()) {
                if has_list {
                    return Err(cutter.stop(Error::OriginAfterRecords));
                }
                let origin = object.next_value::<Box<RawValue>>()?;
                cutter.opening.extend(["\"", &key, "\":", origin.get(), ","]);
            } else if LEVELS[depth].list_keys.contains(&key.as_str()) {
                has_list = true;
                let before_list = cutter.opening.len();
                cutter.opening.extend(["\"", &key, "\":["]);
                object.next_value_seed(List(Object { cutter, depth }))?;
                cutter.opening.truncate(before_list);
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        cutter.opening.truncate(outside);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for List<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for List<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let Object { cutter, depth } = self.0;
        if depth + 1 == LEVELS.len() {
            return cutter.records(list);
        }
        while list.next_element_seed(Object { cutter, depth: depth + 1 })?.is_some() {}
        Ok(())
    }
}
