//! Cuts a protobuf request of any size into small ones as it is read, so that it never lies in memory whole.
//!
//! ```text
//! resource, scope, span 1 … span 512   ──▶   resource, scope, span 1 … span 9
//!                                            resource, scope, span 10 … span 14
//! ```
//!
//! So a resource and a scope must come before their records. Every protobuf library writes them so.

use std::io::{self, BufRead, ErrorKind, Read};

use prost::encoding::{WireType, decode_key, decode_varint};

use super::error::{Error, MAX_RECORD_BYTES};
use super::protobuf::{RECORDS, RESOURCE, RESOURCE_GROUPS, SCOPE, SCOPE_GROUPS};
use super::schema::cut_short;
use super::wire::put_head;

/// A piece is closed at the first record past this size.
pub const PIECE_BYTES: usize = 16 << 20;
/// How many records, resources and scopes a request may have. Gigabytes of empty ones would take minutes.
pub const MAX_PARTS: usize = 1_000_000;
const MAX_VARINT_BYTES: usize = 10;

/// Gets each piece, which is a valid request. An error ends the cutting, and is passed on.
pub type TakePiece<'a> = &'a mut dyn FnMut(Vec<u8>) -> io::Result<()>;

/// A fault in the request comes as an I/O error that holds an [`Error`]. The pieces before an error are good.
pub fn split_request(reader: &mut dyn BufRead, take: TakePiece) -> io::Result<()> {
    let mut cutter = Cutter { take, parts: 0 };
    while let Some(field) = cutter.next_field(reader)? {
        match field.number {
            RESOURCE_GROUPS => field.enter(reader, |group| cutter.resource_group(group))?,
            _ => field.skip(reader)?,
        }
    }
    Ok(())
}

/// As [`split_request`], for the next `bytes`, which are the content of one resource's group.
pub fn split_resource_group(reader: &mut dyn BufRead, bytes: u64, take: TakePiece) -> io::Result<()> {
    let field = FieldHead { number: RESOURCE_GROUPS, wire_type: WireType::LengthDelimited, bytes };
    field.enter(reader, |group| Cutter { take, parts: 0 }.resource_group(group))
}

struct Cutter<'a> {
    take: TakePiece<'a>,
    parts: usize,
}

impl Cutter<'_> {
    fn resource_group(&mut self, reader: &mut dyn BufRead) -> io::Result<()> {
        let mut resource = Vec::new();
        let mut has_scopes = false;
        while let Some(field) = self.next_field(reader)? {
            match field.number {
                RESOURCE if has_scopes => return Err(Error::OriginAfterRecords.into()),
                RESOURCE => field.append_origin(reader, &mut resource)?,
                SCOPE_GROUPS => {
                    has_scopes = true;
                    field.enter(reader, |group| self.scope_group(&resource, group))?;
                }
                _ => field.skip(reader)?,
            }
        }
        Ok(())
    }

    fn scope_group(&mut self, resource: &[u8], reader: &mut dyn BufRead) -> io::Result<()> {
        let (mut scope, mut records) = (Vec::new(), Vec::new());
        let mut has_records = false;
        while let Some(field) = self.next_field(reader)? {
            match field.number {
                SCOPE if has_records => return Err(Error::OriginAfterRecords.into()),
                SCOPE => field.append_origin(reader, &mut scope)?,
                RECORDS => {
                    has_records = true;
                    field.append(reader, &mut records)?;
                }
                _ => field.skip(reader)?,
            }
            if records.len() >= PIECE_BYTES {
                (self.take)(request_of(resource, &scope, &records))?;
                records.clear();
            }
        }
        if records.is_empty() { Ok(()) } else { (self.take)(request_of(resource, &scope, &records)) }
    }

    /// `None` at the end of the message.
    fn next_field(&mut self, reader: &mut dyn BufRead) -> io::Result<Option<FieldHead>> {
        if reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.parts += 1;
        if self.parts > MAX_PARTS {
            return Err(Error::TooManyParts.into());
        }
        let (number, wire_type) = decode_key(&mut &read_varint(reader)?[..]).map_err(|_| cut_short())?;
        let bytes = match wire_type {
            WireType::LengthDelimited => {
                decode_varint(&mut &read_varint(reader)?[..]).map_err(|_| cut_short())?
            }
            WireType::Varint => read_varint(reader).map(|_| 0)?,
            WireType::SixtyFourBit => 8,
            WireType::ThirtyTwoBit => 4,
            WireType::StartGroup | WireType::EndGroup => return Err(cut_short().into()),
        };
        Ok(Some(FieldHead { number, wire_type, bytes }))
    }
}

/// A field whose content comes next.
struct FieldHead {
    number: u32,
    wire_type: WireType,
    bytes: u64,
}

impl FieldHead {
    /// `read` gets the content of a field that must be a message, and reads it to its end.
    fn enter(
        &self,
        reader: &mut dyn BufRead,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.wire_type != WireType::LengthDelimited {
            return Err(cut_short().into());
        }
        let mut content = reader.take(self.bytes);
        read(&mut content)?;
        if content.limit() > 0 { Err(cut_short().into()) } else { Ok(()) }
    }

    /// Appends the whole field.
    fn append(&self, reader: &mut dyn BufRead, out: &mut Vec<u8>) -> io::Result<()> {
        if self.bytes > MAX_RECORD_BYTES as u64 {
            return Err(Error::RecordTooLarge.into());
        }
        put_head(self.number, self.bytes as usize, out);
        out.reserve(self.bytes as usize);
        self.enter(reader, |content| content.read_to_end(out).map(drop))
    }

