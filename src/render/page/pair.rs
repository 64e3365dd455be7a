//! Two runs side by side, with the step where they part: any two, or one task under two versions.

use maud::{Markup, html};

use super::address::Address;
use super::steps::{OpenSteps, StepRows};
use super::view::View;
use super::widgets::{Pager, finding_chips, outcome_badge, run_figures, short, short_id, value_link};
use super::words::Words;
use crate::analysis::alignment::{Alignment, Difference, DifferenceKind, Likeness};
use crate::query::{Marks, TextPlace};
use crate::render::html::badge;
use crate::render::layout::Tone;
use crate::render::number::count;
use crate::render::runs::cost;
use crate::service::{RunDetail, RunPair, RunStep, TaskComparison, Trial};

/// The parameters that choose one trial of each version. Here a `side` is 0 for the left run and 1 for the right.
pub const TRIAL_PARAMETERS: [&str; 2] = ["baseline_run", "candidate_run"];
const ROWS_PER_PAGE: usize = 100;
const MOST_TRIALS: usize = 100;
const REQUEST_CHARS: usize = 1_500;

pub fn pair(here: &Address, pair: &RunPair, marks: &Marks, page: Option<usize>) -> View {
    let [left, right] = pair.runs.each_ref().map(|detail| &detail.run.run_id);
    let body = html! {
        div.heading {
            h1 { "Two runs" }
            nav.actions aria-label="For these runs" {
                a href=(here.to("/pair").with("left", right).with("right", left)) { "Swap" }
                a href=(here.to("/runs").with("beside", left)) { "Another on the right" }
            }
        }
        (SideBySide { here, pair, marks }.markup([html! {}, html! {}], page))
    };
    View::new("Two runs", body)
}

pub fn task(here: &Address, id: &str, task: &TaskComparison, marks: &Marks, page: Option<usize>) -> View {
    let [baseline_run, candidate_run] = TRIAL_PARAMETERS;
    let [baseline, candidate] = task.shown.runs.each_ref().map(|detail| &detail.run.run_id);
    let both = here.without(&["page", "step"]).with(baseline_run, baseline).with(candidate_run, candidate);
    let comparison = both.at("/compare").without(&["id", "trials", baseline_run, candidate_run]);
    let all_runs = here.without(&["harness_version"]).runs_with("task", id.trim());
    let body = html! {
        div.heading {
            h1 { "Task " code { (short(id)) } }
            nav.actions aria-label="For this task" {
                a href=(all_runs) { "All its runs" }
                a href=(comparison) { "The whole comparison" }
            }
        }
        @let trials = [0, 1].map(|side| trials(&both, TRIAL_PARAMETERS[side], &task.trials[side], &all_runs));
        (SideBySide { here, pair: &task.shown, marks }.markup(trials, page))
    };
    View::new(format!("Task {id}"), body)
}

fn trials(both: &Address, parameter: &str, trials: &[Trial], all_runs: &Address) -> Markup {
    let left_out = trials.len().saturating_sub(MOST_TRIALS);
    html! {
        @if trials.len() > 1 {
            p.dim {
                "Trials:"
                @if left_out > 0 { " " a href=(all_runs) { (count(left_out)) " earlier ones" } }
                @for (number, trial) in (1..).zip(trials).skip(left_out) {
                    @let is_shown = both.get(parameter) == Some(&trial.run_id);
                    " " a.chip href=(both.with(parameter, &trial.run_id)) aria-current=[is_shown.then_some("true")] {
                        (number) (trial.passed.map_or("", |passed| if passed { " passed" } else { " failed" }))
                    }
                }
            }
        }
    }
}

struct SideBySide<'a> {
    here: &'a Address,
    pair: &'a RunPair,
    marks: &'a Marks,
}

