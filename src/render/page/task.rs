//! One task under two versions, with the step where they part.

use maud::{Markup, html};

use super::address::Address;
use super::step;
use super::view::View;
use super::widgets::{outcome_badge, short};
use crate::analysis::alignment::{Alignment, DifferenceKind};
use crate::render::number::{counted, duration};
use crate::render::runs::cost;
use crate::service::{RunDetail, TaskComparison, TaskSide};

/// The parameters that choose one trial of each version. Here a `side` is 0 for the baseline and 1 for the candidate.
pub const TRIAL_PARAMETERS: [&str; 2] = ["baseline_run", "candidate_run"];

pub fn task(here: &Address, id: &str, task: &TaskComparison) -> View {
    let TaskComparison { sides, alignment } = task;
    let runs = [&sides[0].shown, &sides[1].shown];
    let [baseline_run, candidate_run] = TRIAL_PARAMETERS;
    let both = here.with(baseline_run, &runs[0].run.run_id).with(candidate_run, &runs[1].run.run_id);
    let comparison = Address { path: "/compare", ..here.without(&["id", baseline_run, candidate_run]) };
    let laid_out = |side: usize| alignment.rows.iter().filter(|row| row.steps[side].is_some()).count();
    let body = html! {
        div.heading {
            h1 { "Task " code { (short(id)) } }
            a href=(comparison) { "The whole comparison" }
        }
        p { (first_difference(runs, alignment)) }
        div.pair { @for side in 0..2 { (summary(&both, side, &sides[side])) } }
        h2 { "Step by step" }
        div.waterfall.sides {
            div.pair.axis { @for detail in runs { span.row { (short(&detail.run.harness_version)) } } }
            @for (at, row) in alignment.rows.iter().enumerate() {
                @let is_first_difference = alignment.first_difference.is_some_and(|(row, _)| row == at);
                @if is_first_difference { p id="first-difference" { "They part here" } }
                div.pair {
                    @for (detail, position) in runs.iter().zip(row.steps) {
                        @if let Some(position) = position {
                            details.guilty[is_first_difference].flagged[!row.alike] open[is_first_difference] {
                                summary.row { span.what { (step::label(position, &detail.steps[position], detail.run.currency.as_deref())) } }
                                (step::body(&detail.run.run_id, position, &detail.steps[position]))
                            }
                        } @else { div.gap {} }
                    }
                }
            }
        }
        @if (0..2).any(|side| laid_out(side) < runs[side].steps.len()) {
            p.dim { "Some steps are left out here. Open a run to see them all." }
        }
    };
    View { title: format!("Task {id}"), body }
}

fn first_difference(runs: [&RunDetail; 2], alignment: &Alignment) -> Markup {
    let Some((row, difference)) = alignment.first_difference else {
        return html! { "As far as the traces show, both runs take the same steps." };
    };
    // That row may have a step of only one run, so this takes each run's first step from that row on.
    let next = |side: usize| alignment.rows[row..].iter().find_map(|row| row.steps[side]);
    let version = |side: usize| html! { code { (short(&runs[side].run.harness_version)) } };
    let action = |side: usize| match next(side).map(|at| &runs[side].steps[at]) {
        None => html! { "has ended" },
        Some(step) if step.kind == "model" => html! { "calls the model" },
        Some(step) => html! { "calls " code { (short(step.name.as_deref().unwrap_or("a tool"))) } },
    };
    let status = |side: usize| next(side).and_then(|at| runs[side].steps[at].status).unwrap_or("unknown");
    html! {
        a href="#first-difference" { "They part at step " (next(0).or(next(1)).unwrap_or(0)) } ": "
        @match difference {
            DifferenceKind::Length | DifferenceKind::Call => { (version(0)) " " (action(0)) ", and " (version(1)) " " (action(1)) "." }
            DifferenceKind::Arguments => { "each " (action(0)) ", with other arguments." }
            DifferenceKind::Result => { "each " (action(0)) " in the same way, and gets another result." }
            DifferenceKind::Outcome => {
                "each " (action(0)) "; the outcome is " (status(0)) " in " (version(0)) " and " (status(1)) " in " (version(1)) "."
            }
        }
    }
}

fn summary(both: &Address, side: usize, task_side: &TaskSide) -> Markup {
    let TaskSide { shown: detail, trials } = task_side;
    let run = &detail.run;
    html! {
        section.card {
            h2 { (["Baseline ", "Candidate "][side]) code { (short(&run.harness_version)) } " " (outcome_badge(run)) }
            p.dim {
                a href=(Address::run(&run.run_id)) { "Open the run" } " · " (counted(detail.steps.len(), "step"))
                @if let Some(ms) = run.duration_ms { " · " (duration(ms)) }
                @if let Some(cost) = cost(run) { " · " (cost) }
                @for kind in &run.findings { " · " (short(kind)) }
            }
            @if trials.len() > 1 {
                p.dim {
                    "Trials:"
                    @for trial in trials {
                        @let is_shown = trial.run_id == run.run_id;
                        " " a.chip href=(both.with(TRIAL_PARAMETERS[side], &trial.run_id)) aria-current=[is_shown.then_some("true")] {
                            (trial.number) (trial.passed.map_or("", |passed| if passed { " passed" } else { " failed" }))
                        }
                    }
                }
            }
            (step::texts(&Address::run(&run.run_id), step::run_texts(detail)))
        }
    }
}
