//! What each view of the page asks the store.

use anyhow::{Result, anyhow};
use chrono::{NaiveTime, TimeDelta, Utc};

use super::question;
use crate::analysis::Summary;
use crate::analysis::doctor::examine;
use crate::analysis::findings::MIN_RUNS;
use crate::analysis::parting::align;
use crate::analysis::report::{Period, Report};
use crate::analysis::versions::{Version, newest_change};
use crate::query::{Filter, Query, Sought, Unanswerable::NotFound};
use crate::render::page::{self, Address, SELECTION, View};
use crate::render::show::RunView;
use crate::run::contents;
use crate::server::fault::Invalid;
use crate::server::proto::{GetReportRequest, ListRunsRequest};
use crate::server::question::{detail, filter, required, selected};

pub struct Visit<'a> {
    pub query: &'a Query,
    pub here: &'a Address,
    pub versions: &'a [Version],
}

pub enum Reply {
    View(View),
    Text(String),
    Elsewhere(Address),
}

pub fn overview(visit @ &Visit { query, here, versions }: &Visit) -> Result<Reply> {
    let filter = visit.filter()?;
    let found = query.findings(&filter, visit.number("min_runs")?.map_or(MIN_RUNS, |runs| runs as u64))?;
    if found.runs == 0 {
        return Ok(Reply::View(page::notice("No runs", &query.explain_no_runs(&filter)?)));
    }
    let change = newest_change(versions, filter.agent.as_deref());
    Ok(Reply::View(page::overview(here, &found, &visit.daily(&filter)?, change, visit.page()?)))
}

pub fn finding(visit @ &Visit { query, here, .. }: &Visit) -> Result<Reply> {
    let filter = visit.filter()?;
    let problem = query.finding(&filter, visit.required("id")?)?;
    let finding = &problem.finding;
    let of_agent = Filter { agent: Some(finding.agent.to_string()), ..filter };
    let sought = Sought::Id(finding.id.to_string());
    let shows =
        |run: &Summary| run.hits.iter().any(|hit| sought.is(hit, &run.totals.agent, &query.detectors));
    let newest = |filter: &Filter| -> Result<Vec<Summary>> {
        Ok(query.runs(filter)?.into_iter().rev().filter(shows).take(finding.examples.len()).collect())
    };
    // A common finding has them all on its last day, which saves reading the others.
    let last_day = finding.last_seen.checked_sub_signed(chrono::TimeDelta::days(1));
    let mut examples = newest(&Filter { since: last_day.max(of_agent.since), ..of_agent.clone() })?;
    if examples.len() < finding.examples.len() {
        examples = newest(&of_agent)?;
    }
    Ok(Reply::View(page::finding(here, &problem, &examples, &visit.daily(&of_agent)?, &query.detectors)))
}

pub fn runs(visit @ &Visit { query, here, .. }: &Visit) -> Result<Reply> {
    let asked: ListRunsRequest =
        question(&here.only(&[&SELECTION[..], &["finding", "task", "failed"]].concat()))?;
    Ok(Reply::View(page::runs(here, &asked.matching(query)?, visit.page()?, &query.detectors)))
}

pub fn run(visit @ &Visit { query, here, versions }: &Visit) -> Result<Reply> {
    let detail = detail(query, visit.required("id")?)?;
    let contents = contents(&detail.run, &detail.records, &query.normaliser);
    let view = RunView::new(&detail, &contents, &query.detectors);
    let sought = here.get("finding").map(|name| Sought::named(name, &query.detectors)).transpose()?;
    let is_sought = |hit: &&_| sought.as_ref().is_some_and(|it| it.is(hit, view.run.agent, &query.detectors));
    let guilty = detail.hits.iter().filter(is_sought).flat_map(|hit| &hit.steps).map(|&at| at as usize);
    let focus =
        page::Focus { guilty: guilty.collect(), step: visit.number("step")?, page: visit.number("page")? };
    Ok(Reply::View(page::run(here, &view, &focus, versions)))
}

/// One text of a run, whole.
pub fn text(visit @ &Visit { query, .. }: &Visit) -> Result<Reply> {
    let detail = detail(query, visit.required("id")?)?;
    let contents = contents(&detail.run, &detail.records, &query.normaliser);
    let view = RunView::new(&detail, &contents, &query.detectors);
    let (part, step) = (visit.required("part")?, visit.number("step")?);
    let texts = match step {
        Some(at) => view.steps.get(at).map(page::step_texts),
        None => Some(page::run_texts(&view)),
    };
    let text = texts.into_iter().flatten().find_map(|(name, text)| text.filter(|_| name == part));
    Ok(Reply::Text(text.ok_or_else(|| NotFound(format!("the run has no {part:?} there")))?.into()))
}

