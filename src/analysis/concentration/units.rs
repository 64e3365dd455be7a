//! The runs that could have shown a finding, and a sample of their conversations for the tests.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::runs::{ExaminedRuns, RunIndex};

/// The tests look at about this many runs with the finding, and this many without. More would only find differences
/// too small to report.
const MOST_CASE_RUNS: usize = 400;
const MOST_CONTROL_RUNS: usize = 2_000;
/// Such a user also has over a quarter of the cases.
const MIN_CASES_OF_A_HEAVY_USER: usize = 3;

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
        self.count_a_heavy_user_once(&mut units);
        units
    }

    /// One user's many failed conversations would put the blame on that user's tier, region and browser. This does not
    /// apply to an id that most runs share, such as a service account's.
    fn count_a_heavy_user_once(&self, units: &mut Vec<Unit>) {
        let user_of = self.all.users();
        let mut cases_by_user = BTreeMap::<&str, usize>::new();
        let mut cases = 0;
        for unit in units.iter().filter(|unit| unit.is_case) {
            cases += 1;
            if let Some(user) = user_of(unit.run) {
                *cases_by_user.entry(user).or_default() += 1;
            }
        }
        let Some((user, own_cases)) = cases_by_user.into_iter().max_by_key(|(_, cases)| *cases) else {
            return;
        };
        let is_theirs = |unit: &Unit| user_of(unit.run) == Some(user);
        if own_cases < MIN_CASES_OF_A_HEAVY_USER || own_cases * 4 <= cases {
            return;
        }
        let controls = || units.iter().filter(|unit| !unit.is_case);
        if controls().filter(|unit| is_theirs(unit)).count() * 2 < controls().count() {
            let first = units.iter().find(|unit| unit.is_case && is_theirs(unit)).map(|unit| unit.run);
            units.retain(|unit| !is_theirs(unit) || Some(unit.run) == first);
        }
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
