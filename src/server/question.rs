//! What other tools may ask. HTTP, gRPC and MCP all come through here, and get the commands' JSON.

use anyhow::{Result, bail, ensure};
use chrono::{Local, Utc};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::fault::Invalid;
use super::proto::*;
use crate::analysis::Summary;
use crate::analysis::doctor::examine;
use crate::analysis::findings::MIN_RUNS;
use crate::analysis::report::{self, Period};
use crate::analysis::versions::versions;
use crate::query::{Detail, Filter, Pick, Query, Sought, Unanswerable, parse_time};
use crate::render::show::RunView;
use crate::render::terminal::clip;
use crate::render::{doctor, document, runs};
use crate::run::contents;

const USUAL_RUNS: u32 = 1_000;
/// This many still fit in the 4 MiB that a gRPC client takes by default.
const MOST_RUNS: u32 = 10_000;

pub trait Question: DeserializeOwned + Send + 'static {
    /// Blocks.
    fn answer(&self, query: &Query) -> Result<Value>;
}

impl Question for ListFindingsRequest {
    fn answer(&self, query: &Query) -> Result<Value> {
        let filter = filter([&self.agent, &self.harness_version, &self.since, &self.until].map(given))?;
        let mut found = query.findings(&filter, self.min_runs.map_or(MIN_RUNS, u64::from))?;
        if found.runs == 0 {
            check_names(query, &filter)?;
        }
        let all = found.findings.len();
        found.findings.truncate(self.limit.map_or(all, |limit| limit as usize));
        let mut answer = json_of(&found)?;
        if self.limit.is_some() {
            answer["left_out"] = (all - found.findings.len()).into();
        }
        Ok(answer)
    }
}

impl Question for GetFindingRequest {
    fn answer(&self, query: &Query) -> Result<Value> {
        let filter = filter([&self.agent, &self.harness_version, &self.since, &self.until].map(given))?;
        json_of(json!({ "findings": [query.finding(&filter, required("id", &self.id)?)?.finding] }))
    }
}

impl ListRunsRequest {
    /// Every run that matches, whatever the limit.
    pub fn matching(&self, query: &Query) -> Result<Vec<Summary>> {
        let filter = filter([&self.agent, &self.harness_version, &self.since, &self.until].map(given))?;
        let pick = Pick {
            finding: given(&self.finding).map(|name| Sought::named(name, &query.detectors)).transpose()?,
            task: given(&self.task),
            failed: self.failed == Some(true),
        };
        let mut runs = selected(query, &filter)?;
        runs.retain(|run| pick.keeps(run, &query.detectors));
        Ok(runs)
    }
}

impl Question for ListRunsRequest {
    fn answer(&self, query: &Query) -> Result<Value> {
        let limit = self.limit.unwrap_or(USUAL_RUNS);
        ensure!(
            (1..=MOST_RUNS).contains(&limit),
            Invalid(format!("limit must be from 1 to {MOST_RUNS}; use offset to get more"))
        );
        let all = self.matching(query)?;
        let end = all.len().saturating_sub(self.offset.unwrap_or(0) as usize);
        let start = end.saturating_sub(limit as usize);
        let mut answer = json_of(runs::RunList::new(&all[start..end], &query.detectors))?;
        answer["total"] = all.len().into();
        answer["next_offset"] = (start > 0).then(|| all.len() - start).into();
        Ok(answer)
    }
}

impl Question for GetRunRequest {
    fn answer(&self, query: &Query) -> Result<Value> {
        let detail = detail(query, &self.id)?;
        let mut contents = contents(&detail.run, &detail.records, &query.normaliser);
        if let Some(most) = self.max_chars {
            let steps =
                contents.steps.iter_mut().flat_map(|it| [&mut it.input, &mut it.output, &mut it.error]);
            let of_run = [&mut contents.input, &mut contents.answer, &mut contents.error];
            for text in steps.chain(of_run).chain(&mut contents.span_errors).flatten() {
                *text = clip(text, most as usize).into_owned();
            }
        }
        let mut view = RunView::new(&detail, &contents, &query.detectors);
        if self.first_step.or(self.max_steps).is_none() {
            return json_of(view);
        }
        let total = view.steps.len();
        let first = total.min(self.first_step.unwrap_or(0) as usize);
        let wanted = first..total.min(first + self.max_steps.map_or(total, |most| most as usize));
        view.steps = view.steps.drain(wanted.clone()).collect();
        view.tree.retain(|node| node.step.is_some_and(|step| wanted.contains(&step)));
        let mut answer = json_of(view)?;
        (answer["first_step"], answer["total_steps"]) = (first.into(), total.into());
        Ok(answer)
    }
}

