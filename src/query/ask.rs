//! The questions that commands, the page and the APIs share.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use chrono::{NaiveTime, TimeDelta, Utc};

use super::{Filter, Query};
use crate::analysis::Summary;
use crate::analysis::compare::{Comparison, Settings, compare};
use crate::analysis::day::{Day, Figures, merge, tally, tally_by_day};
use crate::analysis::findings::{Finding, Findings, time};
use crate::analysis::report::{Period, Report, Scope, report};
use crate::analysis::versions::all_time;
use crate::config::Mute;
use crate::text::Name;

/// A question that the store's contents cannot answer, as against a store that cannot be read.
/// It travels inside `anyhow::Error`; use `downcast_ref`.
#[derive(Debug, thiserror::Error)]
pub enum Unanswerable {
    /// No such agent, version or finding, or no runs at all.
    #[error("{0}")]
    NotFound(String),
    /// The question must be narrowed.
    #[error("{0}")]
    Ambiguous(String),
}

use Unanswerable::{Ambiguous, NotFound};

/// One finding, and the others of its problem: those that fire on the same steps.
pub struct Problem {
    pub finding: Finding,
    pub others: Vec<Finding>,
}

/// A list in a message is cut to this many names.
const MOST_NAMES: usize = 40;

impl Query {
    /// With no runs in the filter the answer is empty; [`Query::explain_no_runs`] says why.
    pub fn findings(&self, filter: &Filter, min_runs: u64) -> Result<Findings> {
        let versions = all_time(&tally_by_day(&self.runs(filter)?, &self.detectors));
        // With no filter and nothing pruned, these runs are the whole history.
        let is_everything = *filter == Filter::default() && !self.has_pruned_days()?;
        let history = if is_everything { None } else { Some(self.history()?) };
        let history = history.as_ref().unwrap_or(&versions);
        Ok(Findings::of(&versions, history, &self.detectors, &self.mutes()?, min_runs))
    }

    /// By its id or an unambiguous start of it; or the costliest of a kind.
    pub fn finding(&self, filter: &Filter, name: &str) -> Result<Problem> {
        let all = self.findings(filter, 1)?;
        let (id, mut findings) = (name.trim().to_lowercase(), all.findings);
        let of_kind = findings.iter().position(|finding| finding.kind == name.trim());
        let mut by_id = (0..findings.len()).filter(|&at| !id.is_empty() && findings[at].id.starts_with(&id));
        let finding = match (of_kind, by_id.next(), by_id.next()) {
            (Some(at), ..) | (None, Some(at), None) => findings.remove(at),
            (None, Some(_), Some(_)) => {
                bail!(Ambiguous(format!("several findings' ids start with {id}; give more of the id")))
            }
            (None, None, _) => {
                let why = if all.runs == 0 {
                    self.explain_no_runs(filter)?
                } else {
                    "`tracemend findings` lists them".into()
                };
                bail!(NotFound(format!("no finding has the id or kind {name:?} in the selected runs; {why}")))
            }
        };
        let leader = |finding: &Finding| finding.shown_with.clone().unwrap_or_else(|| finding.id.clone());
        findings.retain(|other| leader(other) == leader(&finding));
        Ok(Problem { finding, others: findings })
    }

    /// The filter's own version is ignored.
    pub fn compare(&self, filter: &Filter, baseline: &str, candidate: &str) -> Result<Comparison> {
        let runs = self.runs(&Filter { harness_version: None, ..filter.clone() })?;
        let mut sides = [baseline, candidate].map(|version| {
            runs.iter().filter(|run| run.totals.harness_version == version).collect::<Vec<_>>()
        });
        for (side, version) in sides.iter().zip([baseline, candidate]) {
            if side.is_empty() {
                let why = self
                    .explain_no_runs(&Filter { harness_version: Some(version.into()), ..filter.clone() })?;
                bail!(NotFound(format!("cannot compare {version}: {why}")));
            }
        }
        let mut warnings = Vec::from_iter(self.keep_one_agent(&mut sides)?);
        warnings.extend(
            (baseline == candidate).then(|| format!("Both sides are the same runs, those of {baseline}.")),
        );
        let (config, mutes) = (&self.config, self.mutes()?);
        let settings = Settings {
            detectors: &self.detectors,
            margins: config.compare,
            prices: &config.prices,
            mutes: &mutes,
            aim: None,
        };
        let mut comparison = compare(&sides[0], &sides[1], settings);
        if let Some(side) =
            [&comparison.baseline, &comparison.candidate].into_iter().find(|side| side.compared_runs == 0)
        {
            bail!(NotFound(format!(
                "no run of {} has ended yet; try again when one has",
                side.harness_version
            )));
        }
        comparison.warnings.splice(..0, warnings);
        Ok(comparison)
    }

