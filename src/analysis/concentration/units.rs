//! The runs that could have shown a finding, and a sample of their conversations for the tests.

use foldhash::HashSet;

use super::runs::{ExaminedRuns, RunIndex};

/// The tests look at about this many runs with the finding, and this many without. More would only find differences
/// too small to report.
const MOST_CASE_RUNS: usize = 400;
const MOST_CONTROL_RUNS: usize = 2_000;

/// Both lists are of one agent, and in order of time.
#[derive(Clone, Copy)]
pub struct Population<'a> {
    pub all: &'a ExaminedRuns<'a>,
    pub runs: &'a [RunIndex],
    /// Those of `runs` that show the finding.
    pub hits: &'a [RunIndex],
}

/// A conversation, or a run outside any. It is a case if any of its runs shows the finding.
pub struct Unit {
    /// One of its runs stands for it; for a case, one that shows the finding.
    pub run: RunIndex,
    pub start_ns: u64,
    pub is_case: bool,
}

impl<'a> Population<'a> {
    pub fn start_ns(&self, run: RunIndex) -> u64 {
        self.all.start_ns[run]
    }

    /// Those that started at `since_ns` or later, and before `until_ns`.
    pub fn between(&self, since_ns: u64, until_ns: u64) -> Self {
        let within = |runs: &'a [RunIndex]| {
            let from = &runs[runs.partition_point(|run| self.start_ns(*run) < since_ns)..];
            &from[..from.partition_point(|run| self.start_ns(*run) < until_ns)]
        };
        Self { runs: within(self.runs), hits: within(self.hits), ..*self }
    }

    /// In order of time. Cases and controls are sampled apart, so that a rare finding keeps all its cases. That changes
    /// no odds ratio.
    pub fn sample_units(&self) -> Vec<Unit> {
        let cases = self.one_run_of_each_unit(self.hits, last_unit(MOST_CASE_RUNS, self.hits.len()));
        let last_control = last_unit(MOST_CONTROL_RUNS, self.runs.len() - self.hits.len());
        let with_hit = self.hits.iter().map(|run| self.all.units[*run]);
        let with_hit: HashSet<u64> = with_hit.filter(|unit| *unit <= last_control).collect();
        let controls = self.one_run_of_each_unit(self.runs, last_control);
        let controls = controls.filter(|run| !with_hit.contains(&self.all.units[*run]));

        let unit = |run, is_case| Unit { run, start_ns: self.start_ns(run), is_case };
        let mut units =
            Vec::from_iter(cases.map(|run| unit(run, true)).chain(controls.map(|run| unit(run, false))));
        units.sort_unstable_by_key(|unit| unit.run);
        units
    }

    /// Of the units up to `last_unit`. Keys are hashes, so the least is a random choice, and the same one each time.
    fn one_run_of_each_unit(
        &self,
        runs: &[RunIndex],
        last_unit: u64,
    ) -> impl Iterator<Item = RunIndex> + use<> {
        let sampled = runs.iter().filter(|run| self.all.units[**run] <= last_unit);
        let mut sample = Vec::from_iter(sampled.map(|run| (self.all.units[*run], self.all.keys[*run], *run)));
        sample.sort_unstable();
        sample.dedup_by_key(|(unit, ..)| *unit);
        sample.into_iter().map(|(.., run)| run)
    }
}

/// Units are hashes too, so those up to this one have about `most_runs` of the runs.
fn last_unit(most_runs: usize, runs: usize) -> u64 {
    if runs > most_runs { u64::MAX / runs as u64 * most_runs as u64 } else { u64::MAX }
}
