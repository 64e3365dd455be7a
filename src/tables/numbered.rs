//! A text column as numbers, for code that passes over it many times.

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::DataFrame;

/// A null counts as the empty text.
#[derive(Default)]
pub struct NumberedTexts<'a> {
    /// Each once.
    pub texts: Vec<&'a str>,
    /// For each row, its text's position in `texts`.
    pub numbers: Vec<u32>,
}

impl<'a> NumberedTexts<'a> {
    pub fn of(table: &'a DataFrame, column: &str) -> Result<Self> {
        let mut texts = Vec::new();
        let mut numbers = Vec::with_capacity(table.height());
        let mut number_by_text = HashMap::<&str, u32>::default();
        let column = table.column(column)?.str()?;
        for (chunk, validity) in column.downcast_iter().zip(column.iter_validities()) {
            // A view is 16 bytes that hold or point to a text. Equal rows mostly have equal views, which are far quicker
            // to look up than the texts.
            let mut number_by_view = HashMap::<Option<u128>, u32>::default();
            for (row, view) in chunk.views().iter().enumerate() {
                let is_valid = validity.is_none_or(|validity| validity.get_bit(row));
                numbers.push(*number_by_view.entry(is_valid.then(|| view.as_u128())).or_insert_with(|| {
                    let text = if is_valid { chunk.value(row) } else { "" };
                    *number_by_text.entry(text).or_insert_with(|| {
                        texts.push(text);
                        texts.len() as u32 - 1
                    })
                }));
            }
        }
        Ok(Self { texts, numbers })
    }

    pub fn get(&self, row: usize) -> &'a str {
        self.texts[self.numbers[row] as usize]
    }

    /// Only these rows, in this order.
    pub fn take(self, rows: impl Iterator<Item = usize>) -> Self {
        Self { numbers: rows.map(|row| self.numbers[row]).collect(), texts: self.texts }
    }
}
