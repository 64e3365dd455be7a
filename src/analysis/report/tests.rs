//! What only many reports can show: how often a status is false, and that a real change is still seen.

use chrono::FixedOffset;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::analysis::day::{DAY_NS, KindFigures};
use crate::config::Config;

const KIND: &str = "tool-error";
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

impl Traffic {
    fn day(self, day: u64, random: &mut ChaCha8Rng, factor_of_first: f64) -> Figures {
        let start_of = |run: u64| (FIRST_DAY + day) * DAY_NS + run * (DAY_NS / self.runs_a_day);
        let mut figures = Figures {
            agent: "helpdesk".into(),
            harness_version: format!("v{:04}", day / self.days_a_version).into(),
            runs: self.runs_a_day,
            first_start_ns: start_of(0),
            last_start_ns: start_of(self.runs_a_day - 1),
            kinds: [(KIND.into(), KindFigures { eligible_runs: self.runs_a_day, ..Default::default() })]
                .into(),
            ..Figures::default()
        };
        for number in 0..FINDINGS {
            let (highest, lowest) = self.rates;
            let rate = highest * (lowest / highest).powf(number as f64 / FINDINGS as f64);
            let rate = if number == 0 { rate * factor_of_first } else { rate };
            for run in 0..self.runs_a_day {
                if random.random_bool(rate) {
                    let occurrences = random.random_range(1..=3_u64);
                    *figures.findings.entry(number.to_string().into()).or_default() += &Sighting {
                        kind: KIND.into(),
                        runs: 1,
                        occurrences,
                        occurrence_squares: occurrences.pow(2) as f64,
                        first_start_ns: start_of(run),
                        last_start_ns: start_of(run),
                        ..Sighting::default()
                    };
                }
            }
        }
        figures
    }
}

fn report_on(days: std::ops::Range<u64>, timeline: &[Figures]) -> Report {
    let [since, until] = [days.start, days.end].map(|day| time((FIRST_DAY + day) * DAY_NS));
    let scope = Scope { period: Period { since, until }, version: None, min_runs: 2, now: until };
    report(scope, timeline, &Detectors::new(&Config::default()).unwrap(), &[])
}

/// The share of reports that claim a change, over histories of up to five weeks in which nothing changes.
fn share_with_a_false_claim(traffic: Traffic, period_days: u64, histories: u32) -> f64 {
    let mut random = ChaCha8Rng::seed_from_u64(2026);
    let is_a_claim =
        |entry: &Entry| matches!(entry.standing.status, Status::Regressed | Status::Improved | Status::Fixed);
    let (mut reports, mut false_reports) = (0, 0);
    for _ in 0..histories {
        let timeline: Vec<Figures> = (0..35).map(|day| traffic.day(day, &mut random, 1.0)).collect();
        for end in [14, 21, 28, 35] {
            reports += 1;
            false_reports +=
                u32::from(report_on(end - period_days..end, &timeline).findings.iter().any(is_a_claim));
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
        let timeline: Vec<Figures> =
            (0..21).map(|day| STEADY.day(day, &mut random, if day < 14 { 1.0 } else { factor })).collect();
        let report = report_on(14..21, &timeline);
        let changed = report.findings.iter().find(|entry| entry.finding.id == "0").unwrap();
        assert_eq!(changed.standing.status, expected);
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
    let mut timeline: Vec<Figures> = (0..63).map(|day| STEADY.day(day, &mut random, 0.0)).collect();
    for day in [3, 6] {
        let start_ns = timeline[day].first_start_ns;
        let seen = Sighting {
            kind: KIND.into(),
            runs: 1,
            occurrences: 1,
            first_start_ns: start_ns,
            last_start_ns: start_ns,
            ..Sighting::default()
        };
        timeline[day].findings.insert("rare".into(), seen);
    }
    let status_in = |days| {
        let findings = report_on(days, &timeline).findings;
        findings.iter().find(|entry| entry.finding.id == "rare").map(|entry| entry.standing.status)
    };
    assert_eq!(status_in(21..28), Some(Status::TooEarly));
    assert_eq!(status_in(35..42), None);
}
