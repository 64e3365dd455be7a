//! Cuts JSON text into its outermost objects, whether they stand one to a line, spread over many lines, or in a list.
//! It only counts brackets; the parser judges each part.
//!
//! A document may be larger than memory. So once an object has passed [`PART_BYTES`], it is cut at the next comma in
//! its list of resources or records, and the brackets are closed and opened again:
//!
//! ```text
//! {"resourceSpans": [A, B, C]}      gives      {"resourceSpans": [A, B]}  and  {"resourceSpans": [ C]}
//! ```
//!
//! - A part keeps its line breaks and knows its first line, so an error names the right line of the file.
//! - A line that was cut short costs only itself. An object ends with its first line, unless that ends where a
//!   formatter would break it; and a line that opens a request always starts a new object. So does a record that
//!   Python's console exporter printed, whatever the program wrote before it.
//!
//! `serde_json::StreamDeserializer` cannot do this job. It stops for good at the first bad line, and at a bare `NaN`
//! or invalid UTF-8, all of which `import` promises to read past. It would also parse the whole file on one thread.

use std::io::{self, BufRead, Read};

use super::console::{self, Margin};
use super::object::{OpenObject, Stop};
use super::part::{FilePart, MAX_PART_BYTES, PART_BYTES, too_large};
use crate::formats::reading::Position;
use crate::formats::shape::{opens_with_otlp, starts_with_key};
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
    /// The latest line that ended in a `{` which may open a console's record: its number, and the text before that.
    opening: Option<(usize, Vec<u8>)>,
    /// What stands before each line of the open object.
    margin: Option<Margin>,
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
            self.open_if_console_record(piece);
            match self.margin.as_ref().map(|margin| margin.strip(piece)) {
                Some(Some(rest)) => piece = rest,
                // Another container wrote in between.
                Some(None) => self.skip_line(piece),
                None => {}
            }
        }
        let is_lone_line = self.at_line_start && ends_line && self.object.is_none() && self.list_depth == 0;
        let trimmed = piece.trim_ascii();
        if is_lone_line && trimmed.len() < MAX_UNCUT_LINE_BYTES && matches!(trimmed, [b'{', .., b'}']) {
            self.parts.push(FilePart::new(Position::Line(self.line), trimmed.to_vec()));
        } else {
            let was_open = self.object.is_some();
            self.count_brackets(piece);
            let opened_nothing =
                if was_open { piece.trim_ascii_end() == b"{" } else { self.object.is_none() };
            if opened_nothing
                && self.at_line_start
                && let Some(before_brace) = piece.trim_ascii_end().strip_suffix(b"{")
            {
                self.opening = Some((self.line, before_brace.into()));
            }
        }
        self.at_line_start = ends_line;
        if ends_line {
            self.end_line();
        }
    }

    /// Starts an object at the latest opening, if this line shows that a console's record began there.
    fn open_if_console_record(&mut self, line: &[u8]) {
        let Some((first_line, before_brace)) = &self.opening else { return };
        let Some(margin) = console::margin_of_record(before_brace, line) else { return };
        let first_line = *first_line;
        self.opening = None;
        // Only a margin tells the record's lines from those that came in between.
        if margin.is_empty() && first_line + 1 != self.line {
            return;
        }
        // Whatever is open is the program's own, or a record that was cut short.
        self.close_object();
        self.object = Some(OpenObject::after_first_line(first_line));
        self.margin = Some(margin);
    }

    fn skip_line(&mut self, text: &[u8]) {
        self.parts.push(FilePart::of_text(self.line, text));
        self.is_skipping_line = true;
    }

    fn count_brackets(&mut self, mut rest: &[u8]) {
        while !rest.is_empty() && !self.is_skipping_line {
            let Some(object) = &mut self.object else {
                self.read_between_objects(rest);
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

    fn read_between_objects(&mut self, rest: &[u8]) {
        let byte = rest[0];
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
                // The line is not looked at again, so a list that ends on it would stay open.
                if rest.trim_ascii_end().ends_with(b"]") {
                    self.list_depth = self.list_depth.saturating_sub(1);
                }
                self.skip_line(rest);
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
        self.margin = None;
        if let Some(OpenObject { mut bytes, first_line, .. }) = self.object.take() {
            bytes.truncate(bytes.trim_ascii_end().len());
            self.parts.push(FilePart::new(Position::Line(first_line), bytes));
        }
    }
}

/// Whether the line starts with OTLP's list of resources, or with Jaeger's list of traces.
fn opens_request(line: &[u8]) -> bool {
    let starts_with_data = |rest: &[u8]| starts_with_key(rest.trim_ascii_start(), &["data"]);
    opens_with_otlp(line) || line.strip_prefix(b"{").is_some_and(starts_with_data)
}
