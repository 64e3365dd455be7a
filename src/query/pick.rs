//! Narrows a list of runs by what happened in them.

use super::Unanswerable;
use crate::analysis::Summary;
use crate::analysis::findings::finding_id;
use crate::detect::{Class, Detectors, Hit, Kind};

/// A shorter start of an id would match by chance.
pub const SHORTEST_ID: usize = 4;

#[derive(Default)]
pub struct Pick<'a> {
    pub finding: Option<Sought>,
    pub task: Option<&'a str>,
    /// Only runs that failed their check or, with no check, have a hit of class failure.
    pub failed: bool,
}

/// The hits of one kind, or of one finding.
pub enum Sought {
    Kind(Kind),
    /// An id, or its start.
    Id(String),
}

impl Pick<'_> {
    pub fn keeps(&self, run: &Summary, detectors: &Detectors) -> bool {
        let looks_failed = || run.hits.iter().any(|hit| detectors.about(hit.kind).class == Class::Failure);
        let shows = |sought: &Sought| run.hits.iter().any(|hit| sought.is(hit, &run.totals.agent, detectors));
        self.task.is_none_or(|task| run.totals.task_id.as_deref() == Some(task))
            && (!self.failed || run.totals.passed.map_or_else(looks_failed, |passed| !passed))
            && self.finding.as_ref().is_none_or(shows)
    }
}

impl Sought {
    pub fn named(name: &str, detectors: &Detectors) -> Result<Self, Unanswerable> {
        let usual = name.trim().to_lowercase().replace(['_', ' '], "-");
        if let Some(kind) = detectors.kind_named(name).or_else(|| detectors.kind_named(&usual)) {
            return Ok(Self::Kind(kind));
        }
        if (SHORTEST_ID..=finding_id("", "", None).len()).contains(&usual.len())
            && usual.bytes().all(|c| c.is_ascii_hexdigit())
        {
            return Ok(Self::Id(usual));
        }
        let kinds: Vec<&str> = detectors.kinds().iter().map(|about| about.name.as_str()).collect();
        Err(Unanswerable::NotFound(format!(
            "{name:?} is not a kind of finding, nor a finding's id; the kinds are {}",
            kinds.join(", ")
        )))
    }

    /// `agent` is that of the hit's run.
    pub fn is(&self, hit: &Hit, agent: &str, detectors: &Detectors) -> bool {
        match self {
            Self::Kind(kind) => hit.kind == *kind,
            Self::Id(id) => {
                finding_id(&detectors.about(hit.kind).name, agent, hit.subject.as_deref()).starts_with(id)
            }
        }
    }
}
