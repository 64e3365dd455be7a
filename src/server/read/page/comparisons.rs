//! Two versions, one task under both, and any two runs.

use std::collections::BTreeSet;

use anyhow::Result;

use super::request::{ViewRequest, ViewResponse};
use crate::query::{Field, Filter, Query, parse_field};
use crate::render::page::{self, Address, CompareChoices, TRIAL_PARAMETERS};
use crate::service::{CompareQuestion, QuestionError, RunQuestion, TaskQuestion};
use crate::tables::in_parallel;

/// One more than a list offers, so that it can tell that there are more.
const MOST_VALUES: usize = 201;

pub fn compare(request: &ViewRequest) -> Result<ViewResponse> {
    let (here, filter) = (request.here, request.filter()?);
    if here.get("baseline").is_none() || here.get("candidate").is_none() {
        return choose_sides(request, &filter);
    }
    let question = CompareQuestion { with_diffs: true, ..two_sides(request)? };
    let (comparison, choices) =
        in_parallel(|| request.service.compare(&question), || choices(request, &filter));
    let mut choices = choices?;
    let are_known = [&question.baseline, &question.candidate].iter().all(|value| {
        here.compared_field().is_some()
            || request.versions.of_agent(None).any(|it| it.harness_version == **value)
    });
    let error = match comparison {
        Ok(comparison) => return Ok(page::compare(here, &comparison, &choices).into()),
        Err(error) => error,
    };
    // The form offers each of these choices, and only together do they select nothing.
    match error.downcast_ref() {
        Some(QuestionError::NotFound(why)) if are_known => {
            Ok(page::nothing_to_compare(here, why, &choices).into())
        }
        Some(QuestionError::Ambiguous(_)) => {
            let agents =
                request.service.commonest_values(&filter.without_query(), &Field::AGENT, "", MOST_VALUES)?;
            choices.agents = agents.into_iter().map(|agent| agent.value).collect();
            let why = "several agents have runs on these two sides, and a comparison is of one";
            Ok(page::nothing_to_compare(here, why, &choices).into())
        }
        _ => Err(error),
    }
}

/// Leads to an address that names both sides, so that it shows the same ones next week.
fn choose_sides(request: &ViewRequest, filter: &Filter) -> Result<ViewResponse> {
    let here = request.here;
    if here.compared_field().is_some() {
        let choices = choices(request, filter)?;
        return Ok(match &choices.values[..] {
            [first, second, ..] => {
                ViewResponse::Redirect(here.with("baseline", first).with("candidate", second))
            }
            _ => page::nothing_to_compare(
                here,
                "the selected runs do not have two values of this field",
                &choices,
            )
            .into(),
        });
    }
    let with_matches = match &filter.query {
        Some(_) => {
            Some(request.service.versions(&Filter { query: filter.query.clone(), ..Filter::default() })?)
        }
        None => None,
    };
    if let Some(change) = with_matches.as_ref().unwrap_or(request.versions).change_in(filter) {
        return Ok(ViewResponse::Redirect(here.comparing(change.older, change.newer)));
    }
    let why = match request.versions.change_in(&Filter::default()) {
        Some(_) => "no agent has two versions with runs in the selection",
        None => {
            "a comparison needs two versions of one agent; give each edit a `harness.version` of its own, \
             as in `OTEL_RESOURCE_ATTRIBUTES=harness.version=v2`"
        }
    };
    let choices = CompareChoices { values: Vec::new(), ..choices(request, filter)? };
    Ok(page::nothing_to_compare(here, why, &choices).live().into())
}

/// The query plays no part here, so that its text is searched only once.
fn choices(request: &ViewRequest, filter: &Filter) -> Result<CompareChoices> {
    let (service, filter) = (request.service, filter.without_query());
    let values = match request.here.compared_field() {
        Some(field) => {
            let values = service.commonest_values(&filter, &parse_field(field)?, "", MOST_VALUES)?;
            values.into_iter().map(|it| it.value).collect()
        }
        None => request
            .versions
            .of_agent(filter.agent.as_deref())
            .rev()
            .map(|it| it.harness_version.to_string())
            .collect(),
    };
    Ok(CompareChoices { values, own_fields: service.own_fields(&filter)?, agents: Vec::new() })
}

/// One task under two versions.
pub fn task(request: &ViewRequest) -> Result<ViewResponse> {
    if let Some(run_id) = request.optional("run") {
        return beside_another_version(request, run_id);
    }
    let [baseline_run, candidate_run] = TRIAL_PARAMETERS;
    let question = TaskQuestion {
        task_id: request.required("id")?,
        versions: two_sides(request)?,
        baseline_run: request.optional(baseline_run),
        candidate_run: request.optional(candidate_run),
    };
    let task = request.service.task(&question)?;
    Ok(page::task(request.here, &question.task_id, &task, &request.marks(), request.number("page")?).into())
}

/// Leads from a run to its task under the nearest version that ran it too, an earlier one first.
fn beside_another_version(request: &ViewRequest, id: String) -> Result<ViewResponse> {
    let run = request.service.run(&RunQuestion { id, max_steps: Some(0), ..RunQuestion::default() })?.run;
    let task_id = run.task_id.as_deref().unwrap_or_default();
    let of_task = Filter {
        agent: Some(run.agent.to_string()),
        query: Some(Query::equals("task", parse_field("task")?, task_id)),
        ..Filter::default()
    };
    let with_task = BTreeSet::from_iter(
        request.service.versions(&of_task)?.versions.into_iter().map(|it| it.harness_version),
    );
    let in_order = request.versions.of_agent(Some(&run.agent)).map(|it| &it.harness_version);
    let in_order = Vec::from_iter(in_order.filter(|version| with_task.contains(*version)));
    let own = in_order.iter().position(|version| **version == run.harness_version).unwrap_or(0);
    let (sides, side) = match (own.checked_sub(1), in_order.get(own + 1)) {
        (Some(earlier), _) => ([in_order[earlier], &run.harness_version], 1),
        (None, Some(later)) => ([&run.harness_version, *later], 0),
        (None, None) => {
            let why = format!("no other version of {} has run the task {task_id:?}", run.agent);
            return Ok(page::notice(&Address::of("/task"), "Nothing to set beside it", &why).into());
        }
    };
    let task = request.here.to("/task").with("id", task_id).with("agent", &run.agent);
    let task =
        task.with("baseline", sides[0]).with("candidate", sides[1]).with(TRIAL_PARAMETERS[side], &run.run_id);
    Ok(ViewResponse::Redirect(task.with("trials", "all")))
}

pub fn pair(request: &ViewRequest) -> Result<ViewResponse> {
    let pair = request.service.pair([&request.required("left")?, &request.required("right")?])?;
    Ok(page::pair(request.here, &pair, &request.marks(), request.number("page")?).into())
}

/// With `trials=all`, only the agent narrows the runs. The rest of the selection is kept just for the way back.
fn two_sides(request: &ViewRequest) -> Result<CompareQuestion> {
    let filter = match request.here.get("trials") {
        Some("all") => Filter { agent: request.optional("agent"), ..Filter::default() },
        _ => request.filter()?,
    };
    Ok(CompareQuestion {
        filter,
        by: request.optional("by"),
        baseline: request.required("baseline")?,
        candidate: request.required("candidate")?,
        with_diffs: false,
    })
}
