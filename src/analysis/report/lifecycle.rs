//! Whether a finding is fixed, and whether it came back, found by replaying its history day by day.
//!
//! ```text
//! day   version   hits of runs   afterwards
//!  1    v1        10 of 40       open
//!  2    v2         0 of 40       fixed in v2: at v1's rate, 40 clean runs are no luck
//!  3    v1, v2     1 of 4, 0     still fixed: v1 straggles, and v2 has the traffic
//!  9    v3         5 of 40       open, and it came back
//! ```
//!
//! The replay knows nothing of the report's period. So two reports that end at the same moment agree on what
//! is fixed, and each report starts from where the one before it ended.

use super::prior_rate::PriorRate;
use super::significance::{RATE_DAYS, Significance, SignificanceByDay};
use super::version_day::{HitCounts, VersionDay, WEEK_DAYS, last_days};
use crate::query::DAY_NS;
use crate::text::Name;

/// The share of the traffic that clean versions need before a finding counts as fixed, while a version that shows it
/// still runs. A 5% canary of v2 does not fix a finding that v1 still shows.
const MIN_TRAFFIC_SHARE_TO_FIX: f64 = 0.25;
/// If the clean versions later fall below this share, they were rolled back, and the finding is open again.
const MIN_TRAFFIC_SHARE_TO_STAY_FIXED: f64 = 0.1;
/// Replaces both shares above when the clean versions have stopped, and an affected one ran on for over a day. That
/// looks like a trial that was rolled back, so the clean versions need more of the week's runs.
const MIN_TRAFFIC_SHARE_ONCE_STOPPED: f64 = 1.0 / 3.0;

/// A quiet week counts only once a run could have shown the finding this near to its end, or later. Feedback that stops
/// after two days is no fix. Four days allow for a long weekend.
const MAX_UNWATCHED_DAYS: u64 = 4;

#[derive(Default)]
pub struct Lifecycle<'a> {
    pub first_hit_ns: Option<u64>,
    pub last_hit_ns: u64,
    /// When it last came back after being fixed.
    pub came_back_ns: Option<u64>,
    /// A version that shows it ran on after the first newer one had begun.
    pub lingers: bool,
    /// The eligible runs after the last day with a hit.
    pub quiet_runs: u64,
    /// When `quiet_runs` became enough to show that the finding is gone.
    quiet_enough_ns: Option<u64>,
    /// When an eligible run first came within `MAX_UNWATCHED_DAYS` of the quiet week's end, or after it.
    watched_ns: Option<u64>,
    /// Its past rate in all versions. It sets how many clean runs a fix needs when no new version came.
    overall_rate: PriorRate,
    /// Its past rate in the versions that show it. It sets how many clean runs a newer version needs.
    affected_rate: PriorRate,
    fix: Option<VersionFix<'a>>,
    /// When the newest version that shows it began.
    newest_affected_ns: u64,
    /// Newer versions' runs count towards a fix from this day on.
    clean_from_day: u64,
}

struct VersionFix<'a> {
    version: &'a Name,
    began_ns: u64,
    /// When there were enough clean runs.
    shown_ns: u64,
    /// It had so much traffic and so many clean runs that a later hit means that the finding came back. Without
    /// that, a later hit only shows that the fix was never real.
    is_established: bool,
}

pub enum FixState<'a> {
    /// `version` is `None` when it just stopped, as after an outage.
    Fixed { version: Option<&'a Name>, shown_ns: u64 },
    /// What it would still take to be fixed, if no more hits come.
    Open { runs_needed: u64, days_needed: u64 },
}

impl<'a> Lifecycle<'a> {
    /// `entries` are in order of their day.
    pub fn of(entries: &[VersionDay<'a>], levels: &SignificanceByDay) -> Self {
        let mut lifecycle = Self::default();
        let mut end = 0;
        for today in entries.chunk_by(|a, b| a.day() == b.day()) {
            end += today.len();
            let so_far = &entries[..end];
            if today.iter().any(VersionDay::has_hits) {
                lifecycle.take_hits(so_far, today, levels.on(today[0].day()));
            } else if lifecycle.first_hit_ns.is_some() {
                lifecycle.take_quiet(today);
            } else {
                continue;
            }
            lifecycle.weigh_newer_versions(so_far, today);
        }
        lifecycle
    }

    pub fn state_at(&self, time_ns: u64) -> FixState<'a> {
        if let Some(fix) = &self.fix {
            return FixState::Fixed { version: Some(fix.version), shown_ns: fix.shown_ns };
        }
        let week_over_ns = self.quiet_week_over_ns();
        match self.quiet_enough_ns.zip(self.watched_ns) {
            Some((enough_ns, watched_ns)) if week_over_ns <= time_ns => {
                FixState::Fixed { version: None, shown_ns: enough_ns.max(watched_ns).max(week_over_ns) }
            }
            _ => FixState::Open {
                runs_needed: self.runs_needed(week_over_ns <= time_ns),
                days_needed: week_over_ns.saturating_sub(time_ns).div_ceil(DAY_NS),
            },
        }
    }

