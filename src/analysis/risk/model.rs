//! One fit for each of five folds, and a run's risk from them.
//!
//! A run with an outcome is scored by the fit that never saw its unit, so listed risks are as good as the stated AUC
//! and no better. A run without one is scored by the mean of the five.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::known_runs::KnownRun;
use super::logistic::{Example, SparseRow, Weights, associations, column_means};
use super::traits::{ObservedRun, Trait};

const FOLDS: usize = 5;
/// A trait of fewer units could only tell those units from the rest.
const FEWEST_UNITS_WITH_TRAIT: usize = 3;
/// The commonest are kept.
const MOST_TRAITS: usize = 5_000;

pub struct Model<'a> {
    /// One for each column.
    pub traits: Vec<Trait<'a>>,
    columns: HashMap<Trait<'a>, u32>,
    fold_of_unit: HashMap<u64, usize>,
    /// Each was fitted without that fold.
    by_fold: Vec<Weights>,
    of_all_folds: Weights,
    /// Of each column in the runs that it learned from.
    pub means: Vec<f64>,
    /// See [`associations`].
    pub associations: Vec<f64>,
    /// The log odds of each of those runs, by the fit that did not see it.
    pub held_out_scores: Vec<f64>,
}

impl<'a> Model<'a> {
    /// `runs` have outcomes, and are in order of their unit.
    pub fn fit(runs: &[&ObservedRun<'a>], is_wanted: fn(Trait) -> bool) -> Result<Self> {
        let traits = common_traits(runs, is_wanted);
        let columns: HashMap<Trait, u32> = traits.iter().copied().zip(0..).collect();
        let example = |run: &&ObservedRun<'a>| Example {
            row: row_of(run, &columns),
            failed: run.known.failed() == Some(true),
            unit: run.known.unit,
        };
        let examples: Vec<Example> = runs.par_iter().map(example).collect();
        // Units are hashes, so dealing them out in their order is a shuffle.
        let units = examples.chunk_by(|a, b| a.unit == b.unit).map(|unit| unit[0].unit);
        let fold_of_unit: HashMap<u64, usize> = units.zip((0..FOLDS).cycle()).collect();

        let expected: Vec<f64> = traits.iter().map(|own| own.expected_weight()).collect();
        let fit_without = |fold: usize| {
            let others = examples.iter().filter(|example| fold_of_unit[&example.unit] != fold);
            Weights::fit(&Vec::from_iter(others), &expected)
        };
        let by_fold: Vec<Weights> = (0..FOLDS).into_par_iter().map(fit_without).collect::<Result<_>>()?;
        let held_out = |example: &Example| by_fold[fold_of_unit[&example.unit]].log_odds(&example.row);
        let all = Vec::from_iter(&examples);
        Ok(Self {
            held_out_scores: examples.iter().map(held_out).collect(),
            means: column_means(&all, traits.len()),
            associations: associations(&all, traits.len()),
            of_all_folds: Weights::mean(&by_fold),
            traits,
            columns,
            fold_of_unit,
            by_fold,
        })
    }

    pub fn row_of(&self, run: &ObservedRun<'a>) -> SparseRow {
        row_of(run, &self.columns)
    }

    pub fn weights_for(&self, run: &KnownRun) -> &Weights {
        match self.fold_of_unit.get(&run.unit) {
            Some(fold) if run.failed().is_some() => &self.by_fold[*fold],
            _ => &self.of_all_folds,
        }
    }
}

/// In rising order of the columns.
fn row_of<'a>(run: &ObservedRun<'a>, columns: &HashMap<Trait<'a>, u32>) -> SparseRow {
    const USUAL_TRAITS: usize = 128;
    let mut row = Vec::with_capacity(USUAL_TRAITS.min(columns.len()));
    run.each_trait(|own, value| row.extend(columns.get(&own).map(|column| (*column, value))));
    row.sort_unstable_by_key(|(column, _)| *column);
    row.dedup_by_key(|(column, _)| *column);
    row
}

/// The outcomes play no part in the choice, so it can be made once for all folds.
fn common_traits<'a>(runs: &[&ObservedRun<'a>], is_wanted: fn(Trait) -> bool) -> Vec<Trait<'a>> {
    struct Seen {
        /// Among the traits, which settles ties in a way that no hash map's order can change.
        position: usize,
        units: usize,
        latest_unit: u64,
    }
    let mut seen = HashMap::<Trait, Seen>::default();
    for run in runs {
        let unit = run.known.unit;
        run.each_trait(|own, _| {
            if is_wanted(own) {
                let position = seen.len();
                let so_far = seen.entry(own).or_insert(Seen { position, units: 1, latest_unit: unit });
                so_far.units += usize::from(so_far.latest_unit != unit);
                so_far.latest_unit = unit;
            }
        });
    }
    let mut common: Vec<_> =
        seen.into_iter().filter(|(_, seen)| seen.units >= FEWEST_UNITS_WITH_TRAIT).collect();
    common.sort_unstable_by_key(|(_, seen)| (Reverse(seen.units), seen.position));
    common.into_iter().take(MOST_TRAITS).map(|(own, _)| own).collect()
}
