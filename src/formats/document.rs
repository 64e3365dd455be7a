//! Finds the records in JSON text. They stand alone, or inside what an API or a download wraps them in:
//!
//! ```text
//! {"data": [RECORD, …], "meta": …}                              a page
//! {"trace": RECORD, "observations": [RECORD, …]}                a download
//! {"events": [{"timestamp": …, "message": "RECORD"}, …]}        CloudWatch's log events
//! {"results": [[{"field": "@message", "value": "RECORD"}], …]}  Logs Insights
//! ```
//!
//! An object is first split into its keys and their unparsed values. So JSON of another kind is never held as a tree.

use memchr::memmem;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::jaeger;
use super::kind::RecordKind;
use super::reading::{Position, Reading};
use super::record::{Record, is_same_name};
use super::shape::{
    CONSOLE_MARK, HOLDER_KEYS, Object, first_item, first_kind, has_mark, is_insights_cell, is_insights_row,
    is_jaeger_trace, list, logged_message, object, opens_with_otlp,
};
use crate::otlp::json::{self, REQUEST_KEYS};
use crate::otlp::{Error, Export};

const MAX_WRAPPERS: usize = 8;
/// An object with more is a record that happens to have an empty list.
const MAX_FIELDS_OF_EMPTY_PAGE: usize = 5;
const OTHER_KIND: &str = "it is JSON of another kind";

/// Reads one object, or several in a row. The reading's position is that of the text's start.
pub fn read_objects(text: &[u8], reading: &mut Reading) {
    let start = reading.position;
    if opens_with_otlp(text) {
        match json::decode_saved(text) {
            Ok(Some(export)) => return reading.add_request(export),
            Ok(None) => {}
            Err(error) => return add_error(&error, "OTLP JSON", false, reading),
        }
    }
    let values = |text| Deserializer::from_slice(text).into_iter().collect::<Result<Vec<&RawValue>, _>>();
    let repaired;
    let (text, parsed) = match values(text) {
        Err(error) if error.is_syntax() => {
            repaired = json::repair(text);
            (&repaired[..], values(&repaired))
        }
        parsed => (text, parsed),
    };
    match parsed {
        Ok(values) => {
            let mut finder = Finder { reading, text, start, counted: (0, 0), depth: 0 };
            values.into_iter().for_each(|value| finder.read_or_name(value, None));
        }
        Err(error) => add_error(&json::explain(error), "JSON", !has_mark(text), reading),
    }
}

/// Reads a line that starts with something else than JSON. A log's line has its time first, and then the message.
pub fn read_line(line: &[u8], reading: &mut Reading) {
    let start = reading.position;
    let mut finder = Finder { reading, text: &[], start, counted: (0, 0), depth: 0 };
    let mut rest = line;
    let mut has_records = false;
    // A message may be quoted, as in a list of them.
    let opening = |text: &[u8]| match text.trim_ascii_start() {
        quoted @ [b'"', b'{', ..] => Some(text.len() - quoted.len()),
        _ => memmem::find(text, b"{\""),
    };
    while let Some(at) = opening(rest) {
        let mut values = Deserializer::from_slice(&rest[at..]).into_iter::<&RawValue>();
        if !values.next().and_then(Result::ok).is_some_and(|value| finder.read_message(value)) {
            break;
        }
        has_records = true;
        rest = &rest[at + values.byte_offset()..];
        rest = rest.strip_prefix(b",").unwrap_or(rest);
    }
    if has_mark(rest) {
        reading.add_problem("a piece of a record that is cut short or damaged", false);
    } else if !has_records {
        reading.add_problem("not a JSON object", true);
    }
}

/// Reads a row of a table, whose cells are all text.
pub fn read_row(row: Record, reading: &mut Reading) {
    if let Some(message) = row.text("@message") {
        reading.seen.printed_records += 1;
        return read_line(message.as_bytes(), reading);
    }
    match RecordKind::of(|name| row.0.keys().any(|key| is_same_name(key, name))) {
        Some(kind) => kind.read(row, reading),
        None => reading.add_problem("its @message is empty", true),
    }
}