    /// Once the week is over, only runs can be what is lacking.
    fn runs_needed(&self, is_week_over: bool) -> u64 {
        self.overall_rate.runs_to_fix().saturating_sub(self.quiet_runs).max(is_week_over.into())
    }

    /// Whether it has long been quiet, and is too rare for its absence ever to be shown in good time.
    pub fn has_faded_by(&self, time_ns: u64) -> bool {
        self.last_hit_ns.saturating_add(RATE_DAYS * DAY_NS) < time_ns
            && self.quiet_runs >= self.overall_rate.runs_to_fix_alone()
    }

    /// When seven whole days have passed without a hit.
    fn quiet_week_over_ns(&self) -> u64 {
        (self.last_hit_ns / DAY_NS + 1 + WEEK_DAYS).saturating_mul(DAY_NS)
    }

    fn take_quiet(&mut self, today: &[VersionDay]) {
        self.quiet_runs += HitCounts::sum(today).eligible_runs;
        let watched_from_ns = self.quiet_week_over_ns().saturating_sub(MAX_UNWATCHED_DAYS * DAY_NS);
        let eligible = today.iter().filter(|entry| entry.counts.eligible_runs > 0);
        let last_eligible_ns = eligible.map(|entry| entry.last_start_ns).max();
        self.watched_ns = self.watched_ns.or(last_eligible_ns.filter(|time_ns| *time_ns >= watched_from_ns));
        if self.quiet_runs >= self.overall_rate.runs_to_fix() && self.quiet_enough_ns.is_none() {
            self.quiet_enough_ns = today.iter().map(|entry| entry.last_start_ns).max();
        }
    }

    fn take_hits(&mut self, so_far: &[VersionDay], today: &[VersionDay], level: Significance) {
        let hits = || today.iter().filter_map(|entry| entry.hits_ns);
        let first_ns = hits().map(|(first_ns, _)| first_ns).min().unwrap_or_default();
        let was_silenced =
            self.quiet_runs >= self.overall_rate.runs_to_establish() && self.quiet_week_over_ns() <= first_ns;
        let was_seen = self.first_hit_ns.is_some();
        self.first_hit_ns.get_or_insert(first_ns);
        self.last_hit_ns = hits().map(|(_, last_ns)| last_ns).max().unwrap_or_default();
        self.quiet_runs = 0;
        self.quiet_enough_ns = None;
        self.watched_ns = None;
        if self.fix.as_ref().is_some_and(|fix| self.are_stragglers(so_far, today, fix)) {
            return;
        }

        let fix = self.fix.take();
        let was_fixed = was_silenced || fix.as_ref().is_some_and(|fix| fix.is_established);
        if was_fixed || (was_seen && self.was_fixed_for_hours(today)) {
            self.came_back_ns = Some(first_ns);
        }
        let day = today[0].day();
        // After a rollback, the newer versions must prove themselves again.
        let from_day = if fix.is_some() { day + 1 } else { (day + 1).saturating_sub(RATE_DAYS) };
        self.clean_from_day = self.clean_from_day.max(from_day);
        let affected = last_days(so_far, WEEK_DAYS).iter().filter(|entry| entry.has_hits());
        self.newest_affected_ns = affected.map(|entry| entry.began_ns).max().unwrap_or(0);
        self.overall_rate = PriorRate::of_all_versions(so_far, level);
        self.affected_rate = PriorRate::of_affected_versions(so_far, self.newest_affected_ns, level);
    }

