//! Cuts CSV into rows, for the exports of Langfuse and of CloudWatch's Logs Insights.

use std::io::{self, BufRead};
use std::sync::LazyLock;

use csv::{ByteRecord, Position, Reader, ReaderBuilder};
use regex::Regex;
use serde_json::Value;

use crate::formats::kind::RecordKind;
use crate::formats::record::{Record, is_same_name};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// A title, or Excel's `sep=;`, may stand above the header.
const MAX_ROWS_TO_HEADER: usize = 20;

/// What is left of an id that a spreadsheet took for a number, such as `1.2E+15`.
static ROUNDED_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$").expect("the pattern is valid"));

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TableLayout {
    separator: u8,
    rows_above_header: usize,
    has_carriage_returns: bool,
}

impl TableLayout {
    /// The separator is the one that splits a row into the columns of a known record.
    pub fn of(head: &[u8]) -> Option<Self> {
        let is_header = |row: &ByteRecord| {
            let names = names_in(row);
            let has = |name: &str| names.iter().any(|column| is_same_name(column, name));
            has("@message") || RecordKind::of(has).is_some()
        };
        SEPARATORS.into_iter().find_map(|separator| {
            let rows = rows(head, separator).into_byte_records().take(MAX_ROWS_TO_HEADER);
            let rows_above_header = rows.map_while(Result::ok).position(|row| is_header(&row))?;
            let has_carriage_returns = head.iter().find(|byte| matches!(byte, b'\r' | b'\n')) == Some(&b'\r');
            Some(Self { separator, rows_above_header, has_carriage_returns })
        })
    }
}

/// Hands `take` each row with its line, or why it cannot be read.
pub fn split(
    reader: &mut dyn BufRead,
    layout: TableLayout,
    mut take: impl FnMut(usize, Result<Record, String>) -> bool,
) -> io::Result<()> {
    let mut rows = rows(reader, layout.separator);
    let mut row = ByteRecord::new();
    for _ in 0..=layout.rows_above_header {
        rows.read_byte_record(&mut row)?;
    }
    let names = names_in(&row);
    // A row's own position lies before any blank lines, so its line is counted back from its end. The reader stops
    // after a line feed, but before one that follows a carriage return.
    let line_feeds_in = |row: &ByteRecord| memchr::memchr_iter(b'\n', row.as_slice()).count() as u64;
    let start_of = |row: &ByteRecord| row.position().map_or(1, Position::line);
    let ending = u64::from(!layout.has_carriage_returns);
    while rows.read_byte_record(&mut row)? {
        // Files that were joined have their header again.
        if row.iter().all(|cell| cell.trim_ascii().is_empty()) || is_header_again(&row, &names) {
            continue;
        }
        let line = rows.position().line().saturating_sub(line_feeds_in(&row) + ending).max(start_of(&row));
        if !take(line as usize, record(&names, &row, layout.separator)) {
            break;
        }
    }
    Ok(())
}

fn rows<R: io::Read>(reader: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(reader)
}

fn name_in(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim_start_matches('\u{feff}').trim().trim_matches('"').to_owned()
}

fn names_in(header: &ByteRecord) -> Vec<String> {
    header.iter().map(name_in).collect()
}

fn is_header_again(row: &ByteRecord, names: &[String]) -> bool {
    row.len() == names.len() && row.iter().zip(names).all(|(cell, name)| name_in(cell) == *name)
}

fn record(names: &[String], row: &ByteRecord, separator: u8) -> Result<Record, String> {
    // A spreadsheet may add empty cells to a row.
    let is_too_long = row.iter().skip(names.len()).any(|cell| !cell.trim_ascii().is_empty());
    let named_columns = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    if is_too_long || row.len() < named_columns {
        return Err(format!("the row has {} cells, and the header has {}", row.len(), names.len()));
    }
    let mut record = Record::default();
    for (name, cell) in names.iter().zip(row) {
        let Ok(text) = str::from_utf8(cell) else {
            return Err(format!("its {name:?} is not UTF-8; save the file as \"CSV UTF-8\""));
        };
        let column = name.to_ascii_lowercase();
        if column.ends_with("id") && ROUNDED_ID.is_match(text) {
            return Err(format!(
                "a spreadsheet has rounded its {name:?}; import the file as it was exported"
            ));
        }
        // A spreadsheet separates cells by semicolons where the comma is the decimal mark.
        let is_fraction = separator == b';'
            && (column == "value" || column.ends_with("cost"))
            && text.replacen(',', ".", 1).parse::<f64>().is_ok();
        let text = if is_fraction { text.replacen(',', ".", 1) } else { unquoted(text) };
        record.0.insert(name.clone(), Value::String(text));
    }
    Ok(record)
}

/// Langfuse once wrote each text as a JSON string. With a comma in it, that string was quoted for CSV. Without one
/// it was not, so a CSV reader takes off its first two quotes: `"{\"q\":1}"` comes here as `{\q\":1}"`.
fn unquoted(cell: &str) -> String {
    let brackets = cell.len() - cell.trim_start_matches(['{', '[']).len();
    let json = match cell[brackets..].strip_prefix('\\') {
        _ if !cell.ends_with('"') => return cell.to_owned(),
        Some(rest) if brackets > 0 => format!("\"{}\\\"{rest}", &cell[..brackets]),
        _ => cell.to_owned(),
    };
    serde_json::from_str(&json).unwrap_or_else(|_| cell.to_owned())
}