    /// A resource or a scope may come in several fields, which protobuf merges. The limit is for all of them.
    fn append_origin(&self, reader: &mut dyn BufRead, origin: &mut Vec<u8>) -> io::Result<()> {
        self.append(reader, origin)?;
        if origin.len() > MAX_RECORD_BYTES { Err(Error::RecordTooLarge.into()) } else { Ok(()) }
    }

    fn skip(&self, reader: &mut dyn BufRead) -> io::Result<()> {
        let skipped = io::copy(&mut reader.take(self.bytes), &mut io::sink())?;
        if skipped < self.bytes { Err(cut_short().into()) } else { Ok(()) }
    }
}

/// The bytes of one varint.
fn read_varint(reader: &mut dyn BufRead) -> io::Result<[u8; MAX_VARINT_BYTES]> {
    let mut bytes = [0; MAX_VARINT_BYTES];
    for at in 0..MAX_VARINT_BYTES {
        match reader.read_exact(&mut bytes[at..=at]) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
            read => read?,
        }
        if bytes[at] < 0x80 {
            return Ok(bytes);
        }
    }
    Err(cut_short().into())
}

/// Each argument is whole fields.
fn request_of(resource: &[u8], scope: &[u8], records: &[u8]) -> Vec<u8> {
    let mut scope_head = Vec::new();
    put_head(SCOPE_GROUPS, scope.len() + records.len(), &mut scope_head);
    let mut head = Vec::new();
    put_head(RESOURCE_GROUPS, resource.len() + scope_head.len() + scope.len() + records.len(), &mut head);
    [&head, resource, &scope_head, scope, records].concat()
}

#[cfg(test)]
mod tests {
    use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, TracesData};
    use prost::Message;
    use serde_json::json;

    use super::*;
    use crate::otlp::{Export, InstrumentationScope, Resource, Signal, Span, json, protobuf};

    /// For each resource, its mark, its scope's name, and the size of each span's name.
    const GROUPS: [(u32, &str, &[usize]); 2] = [(1, "a", &[9 << 20, 9 << 20, 5]), (2, "b", &[7])];

    /// The same for each piece.
    fn outline(piece: Export) -> (u32, String, Vec<usize>) {
        let [group] = &piece.spans[..] else { panic!("a piece has one resource") };
        let [scope] = &group.scope_spans[..] else { panic!("a piece has one scope") };
        let mark = group.resource.as_ref().unwrap().dropped_attributes_count;
        (mark, scope.scope.clone().unwrap().name, scope.spans.iter().map(|span| span.name.len()).collect())
    }

    fn expected() -> [(u32, String, Vec<usize>); 3] {
        [(1, "a".into(), vec![9 << 20, 9 << 20]), (1, "a".into(), vec![5]), (2, "b".into(), vec![7])]
    }

    fn request(groups: &[(u32, &str, &[usize])]) -> Vec<u8> {
        let group = |&(mark, scope, names): &(u32, &str, &[usize])| ResourceSpans {
            resource: Some(Resource { dropped_attributes_count: mark, ..Default::default() }),
            scope_spans: vec![ScopeSpans {
                scope: Some(InstrumentationScope { name: scope.into(), ..Default::default() }),
                spans: names
                    .iter()
                    .map(|bytes| Span { name: "x".repeat(*bytes), ..Default::default() })
                    .collect(),
                schema_url: "after the spans".into(),
            }],
            schema_url: "after the scopes".into(),
        };
        TracesData { resource_spans: groups.iter().map(group).collect() }.encode_to_vec()
    }

    #[test]
    fn each_piece_has_its_records_resource_and_scope() {
        let mut pieces = Vec::new();
        let mut take = |piece: Vec<u8>| {
            pieces.push(outline(protobuf::decode(&piece, Signal::Traces)?));
            Ok(())
        };
        split_request(&mut &request(&GROUPS)[..], &mut take).unwrap();
        assert_eq!(pieces, expected());
    }

    #[test]
    fn each_json_piece_has_its_records_resource_and_scope() {
        let groups = GROUPS.map(|(mark, scope, names)| {
            let spans = Vec::from_iter(names.iter().map(|bytes| json!({"name": "x".repeat(*bytes)})));
            let scopes =
                json!([{"scope": {"name": scope}, "spans": spans, "schemaUrl": ""}, {"spans": null}]);
            json!({"resource": {"droppedAttributesCount": mark}, "scopeSpans": scopes})
        });
        let mut pieces = Vec::new();
        let mut take = |piece: Vec<u8>| {
            pieces.push(outline(json::decode_request(&piece)?));
            Ok(())
        };
        let request = json!({"resourceSpans": groups}).to_string();
        json::pieces::split_request(&mut request.as_bytes(), &mut take).unwrap();
        assert_eq!(pieces, expected());
    }

    #[test]
    fn a_request_that_is_cut_anywhere_is_a_fault() {
        let request = request(&[(1, "a", &[200, 3])]);
        for cut in 1..request.len() {
            let error = split_request(&mut &request[..cut], &mut |_| Ok(())).unwrap_err();
            assert_eq!(error.downcast::<Error>().unwrap(), cut_short(), "{cut}");
        }
    }
}
