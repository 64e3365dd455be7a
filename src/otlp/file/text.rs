//! Cuts JSON text into its outermost objects, whether they stand one to a line, spread over many
//! lines, or in a list. It only counts brackets; the parser judges each part.

use std::io::{self, BufRead, Read};

use super::json::{BYTE_ORDER_MARK, REQUEST_KEYS};
use super::{Kind, MAX_PART_BYTES, PART_BYTES, Part, Place, too_large};

/// A longer line is read in pieces.
const LINE_BYTES: u64 = 16 << 20;

pub fn kind(head: &[u8]) -> Kind {
    let has_key = |key: &&str| memchr::memmem::find(head, format!("\"{key}\"").as_bytes()).is_some();
    let is_telemetry = REQUEST_KEYS.iter().chain(&["operationName"]).any(has_key);
    match head.trim_ascii_start() {
        [] if head.len() < super::HEAD_BYTES => Kind::Empty,
        [b'{' | b'[', ..] if is_telemetry => Kind::Telemetry,
        [] | [b'{' | b'[', ..] => Kind::Json,
        _ if head.contains(&0) && !is_telemetry => Kind::Binary,
        _ => Kind::Text,
    }
}

pub fn split(reader: &mut dyn BufRead, take: &mut dyn FnMut(Part) -> bool) -> io::Result<()> {
    let mut splitter = Splitter { line: 1, at_line_start: true, ..Splitter::default() };
    let mut piece = Vec::new();
    loop {
        piece.clear();
        let outcome = reader.take(LINE_BYTES).read_until(b'\n', &mut piece);
        let is_last = piece.is_empty() || outcome.is_err();
        splitter.feed(&piece);
        if is_last {
            splitter.close_object();
        }
        if !splitter.parts.drain(..).all(&mut *take) {
            return Ok(());
        }
        outcome.map_err(|error| io::Error::other(format!("at line {}, {error}", splitter.line)))?;
        if splitter.object.len() > MAX_PART_BYTES {
            return Err(too_large());
        }
        if is_last {
            let unclosed =
                |line| io::Error::other(format!("the list that starts on line {line} is cut short"));
            return splitter.open_list.map(|(line, _)| unclosed(line)).map_or(Ok(()), Err);
        }
    }
}

#[derive(Default)]
struct Splitter {
    parts: Vec<Part>,
    line: usize,
    at_line_start: bool,
    /// The rest of this line is not JSON, and has been reported.
    skipping: bool,
    /// The first line and the depth of the list that holds the objects.
    open_list: Option<(usize, usize)>,

    /// The object being read, and the line that it began on.
    object: Vec<u8>,
    first_line: usize,
    /// Its first line ended where a formatter would break it, so a line's end does not end it.
    spans_lines: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// Where the latest of the object's own keys starts.
    key_start: usize,
    /// That key and its bracket, while its value is a list.
    member_list: Option<std::ops::Range<usize>>,
}

