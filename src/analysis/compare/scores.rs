//! The scores as measures: `score:NAME`, for each name that the runs have.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::*;

use crate::config::{Better, DeclaredScores};
use crate::tables::joins::rows_of_runs;
use crate::tables::metric::{Direction, Scale};
use crate::tables::{RunTables, column_of, values_of};
use crate::text::Name;

pub const SCORE_PREFIX: &str = "score:";

/// Besides the declared scores, only this many are measured: those that most runs have. A name may hold an id.
const MAX_UNDECLARED_SCORES: usize = 40;

/// The scores of one name.
pub struct ScoreColumn {
    /// With its prefix.
    pub name: String,
    pub better: Option<Direction>,
    /// By run. `None` for a label that counts as no number.
    numbers: HashMap<u32, Option<f64>>,
}

impl ScoreColumn {
    /// Of the scores that any of these runs have, in order of their names.
    pub fn all_in(tables: &RunTables, sides: &[DataFrame], declared: &DeclaredScores) -> Result<Vec<Self>> {
        let mut by_name = BTreeMap::<Name, HashMap<u32, Option<f64>>>::new();
        let all_scores = tables.scores.select(["run", "score", "number"])?;
        for runs in sides.iter().filter(|_| all_scores.height() > 0) {
            let scores = rows_of_runs(&all_scores, runs)?;
            let numbers = values_of::<u32>(&scores, "run")?.into_iter().zip(values_of(&scores, "number")?);
            for (name, (run, number)) in values_of(&scores, "score")?.into_iter().zip(numbers) {
                by_name.entry(name).or_default().insert(run, number);
            }
        }
        let mut undeclared =
            Vec::from_iter(by_name.keys().filter(|name| !declared.0.contains_key(*name)).cloned());
        undeclared.sort_by_key(|name| Reverse(by_name[name].len()));
        for name in undeclared.iter().skip(MAX_UNDECLARED_SCORES) {
            by_name.remove(name);
        }
        let column = |(name, numbers): (Name, _)| Self {
            better: declared.0.get(&name).and_then(|declared| declared.better).map(|better| match better {
                Better::High => Direction::Higher,
                Better::Low => Direction::Lower,
            }),
            name: format!("{SCORE_PREFIX}{name}"),
            numbers,
        };
        Ok(by_name.into_iter().map(column).collect())
    }

    /// The name of the column that is true where a run has the score, be it a number or not.
    pub fn presence_column(name: &str) -> String {
        format!("has {name}")
    }

    /// Its numbers and its presence, for the rows of `runs`.
    pub fn columns_for(&self, runs: &DataFrame) -> Result<[Column; 2]> {
        let scores: Vec<_> = values_of::<u32>(runs, "run")?.iter().map(|run| self.numbers.get(run)).collect();
        Ok([
            column_of(&self.name, scores.iter().map(|score| *(*score)?)),
            column_of(&Self::presence_column(&self.name), scores.iter().map(Option::is_some)),
        ])
    }

    pub fn scale(&self) -> Scale {
        let is_binary = self.numbers.values().flatten().all(|number| *number == 0.0 || *number == 1.0);
        if is_binary { Scale::Rate } else { Scale::Score }
    }

    /// The least gap between two of its values: 1 for stars, and little for a judge's 0.83.
    pub fn smallest_step(&self) -> f64 {
        let mut numbers: Vec<f64> = self.numbers.values().flatten().copied().collect();
        numbers.sort_by(f64::total_cmp);
        let gaps = numbers.windows(2).map(|pair| pair[1] - pair[0]).filter(|gap| *gap > 0.0);
        gaps.reduce(f64::min).unwrap_or(1.0)
    }
}
