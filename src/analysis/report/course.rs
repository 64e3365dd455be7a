//! One finding's status, found by replaying its history period by period.

use std::collections::BTreeMap;

use super::{Status, of_agent};
use crate::analysis::day::{DAY_NS, Figures, Sighting};
use crate::stats::{self, ALPHA, Sample};
use crate::text::Name;

/// Clean versions must have one run in so many of a period to mend a finding that still fires in it, and to keep
/// it mended. Less is a trial, or a rollback.
const ONE_IN_TO_FIX: u64 = 4;
const ONE_IN_TO_STAY_FIXED: u64 = 10;
/// When the affected ones ran on for a day after their last run, they may have been withdrawn.
const ONE_IN_ONCE_STOPPED: u64 = 3;

#[derive(Default)]
pub struct Course {
    pub status: Status,
    pub came_back: bool,
    pub fixed_in: Option<Name>,
    /// A version that shows it ran on after the first newer one had begun.
    pub lingers: bool,
    /// Not the same as the status: a new finding may be fixed within its first period.
    fixed: bool,
    /// The last period in which it fired, or stopped being too early to tell.
    last_hit: Option<i64>,
    settled_in: Option<i64>,
    /// When the newest version that has shown it began.
    newest_affected_ns: u64,
    /// How many runs without it would be unlikely at its earlier rate.
    telling_runs: u64,
    /// The eligible runs since the last period in which it fired.
    quiet_runs: u64,
    /// That period and those since: what the next one is held against.
    reference: Counts,
    /// The eligible runs so far of each version, by when it began.
    runs_by_version: BTreeMap<(u64, Name), u64>,
}

/// One version in one period.
struct Part<'a> {
    version: &'a Name,
    began_ns: u64,
    last_start_ns: u64,
    counts: Counts,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    eligible_runs: u64,
    runs: u64,
    occurrences: u64,
    squares: f64,
}

impl Course {
    /// `all_time` holds the agent's versions, and `ever` the finding's hits in all of them.
    pub fn of(
        id: &Name,
        ever: &Sighting,
        all_time: &[Figures],
        periods: &BTreeMap<i64, Vec<Figures>>,
    ) -> Self {
        let part = |figures| Part::of(id, &ever.kind, figures, all_time);
        let mut course = Self::default();
        for (&number, versions) in periods {
            let parts: Vec<Part> = of_agent(versions, &all_time[0].agent).iter().map(part).collect();
            course.pass(number, &parts, ever.first_start_ns);
        }
        if !periods.contains_key(&0) {
            course.pass(0, &[], ever.first_start_ns);
        }
        course
    }

    /// Whether the report lists it. One that was too early to tell gets its answer before it drops out.
    pub fn is_news(&self) -> bool {
        self.last_hit >= Some(-1) || self.status == Status::TooEarly || self.settled_in == Some(0)
    }

    pub fn runs_needed(&self) -> Option<u64> {
        (self.status == Status::TooEarly).then(|| self.telling_runs.saturating_sub(self.quiet_runs))
    }

    fn pass(&mut self, number: i64, parts: &[Part], first_seen_ns: u64) {
        for part in parts {
            *self.runs_by_version.entry((part.began_ns, part.version.clone())).or_default() +=
                part.counts.eligible_runs;
        }
        let counts = Counts::sum(parts);
        (self.came_back, self.lingers) = (false, false);
        if counts.runs > 0 {
            self.fired(parts, counts, first_seen_ns);
            self.last_hit = Some(number);
        } else if self.last_hit.is_some() {
            let was_fixed = self.fixed;
            self.quiet_runs += counts.eligible_runs;
            self.reference.eligible_runs += counts.eligible_runs;
            self.fixed_in = self.fixing_version(first_seen_ns);
            self.fixed |= self.quiet_runs >= self.telling_runs || self.fixed_in.is_some();
            self.status = if self.fixed { Status::Fixed } else { Status::TooEarly };
            if self.fixed && !was_fixed {
                self.settled_in = Some(number);
            }
        }
    }

    fn fired(&mut self, parts: &[Part], counts: Counts, first_seen_ns: u64) {
        let is_new = self.last_hit.is_none();
        let affected = || parts.iter().filter(|part| part.counts.runs > 0).map(|part| part.began_ns);
        let (oldest, newest) = (affected().min().unwrap_or(0), affected().max().unwrap_or(0));
        // Its rate where it lives: the versions from the oldest to the newest that show it, or that newest
        // one alone if it is rarer there.
        let rate = |from: u64| {
            Counts::sum(parts.iter().filter(|part| (from..=newest).contains(&part.began_ns))).rate()
        };
        let telling_runs = stats::runs_to_show_absence(rate(oldest).min(rate(newest)));
        let was_fixed = self.fixed || (!is_new && self.was_fixed_in_passing(parts, counts));
        if is_new || newest > self.newest_affected_ns {
            (self.newest_affected_ns, self.telling_runs) = (newest, telling_runs);
        }
        let superseded = self.weigh_newer_versions(parts, counts);
        if self.fixed && !superseded {
            // After a rollback, the newer versions must prove themselves again.
            self.runs_by_version.clear();
        }
        self.fixed_in = self.fixing_version(first_seen_ns).filter(|_| superseded);
        self.came_back = was_fixed && self.fixed_in.is_none();
        self.fixed = self.fixed_in.is_some();
        self.status = match (is_new, self.fixed, self.came_back) {
            (true, ..) => Status::New,
            (_, true, _) => Status::Fixed,
            (.., true) => Status::Regressed,
            _ => counts.against(self.reference),
        };
        if !self.fixed {
            self.telling_runs = telling_runs;
        }
        (self.reference, self.quiet_runs) = (counts, 0);
    }