    /// The filter's own times are ignored. Runs are read only for the days that the period's ends cut through.
    pub fn report(&self, filter: &Filter, period: Period, min_runs: u64) -> Result<Report> {
        let days = self.days()?;
        self.matching(filter, &merge(days.iter().flat_map(|day| &day.versions)))?;
        // What is new in one version depends on the agent's others.
        let of_agent = Filter { harness_version: None, ..filter.clone() };
        let mut timeline = Vec::new();
        for day in days {
            timeline.extend(self.cut(day, period)?.into_iter().filter(|figures| of_agent.names(figures)));
        }
        let scope = Scope { period, version: filter.harness_version.as_deref(), min_runs, now: Utc::now() };
        Ok(report(scope, &timeline, &self.detectors, &self.mutes()?))
    }

    /// Why the filter holds no runs. An empty store and an unknown agent or version are errors; a stretch
    /// of time without runs gets a note.
    pub fn explain_no_runs(&self, filter: &Filter) -> Result<String> {
        let history = self.history()?;
        let versions = self.matching(filter, &history)?;
        let oldest = time(versions.iter().map(|figures| figures.first_start_ns).min().unwrap_or(0));
        let newest = time(versions.iter().map(|figures| figures.last_start_ns).max().unwrap_or(0));
        let inside = |time| {
            filter.since.is_none_or(|since| time >= since) && filter.until.is_none_or(|until| time < until)
        };
        let why = match inside(oldest) || inside(newest) {
            true => "the selected runs have been pruned, and only `report` and `metrics` still count them",
            false => "no stored run started in the selected time",
        };
        let [oldest, newest] = [oldest, newest].map(|time| time.format("%Y-%m-%d %H:%M UTC"));
        let whose: Vec<&str> =
            filter.agent.iter().chain(&filter.harness_version).map(String::as_str).collect();
        let whose = if whose.is_empty() { String::new() } else { format!("for {}, ", whose.join(" ")) };
        Ok(format!("{whose}{why}; the newest run started at {newest}, and the oldest at {oldest}"))
    }

    /// The mutes that hold today.
    pub fn mutes(&self) -> Result<Vec<Mute>> {
        let mut kinds = self.config.mutes.iter().filter_map(|mute| mute.kind.as_deref());
        if let Some(kind) = kinds.find(|kind| self.detectors.kind_named(kind).is_none()) {
            bail!(
                "a [[mute]] names the kind {kind:?}, which does not exist; `tracemend explain` lists the kinds"
            );
        }
        let today = Utc::now().date_naive();
        Ok(self.config.mutes.iter().filter(|mute| mute.holds_on(today)).cloned().collect())
    }

    /// Each agent and version over all time, pruned runs included.
    fn history(&self) -> Result<Vec<Figures>> {
        Ok(all_time(self.days()?.iter().flat_map(|day| &day.versions)))
    }