impl Splitter {
    fn feed(&mut self, mut piece: &[u8]) {
        let ends_line = piece.ends_with(b"\n");
        if self.at_line_start {
            piece = piece.strip_prefix(BYTE_ORDER_MARK).unwrap_or(piece);
            // A line that was cut short must not swallow the next request.
            if self.depth > 0 && opens_request(piece) {
                self.close_object();
            }
        }
        let line = piece.trim_ascii();
        let idle = self.at_line_start && self.depth == 0 && self.open_list.is_none();
        if idle && ends_line && line.len() < PART_BYTES * 8 && matches!(line, [b'{', .., b'}']) {
            self.parts.push(Part { place: Place::Line(self.line), bytes: line.to_vec() });
        } else {
            while !piece.is_empty() && !self.skipping {
                let used = if self.depth == 0 { self.between_objects(piece) } else { self.in_object(piece) };
                piece = &piece[used..];
            }
        }
        self.at_line_start = ends_line;
        if ends_line {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        let may_go_on =
            !self.in_string && matches!(self.object.trim_ascii_end(), [.., b'{' | b'[' | b',' | b':']);
        if self.spans_lines || may_go_on {
            self.spans_lines = self.depth > 0;
        } else {
            self.close_object();
        }
        // No string spans lines, so one lost quote does not turn the rest inside out.
        (self.in_string, self.escaped, self.skipping) = (false, false, false);
        self.line += 1;
    }

    /// Reads one byte outside any object.
    fn between_objects(&mut self, piece: &[u8]) -> usize {
        match (piece[0], self.open_list) {
            (b'{', _) => {
                (self.depth, self.first_line) = (1, self.line);
                self.object.push(b'{');
            }
            (b'[', None) => self.open_list = Some((self.line, 1)),
            (b'[', Some((line, depth))) => self.open_list = Some((line, depth + 1)),
            (b']', Some((line, depth))) => self.open_list = (depth > 1).then(|| (line, depth - 1)),
            // A crash can leave zeros in a file, and some loggers start each record with a separator.
            (b' ' | b'\t' | b'\r' | b'\n' | b',' | 0 | 0x1a | 0x1e, _) => {}
            _ => {
                self.open_list.take_if(|(line, _)| *line == self.line);
                self.parts.push(Part { place: Place::Line(self.line), bytes: Vec::new() });
                self.skipping = true;
            }
        }
        1
    }

    /// Reads up to the end of the piece or of a part.
    fn in_object(&mut self, piece: &[u8]) -> usize {
        let mut at = 0;
        while at < piece.len() {
            if self.in_string {
                at += self.string(&piece[at..]);
                continue;
            }
            let (byte, offset) = (piece[at], self.object.len() + at);
            at += 1;
            match (byte, self.depth) {
                (b'"', 1) => (self.in_string, self.key_start) = (true, offset),
                (b'"', _) => self.in_string = true,
                (b'{' | b'[', 1) => {
                    self.member_list = (byte == b'[').then_some(self.key_start..offset + 1);
                    self.depth += 1;
                }
                (b'{' | b'[', _) => self.depth += 1,
                (b'}' | b']', 1) => {
                    self.object.extend(&piece[..at]);
                    self.close_object();
                    return at;
                }
                (b'}' | b']', _) => self.depth -= 1,
                (b',', 2) if offset > PART_BYTES && self.member_list.is_some() => {
                    self.object.extend(&piece[..at]);
                    self.split_member_list();
                    return at;
                }
                _ => {}
            }
        }
        self.object.extend(piece);
        at
    }

    /// Reads up to the next quote or backslash.
    fn string(&mut self, rest: &[u8]) -> usize {
        if std::mem::take(&mut self.escaped) {
            return 1;
        }
        let Some(index) = memchr::memchr2(b'"', b'\\', rest) else { return rest.len() };
        (self.in_string, self.escaped) = (rest[index] != b'"', rest[index] == b'\\');
        index + 1
    }

    /// Ends a large object at a comma in its list of resources or traces, and opens that list again.
    fn split_member_list(&mut self) {
        let Some(opening) = self.member_list.take().and_then(|range| self.object.get(range)) else { return };
        if !REQUEST_KEYS.iter().chain(&["data"]).any(|key| starts_with_key(opening, key)) {
            return;
        }
        let reopened: Vec<u8> = b"{".iter().chain(opening).copied().filter(|byte| *byte != b'\n').collect();
        self.member_list = Some(1..reopened.len());
        let mut bytes = std::mem::replace(&mut self.object, reopened);
        bytes.pop();
        bytes.extend(b"]}");
        self.parts.push(Part { place: Place::Line(self.first_line), bytes });
        (self.first_line, self.key_start) = (self.line, 1);
    }

    fn close_object(&mut self) {
        let mut bytes = std::mem::take(&mut self.object);
        bytes.truncate(bytes.trim_ascii_end().len());
        if !bytes.is_empty() {
            self.parts.push(Part { place: Place::Line(self.first_line), bytes });
        }
        (self.depth, self.key_start, self.member_list) = (0, 0, None);
        (self.in_string, self.escaped, self.spans_lines) = (false, false, false);
    }
}

fn opens_request(line: &[u8]) -> bool {
    let opening = line.strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
    opening.is_some_and(|text| REQUEST_KEYS.iter().chain(&["data"]).any(|key| starts_with_key(text, key)))
}

fn starts_with_key(text: &[u8], key: &str) -> bool {
    text.strip_prefix(b"\"")
        .and_then(|rest| rest.strip_prefix(key.as_bytes()))
        .is_some_and(|rest| rest.starts_with(b"\""))
}
