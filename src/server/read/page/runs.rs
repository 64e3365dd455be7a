//! The list of runs, one run, and the way from one to the next.

use anyhow::{Result, bail};
use chrono::{TimeDelta, Utc};

use super::rankings::KeptRanking;
use super::request::{ViewRequest, ViewResponse};
use super::search::address_of;
use crate::config::Content;
use crate::query::{Field, Filter, Query, Term, Test};
use crate::render::page::{
    self, CONVERSATION_STEP_CHARS, MOST_CSV_RUNS, Pager, REVIEW_SCORE, RUNS_PER_PAGE, ReviewRights, RunPage,
    RunTab,
};
use crate::server::requests::run_order;
use crate::service::{
    Identified, Neighbours, QuestionError, RunCursor, RunDetail, RunOrder, RunQuestion, RunsQuestion,
};

/// Learning risk from more runs than this can keep a reader waiting.
const LARGE_STORE_RUNS: u64 = 2_000;
const KEEP_RANKING_FOR: TimeDelta = TimeDelta::minutes(10);

pub fn list(request: &ViewRequest) -> Result<ViewResponse> {
    let (service, filter) = (request.service, request.filter()?);
    let here = &request.here.without(&["reviewed", "end"]);
    let (view, mut notes) = if is_by_risk(request)? {
        let KeptRanking { ranking, stamp, made_at, .. } = ranking(request, &filter)?;
        if request.here.get("rank").is_some() {
            return Ok(ViewResponse::Redirect(here.without(&["rank"])));
        }
        let pager = Pager::new(request.page()?, RUNS_PER_PAGE, ranking.listed_runs());
        let marks = request.marks();
        let list = service.ranked_runs(&ranking, pager.range(), &marks)?;
        let outdated_since = (stamp != request.stamp).then_some(made_at);
        (page::ranked_runs(here, &list, &marks, &pager, outdated_since), list.notes)
    } else {
        let mut question = RunsQuestion {
            filter,
            after: cursor(request, "after")?,
            offset: request.page()?.saturating_sub(1).saturating_mul(RUNS_PER_PAGE),
            limit: Some(RUNS_PER_PAGE),
            with_requests: true,
            marks: request.marks(),
            ..RunsQuestion::default()
        };
        let mut list = service.runs(&question)?;
        if list.total == Some(0) && question.filter.query.is_none() {
            return request.no_runs(&question.filter, &[]);
        }
        if list.runs.is_empty()
            && let Some(total @ 1..) = list.total
        {
            // A place past the end gives the last page.
            (question.after, question.offset) = (None, (total - 1) / RUNS_PER_PAGE * RUNS_PER_PAGE);
            list = service.runs(&question)?;
        }
        (page::runs(here, &list, &question.marks), list.notes)
    };
    // Before the first review, the runs that have none are rightly all.
    notes.retain(|note| !note.contains(&format!("the score {REVIEW_SCORE:?}")));
    Ok(view.with_notes(&notes).after_review(request.here).into())
}

pub fn csv(request: &ViewRequest) -> Result<ViewResponse> {
    let question = RunsQuestion {
        filter: request.filter()?,
        limit: Some(MOST_CSV_RUNS),
        with_requests: true,
        ..RunsQuestion::default()
    };
    Ok(ViewResponse::Csv(page::runs_csv(&request.service.runs(&question)?.runs)?))
}

/// The selection is where the reader comes from and goes back to. The run need not be in it.
pub fn run(request: &ViewRequest) -> Result<ViewResponse> {
    let service = request.service;
    let filter = request.filter().ok();
    let with_conversation = RunTab::of(request.here) == RunTab::Conversation;
    let question = RunQuestion {
        id: request.required("id")?,
        finding: request.optional("finding").or_else(|| sought_finding(filter.as_ref()?.query.as_ref()?)),
        with_conversation,
        max_step_chars: with_conversation.then_some(CONVERSATION_STEP_CHARS),
        ..RunQuestion::default()
    };
    let detail = match service.run(&question) {
        Err(error) if error.is::<QuestionError>() => return elsewhere(request, &question.id)?.ok_or(error),
        found => found?,
    };
    let config = service.config();
    let page = RunPage {
        here: &request.here.without(&["reviewed"]).with("id", &detail.run.run_id),
        detail: &detail,
        marks: &request.marks(),
        place: filter.and_then(|filter| place_if_quick(request, &filter, &detail)),
        rights: ReviewRights {
            may_review: request.may_review,
            keeps_comments: config.privacy.content != Content::None,
            is_declared: config.scores.0.contains_key(REVIEW_SCORE),
        },
        has_other_version: request.versions.of_agent(Some(&detail.run.agent)).count() > 1,
        page: request.number("page")?,
    };
    Ok(page.view().after_review(request.here).into())
}

