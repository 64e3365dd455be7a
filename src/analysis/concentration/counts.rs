//! Counting the runs that show a finding.

use super::traits::Trait;
use super::units::Population;

/// Some runs, and how many of them show the finding.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counts {
    pub hits: u64,
    pub runs: u64,
}

impl Counts {
    pub(super) fn of(population: Population) -> Self {
        Self { hits: population.hits.len() as u64, runs: population.runs.len() as u64 }
    }

    /// Those that have the trait, and the others.
    pub(super) fn split(population: Population, which: Trait) -> (Self, Self) {
        let [hits, runs] =
            [population.hits, population.runs].map(|runs| which.select(population.all, runs).len() as u64);
        let with = Self { hits, runs };
        (with, Self::of(population).less(with))
    }

    pub(super) fn less(self, part: Self) -> Self {
        Self { hits: self.hits - part.hits, runs: self.runs - part.runs }
    }

    pub fn rate(self) -> f64 {
        self.hits as f64 / self.runs.max(1) as f64
    }

    pub(super) fn clean_runs(self) -> u64 {
        self.runs - self.hits
    }
}
