//! What each view of the page asks the service.

use anyhow::{Result, bail};

use super::parameters;
use crate::query::{Filter, parse_field};
use crate::render::page::{
    self, Address, DEFAULT_GROUPING, RUNS_PER_PAGE, SELECTION, TRIAL_PARAMETERS, View,
};
use crate::server::proto::{GetReportRequest, ListRunsRequest};
use crate::server::requests::{ApiRequest, FilterText, query, required};
use crate::service::{
    CompareQuestion, DoctorQuestion, FindingQuestion, FindingsQuestion, MIN_RUNS, QuestionError, RunQuestion,
    Service, StatsQuestion, TaskQuestion, VersionList,
};
use crate::tables::in_parallel;

pub struct ViewRequest<'a> {
    pub service: &'a Service,
    pub here: &'a Address,
    /// All of the store's.
    pub versions: &'a VersionList,
}

pub enum ViewResponse {
    Html(View),
    Text(String),
    Redirect(Address),
}

pub fn overview(request: &ViewRequest) -> Result<ViewResponse> {
    let filter = request.filter()?;
    let min_runs = request.number("min_runs")?.map_or(MIN_RUNS, |runs| runs as u64);
    let (service, versions) = (request.service, request.versions);
    let (list, trends) = in_parallel(
        || {
            service.findings(&FindingsQuestion {
                filter: filter.clone(),
                min_runs,
                limit: None,
                examine_up_to_runs: None,
            })
        },
        || service.trends(&filter, versions),
    );
    let list = list?;
    if list.found.runs == 0 {
        return no_runs(request, &filter, &list.notes);
    }
    let with_matches = request.versions_with_matches()?;
    let change = with_matches.as_ref().unwrap_or(versions).newest_change(filter.agent.as_deref());
    let view = page::overview(request.here, &list.found, &trends?, change, request.page()?);
    Ok(ViewResponse::Html(view.with_notes(&list.notes)))
}

pub fn finding(request: &ViewRequest) -> Result<ViewResponse> {
    let service = request.service;
    let question = FindingQuestion { filter: request.filter()?, id_or_kind: request.required("id")? };
    let detail = service.finding(&question)?;
    let of_agent = Filter { agent: Some(detail.finding.agent.to_string()), ..question.filter };
    let examples = service.example_runs(&detail.finding, &of_agent)?;
    let trends = service.trends(&of_agent, request.versions)?;
    let view = page::finding(request.here, &detail, &examples, &trends, service.kinds());
    Ok(ViewResponse::Html(view.with_notes(&detail.notes)))
}

pub fn runs(request: &ViewRequest) -> Result<ViewResponse> {
    let asked = request.here.only(&[&SELECTION[..], &["finding", "task", "failed", "sort"]].concat());
    let mut question = parameters::parse::<ListRunsRequest>(&asked)?.into_question()?;
    question.with_requests = true;
    question.limit = Some(RUNS_PER_PAGE);
    question.offset = request.page()?.saturating_sub(1).saturating_mul(RUNS_PER_PAGE);
    let mut list = request.service.runs(&question)?;
    if list.runs.is_empty()
        && let Some(total @ 1..) = list.total
    {
        // A number past the end gives the last page.
        question.offset = (total - 1) / RUNS_PER_PAGE * RUNS_PER_PAGE;
        list = request.service.runs(&question)?;
    }
    Ok(ViewResponse::Html(page::runs(request.here, &list, request.page()?).with_notes(&list.notes)))
}

pub fn run(request: &ViewRequest) -> Result<ViewResponse> {
    let detail = request.service.run(&RunQuestion {
        id: request.required("id")?,
        filter: Filter { query: query(request.optional("where"))?, ..Filter::default() },
        finding: request.optional("finding"),
        with_conversation: request.here.get("conversation") == Some("true"),
        ..RunQuestion::default()
    })?;
    let focus = page::Focus::new(&detail, request.number("step")?, request.number("page")?);
    Ok(ViewResponse::Html(page::run(request.here, &detail, &focus, request.versions)))
}

/// One text of a run, whole.
pub fn text(request: &ViewRequest) -> Result<ViewResponse> {
    let detail =
        request.service.run(&RunQuestion { id: request.required("id")?, ..RunQuestion::default() })?;
    let part = request.required("part")?;
    let texts = match request.number("step")? {
        Some(position) => detail.steps.get(position).map(page::step_texts).unwrap_or_default(),
        None => page::run_texts(&detail),
    };
    match texts.into_iter().find(|(name, _)| *name == part) {
        Some((_, text)) => Ok(ViewResponse::Text(text.into())),
        None => bail!(QuestionError::NotFound(format!("the run has no {part:?} there"))),
    }
}

