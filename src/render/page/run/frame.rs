//! What the views of a run share: its heading, its neighbours, the tabs and what stands beside it.

use maud::{Markup, html};

use super::conversation::conversation;
use super::entries::{Entry, entries};
use super::facts::{facts, instructions};
use super::review::{ReviewRights, review};
use super::transcript::Transcript;
use super::waterfall::waterfall;
use crate::analysis::findings::OUTCOME_KIND;
use crate::query::Marks;
use crate::render::escape::escape_controls;
use crate::render::number::count;
use crate::render::page::address::Address;
use crate::render::page::steps::{OpenSteps, StepRows};
use crate::render::page::view::View;
use crate::render::page::widgets::{Pager, cost_notes, outcome_badge, run_figures, short_id};
use crate::render::runs::{cost, one_line, tokens_in_and_out};
use crate::service::{Neighbours, RunDetail};

const ENTRIES_PER_PAGE: usize = 250;
const TITLE_CHARS: usize = 90;

#[derive(Clone, Copy, PartialEq)]
pub enum RunTab {
    Transcript,
    Waterfall,
    Conversation,
}

impl RunTab {
    pub fn of(here: &Address) -> Self {
        match (here.get("conversation"), here.get("view")) {
            (Some("true"), _) => Self::Conversation,
            (_, Some("waterfall")) => Self::Waterfall,
            _ => Self::Transcript,
        }
    }
}

pub struct RunPage<'a> {
    /// It names the run by its whole id.
    pub here: &'a Address,
    pub detail: &'a RunDetail,
    pub marks: &'a Marks,
    /// Its place in the selection, where that is quick to tell.
    pub place: Option<Neighbours>,
    pub rights: ReviewRights,
    /// Its agent has another version.
    pub has_other_version: bool,
    pub page: Option<usize>,
}

