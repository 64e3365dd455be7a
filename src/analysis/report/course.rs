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

use super::baseline::{Baseline, RATE_DAYS};
use super::levels::{Level, Levels};
use super::part::{Counts, Part, WEEK_DAYS, last_days};
use crate::analysis::day::DAY_NS;
use crate::text::Name;

/// The share of the traffic that clean versions need while an affected one runs on. A 5% canary fixes nothing.
const MIN_SHARE_TO_FIX: f64 = 0.25;
/// Below this share, they were rolled back.
const MIN_SHARE_TO_STAY_FIXED: f64 = 0.1;
/// The share that they need once the affected ones have run on for a day without them.
const MIN_SHARE_ONCE_STOPPED: f64 = 1.0 / 3.0;

#[derive(Default)]
pub struct Course<'a> {
    pub first_hit_ns: Option<u64>,
    pub last_hit_ns: u64,
    /// When it last came back after being fixed.
    pub came_back_ns: Option<u64>,
    /// A version that shows it ran on after the first newer one had begun.
    pub lingers: bool,
    /// The eligible runs after the last day with a hit.
    pub quiet_runs: u64,
    /// When they were enough to show that it is gone.
    quiet_enough_ns: Option<u64>,
    all: Baseline,
    affected: Baseline,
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
    /// It had the traffic and the evidence that a later hit needs to be a return, and no mere correction.
    is_established: bool,
}

pub enum State<'a> {
    /// `version` is `None` when it just stopped, as after an outage.
    Fixed { version: Option<&'a Name>, shown_ns: u64 },
    /// What it would still take to be fixed, if no more hits come.
    Open { runs_needed: u64, days_needed: u64 },
}

impl<'a> Course<'a> {
    /// `parts` are in order of their day.
    pub fn of(parts: &[Part<'a>], levels: &Levels) -> Self {
        let mut course = Self::default();
        let mut end = 0;
        for today in parts.chunk_by(|a, b| a.day() == b.day()) {
            end += today.len();
            let so_far = &parts[..end];
            if today.iter().any(Part::has_hits) {
                course.take_hits(so_far, today, levels.on(today[0].day()));
            } else if course.first_hit_ns.is_some() {
                course.take_quiet(today);
            } else {
                continue;
            }
            course.weigh_newer_versions(so_far, today);
        }
        course
    }

    pub fn state_at(&self, time_ns: u64) -> State<'a> {
        if let Some(fix) = &self.fix {
            return State::Fixed { version: Some(fix.version), shown_ns: fix.shown_ns };
        }
        let week_over_ns = self.quiet_week_over_ns();
        match self.quiet_enough_ns {
            Some(enough_ns) if week_over_ns <= time_ns => {
                State::Fixed { version: None, shown_ns: enough_ns.max(week_over_ns) }
            }
            _ => State::Open {
                runs_needed: self.all.runs_to_fix().saturating_sub(self.quiet_runs),
                days_needed: week_over_ns.saturating_sub(time_ns).div_ceil(DAY_NS),
            },
        }
    }

    /// Whether it has long been quiet, and is too rare for its absence ever to be shown in good time.
    pub fn has_faded_by(&self, time_ns: u64) -> bool {
        self.last_hit_ns.saturating_add(RATE_DAYS * DAY_NS) < time_ns
            && self.quiet_runs >= self.all.runs_to_fix_alone()
    }

    /// When seven whole days have passed without a hit.
    fn quiet_week_over_ns(&self) -> u64 {
        (self.last_hit_ns / DAY_NS + 1 + WEEK_DAYS).saturating_mul(DAY_NS)
    }

    fn take_quiet(&mut self, today: &[Part]) {
        self.quiet_runs += Counts::sum(today).eligible_runs;
        if self.quiet_runs >= self.all.runs_to_fix() && self.quiet_enough_ns.is_none() {
            self.quiet_enough_ns = today.iter().map(|part| part.last_start_ns).max();
        }
    }

    fn take_hits(&mut self, so_far: &[Part], today: &[Part], level: Level) {
        let hits = || today.iter().filter_map(|part| part.hits_ns);
        let first_ns = hits().map(|(first_ns, _)| first_ns).min().unwrap_or_default();
        let was_silenced =
            self.quiet_runs >= self.all.runs_to_establish() && self.quiet_week_over_ns() <= first_ns;
        let was_seen = self.first_hit_ns.is_some();
        self.first_hit_ns.get_or_insert(first_ns);
        self.last_hit_ns = hits().map(|(_, last_ns)| last_ns).max().unwrap_or_default();
        (self.quiet_runs, self.quiet_enough_ns) = (0, None);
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
        let affected = last_days(so_far, WEEK_DAYS).iter().filter(|part| part.has_hits());
        self.newest_affected_ns = affected.map(|part| part.began_ns).max().unwrap_or(0);
        self.all = Baseline::of_all_versions(so_far, level);
        self.affected = Baseline::of_affected_versions(so_far, self.newest_affected_ns, level);
    }

