//! How a finding stands in one period.

use serde::Serialize;

use super::lifecycle::{FixState, Lifecycle};
use super::period::Period;
use super::significance::SignificanceByDay;
use super::version_day::{HitCounts, VersionDay};
use crate::query::time_of;
use crate::stats::{self, SampleMean};
use crate::text::Name;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    New,
    Ongoing,
    Regressed,
    Improved,
    Fixed,
    TooEarly,
    Muted,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct StatusDetails {
    pub status: Status,
    /// It had been fixed, and is back.
    pub came_back: bool,
    /// The newer version that no longer shows it.
    pub fixed_in: Option<Name>,
    /// When too early: how many more eligible runs, and how many more days, without it would show it to be fixed.
    pub runs_needed: Option<u64>,
    pub days_needed: Option<u64>,
    /// A version that shows it ran on beside a newer one.
    #[serde(skip)]
    pub lingers: bool,
    /// The eligible runs after the day of its last hit.
    #[serde(skip)]
    pub quiet_runs: u64,
}

impl StatusDetails {
    /// `entries` are in order of their day, and end at `end_ns`, with the period or now. `None` when the finding is
    /// no news: it was settled before, and has not fired in this period or the one before.
    pub(super) fn of(
        entries: &[VersionDay],
        period: Period,
        end_ns: u64,
        levels: &SignificanceByDay,
    ) -> Option<Self> {
        let lifecycle = Lifecycle::of(entries, levels);
        // This period is number 0, and the one before it -1.
        let number_of = |time_ns| period.number_of(time_of(time_ns));
        let last_fired = number_of(lifecycle.last_hit_ns);
        let mut details =
            Self { lingers: lifecycle.lingers, quiet_runs: lifecycle.quiet_runs, ..Self::default() };
        details.status = match lifecycle.state_at(end_ns) {
            FixState::Fixed { shown_ns, .. } if last_fired < -1 && number_of(shown_ns) < 0 => return None,
            FixState::Fixed { version, .. } => {
                details.fixed_in = version.cloned();
                Status::Fixed
            }
            FixState::Open { .. } if last_fired < -1 && lifecycle.has_faded_by(end_ns) => return None,
            FixState::Open { runs_needed, days_needed } if last_fired < 0 => {
                details.runs_needed = Some(runs_needed);
                details.days_needed = Some(days_needed);
                Status::TooEarly
            }
            FixState::Open { .. }
                if lifecycle.came_back_ns.is_some_and(|time_ns| number_of(time_ns) == 0) =>
            {
                details.came_back = true;
                Status::Regressed
            }
            FixState::Open { .. } => trend(entries, period, levels.on(entries.last()?.day()).alpha()),
        };
        if number_of(lifecycle.first_hit_ns?) == 0 {
            details.status = Status::New;
        }
        Some(details)
    }
}

/// Tests this period's runs against those since the start of the last earlier period in which the finding fired.
fn trend(entries: &[VersionDay], period: Period, alpha: f64) -> Status {
    let number_of = |entry: &VersionDay| period.number_of(time_of(entry.first_start_ns));
    let earlier_hits =
        entries.iter().filter(|entry| entry.has_hits()).map(number_of).filter(|number| *number < 0);
    let Some(last_fired) = earlier_hits.max() else { return Status::Ongoing };
    let before = HitCounts::sum(entries.iter().filter(|entry| (last_fired..0).contains(&number_of(entry))));
    let now = HitCounts::sum(entries.iter().filter(|entry| number_of(entry) == 0));

    // Two tests follow, of the rate and of the occurrences, so each gets half of the significance level.
    let alpha = alpha / 2.0;
    if stats::fisher((before.runs, before.eligible_runs), (now.runs, now.eligible_runs)) < alpha {
        return if now.rate() > before.rate() { Status::Regressed } else { Status::Improved };
    }
    let sample = |counts: HitCounts| {
        SampleMean::of_moments(counts.eligible_runs, counts.occurrences as f64, counts.squares)
    };
    let occurrences =
        sample(before).zip(sample(now)).map(|(before, now)| stats::unpaired_means(before, now, 1.0));
    if occurrences.is_some_and(|test| test.p_value < alpha && test.estimate < 0.0) {
        Status::Improved
    } else {
        Status::Ongoing
    }
}
