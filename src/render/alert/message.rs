//! The body of a webhook's request.

use chrono::SecondsFormat;
use serde::Serialize;
use serde_json::{Value, json};

use super::sentences::{evidence, finding_name, finding_of, headline};
use crate::config::{Alert, AlertFormat, PageUrl};
use crate::render::number::{counted, moment};
use crate::render::page::Address;
use crate::render::{document, slack};
use crate::service::{AlertEvent, AlertMessage, Happening};

struct Words {
    headline: String,
    paragraphs: Vec<String>,
    link: Option<String>,
}

pub fn message(message: &AlertMessage, format: AlertFormat, page: Option<&PageUrl>) -> Value {
    let AlertMessage { alert, event, problem, other_events } = message;
    let finding = finding_of(event);
    let mut paragraphs = Vec::new();
    match problem {
        Some(problem) => {
            paragraphs.push([std::slice::from_ref(&problem.summary), &problem.details].concat().join(" "))
        }
        None => paragraphs.extend(finding.map(finding_name)),
    }
    paragraphs.push(evidence(event));
    paragraphs.extend(problem.as_ref().map(|problem| format!("What to do: {}", problem.next_step)));
    if let Some(request) = problem.as_ref().and_then(|problem| problem.request.as_ref()) {
        paragraphs.push(format!("One of the requests: “{request}”"));
    }
    if *other_events > 0 {
        paragraphs.push(format!(
            "{} came at the same time; `tracemend alerts` lists them.",
            counted(*other_events, "more event")
        ));
    }
    let mut origin = format!("Sent by tracemend's alert “{alert}”.");
    if let Some(problem) = problem {
        origin += &format!(" The description covers the runs since {}.", moment(problem.summary_since));
    }
    if let Some(finding) = finding {
        origin += &format!(
            " This kind of problem is called {}; for more, run `tracemend findings {}`.",
            finding.kind, finding.id
        );
    }
    paragraphs.push(origin);
    let link = page.map(|page| page.link(&address(event).to_string()));
    Words { headline: headline(event), paragraphs, link }.in_format(format, message)
}

/// What `alerts --test` sends.
pub fn test_message(alert: &Alert, page: Option<&PageUrl>) -> Value {
    let words = Words {
        headline: format!("A test of tracemend's alert “{}”", alert.name),
        paragraphs: vec![format!(
            "This is only a test of the webhook. The alert watches for: {}.",
            alert.trigger
        )],
        link: page.map(|page| page.link("/")),
    };
    words.in_format(alert.format, json!({ "alert": alert.name, "event": "test" }))
}

fn address(event: &AlertEvent) -> Address {
    let since = event.since.to_rfc3339_opts(SecondsFormat::Secs, true);
    match &event.what {
        Happening::NewFinding { finding, .. } | Happening::Regression { finding, .. } => {
            Address::of("/finding").with("id", &finding.id)
        }
        Happening::WorseVersion { agent, baseline, candidate, side_by_side, .. } => {
            let address = Address::of("/compare")
                .with("agent", agent)
                .with("baseline", baseline)
                .with("candidate", candidate);
            if *side_by_side { address.with("since", since) } else { address }
        }
        Happening::Silence { agent } => Address::of("/runs").with("agent", agent),
        Happening::Where { agent, query, .. } => {
            let address = Address::of("/runs").with("where", query).with("since", since);
            agent.iter().fold(address, |address, agent| address.with("agent", agent))
        }
        Happening::Deleted => Address::of("/"),
    }
}

impl Words {
    fn in_format(self, format: AlertFormat, fields: impl Serialize) -> Value {
        match format {
            AlertFormat::Slack => self.for_slack(),
            AlertFormat::Json => {
                let mut body = json!(document(fields));
                body["title"] = self.headline.into();
                body["text"] = self.paragraphs.join("\n\n").into();
                body["link"] = self.link.into();
                body
            }
        }
    }

    fn for_slack(self) -> Value {
        let mut blocks = vec![slack::header(&self.headline)];
        blocks.extend(self.paragraphs.iter().map(|paragraph| slack::section(paragraph)));
        blocks.extend(self.link.as_deref().and_then(slack::link));
        slack::message(&format!("{}. {}", self.headline, self.paragraphs[0]), blocks)
    }
}
