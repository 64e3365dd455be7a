//! Translates the requests of `proto/query.proto` into the service's questions.
//!
//! Those messages are also the JSON API's parameters and the MCP tools' arguments, so all three come through here.

use anyhow::{Result, bail, ensure};
use chrono::{DateTime, Local, Utc};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::proto::{
    CompareRequest, DiagnoseRequest, GetFindingRequest, GetReportRequest, GetRunRequest, GetStatsRequest,
    ListFindingsRequest, ListRunsRequest, ListVersionsRequest,
};
use crate::query::{Filter, Query, QueryError, parse_query, parse_time};
use crate::service::QuestionError::{self, Invalid};
use crate::service::{
    CompareQuestion, Comparison, Diagnosis, DoctorQuestion, FindingDetail, FindingList, FindingQuestion,
    FindingsQuestion, MIN_RUNS, Period, Report, ReportQuestion, RunDetail, RunList, RunOrder, RunQuestion,
    RunsQuestion, Service, Stats, StatsQuestion, VersionList,
};

const DEFAULT_RUNS: u32 = 1_000;
/// Without many attributes, this many still fit in the 4 MiB that a gRPC client takes by default.
const MOST_RUNS: u32 = 10_000;

pub trait ApiRequest: DeserializeOwned + Send + 'static {
    type Answer: Serialize;

    /// Blocks.
    fn ask(self, service: &Service) -> Result<Self::Answer>;
}

impl ApiRequest for ListFindingsRequest {
    type Answer = FindingList;