/// Where an id leads that is not a run's as it stands, such as a conversation's, or one with a `…` for its middle.
fn elsewhere(request: &ViewRequest, id: &str) -> Result<Option<ViewResponse>> {
    let is_asked_already = |identified: &Identified| match identified {
        Identified::Run(whole) => whole == id.trim(),
        Identified::Conversation(_) => RunTab::of(request.here) == RunTab::Conversation,
        Identified::Finding(_) | Identified::Runs(_) => false,
    };
    let identified = request.service.identify(id)?.filter(|identified| !is_asked_already(identified));
    Ok(identified.map(|identified| ViewResponse::Redirect(address_of(request.here, identified))))
}

/// The finding that the runs are selected for, at which each then opens.
fn sought_finding(query: &Query) -> Option<String> {
    query.wanted_terms().into_iter().rev().find_map(|term| match term {
        Term::Field(Field::Finding, Test::Equals { text, .. }) => Some(text.clone()),
        _ => None,
    })
}

/// The run's place in its list. `None` where that would take a search for text, or learning risk.
fn place_if_quick(request: &ViewRequest, filter: &Filter, detail: &RunDetail) -> Option<Neighbours> {
    let run = detail.run.cursor()?;
    if is_by_risk(request).ok()? {
        return Some(request.rankings.get(request.here)?.ranking.neighbours(run));
    }
    if filter.query.as_ref().is_some_and(Query::has_text) {
        return None;
    }
    request.service.neighbours(filter, run).ok()
}

/// `/next` and `/previous` lead from the run at `at` to the one beside it, or back to the list.
pub fn neighbour(request: &ViewRequest) -> Result<ViewResponse> {
    let (here, filter) = (request.here, request.filter()?);
    let Some(run) = cursor(request, "at")? else { return Ok(ViewResponse::Redirect(here.to("/runs"))) };
    let neighbours = match is_by_risk(request)? {
        true => ranking(request, &filter)?.ranking.neighbours(run),
        false => request.service.neighbours(&filter, run)?,
    };
    let address = match (here.path(), neighbours.previous, neighbours.next) {
        ("/next", _, Some(run)) | ("/previous", Some(run), _) => {
            here.run(run).with_optional("view", here.get("view"))
        }
        ("/next", _, None) => here.to("/runs").with("end", true),
        _ => here.to("/runs"),
    };
    Ok(ViewResponse::Redirect(address.with_optional("reviewed", here.get("reviewed"))))
}

/// One text of a run, whole.
pub fn text(request: &ViewRequest) -> Result<ViewResponse> {
    let detail =
        request.service.run(&RunQuestion { id: request.required("id")?, ..RunQuestion::default() })?;
    let part = request.required("part")?;
    let text = match request.here.get("step") {
        Some(step) => page::position_of_step(&detail.steps, step)
            .and_then(|at| page::text_of_step(&detail.steps[at], &part)),
        None => page::text_of_run(&detail, &part),
    };
    match text {
        Some(text) => Ok(ViewResponse::Text(text.into())),
        None => bail!(QuestionError::NotFound(format!("the run has no {part:?} there"))),
    }
}

fn is_by_risk(request: &ViewRequest) -> Result<bool> {
    Ok(matches!(run_order(request.here.get("sort"))?, RunOrder::Risk))
}

/// The order may change only on the list's first page, where a reader starts. In a large store it is kept there too
/// for a while, unless the reader asks with `rank=again`.
fn ranking(request: &ViewRequest, filter: &Filter) -> Result<KeptRanking> {
    let is_at_the_start = request.here.path() == "/runs" && request.page()? == 1;
    let is_large =
        request.versions.versions.iter().map(|version| version.runs).sum::<u64>() > LARGE_STORE_RUNS;
    let may_wait = |kept: &KeptRanking| {
        is_large && Utc::now() - kept.made_at < KEEP_RANKING_FOR && request.here.get("rank").is_none()
    };
    match request.rankings.get(request.here) {
        Some(kept) if !is_at_the_start || kept.stamp == request.stamp || may_wait(&kept) => Ok(kept),
        _ => Ok(request.rankings.keep(request.here, request.stamp, request.service.ranking(filter)?)),
    }
}

fn cursor(request: &ViewRequest, name: &str) -> Result<Option<RunCursor>, QuestionError> {
    let parse = |text| {
        RunCursor::parse(text)
            .ok_or_else(|| QuestionError::Invalid(format!("{name} is no place in a list of runs")))
    };
    request.here.get(name).map(parse).transpose()
}
