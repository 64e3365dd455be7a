//! Which findings fired on the same step of a run.
//!
//! ```text
//! run 7   step 2: tool-error, call-loop      gives   run 7: tool-error with call-loop
//!         step 3: tool-error, call-loop              run 7: call-loop with tool-error
//!         step 5: tool-error
//! ```
//!
//! A step with four hits joins to sixteen rows, so in an outage a join of all runs at once would take gigabytes.

use anyhow::Result;
use polars::prelude::*;

use crate::tables::columns::{stack, values_of};

const ROWS_JOINED_AT_ONCE: usize = 50_000;

/// Distinct rows of `run`, `finding_id` and `other_id`, where the two findings are of different kinds.
pub fn overlapping_findings(hit_steps: &DataFrame) -> Result<DataFrame> {
    let slices = slices_of_whole_runs(hit_steps, ROWS_JOINED_AT_ONCE)?;
    stack(slices.into_iter().map(pairs_in).collect::<Result<Vec<_>>>()?)
}

/// Each but the last has at least `rows` rows. There is always one, even if it is empty.
fn slices_of_whole_runs(table: &DataFrame, rows: usize) -> Result<Vec<DataFrame>> {
    let mut rest = table.sort(["run"], SortMultipleOptions::default())?;
    let runs = values_of::<u32>(&rest, "run")?;
    let mut slices = Vec::new();
    let mut slice_rows = 0;
    for of_run in runs.chunk_by(|a, b| a == b) {
        if slice_rows >= rows {
            let (slice, after) = rest.split_at(slice_rows as i64);
            slices.push(slice);
            rest = after;
            slice_rows = 0;
        }
        slice_rows += of_run.len();
    }
    slices.push(rest);
    Ok(slices)
}

fn pairs_in(hit_steps: DataFrame) -> Result<DataFrame> {
    let same_step = [col("run"), col("step")];
    let others = hit_steps.clone().lazy().select([
        col("run"),
        col("step"),
        col("finding_id").alias("other_id"),
        col("kind").alias("other_kind"),
    ]);
    let pairs = hit_steps
        .lazy()
        .join(others, same_step.clone(), same_step, JoinArgs::new(JoinType::Inner))
        .filter(col("kind").neq(col("other_kind")))
        .select([col("run"), col("finding_id"), col("other_id")]);
    Ok(pairs.unique(None, UniqueKeepStrategy::Any).collect()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_run_lies_in_two_slices() {
        let table = df!("run" => [3_u32, 1, 2, 2, 1, 2, 4, 5]).unwrap();
        let slices = slices_of_whole_runs(&table, 2).unwrap();
        let runs: Vec<Vec<u32>> = slices.iter().map(|slice| values_of(slice, "run").unwrap()).collect();
        assert_eq!(runs, [vec![1, 1], vec![2, 2, 2], vec![3, 4], vec![5]]);
    }
}
