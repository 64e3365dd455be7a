//! `report.html`. Its first screen says what changed, what got better and worse, and how to go back.

use maud::{Markup, PreEscaped, html};

use super::parts::{badge, finding, one_line, reasons, without_tasks_needed};
use super::tasks::{better, with_texts, worse};
use crate::improve::evidence::{AttemptStatus, Decision, GateOutcome, PATCH, VersionDescription};
use crate::improve::gate::{ConditionStatus, Performance};
use crate::render::layout::{Block, Line, Look, Table, Tone};
use crate::render::number::{UNKNOWN, count, counted, known};
use crate::render::number::{amount, listed, moment, percent};
use crate::render::{compare, html};

/// The page lists only this many. `decision.json` has them all.
const MOST_FAILURES: usize = 200;

const STYLES: &str = ".answers { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); \
    gap: .6rem; margin-top: 1rem } .answers .card { margin: 0 } .answers h2 { margin: 0 0 .3rem; font-size: 1rem } \
    .answers pre { max-height: 21rem; overflow: auto; white-space: pre-wrap } .answers code { display: inline-block } \
    .why li { margin: 0 } .stack { display: grid; gap: .6rem; min-width: 0 } \
    .task { margin: .5rem 0 } .task summary { font-weight: 400 } .task h3 { margin: .5rem 0 0; font-size: .9rem } \
    .task pre { max-height: 14rem; margin: .25rem 0; white-space: pre-wrap; overflow-wrap: anywhere } .task p { margin: .2rem 0 }";

pub fn report(decision: &Decision) -> String {
    let title = match &decision.finding {
        Some(target) => format!("{}: {}", target.agent, target.kind),
        None => "Nothing was run".into(),
    };
    let body = html! {
        style { (PreEscaped(STYLES)) }
        h1 { (title) " " (html::line(&badge(decision), None)) }
        @if let Some(target) = &decision.finding { p.dim { (html::line(&finding(target), None)) } }
        div.answers {
            section.card { h2 { "What was changed?" } (change(decision)) }
            div.stack {
                section.card { h2 { "Which unseen tasks got better?" } (better(decision)) }
                section.card { h2 { "Which got worse?" } (worse(decision)) }
                section.card { h2 { "How do I restore the previous version?" } (restore(decision)) }
            }
        }
        @if !decision.changed_tasks.is_empty() {
            p { a href="#tasks" { "See each task that changed" } }
        }
        h2 { "Why it is " (decision.decision.name()) }
        div.why { (html::blocks(&why(decision), None)) }
        @if let Some(holdout) = &decision.holdout {
            h2 { "Before and after, on the held-out tasks" }
            (html::blocks(&compare::blocks(&without_tasks_needed(holdout)), None))
        }
        @if !decision.changed_tasks.is_empty() {
            h2 id="tasks" { "The held-out tasks that changed" }
            (with_texts(decision))
        }
        @if let Some(baseline) = decision.baseline.visible {
            h2 { "Every attempt, on the visible tasks" }
            (html::blocks(&[attempts(decision, baseline)], None))
        }
        @for attempt in decision.attempts.iter().filter(|attempt| !attempt.patch.is_empty()) {
            details { summary { "The patch of edit " (attempt.number) } (html::patch(&attempt.patch)) }
        }
        h2 { "What was tested" }
        (html::blocks(&[versions(decision), provenance(decision), failures(decision)], None))
        footer { kbd { "tracemend verify" } " on this folder recomputes the decision from the record and the traces." }
    };
    html::page(&format!("{title}, {}", decision.decision.name()), body)
}

fn change(decision: &Decision) -> Markup {
    html! {
        @if let Some(chosen) = decision.chosen() {
            p { (chosen.summary) }
            (html::patch(&chosen.patch))
            @if decision.decision != GateOutcome::Accepted { p.warning { "This edit was not accepted. Do not adopt it." } }
        } @else {
            p { "Nothing: no edit was chosen." }
        }
    }
}

fn restore(decision: &Decision) -> Markup {
    html! {
        p {
            "Your files were not changed. "
            @if decision.candidate.is_some() {
                "If you have applied the patch, run " kbd { "git apply -R DIR/" (PATCH) } " or "
                kbd { "patch -p1 -R < DIR/" (PATCH) } " in the harness's folder, where DIR is the folder of this page. "
                "That gives back version "
            } @else {
                "They are still version "
            }
            code { (decision.baseline.harness_version) } "."
        }
    }
}

fn why(decision: &Decision) -> [Block; 2] {
    let mut worst_first = Vec::from_iter(&decision.conditions);
    worst_first.sort_by_key(|condition| condition.status);
    let conditions =
        worst_first.iter().map(|condition| status_badge(condition.status).plain(" ").plain(&condition.text));
    let was_judged = !decision.conditions.is_empty() && decision.decision != GateOutcome::Invalid;
    let is_told =
        |warning: &String| was_judged && decision.conditions.iter().any(|it| it.text.contains(warning));
    let warnings = decision.warnings.iter().filter(|warning| !is_told(warning));
    [
        if was_judged { Block::List(conditions.collect()) } else { reasons(decision) },
        Block::Warnings(warnings.cloned().collect()),
    ]
}

fn status_badge(status: ConditionStatus) -> Line {
    match status {
        ConditionStatus::Met => Line::of("met", Look::Badge(Tone::Good)),
        ConditionStatus::Unclear => Line::of("unclear", Look::Badge(Tone::Doubt)),
        ConditionStatus::Broken => Line::of("broken", Look::Badge(Tone::Bad)),
    }
}

