//! Which message to try next, and when to try again. A collector first claims a try, then posts, then notes how it went.

use std::time::Duration;

use super::event::{Event, SECOND_NS};
use super::ledger::{AlertLedger, Delivery, Entry};
use crate::query::DAY_NS;

/// Longer than a try can take. If its collector dies, the message is tried again after this.
const CLAIM_NS: u64 = 45 * SECOND_NS;
const FIRST_BACKOFF: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(600);
/// A longer `Retry-After` is taken for a mistake.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(86_400);
/// It outlasts a long weekend.
const GIVE_UP_AFTER_NS: u64 = 4 * DAY_NS;

/// How a try went.
pub enum Attempt {
    Sent,
    /// There is nothing left to tell.
    Withdrawn,
    Failed {
        reason: String,
        retry_after: Option<Duration>,
    },
}

impl AlertLedger {
    /// The message to try now. Those with the fewest tries go first, so one that is always refused blocks no other.
    pub fn due(&self, now_ns: u64) -> Option<&Entry> {
        let waiting = self.entries.iter().filter(|entry| entry.delivery == Delivery::Waiting);
        waiting.min_by_key(|entry| entry.tries).filter(|_| now_ns >= self.next_try_ns)
    }

    /// Whether this collector may post the event's message. It may ask again with the same `claim`.
    pub fn claim(&mut self, event: &Event, claim: u64, now_ns: u64) -> bool {
        if self.due(now_ns).is_some_and(|entry| entry.event == *event) {
            self.claim = Some(claim);
            self.next_try_ns = now_ns + CLAIM_NS;
        }
        self.claim == Some(claim)
    }

    pub fn note_attempt(&mut self, event: &Event, claim: u64, attempt: &Attempt, now_ns: u64) {
        let is_open = |entry: &&mut Entry| entry.event == *event && entry.delivery == Delivery::Waiting;
        let Some(entry) = self.entries.iter_mut().find(is_open) else { return };
        let holds_claim = self.claim == Some(claim);
        let mut wait = Duration::ZERO;
        match attempt {
            Attempt::Sent => {
                entry.tries += 1;
                entry.delivery = Delivery::Sent;
                entry.sent_ns = Some(now_ns);
                entry.last_failure = None;
                self.failures_in_a_row = 0;
            }
            Attempt::Withdrawn => entry.delivery = Delivery::Withdrawn,
            Attempt::Failed { .. } if !holds_claim => {}
            Attempt::Failed { reason, retry_after } => {
                entry.tries += 1;
                entry.last_failure = Some(reason.clone());
                if entry.noted_ns + GIVE_UP_AFTER_NS <= now_ns {
                    entry.delivery = Delivery::GivenUp;
                }
                let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(self.failures_in_a_row));
                wait =
                    backoff.min(LONGEST_BACKOFF).max(retry_after.unwrap_or_default().min(LONGEST_ASKED_WAIT));
                self.failures_in_a_row += 1;
            }
        }
        if holds_claim {
            self.claim = None;
            self.next_try_ns = now_ns + wait.as_nanos() as u64;
        }
    }
}
