//! Between Rust structs and polars columns. [`columns!`] names each field's column once, for both directions.

use anyhow::{Context, Result};
use polars::prelude::*;
use rayon::prelude::*;

use crate::text::Name;

/// A struct that is one row of a table.
pub trait Row: Default {
    fn column_names() -> Vec<String>;

    fn to_columns(rows: &[&Self]) -> Vec<Column>;

    fn from_frame(frame: &DataFrame) -> Result<Vec<Self>>;

    fn to_frame<'a>(rows: impl IntoIterator<Item = &'a Self>) -> Result<DataFrame>
    where
        Self: 'a,
    {
        let rows: Vec<&Self> = rows.into_iter().collect();
        Ok(DataFrame::new(rows.len(), Self::to_columns(&rows))?)
    }
}

/// A row whose fields each have one column, so that they can be read one by one.
pub trait FieldColumns: Row {
    /// Sets the field that the column is named after. Does nothing if there is no such field.
    fn set_field(rows: &mut [Self], column: &Column) -> Result<()>;

    /// Fills only the fields that are named. The others keep their defaults.
    fn from_columns(frame: &DataFrame, names: &[&str]) -> Result<Vec<Self>> {
        let mut rows: Vec<Self> = std::iter::repeat_with(Self::default).take(frame.height()).collect();
        for name in names {
            Self::set_field(&mut rows, frame.column(name)?)?;
        }
        Ok(rows)
    }
}

/// Implements [`Row`], from lines such as `"passed_sum" => passed.sum`.
macro_rules! columns {
    ($row:ty { $($name:literal => $($field:tt).+),* $(,)? }) => {
        impl $crate::tables::Row for $row {
            fn column_names() -> Vec<String> {
                vec![$($name.to_owned()),*]
            }

            fn to_columns(rows: &[&Self]) -> Vec<polars::prelude::Column> {
                vec![$($crate::tables::column_of($name, rows.iter().map(|row| row.$($field).+.to_owned()))),*]
            }

            fn from_frame(frame: &polars::prelude::DataFrame) -> anyhow::Result<Vec<Self>> {
                $crate::tables::FieldColumns::from_columns(frame, &[$($name),*])
            }
        }

        impl $crate::tables::FieldColumns for $row {
            fn set_field(rows: &mut [Self], column: &polars::prelude::Column) -> anyhow::Result<()> {
                match column.name().as_str() {
                    $($name => {
                        for (row, value) in rows.iter_mut().zip($crate::tables::values_in(column)?) {
                            row.$($field).+ = value;
                        }
                    })*
                    _ => {}
                }
                Ok(())
            }
        }
    };
}
pub(crate) use columns;

/// The key of a grouping that puts all rows together.
impl Row for () {
    fn column_names() -> Vec<String> {
        Vec::new()
    }

    fn to_columns(_: &[&Self]) -> Vec<Column> {
        Vec::new()
    }

    fn from_frame(frame: &DataFrame) -> Result<Vec<Self>> {
        Ok(vec![(); frame.height()])
    }
}

pub fn column_of<T: Nullable>(name: &str, values: impl Iterator<Item = T>) -> Column {
    T::Value::to_column(name, values.map(T::into_option).collect())
}

pub fn values_in<T: Nullable>(column: &Column) -> Result<Vec<T>> {
    let values = T::Value::from_column(column)?.into_iter().map(T::from_option);
    values.collect::<Option<_>>().with_context(|| format!("the column {} has a null", column.name()))
}

pub fn values_of<T: Nullable>(frame: &DataFrame, name: &str) -> Result<Vec<T>> {
    values_in(frame.column(name)?)
}

/// The frames one below the other. They have the same columns, and there is at least one.
pub fn stack(frames: impl IntoIterator<Item = DataFrame>) -> Result<DataFrame> {
    let mut frames = frames.into_iter();
    let mut all = frames.next().context("there is no frame to stack")?;
    for frame in frames {
        all.vstack_mut_owned(frame)?;
    }
    // Each column frees its pieces once it is copied, unless the caller still holds them.
    let height = all.height();
    let columns = all.into_columns().into_par_iter().map(|column| column.rechunk());
    Ok(DataFrame::new(height, columns.collect())?)
}

