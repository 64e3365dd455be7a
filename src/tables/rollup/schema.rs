//! The tables of a rollup. Each row adds up some runs of one day, agent and version.
//!
//! ```text
//! runs       one row for such runs: their number, each metric's sum, the histogram of durations
//! kinds      one for each kind that could judge any of them
//! findings   one for each finding that they show
//! examples   a finding's five newest runs
//! causes     one for each finding, each chain of hits that explains it, and each set of harms that follows
//! scores     one for each name of a score
//! unpriced   one for each set of models that left a run's cost unknown
//! ```

use anyhow::Result;
use polars::prelude::DataFrame;
use serde::{Deserialize, Serialize};

use super::sums::{ExampleRun, FindingSums, KindSums, RunSums, ScoreSums};
use crate::tables::columns::{Row, columns, rows_of_parts, stack};
use crate::text::Name;

/// How many example runs a finding keeps.
pub const EXAMPLES: usize = 5;

/// The tables as DataFrames, as queries, or as the files that hold them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RollupTables<T = DataFrame> {
    pub runs: T,
    pub kinds: T,
    pub findings: T,
    pub examples: T,
    pub causes: T,
    pub scores: T,
    pub unpriced: T,
}

/// The columns that every table starts with, so that one filter fits them all.
#[derive(Debug, Clone, Default)]
pub struct SharedColumns {
    /// The part of the tables, or the day of history, that the row was made from.
    pub part: u64,
    /// The row is from the history, and its runs' spans are gone.
    pub is_pruned: bool,
    /// Its runs were pruned and then sent again, so the history counts them too.
    pub is_resent: bool,
    pub day: u64,
    pub agent: Name,
    pub harness_version: Name,
    /// The start of its first run. A filter on time takes or leaves the row by this.
    pub at_ns: u64,
}

columns!(SharedColumns {
    "part" => part,
    "is_pruned" => is_pruned,
    "is_resent" => is_resent,
    "day" => day,
    "agent" => agent,
    "harness_version" => harness_version,
    "at_ns" => at_ns,
});

#[derive(Default)]
pub struct KindRow {
    pub kind: Name,
}

columns!(KindRow { "kind" => kind });

#[derive(Default)]
pub struct FindingRow {
    pub finding_id: Name,
    pub kind: Name,
    pub subject: Option<Name>,
}

columns!(FindingRow { "finding_id" => finding_id, "kind" => kind, "subject" => subject });

#[derive(Default)]
pub struct ExampleRow {
    pub finding_id: Name,
    pub example: ExampleRun,
}

columns!(ExampleRow { "finding_id" => finding_id, "start_ns" => example.start_ns, "run_id" => example.run_id });

/// The columns of the same names in the table `hits`: findings' ids, with spaces between them.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CauseChain {
    pub causes: Name,
    pub harms: Name,
}

#[derive(Default)]
pub struct CauseRow {
    pub finding_id: Name,
    pub chain: CauseChain,
    pub runs: u64,
}

columns!(CauseRow { "finding_id" => finding_id, "causes" => chain.causes, "harms" => chain.harms, "runs" => runs });

#[derive(Default)]
pub struct ScoreNameRow {
    pub name: Name,
}

columns!(ScoreNameRow { "score" => name });

#[derive(Default)]
pub struct UnpricedRow {
    /// One on each line.
    pub models: Name,
    pub runs: u64,
}

columns!(UnpricedRow { "unpriced_models" => models, "runs" => runs });

/// A rollup as Rust values, on their way into its tables.
#[derive(Default)]
pub struct RollupRows {
    pub runs: Vec<(SharedColumns, (), RunSums)>,
    pub kinds: Vec<(SharedColumns, KindRow, KindSums)>,
    pub findings: Vec<(SharedColumns, FindingRow, FindingSums)>,
    pub examples: Vec<(SharedColumns, ExampleRow, ())>,
    pub causes: Vec<(SharedColumns, CauseRow, ())>,
    pub scores: Vec<(SharedColumns, ScoreNameRow, ScoreSums)>,
    pub unpriced: Vec<(SharedColumns, UnpricedRow, ())>,
}

impl RollupRows {
    pub fn to_tables(&self) -> Result<RollupTables> {
        Ok(RollupTables {
            runs: table_of(&self.runs)?,
            kinds: table_of(&self.kinds)?,
            findings: table_of(&self.findings)?,
            examples: table_of(&self.examples)?,
            causes: table_of(&self.causes)?,
            scores: table_of(&self.scores)?,
            unpriced: table_of(&self.unpriced)?,
        })
    }
}

fn table_of<A: Row, B: Row>(rows: &[(SharedColumns, A, B)]) -> Result<DataFrame> {
    let shared = SharedColumns::to_frame(rows.iter().map(|row| &row.0))?;
    let own = A::to_frame(rows.iter().map(|row| &row.1))?;
    let sums = B::to_frame(rows.iter().map(|row| &row.2))?;
    Ok(shared.hstack(own.columns())?.hstack(sums.columns())?)
}

impl<T> RollupTables<T> {
    pub fn each(&self) -> [&T; 7] {
        [&self.runs, &self.kinds, &self.findings, &self.examples, &self.causes, &self.scores, &self.unpriced]
    }

    pub fn map<U>(&self, change: impl Fn(&T) -> U) -> RollupTables<U> {
        RollupTables {
            runs: change(&self.runs),
            kinds: change(&self.kinds),
            findings: change(&self.findings),
            examples: change(&self.examples),
            causes: change(&self.causes),
            scores: change(&self.scores),
            unpriced: change(&self.unpriced),
        }
    }

    pub fn try_map<U>(&self, change: impl Fn(&T) -> Result<U>) -> Result<RollupTables<U>> {
        let RollupTables { runs, kinds, findings, examples, causes, scores, unpriced } = self.map(change);
        Ok(RollupTables {
            runs: runs?,
            kinds: kinds?,
            findings: findings?,
            examples: examples?,
            causes: causes?,
            scores: scores?,
            unpriced: unpriced?,
        })
    }
}

impl RollupTables {
    /// With their columns, and no rows.
    pub fn empty() -> Result<Self> {
        RollupRows::default().to_tables()
    }

    /// All the rows of these rollups.
    pub fn stack(mut rollups: Vec<Self>) -> Result<Self> {
        if rollups.is_empty() {
            rollups.push(Self::empty()?);
        }
        let stacked = |table: fn(&Self) -> &DataFrame| stack(rollups.iter().map(table).cloned());
        Ok(Self {
            runs: stacked(|rollup| &rollup.runs)?,
            kinds: stacked(|rollup| &rollup.kinds)?,
            findings: stacked(|rollup| &rollup.findings)?,
            examples: stacked(|rollup| &rollup.examples)?,
            causes: stacked(|rollup| &rollup.causes)?,
            scores: stacked(|rollup| &rollup.scores)?,
            unpriced: stacked(|rollup| &rollup.unpriced)?,
        })
    }

    /// Only the rows that were made from the wanted parts.
    pub fn of_parts(&self, is_wanted: impl Fn(u64) -> bool) -> Result<Self> {
        self.try_map(|table| rows_of_parts(table, &is_wanted))
    }
}
