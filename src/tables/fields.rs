//! Each run's values of a field that a query or `--by` names.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashSet;
use polars::prelude::*;

use super::attributes::{AttributeFinder, all_attributes};
use super::columns::values_of;
use super::schema::{RunTables, cuts_by_run, kind_column};
use super::wanted::Wanted;
use crate::detect::{Class, KindInfo};
use crate::query::{Field, date_of};
use crate::text::Name;
use crate::value::PlainValue;

impl Wanted {
    pub fn add_field(&mut self, field: &Field) {
        match field {
            Field::Column(name, _) => self.add_columns(&[name]),
            Field::Run => self.add_columns(&["run_name", "trace_id", "other_trace_ids", "cut"]),
            Field::Day => self.add_columns(&["day"]),
            Field::Attribute(_) => self.add_columns(&["attributes"]),
            Field::Error => self.add_columns(&["errors"]),
            Field::Tool => {
                self.tools = true;
                self.add_columns(&["tool_calls"]);
            }
            Field::Model => {
                self.models = true;
                self.add_columns(&["llm_calls"]);
            }
            Field::Failed | Field::Finding | Field::Score(_) => {}
        }
        let is_judged = matches!(
            field,
            Field::Column("passed", _) | Field::Failed | Field::Finding | Field::Error | Field::Score(_)
        );
        self.only_facts &= !is_judged;
    }
}

impl RunTables {
    /// Calls `each` with a run's number and a value, for every value that is known. It may also name runs that `runs`
    /// no longer has, and give a run the same value twice. `kinds` are those that count for `failed`.
    pub fn each_value(
        &self,
        field: &Field,
        kinds: &[&KindInfo],
        mut each: impl FnMut(u32, PlainValue),
    ) -> Result<()> {
        let as_text = |text: &str| PlainValue::Text(text.into());
        match field {
            Field::Column(name, _) => each_in_column(&self.runs, name, each)?,
            Field::Tool => each_in_column(&self.tools, "tool", each)?,
            Field::Model => each_in_column(&self.models, "model", each)?,
            Field::Finding => each_in_column(&self.hits, "kind", each)?,
            Field::Run => {
                each_in_column(&self.runs, "run_name", &mut each)?;
                each_in_column(&self.runs, "trace_id", &mut each)?;
                for (run, ids) in texts_by_run(&self.runs, "other_trace_ids")? {
                    for id in ids.split(' ') {
                        each(run, as_text(id));
                    }
                }
                for (run, cut) in cuts_by_run(&self.runs)? {
                    for id in cut.sent_trace_ids {
                        each(run, as_text(&id.to_string()));
                    }
                }
            }
            Field::Day => {
                let days = values_of::<u64>(&self.runs, "day")?;
                let mut runs = values_of::<u32>(&self.runs, "run")?.into_iter();
                for of_day in days.chunk_by(|a, b| a == b) {
                    let date = as_text(&date_of(of_day[0]).to_string());
                    for run in runs.by_ref().take(of_day.len()) {
                        each(run, date.clone());
                    }
                }
            }
            Field::Failed => {
                for (run, failed) in values_of(&self.runs, "run")?.into_iter().zip(self.failed(kinds)?.iter())
                {
                    if let Some(failed) = failed {
                        each(run, PlainValue::Bool(failed));
                    }
                }
            }
            Field::Error => {
                for (run, templates) in texts_by_run(&self.runs, "errors")? {
                    for template in templates.lines() {
                        each(run, as_text(template));
                    }
                }
            }
            Field::Attribute(key) => {
                let finder = AttributeFinder::new(key);
                for (run, cell) in texts_by_run(&self.runs, "attributes")? {
                    if let Some(value) = finder.value_in(cell)? {
                        each(run, value);
                    }
                }
            }
            Field::Score(name) => {
                let scores =
                    self.scores.filter_seq(&self.scores.column("score")?.str()?.equal(name.as_str()))?;
                for (run, json) in texts_by_run(&scores, "value")? {
                    each(run, serde_json::from_str(json)?);
                }
            }
        }
        Ok(())
    }

    pub fn score_names(&self) -> Result<BTreeSet<Name>> {
        Ok(BTreeSet::from_iter(values_of(&self.scores, "score")?))
    }

    pub fn attribute_keys(&self) -> Result<BTreeSet<Name>> {
        let cells: HashSet<&str> = self.runs.column("attributes")?.str()?.iter().flatten().collect();
        let mut keys = BTreeSet::new();
        for cell in cells {
            keys.extend(all_attributes(cell)?.into_iter().map(|(key, _)| key));
        }
        Ok(keys)
    }

    /// For each row of `runs`: whether it failed its check or, with no check, has a hit of class failure.
    pub fn failed(&self, kinds: &[&KindInfo]) -> Result<BooleanChunked> {
        let mut looks_failed = BooleanChunked::full("failed".into(), false, self.runs.height());
        for kind in kinds.iter().filter(|kind| kind.class == Class::Failure) {
            looks_failed = looks_failed | self.has_hit(&kind.name)?.fill_null_with_values(false)?;
        }
        let passed = self.runs.column("passed")?.bool()?;
        Ok((!passed).zip_with(&passed.is_not_null(), &looks_failed)?)
    }

    /// For each row of `runs`; null where the run is not eligible.
    pub fn has_hit(&self, kind: &str) -> Result<BooleanChunked> {
        Ok(self.runs.column(&kind_column(kind))?.u32()?.gt(0))
    }
}

/// The rows that are not null.
pub fn texts_by_run<'a>(
    table: &'a DataFrame,
    column: &str,
) -> Result<impl Iterator<Item = (u32, &'a str)> + use<'a>> {
    let runs = table.column("run")?.u32()?.into_no_null_iter();
    Ok(runs.zip(table.column(column)?.str()?.iter()).filter_map(|(run, text)| Some((run, text?))))
}

fn each_in_column(table: &DataFrame, name: &str, mut each: impl FnMut(u32, PlainValue)) -> Result<()> {
    let runs = table.column("run")?.u32()?.into_no_null_iter();
    let column = table.column(name)?;
    let give = |(run, value): (u32, Option<PlainValue>)| {
        if let Some(value) = value {
            each(run, value);
        }
    };
    match column.dtype() {
        DataType::String => {
            runs.zip(column.str()?.iter().map(|text| Some(PlainValue::Text(text?.into())))).for_each(give)
        }
        DataType::Boolean => {
            runs.zip(column.bool()?.iter().map(|flag| flag.map(PlainValue::Bool))).for_each(give)
        }
        DataType::Float64 => {
            runs.zip(column.f64()?.iter().map(|number| number.map(PlainValue::Float))).for_each(give)
        }
        _ => {
            let numbers = column.cast(&DataType::Int64)?;
            runs.zip(numbers.i64()?.iter().map(|number| number.map(PlainValue::Int))).for_each(give);
        }
    }
    Ok(())
}