    /// Whether the versions after all that showed it have taken over, so that its hits are stragglers.
    fn weigh_newer_versions(&mut self, parts: &[Part], all: Counts) -> bool {
        let newer = parts.iter().filter(|part| part.began_ns > self.newest_affected_ns);
        let mut running = newer.clone().filter(|part| part.counts.eligible_runs > 0);
        let Some(handover_ns) = running.clone().map(|part| part.began_ns).min() else { return false };
        let affected = parts.iter().filter(|part| part.counts.runs > 0);
        let affected_until_ns = affected.map(|part| part.last_start_ns).max().unwrap_or(0);
        self.lingers = affected_until_ns > handover_ns;
        let has_stopped = running.all(|part| part.last_start_ns.saturating_add(DAY_NS) < affected_until_ns);
        let one_in = match (has_stopped, self.fixed) {
            (true, _) => ONE_IN_ONCE_STOPPED,
            (_, true) => ONE_IN_TO_STAY_FIXED,
            _ => ONE_IN_TO_FIX,
        };
        !self.lingers || Counts::sum(newer).eligible_runs * one_in >= all.eligible_runs
    }

    /// Whether, within one period, clean versions came between those that showed it before and one that does now.
    fn was_fixed_in_passing(&self, parts: &[Part], all: Counts) -> bool {
        let later = || parts.iter().filter(|part| part.began_ns > self.newest_affected_ns);
        later().filter(|part| part.counts.runs > 0).map(|part| part.began_ns).min().is_some_and(|back_ns| {
            let clean_runs = Counts::sum(later().filter(|part| part.began_ns < back_ns)).eligible_runs;
            // Any of a period's versions may be lucky, so it takes twice the usual evidence.
            clean_runs >= 2 * self.telling_runs && clean_runs * ONE_IN_TO_FIX >= all.eligible_runs
        })
    }

    /// The first version after all that showed it, once such versions have enough runs without it. One that
    /// was running before the finding began never had it to fix.
    fn fixing_version(&self, first_seen_ns: u64) -> Option<Name> {
        let after_ns = self.newest_affected_ns.max(first_seen_ns);
        let mut newer =
            self.runs_by_version.iter().filter(|((began_ns, _), runs)| *began_ns > after_ns && **runs > 0);
        let clean_runs: u64 = newer.clone().map(|(_, runs)| runs).sum();
        newer.next().filter(|_| clean_runs >= self.telling_runs).map(|((_, version), _)| version.clone())
    }
}

impl<'a> Part<'a> {
    fn of(id: &Name, kind: &str, figures: &'a Figures, all_time: &[Figures]) -> Self {
        let version = &figures.harness_version;
        let began_ns =
            all_time[all_time.partition_point(|other| other.harness_version < *version)].first_start_ns;
        let (runs, occurrences, squares) = figures
            .findings
            .get(id)
            .map_or((0, 0, 0.0), |seen| (seen.runs, seen.occurrences, seen.occurrence_squares));
        let counts = Counts { eligible_runs: figures.kind(kind).eligible_runs, runs, occurrences, squares };
        Self { version, began_ns, last_start_ns: figures.last_start_ns, counts }
    }
}

impl Counts {
    fn sum<'a>(parts: impl IntoIterator<Item = &'a Part<'a>>) -> Self {
        parts.into_iter().fold(Self::default(), |all, Part { counts, .. }| Self {
            eligible_runs: all.eligible_runs + counts.eligible_runs,
            runs: all.runs + counts.runs,
            occurrences: all.occurrences + counts.occurrences,
            squares: all.squares + counts.squares,
        })
    }

    fn rate(self) -> f64 {
        self.runs as f64 / self.eligible_runs.max(1) as f64
    }

    fn against(self, earlier: Self) -> Status {
        let rate_moved =
            stats::fisher((earlier.runs, earlier.eligible_runs), (self.runs, self.eligible_runs)) < ALPHA;
        let sample = |counts: Self| {
            Sample::of_moments(counts.eligible_runs, counts.occurrences as f64, counts.squares)
        };
        let occurrences = sample(earlier)
            .zip(sample(self))
            .map(|(before, after)| stats::unpaired_means(before, after, 1.0));
        if rate_moved && self.rate() > earlier.rate() {
            Status::Regressed
        } else if rate_moved || occurrences.is_some_and(|test| test.p_value < ALPHA && test.estimate < 0.0) {
            Status::Improved
        } else {
            Status::Ongoing
        }
    }
}
