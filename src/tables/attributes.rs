//! A run's attributes as one cell of the table `runs`.
//!
//! ```text
//! "customer.tier":"gold"
//! "seats":12
//! ```
//!
//! Each line starts with a line break, which JSON never leaves inside a text. So one key is found by a plain search,
//! without reading the others. A row or a column for each key would cost far more, since most runs share most values.

use anyhow::{Context, Result};
use memchr::memmem::Finder;
use polars::prelude::Column;

use super::columns::text_column;
use crate::text::Name;
use crate::value::PlainValue;

pub fn attributes_column<'a>(runs: impl Iterator<Item = &'a [(Name, PlainValue)]>) -> Column {
    let mut bytes = Vec::new();
    let mut cells = Vec::new();
    let mut last: (&[(Name, PlainValue)], _) = (&[], 0..0);
    for attributes in runs {
        if attributes != last.0 {
            let start = bytes.len();
            for (key, value) in attributes {
                bytes.push(b'\n');
                let _ = serde_json::to_writer(&mut bytes, key);
                bytes.push(b':');
                let _ = serde_json::to_writer(&mut bytes, value);
            }
            last = (attributes, start..bytes.len());
        }
        cells.push(last.1.clone());
    }
    let text = String::from_utf8_lossy(&bytes);
    let cells: Vec<_> = cells.into_iter().map(|cell| (!cell.is_empty()).then(|| &text[cell])).collect();
    text_column("attributes", &cells)
}

pub fn all_attributes(cell: &str) -> Result<Vec<(Name, PlainValue)>> {
    AttributeLine::all_in(cell).map(AttributeLine::parse).collect()
}

/// One key with its value, as a cell holds them. Lines can be compared and counted without being parsed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttributeLine<'a>(&'a str);

impl<'a> AttributeLine<'a> {
    pub fn all_in(cell: &'a str) -> impl Iterator<Item = Self> {
        cell.split('\n').skip(1).map(Self)
    }

    pub fn parse(self) -> Result<(Name, PlainValue)> {
        let mut keys = serde_json::Deserializer::from_str(self.0).into_iter::<Name>();
        let key = keys.next().context("an attribute has no key")??;
        Ok((key, serde_json::from_str(self.0.get(keys.byte_offset() + 1..).unwrap_or_default())?))
    }
}

/// Finds one key's value in many cells.
pub struct AttributeFinder(Finder<'static>);

impl AttributeFinder {
    pub fn new(key: &str) -> Self {
        Self(Finder::new(&format!("\n{}:", serde_json::json!(key))).into_owned())
    }

    pub fn value_in(&self, cell: &str) -> Result<Option<PlainValue>> {
        let Some(at) = self.0.find(cell.as_bytes()) else { return Ok(None) };
        let rest = &cell[at + self.0.needle().len()..];
        Ok(Some(serde_json::from_str(rest.split_once('\n').map_or(rest, |(line, _)| line))?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_pass_for_another_attribute() {
        let attributes = [
            ("note".into(), PlainValue::Text("\n\"tier\":\"gold\"".into())),
            ("my \"tier".into(), PlainValue::Bool(true)),
            ("tier".into(), PlainValue::Float(2.0)),
        ];
        let column = attributes_column([&attributes[..], &[], &attributes[..2]].into_iter());
        let cells: Vec<_> = column.str().unwrap().iter().collect();
        assert_eq!(all_attributes(cells[0].unwrap()).unwrap(), attributes);
        let tier = |cell: Option<&str>| AttributeFinder::new("tier").value_in(cell?).unwrap();
        assert_eq!(Vec::from_iter(cells.into_iter().map(tier)), [Some(PlainValue::Float(2.0)), None, None]);
    }
}
