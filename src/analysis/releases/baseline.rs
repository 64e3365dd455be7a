//! Which version a release is compared with, and over which time.
//!
//! ```text
//!            Mon  Tue  Wed  Thu  Fri
//! canary     v1   v1   v1   v1           beside: both from Wednesday to Thursday
//!                      v2   v2   v2
//! cut-over   v1   v1                     before: v1's last week, and all of v2
//!                      v2   v2   v2
//! ```
//!
//! Beside is the fairer, since an outage or a busy day then falls on both. The few minutes in which a deployment drains
//! the old version do not count as running beside it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::new_versions::BASELINE_NS;
use crate::text::Name;

/// Each version needs this many runs in the time that both ran, or else a quarter as many as the release has.
const MIN_RUNS_BESIDE: usize = 20;
/// Both must have run this long, unless that time holds half of the release's runs.
const MIN_BESIDE_NS: u64 = 3_600 * 1_000_000_000;
/// The version before is the one that had most of this many last runs, and so not a small canary that was withdrawn.
const LAST_RUNS_BEFORE: usize = 20;
/// A release whose share moved this much, as from 10% to 40%, was being rolled out or back.
const MIN_SHARE_DRIFT: f64 = 0.3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Beside,
    Before,
}

#[derive(Debug, PartialEq)]
pub struct Baseline {
    pub version: Name,
    pub placement: Placement,
    /// When the compared runs started: the baseline's, and then the release's.
    pub times_ns: [RangeInclusive<u64>; 2],
    pub drift: Option<ShareDrift>,
}

/// The release's share of the two versions' runs, in the earlier and the later half of those.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ShareDrift {
    pub early: f64,
    pub late: f64,
}

/// `own` has the starts of the release's runs, and `earlier` those of each version that began before it, all in order.
pub fn baseline(own: &[u64], earlier: &BTreeMap<Name, Vec<u64>>) -> Option<Baseline> {
    let own_time = *own.first()?..=*own.last()?;
    let (busiest, starts) =
        earlier.iter().min_by_key(|(_, starts)| Reverse(within(starts, &own_time).len()))?;
    let beside = beside(own, busiest, within(starts, &(own[0]..=u64::MAX)));
    match beside {
        Some(beside) if is_long_enough(own, starts, &beside.times_ns[0]) => Some(beside),
        too_short => before(own_time, earlier).or(too_short),
    }
}

/// `other` has the other version's starts since the release began.
fn beside(own: &[u64], version: &Name, other: &[u64]) -> Option<Baseline> {
    let (own_steady, other_steady) = (without_stragglers(own), without_stragglers(other));
    let both_ran = *other.first()?..=*own_steady.last()?.min(other_steady.last()?);
    let (own, other) = (within(own, &both_ran), within(other, &both_ran));
    if own.is_empty() {
        return None;
    }
    Some(Baseline {
        version: version.clone(),
        placement: Placement::Beside,
        times_ns: [both_ran.clone(), both_ran],
        drift: share_drift(own, other),
    })
}

fn is_long_enough(own: &[u64], other: &[u64], both_ran: &RangeInclusive<u64>) -> bool {
    let (own_runs, other_runs) = (within(own, both_ran).len(), within(other, both_ran).len());
    let has_enough_runs = own_runs.min(other_runs) >= MIN_RUNS_BESIDE.min(own.len().div_ceil(4));
    has_enough_runs && (both_ran.end() - both_ran.start() >= MIN_BESIDE_NS || own_runs * 2 >= own.len())
}

fn before(own_time: RangeInclusive<u64>, earlier: &BTreeMap<Name, Vec<u64>>) -> Option<Baseline> {
    let until_release = 0..=own_time.start().checked_sub(1)?;
    let mut last_runs = Vec::new();
    for (version, starts) in earlier {
        let newest = within(starts, &until_release).iter().rev().take(LAST_RUNS_BEFORE);
        last_runs.extend(newest.map(|&start_ns| (start_ns, version)));
    }
    last_runs.sort_unstable_by_key(|&run| Reverse(run));
    last_runs.truncate(LAST_RUNS_BEFORE);
    let runs_of = |version: &Name| last_runs.iter().filter(|(_, other)| *other == version).count();
    let &(last_ns, version) =
        last_runs.iter().max_by_key(|(start_ns, version)| (runs_of(version), *start_ns))?;
    Some(Baseline {
        version: version.clone(),
        placement: Placement::Before,
        times_ns: [last_ns.saturating_sub(BASELINE_NS)..=last_ns, own_time],
        drift: None,
    })
}

