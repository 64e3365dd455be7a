//! A span's attributes from and to protobuf, without prost's allocation for every key and value.
//!
//! Only the usual shape, a key and then a string, is read and written here; prost does all the rest.

use prost::Message;
use prost::encoding::{WireType, encode_varint, encoded_len_varint};

use super::any_value::Value;
use super::wire::fields;
use super::{AnyValue, KeyValue, Span};

const ATTRIBUTES: u32 = 9;
const FIRST_FIELD: u8 = 1 << 3 | WireType::LengthDelimited as u8;
const SECOND_FIELD: u8 = 2 << 3 | WireType::LengthDelimited as u8;

/// Decodes span after span into the same memory.
#[derive(Default)]
pub struct Decoder {
    pub span: Span,
    spare_texts: Vec<String>,
    /// The attributes of the span before the last.
    earlier: Vec<KeyValue>,
    /// The encoded fields that are not attributes.
    others: Vec<u8>,
}

impl Decoder {
    /// `None` when the bytes need repair or an explanation.
    pub fn decode(&mut self, bytes: &[u8]) -> Option<()> {
        // Model calls and tool calls take turns, so the span before the last is the likeliest to be like this one.
        let mut attributes = std::mem::replace(&mut self.earlier, std::mem::take(&mut self.span.attributes));
        // Last first, so that each string goes back to the place whose size it already has.
        while let Some(attribute) = attributes.pop() {
            if let Some(AnyValue { value: Some(Value::StringValue(text)) }) = attribute.value {
                self.spare_texts.push(text);
            }
            self.spare_texts.push(attribute.key);
        }
        self.others.clear();
        let mut fields = fields(bytes);
        for field in &mut fields {
            match (field.number, field.wire_type) {
                (ATTRIBUTES, WireType::LengthDelimited) => attributes.push(self.attribute(field.content)?),
                _ => self.others.extend_from_slice(field.encoded),
            }
        }
        self.span.clear();
        self.span.merge(&self.others[..]).ok().filter(|()| fields.rest.is_empty())?;
        self.span.attributes = attributes;
        Some(())
    }

    fn attribute(&mut self, bytes: &[u8]) -> Option<KeyValue> {
        let usual = split(bytes, FIRST_FIELD).and_then(|(key, rest)| Some((key, only(rest, SECOND_FIELD)?)));
        let Some((key, value)) = usual else { return KeyValue::decode(bytes).ok() };
        let key = self.text(key)?;
        let value = match only(value, FIRST_FIELD) {
            Some(text) => AnyValue { value: Some(Value::StringValue(self.text(text)?)) },
            None => AnyValue::decode(value).ok()?,
        };
        Some(KeyValue { key, value: Some(value), ..KeyValue::default() })
    }

    fn text(&mut self, bytes: &[u8]) -> Option<String> {
        let mut text = self.spare_texts.pop().unwrap_or_default();
        if text.as_bytes() != bytes {
            text.clear();
            text.push_str(simdutf8::basic::from_utf8(bytes).ok()?);
        }
        Some(text)
    }
}

/// The content of a first field with this key and under 16 KiB, and what follows it.
fn split(bytes: &[u8], key: u8) -> Option<(&[u8], &[u8])> {
    match bytes.strip_prefix(&[key])? {
        [length @ ..0x80, rest @ ..] => rest.split_at_checked(usize::from(*length)),
        [low, high @ ..0x80, rest @ ..] => {
            rest.split_at_checked(usize::from(low & 0x7f) | usize::from(*high) << 7)
        }
        _ => None,
    }
}

fn only(bytes: &[u8], key: u8) -> Option<&[u8]> {
    split(bytes, key).and_then(|(content, rest)| rest.is_empty().then_some(content))
}

/// Appends a span, with its attributes after its other fields.
pub fn encode(span: &mut Span, out: &mut Vec<u8>) {
    let attributes = std::mem::take(&mut span.attributes);
    span.encode_raw(out);
    let framed = |length: usize| 1 + encoded_len_varint(length as u64) + length;
    let head = |key: u8, length: usize, out: &mut Vec<u8>| {
        out.push(key);
        encode_varint(length as u64, out);
    };
    for attribute in &attributes {
        let KeyValue {
            key,
            value: Some(AnyValue { value: Some(Value::StringValue(text)) }),
            key_strindex: 0,
        } = attribute
        else {
            prost::encoding::message::encode(ATTRIBUTES, attribute, out);
            continue;
        };
        head(
            (ATTRIBUTES as u8) << 3 | WireType::LengthDelimited as u8,
            framed(key.len()) + framed(framed(text.len())),
            out,
        );
        head(FIRST_FIELD, key.len(), out);
        out.extend_from_slice(key.as_bytes());
        head(SECOND_FIELD, framed(text.len()), out);
        head(FIRST_FIELD, text.len(), out);
        out.extend_from_slice(text.as_bytes());
    }
    span.attributes = attributes;
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn span() -> impl Strategy<Value = Span> {
        let long = (0_usize..20_000).prop_map(|length| "é".repeat(length / 2));
        let text = prop_oneof![4 => "\\PC{0,200}", 1 => long].prop_map(Value::StringValue);
        let value = proptest::option::of(prop_oneof![text, any::<i64>().prop_map(Value::IntValue)]);
        let attribute = ("[a-z.]{0,12}", proptest::option::of(value)).prop_map(|(key, value)| KeyValue {
            key,
            value: value.map(|value| AnyValue { value }),
            ..KeyValue::default()
        });
        ("[a-z]{0,5}", any::<u32>(), prop::collection::vec(attribute, 0..6))
            .prop_map(|(name, flags, attributes)| Span { name, flags, attributes, ..Span::default() })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn spans_read_and_written_here_are_what_prost_makes_of_them(spans in prop::collection::vec(span(), 1..6)) {
            let mut decoder = Decoder::default();
            for span in spans {
                decoder.decode(&span.encode_to_vec()).unwrap();
                prop_assert_eq!(&decoder.span, &span);
                let mut written = Vec::new();
                encode(&mut decoder.span, &mut written);
                prop_assert_eq!(Span::decode(&written[..]).unwrap(), span);
            }
        }

        #[test]
        fn damaged_bytes_are_read_as_prost_reads_them_or_not_at_all(span in span(), at: prop::sample::Index, byte: u8) {
            let mut bytes = [span.encode_to_vec(), vec![0x30, 1]].concat();
            *at.get_mut(&mut bytes) = byte;
            let mut decoder = Decoder::default();
            if decoder.decode(&bytes).is_some() {
                prop_assert_eq!(Ok(decoder.span), Span::decode(&bytes[..]));
            }
        }
    }
}
