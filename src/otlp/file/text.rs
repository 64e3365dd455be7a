//! Cuts JSON text into its outermost objects, whether they stand one to a line, spread over many lines, or in a list.
//! It only counts brackets; the parser judges each part.
//!
//! A document may be larger than memory. So once an object has passed [`PART_BYTES`], it is cut at the next comma in
//! its list of resources, and the brackets are closed and opened again:
//!
//! ```text
//! {"resourceSpans": [A, B, C]}      gives      {"resourceSpans": [A, B]}  and  {"resourceSpans": [ C]}
//! ```
//!
//! - A part keeps its line breaks and knows its first line, so an error names the right line of the file.
//! - A line that was cut short costs only itself. An object ends with its first line, unless that ends where a
//!   formatter would break it; and a line that opens a request always starts a new object.
//!
//! `serde_json::StreamDeserializer` cannot do this job. It stops for good at the first bad line, and at a bare `NaN`
//! or invalid UTF-8, all of which `import` promises to read past. It would also parse the whole file on one thread.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use super::part::{FilePart, MAX_PART_BYTES, PART_BYTES, Position, too_large};
use crate::otlp::json::REQUEST_KEYS;
use crate::text::strip_byte_order_mark;

/// A longer line is read in pieces.
const MAX_PIECE_BYTES: u64 = 16 << 20;

/// A shorter line that starts with `{` and ends with `}` is a part as it is, and its brackets are not counted.
const MAX_UNCUT_LINE_BYTES: usize = 8 * PART_BYTES;

/// Besides white space and commas: the zeros that a crash can leave in a file, the end-of-file mark that `copy` adds on
/// Windows, and the separator that starts each record of a JSON text sequence (RFC 7464).
const IGNORED_BETWEEN_OBJECTS: &[u8] = b" \t\r\n,\0\x1a\x1e";

pub fn split(reader: &mut dyn BufRead, take: &mut dyn FnMut(FilePart) -> bool) -> io::Result<()> {
    let mut splitter = Splitter { line: 1, at_line_start: true, ..Splitter::default() };
    let mut piece = Vec::new();
    loop {
        piece.clear();
        let outcome = reader.take(MAX_PIECE_BYTES).read_until(b'\n', &mut piece);
        let is_last = piece.is_empty() || outcome.is_err();
        splitter.feed(&piece);
        if is_last {
            splitter.close_object();
        }
        for part in splitter.parts.drain(..) {
            if !take(part) {
                return Ok(());
            }
        }
        if let Err(error) = outcome {
            return Err(io::Error::other(format!("at line {}, {error}", splitter.line)));
        }
        if splitter.object.as_ref().is_some_and(|object| object.bytes.len() > MAX_PART_BYTES) {
            return Err(too_large());
        }
        if is_last {
            break;
        }
    }
    if splitter.list_depth > 0 {
        let line = splitter.list_first_line;
        return Err(io::Error::other(format!("the list that starts on line {line} is cut short")));
    }
    Ok(())
}

#[derive(Default)]
struct Splitter {
    /// Finished, and not yet taken.
    parts: Vec<FilePart>,
    line: usize,
    at_line_start: bool,
    /// The rest of this line is not JSON, and has been reported.
    is_skipping_line: bool,
    /// How many lists are open around the objects, and where the outermost began.
    list_depth: usize,
    list_first_line: usize,
    object: Option<OpenObject>,
}

impl Splitter {
    /// `piece` is a line, or some of a long one.
    fn feed(&mut self, mut piece: &[u8]) {
        let ends_line = piece.ends_with(b"\n");
        if self.at_line_start {
            // `cat` leaves the mark of each file that it joins.
            piece = strip_byte_order_mark(piece);
            if opens_request(piece) {
                self.close_object();
            }
        }
        let is_lone_line = self.at_line_start && ends_line && self.object.is_none() && self.list_depth == 0;
        let trimmed = piece.trim_ascii();
        if is_lone_line && trimmed.len() < MAX_UNCUT_LINE_BYTES && matches!(trimmed, [b'{', .., b'}']) {
            self.parts.push(FilePart::new(Position::Line(self.line), trimmed.to_vec()));
        } else {
            self.count_brackets(piece);
        }
        self.at_line_start = ends_line;
        if ends_line {
            self.end_line();
        }
    }