    /// Fixes it once the versions after all that show it have enough clean runs, and have taken over.
    fn weigh_newer_versions(&mut self, so_far: &[VersionDay<'a>], today: &[VersionDay]) {
        // A version that was running before the finding began never had it, and so cannot have fixed it.
        let after_ns = self.newest_affected_ns.max(self.first_hit_ns.unwrap_or(0));
        let has_established_fix = self.fix.as_ref().is_some_and(|fix| fix.is_established);
        if has_established_fix && !today.iter().any(VersionDay::has_hits) {
            return;
        }
        let counting = &so_far[so_far.partition_point(|entry| entry.day() < self.clean_from_day)..];
        let newer =
            || counting.iter().filter(|entry| entry.began_ns > after_ns && entry.counts.eligible_runs > 0);
        let Some(first) = newer().min_by_key(|entry| entry.began_ns) else { return };
        // Nor did a version that began after the finding had gone.
        if self.fix.is_none() && self.quiet_enough_ns.is_some_and(|enough_ns| enough_ns < first.began_ns) {
            return;
        }
        let clean_runs = HitCounts::sum(newer()).eligible_runs;
        let shift = TrafficShift::in_last_week(so_far, first.began_ns);
        self.lingers = shift.lingers;
        if self.fix.is_none()
            && clean_runs >= self.affected_rate.runs_to_fix()
            && shift.has_taken_over(MIN_TRAFFIC_SHARE_TO_FIX)
        {
            let shown_ns = today.iter().map(|entry| entry.last_start_ns).max().unwrap_or_default();
            self.fix = Some(VersionFix {
                version: first.version,
                began_ns: first.began_ns,
                shown_ns,
                is_established: false,
            });
        }
        let is_established =
            clean_runs >= self.affected_rate.runs_to_establish() && shift.share >= MIN_TRAFFIC_SHARE_TO_FIX;
        if let Some(fix) = &mut self.fix {
            fix.is_established |= is_established;
        }
    }

    /// Whether today's hits are all from versions before the fix, which has the traffic.
    fn are_stragglers(&self, so_far: &[VersionDay], today: &[VersionDay], fix: &VersionFix) -> bool {
        today.iter().filter(|entry| entry.has_hits()).all(|entry| entry.began_ns < fix.began_ns)
            && TrafficShift::in_last_week(so_far, fix.began_ns)
                .has_taken_over(MIN_TRAFFIC_SHARE_TO_STAY_FIXED)
    }

    /// Whether it was fixed and came back within this one day: v1 showed it, v2 ran clean in the morning, and v3 shows
    /// it again.
    fn was_fixed_for_hours(&self, today: &[VersionDay]) -> bool {
        let newer = || today.iter().filter(|entry| entry.began_ns > self.newest_affected_ns);
        let Some(back_ns) = newer().filter(|entry| entry.has_hits()).map(|entry| entry.began_ns).min() else {
            return false;
        };
        let clean_runs = HitCounts::sum(newer().filter(|entry| entry.began_ns < back_ns)).eligible_runs;
        clean_runs >= self.affected_rate.runs_to_establish()
            && clean_runs as f64 >= MIN_TRAFFIC_SHARE_TO_FIX * HitCounts::sum(today).eligible_runs as f64
    }
}

/// How far the versions that began at or after some time have replaced those that show a finding.
struct TrafficShift {
    /// The newer versions' share of the week's eligible runs.
    share: f64,
    /// A version that shows the finding still ran after the first newer one had begun.
    lingers: bool,
    /// The affected versions ran on for a day after the newer ones' last run.
    has_stopped: bool,
}

impl TrafficShift {
    fn in_last_week(so_far: &[VersionDay], from_ns: u64) -> Self {
        let week = last_days(so_far, WEEK_DAYS);
        let newer = || week.iter().filter(|entry| entry.began_ns >= from_ns);
        let affected = week.iter().filter(|entry| entry.has_hits());
        let affected_until_ns = affected.map(|entry| entry.last_start_ns).max().unwrap_or(0);
        Self {
            share: HitCounts::sum(newer()).eligible_runs as f64
                / HitCounts::sum(week).eligible_runs.max(1) as f64,
            lingers: affected_until_ns > from_ns,
            has_stopped: newer().all(|entry| entry.last_start_ns.saturating_add(DAY_NS) < affected_until_ns),
        }
    }

    fn has_taken_over(&self, min_share: f64) -> bool {
        let min_share = if self.has_stopped { MIN_TRAFFIC_SHARE_ONCE_STOPPED } else { min_share };
        !self.lingers || self.share >= min_share
    }
}
