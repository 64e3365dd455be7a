//! Walks the fields of encoded protobuf without decoding or copying them, and writes single fields.

use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

pub struct Field<'a> {
    pub number: u32,
    pub wire_type: WireType,
    /// The content of a length-delimited field.
    pub content: &'a [u8],
    /// The whole field, with its key.
    pub encoded: &'a [u8],
}

/// The fields of a message, up to the first fault.
pub struct Fields<'a> {
    /// What has not been read.
    pub rest: &'a [u8],
}

pub fn fields(message: &[u8]) -> Fields<'_> {
    Fields { rest: message }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    /// Nearly every field is length-delimited, with a one-byte key and under 16 kB of content. Those are read here.
    ///
    /// A key is the field's number, and then three bits of wire type. A length has seven bits in each byte, the low
    /// ones first, and the top bit says that another byte follows.
    #[inline]
    fn next(&mut self) -> Option<Field<'a>> {
        let is_usual = |key: u8| (8..0x80).contains(&key) && key & 7 == WireType::LengthDelimited as u8;
        let (key, header_bytes, length) = match *self.rest {
            [] => return None,
            [key, length @ ..0x80, ..] if is_usual(key) => (key, 2, usize::from(length)),
            [key, low, high @ ..0x80, ..] if is_usual(key) => {
                (key, 3, usize::from(low & 0x7f) | usize::from(high) << 7)
            }
            _ => return self.any_field(),
        };
        let (encoded, rest) = self.rest.split_at_checked(header_bytes + length)?;
        self.rest = rest;
        let content = &encoded[header_bytes..];
        Some(Field { number: u32::from(key >> 3), wire_type: WireType::LengthDelimited, content, encoded })
    }
}

impl<'a> Fields<'a> {
    fn any_field(&mut self) -> Option<Field<'a>> {
        let mut bytes = self.rest;
        let (number, wire_type) = decode_key(&mut bytes).ok()?;
        let length = match wire_type {
            WireType::Varint => {
                decode_varint(&mut bytes).ok()?;
                0
            }
            WireType::SixtyFourBit => 8,
            WireType::ThirtyTwoBit => 4,
            WireType::LengthDelimited => usize::try_from(decode_varint(&mut bytes).ok()?).ok()?,
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        let (content, rest) = bytes.split_at_checked(length)?;
        let encoded = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        Some(Field { number, wire_type, content, encoded })
    }
}

/// Appends a length-delimited field.
pub fn put_field(number: u32, content: &[u8], out: &mut Vec<u8>) {
    put_head(number, content.len(), out);
    out.extend_from_slice(content);
}

/// Appends the key and the length of a field whose content follows.
pub fn put_head(number: u32, bytes: usize, out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(bytes as u64, out);
}
