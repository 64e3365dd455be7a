//! Which events each alert knows of. All the collectors of a store share one ledger, so an event is told once.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::event::{Count, Event, Facts, HOUR_NS};
use crate::config::ShareLimit;
use crate::query::DAY_NS;
use crate::text::Name;

/// An event that was settled longer ago is history, as in an import of old traces. A day allows for late scores.
const NEWS_FOR_NS: u64 = DAY_NS;
/// Runs that arrive after an alert's first look may have ended this long before it.
const LATE_ARRIVAL_NS: u64 = HOUR_NS;
/// Longer than a look reaches back, so that no look finds a forgotten event again.
const KEEP_FOR_NS: u64 = 35 * DAY_NS;
const MOST_ENTRIES: usize = 1000;
/// If one look finds more events, the last message only counts the others.
const MOST_MESSAGES_AT_ONCE: usize = 5;

/// By a hash of the alert's name and of what it watches. An alert that watches something else starts afresh.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub alerts: BTreeMap<Name, AlertLedger>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AlertLedger {
    /// `None` before the first look.
    pub watching_since_ns: Option<u64>,
    /// The oldest first.
    pub entries: Vec<Entry>,
    /// Events up to this time may have been dropped from `entries` for lack of room.
    forgotten_until_ns: u64,
    /// Set while a `where` alert's event lasts.
    excess: Option<Excess>,
    /// No message is tried before this: the webhook has failed, or a collector is sending.
    pub(super) next_try_ns: u64,
    pub(super) failures_in_a_row: u32,
    /// The number that the sending collector drew for its try.
    pub(super) claim: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub event: Event,
    pub noted_ns: u64,
    pub delivery: Delivery,
    pub sent_ns: Option<u64>,
    pub tries: u32,
    pub last_failure: Option<String>,
    /// How many events its message counts besides its own.
    pub other_events: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    Waiting,
    Sent,
    /// It had happened before the alert's first look.
    BeforeAlert,
    /// Another event's message counts it.
    Counted,
    /// Its runs were deleted or its finding was muted before it could be sent.
    Withdrawn,
    GivenUp,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Excess {
    /// Since when the share has been within its limit again.
    within_since_ns: Option<u64>,
}

impl AlertLedger {
    /// Takes in all the events that a look found. At the first look, those from before `started_ns` are history.
    pub fn note(&mut self, mut events: Vec<Event>, started_ns: u64, now_ns: u64) {
        let is_first_look = self.watching_since_ns.is_none();
        let since_ns = *self.watching_since_ns.get_or_insert(started_ns);
        let news_from_ns = if is_first_look {
            since_ns
        } else {
            since_ns.saturating_sub(LATE_ARRIVAL_NS).max(now_ns.saturating_sub(NEWS_FOR_NS))
        };
        let noted_from_ns = if is_first_look { now_ns.saturating_sub(KEEP_FOR_NS) } else { news_from_ns };
        events
            .retain(|event| event.settled_ns >= noted_from_ns && event.settled_ns > self.forgotten_until_ns);

        let (news, history): (Vec<_>, Vec<_>) =
            self.unknown_of(events).into_iter().partition(|event| event.settled_ns >= news_from_ns);
        self.entries
            .extend(history.into_iter().map(|event| Entry::new(event, Delivery::BeforeAlert, now_ns)));
        let other_events = news.len().saturating_sub(MOST_MESSAGES_AT_ONCE) as u64;
        for (number, event) in (1..).zip(news) {
            let delivery =
                if number <= MOST_MESSAGES_AT_ONCE { Delivery::Waiting } else { Delivery::Counted };
            let other_events = if number == MOST_MESSAGES_AT_ONCE { other_events } else { 0 };
            self.entries.push(Entry { other_events, ..Entry::new(event, delivery, now_ns) });
        }
        self.forget_old(now_ns);
    }

    /// Takes in the count of a `where` alert's window, which began at `from_ns`.
    ///
    /// Its event ends once the share is down to half the limit, or has been within the limit for a whole window. So a
    /// share that wavers about the limit is one event. A window without eligible runs ends nothing.
    pub fn note_share(&mut self, recent: Count, limit: &ShareLimit, from_ns: u64, now_ns: u64) {
        self.watching_since_ns.get_or_insert(now_ns);
        let Some(excess) = &mut self.excess else {
            if recent.runs as f64 / recent.eligible_runs.max(limit.min_runs).max(1) as f64 > limit.above {
                let facts = Facts::ShareAbove { recent };
                let event = Event { topic: Name::default(), began_ns: from_ns, settled_ns: now_ns, facts };
                self.entries.push(Entry::new(event, Delivery::Waiting, now_ns));
                self.excess = Some(Excess { within_since_ns: None });
            }
            self.forget_old(now_ns);
            return;
        };
        if recent.eligible_runs == 0 {
            return;
        }
        if recent.share() > limit.above {
            excess.within_since_ns = None;
            return;
        }
        let within_for_ns = now_ns.saturating_sub(*excess.within_since_ns.get_or_insert(now_ns));
        let is_far_below = recent.eligible_runs >= limit.min_runs && recent.share() <= limit.above / 2.0;
        if is_far_below || u128::from(within_for_ns) >= limit.window.as_nanos() {
            self.excess = None;
        }
    }

    /// Those that repeat neither an entry nor each other, the first settled first.
    fn unknown_of(&self, mut events: Vec<Event>) -> Vec<Event> {
        let mut known = HashMap::<Name, Vec<Event>>::default();
        for Entry { event, .. } in &self.entries {
            known.entry(event.topic.clone()).or_default().push(event.clone());
        }
        events.sort_by_key(|event| event.settled_ns);
        events.retain(|event| {
            let of_topic = known.entry(event.topic.clone()).or_default();
            let is_unknown = !of_topic.iter().any(|known| event.repeats(known));
            of_topic.extend(is_unknown.then(|| event.clone()));
            is_unknown
        });
        events
    }

    fn forget_old(&mut self, now_ns: u64) {
        self.entries.retain(|entry| entry.noted_ns + KEEP_FOR_NS > now_ns);
        let mut too_many = self.entries.len().saturating_sub(MOST_ENTRIES);
        self.entries.retain(|entry| {
            let goes = too_many > 0 && entry.delivery != Delivery::Waiting;
            if goes {
                too_many -= 1;
                self.forgotten_until_ns = self.forgotten_until_ns.max(entry.event.settled_ns);
            }
            !goes
        });
    }
}

impl Entry {
    fn new(event: Event, delivery: Delivery, noted_ns: u64) -> Self {
        Self { event, noted_ns, delivery, sent_ns: None, tries: 0, last_failure: None, other_events: 0 }
    }
}
