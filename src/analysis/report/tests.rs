//! What only many reports can show: how often a status is false, and that a real change is still seen.

use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::significance::{HitsByDay, SignificanceByDay};
use super::status::StatusDetails;
use super::version_day::{HitCounts, VersionDay};
use super::*;
use crate::analysis::findings::MIN_RUNS;
use crate::query::{DAY_NS, time_of};
use crate::text::Name;

const FINDINGS: usize = 20;
/// A Monday.
const FIRST_DAY: u64 = 20_003;

/// Made-up traffic of one agent.
#[derive(Debug, Clone, Copy)]
struct Traffic {
    runs_a_day: u64,
    /// The findings' rates are spread evenly over this range, on a logarithmic scale.
    rates: (f64, f64),
    days_a_version: u64,
}

/// For each finding, its counts day by day.
type Findings = Vec<Vec<VersionDay<'static>>>;

static NAMES: LazyLock<Vec<Name>> =
    LazyLock::new(|| (0..100).map(|number| format!("{number:04}").into()).collect());

impl Traffic {
    /// `factor_of_first` gives, for each day, how much more often than usual the first finding fires.
    fn findings(self, days: u64, random: &mut ChaCha8Rng, factor_of_first: impl Fn(u64) -> f64) -> Findings {
        let (highest, lowest) = self.rates;
        let mut findings = vec![Vec::new(); FINDINGS];
        for day in 0..days {
            for (number, entries) in findings.iter_mut().enumerate() {
                let rate = highest * (lowest / highest).powf(number as f64 / FINDINGS as f64);
                let rate = if number == 0 { rate * factor_of_first(day) } else { rate };
                entries.push(self.day(day, rate, random));
            }
        }
        findings
    }

    fn day(self, day: u64, rate: f64, random: &mut ChaCha8Rng) -> VersionDay<'static> {
        let start_of = |run: u64| (FIRST_DAY + day) * DAY_NS + run * (DAY_NS / self.runs_a_day);
        let version = day / self.days_a_version;
        let mut entry = VersionDay {
            version: &NAMES[version as usize],
            began_ns: (FIRST_DAY + version * self.days_a_version) * DAY_NS,
            first_start_ns: start_of(0),
            last_start_ns: start_of(self.runs_a_day - 1),
            hits_ns: None,
            counts: HitCounts { eligible_runs: self.runs_a_day, ..HitCounts::default() },
        };
        for run in 0..self.runs_a_day {
            if random.random_bool(rate) {
                add_hit(&mut entry, start_of(run), random.random_range(1..=3_u64));
            }
        }
        entry
    }
}

fn add_hit(entry: &mut VersionDay, start_ns: u64, occurrences: u64) {
    entry.hits_ns = Some((entry.hits_ns.map_or(start_ns, |(first_ns, _)| first_ns), start_ns));
    entry.counts.runs += 1;
    entry.counts.occurrences += occurrences;
    entry.counts.squares += occurrences.pow(2) as f64;
}

/// Each finding's status in a report on these days; `None` if it is not in the report.
fn statuses_on(days: std::ops::Range<u64>, findings: &Findings) -> Vec<Option<Status>> {
    let end_ns = (FIRST_DAY + days.end) * DAY_NS;
    let period = Period { since: time_of((FIRST_DAY + days.start) * DAY_NS), until: time_of(end_ns) };
    let so_far = || findings.iter().map(|entries| &entries[..days.end as usize]);
    let mut hits = HitsByDay::new();
    for (id, entries) in NAMES.iter().zip(so_far()) {
        for entry in entries {
            hits.entry(entry.day()).or_default().extend(entry.has_hits().then_some((id, entry.counts.runs)));
        }
    }
    let significance = SignificanceByDay::of(hits);
    let status = |entries: &[VersionDay]| {
        if HitCounts::sum(entries).runs < MIN_RUNS {
            return None;
        }
        StatusDetails::of(entries, period, end_ns, &significance).map(|details| details.status)
    };
    so_far().map(status).collect()
}

/// The share of reports that claim a change, over histories of up to five weeks in which nothing changes.
fn share_with_a_false_claim(traffic: Traffic, period_days: u64, histories: u32) -> f64 {
    let mut random = ChaCha8Rng::seed_from_u64(2026);
    let is_a_claim = |status| matches!(status, Some(Status::Regressed | Status::Improved | Status::Fixed));
    let (mut reports, mut false_reports) = (0, 0);
    for _ in 0..histories {
        let findings = traffic.findings(35, &mut random, |_| 1.0);
        for end in [14, 21, 28, 35] {
            reports += 1;
            false_reports +=
                u32::from(statuses_on(end - period_days..end, &findings).into_iter().any(is_a_claim));
        }
    }
    f64::from(false_reports) / f64::from(reports)
}

const STEADY: Traffic = Traffic { runs_a_day: 100, rates: (0.2, 0.002), days_a_version: 1000 };

#[test]
fn twenty_steady_findings_give_a_false_status_in_under_one_report_in_ten() {
    for period_days in [7, 1] {
        let share = share_with_a_false_claim(STEADY, period_days, 15);
        assert!(share < 0.1, "{share} of the reports on {period_days} days");
    }
}

#[test]
#[ignore = "needs a minute or two"]
fn twenty_steady_findings_stay_steady_in_any_traffic() {
    for (runs_a_day, rates) in [
        (10, (0.3, 0.01)),
        (100, (0.2, 0.002)),
        (100, (0.006, 0.006)),
        (100, (0.06, 0.06)),
        (500, (0.1, 0.001)),
    ] {
        for days_a_version in [1000, 7, 1] {
            let traffic = Traffic { runs_a_day, rates, days_a_version };
            let [week, day] = [7, 1].map(|period_days| share_with_a_false_claim(traffic, period_days, 50));
            println!("{traffic:?}: {week:.3} of 200 weekly reports, {day:.3} of 200 daily ones");
            assert!(week < 0.1 && day < 0.1);
        }
    }
}

#[test]
fn a_real_change_among_twenty_findings_is_seen() {
    let mut random = ChaCha8Rng::seed_from_u64(2026);
    for (factor, expected) in [(2.0, Status::Regressed), (0.4, Status::Improved), (0.0, Status::Fixed)] {
        let findings = STEADY.findings(21, &mut random, |day| if day < 14 { 1.0 } else { factor });
        assert_eq!(statuses_on(14..21, &findings)[0], Some(expected));
    }
}

#[test]
fn last_week_is_the_one_before_todays_in_every_time_zone() {
    for monday_morning in
        ["2026-12-28T07:00:00+08:00", "2026-12-28T07:00:00+14:00", "2026-12-28T07:00:00-08:00"]
    {
        let now: DateTime<FixedOffset> = monday_morning.parse().unwrap();
        assert_eq!(Period::week("last", now).unwrap().week_name().unwrap(), "2026-W52");
    }
}

#[test]
fn a_finding_too_rare_to_judge_leaves_the_report_after_four_quiet_weeks() {
    let mut random = ChaCha8Rng::seed_from_u64(2026);
    let mut findings = STEADY.findings(63, &mut random, |_| 0.0);
    for day in [3, 6] {
        let entry = &mut findings[0][day];
        add_hit(entry, entry.first_start_ns, 1);
    }
    assert_eq!(statuses_on(21..28, &findings)[0], Some(Status::TooEarly));
    assert_eq!(statuses_on(35..42, &findings)[0], None);
}