struct Finder<'a> {
    reading: &'a mut Reading,
    text: &'a [u8],
    start: Position,
    /// An offset in `text`, and the number of line breaks before it.
    counted: (usize, usize),
    depth: usize,
}

impl Finder<'_> {
    fn read_or_name(&mut self, value: &RawValue, kind: Option<RecordKind>) {
        if !self.read(value, kind) {
            self.name_as_other(value);
        }
    }

    fn name_as_other(&mut self, value: &RawValue) {
        self.move_to(value);
        let is_damaged = value.get().contains(CONSOLE_MARK) && value.get().contains("\"context\"");
        let reason = if is_damaged { "a span that lacks some of its fields" } else { OTHER_KIND };
        self.reading.add_problem(reason, !is_damaged);
    }

    /// False if it is none of ours; it has then added nothing. `kind` is given where the wrapper tells it.
    fn read(&mut self, value: &RawValue, kind: Option<RecordKind>) -> bool {
        if self.depth == MAX_WRAPPERS {
            return false;
        }
        self.move_to(value);
        self.depth += 1;
        let is_ours = match value.get().as_bytes() {
            [b'{', ..] => object(value).is_some_and(|object| self.read_object(value, &object, kind)),
            [b'[', ..] => self.read_list(&list(value), kind),
            _ => false,
        };
        self.depth -= 1;
        is_ours
    }

    fn read_list(&mut self, items: &[&RawValue], kind: Option<RecordKind>) -> bool {
        if is_insights_row(items) {
            self.read_insights_row(items);
            return true;
        }
        let others: Vec<_> = items.iter().filter(|item| !self.read(item, kind)).collect();
        // In a list of ours, any other item is a damaged record.
        let is_ours = others.len() < items.len();
        if is_ours {
            others.into_iter().for_each(|item| self.name_as_other(item));
        }
        is_ours
    }

    fn read_object(&mut self, value: &RawValue, fields: &Object, kind: Option<RecordKind>) -> bool {
        let has = |name: &str| fields.keys().any(|key| is_same_name(key, name));
        if REQUEST_KEYS.iter().chain(&["resourceProfiles"]).any(|key| fields.contains_key(*key)) {
            self.add_request(json::decode_request(value.get().as_bytes()), "OTLP JSON");
        } else if is_jaeger_trace(fields) {
            self.add_request(jaeger::decode(value.get().as_bytes()), "Jaeger JSON");
        } else if let Some(message) = logged_message(fields) {
            self.reading.seen.printed_records += u64::from(fields.contains_key("ingestionTime"));
            return self.read_message(message);
        } else if is_insights_cell(fields) {
            // A list of rows that stands alone comes here one cell at a time.
            let is_message = fields["field"].get() == "\"@message\"";
            return is_message && self.read_message(fields["value"]);
        } else {
            let holds_observations =
                || first_kind(fields, "observations") == Some(RecordKind::LangfuseObservation);
            let by_content = || (has("id") && holds_observations()).then_some(RecordKind::LangfuseTrace);
            match kind.or_else(|| RecordKind::of(has)).or_else(by_content) {
                Some(kind) => self.read_record(fields, kind),
                None => return self.read_wrapper(fields),
            }
        }
        true
    }

    fn read_record(&mut self, fields: &Object, kind: RecordKind) {
        // A trace lists its observations and scores whole, or only their ids.
        let is_inner =
            |key: &str| kind == RecordKind::LangfuseTrace && ["observations", "scores"].contains(&key);
        let parse = |(key, value): (&String, &&RawValue)| {
            Ok((key.clone(), json::objects::<Value>(value.get().as_bytes())?.pop().unwrap_or_default()))
        };
        match fields.iter().filter(|(key, _)| !is_inner(key)).map(parse).collect() {
            Ok(record) => kind.read(Record(record), self.reading),
            Err(error) => add_error(&error, "JSON", false, self.reading),
        }
        for (_, inner) in fields.iter().filter(|(key, _)| is_inner(key)) {
            self.read(inner, None);
        }
    }

    fn read_wrapper(&mut self, fields: &Object) -> bool {
        let is_download = first_kind(fields, "observations") == Some(RecordKind::LangfuseObservation);
        let is_batch = fields.keys().all(|key| key == "post" || key == "patch")
            && ["post", "patch"]
                .iter()
                .filter_map(|key| first_item(fields, key))
                .all(|it| it.contains_key("id"));
        let mut is_ours = false;
        let mut is_empty = None;
        for (key, inner) in HOLDER_KEYS.iter().filter_map(|key| Some((*key, *fields.get(*key)?))) {
            if key == "trace"
                && is_download
                && let Some(mut trace) = object(inner)
            {
                // The trace repeats the list beside it, with less of each observation.
                trace.remove("observations");
                self.move_to(inner);
                self.read_record(&trace, RecordKind::LangfuseTrace);
                continue;
            }
            let kind = match key {
                "post" if is_batch => Some(RecordKind::LangSmithPost),
                "patch" if is_batch => Some(RecordKind::LangSmithPatch),
                _ => None,
            };
            let is_list = inner.get().starts_with('[');
            is_ours |= self.read(inner, kind.filter(|_| is_list));
            let is_empty_list = is_list && inner.get()[1..].trim_ascii_start() == "]";
            is_empty = Some(is_empty.unwrap_or(true) && is_empty_list);
        }
        // The last page of many is often empty.
        let is_empty_page =
            is_empty == Some(true) && self.depth == 1 && fields.len() <= MAX_FIELDS_OF_EMPTY_PAGE;
        self.reading.seen.documents += u64::from(is_empty_page);
        is_ours || is_empty_page
    }

    fn read_insights_row(&mut self, cells: &[&RawValue]) {
        let mut cells = cells.iter().filter_map(|cell| object(cell)).filter(is_insights_cell);
        self.reading.seen.printed_records += 1;
        match cells.find(|cell| cell["field"].get() == "\"@message\"") {
            Some(cell) if self.read_message(cell["value"]) => {}
            Some(_) => self.reading.add_problem("its @message is no span or log record", true),
            None => self.reading.add_problem("a row without @message; add that to the query's fields", false),
        }
    }

    /// Reads a log's message: a record, or JSON text that holds one.
    fn read_message(&mut self, message: &RawValue) -> bool {
        let is_ours = match serde_json::from_str::<String>(message.get()) {
            Err(_) => self.read(message, None),
            Ok(text) => match serde_json::from_str(&text) {
                Ok(value) => self.read(value, None),
                Err(_) if has_mark(text.as_bytes()) => {
                    self.reading.add_problem("its message is a record that is cut short or damaged", false);
                    true
                }
                Err(_) => false,
            },
        };
        self.reading.seen.printed_records += u64::from(is_ours);
        is_ours
    }

    fn add_request(&mut self, decoded: Result<Export, Error>, format: &str) {
        match decoded {
            Ok(export) => self.reading.add_request(export),
            Err(error) => add_error(&error, format, false, self.reading),
        }
    }

    /// Makes the value's line the reading's position. A value from inside a message keeps the message's line.
    fn move_to(&mut self, value: &RawValue) {
        let Position::Line(first) = self.start else { return };
        let offset = value.get().as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        if offset >= self.text.len() {
            return;
        }
        let (earlier, breaks) = self.counted;
        let between =
            memchr::memchr_iter(b'\n', &self.text[earlier.min(offset)..earlier.max(offset)]).count();
        self.counted = (offset, if offset < earlier { breaks - between } else { breaks + between });
        self.reading.position = Position::Line(first + self.counted.1);
    }
}

/// The reading's position is that of the text in which the error lies.
fn add_error(error: &Error, format: &str, is_foreign: bool, reading: &mut Reading) {
    let Error::Json { reason, line } = error else { return reading.add_problem(error, is_foreign) };
    if let Position::Line(first) = reading.position {
        reading.position = Position::Line(first + line - 1);
    }
    reading.add_problem(format!("not valid {format}: {reason}"), is_foreign);
}