/// Drops the last two runs, or the last 1%, if they are spread over a longer time than all the others. One forgotten
/// worker must not make a version that stopped on Monday look as if it had run all week.
fn without_stragglers(starts: &[u64]) -> &[u64] {
    let steady = &starts[..starts.len().saturating_sub((starts.len() / 100).max(2))];
    match (steady, starts.last()) {
        ([first, _, .., end], Some(last)) if last - end > end - first => steady,
        _ => starts,
    }
}

fn share_drift(own: &[u64], other: &[u64]) -> Option<ShareDrift> {
    let mut is_own =
        Vec::from_iter(own.iter().map(|&at| (at, true)).chain(other.iter().map(|&at| (at, false))));
    // Among fewer runs, chance alone often moves the share that much.
    if is_own.len() < 5 * MIN_RUNS_BESIDE {
        return None;
    }
    is_own.sort_unstable();
    let share =
        |half: &[(u64, bool)]| half.iter().filter(|(_, is_own)| *is_own).count() as f64 / half.len() as f64;
    let (early, late) = is_own.split_at(is_own.len() / 2);
    let drift = ShareDrift { early: share(early), late: share(late) };
    ((drift.late - drift.early).abs() >= MIN_SHARE_DRIFT).then_some(drift)
}

fn within<'a>(starts: &'a [u64], time_ns: &RangeInclusive<u64>) -> &'a [u64] {
    let from_start = &starts[starts.partition_point(|at| at < time_ns.start())..];
    &from_start[..from_start.partition_point(|at| at <= time_ns.end())]
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE_NS: u64 = 60 * 1_000_000_000;
    const DAY: u64 = 24 * 60;

    /// One run every so many minutes.
    fn runs(minutes: std::ops::Range<u64>, every: usize) -> Vec<u64> {
        minutes.step_by(every).map(|minute| minute * MINUTE_NS).collect()
    }

    fn chosen(own: &[u64], earlier: &[(&str, Vec<u64>)]) -> Baseline {
        let earlier = earlier.iter().map(|(version, starts)| (Name::from(*version), starts.clone()));
        baseline(own, &earlier.collect()).unwrap()
    }

    fn in_minutes(time_ns: &RangeInclusive<u64>) -> RangeInclusive<u64> {
        time_ns.start() / MINUTE_NS..=time_ns.end() / MINUTE_NS
    }

    #[test]
    fn a_canary_that_took_over_is_compared_only_while_both_ran() {
        let found = chosen(&runs(DAY..7 * DAY, 10), &[("v1", runs(0..2 * DAY, 10))]);
        assert_eq!((found.placement, found.drift), (Placement::Beside, None));
        assert_eq!(found.times_ns.each_ref().map(in_minutes), [DAY..=2 * DAY - 10, DAY..=2 * DAY - 10]);
    }

    #[test]
    fn draining_and_a_straggler_are_not_running_beside() {
        let old = [runs(0..10 * DAY + 30, 1), runs(14 * DAY..14 * DAY + 1, 1)].concat();
        let found = chosen(&runs(10 * DAY..15 * DAY, 1), &[("v1", old)]);
        assert_eq!(found.placement, Placement::Before);
        assert_eq!(in_minutes(&found.times_ns[0]), 3 * DAY - 1..=10 * DAY - 1);
    }

    #[test]
    fn the_time_of_a_rollback_is_not_running_beside() {
        let own = [runs(DAY..2 * DAY, 10), runs(3 * DAY..4 * DAY, 10)].concat();
        let old = [runs(0..DAY, 10), runs(2 * DAY..3 * DAY, 10)].concat();
        assert_eq!(chosen(&own, &[("v1", old)]).placement, Placement::Before);
    }

    #[test]
    fn the_version_before_is_the_last_that_had_the_traffic() {
        let (own, v1) = (runs(3 * DAY..4 * DAY, 10), runs(0..3 * DAY - 10, 10));
        let canary = runs(2 * DAY + 39..3 * DAY, 200);
        assert_eq!(chosen(&own, &[("v1", v1), ("v2", canary)]).version, "v1");

        let (v1, short_lived) = (runs(0..2 * DAY, 1), runs(2 * DAY..3 * DAY, 10));
        assert_eq!(chosen(&own, &[("v1", v1), ("v2", short_lived)]).version, "v2");
    }

    #[test]
    fn a_rising_share_is_noticed() {
        let own = [runs(0..DAY, 90), runs(DAY..2 * DAY, 10)].concat();
        let old = [runs(0..DAY, 10), runs(DAY..2 * DAY, 90)].concat();
        let drift = chosen(&own, &[("v1", old)]).drift.unwrap();
        assert!(drift.early < 0.15 && drift.late > 0.85, "{drift:?}");
    }
}
