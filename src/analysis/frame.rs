//! Sums by group, in polars. Callers code their keys as integers, which keeps the frames narrow.

use std::hash::Hash;

use foldhash::HashMap;
use polars::prelude::*;

use super::day::Total;

/// One row for each run, hit or tool use: the code of its group, and a column for each figure.
pub struct Frame {
    groups: Vec<u32>,
    columns: Vec<PrimitiveChunkedBuilder<Float64Type>>,
}

const GROUP: &str = "group";

impl Frame {
    /// Each row has a code from [`Codes`] and `width` figures. Runs lie far apart in memory, so all of a
    /// run's figures are read in one visit.
    pub fn of<F>(width: usize, rows: impl Iterator<Item = (u32, F)>) -> Self
    where
        F: IntoIterator<Item = Option<f64>>,
    {
        let height = rows.size_hint().0;
        let column = |at: usize| PrimitiveChunkedBuilder::new(format!("figure {at}").into(), height);
        let mut frame =
            Self { groups: Vec::with_capacity(height), columns: (0..width).map(column).collect() };
        for (group, figures) in rows {
            frame.groups.push(group);
            frame.columns.iter_mut().zip(figures).for_each(|(column, figure)| column.append_option(figure));
        }
        frame
    }

    /// For each column, the total of each of the first `groups` codes. A group is summed in the order of
    /// its rows by one thread, so the result does not depend on the number of cores.
    pub fn totals(self, groups: usize) -> Vec<Vec<Total>> {
        self.try_totals(groups).expect("every row has a figure for each column")
    }

    fn try_totals(self, groups: usize) -> PolarsResult<Vec<Vec<Total>>> {
        let (height, mut totals) =
            (self.groups.len(), vec![vec![Total::default(); groups]; self.columns.len()]);
        if height == 0 {
            return Ok(totals);
        }
        let mut columns: Vec<Column> =
            self.columns.into_iter().map(|column| column.finish().into_column()).collect();
        let names: Vec<PlSmallStr> = columns.iter().map(|column| column.name().clone()).collect();
        let known = |name: &PlSmallStr| format!("{name} known");
        let sum = |name: &PlSmallStr| [col(name.clone()).sum(), col(name.clone()).count().alias(known(name))];
        let sums: Vec<Expr> = names.iter().flat_map(sum).collect();
        columns.push(UInt32Chunked::from_vec(GROUP.into(), self.groups).into_column());
        let grouped = DataFrame::new(height, columns)?.lazy().group_by([col(GROUP)]).agg(sums).collect()?;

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

    pub fn get(&self, key: K) -> Option<u32> {
        self.codes.get(&key).copied()
    }

    pub fn code(&mut self, key: K) -> u32 {
        *self.codes.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() as u32 - 1
        })
    }
}
