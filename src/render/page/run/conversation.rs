//! A conversation from top to bottom.

use maud::{Markup, html};

use super::entries::entries;
use super::facts::scores;
use super::transcript::Transcript;
use crate::render::number::{count, counted, moment};
use crate::render::page::steps::StepRows;
use crate::render::page::widgets::{finding_chips, outcome_badge, value_link};
use crate::render::runs::cost;
use crate::service::{Conversation, Exchange};

/// Its runs share about this many entries, and each gets at least the second number.
const ENTRIES_PER_VIEW: usize = 400;
const FEWEST_ENTRIES: usize = 4;
/// How much of each argument and result is needed: more than a row shows, so that it can tell that there is more.
pub const CONVERSATION_STEP_CHARS: usize = 12_000;

/// `rows` are those of the run that is open.
pub fn conversation(rows: &StepRows, conversation: &Conversation) -> Markup {
    let exchanges = &conversation.exchanges;
    let (Some(first), Some(last)) = (exchanges.first(), exchanges.last()) else { return html! {} };
    let most_entries = (ENTRIES_PER_VIEW / exchanges.len()).max(FEWEST_ENTRIES);
    let rows_in_view = exchanges.iter().map(|it| it.steps.len().min(most_entries)).sum();
    let around = |it: &Exchange| rows.here.run(&it.run.run_id).with("conversation", true);
    html! {
        @if first.position > 1 { p { a href=(around(first)) { (counted(first.position - 1, "earlier run")) } } }
        @for it in exchanges {
            @let is_open = it.position == conversation.position;
            // The first run needs no scrolling, and an open step goes before its run.
            @let has_focus = is_open && it.position > 1 && rows.open.focus.is_none();
            section.exchange aria-current=[is_open.then_some("true")] {
                (heading(rows, it, has_focus))
                (exchange(StepRows { run: &it.run, rows_in_view, ..*rows }, it, most_entries))
                @if !it.score_details.is_empty() { (scores(rows.here, &it.score_details)) }
            }
        }
        @if last.position < conversation.runs { p { a href=(around(last)) { (counted(conversation.runs - last.position, "later run")) } } }
    }
}

fn heading(StepRows { here, .. }: &StepRows, exchange: &Exchange, has_focus: bool) -> Markup {
    let run = &exchange.run;
    html! {
        p.about {
            a.kind href=(here.run(&run.run_id)) autofocus[has_focus] { "Run " (count(exchange.position)) }
            (outcome_badge(run))
            span { (moment(run.started_at)) }
            (value_link(here, "version", &run.harness_version))
            @if let Some(cost) = cost(run) { span { (cost) } }
            (finding_chips(here, run))
        }
    }
}

/// Of a long run it shows the start and the last entry.
fn exchange(rows: StepRows, exchange: &Exchange, most_entries: usize) -> Markup {
    let entries = entries(&exchange.steps, rows.open);
    let whole_run = rows.here.run(&exchange.run.run_id);
    let transcript = Transcript {
        rows,
        request: exchange.input.as_deref(),
        answer: exchange.answer.as_deref(),
        error: exchange.error.as_deref(),
        steps: &exchange.steps,
        entries: &entries,
    };
    html! {
        (transcript.opening())
        @if entries.len() <= most_entries {
            (transcript.stretch(0..entries.len()))
        } @else {
            (transcript.stretch(0..most_entries - 1))
            p.fold { a href=(whole_run) { "Open the run for the steps between" } }
            (transcript.stretch(entries.len() - 1..entries.len()))
        }
        (transcript.ending())
    }
}
