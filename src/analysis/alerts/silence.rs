//! The event of `silence`: an agent has stopped sending runs.

use std::time::Duration;

use super::event::{Event, Facts, SECOND_NS, agent_topic};
use super::runs::AgentRuns;

const SHORTEST_SILENCE_NS: u64 = 15 * 60 * SECOND_NS;
/// An agent's usual pauses are known once it has this many runs, over this many times its longest allowed pause.
const RUNS_TO_KNOW_PAUSES: usize = 30;
const PAUSES_TO_KNOW_PAUSES: u64 = 3;

/// Without a `window`, the agent's own pauses set the limit.
pub fn silence(agent: &AgentRuns, window: Option<Duration>, now_ns: u64) -> Option<Event> {
    let limit_ns = match window {
        Some(window) => window.as_nanos() as u64,
        None => unusual_pause_ns(agent)?,
    };
    let settled_ns = agent.last_seen_ns.saturating_add(limit_ns);
    (settled_ns <= now_ns).then(|| Event {
        topic: agent_topic(&agent.agent),
        began_ns: agent.last_seen_ns,
        settled_ns,
        facts: Facts::Silence,
    })
}

/// Twice the second longest pause. Nights and weekends recur, and so count as usual; one past outage does not.
fn unusual_pause_ns(agent: &AgentRuns) -> Option<u64> {
    if agent.runs.len() < RUNS_TO_KNOW_PAUSES {
        return None;
    }
    let mut pauses: Vec<u64> = agent.runs.windows(2).map(|pair| pair[1].end_ns - pair[0].end_ns).collect();
    let watched_ns: u64 = pauses.iter().sum();
    let (_, second_longest, _) = pauses.select_nth_unstable_by(1, |a, b| b.cmp(a));
    let limit_ns = (*second_longest * 2).max(SHORTEST_SILENCE_NS);
    (watched_ns >= limit_ns * PAUSES_TO_KNOW_PAUSES).then_some(limit_ns)
}