impl RunPage<'_> {
    pub fn view(&self) -> View {
        let Self { here, detail, marks, .. } = *self;
        let run = &detail.run;
        let title =
            detail.input.as_deref().map(|request| one_line(request, TITLE_CHARS)).filter(|it| !it.is_empty());
        let title = title.unwrap_or_else(|| format!("Run {}", short_id(&run.run_id)));
        let figures = run_figures(run)
            .into_iter()
            .chain(tokens_in_and_out(run.input_tokens, run.output_tokens))
            .chain(cost(run));
        let open = self.open_steps();
        let rows = StepRows { here, run, marks, open: &open, rows_in_view: 1 };
        let tab = RunTab::of(here);
        let body = html! {
            (self.neighbours())
            h1 { (escape_controls(&title)) " " (outcome_badge(run)) }
            p.dim { (Vec::from_iter(figures).join(" · ")) }
            (self.tabs(tab))
            div.run {
                div.reading {
                    @match (tab, &detail.conversation) {
                        (RunTab::Waterfall, _) => (waterfall(rows, detail, self.page)),
                        (RunTab::Conversation, Some(whole)) => { (instructions(&rows, detail)) (conversation(&rows, whole)) }
                        _ => (self.transcript(rows)),
                    }
                    (cost_notes(&detail.costs, run.cost.is_some() || detail.steps.iter().any(|step| step.cost.is_some())))
                }
                aside { (review(here, detail, self.rights)) (facts(here, detail)) }
            }
        };
        View::new(title, body).live()
    }

    /// Those that the address names; or else the first step of the finding that it names.
    fn open_steps(&self) -> OpenSteps {
        let RunDetail { steps, hits, .. } = self.detail;
        let open = OpenSteps::in_address(self.here, steps);
        let at_fault = hits.iter().filter(|hit| hit.is_asked_for).flat_map(|hit| &hit.steps).min();
        let Some(&at_fault) = at_fault.filter(|_| open.keys.is_empty() && self.page.is_none()) else {
            return open;
        };
        let mut position = at_fault as usize;
        // A repeat opens at its loop's first round, so that the loop stays folded.
        let entries = entries(steps, &open);
        for (at, entry) in entries.iter().enumerate() {
            if let Entry::Folded(fold) = entry
                && fold.steps.contains(&position)
                && let Entry::Step { position: first, .. } = entries[at - fold.cycle]
            {
                position = first;
            }
        }
        let key = steps[position].reading.key.clone();
        OpenSteps { keys: [key.clone()].into_iter().collect(), focus: Some(key) }
    }

    fn transcript(&self, rows: StepRows) -> Markup {
        let detail = self.detail;
        let entries = entries(&detail.steps, rows.open);
        let has_focus = |entry: &Entry| matches!(entry, Entry::Step { position, .. } if rows.open.focus.as_ref() == Some(&detail.steps[*position].reading.key));
        let pager = Pager::asked_or_at(
            self.page,
            entries.iter().position(has_focus),
            ENTRIES_PER_PAGE,
            entries.len(),
        );
        let transcript = Transcript {
            rows: StepRows { rows_in_view: pager.range().len(), ..rows },
            request: detail.input.as_deref(),
            answer: detail.answer.as_deref(),
            error: detail.error.as_deref(),
            steps: &detail.steps,
            entries: &entries,
        };
        let unseen = match (&detail.input, &detail.answer) {
            (None, None) => Some("The request and the answer were not sent, or not kept."),
            (None, Some(_)) => Some("The request was not sent, or not kept."),
            (Some(_), None) if detail.error.is_none() => {
                Some("The trace shows no answer. The agent gave none, or it was not sent.")
            }
            (Some(_), _) => None,
        };
        html! {
            (self.hits_without_a_step())
            @if let Some(unseen) = unseen { p.note { (unseen) } }
            @if pager.range().start == 0 { (instructions(&transcript.rows, detail)) (transcript.opening()) }
            (transcript.stretch(pager.range()))
            @if pager.range().end == entries.len() { (transcript.ending()) }
            (pager.links(&self.here.without(&["step"]), "Entries"))
            @if entries.len() < detail.steps.len() { p.dim.small { "A model call that only asks for tools has no entry here. The waterfall has every step." } }
        }
    }

    /// The reader came for a finding, and no step opens. This says why.
    fn hits_without_a_step(&self) -> Markup {
        let hits = &self.detail.hits;
        let asked_for = hits.iter().find(|hit| hit.is_asked_for && hit.steps.is_empty());
        html! {
            @if let Some(hit) = asked_for {
                p.note {
                    @if hit.kind == OUTCOME_KIND { "This run failed its check, and a check names no step." }
                    @else { code { (escape_controls(&hit.kind)) } " is about the whole run, and names no step." }
                    @if hits.iter().any(|hit| !hit.steps.is_empty()) { " The marked steps show its other findings." }
                    @else { " No detector marked one either, so read what was said." }
                }
            }
        }
    }

    fn neighbours(&self) -> Markup {
        let here = self.here;
        let from_this = |path| {
            here.to(path)
                .with_optional("at", self.detail.run.cursor())
                .with_optional("view", here.get("view"))
        };
        let place = self.place.as_ref();
        html! {
            nav.pager data-volatile aria-label="The selected runs" {
                span {
                    a href=(here.to("/runs")) { "← Runs" }
                    @match place.map(|place| (place.position, place.total)) {
                        Some((Some(position), Some(total))) => span.dim { " " (count(position)) " of " (count(total)) },
                        Some((None, _)) if here.get("sort").is_none() => span.dim { " This one is not among the selected." },
                        _ => {}
                    }
                }
                @if place.is_none_or(|place| place.previous.is_some()) { a href=(from_this("/previous")) data-key="k" { "Previous" kbd.keys { "k" } } }
                @if place.is_none_or(|place| place.next.is_some()) { a href=(from_this("/next")) data-key="j" { "Next" kbd.keys { "j" } } }
            }
        }
    }

    fn tabs(&self, open: RunTab) -> Markup {
        let RunDetail { run, conversation, .. } = self.detail;
        let this = self.here.without(&["view", "conversation", "page"]);
        let tab = |tab: RunTab, address: &Address, label: &str| html! { a href=(address) data-keeps-steps aria-current=[(tab == open).then_some("page")] { (label) } };
        html! {
            nav.tabs aria-label="Views of this run" {
                (tab(RunTab::Transcript, &this, "Transcript"))
                (tab(RunTab::Waterfall, &this.with("view", "waterfall"), "Waterfall"))
                @if let Some(it) = conversation.as_ref().filter(|it| it.runs > 1) {
                    (tab(RunTab::Conversation, &this.with("conversation", true), &format!("Conversation ({} of {})", count(it.position), count(it.runs))))
                }
                span.actions {
                    @if let Some(task) = run.task_id.as_ref().filter(|_| self.has_other_version) {
                        a href=(self.here.to("/task").with("id", task).with("run", &run.run_id)) { "Beside another version" }
                    }
                    a href=(self.here.to("/runs").with("beside", &run.run_id)) { "Beside another run…" }
                }
            }
        }
    }
}
