//! The problems, and one finding.

use anyhow::Result;

use super::request::{ViewRequest, ViewResponse};
use crate::query::Filter;
use crate::render::page::{self, FindingPage, Overview};
use crate::service::{FindingQuestion, FindingsQuestion, MIN_RUNS, QuestionError};

pub fn overview(request: &ViewRequest) -> Result<ViewResponse> {
    let (service, filter) = (request.service, request.filter()?);
    let min_runs = request.number("min_runs")?.map_or(MIN_RUNS, |runs| runs as u64);
    let question =
        FindingsQuestion { filter: filter.clone(), min_runs, limit: None, examine_up_to_runs: None };
    let (list, daily) = service.findings_by_day(&question)?;
    if list.found.runs == 0 {
        return request.no_runs(&filter, &list.notes);
    }
    let overview = Overview::new(&list.found, request.page()?);
    let fixes = service.fixes(&overview.causes(), &list.found.problems)?;
    let change = request.versions.change_in(&filter);
    Ok(page::overview(request.here, &overview, &daily, &fixes, change).with_notes(&list.notes).into())
}

pub fn finding(request: &ViewRequest) -> Result<ViewResponse> {
    let service = request.service;
    let question = FindingQuestion { filter: request.filter()?, id_or_kind: request.required("id")? };
    let (detail, daily) = match service.finding_by_day(&question) {
        Err(error)
            if matches!(error.downcast_ref(), Some(QuestionError::NotFound(_)))
                && is_of_another_agent(request, &question) =>
        {
            return Ok(ViewResponse::Redirect(request.here.to("/")));
        }
        found => found?,
    };
    let examples = match detail.finding.share.runs {
        0 => Vec::new(),
        _ => service.example_runs(&detail.finding, &question.filter)?,
    };
    let page = FindingPage {
        detail: &detail,
        examples: &examples,
        daily: &daily,
        kinds: service.kinds(),
        versions: request.versions,
        store: &request.store(),
    };
    Ok(page::finding(request.here, &page).with_notes(&detail.notes).into())
}

/// A reader who chooses another agent on a finding's page gets that agent's problems.
fn is_of_another_agent(request: &ViewRequest, question: &FindingQuestion) -> bool {
    let anywhere = FindingQuestion { filter: Filter::default(), id_or_kind: question.id_or_kind.clone() };
    question.filter.agent.is_some() && request.service.finding(&anywhere).is_ok()
}
