//! One look for the events that the alerts watch for.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use chrono::{DateTime, TimeDelta, Utc};
use foldhash::HashMap;

use super::alert_ledger::ledger_key;
use super::front::Service;
use crate::analysis::alerts::{
    AgentRuns, Count, EarlierToolRuns, Event, columns_to_match, columns_to_watch, matching_share,
    new_findings, oldest_to_read, read_agents, read_measures, regressions, silence, worse_versions,
};
use crate::analysis::versions::VersionOrder;
use crate::config::{Alert, LONGEST_WINDOW, ShareLimit, Trigger};
use crate::query::{Filter, TextTerm, nanoseconds_of, time_of};
use crate::store::TraceId;
use crate::tables::rollup::{AgentKey, Rollup, RunCounts, VersionKey};
use crate::tables::{RunTables, Selection};
use crate::text::Name;

/// A sender's clock may be this far ahead. Runs dated later are left until their time has come.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(15);
/// A `where` alert counts the runs that ended in its window, if they started no longer than this before it.
const LONGEST_RUN: TimeDelta = TimeDelta::hours(1);
/// A window that is shorter than the time since the last look is stretched, up to this, so that no run slips through.
const LONGEST_STRETCHED_WINDOW: TimeDelta = TimeDelta::minutes(1);

/// What a collector remembers from one look to the next.
#[derive(Default)]
pub struct AlertWatch {
    /// When each alert's look began, by its key in the ledger. It stays until a look has succeeded.
    started_ns: HashMap<Name, u64>,
    last_look: Option<DateTime<Utc>>,
    earlier_tool_runs: EarlierToolRuns,
}

/// What all the alerts of one look share.
struct Look {
    now: DateTime<Utc>,
    unseen_since: DateTime<Utc>,
    rollup: Rollup,
    /// Selects the runs that may be read.
    filter: Filter,
    /// Empty if there are only `where` alerts.
    tables: RunTables,
    agents: Vec<AgentRuns>,
}

enum Found<'a> {
    Events(Vec<Event>),
    Share { recent: Count, limit: &'a ShareLimit, from_ns: u64 },
}

impl Service {
    /// Refuses an alert that could never be sent, or whose query names no kind of finding.
    pub fn check_alerts(&self) -> Result<()> {
        for alert in &self.config().alerts.0 {
            let about = || format!("the alert {:?}", alert.name);
            alert.url().with_context(about)?;
            if let Trigger::Where(limit) = &alert.trigger {
                let filter = Filter { query: Some(limit.query.clone()), ..Filter::default() };
                Selection::new(Vec::new(), None, &filter, self.detectors()).with_context(about)?;
            }
        }
        Ok(())
    }

    /// Notes the new events in the ledger. If one alert fails, the others are still noted.
    pub fn look_for_events(&self, watch: &mut AlertWatch, now: DateTime<Utc>) -> Result<()> {
        let (alerts, now_ns) = (&self.config().alerts.0, nanoseconds_of(now));
        for alert in alerts {
            watch.started_ns.entry(ledger_key(alert)).or_insert(now_ns);
        }
        let look = self.read_recent_runs(watch, now)?;
        let mut found = Vec::new();
        let mut result = Ok(());
        for alert in alerts {
            match self.find_for(alert, &look) {
                Ok(of_alert) => found.push((ledger_key(alert), of_alert)),
                Err(error) => result = Err(error.context(format!("the alert {:?}", alert.name))),
            }
        }
        self.change_ledger(|ledger| {
            for (key, found) in &found {
                let of_alert = ledger.alerts.entry(key.clone()).or_default();
                match found {
                    Found::Events(events) => of_alert.note(events.clone(), watch.started_ns[key], now_ns),
                    Found::Share { recent, limit, from_ns } => {
                        of_alert.note_share(*recent, limit, *from_ns, now_ns)
                    }
                }
            }
        })?;
        if result.is_ok() {
            watch.started_ns.clear();
        }
        result
    }