fn attempts(decision: &Decision, before: Performance) -> Block {
    let before = format!(
        "{} pass, {} occurrences a run",
        percent(before.pass_rate),
        amount(before.occurrences_per_run)
    );
    let rows = decision.attempts.iter().map(|attempt| {
        let (status, tone) = match attempt.status {
            AttemptStatus::Chosen => ("chosen", Tone::Good),
            AttemptStatus::Helped => ("helped", Tone::Neutral),
            AttemptStatus::DidNotHelp => ("did not help", Tone::Doubt),
            AttemptStatus::Failed => ("failed", Tone::Bad),
            AttemptStatus::Invalid => ("invalid", Tone::Bad),
        };
        let status = Line::of(status, Look::Badge(tone));
        vec![
            attempt.number.to_string().into(),
            attempt.summary.as_str().into(),
            one_line(&attempt.result).into(),
            status,
        ]
    });
    let baseline = vec![Line::default(), "the baseline".into(), before.into(), Line::default()];
    Block::Table(Table::new(&["edit", "change", "result", "status"], [baseline].into_iter().chain(rows)))
}

fn versions(decision: &Decision) -> Block {
    let tools = |version: &VersionDescription| {
        let name = |tool: &serde_json::Value| {
            Some(tool["name"].as_str().or(tool["function"]["name"].as_str())?.to_owned())
        };
        let tools = version.tool_schemas.iter().flatten();
        listed(tools.map(|tool| name(tool).unwrap_or("an unnamed tool".into())))
    };
    let settings = |version: &VersionDescription| {
        listed(version.settings.iter().map(|(key, value)| format!("{key} = {value}")))
    };
    let row = |what: &str, read: &dyn Fn(&VersionDescription) -> String| {
        let cell = |version: Option<&VersionDescription>| {
            known(version.map(read).filter(|text| !text.is_empty())).into()
        };
        vec![what.into(), cell(Some(&decision.baseline)), cell(decision.candidate.as_ref())]
    };
    let rows = [
        row("version", &|version| version.harness_version.clone()),
        row("models", &|version| listed(&version.models)),
        row("tools", &tools),
        row("settings", &settings),
    ];
    Block::Table(Table::new(&["", "baseline", "candidate"], rows).without_unknown_columns())
}

fn provenance(decision: &Decision) -> Block {
    let Decision { setup, counts, .. } = decision;
    let revision = setup.revision.as_ref().map(|revision| {
        let note = if revision.dirty { ", with uncommitted changes" } else { "" };
        Line::of(&revision.commit, Look::Name).plain(note)
    });
    let digest = |before: String, digest: &str| Line::from(before).with(digest, Look::Name);
    let uses = counted(setup.holdout_earlier_uses, "earlier use");
    let editor = match &setup.editor {
        None => "a built-in recipe".into(),
        Some(_) if setup.has_llm_editor() => "the model of [llm]".into(),
        Some(command) => Line::of(command, Look::Name),
    };
    let confinement = match (setup.confined, setup.runs_an_editor_command()) {
        (true, true) => "the editor and the agent were confined",
        (true, false) => "the agent was confined",
        (false, true) => "the editor and the agent were not confined, and could read the held-out tasks",
        (false, false) => "the agent was not confined, and could read the held-out tasks",
    };
    let noise = match decision.noise {
        Some(noise) => format!(
            "of {} that the baseline repeated, it acted differently on {}, and both passed and failed {}",
            counted(noise.repeated_tasks, "visible task"),
            noise.varied_tasks,
            noise.flaky_tasks
        ),
        None => "not measured".into(),
    };
    let facts = [
        ("Owner", known(decision.owner.as_ref()).into()),
        ("Started", format!("{}, with tracemend {}", moment(setup.started), setup.tracemend_version).into()),
        ("Code revision", revision.unwrap_or(UNKNOWN.into())),
        ("Editor", editor),
        ("Confinement", confinement.into()),
        ("Gate", digest(String::new(), &setup.gate.digest)),
        ("Visible tasks", digest(format!("{}, ", setup.visible_tasks.count), &setup.visible_tasks.digest)),
        (
            "Held-out tasks",
            digest(format!("{}, with {uses}, ", setup.holdout_tasks.count), &setup.holdout_tasks.digest),
        ),
        ("Trials of each task", count(setup.trials).into()),
        ("Noise", noise.into()),
        (
            "Executions",
            format!("{}, of which {} crashed or hung", count(counts.execution_count), counts.failed).into(),
        ),
    ];
    Block::List(
        facts
            .into_iter()
            .map(|(what, fact)| Line::of(format!("{what}: "), Look::Strong).then(fact))
            .collect(),
    )
}

fn failures(decision: &Decision) -> Block {
    let left_out = decision.failures.len().saturating_sub(MOST_FAILURES);
    let rows = decision.failures[left_out..].iter().map(|failure| {
        let reason = failure.error.as_ref().or(failure.failure_reason.as_ref());
        vec![
            Line::of(&failure.task_id, Look::Name),
            if failure.held_out { "held out" } else { "visible" }.into(),
            Line::of(&failure.harness_version, Look::Name),
            Line::of(&failure.run_id, Look::Name),
            reason.map_or("wrong answer".into(), |reason| one_line(reason)).into(),
        ]
    });
    let table = Table::new(&["task", "set", "version", "run", "what went wrong"], rows);
    let cut = if left_out > 0 { format!(" (the last {MOST_FAILURES})") } else { String::new() };
    Block::Folded(
        format!("{} did not pass{cut}", counted(decision.failures.len(), "execution")),
        vec![Block::Table(table)],
    )
}
