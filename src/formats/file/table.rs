//! Cuts CSV into rows, for the exports of Langfuse and of CloudWatch's Logs Insights.

use std::io::{self, BufRead};

use csv::{ByteRecord, Reader, ReaderBuilder};
use serde_json::Value;

use crate::formats::kind::RecordKind;
use crate::formats::record::{Record, is_same_name};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// A title, or Excel's `sep=;`, may stand above the header.
const MAX_ROWS_TO_HEADER: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TableLayout {
    separator: u8,
    rows_above_header: usize,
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
            Some(Self { separator, rows_above_header })
        })
    }
}

/// Hands `take` each row with its line, or why it cannot be read.
pub fn split(
    reader: &mut dyn BufRead,
    layout: TableLayout,
    mut take: impl FnMut(usize, Result<Record, String>) -> bool,
) -> io::Result<()> {
    let mut rows = rows(reader, layout.separator).into_byte_records().skip(layout.rows_above_header);
    let Some(header) = rows.next().transpose()? else { return Ok(()) };
    let names = names_in(&header);
    for row in rows {
        let row = row?;
        // Files that were joined have their header again.
        if row.iter().all(|cell| cell.trim_ascii().is_empty()) || is_header_again(&row, &names) {
            continue;
        }
        let line = row.position().map_or(0, |position| position.line() as usize);
        if !take(line, record(&names, &row)) {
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

fn record(names: &[String], row: &ByteRecord) -> Result<Record, String> {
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
        record.0.insert(name.clone(), Value::String(unquoted(text)));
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
