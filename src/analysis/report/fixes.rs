//! Whether a finding is gone today, by the same replay of its history that gives it its status in a report.

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::lifecycle::{FixState, Lifecycle};
use super::period::Period;
use super::scope::ReportScope;
use super::timeline::Timeline;
use super::version_day::{HitCounts, VersionDay};
use crate::analysis::findings::{Finding, Share};
use crate::analysis::versions::VersionOrder;
use crate::query::{Filter, nanoseconds_of, time_of};
use crate::tables::rollup::Rollup;
use crate::text::Name;

pub struct FixHistory {
    pub verdict: FixVerdict,
    /// The version that the verdict is about: the first of the clean ones, or else the newest.
    pub version: Name,
    /// Its runs and those of later versions, and the runs of the earlier versions.
    pub since_version: Share,
    pub before_version: Share,
    pub last_seen: DateTime<Utc>,
    /// The eligible runs after that day.
    pub quiet_runs: u64,
    /// A version that shows it ran on beside a newer one.
    pub lingers: bool,
}

#[derive(Clone, Copy)]
pub enum FixVerdict {
    FixedByVersion,
    /// With no version to credit, as after an outage.
    Stopped,
    /// Newer versions have not shown it, and have had too few runs or too little of the traffic.
    Untested,
    /// The newest version shows it.
    Open {
        came_back: Option<DateTime<Utc>>,
        runs_needed: u64,
        days_needed: u64,
    },
}

/// For each finding; `None` if it never fired before `now`. `all_time` has every run of the store.
pub fn fix_histories(
    findings: &[&Finding],
    all_time: &Rollup,
    now: DateTime<Utc>,
) -> Result<Vec<Option<FixHistory>>> {
    let period = Period::between(None, None, now)?;
    let so_far =
        all_time.without_silent_kinds()?.select(&Filter { until: Some(period.until), ..Filter::default() });
    let scope = ReportScope { period, version: None, min_runs: 1, now };
    let timeline = Timeline::of(scope, &so_far, &VersionOrder::of(&so_far)?)?;
    let history = |finding: &&Finding| {
        let entries = timeline.entries(&finding.agent, &finding.kind, &finding.id, |_, _| true);
        FixHistory::of(&entries, &Lifecycle::of(&entries, &timeline.significance), now)
    };
    Ok(findings.iter().map(history).collect())
}

impl FixHistory {
    fn of(entries: &[VersionDay], lifecycle: &Lifecycle, now: DateTime<Utc>) -> Option<Self> {
        let began = |entry: &&VersionDay| entry.began_ns;
        let newest_affected = entries.iter().filter(|entry| entry.has_hits()).max_by_key(began)?;
        let first_clean =
            entries.iter().filter(|entry| entry.began_ns > newest_affected.began_ns).min_by_key(began);
        let (verdict, subject) = match (lifecycle.state_at(nanoseconds_of(now)), first_clean) {
            (FixState::Fixed { version: Some(version), .. }, _) => {
                (FixVerdict::FixedByVersion, entries.iter().find(|entry| entry.version == version)?)
            }
            (FixState::Fixed { version: None, .. }, _) => (FixVerdict::Stopped, newest_affected),
            (FixState::Open { .. }, Some(clean)) => (FixVerdict::Untested, clean),
            (FixState::Open { runs_needed, days_needed }, None) => {
                let came_back = lifecycle.came_back_ns.map(time_of);
                (FixVerdict::Open { came_back, runs_needed, days_needed }, newest_affected)
            }
        };
        let share = |is_newer: bool| {
            let counts =
                HitCounts::sum(entries.iter().filter(|it| (it.began_ns >= subject.began_ns) == is_newer));
            Share::new(counts.runs, counts.eligible_runs, counts.occurrences)
        };
        Some(Self {
            verdict,
            version: subject.version.clone(),
            since_version: share(true),
            before_version: share(false),
            last_seen: time_of(lifecycle.last_hit_ns),
            quiet_runs: lifecycle.quiet_runs,
            lingers: lifecycle.lingers,
        })
    }
}
