//! The hits that come from comparing a run with the other runs of its task.
//!
//! One new run can change the hits of its task in every part. So the tables keep them as one list, which
//! `cache/compare_tasks.rs` makes.

use anyhow::Result;
use foldhash::HashMap;

use super::norms::NORM_COLUMNS;
use crate::detect::{Detectors, Hit, Kind, whole_run};
use crate::run::Totals;
use crate::store::TraceKey;
use crate::tables::columns::{FieldColumns, Row, column_of, columns, values_of};
use crate::tables::schema::{HitRow, RunTables, kind_column};
use crate::text::Name;

/// A hit, or that a run is eligible for a kind and has none.
#[derive(Default, Clone, PartialEq)]
pub struct TaskHitRow {
    pub part: u64,
    pub run_key: TraceKey,
    pub kind: u32,
    pub is_hit: bool,
    pub subject: Option<Name>,
}

columns!(TaskHitRow {
    "part" => part,
    "run_key" => run_key,
    "kind" => kind,
    "is_hit" => is_hit,
    "subject" => subject,
});

/// In order of the runs' keys.
#[derive(Default)]
pub struct TaskHits(pub Vec<TaskHitRow>);

impl TaskHits {
    pub(super) fn apply(&self, tables: &mut RunTables, detectors: &Detectors) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let keys = values_of::<TraceKey>(&tables.runs, "run_key")?;
        let mut occurrences = HashMap::<Kind, Vec<Option<u32>>>::default();
        let mut hits = Vec::new();
        for (run, key) in keys.iter().enumerate() {
            let from_first = &self.0[self.0.partition_point(|row| row.run_key < *key)..];
            for row in from_first.iter().take_while(|row| row.run_key == *key) {
                let of_kind = occurrences.entry(Kind(row.kind)).or_insert_with(|| vec![None; keys.len()]);
                *of_kind[run].get_or_insert(0) += u32::from(row.is_hit);
                hits.extend(row.is_hit.then_some((run, row)));
            }
        }
        for (kind, occurrences) in occurrences {
            tables
                .runs
                .with_column(column_of(&kind_column(&detectors.about(kind).name), occurrences.into_iter()))?;
        }
        if !hits.is_empty() {
            let totals = Totals::from_columns(&tables.runs, NORM_COLUMNS)?;
            let hit_row = |(run, row): (usize, &TaskHitRow)| {
                let hit = Hit::of(Kind(row.kind), whole_run(row.subject.clone(), &totals[run]));
                HitRow::of(run as u32, &totals[run].agent, &hit, detectors)
            };
            tables
                .hits
                .vstack_mut_owned(HitRow::to_frame(&Vec::from_iter(hits.into_iter().map(hit_row)))?)?;
        }
        Ok(())
    }
}
