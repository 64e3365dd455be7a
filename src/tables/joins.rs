//! Joins between `runs` and the tables that belong to it.

use anyhow::Result;
use polars::prelude::*;

/// Joins on one column, and keeps the order of the left rows.
pub fn join_in_order(left: LazyFrame, right: LazyFrame, how: JoinType, column: &str) -> LazyFrame {
    let joined =
        left.with_row_index("left_row", None).join(right, [col(column)], [col(column)], JoinArgs::new(how));
    joined.sort(["left_row"], Default::default()).drop(cols(["left_row"]))
}

/// The rows of `table` whose `run` is also in `runs`.
///
/// Runs are numbered densely from 0, so a list of flags answers this several times faster than a hash join.
pub fn rows_of_runs(table: &DataFrame, runs: &DataFrame) -> Result<DataFrame> {
    let wanted = runs.column("run")?.u32()?;
    let mut is_wanted = vec![false; wanted.max().map_or(0, |last| last as usize + 1)];
    for run in wanted.into_no_null_iter() {
        is_wanted[run as usize] = true;
    }
    let rows = table.column("run")?.u32()?.into_no_null_iter();
    let keep = BooleanChunked::from_iter_values(
        "keep".into(),
        rows.map(|run| is_wanted.get(run as usize) == Some(&true)),
    );
    Ok(table.filter(&keep)?)
}
