//! Sums by group, in polars. Callers code their keys as integers, which keeps the frames narrow.

use std::hash::Hash;

use foldhash::HashMap;
use polars::prelude::*;

use super::day::Total;

/// One column for each figure, and one row for each run, hit or tool use.
pub struct Frame {
    groups: Vec<u32>,
    columns: Vec<Column>,
}

const GROUP: &str = "group";

impl Frame {
    /// `groups` gives each row's group, as a code from [`Codes`].
    pub fn new(groups: Vec<u32>) -> Self {
        Self { groups, columns: Vec::new() }
    }

    /// Adds a column with one value for each row.
    pub fn with(mut self, values: impl IntoIterator<Item = Option<f64>>) -> Self {
        let name = format!("figure {}", self.columns.len());
        self.columns.push(Float64Chunked::from_iter_options(name.into(), values.into_iter()).into_column());
        self
    }

    /// For each column, the total of each of the first `groups` codes. A group is summed in the order of
    /// its rows by one thread, so the result does not depend on the number of cores.
    pub fn totals(self, groups: usize) -> Vec<Vec<Total>> {
        self.try_totals(groups).expect("the frame's columns are numbers, one for each row")
    }

    fn try_totals(mut self, groups: usize) -> PolarsResult<Vec<Vec<Total>>> {
        let mut totals = vec![vec![Total::default(); groups]; self.columns.len()];
        if self.groups.is_empty() {
            return Ok(totals);
        }
        let names: Vec<PlSmallStr> = self.columns.iter().map(|column| column.name().clone()).collect();
        let known = |name: &PlSmallStr| format!("{name} known");
        let sums = names
            .iter()
            .flat_map(|name| [col(name.clone()).sum(), col(name.clone()).count().alias(known(name))]);
        let rows = self.groups.len();
        self.columns.push(UInt32Chunked::from_vec(GROUP.into(), self.groups).into_column());
        let grouped = DataFrame::new(rows, self.columns)?
            .lazy()
            .group_by([col(GROUP)])
            .agg(sums.collect::<Vec<_>>())
            .collect()?;

        let codes = grouped.column(GROUP)?.u32()?;
        for (name, totals) in names.iter().zip(&mut totals) {
            let (sums, counts) = (grouped.column(name)?.f64()?, grouped.column(&known(name))?.idx()?);
            for (code, (sum, count)) in codes.into_no_null_iter().zip(sums.iter().zip(counts.iter())) {
                totals[code as usize] = Total { sum: sum.unwrap_or(0.0), known: count.map_or(0, u64::from) };
            }
        }
        Ok(totals)
    }
}

/// Numbers keys from 0, in the order in which they are first met.
pub struct Codes<K> {
    codes: HashMap<K, u32>,
    pub keys: Vec<K>,
}

impl<K: Hash + Eq + Copy> Codes<K> {
    pub fn new() -> Self {
        Self { codes: HashMap::default(), keys: Vec::new() }
    }

    pub fn code(&mut self, key: K) -> u32 {
        *self.codes.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() as u32 - 1
        })
    }
}