    fn ask(self, service: &Service) -> Result<FindingList> {
        let Self { agent, harness_version, since, until, r#where, min_runs, limit } = self;
        service.findings(&FindingsQuestion {
            filter: FilterText { agent, harness_version, since, until, r#where }.parse()?,
            min_runs: min_runs.map_or(MIN_RUNS, u64::from),
            limit: size(limit),
            examine_up_to_runs: None,
        })
    }
}

impl ApiRequest for GetFindingRequest {
    type Answer = FindingDetail;

    fn ask(self, service: &Service) -> Result<FindingDetail> {
        let Self { agent, harness_version, since, until, r#where, id } = self;
        service.finding(&FindingQuestion {
            filter: FilterText { agent, harness_version, since, until, r#where }.parse()?,
            id_or_kind: required("id", id)?,
        })
    }
}

pub fn run_order(sort: Option<&str>) -> Result<RunOrder> {
    Ok(match sort {
        None | Some("time") => RunOrder::Time,
        Some("risk") => RunOrder::Risk,
        Some(other) => bail!(Invalid(format!("sort must be time or risk, and is {other:?}"))),
    })
}

impl ApiRequest for ListRunsRequest {
    type Answer = RunList;

    fn ask(self, service: &Service) -> Result<RunList> {
        let Self {
            agent,
            harness_version,
            since,
            until,
            r#where,
            finding,
            task,
            failed,
            limit,
            offset,
            requests,
            sort,
        } = self;
        let limit = limit.unwrap_or(DEFAULT_RUNS);
        ensure!(
            (1..=MOST_RUNS).contains(&limit),
            Invalid(format!("limit must be from 1 to {MOST_RUNS}; use offset to get more"))
        );
        let order = run_order(given(sort).as_deref())?;
        service.runs(&RunsQuestion {
            order,
            filter: FilterText { agent, harness_version, since, until, r#where }.parse()?,
            finding: given(finding),
            task_id: given(task),
            only_failed: failed.unwrap_or(false),
            offset: size(offset).unwrap_or(0),
            limit: Some(limit as usize),
            with_requests: requests.unwrap_or(false),
            ..RunsQuestion::default()
        })
    }
}

impl ApiRequest for GetRunRequest {
    type Answer = RunDetail;

    fn ask(self, service: &Service) -> Result<RunDetail> {
        let Self { id, max_chars, first_step, max_steps, r#where, conversation } = self;
        service.run(&RunQuestion {
            id: required("id", id)?,
            filter: Filter { query: query(r#where)?, ..Filter::default() },
            max_chars: size(max_chars),
            first_step: size(first_step),
            max_steps: size(max_steps),
            with_conversation: conversation.unwrap_or(false),
            ..RunQuestion::default()
        })
    }
}

impl ApiRequest for ListVersionsRequest {
    type Answer = VersionList;

    fn ask(self, service: &Service) -> Result<VersionList> {
        let Self { agent, r#where } = self;
        service.versions(&Filter { agent: given(agent), query: query(r#where)?, ..Filter::default() })
    }
}

impl ApiRequest for GetStatsRequest {
    type Answer = Stats;

    fn ask(self, service: &Service) -> Result<Stats> {
        let Self { agent, harness_version, since, until, r#where, by, limit } = self;
        service.stats(&StatsQuestion {
            filter: FilterText { agent, harness_version, since, until, r#where }.parse()?,
            by: by.unwrap_or_default(),
            limit: size(limit),
        })
    }
}

impl ApiRequest for CompareRequest {
    type Answer = Comparison;

    fn ask(self, service: &Service) -> Result<Comparison> {
        let Self { agent, since, until, r#where, baseline, candidate, by, diff } = self;
        service.compare(&CompareQuestion {
            filter: FilterText { agent, harness_version: None, since, until, r#where }.parse()?,
            by: given(by),
            baseline: required("baseline", baseline)?,
            candidate: required("candidate", candidate)?,
            with_diffs: diff.unwrap_or(false),
        })
    }
}

impl ApiRequest for GetReportRequest {
    type Answer = Report;

    fn ask(self, service: &Service) -> Result<Report> {
        let Self { agent, harness_version, since, until, r#where, week, min_runs } = self;
        let filter = FilterText { agent, harness_version, since, until, r#where }.parse()?;
        let period = match given(week) {
            Some(_) if filter.since.is_some() || filter.until.is_some() => {
                bail!(Invalid("give either week, or since and until".into()))
            }
            Some(week) => Period::week(&week, Local::now()),
            None => Period::between(filter.since, filter.until, Utc::now()),
        };
        service.report(&ReportQuestion {
            filter,
            period: period.map_err(|error| Invalid(error.to_string()))?,
            min_runs: min_runs.map_or(MIN_RUNS, u64::from),
        })
    }
}

impl ApiRequest for DiagnoseRequest {
    type Answer = Diagnosis;

    fn ask(self, service: &Service) -> Result<Diagnosis> {
        let Self { agent, harness_version, since, until, r#where } = self;
        let filter = FilterText { agent, harness_version, since, until, r#where }.parse()?;
        // Looking for damage reads the whole store, so it is left to the command.
        service.doctor(&DoctorQuestion { filter, check_files: false })
    }
}

/// A [`Filter`] as a request spells it.
pub struct FilterText {
    pub agent: Option<String>,
    pub harness_version: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    pub r#where: Option<String>,
}

impl FilterText {
    pub fn parse(self) -> Result<Filter> {
        let now = Utc::now();
        let since = time("since", self.since, now)?;
        let until = time("until", self.until, now)?;
        if let (Some(since), Some(until)) = (since, until)
            && since >= until
        {
            bail!(Invalid(format!("since ({since}) is not before until ({until}), so no run can match")));
        }
        Ok(Filter {
            agent: given(self.agent),
            harness_version: given(self.harness_version),
            since,
            until,
            query: query(self.r#where)?,
        })
    }
}

/// A blank one selects every run.
pub fn query(text: Option<String>) -> Result<Option<Query>, QueryError> {
    parse_query(&text.unwrap_or_default())
}

fn time(
    name: &str,
    text: Option<String>,
    now: DateTime<Utc>,
) -> Result<Option<DateTime<Utc>>, QuestionError> {
    let Some(text) = given(text) else { return Ok(None) };
    parse_time(&text, now).map(Some).map_err(|error| Invalid(format!("{name}: {error}")))
}

pub fn required(name: &str, value: String) -> Result<String, QuestionError> {
    if value.is_empty() { Err(Invalid(format!("{name} must be given"))) } else { Ok(value) }
}

/// Forms and templated dashboards send an empty value for "any".
fn given(value: Option<String>) -> Option<String> {
    value.filter(|value| !value.is_empty())
}

fn size(number: Option<u32>) -> Option<usize> {
    number.map(|number| number as usize)
}
