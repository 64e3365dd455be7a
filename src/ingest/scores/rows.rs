//! What a file of scores held.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::given::GivenScore;
use crate::text::Name;
use crate::value::PlainValue;

/// How many bad rows are named, and how many unknown columns.
const NAMED_PROBLEMS: usize = 100;

#[derive(Debug, Default)]
pub struct ScoreRows {
    pub scores: Vec<GivenScore>,
    /// The first of the rows that were refused.
    pub problems: Vec<BadRow>,
    pub refused: usize,
    /// Columns or keys that are no field of a score.
    pub ignored_fields: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct BadRow {
    /// Where it starts, from 1.
    pub line: usize,
    pub cause: String,
}

impl ScoreRows {
    /// The names that have numbers and also labels, as when a cell says `n/a`. Each comes with its first label.
    pub fn labels_among_numbers(&self) -> BTreeMap<&Name, &Name> {
        let has_number = |score: &&GivenScore| score.value.as_ref().and_then(PlainValue::as_number).is_some();
        let numeric: BTreeSet<_> = self.scores.iter().filter(has_number).map(|score| &score.name).collect();
        let mut labels = BTreeMap::new();
        for score in self.scores.iter().filter(|score| numeric.contains(&score.name)) {
            if let Some(PlainValue::Text(label)) = &score.value {
                labels.entry(&score.name).or_insert(label);
            }
        }
        labels
    }

    pub(super) fn add(&mut self, line: usize, score: Result<GivenScore>) {
        match score {
            Ok(score) => self.scores.push(score),
            Err(cause) => {
                self.refused += 1;
                if self.problems.len() < NAMED_PROBLEMS {
                    self.problems.push(BadRow { line, cause: format!("{cause:#}") });
                }
            }
        }
    }

    pub(super) fn ignore(&mut self, field: &str) {
        if self.ignored_fields.len() < NAMED_PROBLEMS {
            self.ignored_fields.insert(field.to_owned());
        }
    }
}

/// Gives the lines of places in a text, which are asked for in order.
pub struct LineCounter<'a> {
    text: &'a [u8],
    offset: usize,
    line: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    /// A line ends in LF, CRLF or CR.
    pub fn line_at(&mut self, offset: usize) -> usize {
        for at in self.offset..offset {
            let is_lone_return = self.text[at] == b'\r' && self.text.get(at + 1) != Some(&b'\n');
            self.line += usize::from(self.text[at] == b'\n' || is_lone_return);
        }
        self.offset = offset;
        self.line
    }
}
