//! The columns of `hits` that tell causes from symptoms.
//!
//! ```text
//! finding_id   kind                explained_by   causes   harms
//! a            tool-error          null                    b c
//! b            unrecovered-error   a              a        b c
//! c            gave-up             a              a b      c
//! ```
//!
//! `causes` is the whole chain, since a cause may turn out to be muted or too rare to list, and the next one then takes
//! its place. `harms` are the hits of class failure among the hit itself and all that it explains. A run that passed
//! usually has none; [`Pass`] has the exception.

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::DataFrame;

use super::columns::{text_column, values_of};
use super::schema::RunTables;
use crate::detect::{Class, Detectors, Stage, StagedHit, direct_causes};

/// A row of `hits`.
struct HitInRun<'a> {
    row: usize,
    run: u32,
    finding_id: &'a str,
    hit: StagedHit<'a>,
}

impl RunTables {
    /// It needs `hit_steps`, the column `outcome_is_evaluated`, and the hits that the context adds.
    pub fn add_causes(&mut self, detectors: &Detectors) -> Result<()> {
        let steps = values_of::<u32>(&self.hit_steps, "step")?;
        let mut hits = hits_in(&self.hits, &steps, detectors)?;
        hits.sort_unstable_by_key(|hit| (hit.run, hit.hit.stage, hit.finding_id));
        let passes = passes_in(&self.runs)?;

        let mut causes = vec![String::new(); hits.len()];
        let mut harms = vec![String::new(); hits.len()];
        for of_run in hits.chunk_by(|a, b| a.run == b.run) {
            let direct_causes = direct_causes(&Vec::from_iter(of_run.iter().map(|hit| hit.hit)));
            let ended_badly = || of_run.iter().any(|hit| matches!(hit.hit.kind, "gave-up" | "run-failed"));
            let is_unharmed = match passes.get(&of_run[0].run) {
                Some(Pass::Stated) => true,
                Some(Pass::Evaluated) => !ended_badly(),
                None => false,
            };
            for (position, hit) in of_run.iter().enumerate() {
                if let Some(cause) = direct_causes[position].map(|cause| &of_run[cause]) {
                    causes[hit.row] = causes[cause.row].clone();
                    push_id(&mut causes[hit.row], cause.finding_id);
                }
                if hit.hit.class == Class::Failure && !is_unharmed {
                    for link in std::iter::successors(Some(position), |link| direct_causes[*link]) {
                        push_id(&mut harms[of_run[link].row], hit.finding_id);
                    }
                }
            }
        }
        let as_column = |name, lists: &[String]| {
            text_column(name, &Vec::from_iter(lists.iter().map(|list| Some(list.as_str()))))
        };
        let first_causes = Vec::from_iter(causes.iter().map(|chain| chain.split_ascii_whitespace().next()));
        let columns = [
            text_column("explained_by", &first_causes),
            as_column("causes", &causes),
            as_column("harms", &harms),
        ];
        self.hits = self.hits.hstack(&columns)?;
        Ok(())
    }
}

/// Who says that a run passed. A check that the trace states outranks every hit. Feedback or an evaluation outranks all
/// but giving up and a crash, since a polite user may give a thumb up all the same.
enum Pass {
    Stated,
    Evaluated,
}

fn passes_in(runs: &DataFrame) -> Result<HashMap<u32, Pass>> {
    let outcomes =
        runs.column("passed")?.bool()?.iter().zip(runs.column("outcome_is_evaluated")?.bool()?.iter());
    let passed = runs
        .column("run")?
        .u32()?
        .into_no_null_iter()
        .zip(outcomes)
        .filter(|(_, (passed, _))| *passed == Some(true));
    Ok(passed
        .map(|(run, (_, is_evaluated))| {
            (run, if is_evaluated == Some(true) { Pass::Evaluated } else { Pass::Stated })
        })
        .collect())
}

fn push_id(list: &mut String, id: &str) {
    if !list.is_empty() {
        list.push(' ');
    }
    list.push_str(id);
}

/// `steps` are those of all the hits, in the hits' order.
fn hits_in<'a>(
    hits: &'a DataFrame,
    mut steps: &'a [u32],
    detectors: &Detectors,
) -> Result<Vec<HitInRun<'a>>> {
    let kinds: HashMap<&str, (Class, Stage)> = detectors
        .kinds()
        .iter()
        .map(|kind| (kind.name.as_str(), (kind.class, detectors.stage_of(&kind.name))))
        .collect();
    let names =
        hits.column("finding_id")?.str()?.iter().flatten().zip(hits.column("kind")?.str()?.iter().flatten());
    let numbers = values_of::<u32>(hits, "run")?.into_iter().zip(values_of::<u32>(hits, "steps")?);
    let mut rows = Vec::with_capacity(hits.height());
    for (row, ((finding_id, kind), (run, step_count))) in names.zip(numbers).enumerate() {
        let steps = steps.split_off(..step_count as usize).unwrap_or_default();
        // An export may hold the hits of a rule that the settings no longer have.
        let (class, stage) = kinds.get(kind).copied().unwrap_or((Class::Risk, Stage::Apart));
        rows.push(HitInRun { row, run, finding_id, hit: StagedHit { kind, class, stage, steps } });
    }
    Ok(rows)
}
