//! Exported runs under the reader's `[scores]` and `where` rules, which need nothing but what an export holds.

use anyhow::Result;

use crate::detect::{Detectors, Kind, Norms, OUTCOME_KIND};
use crate::tables::context::apply_queries;
use crate::tables::schema::RunTables;
use crate::tables::summary::Summary;

/// A rule that the exporter had too keeps its hits, since the attributes that it reads may not have been exported.
pub fn apply_settings(
    mut runs: Vec<Summary>,
    exported_kinds: &[Option<Kind>],
    detectors: &Detectors,
) -> Result<Vec<Summary>> {
    for run in runs.iter_mut().filter(|run| run.totals.passed.is_none() || run.totals.outcome_is_evaluated) {
        if let Some(passed) = detectors.scores.outcome(run.totals.scores.iter()) {
            set_outcome(run, passed, detectors);
        }
    }
    let is_new_query = |kind: Kind| {
        !exported_kinds.contains(&Some(kind)) && !detectors.reads_the_run(&detectors.about(kind).name)
    };
    if !detectors.rules().any(|(kind, _)| is_new_query(kind)) {
        return Ok(runs);
    }
    let mut tables = RunTables::of(&Vec::from_iter(&runs), detectors)?;
    apply_queries(&mut tables, detectors, is_new_query)?;
    tables.summaries(detectors)
}

fn set_outcome(run: &mut Summary, passed: bool, detectors: &Detectors) {
    run.totals.passed = Some(passed);
    let Some(kind) = detectors.kind_named(OUTCOME_KIND) else { return };
    let hits = detectors.inspect_against_norms(&Norms::default(), &run.totals).hits;
    run.hits.retain(|hit| hit.kind != kind);
    run.hits.extend(hits.into_iter().filter(|hit| hit.kind == kind));
    run.eligible.insert(kind);
}
