//! One task under two versions, with the step where they part.

use maud::{Markup, html};

use super::parts::{outcome_badge, short};
use super::{Address, View, step};
use crate::analysis::Summary;
use crate::analysis::parting::{Alignment, Difference};
use crate::render::show::RunView;
use crate::render::terminal::{counted, duration};

/// The parameters that choose one trial of each version.
pub const TRIALS: [&str; 2] = ["baseline_run", "candidate_run"];
const MOST_TRIALS: usize = 20;

pub fn task(
    here: &Address,
    id: &str,
    views: &[RunView; 2],
    trials: &[Vec<&Summary>; 2],
    alignment: &Alignment,
) -> View {
    let both = here.with(TRIALS[0], &views[0].run.run_id).with(TRIALS[1], &views[1].run.run_id);
    let comparison = Address { path: "/compare", ..here.without(&["id", TRIALS[0], TRIALS[1]]) };
    let laid_out = |side: usize| alignment.rows.iter().filter(|row| row.steps[side].is_some()).count();
    let body = html! {
        div.heading {
            h1 { "Task " code { (short(id)) } }
            a href=(comparison) { "The whole comparison" }
        }
        p { (verdict(views, alignment)) }
        div.pair { @for side in 0..2 { (summary(&both, side, &views[side], &trials[side])) } }
        h2 { "Step by step" }
        div.waterfall.sides {
            div.pair.axis { @for view in views { span.row { (short(view.run.harness_version)) } } }
            @for (at, row) in alignment.rows.iter().enumerate() {
                @let parts = alignment.parting.is_some_and(|(parting, _)| parting == at);
                @if parts { p #parting { "They part here" } }
                div.pair {
                    @for (view, position) in views.iter().zip(row.steps) {
                        @if let Some(position) = position {
                            details.guilty[parts].flagged[!row.alike] open[parts] {
                                summary.row { span.what { (step::label(position, &view.steps[position])) } }
                                (step::body(&view.run.run_id, position, &view.steps[position]))
                            }
                        } @else { div.gap {} }
                    }
                }
            }
        }
        @if (0..2).any(|side| laid_out(side) < views[side].steps.len()) {
            p.dim { "Some steps are left out here. Open a run to see them all." }
        }
    };
    View { title: format!("Task {id}"), body }
}

fn verdict(views: &[RunView; 2], alignment: &Alignment) -> Markup {
    let Some((row, difference)) = alignment.parting else {
        return html! { "As far as the traces show, both runs take the same steps." };
    };
    // After a parting, each side's next step is the one at which it parts.
    let next = |side: usize| alignment.rows[row..].iter().find_map(|row| row.steps[side]);
    let version = |side: usize| html! { code { (short(views[side].run.harness_version)) } };
    let action = |side: usize| match next(side).map(|at| &views[side].steps[at]) {
        None => html! { "has ended" },
        Some(step) if step.kind == "model" => html! { "calls the model" },
        Some(step) => html! { "calls " code { (short(step.name.unwrap_or("a tool"))) } },
    };
    let status = |side: usize| next(side).and_then(|at| views[side].steps[at].status).unwrap_or("unknown");
    html! {
        a href="#parting" { "They part at step " (next(0).or(next(1)).unwrap_or(0)) } ": "
        @match difference {
            Difference::Length | Difference::Call => { (version(0)) " " (action(0)) ", and " (version(1)) " " (action(1)) "." }
            Difference::Arguments => { "each " (action(0)) ", with other arguments." }
            Difference::Result => { "each " (action(0)) " in the same way, and gets another result." }
            Difference::Outcome => {
                "each " (action(0)) "; the outcome is " (status(0)) " in " (version(0)) " and " (status(1)) " in " (version(1)) "."
            }
        }
    }
}

fn summary(both: &Address, side: usize, view: &RunView, trials: &[&Summary]) -> Markup {
    let run = &view.run;
    html! {
        section.card {
            h2 { (["Baseline ", "Candidate "][side]) code { (short(run.harness_version)) } " " (outcome_badge(run.outcome())) }
            p.dim {
                a href=(Address::run(&run.run_id)) { "Open the run" } " · " (counted(view.steps.len(), "step"))
                @if let Some(ms) = run.duration_ms { " · " (duration(ms)) }
                @for kind in &run.findings { " · " (short(kind)) }
            }
            @if trials.len() > 1 {
                p.dim {
                    "Trials:"
                    @for (at, trial) in trials.iter().enumerate().skip(trials.len().saturating_sub(MOST_TRIALS)) {
                        @let id = trial.totals.run_id();
                        " " a.chip href=(both.with(TRIALS[side], &id)) aria-current=[(id == run.run_id).then_some("true")] {
                            (at + 1) (trial.totals.passed.map_or("", |passed| if passed { " passed" } else { " failed" }))
                        }
                    }
                }
            }
            (step::texts(&Address::run(&run.run_id), step::run_texts(view)))
        }
    }
}
