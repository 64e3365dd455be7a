//! A run's place in its conversation, and the conversation from top to bottom.

use maud::{Markup, html};

use super::address::Address;
use super::widgets::{outcome_badge, short};
use super::{scores, step};
use crate::render::number::{count, counted, moment};
use crate::render::runs::cost;
use crate::service::{Exchange, RunDetail};

/// Nothing for a run that stands alone.
pub fn place(detail: &RunDetail) -> Markup {
    let (Some(id), Some(conversation)) = (&detail.run.conversation_id, &detail.conversation) else {
        return html! {};
    };
    let link = |text: &str, run_id: &Option<String>| match run_id {
        Some(run_id) => html! { a href=(Address::run(run_id)) { (text) } },
        None => html! { span.dim { (text) } },
    };
    let whole = Address::run(&detail.run.run_id).with("conversation", true);
    html! {
        nav.pager aria-label="Conversation" {
            span {
                "Run " (count(conversation.position)) " of " (count(conversation.runs)) " in conversation "
                a href=(Address::runs_with("conversation", id)) { (short(id)) }
            }
            @if conversation.runs > 1 {
                (link("Previous run", &conversation.previous_run_id))
                (link("Next run", &conversation.next_run_id))
                a href={ (whole) "#conversation" } { "Whole conversation" }
            }
        }
    }
}

/// Nothing unless it was asked for.
pub fn whole(detail: &RunDetail) -> Markup {
    let Some(conversation) = &detail.conversation else { return html! {} };
    let exchanges = &conversation.exchanges;
    let (Some(first), Some(last)) = (exchanges.first(), exchanges.last()) else { return html! {} };
    html! {
        h2 #conversation { "Conversation" }
        @if exchanges.len() < conversation.runs {
            p.dim { "Runs " (count(first.position)) " to " (count(last.position)) " of its " (counted(conversation.runs, "run")) "." }
        }
        @for it in exchanges { (exchange(it, it.position == conversation.position)) }
    }
}

fn exchange(exchange: &Exchange, is_this_run: bool) -> Markup {
    let run = &exchange.run;
    let address = Address::run(&run.run_id);
    html! {
        section.card.exchange aria-current=[is_this_run.then_some("true")] {
            p.dim {
                a.kind href=(address) { "Run " (count(exchange.position)) } " " (outcome_badge(run))
                @if is_this_run { " · this run" }
                " · " (moment(run.started_at)) " · " (short(&run.agent)) " " (short(&run.harness_version))
                @if let Some(cost) = cost(run) { " · " (cost) }
                @if !exchange.tools.is_empty() { " · called" }
                @for tool in &exchange.tools { " " code { (short(tool)) } }
                @for kind in &run.findings { " " a.chip href=(address.with("finding", kind).focused()) { (short(kind)) } }
            }
            (step::texts(&address, step::exchange_texts(exchange)))
            @if !exchange.score_details.is_empty() { (scores::list(&exchange.score_details)) }
        }
    }
}