    /// Fixes it once the versions after all that show it have enough clean runs, and have taken over.
    fn weigh_newer_versions(&mut self, so_far: &[Part<'a>], today: &[Part]) {
        // One that was running before the finding began never had it to fix.
        let after_ns = self.newest_affected_ns.max(self.first_hit_ns.unwrap_or(0));
        let is_settled = self.fix.as_ref().is_some_and(|fix| fix.is_established);
        if is_settled && !today.iter().any(Part::has_hits) {
            return;
        }
        let counting = &so_far[so_far.partition_point(|part| part.day() < self.clean_from_day)..];
        let newer =
            || counting.iter().filter(|part| part.began_ns > after_ns && part.counts.eligible_runs > 0);
        let Some(first) = newer().min_by_key(|part| part.began_ns) else { return };
        // One that began after the finding had gone did not fix it.
        if self.fix.is_none() && self.quiet_enough_ns.is_some_and(|enough_ns| enough_ns < first.began_ns) {
            return;
        }
        let clean_runs = Counts::sum(newer()).eligible_runs;
        let handover = Handover::in_last_week(so_far, first.began_ns);
        self.lingers = handover.lingers;
        if self.fix.is_none()
            && clean_runs >= self.affected.runs_to_fix()
            && handover.has_taken_over(MIN_SHARE_TO_FIX)
        {
            let shown_ns = today.iter().map(|part| part.last_start_ns).max().unwrap_or_default();
            self.fix = Some(VersionFix {
                version: first.version,
                began_ns: first.began_ns,
                shown_ns,
                is_established: false,
            });
        }
        let is_established =
            clean_runs >= self.affected.runs_to_establish() && handover.share >= MIN_SHARE_TO_FIX;
        if let Some(fix) = &mut self.fix {
            fix.is_established |= is_established;
        }
    }

    /// Whether today's hits are all from versions before the fix, which has the traffic.
    fn are_stragglers(&self, so_far: &[Part], today: &[Part], fix: &VersionFix) -> bool {
        today.iter().filter(|part| part.has_hits()).all(|part| part.began_ns < fix.began_ns)
            && Handover::in_last_week(so_far, fix.began_ns).has_taken_over(MIN_SHARE_TO_STAY_FIXED)
    }

    /// Whether, within this one day, clean versions came between those that showed it and one that does now.
    fn was_fixed_for_hours(&self, today: &[Part]) -> bool {
        let newer = || today.iter().filter(|part| part.began_ns > self.newest_affected_ns);
        let Some(back_ns) = newer().filter(|part| part.has_hits()).map(|part| part.began_ns).min() else {
            return false;
        };
        let clean_runs = Counts::sum(newer().filter(|part| part.began_ns < back_ns)).eligible_runs;
        clean_runs >= self.affected.runs_to_establish()
            && clean_runs as f64 >= MIN_SHARE_TO_FIX * Counts::sum(today).eligible_runs as f64
    }
}

/// How far the versions from some one on have replaced those that show a finding.
struct Handover {
    /// Of the eligible runs.
    share: f64,
    lingers: bool,
    /// The affected versions ran on for a day after the newer ones' last run.
    has_stopped: bool,
}

impl Handover {
    fn in_last_week(so_far: &[Part], from_ns: u64) -> Self {
        let week = last_days(so_far, WEEK_DAYS);
        let newer = || week.iter().filter(|part| part.began_ns >= from_ns);
        let affected = week.iter().filter(|part| part.has_hits());
        let affected_until_ns = affected.map(|part| part.last_start_ns).max().unwrap_or(0);
        Self {
            share: Counts::sum(newer()).eligible_runs as f64 / Counts::sum(week).eligible_runs.max(1) as f64,
            lingers: affected_until_ns > from_ns,
            has_stopped: newer().all(|part| part.last_start_ns.saturating_add(DAY_NS) < affected_until_ns),
        }
    }

    fn has_taken_over(&self, min_share: f64) -> bool {
        !self.lingers || self.share >= if self.has_stopped { MIN_SHARE_ONCE_STOPPED } else { min_share }
    }
}
