//! A conversation from top to bottom, for the terminal.

use super::escape::escape_controls;
use super::number::{count, counted, moment};
use super::runs::{cost, outcome};
use super::show::{quote, scores};
use super::terminal::{BOLD, DIM, DOUBT};
use crate::service::{Conversation, Exchange};

/// What was said is whole. `id` is the conversation's.
pub fn text(id: &str, conversation: &Conversation) -> String {
    let Conversation { position, runs, exchanges, .. } = conversation;
    let mut text = format!("{BOLD}Conversation {}{BOLD:#}, {}", escape_controls(id), counted(*runs, "run"));
    if let [first, .., last] = &exchanges[..]
        && exchanges.len() < *runs
    {
        text += &format!("; these are {} to {}", count(first.position), count(last.position));
    }
    text.push('\n');
    for exchange in exchanges {
        let mark = if exchange.position == *position { "  ◀ this run" } else { "" };
        text += &format!(
            "\n{BOLD}{}{BOLD:#}  {DIM}{}{DIM:#}{mark}\n",
            exchange.position,
            escape_controls(&facts(exchange))
        );
        text += &words(exchange);
    }
    text
}

fn facts(Exchange { run, .. }: &Exchange) -> String {
    let mut facts =
        vec![run.run_id.clone(), moment(run.started_at), format!("{} {}", run.agent, run.harness_version)];
    facts.extend(run.passed.map(|_| outcome(run).into()));
    facts.extend(cost(run));
    facts.join(", ")
}

fn words(exchange: &Exchange) -> String {
    let tools = (!exchange.tools.is_empty()).then(|| exchange.tools.join(", "));
    let mut text = String::new();
    for (label, words) in [
        ("asked   ", &exchange.input),
        ("called  ", &tools),
        ("answered", &exchange.answer),
        ("error   ", &exchange.error),
    ] {
        if let Some(words) = words {
            text += &quote("", label, words, true);
        }
    }
    text += &scores(&exchange.score_details, true);
    if !exchange.run.findings.is_empty() {
        text += &format!("{DIM}findings{DIM:#} {DOUBT}{}{DOUBT:#}\n", exchange.run.findings.join(", "));
    }
    text
}
