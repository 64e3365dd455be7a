//! The steps of this module, put together.

use std::sync::Arc;

use anyhow::Result;

use super::follow_ups::FollowUps;
use super::norms::AgentNorms;
use super::rules::apply_queries;
use super::scores::{PostedScores, SCORE_TARGET_COLUMNS};
use super::task_hits::TaskHits;
use crate::detect::Detectors;
use crate::tables::schema::RunTables;
use crate::tables::summary::Summary;
use crate::tables::wanted::Wanted;

pub struct RunContext {
    pub scores: Arc<PostedScores>,
    pub norms: AgentNorms,
    pub follow_ups: FollowUps,
    pub task_hits: TaskHits,
}

impl RunContext {
    /// Adds what [`Self::apply`] reads, besides the columns that are always loaded.
    pub fn add_needs(&self, wanted: &mut Wanted, detectors: &Detectors) {
        if !self.scores.is_empty() {
            wanted.add_columns(&SCORE_TARGET_COLUMNS);
        }
        if !detectors.scores.0.is_empty() {
            wanted.add_columns(&["outcome_is_evaluated"]);
        }
        for query in detectors.rules().filter_map(|(_, rule)| rule.query.as_ref()) {
            for field in query.fields() {
                wanted.add_field(field);
            }
        }
    }

    /// To all the rows of one part.
    pub fn apply(&self, tables: &mut RunTables, detectors: &Detectors) -> Result<()> {
        self.scores.apply(tables, detectors)?;
        self.norms.apply_to_tables(tables, detectors)?;
        self.follow_ups.apply(tables)?;
        self.task_hits.apply(tables, detectors)?;
        apply_queries(tables, detectors, |_| true)
    }

    pub fn apply_to_runs(&self, runs: &[Summary], detectors: &Detectors) -> Result<Vec<Summary>> {
        let mut tables = RunTables::of(&Vec::from_iter(runs), detectors)?;
        self.apply(&mut tables, detectors)?;
        tables.summaries(detectors)
    }
}
