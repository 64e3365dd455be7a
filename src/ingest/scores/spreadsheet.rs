//! CSV as spreadsheets save it.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use csv::ByteRecord;
use regex::Regex;

use super::given::{FIELDS, Fields, GivenScore, TARGET_FIELDS};
use super::rows::{LineCounter, ScoreRows};
use super::typed::{DecimalMark, cell_value, shows_decimal_comma};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// A title, or Excel's `sep=;`, may stand above the header.
const MAX_ROWS_TO_HEADER: usize = 20;

/// What is left of an id that a spreadsheet took for a number, such as `1.2E+31`.
static ROUNDED_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$").expect("the pattern is valid"));

struct Header {
    separator: u8,
    /// How many rows stand above it.
    position: usize,
    row: ByteRecord,
    /// For each column, its field.
    fields: Vec<Option<&'static str>>,
}

struct Row<'a> {
    line: usize,
    /// As in the file, with its quotes.
    raw: &'a [u8],
    cells: ByteRecord,
}

pub fn read(text: &[u8]) -> Result<ScoreRows> {
    let header = find_header(text)?;
    let mut scores = ScoreRows::default();
    for (index, (name, field)) in header.row.iter().zip(&header.fields).enumerate() {
        match field {
            Some(field) if header.fields[..index].contains(&Some(field)) => {
                bail!("its header has the column {field} twice; remove one")
            }
            None if !is_blank(name) => scores.ignore(String::from_utf8_lossy(name).trim()),
            _ => {}
        }
    }
    let body = || rows(text, header.separator).skip(header.position + 1);
    let has_decimal_commas = body().any(|row| {
        let mut cells = header.fields.iter().zip(&row.cells);
        cells.any(|(field, cell)| {
            *field == Some("value") && str::from_utf8(cell).is_ok_and(|cell| shows_decimal_comma(cell.trim()))
        })
    });
    let mark = if has_decimal_commas { DecimalMark::Comma } else { DecimalMark::Point };
    // Files that were joined have their header again.
    for row in body().filter(|row| row.cells != header.row) {
        scores.add(row.line, score(&header, &row, mark));
    }
    Ok(scores)
}

/// The separator is the one that splits a row into the columns which a score needs.
fn find_header(text: &[u8]) -> Result<Header> {
    let mut lacking = None;
    for separator in SEPARATORS {
        for (position, row) in rows(text, separator).take(MAX_ROWS_TO_HEADER).enumerate() {
            let fields: Vec<_> = row.cells.iter().map(field_named).collect();
            let has = |field| fields.contains(&Some(field));
            let needs = [
                ("run_id, trace_id or conversation_id", TARGET_FIELDS.into_iter().any(has)),
                ("name", has("name")),
                ("value", has("value")),
            ];
            let missing: Vec<_> = needs.iter().filter(|(_, is_met)| !is_met).map(|(need, _)| *need).collect();
            if missing.is_empty() {
                return Ok(Header { separator, position, row: row.cells, fields });
            }
            if missing.len() < needs.len() && lacking.is_none() {
                lacking = Some((row.line, missing.join(", and none called ")));
            }
        }
    }
    match lacking {
        Some((line, missing)) => bail!("its header, on line {line}, has no column called {missing}"),
        None if text.contains(&0) => bail!("it is not text in UTF-8 or UTF-16; save it as \"CSV UTF-8\""),
        None => bail!("it has no header such as run_id,name,value and it is not JSON Lines"),
    }
}

/// `Run ID`, `runId` and `run-id` all name `run_id`.
fn field_named(cell: &[u8]) -> Option<&'static str> {
    let name = String::from_utf8_lossy(cell).to_lowercase();
    let letters = |name: &str| name.replace(|c: char| c.is_whitespace() || "_-\"".contains(c), "");
    let name = letters(&name);
    FIELDS.into_iter().find(|field| letters(field) == name)
}

/// The rows that are not blank.
fn rows(text: &[u8], separator: u8) -> impl Iterator<Item = Row<'_>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
    let mut lines = LineCounter::new(text);
    let all = std::iter::from_fn(move || {
        let after_last_row = reader.position().byte() as usize;
        let mut cells = ByteRecord::new();
        // A flexible reader of bytes in memory has no errors.
        if !reader.read_byte_record(&mut cells).ok()? {
            return None;
        }
        let line_breaks = text[after_last_row..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let start = after_last_row + line_breaks;
        let raw = text.get(start..reader.position().byte() as usize).unwrap_or_default();
        Some(Row { line: lines.line_at(start), raw, cells })
    });
    all.filter(|row| !row.cells.iter().all(is_blank))
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

fn score(header: &Header, row: &Row, mark: DecimalMark) -> Result<GivenScore> {
    let raw = row.raw.trim_ascii_end();
    let further_lines = LineCounter::new(raw).line_at(raw.len()) - 1;
    // Otherwise the rows after a stray quote would pass for a long comment.
    ensure!(
        further_lines == 0 || memchr::memchr_iter(b'"', raw).count().is_multiple_of(2),
        "a quote is not closed, and takes in all up to line {}",
        row.line + further_lines
    );
    ensure!(
        row.cells.iter().skip(header.fields.len()).all(is_blank),
        "it has {} cells, and the header {}; put a cell that holds {:?} in double quotes",
        row.cells.len(),
        header.fields.len(),
        char::from(header.separator)
    );
    let mut fields = Fields::new();
    for (field, cell) in header.fields.iter().zip(&row.cells) {
        let Some(field) = *field else { continue };
        let cell = str::from_utf8(cell).ok();
        let cell =
            cell.with_context(|| format!("{field} is not UTF-8; save the file as \"CSV UTF-8\""))?.trim();
        ensure!(
            !((field == "id" || field.ends_with("_id")) && ROUNDED_ID.is_match(cell)),
            "{field} is {cell}: a spreadsheet took it for a number and lost digits; import that column as text"
        );
        let value = match field {
            "value" => cell_value(cell, mark)?,
            // A comment is the same, whichever system saved the file.
            _ => cell.replace("\r\n", "\n").replace('\r', "\n").into(),
        };
        fields.insert(field.to_owned(), value);
    }
    GivenScore::from_fields(&fields)
}
