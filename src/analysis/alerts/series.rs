//! The runs that could show one thing, in order, and the rises in how often they do.

use foldhash::HashMap;

use super::event::{Count, HOUR_NS};
use crate::query::DAY_NS;
use crate::stats::{self, Tally};

/// A user who runs into a fault tends to do so again, so a conversation's hits count once in this time.
const ONE_HIT_PER_UNIT_NS: u64 = HOUR_NS;
/// A month has room for 100 stretches of 300 runs, or for 3,000 of 10, and any of them may look bad by chance. So a
/// stretch needs a likelihood ratio of this many to one for each of its size in a month. `simulation.rs` set it.
const ODDS_PER_STRETCH: f64 = 1200.0;
/// Longer stretches, and quieter series, need no less evidence than these.
const LONGEST_STRETCH: u64 = 300;
const FEWEST_STRETCHES: f64 = 20.0;
/// A tool that failed in this many runs in a row needs lower odds. So even one that usually fails in three runs of ten
/// is reported by then.
const OUTAGE_RUNS: u64 = 10;
const ODDS_PER_OUTAGE_STRETCH: f64 = 25.0;

pub struct Series {
    /// How many runs could show it.
    pub runs: usize,
    /// From the first of those to the last.
    pub span_ns: u64,
    pub hits: Vec<SeriesHit>,
    pub is_of_tool: bool,
}

pub struct SeriesHit {
    /// Among the series' runs.
    pub position: usize,
    pub end_ns: u64,
    pub unit: u64,
}

pub struct SeriesRise<'a> {
    pub first: &'a SeriesHit,
    pub settling: &'a SeriesHit,
    /// Both count every run, also the repeats in a conversation.
    pub recent: Count,
    pub before: Count,
}

impl Series {
    /// `further_evidence` is needed on top of the usual, where very many series are watched.
    pub fn rises(&self, further_evidence: f64) -> Vec<SeriesRise<'_>> {
        let counted = self.counted_hits();
        // A repeat is no trial at all, so the trials after it move up.
        let trial = |(earlier_counted, &hit): (usize, &usize)| {
            (self.hits[hit].position - (hit - earlier_counted)) as u64
        };
        let trials: Vec<u64> = counted.iter().enumerate().map(trial).collect();

        let monthly_runs = self.runs as f64 * 30.0 * DAY_NS as f64 / self.span_ns.max(DAY_NS) as f64;
        let threshold = |stretch: Tally| {
            let stretches = monthly_runs / stretch.trials.min(LONGEST_STRETCH) as f64;
            let is_outage = self.is_of_tool && stretch.hits == stretch.trials && stretch.hits >= OUTAGE_RUNS;
            let odds = if is_outage { ODDS_PER_OUTAGE_STRETCH } else { ODDS_PER_STRETCH };
            (stretches.max(FEWEST_STRETCHES) * odds).ln() + further_evidence
        };

        let in_runs = |rise: stats::Rise| {
            let (first, settling) = (counted[rise.first_hit], counted[rise.settling_hit]);
            let (hits_left_out, runs_left_out) = match rise.baseline_after {
                Some(hit) => (counted[hit] + 1, self.hits[counted[hit]].position + 1),
                None => (0, 0),
            };
            let count =
                |runs: usize, eligible: usize| Count { runs: runs as u64, eligible_runs: eligible as u64 };
            SeriesRise {
                first: &self.hits[first],
                settling: &self.hits[settling],
                recent: count(
                    settling + 1 - first,
                    self.hits[settling].position + 1 - self.hits[first].position,
                ),
                before: count(first - hits_left_out, self.hits[first].position - runs_left_out),
            }
        };
        stats::rises(&trials, threshold).into_iter().map(in_runs).collect()
    }

    /// The positions in `hits` of those that are no repeat.
    pub fn counted_hits(&self) -> Vec<usize> {
        let mut last_counted_ns = HashMap::default();
        let mut counted = Vec::new();
        for (position, hit) in self.hits.iter().enumerate() {
            let is_repeat = last_counted_ns
                .get(&hit.unit)
                .is_some_and(|last_ns| hit.end_ns - last_ns < ONE_HIT_PER_UNIT_NS);
            if !is_repeat {
                last_counted_ns.insert(hit.unit, hit.end_ns);
                counted.push(position);
            }
        }
        counted
    }
}
