//! The alerts, each with its latest events and what became of their messages.

use super::sentences::{finding_name, finding_of, headline};
use crate::analysis::alerts::Delivery;
use crate::render::cut;
use crate::render::layout::{Block, Line, Look};
use crate::render::number::{counted, moment};
use crate::service::wording::clip;
use crate::service::{AlertList, AlertStatus, NotedEvent};

/// JSON has them all.
const MOST_EVENTS: usize = 20;

pub fn list(list: &AlertList) -> Vec<Block> {
    list.alerts.iter().flat_map(alert).collect()
}

fn alert(alert: &AlertStatus) -> Vec<Block> {
    let of_agent = alert.agent.as_ref().map(|agent| format!(" of {agent}")).unwrap_or_default();
    let state = match alert.watching_since {
        Some(since) => {
            format!("First watched at {}; {}.", moment(since), counted(alert.events.len(), "event"))
        }
        None => "Not watched yet: `tracemend serve` does that.".into(),
    };
    let mut blocks = vec![
        Block::Heading(format!("{}: {}{of_agent}", alert.name, alert.watches)),
        Block::Paragraph(state.into()),
        Block::Warnings(alert.warnings.clone()),
    ];
    if !alert.events.is_empty() {
        blocks.push(Block::List(alert.events.iter().take(MOST_EVENTS).map(event).collect()));
    }
    blocks.extend(
        cut::not_shown(alert.events.len().saturating_sub(MOST_EVENTS), "older event").map(Block::Paragraph),
    );
    blocks
}

fn event(noted: &NotedEvent) -> Line {
    let mut line = Line::of(format!("{}  ", moment(noted.event.at)), Look::Dim).plain(headline(&noted.event));
    if let Some(finding) = finding_of(&noted.event) {
        line = line.plain(": ").with(clip(&finding_name(finding), 100), Look::Name);
    }
    line.plain(". ").with(delivery(noted), Look::Strong)
}

fn delivery(noted: &NotedEvent) -> String {
    let failure = noted
        .last_failure
        .as_ref()
        .map(|reason| format!(" after {}: {reason}", counted(noted.tries, "attempt")));
    let failure = failure.unwrap_or_default();
    match noted.delivery {
        Delivery::Sent => "Sent.".into(),
        Delivery::Waiting => format!("Waiting{failure}."),
        Delivery::GivenUp => format!("Given up{failure}."),
        Delivery::BeforeAlert => "Not sent: it came before the alert.".into(),
        Delivery::Counted => "Only counted, in another event's message.".into(),
        Delivery::Withdrawn => "Not sent: it was muted or deleted first.".into(),
    }
}
