//! Each agent's norms, and the hits that depend on them.
//!
//! Norms come from other runs, so the tables do not hold those hits: one new run could change them in every part.
//! They are added whenever runs are read.

use std::collections::BTreeMap;

use anyhow::Result;
use polars::prelude::{DataFrame, SortMultipleOptions};
use serde::{Deserialize, Serialize};

use crate::detect::{Detectors, Inspection, Kind, NormInputs, Norms};
use crate::run::Totals;
use crate::tables::columns::{FieldColumns, Row, column_of, values_of};
use crate::tables::schema::{HitRow, RunTables, kind_column};
use crate::tables::version_order::{VersionActivity, began_ns};
use crate::text::Name;

/// The columns of `runs` that norms are taken from, and that the detectors which use norms or the outcome read.
pub const NORM_COLUMNS: &[&str] = &[
    "agent",
    "state",
    "paused",
    "passed",
    "needs_no_tool",
    "cost",
    "llm_calls",
    "tool_calls",
    "input_tokens",
    "output_tokens",
    "peak_input_tokens",
    "duration_ms",
    "shows_content",
    "has_text_error",
    "has_unknown_language",
];

/// Runs become `Totals` in batches of this size. A batch is filled column by column, so it should fit in the
/// processor's cache.
const RUNS_AT_ONCE: usize = 1_024;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentNorms(BTreeMap<Name, Norms>);

impl AgentNorms {
    /// `sample` has the columns of [`NORM_COLUMNS`], `harness_version` and `start_ns`.
    pub fn of(sample: &DataFrame) -> Result<Self> {
        let sorted = sample.sort(["agent", "harness_version", "start_ns"], SortMultipleOptions::default())?;
        let runs = Totals::from_columns(&sorted, &[NORM_COLUMNS, &["harness_version", "start_ns"]].concat())?;
        let agents = runs.chunk_by(|a, b| a.agent == b.agent);
        Ok(Self(agents.map(|runs| (runs[0].agent.clone(), norms_of_agent(runs))).collect()))
    }

    /// Whether the agent's runs are judged differently under the other norms.
    pub fn differs_for(&self, agent: &str, other: &Self) -> bool {
        self.0.get(agent) != other.0.get(agent)
    }

    /// What [`Self::apply_to_tables`] must do to each run, from all of its fields.
    #[cfg(test)]
    pub fn apply(&self, run: &mut crate::tables::summary::Summary, detectors: &Detectors) {
        let none = Norms::default();
        let norms = self.0.get(&run.totals.agent).unwrap_or(&none);
        let inspection = detectors.inspect_against_norms(norms, &run.totals);
        run.hits.extend(inspection.hits);
        for kind in inspection.eligible.iter() {
            run.eligible.insert(kind);
        }
        for kind in detectors.kinds_hidden_in(norms, &run.totals) {
            if !run.hits.iter().any(|hit| hit.kind == kind) {
                run.eligible.remove(kind);
            }
        }
    }

    /// To one part's `runs` and `hits`.
    pub fn apply_to_tables(&self, tables: &mut RunTables, detectors: &Detectors) -> Result<()> {
        let none = Norms::default();
        let mut columns = KindColumns { runs: &tables.runs, detectors, changed: BTreeMap::new() };
        let mut hits = Vec::new();
        let norm_columns = tables.runs.select(NORM_COLUMNS.iter().copied())?;
        for first_row in (0..tables.runs.height()).step_by(RUNS_AT_ONCE) {
            let batch = norm_columns.slice(first_row as i64, RUNS_AT_ONCE);
            for (row, totals) in (first_row..).zip(&Totals::from_columns(&batch, NORM_COLUMNS)?) {
                let norms = self.0.get(&totals.agent).unwrap_or(&none);
                let inspection = detectors.inspect_against_norms(norms, totals);
                columns.record(row, &inspection, detectors.kinds_hidden_in(norms, totals))?;
                for hit in &inspection.hits {
                    hits.push(HitRow::of(row as u32, &totals.agent, hit, detectors));
                }
            }
        }
        for (kind, occurrences) in columns.changed {
            tables
                .runs
                .with_column(column_of(&kind_column(&detectors.about(kind).name), occurrences.into_iter()))?;
        }
        tables.hits.vstack_mut_owned(HitRow::to_frame(&hits)?)?;
        Ok(())
    }
}

/// Copies of those `finding:` columns that are being changed.
struct KindColumns<'a> {
    runs: &'a DataFrame,
    detectors: &'a Detectors,
    changed: BTreeMap<Kind, Vec<Option<u32>>>,
}

impl KindColumns<'_> {
    /// Sets one run's occurrences. For a kind that its traces could hide, a count of 0 becomes unknown.
    fn record(&mut self, row: usize, inspection: &Inspection, hidden_kinds: Vec<Kind>) -> Result<()> {
        for kind in inspection.eligible.iter() {
            let of_kind = inspection.hits.iter().filter(|hit| hit.kind == kind);
            self.of(kind)?[row] = Some(of_kind.map(|hit| hit.occurrences()).sum());
        }
        for kind in hidden_kinds {
            let occurrences = &mut self.of(kind)?[row];
            if *occurrences == Some(0) {
                *occurrences = None;
            }
        }
        Ok(())
    }

    fn of(&mut self, kind: Kind) -> Result<&mut Vec<Option<u32>>> {
        use std::collections::btree_map::Entry;
        Ok(match self.changed.entry(kind) {
            Entry::Occupied(copy) => copy.into_mut(),
            Entry::Vacant(slot) => {
                slot.insert(values_of(self.runs, &kind_column(&self.detectors.about(kind).name))?)
            }
        })
    }
}

/// `runs` are in order of version.
fn norms_of_agent(runs: &[Totals]) -> Norms {
    let activity =
        |run: &Totals| VersionActivity { first_start_ns: run.start_ns, last_start_ns: run.start_ns, runs: 1 };
    let mut versions: Vec<&[Totals]> = runs.chunk_by(|a, b| a.harness_version == b.harness_version).collect();
    versions.sort_by_cached_key(|runs| began_ns(runs.iter().map(activity).collect()));
    let mut inputs = Vec::new();
    let mut version_ends = Vec::new();
    for runs in versions {
        inputs.extend(runs.iter().filter_map(NormInputs::of));
        version_ends.push(inputs.len());
    }
    Norms::across_versions(&inputs, version_ends.into_iter())
}
