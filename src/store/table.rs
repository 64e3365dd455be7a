//! Parquet columns from and to iterators, for segments and for exported tables.

use std::io::Write;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use parquet::column::reader::ColumnReader;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::writer::SerializedRowGroupWriter;

/// A value as Parquet holds it.
pub trait Cell: Clone {
    type Physical: DataType<T = Self>;
}

impl Cell for bool {
    type Physical = BoolType;
}

impl Cell for i32 {
    type Physical = Int32Type;
}

impl Cell for i64 {
    type Physical = Int64Type;
}

impl Cell for f64 {
    type Physical = DoubleType;
}

impl Cell for ByteArray {
    type Physical = ByteArrayType;
}

/// Writes the columns of one row group, in the schema's order.
pub struct ColumnSink<'a, 'g, W: Write + Send, R> {
    pub group: &'a mut SerializedRowGroupWriter<'g, W>,
    pub rows: &'a [R],
}

impl<'a, W: Write + Send, R> ColumnSink<'a, '_, W, R> {
    pub fn put<C: Cell>(&mut self, cell: impl FnMut(&'a R) -> Option<C>) -> Result<()> {
        let (mut values, mut levels) =
            (Vec::with_capacity(self.rows.len()), Vec::with_capacity(self.rows.len()));
        for value in self.rows.iter().map(cell) {
            levels.push(i16::from(value.is_some()));
            values.extend(value);
        }
        let mut column = self.group.next_column()?.context("the schema has too few columns")?;
        column.typed::<C::Physical>().write_batch(&values, Some(&levels), None)?;
        Ok(column.close()?)
    }

    /// For a required list of required strings.
    pub fn put_list<T: AsRef<str>, L: IntoIterator<Item = T>>(
        &mut self,
        cell: impl FnMut(&'a R) -> L,
    ) -> Result<()> {
        let (mut values, mut levels, mut repeats) = (Vec::new(), Vec::new(), Vec::new());
        for list in self.rows.iter().map(cell) {
            let before = values.len();
            values.extend(list.into_iter().map(|text| ByteArray::from(text.as_ref())));
            let length = values.len() - before;
            levels.extend(std::iter::repeat_n(i16::from(length > 0), length.max(1)));
            repeats.extend((0..length.max(1)).map(|at| i16::from(at > 0)));
        }
        let mut column = self.group.next_column()?.context("the schema has too few columns")?;
        column.typed::<ByteArrayType>().write_batch(&values, Some(&levels), Some(&repeats))?;
        Ok(column.close()?)
    }

    pub fn put_text<T: AsRef<str>>(&mut self, mut cell: impl FnMut(&'a R) -> Option<T>) -> Result<()> {
        self.put(|row| Some(ByteArray::from(cell(row)?.as_ref())))
    }
}

/// One column of a row group, a row at a time.
pub struct Cells<C> {
    values: std::vec::IntoIter<C>,
    /// Empty when no row is null, or when every row is.
    levels: std::vec::IntoIter<i16>,
}

impl<C: Cell> Cells<C> {
    pub fn read(column: ColumnReader, rows: usize) -> Result<Self> {
        let mut column = C::Physical::get_column_reader(column).context("a column has the wrong type")?;
        let (mut values, mut levels) = (Vec::new(), Vec::new());
        if column.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
            bail!("a column is too short");
        }
        if values.is_empty() || values.len() == rows {
            levels.clear();
        }
        Ok(Self { values: values.into_iter(), levels: levels.into_iter() })
    }

    pub fn nulls() -> Self {
        Self { values: Vec::new().into_iter(), levels: Vec::new().into_iter() }
    }

    pub fn take(&mut self) -> Option<C> {
        if self.levels.next() == Some(0) { None } else { self.values.next() }
    }
}

/// Shares the page's memory and does not copy it.
pub fn into_bytes(value: ByteArray) -> Bytes {
    Bytes::from_owner(value)
}
