//! A file of scores: JSON Lines, or else a spreadsheet's CSV.

use std::io::Read;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use serde_json::value::RawValue;

use super::given::{FIELDS, Fields, GivenScore};
use super::rows::{LineCounter, ScoreRows};
use super::spreadsheet;
use crate::text::decode_to_utf8;

const MAX_FILE_BYTES: usize = 128 << 20;

/// An error means that no row could be looked at.
pub fn read_score_file(file: impl Read) -> Result<ScoreRows> {
    let mut text = Vec::new();
    decode_to_utf8(file).take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut text)?;
    ensure!(text.len() <= MAX_FILE_BYTES, "it is over {} MiB; split it", MAX_FILE_BYTES >> 20);
    match text.trim_ascii_start().first().context("it is empty")? {
        b'{' | b'[' => Ok(read_json(&text)),
        _ if second_line_is_an_object(&text) => Ok(read_json(&text)),
        _ => spreadsheet::read(&text),
    }
}

/// A first line that is broken, or a comment, must cost only itself.
fn second_line_is_an_object(text: &[u8]) -> bool {
    filled_lines(text).nth(1).is_some_and(|line| serde_json::from_slice::<Fields>(line).is_ok())
}

fn filled_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.trim_ascii().is_empty())
}

fn read_json(text: &[u8]) -> ScoreRows {
    let mut rows = ScoreRows::default();
    let mut lines = LineCounter::new(text);
    // Line by line, a broken line costs only itself.
    let items = whole_json_items(text).unwrap_or_else(|| filled_lines(text).collect());
    for item in items {
        let score = json_score(item, &mut rows);
        rows.add(lines.line_at(item.as_ptr().addr() - text.as_ptr().addr()), score);
    }
    rows
}

/// The items of a file that is sound JSON throughout, which may be a list, or indented as by `jq`.
fn whole_json_items(text: &[u8]) -> Option<Vec<&[u8]>> {
    let items = serde_json::from_slice::<Vec<&RawValue>>(text)
        .or_else(|_| serde_json::Deserializer::from_slice(text).into_iter().collect());
    Some(items.ok()?.into_iter().map(|item| item.get().as_bytes()).collect())
}

fn json_score(item: &[u8], rows: &mut ScoreRows) -> Result<GivenScore> {
    let item = str::from_utf8(item).ok().context("it is not UTF-8; save the file as UTF-8")?;
    // The error's own line counts from the item's start, which would mislead.
    let value: Value = serde_json::from_str(item).map_err(|error| {
        anyhow!("it is not valid JSON ({})", error.to_string().replace(" line 1 column", " column"))
    })?;
    let fields = value.as_object().context("it is not a JSON object")?;
    for key in fields.keys().filter(|key| !FIELDS.contains(&key.as_str())) {
        rows.ignore(key);
    }
    GivenScore::from_fields(fields)
}
