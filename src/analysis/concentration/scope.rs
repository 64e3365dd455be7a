//! What an examination tells: the concentrations, and the counts for a sentence about the finding.

use chrono::{DateTime, SecondsFormat, Utc};
use foldhash::HashSet;
use serde::Serialize;

use super::counts::Counts;
use super::runs::{ExaminedRuns, RunIndex};
use super::versions::Versions;
use crate::query::quoted_if_needed;
use crate::text::Name;

/// Some runs among which a finding is clearly more common than among the rest.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Concentration {
    /// A query that selects them.
    #[serde(rename = "where")]
    pub query: String,
    /// The finding's runs that it selects, and their share of all its runs.
    pub runs: u64,
    pub share: f64,
    /// The share that it selects of the runs that they were compared with, which do not show the finding.
    pub others_share: f64,
    #[serde(skip)]
    pub segment: Segment,
    /// The runs that were compared, in the segment and outside it.
    #[serde(skip)]
    pub inside: Counts,
    #[serde(skip)]
    pub outside: Counts,
}

impl Concentration {
    /// The segment has `runs` of the finding's `all_runs`.
    pub(super) fn new(segment: Segment, runs: u64, all_runs: u64, inside: Counts, outside: Counts) -> Self {
        let other_runs = inside.clean_runs() + outside.clean_runs();
        Self {
            query: segment.query(),
            runs,
            share: runs as f64 / all_runs as f64,
            others_share: inside.clean_runs() as f64 / other_runs.max(1) as f64,
            segment,
            inside,
            outside,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Segment {
    Version(Name),
    Model(Name),
    Attribute { key: Name, value: String },
    Time { since: Option<DateTime<Utc>>, until: Option<DateTime<Utc>> },
}

impl Segment {
    pub fn query(&self) -> String {
        match self {
            Self::Version(version) => format!("version:{}", quoted_if_needed(version)),
            Self::Model(model) => format!("model:{}", quoted_if_needed(model)),
            Self::Attribute { key, value } => {
                format!("{}:{}", quoted_if_needed(&format!("attr.{key}")), quoted_if_needed(value))
            }
            Self::Time { since, until } => {
                let term = |(sign, time): (&str, &Option<DateTime<Utc>>)| {
                    Some(format!(
                        "started_at:{sign}{}",
                        time.as_ref()?.to_rfc3339_opts(SecondsFormat::Secs, true)
                    ))
                };
                Vec::from_iter([(">=", since), ("<", until)].into_iter().filter_map(term)).join(" ")
            }
        }
    }
}

/// The narrowest true way to say where a finding was seen: in these runs, at this time, with this trait.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scope {
    /// Only the runs that called this tool are counted.
    pub tool: Option<Name>,
    /// Each is set only where it lies within the time that was asked for.
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
    pub segment: Option<Segment>,
    pub counts: Counts,
    /// The runs of that time outside the segment.
    pub others: Counts,
    /// Of the hits in `counts`.
    pub users: Option<Users>,
    pub versions: Versions,
    /// It stopped, and the version of its last hit ran on without it.
    pub ended_by_itself: bool,
}

/// The distinct users of some runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Users {
    pub known: u64,
    /// With any, `known` is only a lower bound.
    pub runs_without_user: u64,
}

impl Users {
    /// `None` if no run names its user.
    pub fn of(all: &ExaminedRuns, runs: &[RunIndex]) -> Option<Self> {
        let named = Vec::from_iter(runs.iter().copied().filter_map(all.users()));
        let runs_without_user = (runs.len() - named.len()) as u64;
        (!named.is_empty()).then(|| Self { known: HashSet::from_iter(named).len() as u64, runs_without_user })
    }
}