/// The names of the columns that these expressions read, so that only those need to be loaded.
pub fn columns_read_by(expressions: impl IntoIterator<Item = Expr>) -> Vec<String> {
    let mut names = Vec::new();
    for expression in expressions {
        for node in &expression {
            if let Expr::Column(name) = node {
                names.push(name.to_string());
            }
        }
    }
    names
}

/// The rows whose column `part` is wanted.
pub fn rows_of_parts(table: &DataFrame, is_wanted: impl Fn(u64) -> bool) -> Result<DataFrame> {
    let wanted: BooleanChunked =
        table.column("part")?.u64()?.iter().map(|part| part.map(&is_wanted)).collect();
    Ok(table.filter_seq(&wanted)?)
}

/// A type that a column can hold.
pub trait ColumnValue: Sized {
    fn to_column(name: &str, values: Vec<Option<Self>>) -> Column;

    fn from_column(column: &Column) -> Result<Vec<Option<Self>>>;
}

/// A [`ColumnValue`], or an `Option` of one for a column that may hold nulls.
pub trait Nullable: Sized {
    type Value: ColumnValue;

    fn into_option(self) -> Option<Self::Value>;

    /// `None` for a null that the type cannot hold.
    fn from_option(value: Option<Self::Value>) -> Option<Self>;
}

impl<T: ColumnValue> Nullable for T {
    type Value = T;

    fn into_option(self) -> Option<T> {
        Some(self)
    }

    fn from_option(value: Option<T>) -> Option<T> {
        value
    }
}

impl<T: ColumnValue> Nullable for Option<T> {
    type Value = T;

    fn into_option(self) -> Option<T> {
        self
    }

    fn from_option(value: Option<T>) -> Option<Self> {
        Some(value)
    }
}

impl ColumnValue for bool {
    fn to_column(name: &str, values: Vec<Option<Self>>) -> Column {
        BooleanChunked::from_iter_options(name.into(), values.into_iter()).into_column()
    }

    fn from_column(column: &Column) -> Result<Vec<Option<Self>>> {
        Ok(column.bool()?.iter().collect())
    }
}

macro_rules! number_value {
    ($number:ident, $polars_type:ty) => {
        impl ColumnValue for $number {
            fn to_column(name: &str, values: Vec<Option<Self>>) -> Column {
                let numbers = values.iter().map(|value| value.unwrap_or_default()).collect();
                let is_valid = values.contains(&None).then(|| values.iter().map(Option::is_some).collect());
                ChunkedArray::<$polars_type>::from_vec_validity(name.into(), numbers, is_valid).into_column()
            }

            fn from_column(column: &Column) -> Result<Vec<Option<Self>>> {
                let column = column.strict_cast(&<$polars_type>::get_static_dtype())?;
                Ok(column
                    .$number()?
                    .rechunk()
                    .downcast_as_array()
                    .iter()
                    .map(|value| value.copied())
                    .collect())
            }
        }
    };
}

number_value!(u32, UInt32Type);
number_value!(u64, UInt64Type);
number_value!(f64, Float64Type);

impl ColumnValue for f32 {
    fn to_column(name: &str, values: Vec<Option<Self>>) -> Column {
        column_of(name, values.into_iter().map(|value| value.map(f64::from)))
    }

    fn from_column(column: &Column) -> Result<Vec<Option<Self>>> {
        Ok(f64::from_column(column)?.into_iter().map(|value| value.map(|value| value as f32)).collect())
    }
}

impl ColumnValue for Name {
    fn to_column(name: &str, values: Vec<Option<Self>>) -> Column {
        text_column(name, &values.iter().map(Option::as_deref).collect::<Vec<_>>())
    }

    fn from_column(column: &Column) -> Result<Vec<Option<Self>>> {
        let texts = column.str()?.rechunk();
        Ok(texts.downcast_as_array().iter().map(|text| text.map(Name::from)).collect())
    }
}

pub fn text_column(name: &str, texts: &[Option<&str>]) -> Column {
    // In most parts the agent, the state, the model and more are the same in every row.
    let is_constant = texts.windows(2).all(|pair| pair[0] == pair[1]);
    let column = match texts.first() {
        Some(Some(text)) if is_constant => StringChunked::full(name.into(), text, texts.len()),
        Some(None) if is_constant => StringChunked::full_null(name.into(), texts.len()),
        _ => StringChunked::from_iter_options(name.into(), texts.iter().copied()),
    };
    column.into_column()
}
