//! One problem's summary, details and next step.
//!
//! ```text
//! Since Tuesday 22 December (09:14 UTC),          when, if it has a beginning
//! get_invoice has failed                          what
//! in every run with customer.tier “enterprise”    for whom
//! that called it (11 of 11, 8 users),
//! under both versions:                            under which versions
//! “billing service answered HTTP 5xx”.            the error
//! ```

use std::collections::BTreeMap;

use super::events::{Event, as_sentence_start};
use super::next_step::next_step;
use super::segments::{describe_concentration, qualifier, stretch, users};
use crate::analysis::concentration::{Counts, Scope, Segment, Versions};
use crate::analysis::findings::{Finding, Problem};
use crate::detect::Stage;
use crate::service::wording::{count, counted, percent};

/// They only say again that a call went wrong, or that the run ended before any.
const UNTOLD_SYMPTOMS: [&str; 5] =
    ["tool-error", "tool-timeout", "unrecovered-error", "dead-end", "no-tool-use"];
const MOST_SYMPTOMS_TOLD: usize = 3;

/// `symptoms` are in the order of the problem's own list.
pub fn describe_problem(problem: &mut Problem, cause: &Finding, symptoms: &[&Finding]) {
    let all_runs = Counts { hits: problem.runs, runs: cause.share.eligible_runs };
    let plain_scope = Scope { counts: all_runs, ..Scope::default() };
    let scope = problem.scope.as_ref().unwrap_or(&plain_scope);

    let mut details = Vec::new();
    let callers = if scope.tool.is_some() { " that called it" } else { "" };
    if scope.segment.is_some() && scope.others.runs > 0 {
        let time = if scope.since.or(scope.until).is_some() { " in that time" } else { "" };
        details.push(seen_in(scope.others, &format!("{callers}{time}")));
    }
    for found in &problem.concentration {
        match found.segment {
            _ if scope.segment.as_ref() == Some(&found.segment) => {}
            // The summary gives the time. Its counts are those of the segment, if it has one, and these are not.
            Segment::Time { .. } if scope.segment.is_some() => {}
            Segment::Time { .. } if problem.scope.is_some() => {
                details.push(seen_in(found.outside, &format!("{callers} at other times")));
            }
            _ => details.push(describe_concentration(found)),
        }
    }
    let blames_a_version = problem.blamed_version().is_some();
    if !blames_a_version {
        details.extend(lone_version(scope));
    }
    details.extend(among_callers(problem, cause));
    details.extend(errors(problem, symptoms));
    if scope.counts.hits < problem.runs {
        details.push(format!("In all it was seen in {}.", counted(problem.runs, "run")));
    }
    if problem.runs < cause.share.runs {
        let others = counted(cause.share.runs - problem.runs, "more run");
        details.push(format!("In {others} it was part of another problem, and is counted there."));
    }
    details.extend(consequences(problem, symptoms));
    details.extend(harm(problem));

    problem.summary = summary(cause, scope, blames_a_version);
    problem.next_step = next_step(problem, scope, cause, symptoms);
    problem.details = details;
}

fn summary(cause: &Finding, scope: &Scope, blames_a_version: bool) -> String {
    let event = Event::of(cause);
    let opening = match stretch(scope.since, scope.until) {
        Some(time) => {
            let what = if scope.until.is_none() { &event.perfect } else { &event.past };
            format!("{}{}, {what}", time[..1].to_uppercase(), &time[1..])
        }
        None => as_sentence_start(&event.past, cause),
    };
    let mut which =
        scope.segment.as_ref().map(|segment| format!(" {}", qualifier(segment))).unwrap_or_default();
    if scope.tool.is_some() {
        which += " that called it";
    } else if cause.is_outcome() {
        which += " that had an outcome";
    }
    let whom = scope
        .users
        .map(|known| format!(", {}", users(known.known, known.runs_without_user)))
        .unwrap_or_default();
    let Counts { hits, runs } = scope.counts;
    let amount = if hits == runs {
        format!("every run{which} ({0} of {0}{whom})", count(hits))
    } else {
        format!("{} of {}{which} ({}{whom})", count(hits), counted(runs, "run"), percent(scope.counts.rate()))
    };
    let versions = match scope.versions {
        Versions::Several { with_hits: 2, ran: 2 } if !blames_a_version => ", under both versions".into(),
        Versions::Several { with_hits, .. } if !blames_a_version => {
            format!(", under {} versions", count(with_hits))
        }
        _ => String::new(),
    };
    let message = event.message.map(|message| format!(": “{message}”")).unwrap_or_default();
    format!("{opening} in {amount}{versions}{message}.")
}

