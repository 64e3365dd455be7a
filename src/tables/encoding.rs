//! DataFrames to Parquet and back, with the `parquet` crate.
//!
//! polars' own Parquet support would bring its streaming engine, a much longer build, and sums that depend on the
//! number of cores. The tables need only five types of column: booleans, `u32`, `u64`, `f64` and text.

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use parquet::basic::{Compression, ConvertedType, Repetition, Type as PhysicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType as ParquetType, DoubleType, Int32Type, Int64Type,
};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use polars::prelude::{
    ChunkedArray, Column, DataFrame, DataType, Float64Type, IntoColumn, PolarsNumericType, UInt32Type,
    UInt64Type,
};

use super::columns::{ColumnValue, column_of, text_column};

/// A dictionary pays for names and small counts. Once it is this large, the column holds ids or times, and the
/// writer goes on without it.
const MAX_DICTIONARY_BYTES: usize = 4 << 10;

pub fn encode(frame: &DataFrame) -> Result<Bytes> {
    let mut fields = Vec::new();
    let mut properties = WriterProperties::builder()
        .set_statistics_enabled(EnabledStatistics::None)
        .set_dictionary_page_size_limit(MAX_DICTIONARY_BYTES);
    for column in frame.columns() {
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
    for column in frame.columns() {
        let mut writer = row_group.next_column()?.context("the schema has too few columns")?;
        write_column(&mut writer, column)?;
        writer.close()?;
    }
    row_group.close()?;
    Ok(file.into_inner()?.into())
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
    let row_group = file.get_row_group(0)?;
    let height = usize::try_from(row_group.metadata().num_rows())?;
    let mut columns = Vec::new();
    for (position, field) in file.metadata().file_metadata().schema_descr().columns().iter().enumerate() {
        if is_wanted(field.name()) {
            columns.push(read_column(field.name(), row_group.get_column_reader(position)?, height)?);
        }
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
            text_column(name, &with_nulls(as_texts(&values)?, &levels))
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

fn as_texts(values: &[ByteArray]) -> Result<Vec<&str>> {
    let mut texts: Vec<&str> = Vec::with_capacity(values.len());
    for value in values {
        // A dictionary gives the very same bytes again for a repeated value, and those need no second check.
        let repeated = texts.last().filter(|last| std::ptr::eq(last.as_bytes(), value.data()));
        texts.push(match repeated {
            Some(text) => text,
            None => str::from_utf8(value.data())?,
        });
    }
    Ok(texts)
}