impl SideBySide<'_> {
    /// Without a `page`, it shows the one on which the runs part.
    fn markup(&self, trials: [Markup; 2], page: Option<usize>) -> Markup {
        let Alignment { rows, likeness, first_difference, .. } = &self.pair.alignment;
        let is_parting = |row: &[Option<usize>; 2]| {
            first_difference
                .is_some_and(|it| (0..2).any(|side| it.steps[side].is_some() && it.steps[side] == row[side]))
        };
        let parting_row = rows.iter().position(is_parting);
        let pager = Pager::asked_or_at(page, parting_row, ROWS_PER_PAGE, rows.len());
        let open = OpenSteps::in_address(self.here, &[]);
        let step_rows = |side: usize| {
            let run = &self.pair.runs[side].run;
            StepRows {
                here: self.here,
                run,
                marks: self.marks,
                open: &open,
                rows_in_view: 2 * pager.range().len(),
            }
        };
        let is_cut =
            (0..2).any(|side| rows.iter().filter(|row| row[side].is_some()).count() < likeness[side].len());
        html! {
            p.lead #parting { (self.where_they_part()) }
            div.pair.heads { @for (side, trials) in trials.iter().enumerate() { (self.head(side, &step_rows(side), trials)) } }
            h2 { "Step by step" }
            div.sides {
                div.pair.names { @for side in 0..2 { span { (self.name(side)) } } }
                @for (at, row) in rows.iter().enumerate().take(pager.range().end).skip(pager.range().start) {
                    @if parting_row == Some(at) { p #first-difference { "They part here" } }
                    div.pair {
                        @for (side, position) in row.iter().enumerate() {
                            @match position {
                                Some(at) => (cell(&step_rows(side), *at, &self.pair.runs[side].steps[*at], likeness[side][*at])),
                                None => div.gap {},
                            }
                        }
                    }
                }
            }
            (pager.links(self.here, "Rows"))
            p.dim.small {
                "A marked step has no equal in the other run. What a model or a user says is not compared."
                @if is_cut { " The last steps are left out here; open a run to see them all." }
            }
        }
    }

    /// The version, if that tells the two apart.
    fn name(&self, side: usize) -> Markup {
        let [own, other] = [side, 1 - side].map(|side| &self.pair.runs[side].run);
        html! {
            @if own.harness_version != other.harness_version { code { (short(&own.harness_version)) } }
            @else { (["the left run", "the right run"][side]) }
        }
    }

    fn where_they_part(&self) -> Markup {
        let Alignment { first_difference, first_other_result, .. } = &self.pair.alignment;
        html! {
            @if let Some([left, right]) = *first_other_result {
                "At step " (left.min(right)) ", the same call of " (called(&self.pair.runs[0].steps[left])) " gets another result in each run. "
            }
            @match first_difference {
                Some(difference) => {
                    a href="#first-difference" {
                        (if first_other_result.is_some() { "Their calls" } else { "They" }) " part at step " (difference.position())
                    }
                    ": " (self.how_they_differ(difference))
                }
                None => "As far as the traces show, both runs take the same steps.",
            }
        }
    }

    fn how_they_differ(&self, difference: &Difference) -> Markup {
        let step = |side: usize| difference.steps[side].map(|at| &self.pair.runs[side].steps[at]);
        let action = |side: usize| match step(side) {
            None => html! { "has ended" },
            Some(step) if step.is_model_call() => html! { "calls the model" },
            Some(step) => html! { "calls " (called(step)) },
        };
        let status = |side: usize| step(side).and_then(|step| step.status).unwrap_or("unknown");
        // Calls of one turn start in any order, so the other run may make this call a little later.
        let later = (0..2)
            .find_map(|side| Some((side, difference.steps[side].filter(|at| *at != difference.position())?)));
        html! {
            @match difference.kind {
                DifferenceKind::Ended | DifferenceKind::Call => { (self.name(0)) " " (action(0)) ", and " (self.name(1)) " " (action(1)) }
                DifferenceKind::ExtraCall => { @let side = usize::from(step(0).is_none()); (self.name(side)) " also " (action(side)) }
                DifferenceKind::Arguments => { "each " (action(0)) ", with other arguments" }
                DifferenceKind::Outcome => {
                    "each " (action(0)) "; the outcome is " (status(0)) " in " (self.name(0)) " and " (status(1)) " in " (self.name(1))
                }
            }
            @if let Some((side, at)) = later { " (at step " (at) " in " (self.name(side)) ")" }
            "."
        }
    }

    fn head(&self, side: usize, rows: &StepRows, trials: &Markup) -> Markup {
        let RunDetail { run, input, answer, error, .. } = &self.pair.runs[side];
        let texts = [
            ("request", input, Some(TextPlace::Input)),
            ("answer", answer, Some(TextPlace::Output)),
            ("error", error, None),
        ];
        html! {
            section.card {
                h2 { a href=(self.here.run(&run.run_id)) { "Run " code { (short_id(&run.run_id)) } } " " (outcome_badge(run)) }
                p.about {
                    (value_link(self.here, "agent", &run.agent)) (value_link(self.here, "version", &run.harness_version))
                    @for figure in run_figures(run).into_iter().chain(cost(run)) { span { (figure) } }
                    (finding_chips(self.here, run))
                }
                (trials)
                @for (name, text, place) in texts {
                    @if let Some(text) = text {
                        div.text.prose { span.label { (name) } (Words { text, name, place }.block(self.marks, REQUEST_CHARS, &rows.whole_text(name))) }
                    }
                }
            }
        }
    }
}

fn called(step: &RunStep) -> Markup {
    html! { @match &step.name { Some(name) => code { (short(name)) }, None => "a tool" } }
}

fn cell(rows: &StepRows, position: usize, step: &RunStep, likeness: Likeness) -> Markup {
    let summary = html! {
        span.what {
            (rows.label(position, step))
            @if likeness == Likeness::OtherResult { (badge("other result", Tone::Doubt)) }
        }
        (rows.previews(step))
        (rows.previews_of_messages(step))
    };
    html! { div.differs[likeness != Likeness::Alike] { (rows.row(position, step, summary)) } }
}
