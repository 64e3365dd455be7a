//! One value of bounded length, for an attribute or a score.

use compact_str::format_compact;

use crate::json::Json;
use crate::text::Name;
use crate::value::PlainValue;

pub const MAX_TEXT_BYTES: usize = 256;

/// `None` for a list, an object, a null and an empty text.
pub fn of(value: &Json) -> Option<PlainValue> {
    match value {
        Json::Bool(flag) => Some(PlainValue::Bool(*flag)),
        Json::Number(number) => Some(match number.as_i64() {
            Some(whole) => PlainValue::Int(whole),
            None => PlainValue::Float(number.as_f64()?),
        }),
        Json::Text(text) if !text.is_empty() => Some(PlainValue::Text(cut(text, MAX_TEXT_BYTES))),
        _ => None,
    }
}

/// A longer text ends in `…`, which counts towards the limit.
pub fn cut(text: &str, max_bytes: usize) -> Name {
    if text.len() <= max_bytes {
        return text.into();
    }
    format_compact!("{}…", &text[..text.floor_char_boundary(max_bytes - '…'.len_utf8())])
}
