//! The list of alerts, and the messages that wait to be sent.

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use tracing::warn;

use super::alert_ledger::ledger_key;
use super::alert_names::EventNames;
use super::answers::alerts::{AlertList, AlertMessage, AlertStatus, Happening, NotedEvent, ProblemDetails};
use super::front::Service;
use super::questions::FindingQuestion;
use super::wording::distinct_names;
use crate::analysis::alerts::{Attempt, Entry, Event, oldest_to_read};
use crate::analysis::cost::CostBasis;
use crate::analysis::findings::Problem;
use crate::config::{Alert, Trigger};
use crate::query::{Filter, nanoseconds_of, time_of};
use crate::tables::rollup::{AgentKey, FindingKey, RunCounts};

/// A problem is described from this long before its event, so that there is a time to compare with.
const DESCRIBED_FROM: TimeDelta = TimeDelta::days(7);

/// A message that this collector alone may now send.
pub struct ClaimedMessage {
    /// `None` if its runs were deleted or its finding was muted meanwhile.
    pub message: Option<AlertMessage>,
    event: Event,
    claim: u64,
}

impl Service {
    pub fn alerts(&self) -> Result<AlertList> {
        let mut ledger = self.ledger()?;
        let names = self.event_names()?;
        let mut alerts = Vec::new();
        for alert in &self.config().alerts.0 {
            let of_alert = ledger.alerts.remove(&ledger_key(alert)).unwrap_or_default();
            let noted = |entry: Entry| NotedEvent {
                event: names.named(alert, &entry.event),
                delivery: entry.delivery,
                sent_at: entry.sent_ns.map(time_of),
                tries: entry.tries,
                last_failure: entry.last_failure,
            };
            alerts.push(AlertStatus {
                name: alert.name.clone(),
                watches: alert.trigger.to_string(),
                agent: alert.agent.clone(),
                format: alert.format,
                warnings: self.warnings_on(alert)?,
                watching_since: of_alert.watching_since_ns.map(time_of),
                events: of_alert.entries.into_iter().rev().map(noted).collect(),
            });
        }
        Ok(AlertList { alerts })
    }

    /// Why the alert may never fire: its agent, or a key of its query, is on none of the recent runs.
    pub fn warnings_on(&self, alert: &Alert) -> Result<Vec<String>> {
        let stored = self.rollup(&[])?.stored_runs();
        let agents = stored.runs_by::<AgentKey, RunCounts>()?;
        if let Some(agent) = alert.agent.as_deref()
            && !agents.is_empty()
            && !agents.keys().any(|known| known.agent == agent)
        {
            let known = distinct_names(agents.keys().map(|known| known.agent.as_str()));
            return Ok(vec![format!("no run is of the agent {agent:?}; the store has {known}")]);
        }
        let Trigger::Where(limit) = &alert.trigger else { return Ok(Vec::new()) };
        let since = Some(time_of(oldest_to_read(&stored, now_ns())?));
        let recent = Filter { agent: alert.agent.clone(), since, ..Filter::default() };
        limit.query.fields().filter_map(|field| self.missing_key(field, &recent).transpose()).collect()
    }

    /// The alerts that have a message to try now.
    pub fn alerts_with_due_messages(&self) -> Result<Vec<&Alert>> {
        let ledger = self.ledger()?;
        let is_due = |alert: &&Alert| {
            ledger.alerts.get(&ledger_key(alert)).is_some_and(|it| it.due(now_ns()).is_some())
        };
        Ok(self.config().alerts.0.iter().filter(is_due).collect())
    }

    /// `None` if no message is due, or if another collector was quicker. [`Self::note_attempt`] must follow.
    pub fn claim_message(&self, alert: &Alert) -> Result<Option<ClaimedMessage>> {
        let key = ledger_key(alert);
        let ledger = self.ledger()?;
        let Some(entry) = ledger.alerts.get(&key).and_then(|it| it.due(now_ns())) else { return Ok(None) };
        // The words come first, since they may take a while, and a claim runs out.
        let message = self.message_for(alert, entry)?;
        let claim = rand::random();
        let mut is_ours = false;
        self.change_ledger(|ledger| {
            is_ours = ledger.alerts.get_mut(&key).is_some_and(|it| it.claim(&entry.event, claim, now_ns()));
        })?;
        Ok(is_ours.then(|| ClaimedMessage { message, event: entry.event.clone(), claim }))
    }

    /// It may be repeated.
    pub fn note_attempt(&self, alert: &Alert, claimed: &ClaimedMessage, attempt: &Attempt) -> Result<()> {
        self.change_ledger(|ledger| {
            if let Some(of_alert) = ledger.alerts.get_mut(&ledger_key(alert)) {
                of_alert.note_attempt(&claimed.event, claimed.claim, attempt, now_ns());
            }
        })
    }

    fn event_names(&self) -> Result<EventNames> {
        let currency = CostBasis::new(self.detectors(), []).currency;
        EventNames::of(&self.rollup(&[])?.with_pruned_runs(), currency)
    }

    fn message_for(&self, alert: &Alert, entry: &Entry) -> Result<Option<AlertMessage>> {
        let names = self.event_names()?;
        let event = names.named(alert, &entry.event);
        if matches!(event.what, Happening::Deleted) {
            return Ok(None);
        }
        let mut problem = None;
        if let Some(finding @ FindingKey { id, kind, agent, subject }) = names.finding_of(&entry.event) {
            if self.mutes()?.iter().any(|mute| mute.covers(id, kind, agent, subject.as_deref())) {
                return Ok(None);
            }
            problem = self.problem_details(alert, finding, event.since).unwrap_or_else(|error| {
                warn!("the alert {:?} goes without the details of its problem: {error:#}", alert.name);
                None
            });
        }
        Ok(Some(AlertMessage { alert: alert.name.clone(), event, problem, other_events: entry.other_events }))
    }

    fn problem_details(
        &self,
        alert: &Alert,
        key: &FindingKey,
        began: DateTime<Utc>,
    ) -> Result<Option<ProblemDetails>> {
        let oldest = time_of(oldest_to_read(&self.rollup(&[])?.stored_runs(), now_ns())?);
        let since = (began - DESCRIBED_FROM).max(oldest);
        let filter = Filter { agent: Some(key.agent.to_string()), since: Some(since), ..Filter::default() };
        let detail = self.finding(&FindingQuestion { filter, id_or_kind: key.id.to_string() })?;
        // One of an outage's several errors is told as part of the tool's problem.
        let Some(problem) = detail.problems.into_iter().min_by_key(|problem| problem.finding != key.id)
        else {
            return Ok(None);
        };
        let request = match detail.finding.examples.first() {
            Some(run_id) if alert.quote_requests => self.request_of(run_id)?,
            _ => None,
        };
        let Problem { summary, details, next_step, symptoms, harmed_runs, concentration, .. } = problem;
        Ok(Some(ProblemDetails {
            summary,
            details,
            next_step,
            summary_since: since,
            symptoms,
            harmed_runs,
            concentration,
            request,
        }))
    }
}

fn now_ns() -> u64 {
    nanoseconds_of(Utc::now())
}
