//! DataFrames to Parquet and back, with the `parquet` crate.
//!
//! polars' own Parquet support would bring its streaming engine, a much longer build, and sums that depend on the
//! number of cores. The tables need only five types of column: booleans, `u32`, `u64`, `f64` and text.
//!
//! A text column with few distinct values is stored as numbers, with its texts listed in the footer:
//!
//! ```text
//! tool     search  refund  search  null
//! stored   0       1       0       null      footer: tool = ["search", "refund"]
//! ```
//!
//! Parquet's own dictionary would be as small, but slower: the `parquet` crate gives each row's text as a
//! reference-counted slice, and that counting is a large part of loading a table.

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use foldhash::HashMap;
use parquet::basic::{Compression, ConvertedType, Repetition, Type as PhysicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType as ParquetType, DoubleType, Int32Type, Int64Type,
};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use polars::prelude::{
    ChunkTake, ChunkedArray, Column, DataFrame, DataType, Float64Type, IntoColumn, NewChunkedArray,
    PolarsNumericType, StringChunked, UInt32Type, UInt64Type,
};

use super::columns::{ColumnValue, column_of, text_column};

/// A dictionary pays for names and small counts. Once it is this large, the column holds ids or times, and is
/// written without one.
const MAX_DICTIONARY_BYTES: usize = 4 << 10;

pub fn encode(frame: &DataFrame) -> Result<Bytes> {
    let mut columns = frame.columns().to_vec();
    let mut footer = Vec::new();
    for column in columns.iter_mut().filter(|column| column.dtype().is_string()) {
        if let Some((numbers, texts)) = number_texts(column)? {
            footer.push(KeyValue::new(column.name().to_string(), serde_json::to_string(&texts)?));
            *column = numbers;
        }
    }

    let mut fields = Vec::new();
    let mut properties = WriterProperties::builder()
        .set_key_value_metadata(Some(footer))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_dictionary_page_size_limit(MAX_DICTIONARY_BYTES);
    for column in &columns {
        fields.push(field_for(column)?.into());
        // Setting up zstd takes longer than reading a short column of numbers, so only text gets it.
        if column.dtype().is_string() {
            let zstd = Compression::ZSTD(Default::default());
            properties = properties.set_column_compression(column.name().as_str().into(), zstd);
        }
    }
    let schema = Type::group_type_builder("table").with_fields(fields).build()?;
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.build().into())?;
    let mut row_group = file.next_row_group()?;
    for column in &columns {
        let mut writer = row_group.next_column()?.context("the schema has too few columns")?;
        write_column(&mut writer, column)?;
        writer.close()?;
    }
    row_group.close()?;
    Ok(file.into_inner()?.into())
}

/// Each row's position among the column's distinct texts, and those texts. `None` if they are too many.
fn number_texts(column: &Column) -> Result<Option<(Column, Vec<String>)>> {
    let rows = column.str()?.rechunk();
    let mut texts = Vec::new();
    let mut text_bytes = 0;
    let mut positions = HashMap::<&str, u32>::default();
    let mut numbers = Vec::with_capacity(column.len());
    for text in rows.downcast_as_array().iter() {
        numbers.push(text.map(|text| {
            *positions.entry(text).or_insert_with(|| {
                text_bytes += text.len();
                texts.push(text.to_owned());
                texts.len() as u32 - 1
            })
        }));
        if text_bytes > MAX_DICTIONARY_BYTES {
            return Ok(None);
        }
    }
    Ok(Some((u32::to_column(column.name(), numbers), texts)))
}

/// The inverse of [`number_texts`]. `texts` is their list in JSON.
fn look_up_texts(numbers: &Column, texts: &str) -> Result<Column> {
    let texts: Vec<String> = serde_json::from_str(texts)?;
    let texts = StringChunked::from_iter_values(numbers.name().clone(), texts.iter().map(String::as_str));
    Ok(texts.take(numbers.u32()?)?.into_column())
}

fn field_for(column: &Column) -> Result<Type> {
    let (physical, converted) = match column.dtype() {
        DataType::Boolean => (PhysicalType::BOOLEAN, ConvertedType::NONE),
        DataType::UInt32 => (PhysicalType::INT32, ConvertedType::UINT_32),
        DataType::UInt64 => (PhysicalType::INT64, ConvertedType::UINT_64),
        DataType::Float64 => (PhysicalType::DOUBLE, ConvertedType::NONE),
        DataType::String => (PhysicalType::BYTE_ARRAY, ConvertedType::UTF8),
        other => bail!("the column {} has the type {other}, which the tables do not store", column.name()),
    };
    let repetition = if column.has_nulls() { Repetition::OPTIONAL } else { Repetition::REQUIRED };
    let field = Type::primitive_type_builder(column.name(), physical);
    Ok(field.with_converted_type(converted).with_repetition(repetition).build()?)
}

fn write_column(writer: &mut SerializedColumnWriter, column: &Column) -> Result<()> {
    match column.dtype() {
        DataType::Boolean => write_values::<BoolType, _>(writer, bool::from_column(column)?, |value| value),
        DataType::UInt32 => write_values::<Int32Type, _>(writer, u32::from_column(column)?, u32::cast_signed),
        DataType::UInt64 => write_values::<Int64Type, _>(writer, u64::from_column(column)?, u64::cast_signed),
        DataType::Float64 => write_values::<DoubleType, _>(writer, f64::from_column(column)?, |value| value),
        _ => {
            // Slices of one buffer save an allocation for each value.
            let texts = column.str()?.rechunk();
            let texts: Vec<Option<&str>> = texts.downcast_as_array().iter().collect();
            let mut buffer = Bytes::from(texts.iter().flatten().copied().collect::<String>());
            write_values::<ByteArrayType, _>(writer, texts, |text| {
                ByteArray::from(buffer.split_to(text.len()))
            })
        }
    }
}

