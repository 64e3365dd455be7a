//! How a run's digests, enums and scores are held in columns.

use std::collections::BTreeMap;

use anyhow::Result;
use polars::prelude::Column;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::Error as ValueError;

use super::columns::{ColumnValue, column_of, text_column};
use crate::dialect::{Convention, Digest, Framework, Origin, VersionSource};
use crate::run::{Cut, RunState};
use crate::score::ScoreSource;
use crate::text::Name;
use crate::value::PlainValue;

impl ColumnValue for Digest {
    fn to_column(name: &str, values: Vec<Option<Self>>) -> Column {
        column_of(name, values.into_iter().map(|digest| digest.map(|digest| digest.0)))
    }

    fn from_column(column: &Column) -> Result<Vec<Option<Self>>> {
        Ok(u32::from_column(column)?.into_iter().map(|number| number.map(Digest)).collect())
    }
}

/// Only its name. The time until which a run is open has its own column.
impl ColumnValue for RunState {
    fn to_column(name: &str, values: Vec<Option<Self>>) -> Column {
        text_column(name, &values.into_iter().map(|state| state.map(Self::name)).collect::<Vec<_>>())
    }

    fn from_column(column: &Column) -> Result<Vec<Option<Self>>> {
        let states = [Self::Complete, Self::Open { until_s: 0 }, Self::Partial];
        let named = |name: &str| states.into_iter().find(|state| state.name() == name);
        Ok(column.str()?.iter().map(|name| name.and_then(named)).collect())
    }
}

/// A value is stored as JSON, such as `["open_inference","client"]`.
macro_rules! json_values {
    ($($value:ty),*) => {$(
        impl ColumnValue for $value {
            fn to_column(name: &str, values: Vec<Option<Self>>) -> Column {
                let json = |value: Self| Name::from(serde_json::json!(value).to_string());
                column_of(name, values.into_iter().map(|value| value.map(json)))
            }

            fn from_column(column: &Column) -> Result<Vec<Option<Self>>> {
                let values = column.str()?.iter().map(|json| json.map(serde_json::from_str).transpose());
                Ok(values.collect::<Result<_, _>>()?)
            }
        }
    )*};
}

json_values!(Origin, PlainValue, Box<Cut>);

/// An enum is stored by the names that serde gives its variants, such as `open_inference`.
macro_rules! named_variants {
    ($($enum:ty),*) => {$(
        impl ColumnValue for $enum {
            fn to_column(name: &str, values: Vec<Option<Self>>) -> Column {
                let mut names = BTreeMap::new();
                for value in values.iter().flatten() {
                    names.entry(*value).or_insert_with(|| serde_json::json!(value));
                }
                text_column(name, &values.iter().map(|value| names[value.as_ref()?].as_str()).collect::<Vec<_>>())
            }

            fn from_column(column: &Column) -> Result<Vec<Option<Self>>> {
                let variant = |name: &str| Self::deserialize(name.into_deserializer());
                let values = column.str()?.iter().map(|name| name.map(variant).transpose());
                Ok(values.collect::<Result<_, ValueError>>()?)
            }
        }
    )*};
}

named_variants!(Convention, Framework, ScoreSource, VersionSource);
