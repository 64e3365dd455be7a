//! The answers of `alerts`, and what a webhook is told.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::analysis::alerts::{Count, Delivery, Worsening};
use crate::analysis::concentration::Concentration;
use crate::config::AlertFormat;
use crate::text::Name;

#[derive(Debug, Serialize)]
pub struct AlertList {
    pub alerts: Vec<AlertStatus>,
}

#[derive(Debug, Serialize)]
pub struct AlertStatus {
    pub name: String,
    pub watches: String,
    pub agent: Option<String>,
    pub format: AlertFormat,
    /// Why it may never fire.
    pub warnings: Vec<String>,
    /// `None` until `serve` has taken the alert up.
    pub watching_since: Option<DateTime<Utc>>,
    /// The newest first.
    pub events: Vec<NotedEvent>,
}

#[derive(Debug, Serialize)]
pub struct NotedEvent {
    #[serde(flatten)]
    pub event: AlertEvent,
    pub delivery: Delivery,
    pub sent_at: Option<DateTime<Utc>>,
    pub tries: u32,
    pub last_failure: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct AlertEvent {
    /// The same in every try, so that a receiver can drop a repeat.
    pub id: Name,
    /// When it began.
    pub since: DateTime<Utc>,
    /// When there was enough evidence.
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub what: Happening,
}

#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Happening {
    NewFinding {
        agent: Name,
        finding: NamedFinding,
        recent: Count,
    },
    /// With a `tool`, the counts are of the runs that called it, and of those in which every such call failed.
    Regression {
        agent: Name,
        finding: NamedFinding,
        tool: Option<Name>,
        recent: Count,
        before: Count,
    },
    WorseVersion {
        agent: Name,
        baseline: Name,
        candidate: Name,
        side_by_side: bool,
        worse: Vec<Worsening>,
        currency: Option<Name>,
    },
    Silence {
        agent: Name,
    },
    Where {
        agent: Option<String>,
        #[serde(rename = "where")]
        query: String,
        above: f64,
        recent: Count,
    },
    /// The runs that it was about are gone, and their names with them.
    Deleted,
}

#[derive(Debug, Serialize)]
pub struct NamedFinding {
    pub id: Name,
    pub kind: Name,
    pub subject: Option<Name>,
}

#[derive(Debug, Serialize)]
pub struct AlertMessage {
    pub alert: String,
    #[serde(flatten)]
    pub event: AlertEvent,
    #[serde(flatten)]
    pub problem: Option<ProblemDetails>,
    /// How many more events came at the same time, and get no message of their own.
    pub other_events: u64,
}

/// Of the agent's runs from `summary_since` on, which is some days before the event.
#[derive(Debug, Serialize)]
pub struct ProblemDetails {
    pub summary: String,
    pub details: Vec<String>,
    pub next_step: String,
    pub summary_since: DateTime<Utc>,
    pub symptoms: Vec<Name>,
    pub harmed_runs: u64,
    pub concentration: Vec<Concentration>,
    /// Only for an alert with `quote_requests`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
}