/// Parquet holds only the values that are not null, and for each row a definition level: 0 for a null, else 1.
fn write_values<T: ParquetType, V>(
    writer: &mut SerializedColumnWriter,
    rows: Vec<Option<V>>,
    to_parquet: impl FnMut(V) -> T::T,
) -> Result<()> {
    let levels: Vec<i16> = rows.iter().map(|value| i16::from(value.is_some())).collect();
    let mut values = Vec::with_capacity(rows.len());
    values.extend(rows.into_iter().flatten().map(to_parquet));
    writer.typed::<T>().write_batch(&values, Some(&levels), None)?;
    Ok(())
}

/// Reads the columns whose names are wanted, of a file that [`encode`] wrote.
pub fn decode(file: Bytes, is_wanted: impl Fn(&str) -> bool) -> Result<DataFrame> {
    let file = SerializedFileReader::new(file)?;
    let metadata = file.metadata().file_metadata();
    let row_group = file.get_row_group(0)?;
    let height = usize::try_from(row_group.metadata().num_rows())?;
    let mut columns = Vec::new();
    for (position, field) in metadata.schema_descr().columns().iter().enumerate() {
        if !is_wanted(field.name()) {
            continue;
        }
        let column = read_column(field.name(), row_group.get_column_reader(position)?, height)?;
        let listed =
            metadata.key_value_metadata().into_iter().flatten().find(|entry| entry.key == field.name());
        columns.push(match listed.and_then(|entry| entry.value.as_deref()) {
            Some(texts) => look_up_texts(&column, texts)?,
            None => column,
        });
    }
    Ok(DataFrame::new(height, columns)?)
}

fn read_column(name: &str, reader: ColumnReader, height: usize) -> Result<Column> {
    Ok(match reader {
        ColumnReader::BoolColumnReader(reader) => {
            let (values, levels) = read_values(reader, height)?;
            column_of(name, with_nulls(values, &levels).into_iter())
        }
        ColumnReader::Int32ColumnReader(reader) => {
            let (values, levels) = read_values(reader, height)?;
            numbers::<UInt32Type>(name, values.into_iter().map(i32::cast_unsigned).collect(), &levels)
        }
        ColumnReader::Int64ColumnReader(reader) => {
            let (values, levels) = read_values(reader, height)?;
            numbers::<UInt64Type>(name, values.into_iter().map(i64::cast_unsigned).collect(), &levels)
        }
        ColumnReader::DoubleColumnReader(reader) => {
            let (values, levels) = read_values(reader, height)?;
            numbers::<Float64Type>(name, values, &levels)
        }
        ColumnReader::ByteArrayColumnReader(reader) => {
            let (values, levels) = read_values(reader, height)?;
            let texts = values.iter().map(ByteArray::as_utf8).collect::<Result<_, _>>()?;
            text_column(name, &with_nulls(texts, &levels))
        }
        _ => bail!("the column {name} has a type that the tables do not store"),
    })
}

/// The values that are not null, and the definition levels. A column without nulls has no levels.
fn read_values<T: ParquetType>(
    mut reader: ColumnReaderImpl<T>,
    height: usize,
) -> Result<(Vec<T::T>, Vec<i16>)> {
    let mut values = Vec::with_capacity(height);
    let mut levels = Vec::new();
    reader.read_records(height, Some(&mut levels), None, &mut values)?;
    Ok((values, levels))
}

fn with_nulls<V>(values: Vec<V>, levels: &[i16]) -> Vec<Option<V>> {
    let mut values = values.into_iter();
    if levels.is_empty() {
        return values.map(Some).collect();
    }
    levels.iter().map(|&level| if level == 0 { None } else { values.next() }).collect()
}

fn numbers<T: PolarsNumericType>(name: &str, values: Vec<T::Native>, levels: &[i16]) -> Column
where
    ChunkedArray<T>: IntoColumn,
    T::Native: ColumnValue,
{
    if levels.is_empty() {
        return ChunkedArray::<T>::from_vec(name.into(), values).into_column();
    }
    ColumnValue::to_column(name, with_nulls(values, levels))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Name;

    #[test]
    fn texts_come_back_whether_or_not_they_are_few_enough_to_be_numbered() {
        let texts = |name: &str, rows: usize, text: fn(usize) -> Option<String>| {
            column_of(name, (0..rows).map(|row| text(row).map(Name::from)))
        };
        for rows in [0, 1, 2_000] {
            let columns = vec![
                texts("few", rows, |row| {
                    ["", "a \"long\" name, with é", "b"].get(row % 4).map(|&text| text.into())
                }),
                texts("many", rows, |row| (row % 7 > 0).then(|| format!("id-{row}"))),
                texts("none", rows, |_| None),
                column_of("numbers", 0..rows as u32),
            ];
            let table = DataFrame::new(rows, columns).unwrap();
            let decoded = decode(encode(&table).unwrap(), |_| true).unwrap();
            assert_eq!(decoded.schema(), table.schema());
            assert!(decoded.equals_missing(&table), "{rows} rows");
            let is_numbered = |name| number_texts(table.column(name).unwrap()).unwrap().is_some();
            assert_eq!((is_numbered("few"), is_numbered("many")), (true, rows < 2_000));
        }
    }
}
