//! What an examination tells: the concentrations, and the counts for a sentence about the finding.

use chrono::{DateTime, SecondsFormat, Utc};
use foldhash::HashSet;
use serde::Serialize;

use super::runs::{ExaminedRuns, RunIndex};
use super::traits::Trait;
use super::units::Population;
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

/// Some runs, and how many of them show the finding.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counts {
    pub hits: u64,
    pub runs: u64,
}

impl Counts {
    pub(super) fn of(population: Population) -> Self {
        Self { hits: population.hits.len() as u64, runs: population.runs.len() as u64 }
    }

    /// Those that have the trait, and the others.
    pub(super) fn split(population: Population, which: Trait) -> (Self, Self) {
        let [hits, runs] =
            [population.hits, population.runs].map(|runs| which.select(population.all, runs).len() as u64);
        let with = Self { hits, runs };
        (with, Self::of(population).less(with))
    }

    pub(super) fn less(self, part: Self) -> Self {
        Self { hits: self.hits - part.hits, runs: self.runs - part.runs }
    }

    pub fn rate(self) -> f64 {
        self.hits as f64 / self.runs.max(1) as f64
    }

    pub(super) fn clean_runs(self) -> u64 {
        self.runs - self.hits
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
}

/// Which versions the hits were seen under. It says nothing of blame.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Versions {
    /// The agent had only one.
    #[default]
    NoOther,
    /// This many, of the `ran` that had a run in that time.
    Several { with_hits: usize, ran: usize },
    /// `beside` counts the runs of other versions between its first hit and its last.
    One { version: Name, beside: u64 },
}

impl Versions {
    /// `hits` are some of those in `at_the_time`, which is a part of `all_time`.
    pub(super) fn of(hits: &[RunIndex], at_the_time: Population, all_time: Population) -> Self {
        let numbers = &all_time.all.versions.numbers;
        // Neighbours mostly share their version, so few need a look at the set.
        let versions = |runs: &[RunIndex]| {
            let stretches = runs.chunk_by(|a, b| numbers[*a] == numbers[*b]);
            stretches.map(|runs| numbers[runs[0]]).collect::<HashSet<_>>().len()
        };
        let (Some(first), Some(last)) = (hits.first(), hits.last()) else { return Self::NoOther };
        let version = all_time.all.versions.get(*first);
        let is_other = |run: &&RunIndex| numbers[**run] != numbers[*first];
        if hits.iter().any(|run| is_other(&run)) {
            Self::Several { with_hits: versions(hits), ran: versions(at_the_time.runs) }
        } else if all_time.runs.iter().any(|run| is_other(&run)) {
            let beside = at_the_time.runs.iter().filter(|run| (first..=last).contains(run)).filter(is_other);
            Self::One { version: version.into(), beside: beside.count() as u64 }
        } else {
            Self::NoOther
        }
    }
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
        let named = all.users_of(runs);
        let runs_without_user = (runs.len() - named.len()) as u64;
        (!named.is_empty()).then(|| Self { known: HashSet::from_iter(named).len() as u64, runs_without_user })
    }
}