/// `which` follows "other runs".
fn seen_in(others: Counts, which: &str) -> String {
    let runs = counted(others.runs, "other run");
    match others.hits {
        0 => format!("It was not seen in the {runs}{which}."),
        hits => format!("It was seen in {} of the {runs}{which} ({}).", count(hits), percent(others.rate())),
    }
}

/// For hits that are all of one version, which is not to be blamed.
fn lone_version(scope: &Scope) -> Option<String> {
    match &scope.versions {
        Versions::One { version, also_ran_without: true, .. } => {
            Some(format!("All were under {version}, which ran well at other times."))
        }
        Versions::One { version, beside: 0, .. } if scope.counts.hits > 1 => Some(format!(
            "All were under {version}. No other version had such runs in between, so the version cannot be told from the time."
        )),
        Versions::One { version, beside: 1.., .. } => {
            Some(format!("All were under {version}, but that is not enough to blame it."))
        }
        _ => None,
    }
}

/// Where the summary counts other runs than the tool's callers.
fn among_callers(problem: &Problem, cause: &Finding) -> Option<String> {
    let callers = cause.among_callers.as_ref().filter(|_| problem.runs == cause.share.runs)?;
    let which = match &problem.scope {
        Some(scope) if scope.tool.is_some() => return None,
        Some(_) => "",
        None => ", among the newer runs that could be examined one by one",
    };
    let runs = counted(callers.calling_runs, "run");
    Some(format!(
        "It was seen in {} of the {runs} that called it ({}){which}.",
        count(callers.runs),
        percent(callers.rate.rate?)
    ))
}

/// For a tool that failed in several ways: `Its errors: “HTTP 5xx” in 31 runs; a timeout in 29 runs.`
fn errors(problem: &Problem, symptoms: &[&Finding]) -> Option<String> {
    let described = |(symptom, runs): (&&Finding, &u64)| {
        let error = match symptom.kind.as_str() {
            "tool-timeout" => "a timeout".into(),
            "tool-error" => format!("“{}”", Event::of(symptom).message?),
            _ => return None,
        };
        Some(format!("{error} in {}", counted(*runs, "run")))
    };
    let errors = Vec::from_iter(
        symptoms.iter().zip(&problem.symptom_runs).filter_map(described).take(MOST_SYMPTOMS_TOLD),
    );
    (!errors.is_empty()).then(|| format!("Its commonest errors: {}.", errors.join("; ")))
}

/// `What followed: in 11 runs, the agent said that it could not do the job.`
fn consequences(problem: &Problem, symptoms: &[&Finding]) -> Option<String> {
    // Findings that differ only in an error's words are told as one.
    let mut runs_by_event = BTreeMap::<(Stage, String), u64>::new();
    let with_runs = symptoms.iter().zip(&problem.symptom_runs);
    for (symptom, runs) in with_runs.filter(|(symptom, _)| !UNTOLD_SYMPTOMS.contains(&symptom.kind.as_str()))
    {
        let stage = Stage::of(&symptom.kind);
        let stage = if stage == Stage::Fault { Stage::BAD_SCORE } else { stage };
        *runs_by_event.entry((stage, Event::of(symptom).past)).or_default() += runs;
    }
    let events = runs_by_event.into_iter().take(MOST_SYMPTOMS_TOLD);
    let events =
        Vec::from_iter(events.map(|((_, event), runs)| format!("in {}, {event}", counted(runs, "run"))));
    (!events.is_empty()).then(|| format!("What followed: {}.", events.join("; ")))
}

/// Nothing where every run was harmed, which the summary and its consequences say already.
fn harm(problem: &Problem) -> Option<String> {
    if problem.harmed_runs == 0 {
        return Some("None of these runs is known to have failed because of it.".into());
    }
    if problem.harmed_runs == problem.runs {
        return None;
    }
    let whom =
        problem.harmed_users.map(|known| format!(" ({})", users(known, problem.harmed_runs_without_user)));
    let runs = counted(problem.runs, "run");
    Some(format!("Of its {runs}, {} ended badly{}.", count(problem.harmed_runs), whom.unwrap_or_default()))
}
