//! Follows the brackets of one outermost JSON object, and cuts a large one at the commas of its list.

use std::ops::Range;

use memchr::memmem;

use super::part::{FilePart, PART_BYTES};
use crate::formats::reading::Position;
use crate::formats::shape::{HOLDER_KEYS, starts_with_key};
use crate::otlp::json::REQUEST_KEYS;

/// An outermost object whose closing bracket has not come yet.
#[derive(Default)]
pub struct OpenObject {
    pub bytes: Vec<u8>,
    pub first_line: usize,
    pub is_multiline: bool,
    /// The open brackets, its own included.
    depth: usize,
    pub in_string: bool,
    pub after_backslash: bool,
    /// Where in `bytes` the latest of its own keys starts.
    key_start: usize,
    /// While that key's value is a list, where `"key": [` lies in `bytes`.
    list_opening: Option<Range<usize>>,
}

pub enum Stop {
    EndOfPiece,
    EndOfObject,
    CommaInLargeList,
}

impl OpenObject {
    pub fn new(first_line: usize) -> Self {
        Self { bytes: vec![b'{'], first_line, depth: 1, ..Self::default() }
    }

    /// For an object whose first line held only its `{`.
    pub fn after_first_line(first_line: usize) -> Self {
        Self { bytes: b"{\n".into(), is_multiline: true, ..Self::new(first_line) }
    }

    /// Moves bytes from the start of `rest` into the object, up to the first reason to stop.
    pub fn read(&mut self, rest: &mut &[u8]) -> Stop {
        let (length, stop) = self.find_stop(rest);
        self.bytes.extend_from_slice(&rest[..length]);
        *rest = &rest[length..];
        stop
    }

    fn find_stop(&mut self, piece: &[u8]) -> (usize, Stop) {
        let mut at = 0;
        while at < piece.len() {
            if self.in_string {
                at += self.skip_in_string(&piece[at..]);
                continue;
            }
            let byte = piece[at];
            let offset_in_object = self.bytes.len() + at;
            at += 1;
            match byte {
                b'"' => {
                    self.in_string = true;
                    if self.depth == 1 {
                        self.key_start = offset_in_object;
                    }
                }
                b'{' | b'[' => {
                    if self.depth == 1 {
                        self.list_opening = (byte == b'[').then_some(self.key_start..offset_in_object + 1);
                    }
                    self.depth += 1;
                }
                b'}' | b']' if self.depth == 1 => return (at, Stop::EndOfObject),
                b'}' | b']' => self.depth -= 1,
                b',' if self.depth == 2 && self.list_opening.is_some() && offset_in_object > PART_BYTES => {
                    return (at, Stop::CommaInLargeList);
                }
                _ => {}
            }
        }
        (at, Stop::EndOfPiece)
    }

    /// Gives the number of bytes up to and including the next quote, backslash or escaped byte.
    fn skip_in_string(&mut self, rest: &[u8]) -> usize {
        if self.after_backslash {
            self.after_backslash = false;
            return 1;
        }
        let Some(index) = memchr::memchr2(b'"', b'\\', rest) else { return rest.len() };
        if rest[index] == b'"' {
            self.in_string = false;
        } else {
            self.after_backslash = true;
        }
        index + 1
    }

    /// Gives what was read so far as a part, and goes on with the same list opened anew. `None` for a list of
    /// anything but resources or records, which is then left whole.
    pub fn cut_at_comma(&mut self, line: usize) -> Option<FilePart> {
        let place = self.list_opening.take()?;
        if !self.may_cut_list_at(place.start) {
            return None;
        }
        let opening = self.bytes.get(place)?;
        let mut reopened = [b"{", opening].concat();
        reopened.retain(|byte| *byte != b'\n');
        self.key_start = 1;
        self.list_opening = Some(1..reopened.len());

        let mut finished = std::mem::replace(&mut self.bytes, reopened);
        let _comma = finished.pop();
        finished.extend(b"]}");
        let first_line = std::mem::replace(&mut self.first_line, line);
        Some(FilePart::new(Position::Line(first_line), finished))
    }

    /// The lists inside one record or trace must stay with its other fields.
    fn may_cut_list_at(&self, key_start: usize) -> bool {
        let Some((before, list)) = self.bytes.split_at_checked(key_start) else { return false };
        let has = |text: &[u8], key: &str| memmem::find(text, key.as_bytes()).is_some();
        if starts_with_key(list, &["spans"]) {
            // Jaeger's spans need the processes that follow them.
            !has(list, "\"operationName\"") && !has(list, "\"operation_name\"")
        } else if starts_with_key(list, &["events"]) {
            // CloudWatch's, and not a span's own.
            has(list, "\"ingestionTime\"")
        } else if starts_with_key(list, &["observations", "scores"]) {
            !has(before, "\"id\"")
        } else {
            starts_with_key(list, &REQUEST_KEYS) || starts_with_key(list, &HOLDER_KEYS)
        }
    }

    pub fn ends_at_a_formatters_break(&self) -> bool {
        !self.in_string && matches!(self.bytes.trim_ascii_end(), [.., b'{' | b'[' | b',' | b':'])
    }
}