pub fn stats(request: &ViewRequest) -> Result<ViewResponse> {
    let by = request.here.get("by").unwrap_or(DEFAULT_GROUPING).into();
    let question = StatsQuestion { filter: request.filter()?, by, limit: None };
    let stats = request.service.stats(&question)?;
    if stats.runs == 0 {
        return no_runs(request, &question.filter, &stats.notes);
    }
    Ok(ViewResponse::Html(page::stats(request.here, &stats).with_notes(&stats.notes)))
}

pub fn compare(request: &ViewRequest) -> Result<ViewResponse> {
    let here = request.here;
    if here.get("baseline").is_some() && here.get("candidate").is_some() {
        let comparison = request.service.compare(&request.two_sides()?)?;
        return Ok(ViewResponse::Html(page::compare(here, &comparison)));
    }
    if let Some(field) = here.compared_field() {
        parse_field(field)?;
        return Ok(ViewResponse::Html(page::choose_values(here, field)));
    }
    let advice = "a comparison needs two versions of one agent; give each edit a `harness.version` of its own, \
        as in `OTEL_RESOURCE_ATTRIBUTES=harness.version=v2`";
    let with_matches = request.versions_with_matches()?;
    Ok(match with_matches.as_ref().unwrap_or(request.versions).newest_change(here.get("agent")) {
        // So that the address names the versions, and shows the same ones next week.
        Some(change) => ViewResponse::Redirect(here.comparing("/compare", change.older, change.newer)),
        None if with_matches.is_some() => {
            let why = "no agent has two versions with runs that match the query";
            ViewResponse::Html(page::notice("Nothing to compare", why))
        }
        None => ViewResponse::Html(page::notice("Nothing to compare yet", advice)),
    })
}

/// One task under both versions.
pub fn task(request: &ViewRequest) -> Result<ViewResponse> {
    let [baseline_run, candidate_run] = TRIAL_PARAMETERS;
    let question = TaskQuestion {
        task_id: request.required("id")?,
        versions: request.two_sides()?,
        baseline_run: request.optional(baseline_run),
        candidate_run: request.optional(candidate_run),
    };
    Ok(ViewResponse::Html(page::task(request.here, &question.task_id, &request.service.task(&question)?)))
}

pub fn report(request: &ViewRequest) -> Result<ViewResponse> {
    // The times follow the reader from other views, and give way to a week.
    let asked = if request.here.get("week").is_some() {
        request.here.only(&["agent", "harness_version", "where", "week"])
    } else {
        request.here.only(&SELECTION)
    };
    let report = parameters::parse::<GetReportRequest>(&asked)?.ask(request.service)?;
    Ok(ViewResponse::Html(page::report(request.here, &report)))
}

pub fn doctor(request: &ViewRequest) -> Result<ViewResponse> {
    let question = DoctorQuestion { filter: request.filter()?, check_files: false };
    let diagnosis = request.service.doctor(&question)?;
    if diagnosis.agents.is_empty() && diagnosis.refused.is_empty() {
        return no_runs(request, &question.filter, &diagnosis.notes);
    }
    Ok(ViewResponse::Html(
        page::doctor(request.here, &diagnosis, request.page()?).with_notes(&diagnosis.notes),
    ))
}

fn no_runs(request: &ViewRequest, filter: &Filter, notes: &[String]) -> Result<ViewResponse> {
    Ok(ViewResponse::Html(
        page::notice("No runs", &request.service.explain_no_runs(filter)?).with_notes(notes),
    ))
}

impl ViewRequest<'_> {
    fn filter(&self) -> Result<Filter> {
        let text = FilterText {
            agent: self.optional("agent"),
            harness_version: self.optional("harness_version"),
            since: self.optional("since"),
            until: self.optional("until"),
            r#where: self.optional("where"),
        };
        text.parse()
    }

    /// Those that have a run which matches the query. `None` if there is no query.
    fn versions_with_matches(&self) -> Result<Option<VersionList>> {
        let Some(query) = query(self.optional("where"))? else { return Ok(None) };
        Ok(Some(self.service.versions(&Filter { query: Some(query), ..Filter::default() })?))
    }

    fn two_sides(&self) -> Result<CompareQuestion> {
        Ok(CompareQuestion {
            filter: self.filter()?,
            by: self.optional("by"),
            baseline: self.required("baseline")?,
            candidate: self.required("candidate")?,
        })
    }

    fn optional(&self, name: &str) -> Option<String> {
        self.here.get(name).map(String::from)
    }

    fn required(&self, name: &str) -> Result<String, QuestionError> {
        required(name, self.optional(name).unwrap_or_default())
    }

    fn number(&self, name: &str) -> Result<Option<usize>, QuestionError> {
        let Some(text) = self.here.get(name) else { return Ok(None) };
        match text.parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(QuestionError::Invalid(format!("{name} must be a whole number, not {text:?}"))),
        }
    }

    /// Pages count from 1.
    fn page(&self) -> Result<usize, QuestionError> {
        Ok(self.number("page")?.unwrap_or(1))
    }
}