pub fn compare(visit @ &Visit { query, here, versions }: &Visit) -> Result<Reply> {
    if let (Some(baseline), Some(candidate)) = (here.get("baseline"), here.get("candidate")) {
        return Ok(Reply::View(page::compare(here, &query.compare(&visit.filter()?, baseline, candidate)?)));
    }
    let advice = "a comparison needs two versions of one agent; give each edit a `harness.version` of its own, \
        as in `OTEL_RESOURCE_ATTRIBUTES=harness.version=v2`";
    Ok(match newest_change(versions, here.get("agent")) {
        // So that the address names the versions, and shows the same ones next week.
        Some(change) => Reply::Elsewhere(here.comparing("/compare", change)),
        None => Reply::View(page::notice("Nothing to compare yet", advice)),
    })
}

/// One task under both versions.
pub fn task(visit @ &Visit { query, here, .. }: &Visit) -> Result<Reply> {
    let id = visit.required("id")?;
    let mut runs = selected(query, &Filter { harness_version: None, ..visit.filter()? })?;
    runs.retain(|run| run.totals.task_id.as_deref() == Some(id));
    let trials_of = |side: &str| {
        let version = visit.required(side)?;
        let trials: Vec<&Summary> = runs.iter().filter(|run| run.totals.harness_version == version).collect();
        match trials.is_empty() {
            true => Err(anyhow!(NotFound(format!("version {version:?} has no run of the task {id:?}")))),
            false => Ok(trials),
        }
    };
    let trials = [trials_of("baseline")?, trials_of("candidate")?];
    let [old, new] = telling_pair(&trials).map(|run| run.totals.run_id());
    let old = detail(query, here.get(page::TRIALS[0]).unwrap_or(&old))?;
    let new = detail(query, here.get(page::TRIALS[1]).unwrap_or(&new))?;
    let words = [&old, &new].map(|it| contents(&it.run, &it.records, &query.normaliser));
    let views =
        [(&old, &words[0]), (&new, &words[1])].map(|(it, words)| RunView::new(it, words, &query.detectors));
    Ok(Reply::View(page::task(here, id, &views, &trials, &align([&old.run.steps, &new.run.steps]))))
}

/// The newest trials whose outcomes differ the way that the versions' pass rates do; else the newest.
fn telling_pair<'a>(trials: &[Vec<&'a Summary>; 2]) -> [&'a Summary; 2] {
    let rates = trials.each_ref().map(|runs| {
        let outcomes = || runs.iter().filter_map(|run| run.totals.passed);
        outcomes().filter(|passed| *passed).count() as f64 / outcomes().count().max(1) as f64
    });
    [0, 1].map(|side| {
        let telling = (rates[0] != rates[1]).then(|| rates[side] > rates[1 - side]);
        let runs = &trials[side];
        *runs.iter().rfind(|run| run.totals.passed == telling).unwrap_or(&runs[runs.len() - 1])
    })
}

pub fn report(&Visit { query, here, .. }: &Visit) -> Result<Reply> {
    let when = if here.get("week").is_some() { &["week"][..] } else { &["since", "until"] };
    let asked: GetReportRequest = question(&here.only(&[&["agent", "harness_version"], when].concat()))?;
    Ok(Reply::View(page::report(here, &asked.report(query)?)))
}

pub fn doctor(visit @ &Visit { query, here, .. }: &Visit) -> Result<Reply> {
    let filter = visit.filter()?;
    let (runs, refused) = (query.runs(&filter)?, query.refusals(&filter)?);
    if runs.is_empty() && refused.is_empty() {
        return Ok(Reply::View(page::notice("No runs", &query.explain_no_runs(&filter)?)));
    }
    Ok(Reply::View(page::doctor(here, &examine(&runs, &query.detectors), &refused, visit.page()?)))
}

impl Visit<'_> {
    fn filter(&self) -> Result<Filter> {
        filter(SELECTION.map(|name| self.here.get(name)))
    }

    fn required(&self, name: &str) -> Result<&str, Invalid> {
        required(name, self.here.get(name).unwrap_or_default())
    }

    fn number(&self, name: &str) -> Result<Option<usize>, Invalid> {
        let read = |text: &str| {
            text.parse().map_err(|_| Invalid(format!("{name} must be a whole number, not {text:?}")))
        };
        self.here.get(name).map(read).transpose()
    }

    fn page(&self) -> Result<usize, Invalid> {
        Ok(self.number("page")?.unwrap_or(1))
    }

    /// The selection day by day: a report whose period is all of it.
    fn daily(&self, filter: &Filter) -> Result<Report> {
        let midnight = |time: chrono::DateTime<Utc>| time.date_naive().and_time(NaiveTime::MIN).and_utc();
        let (now, day) = (Utc::now(), TimeDelta::days(1));
        let seen =
            || self.versions.iter().filter(|it| filter.agent.as_ref().is_none_or(|agent| it.agent == agent));
        let oldest = midnight(seen().map(|version| version.first_seen).min().unwrap_or(now));
        let newest = seen().map(|version| version.last_seen).max().unwrap_or(now);
        let since = filter.since.map_or(oldest, |since| since.max(oldest));
        // One run from a wrong clock must not push all others off the charts.
        let end = midnight(if since <= now { newest.min(now).max(since) } else { newest }) + day;
        let until = filter.until.map_or(end, |until| until.min(midnight(newest) + day));
        self.query.report(filter, Period::between(Some(since), Some(until), now)?, 1)
    }
}
