//! The held-out tasks that changed, as `report.html` shows them: first by name, and further down with their texts.

use maud::{Markup, html};

use crate::improve::evidence::Decision;
use crate::improve::gate::{Certainty, ChangedTask, TaskTrials};
use crate::render::escape::escape_controls;
use crate::render::html;
use crate::render::layout::{Line, Look, Tone};
use crate::render::number::{amount, count, counted};
use crate::service::wording::clip;

/// The page has only this many. `decision.json` has them all.
const MOST_NAMED: usize = 12;
const MOST_SHOWN: usize = 200;
/// The texts of the other tasks are folded.
const MOST_OPEN: usize = 3;

pub fn better(decision: &Decision) -> Markup {
    if decision.holdout.is_none() {
        return html! { p { "No edit ran on them." } };
    }
    let gained = select(decision, |task| task.candidate.passed > task.baseline.passed);
    let mended = select(decision, |task| decision.finding_by_task.better.iter().any(|id| *id == task.id));
    let change =
        if decision.setup.trials > 1 { "passed more trials" } else { "went from failing to passing" };
    html! {
        (named(&gained, change, decision, trials_note))
        @if !mended.is_empty() && !are_the_same(&mended, &gained) {
            (named(&mended, "showed less of the finding", decision, |_| None))
        }
    }
}

pub fn worse(decision: &Decision) -> Markup {
    if decision.holdout.is_none() {
        return html! { p { "No edit ran on them." } };
    }
    let lost = select(decision, |task| task.candidate.passed < task.baseline.passed);
    let marred = select(decision, |task| decision.finding_by_task.worse.iter().any(|id| *id == task.id));
    let change =
        if decision.setup.trials > 1 { "passed fewer trials" } else { "went from passing to failing" };
    html! {
        @for harm in &decision.harm {
            @let (label, tone) = match harm.certainty {
                _ if harm.excused => ("allowed", Tone::Neutral),
                Certainty::Clear | Certainty::Repeatable => ("harm", Tone::Bad),
                Certainty::Hidden | Certainty::NotClear => ("possible harm", Tone::Doubt),
            };
            p { (html::line(&Line::of(label, Look::Badge(tone)).plain(" ").plain(&harm.text), None)) }
        }
        (named(&lost, change, decision, trials_note))
        @if !marred.is_empty() && !are_the_same(&marred, &lost) {
            (named(&marred, "showed more of the finding", decision, |_| None))
        }
        @if !lost.is_empty() && decision.noise.is_some_and(|noise| noise.flaky_tasks > 0) {
            p.dim { "The baseline fails some tasks at random, so chance alone makes some better and some worse." }
        }
    }
}

fn select(decision: &Decision, is_wanted: impl Fn(&ChangedTask) -> bool) -> Vec<&ChangedTask> {
    decision.changed_tasks.iter().filter(|task| is_wanted(task)).collect()
}

fn are_the_same(some: &[&ChangedTask], others: &[&ChangedTask]) -> bool {
    some.iter().map(|task| &task.id).eq(others.iter().map(|task| &task.id))
}

/// Such as "2 of 90 went from failing to passing: t1, t7".
fn named(
    tasks: &[&ChangedTask],
    change: &str,
    decision: &Decision,
    note: impl Fn(&ChangedTask) -> Option<String>,
) -> Markup {
    let name =
        |task: &&ChangedTask| Line::of(clip(&task.id, 40), Look::Name).plain(note(task).unwrap_or_default());
    let most = if tasks.iter().any(|task| note(task).is_some()) { MOST_NAMED / 3 } else { MOST_NAMED };
    let mut names: Vec<Line> = tasks.iter().take(most).map(name).collect();
    if tasks.len() > most {
        names.push(format!("and {} more", tasks.len() - most).into());
    }
    let number = if tasks.is_empty() { "None".into() } else { count(tasks.len()) };
    let all = count(decision.setup.holdout_tasks.count);
    let line = Line::of(number, Look::Strong).plain(format!(" of {all} {change}"));
    let line =
        if tasks.is_empty() { line.plain(".") } else { line.plain(": ").then(Line::joined(names, ", ")) };
    html! { p { (html::line(&line, None)) } }
}

fn trials_note(task: &ChangedTask) -> Option<String> {
    let ChangedTask { baseline, candidate, .. } = task;
    let direction = if candidate.passed > baseline.passed { "up" } else { "down" };
    (candidate.trials > 1).then(|| {
        format!(
            " ({} of {} trials, {direction} from {})",
            candidate.passed, candidate.trials, baseline.passed
        )
    })
}

/// Each task's input, and an answer of each version.
pub fn with_texts(decision: &Decision) -> Markup {
    let tasks = &decision.changed_tasks;
    html! {
        @if let Some(reason) = decision.texts_left_out { p { (reason) } }
        @for (at, task) in tasks.iter().take(MOST_SHOWN).enumerate() {
            details.task open[at < MOST_OPEN] {
                summary { (html::line(&title(task), None)) }
                @if let Some(input) = &task.input { h3 { "Input" } (text(input)) }
                div.columns {
                    (side("Baseline", &task.baseline))
                    (side("Candidate", &task.candidate))
                }
            }
        }
        @if tasks.len() > MOST_SHOWN {
            p { "decision.json has " (counted(tasks.len() - MOST_SHOWN, "more task")) "." }
        }
    }
}

fn title(task: &ChangedTask) -> Line {
    let ChangedTask { baseline, candidate, .. } = task;
    let mut changes = Vec::new();
    if !task.harm.is_empty() {
        changes.push(format!("worse in {}", task.harm.join(", ")));
    }
    if baseline.passed != candidate.passed {
        changes.push(format!("the baseline {}, the candidate {}", outcome(baseline), outcome(candidate)));
    }
    let [before, after] = [baseline, candidate].map(|side| amount(side.occurrences_per_run));
    if before != after {
        changes.push(format!("the finding went from {before} to {after} occurrences a run"));
    }
    let (label, tone) = if task.got_worse { ("worse", Tone::Bad) } else { ("better", Tone::Good) };
    let line = Line::of(label, Look::Badge(tone)).plain(" ").with(clip(&task.id, 60), Look::Name);
    line.plain(format!(": {}", changes.join("; ")))
}

fn outcome(side: &TaskTrials) -> String {
    match (side.trials, side.passed) {
        (1, 0) => "failed".into(),
        (1, _) => "passed".into(),
        (trials, passed) => format!("passed {passed} of {trials} trials"),
    }
}

fn side(version: &str, trials: &TaskTrials) -> Markup {
    let example = &trials.example;
    html! {
        div {
            h3 { (version) ": " (outcome(trials)) }
            @match example.answer.as_deref() {
                Some("") => p.dim { "The answer is empty." },
                Some(answer) => (text(answer)),
                None => {}
            }
            @if let Some(failure) = &example.failure { p { "Why it failed:" } (text(failure)) }
            p.dim {
                @if trials.trials == 1 { "Run " }
                @else if example.passed { "A trial that passed: run " }
                @else { "A trial that failed: run " }
                code { (example.run_id) }
            }
        }
    }
}

fn text(text: &str) -> Markup {
    html! { pre tabindex="0" { @for line in text.lines() { (escape_controls(&line.replace('\t', "    "))) "\n" } } }
}