impl Question for ListVersionsRequest {
    fn answer(&self, query: &Query) -> Result<Value> {
        let filter = filter([given(&self.agent), None, None, None])?;
        check_names(query, &filter)?;
        let mut versions = versions(&query.days()?);
        versions.retain(|version| filter.agent.as_ref().is_none_or(|agent| version.agent == agent));
        json_of(json!({ "versions": versions }))
    }
}

impl Question for CompareRequest {
    fn answer(&self, query: &Query) -> Result<Value> {
        let filter = filter([&self.agent, &None, &self.since, &self.until].map(given))?;
        let (baseline, candidate) =
            (required("baseline", &self.baseline)?, required("candidate", &self.candidate)?);
        json_of(query.compare(&filter, baseline, candidate)?)
    }
}

impl GetReportRequest {
    pub fn report(&self, query: &Query) -> Result<report::Report> {
        let filter = filter([&self.agent, &self.harness_version, &self.since, &self.until].map(given))?;
        let period = match (given(&self.week), filter.since.or(filter.until)) {
            (Some(_), Some(_)) => bail!(Invalid("give either week, or since and until".into())),
            (Some(week), None) => Period::week(week, Local::now()),
            (None, _) => Period::between(filter.since, filter.until, Utc::now()),
        };
        let period = period.map_err(|error| Invalid(error.to_string()))?;
        query.report(&filter, period, self.min_runs.map_or(MIN_RUNS, u64::from))
    }
}

impl Question for GetReportRequest {
    fn answer(&self, query: &Query) -> Result<Value> {
        json_of(self.report(query)?)
    }
}

impl Question for DiagnoseRequest {
    fn answer(&self, query: &Query) -> Result<Value> {
        let filter = filter([&self.agent, &self.harness_version, &self.since, &self.until].map(given))?;
        let runs = selected(query, &filter)?;
        let mut answer = json_of(doctor::Diagnosis::new(
            &examine(&runs, &query.detectors),
            &[],
            &query.refusals(&filter)?,
        ))?;
        // Looking for damage reads the whole store, so it is left to the command.
        answer["damage"] = Value::Null;
        Ok(answer)
    }
}

pub fn filter([agent, harness_version, since, until]: [Option<&str>; 4]) -> Result<Filter> {
    let now = Utc::now();
    let time = |name: &str, text: Option<&str>| {
        text.map(|text| parse_time(text, now).map_err(|error| Invalid(format!("{name}: {error}"))))
            .transpose()
    };
    let (since, until) = (time("since", since)?, time("until", until)?);
    if let (Some(since), Some(until)) = (since, until) {
        ensure!(
            since < until,
            Invalid(format!("since ({since}) is not before until ({until}), so no run can match"))
        );
    }
    Ok(Filter {
        agent: agent.map(Into::into),
        harness_version: harness_version.map(Into::into),
        since,
        until,
    })
}

pub fn selected(query: &Query, filter: &Filter) -> Result<Vec<Summary>> {
    let runs = query.runs(filter)?;
    if runs.is_empty() {
        check_names(query, filter)?;
    }
    Ok(runs)
}

pub fn detail(query: &Query, id: &str) -> Result<Detail> {
    let missing = || Unanswerable::NotFound(format!("there is no run {id:?}; it may have been pruned"));
    let found = match query.run(required("id", id)?)? {
        // A pasted id may bring spaces along.
        None if id.trim() != id => query.run(id.trim())?,
        found => found,
    };
    Ok(found.ok_or_else(missing)?)
}

pub fn required<'a>(name: &str, value: &'a str) -> Result<&'a str, Invalid> {
    if value.is_empty() { Err(Invalid(format!("{name} must be given"))) } else { Ok(value) }
}

/// A misspelt agent or version must not pass for one without faults. An empty store is simply empty.
fn check_names(query: &Query, filter: &Filter) -> Result<()> {
    if filter.agent.is_some() || filter.harness_version.is_some() {
        query.explain_no_runs(filter)?;
    }
    Ok(())
}

/// Forms and templated dashboards send an empty value for "any".
fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.is_empty())
}

fn json_of(body: impl Serialize) -> Result<Value> {
    Ok(serde_json::to_value(document(body))?)
}
