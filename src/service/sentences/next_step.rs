//! What to do about a problem: first what its time and its runs suggest, and then the remedy for its kind.

use super::segments::qualifier;
use crate::analysis::concentration::{Scope, Segment, Versions};
use crate::analysis::findings::{Finding, Problem, SERVICE_ADVICE, advice_on_error, shows_outage};

const UNEXPLAINED_ADVICE: &str =
    "Read these runs. No recurring fault in their steps explains them, so look at what was said.";

pub fn next_step(problem: &Problem, scope: &Scope, cause: &Finding, symptoms: &[&Finding]) -> String {
    let remedy = if cause.is_outcome() {
        UNEXPLAINED_ADVICE
    } else if symptoms.iter().any(|symptom| shows_outage(symptom))
        || began_under_several_versions(problem, scope, cause)
    {
        SERVICE_ADVICE
    } else {
        &cause.suggested_edit
    };
    if scope.ended_by_itself {
        return "The worst is over, with no change of version. Find out what happened at that time, so that it does not come back.".into();
    }
    if let Some(version) = &problem.stopped_version {
        return format!("{version} no longer runs. Before it runs again, find out whether it was the cause.");
    }
    match (problem.blamed_version(), &scope.segment, &scope.versions) {
        (Some(version), ..) => format!("Look at what {version} changed, or roll it back. {remedy}"),
        (_, Some(Segment::Model(model)), _) => {
            format!("Read what the model {model} does differently in these runs. {remedy}")
        }
        (_, Some(segment), _) => {
            format!("{remedy} Start with what is different for runs {}.", qualifier(segment))
        }
        (_, _, Versions::One { version, beside: 0, also_ran_without: false }) if scope.since.is_some() => {
            format!("It came with {version}, so look first at what that changed. {remedy}")
        }
        _ => remedy.into(),
    }
}

/// A tool that began to fail most calls under several versions at once was not broken by any of them.
fn began_under_several_versions(problem: &Problem, scope: &Scope, cause: &Finding) -> bool {
    cause.failing_tool().is_some()
        && advice_on_error(cause).is_none()
        && problem.rise_p_value.is_some()
        && problem.blamed_version().is_none()
        && matches!(scope.versions, Versions::Several { .. })
        && scope.counts.rate() >= 0.5
}
