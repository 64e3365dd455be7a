//! How a finding stands in one period.

use serde::Serialize;

use super::Period;
use super::course::{Course, State};
use super::levels::Levels;
use super::part::{Counts, Part};
use crate::analysis::findings::time;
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
pub struct Standing {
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

impl Standing {
    /// `parts` are in order of their day, and end at `end_ns`, with the period or now. `None` when the finding is
    /// no news: it was settled before, and has not fired in this period or the one before.
    pub(super) fn of(parts: &[Part], period: Period, end_ns: u64, levels: &Levels) -> Option<Self> {
        let course = Course::of(parts, levels);
        let number_of = |time_ns| period.number_of(time(time_ns));
        let last_fired = number_of(course.last_hit_ns);
        let mut standing = Self { lingers: course.lingers, quiet_runs: course.quiet_runs, ..Self::default() };
        standing.status = match course.state_at(end_ns) {
            State::Fixed { shown_ns, .. } if last_fired < -1 && number_of(shown_ns) < 0 => return None,
            State::Fixed { version, .. } => {
                standing.fixed_in = version.cloned();
                Status::Fixed
            }
            State::Open { .. } if last_fired < -1 && course.has_faded_by(end_ns) => return None,
            State::Open { runs_needed, days_needed } if last_fired < 0 => {
                (standing.runs_needed, standing.days_needed) = (Some(runs_needed), Some(days_needed));
                Status::TooEarly
            }
            State::Open { .. } if course.came_back_ns.is_some_and(|time_ns| number_of(time_ns) == 0) => {
                standing.came_back = true;
                Status::Regressed
            }
            State::Open { .. } => trend(parts, period, levels.on(parts.last()?.day()).alpha()),
        };
        if number_of(course.first_hit_ns?) == 0 {
            standing.status = Status::New;
        }
        Some(standing)
    }
}

/// Holds the period against the last one in which the finding fired, and any quiet ones since.
fn trend(parts: &[Part], period: Period, alpha: f64) -> Status {
    let number_of = |part: &Part| period.number_of(time(part.first_start_ns));
    let earlier_hits =
        parts.iter().filter(|part| part.has_hits()).map(number_of).filter(|number| *number < 0);
    let Some(last_fired) = earlier_hits.max() else { return Status::Ongoing };
    let before = Counts::sum(parts.iter().filter(|part| (last_fired..0).contains(&number_of(part))));
    let now = Counts::sum(parts.iter().filter(|part| number_of(part) == 0));

    // The rate and the occurrences are two chances of a false claim.
    let alpha = alpha / 2.0;
    if stats::fisher((before.runs, before.eligible_runs), (now.runs, now.eligible_runs)) < alpha {
        return if now.rate() > before.rate() { Status::Regressed } else { Status::Improved };
    }
    let sample = |counts: Counts| {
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
