//! How many clean runs show that a finding is gone, given how often it came before.

use super::levels::Level;
use super::part::{Counts, Part, WEEK_DAYS, last_days};
use crate::stats::{self, ALPHA};

/// A finding's rate is taken over this many days before its last hit.
pub const RATE_DAYS: u64 = 28;

#[derive(Clone, Copy, Default)]
pub struct Baseline {
    /// The lowest of several estimates: one that is too high would take a lucky streak for a fix.
    rate: f64,
    /// What the rate rests on.
    counts: Counts,
    /// As on the day of the last hit.
    level: Level,
}

impl Baseline {
    /// `so_far` ends with the day of the last hit.
    pub fn of_all_versions(so_far: &[Part], level: Level) -> Self {
        let [month, week] = [RATE_DAYS, WEEK_DAYS].map(|days| Counts::sum(last_days(so_far, days)));
        Self { rate: month.rate().min(week.rate()), counts: month, level }
    }

    /// Leaves out the versions after `newest_ns`, and those from before the finding began.
    pub fn of_affected_versions(so_far: &[Part], newest_ns: u64, level: Level) -> Self {
        let (month, week) = (last_days(so_far, RATE_DAYS), last_days(so_far, WEEK_DAYS));
        let oldest_in = |parts: &[Part]| {
            parts.iter().filter(|part| part.has_hits()).map(|part| part.began_ns).min().unwrap_or(0)
        };
        let since = |parts: &[Part], from_ns: u64| {
            Counts::sum(parts.iter().filter(|part| (from_ns..=newest_ns).contains(&part.began_ns)))
        };
        let rate_since = |from_ns| since(month, from_ns).rate().min(since(week, from_ns).rate());

        // Earlier versions may have been clean by luck. They count unless they clearly did better.
        let began_ns = oldest_in(month);
        let affected = since(month, began_ns);
        let earlier = Counts::sum(month.iter().filter(|part| part.began_ns < began_ns));
        let p_value = stats::fisher((0, earlier.eligible_runs), (affected.runs, affected.eligible_runs));
        Self {
            rate: rate_since(oldest_in(week)).min(rate_since(newest_ns)),
            counts: if p_value < level.alpha() / WEEK_DAYS as f64 { affected } else { since(month, 0) },
            level,
        }
    }

    pub fn runs_to_fix(&self) -> u64 {
        self.runs_at(self.level.alpha())
    }

    /// The clean runs after which a hit is a return, and no correction of a lucky streak. A week's report tells
    /// of a return on any of its days, so such a streak has seven chances.
    pub fn runs_to_establish(&self) -> u64 {
        self.runs_at(self.level.alpha() / WEEK_DAYS as f64)
    }

    /// What it would take if no other finding were tested.
    pub fn runs_to_fix_alone(&self) -> u64 {
        stats::runs_to_show_absence(self.rate, ALPHA)
    }

    fn runs_at(&self, alpha: f64) -> u64 {
        let at_its_rate = stats::runs_to_show_absence(self.rate, alpha);
        if self.level.findings <= 1 {
            return at_its_rate;
        }
        // Of several rare findings, one will have begun with a few hits close together, and a rate far too high.
        at_its_rate.max(stats::runs_to_outweigh(self.counts.runs, self.counts.eligible_runs, alpha))
    }
}
