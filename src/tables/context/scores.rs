//! Joining the posted scores to their runs, and the outcome that a declared score gives.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::DataFrame;
use siphasher::sip::SipHasher13;

use crate::detect::Detectors;
use crate::score::{Score, ScoreTarget, standing_scores};
use crate::store::{TraceId, TraceKey};
use crate::tables::columns::{Row, column_of, values_of};
use crate::tables::fields::texts_by_run;
use crate::tables::schema::{RunTables, ScoreRow, cuts_by_run};
use crate::text::Name;

/// The columns of `runs` by which a score can name a run.
pub const SCORE_TARGET_COLUMNS: [&str; 7] =
    ["run", "run_key", "run_name", "cut", "trace_id", "other_trace_ids", "conversation_id"];

/// The scores that came apart from the spans.
#[derive(Default)]
pub struct PostedScores {
    /// In order of their arrival. The maps hold positions in it.
    scores: Vec<Score>,
    by_run_id: HashMap<Name, Vec<usize>>,
    by_trace_id: HashMap<Name, Vec<usize>>,
    by_conversation_id: HashMap<Name, Vec<usize>>,
    /// Those whose id may be that of a part of a trace, by that trace's key.
    by_whole_trace: HashMap<TraceKey, Vec<usize>>,
}

/// Positions in [`PostedScores::scores`].
#[derive(Default)]
struct OfRun {
    own: Vec<usize>,
    of_conversation: Vec<usize>,
}

impl PostedScores {
    pub fn new(scores: Vec<(ScoreTarget, Score)>) -> Self {
        let mut posted = Self::default();
        for (position, (target, score)) in scores.into_iter().enumerate() {
            if let ScoreTarget::RunId(id) | ScoreTarget::TraceId(id) = &target
                && let Some(id) = TraceId::from_hex(id)
            {
                posted.by_whole_trace.entry(id.last_bytes()).or_default().push(position);
            }
            let positions = match target {
                ScoreTarget::RunId(id) => posted.by_run_id.entry(id),
                ScoreTarget::TraceId(id) => posted.by_trace_id.entry(id),
                ScoreTarget::ConversationId(id) => posted.by_conversation_id.entry(id),
            };
            positions.or_default().push(position);
            posted.scores.push(score);
        }
        posted
    }

    pub fn is_empty(&self) -> bool {
        self.scores.is_empty()
    }

    /// Changes when any of these runs gains or loses a posted score. `None` if they have none.
    pub fn digest_for(&self, runs: &DataFrame) -> Result<Option<u64>> {
        let by_run = self.by_run(runs)?;
        let mut digest = SipHasher13::new();
        for (run, scores) in &by_run {
            (run, self.at(&scores.own), self.at(&scores.of_conversation)).hash(&mut digest);
        }
        Ok((!by_run.is_empty()).then(|| digest.finish()))
    }

    /// Leaves in `scores` the ones that stand, of those that the spans carried and those that were posted.
    pub(super) fn apply(&self, tables: &mut RunTables, detectors: &Detectors) -> Result<()> {
        let mut posted = self.by_run(&tables.runs)?;
        if posted.is_empty() && tables.scores.height() == 0 {
            return Ok(());
        }
        let carried_rows = ScoreRow::from_frame(&tables.scores)?;
        let mut carried = HashMap::<u32, Vec<&Score>>::default();
        for row in &carried_rows {
            carried.entry(row.run).or_default().push(&row.score);
            posted.entry(row.run).or_default();
        }
        let mut rows = Vec::new();
        for (run, scores) in posted {
            let mut own = carried.remove(&run).unwrap_or_default();
            own.extend(self.at(&scores.own));
            let standing = standing_scores(own, self.at(&scores.of_conversation));
            rows.extend(standing.into_iter().map(|score| ScoreRow::of(run, score, detectors)));
        }
        tables.scores = ScoreRow::to_frame(&rows)?;
        set_outcomes(&mut tables.runs, &rows, detectors)
    }

    fn at(&self, positions: &[usize]) -> Vec<&Score> {
        positions.iter().map(|position| &self.scores[*position]).collect()
    }

    fn by_run(&self, runs: &DataFrame) -> Result<BTreeMap<u32, OfRun>> {
        let mut by_run = BTreeMap::<u32, OfRun>::new();
        if self.is_empty() {
            return Ok(by_run);
        }
        let mut add_own = |run: u32, positions: Option<&Vec<usize>>| {
            if let Some(positions) = positions {
                by_run.entry(run).or_default().own.extend(positions);
            }
        };
        for (run, id) in texts_by_run(runs, "run_name")? {
            add_own(run, self.by_run_id.get(id));
        }
        for (run, ids) in texts_by_run(runs, "trace_id")?.chain(texts_by_run(runs, "other_trace_ids")?) {
            for id in ids.split(' ') {
                // As in `show`, each of its trace ids also serves as a run's id.
                add_own(run, self.by_trace_id.get(id));
                add_own(run, self.by_run_id.get(id));
            }
        }
        // Once the other requests of its trace are deleted, a run goes by the trace's id again.
        if !self.by_whole_trace.is_empty() {
            let uncut = runs.filter_seq(&runs.column("cut")?.is_null())?;
            for (run, key) in values_of(&uncut, "run")?.into_iter().zip(values_of(&uncut, "run_key")?) {
                add_own(run, self.by_whole_trace.get(&key));
            }
        }
        for (run, cut) in cuts_by_run(runs)? {
            for id in cut.sent_trace_ids.iter().map(ToString::to_string) {
                let named = [&self.by_trace_id, &self.by_run_id].map(|by_id| by_id.get(id.as_str()));
                let meant =
                    named.into_iter().flatten().flatten().filter(|at| cut.is_meant_by(&self.scores[**at]));
                let meant: Vec<usize> = meant.copied().collect();
                add_own(run, Some(&meant).filter(|meant| !meant.is_empty()));
            }
        }
        for (run, id) in texts_by_run(runs, "conversation_id")? {
            if let Some(positions) = self.by_conversation_id.get(id) {
                by_run.entry(run).or_default().of_conversation.extend(positions);
            }
        }
        for scores in by_run.values_mut() {
            scores.own.sort_unstable();
            scores.own.dedup();
        }
        Ok(by_run)
    }
}

/// An outcome that a span states goes before the declared scores, and those before evaluations. `scores` are in order
/// of their run.
fn set_outcomes(runs: &mut DataFrame, scores: &[ScoreRow], detectors: &Detectors) -> Result<()> {
    if detectors.scores.0.is_empty() {
        return Ok(());
    }
    let mut passed = values_of::<Option<bool>>(runs, "passed")?;
    let mut is_evaluated = values_of::<bool>(runs, "outcome_is_evaluated")?;
    for of_run in scores.chunk_by(|a, b| a.run == b.run) {
        let run = of_run[0].run as usize;
        if passed[run].is_none() || is_evaluated[run] {
            passed[run] = detectors.scores.outcome(of_run.iter().map(|row| &row.score)).or(passed[run]);
            is_evaluated[run] = passed[run].is_some();
        }
    }
    runs.with_column(column_of("passed", passed.into_iter()))?;
    runs.with_column(column_of("outcome_is_evaluated", is_evaluated.into_iter()))?;
    Ok(())
}
