//! How many clean runs show that a finding is gone, given how often it came before.
//!
//! At a rate of one run in ten, 29 clean runs in a row happen by luck less than 5% of the time. At one in a hundred it
//! takes 299.

use super::significance::{RATE_DAYS, Significance};
use super::version_day::{HitCounts, VersionDay, WEEK_DAYS, last_days};
use crate::stats::{self, ALPHA};

#[derive(Clone, Copy, Default)]
pub struct PriorRate {
    /// The lowest of several estimates: one that is too high would take a lucky streak for a fix.
    rate: f64,
    /// What the rate rests on.
    counts: HitCounts,
    /// As on the day of the last hit.
    level: Significance,
}

impl PriorRate {
    /// `so_far` ends with the day of the last hit.
    pub fn of_all_versions(so_far: &[VersionDay], level: Significance) -> Self {
        let month = HitCounts::sum(last_days(so_far, RATE_DAYS));
        let week = HitCounts::sum(last_days(so_far, WEEK_DAYS));
        Self { rate: month.rate().min(week.rate()), counts: month, level }
    }

    /// Leaves out the versions that began after `newest_ns`, and those from before the finding began.
    pub fn of_affected_versions(so_far: &[VersionDay], newest_ns: u64, level: Significance) -> Self {
        let (month, week) = (last_days(so_far, RATE_DAYS), last_days(so_far, WEEK_DAYS));
        let oldest_in = |entries: &[VersionDay]| {
            entries.iter().filter(|entry| entry.has_hits()).map(|entry| entry.began_ns).min().unwrap_or(0)
        };
        let since = |entries: &[VersionDay], from_ns: u64| {
            HitCounts::sum(entries.iter().filter(|entry| (from_ns..=newest_ns).contains(&entry.began_ns)))
        };
        let rate_since = |from_ns| since(month, from_ns).rate().min(since(week, from_ns).rate());

        // Earlier versions may have been clean by luck. They count unless they clearly did better.
        let began_ns = oldest_in(month);
        let affected = since(month, began_ns);
        let earlier = HitCounts::sum(month.iter().filter(|entry| entry.began_ns < began_ns));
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

    /// A hit after this many clean runs means that the finding came back. After fewer, they may have been a lucky
    /// streak. A week's report has seven days on which such a streak can end, so the level is seven times as strict.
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
        // Among many rare findings, some will by chance have a few hits close together, which overstates their rate.
        // So the clean runs must also outweigh the raw counts, which allows for how few hits the rate rests on.
        at_its_rate.max(stats::runs_to_outweigh(self.counts.runs, self.counts.eligible_runs, alpha))
    }
}