    /// The versions that the filter names; it is an error if there is none.
    fn matching<'a>(
        &self,
        filter: &Filter,
        history: &'a [Figures],
    ) -> Result<Vec<&'a Figures>, Unanswerable> {
        let matching: Vec<&Figures> = history.iter().filter(|figures| filter.names(figures)).collect();
        let mut of_agent: Vec<&Figures> = history
            .iter()
            .filter(|figures| filter.agent.as_ref().is_none_or(|agent| figures.agent == agent))
            .collect();
        of_agent.sort_by_key(|figures| std::cmp::Reverse(figures.last_start_ns));
        Err(NotFound(match (&filter.agent, &filter.harness_version) {
            _ if !matching.is_empty() => return Ok(matching),
            (Some(agent), _) if of_agent.is_empty() && !history.is_empty() => {
                format!(
                    "no run is of the agent {agent:?}; the store has {}",
                    listed(history.iter().map(|f| &f.agent))
                )
            }
            (agent, Some(version)) if !history.is_empty() => format!(
                "no run{} has the harness version {version:?}; give one of {}",
                agent.as_ref().map(|agent| format!(" of {agent}")).unwrap_or_default(),
                listed(of_agent.iter().map(|figures| &figures.harness_version))
            ),
            _ => format!(
                "the store {} holds no runs; add traces with `tracemend import FILE` or `tracemend serve`, or try `tracemend demo`. \
                 If you did, none of their spans is an agent's, a model's or a tool's: see `tracemend doctor`",
                self.location()
            ),
        }))
    }

    /// Agents may share labels such as `v1`, and a mix of them compares nothing. Gives a warning if it chose.
    fn keep_one_agent(&self, sides: &mut [Vec<&Summary>; 2]) -> Result<Option<String>> {
        let agents = sides.each_ref().map(|runs| {
            let changes = runs.chunk_by(|a, b| a.totals.agent == b.totals.agent);
            changes.map(|runs| runs[0].totals.agent.clone()).collect::<BTreeSet<Name>>()
        });
        let all = listed(agents[0].union(&agents[1]));
        if agents.iter().all(|agents| agents.len() == 1) {
            return Ok((agents[0] != agents[1])
                .then(|| format!("The two versions belong to different agents: {all}.")));
        }
        let shared: Vec<&Name> = agents[0].intersection(&agents[1]).collect();
        let configured = shared.iter().find(|agent| self.config.agent.as_deref() == Some(agent.as_str()));
        let Some(&agent) = configured.or(shared.first().filter(|_| shared.len() == 1)) else {
            bail!(Ambiguous(format!(
                "several agents have runs under these versions: {all}; choose one with --agent"
            )));
        };
        sides.iter_mut().for_each(|runs| runs.retain(|run| run.totals.agent == *agent));
        Ok(Some(format!("Several agents have runs under these versions ({all}); only {agent} is compared.")))
    }

    /// A day's figures, in parts that each lie on one side of each of the period's cuts.
    fn cut(&self, day: Day, period: Period) -> Result<Vec<Figures>> {
        let side = |start_ns: u64| period.cuts().partition_point(|cut| *cut <= time(start_ns));
        if day.versions.iter().all(|figures| side(figures.first_start_ns) == side(figures.last_start_ns)) {
            return Ok(day.versions);
        }
        let midnight = day.date.and_time(NaiveTime::MIN).and_utc();
        let runs = self.runs(&Filter {
            since: Some(midnight),
            until: Some(midnight + TimeDelta::days(1)),
            ..Filter::default()
        })?;
        // Pruned runs can no longer be cut, and go together to the side on which they began.
        let count = |parts: &[Figures]| parts.iter().map(|figures| figures.runs).sum::<u64>();
        let is_pruned =
            |figures: &&Figures| runs.first().is_none_or(|run| figures.last_start_ns < run.totals.start_ns);
        let mut parts: Vec<Figures> = day.versions.iter().filter(is_pruned).cloned().collect();
        for runs in runs.chunk_by(|a, b| side(a.totals.start_ns) == side(b.totals.start_ns)) {
            parts.extend(tally(runs, &self.detectors));
        }
        Ok(if count(&parts) < count(&day.versions) { day.versions } else { parts })
    }
}

/// Each name once, in the order given.
fn listed<'a>(names: impl Iterator<Item = &'a Name>) -> String {
    let mut seen = BTreeSet::new();
    let names: Vec<&str> = names.map(Name::as_str).filter(|name| seen.insert(*name)).collect();
    match names.split_at_checked(MOST_NAMES) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