    fn read_recent_runs(&self, watch: &mut AlertWatch, now: DateTime<Utc>) -> Result<Look> {
        let rollup = self.rollup(&[])?;
        let from_ns = oldest_to_read(&rollup.stored_runs(), nanoseconds_of(now))?;
        let filter =
            Filter { since: Some(time_of(from_ns)), until: Some(now + CLOCK_SKEW), ..Filter::default() };
        let unseen_since = watch.last_look.replace(now).unwrap_or(now).max(now - LONGEST_STRETCHED_WINDOW);
        let mut look =
            Look { now, unseen_since, rollup, filter, tables: RunTables::default(), agents: Vec::new() };
        if self.config().alerts.0.iter().any(|alert| !matches!(alert.trigger, Trigger::Where(_))) {
            look.tables = self.select(&look.filter)?.load(&columns_to_watch())?;
            look.agents = read_agents(&look.tables, &self.mutes()?)?;
            watch.earlier_tool_runs.extend(&mut look.agents, from_ns, nanoseconds_of(now - LONGEST_WINDOW));
        }
        Ok(look)
    }

    fn find_for<'a>(&self, alert: &'a Alert, look: &Look) -> Result<Found<'a>> {
        let is_watched = |agent: &Name| alert.agent.as_ref().is_none_or(|watched| watched == agent);
        let agents: Vec<&AgentRuns> = look.agents.iter().filter(|runs| is_watched(&runs.agent)).collect();
        let all_time = look.rollup.with_pruned_runs();
        let now_ns = nanoseconds_of(look.now);
        let mut events = Vec::new();
        match &alert.trigger {
            Trigger::NewFinding => {
                let findings = all_time.findings()?.into_iter();
                let runs_ever: HashMap<Name, u64> = findings.map(|(key, sums)| (key.id, sums.runs)).collect();
                for agent in agents {
                    events.extend(new_findings(agent, |id| runs_ever.get(id).copied().unwrap_or(0)));
                }
            }
            Trigger::Regression => events = regressions(&agents),
            Trigger::WorseVersion => {
                let order = VersionOrder::of(&all_time)?;
                let measures = read_measures(&look.tables, &self.config().scores)?;
                for runs in agents {
                    let began_ns = |version: &Name| {
                        order.began_ns(&VersionKey {
                            agent: runs.agent.clone(),
                            harness_version: version.clone(),
                        })
                    };
                    events.extend(worse_versions(runs, &measures, began_ns, self.config().compare, now_ns));
                }
            }
            Trigger::Silence { window } => {
                // An agent may have been silent for longer than a look reaches back.
                let mut unread: BTreeMap<AgentKey, RunCounts> = all_time.runs_by()?;
                unread.retain(|key, _| is_watched(&key.agent));
                for runs in agents {
                    unread.remove(&AgentKey { agent: runs.agent.clone() });
                    events.extend(silence(runs, *window, now_ns));
                }
                for (AgentKey { agent }, counts) in unread {
                    let runs =
                        AgentRuns { agent, last_seen_ns: counts.last_start_ns, ..AgentRuns::default() };
                    events.extend(silence(&runs, *window, now_ns));
                }
            }
            Trigger::Where(limit) => return self.share_in_window(alert, limit, look),
        }
        Ok(Found::Events(events))
    }

    fn share_in_window<'a>(&self, alert: &Alert, limit: &'a ShareLimit, look: &Look) -> Result<Found<'a>> {
        let from =
            (look.now - limit.window).min(look.unseen_since).max(look.filter.since.unwrap_or_default());
        let since = look.filter.since.max(Some(from - LONGEST_RUN));
        let filter = Filter { agent: alert.agent.clone(), since, ..look.filter.clone() };
        let tables = self.select(&filter)?.load(&columns_to_match(&limit.query))?;
        let spans = &self.tables()?.of_store()?.spans;
        let search = |runs: &[Vec<TraceId>], text: &TextTerm| {
            let terms = std::slice::from_ref(text);
            spans.with_snapshot(|snapshot| Ok(spans.search(snapshot, runs, terms)?.remove(0)))
        };
        let from_ns = nanoseconds_of(from);
        let recent = matching_share(&tables, &limit.query, &Vec::from_iter(self.kinds()), from_ns, search)?;
        Ok(Found::Share { recent, limit, from_ns })
    }
}