    fn count_brackets(&mut self, mut rest: &[u8]) {
        while !rest.is_empty() && !self.is_skipping_line {
            let Some(object) = &mut self.object else {
                self.read_between_objects(rest[0]);
                rest = &rest[1..];
                continue;
            };
            match object.read(&mut rest) {
                Stop::EndOfPiece => {}
                Stop::EndOfObject => self.close_object(),
                Stop::CommaInLargeList => self.parts.extend(object.cut_at_comma(self.line)),
            }
        }
    }

    fn read_between_objects(&mut self, byte: u8) {
        match byte {
            b'{' => self.object = Some(OpenObject::new(self.line)),
            b'[' => {
                if self.list_depth == 0 {
                    self.list_first_line = self.line;
                }
                self.list_depth += 1;
            }
            b']' if self.list_depth > 0 => self.list_depth -= 1,
            _ if IGNORED_BETWEEN_OBJECTS.contains(&byte) => {}
            _ => {
                // The bracket of `[INFO] done` opened no list.
                if self.list_first_line == self.line {
                    self.list_depth = 0;
                }
                self.parts.push(FilePart::not_json(self.line));
                self.is_skipping_line = true;
            }
        }
    }

    fn end_line(&mut self) {
        if let Some(object) = &mut self.object {
            if object.is_multiline || object.ends_at_a_formatters_break() {
                object.is_multiline = true;
                // No string spans lines, so one lost quote does not turn the rest inside out.
                object.in_string = false;
                object.after_backslash = false;
            } else {
                self.close_object();
            }
        }
        self.is_skipping_line = false;
        self.line += 1;
    }

    fn close_object(&mut self) {
        if let Some(OpenObject { mut bytes, first_line, .. }) = self.object.take() {
            bytes.truncate(bytes.trim_ascii_end().len());
            self.parts.push(FilePart::new(Position::Line(first_line), bytes));
        }
    }
}

/// An outermost object whose closing bracket has not come yet.
#[derive(Default)]
struct OpenObject {
    bytes: Vec<u8>,
    first_line: usize,
    is_multiline: bool,
    /// The open brackets, its own included.
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    /// Where in `bytes` the latest of its own keys starts.
    key_start: usize,
    /// While that key's value is a list, where `"key": [` lies in `bytes`.
    list_opening: Option<Range<usize>>,
}

enum Stop {
    EndOfPiece,
    EndOfObject,
    CommaInLargeList,
}

impl OpenObject {
    fn new(first_line: usize) -> Self {
        Self { bytes: vec![b'{'], first_line, depth: 1, ..Self::default() }
    }

    /// Moves bytes from the start of `rest` into the object, up to the first reason to stop.
    fn read(&mut self, rest: &mut &[u8]) -> Stop {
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
    /// anything but resources or traces, which is then left whole.
    fn cut_at_comma(&mut self, line: usize) -> Option<FilePart> {
        let opening = self.bytes.get(self.list_opening.take()?)?;
        if !starts_with_request_key(opening) {
            return None;
        }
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

    fn ends_at_a_formatters_break(&self) -> bool {
        !self.in_string && matches!(self.bytes.trim_ascii_end(), [.., b'{' | b'[' | b',' | b':'])
    }
}

fn opens_request(line: &[u8]) -> bool {
    line.strip_prefix(b"{").is_some_and(|rest| starts_with_request_key(rest.trim_ascii_start()))
}

/// Whether the text starts with the quoted key of OTLP's list of resources, or of Jaeger's list of traces.
fn starts_with_request_key(text: &[u8]) -> bool {
    let Some(rest) = text.strip_prefix(b"\"") else { return false };
    let mut keys = REQUEST_KEYS.iter().chain(&["data"]);
    keys.any(|key| rest.strip_prefix(key.as_bytes()).is_some_and(|after| after.starts_with(b"\"")))
}
