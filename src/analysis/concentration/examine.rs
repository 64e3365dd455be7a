//! Examining one finding: which runs to compare it with, and in which order to look.

use anyhow::Result;

use super::counts::Counts;
use super::runs::{ExaminedRuns, RunIndex};
use super::scope::{Concentration, Scope, Segment, Users};
use super::search::{FoundTrait, find_traits};
use super::traits::Trait;
use super::units::Population;
use super::versions::{Versions, ended_by_itself, has_stopped};
use super::window::{Window, find_window, whole_second};
use crate::query::time_of;
use crate::text::Name;

/// Of a finding among its tool's callers.
const USUAL_RATE: f64 = 0.8;

/// A finding, or those of its hits that make up a problem.
pub struct Examined<'a> {
    pub agent: &'a str,
    pub kind: &'a str,
    pub subject: Option<&'a str>,
    /// In order of time.
    pub hits: &'a [RunIndex],
    /// It was never seen before, although earlier runs could have shown it. So it began with its first hit.
    pub is_new: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Examination {
    /// Strongest first.
    pub concentration: Vec<Concentration>,
    /// For a tool's finding: the tool, and the runs that called it.
    pub callers: Option<(Name, Counts)>,
    /// The counted runs that could have shown it.
    pub eligible_runs: u64,
    pub scope: Scope,
    /// The hits that `scope` counts.
    pub hits_in_scope: Vec<RunIndex>,
    /// If it became more common within the counted time and has stayed so, the p-value of that rise.
    pub rise_p_value: Option<f64>,
    /// The version that is to blame, or else the only one that showed it, if that version no longer runs.
    pub stopped_version: Option<Name>,
}

pub fn examine(all: &ExaminedRuns, finding: &Examined) -> Result<Examination> {
    let of_agent = all.of_agent(finding.agent);
    let eligible = all.eligible(finding.kind, of_agent.clone())?;
    let everyone = Population { all, runs: &eligible, hits: finding.hits };
    let eligible_runs = counted_within(everyone, None).runs.len() as u64;
    let Some((tool, callers)) = callers(all, finding) else {
        return Ok(Examination { eligible_runs, ..Search::of(everyone).into_examination(finding, None) });
    };
    let callers = &callers[callers.partition_point(|run| *run < of_agent.start)..];
    let callers =
        all.eligible(finding.kind, callers.iter().copied().take_while(|run| *run < of_agent.end))?;
    let callers = Population { runs: &callers, ..everyone };
    let counts = Counts::of(callers.between(all.counted_from_ns, u64::MAX));

    // Among all runs, a tool's finding concentrates in whatever leads to calling the tool. That is news only if it is a
    // release, or if nearly every call shows the finding, which leaves too few callers to compare with.
    let among_callers = Search::of(callers);
    let is_usual = Counts::of(counted_within(callers, among_callers.window)).rate() >= USUAL_RATE;
    let is_news =
        |wider: &Search| wider.traits.first().is_some_and(|found| is_usual || found.which.is_released());
    let wider = (among_callers.traits.is_empty() && callers.runs.len() < eligible.len())
        .then(|| Search::of(everyone));
    let examination = match wider {
        Some(wider) if is_news(&wider) => wider.into_examination(finding, None),
        _ => among_callers.into_examination(finding, Some(tool)),
    };
    Ok(Examination { callers: Some((tool.into(), counts)), eligible_runs, ..examination })
}

/// The tool that the finding is about, and the runs that called it. A subject is a tool, or `tool: error`.
fn callers<'a>(all: &'a ExaminedRuns, finding: &Examined<'a>) -> Option<(&'a str, &'a [RunIndex])> {
    let subject = finding.subject?;
    let names = subject.match_indices(": ").map(|(end, _)| &subject[..end]).chain([subject]);
    let mut tools = names.filter_map(|name| Some((name, all.callers_by_tool.get(name)?.as_slice())));
    tools.find(|(_, callers)| finding.hits.iter().all(|run| callers.binary_search(run).is_ok()))
}

struct Search<'a> {
    population: Population<'a>,
    window: Option<Window>,
    traits: Vec<FoundTrait<'a>>,
}

impl<'a> Search<'a> {
    fn of(population: Population<'a>) -> Self {
        let mut window = find_window(population);
        let traits = find_traits(counted_within(population, window));
        // An outage for a few customers may be lost among all runs, and plain among theirs.
        if let (None, Some(strongest)) = (window, traits.first()) {
            let [runs, hits] =
                [population.runs, population.hits].map(|runs| strongest.which.select(population.all, runs));
            window = find_window(Population { runs: &runs, hits: &hits, ..population });
        }
        Self { population, window, traits }
    }

    fn into_examination(self, finding: &Examined, tool: Option<&str>) -> Examination {
        let Self { population, window, traits } = &self;
        let counted = counted_within(*population, None);
        let mut since_ns = window
            .and_then(|window| window.since_ns)
            .filter(|since_ns| *since_ns > population.all.counted_from_ns);
        let until_ns = window
            .and_then(|window| window.until_ns)
            .filter(|until_ns| *until_ns > population.all.counted_from_ns);
        let rise_p_value =
            window.filter(|_| since_ns.is_some() && until_ns.is_none()).map(|window| window.p_value);

        let mut concentration =
            Vec::from_iter(traits.iter().map(|found| (found.strength, of_trait(found, counted))));
        if let Some(window) = window.filter(|_| since_ns.or(until_ns).is_some()) {
            concentration.extend(of_time(since_ns, until_ns, counted).map(|found| (window.strength, found)));
        }
        concentration.sort_by(|a, b| b.0.total_cmp(&a.0));

        if finding.is_new && since_ns.is_none() {
            since_ns = counted.hits.first().map(|run| whole_second(counted.start_ns(*run)));
        }
        let at_the_time = counted.between(since_ns.unwrap_or(0), until_ns.unwrap_or(u64::MAX));
        let strongest = traits.first().map(|found| found.which);
        let (counts, others) = strongest
            .map_or((Counts::of(at_the_time), Counts::default()), |which| Counts::split(at_the_time, which));
        let hits_in_scope = strongest
            .map_or(at_the_time.hits.to_vec(), |which| which.select(population.all, at_the_time.hits));
        let scope = Scope {
            tool: tool.map(Into::into),
            since: since_ns.map(time_of),
            until: until_ns.map(time_of),
            segment: strongest.map(segment_of),
            counts,
            others,
            users: Users::of(population.all, &hits_in_scope),
            versions: Versions::of(&hits_in_scope, at_the_time, *population),
            ended_by_itself: until_ns
                .is_some_and(|until_ns| ended_by_itself(*population, since_ns.unwrap_or(0), until_ns)),
        };
        let blamed = traits.iter().find_map(|found| found.which.version());
        let lone = match &scope.versions {
            Versions::One { version, .. } if hits_in_scope.len() == counted.hits.len() => {
                Some(version.as_str())
            }
            _ => None,
        };
        let of_agent = population.all.of_agent(finding.agent);
        let stopped_version =
            blamed.or(lone).filter(|version| has_stopped(population.all, of_agent, version)).map(Name::from);
        let concentration = concentration.into_iter().map(|(_, found)| found).collect();
        Examination {
            concentration,
            scope,
            hits_in_scope,
            rise_p_value,
            stopped_version,
            ..Examination::default()
        }
    }
}

/// The counted runs, and of them only those in the window, unless that ended before they began.
fn counted_within(population: Population, window: Option<Window>) -> Population {
    let counted = population.between(population.all.counted_from_ns, u64::MAX);
    let within = window
        .map(|window| counted.between(window.since_ns.unwrap_or(0), window.until_ns.unwrap_or(u64::MAX)));
    within.filter(|within| !within.hits.is_empty()).unwrap_or(counted)
}

fn segment_of(which: Trait) -> Segment {
    match which {
        Trait::Version(version) => Segment::Version(version.into()),
        Trait::Model(model) => Segment::Model(model.into()),
        Trait::Attribute(line) => {
            let (key, value) = line.parse().map(|(key, value)| (key, value.to_string())).unwrap_or_default();
            Segment::Attribute { key, value }
        }
    }
}

fn of_trait(found: &FoundTrait, counted: Population) -> Concentration {
    let runs = found.which.select(counted.all, counted.hits).len();
    Concentration::new(
        segment_of(found.which),
        runs as u64,
        counted.hits.len() as u64,
        found.with,
        found.without,
    )
}

/// `None` if the window leaves out no counted run.
fn of_time(since_ns: Option<u64>, until_ns: Option<u64>, counted: Population) -> Option<Concentration> {
    let inside = Counts::of(counted.between(since_ns.unwrap_or(0), until_ns.unwrap_or(u64::MAX)));
    let outside = Counts::of(counted).less(inside);
    let segment = Segment::Time { since: since_ns.map(time_of), until: until_ns.map(time_of) };
    (outside.runs > 0 && inside.rate() > outside.rate())
        .then(|| Concentration::new(segment, inside.hits, counted.hits.len() as u64, inside, outside))
}
