use std::time::Duration;

use super::event::{HOUR_NS, SECOND_NS};
use super::ledger::AlertLedger;
use super::runs::{Measure, Run, ToolRun};
use super::*;
use crate::config::{Margins, ShareLimit};
use crate::query::{DAY_NS, parse_query};
use crate::tables::metric::{Direction, Scale};
use crate::text::Name;

const NOW_NS: u64 = 100 * DAY_NS;

fn event(topic: &str, settled_ns: u64) -> Event {
    Event { topic: topic.into(), began_ns: settled_ns - 1, settled_ns, facts: Facts::Silence }
}

fn deliveries(ledger: &AlertLedger) -> Vec<Delivery> {
    ledger.entries.iter().map(|entry| entry.delivery).collect()
}

/// Its first look was a week ago.
fn watching() -> AlertLedger {
    let mut ledger = AlertLedger::default();
    ledger.note(Vec::new(), NOW_NS - 7 * DAY_NS, NOW_NS - 7 * DAY_NS);
    ledger
}

fn runs_ending_at(times_ns: impl Iterator<Item = u64>) -> AgentRuns {
    let runs: Vec<Run> = times_ns.map(|end_ns| Run { end_ns, ..Run::default() }).collect();
    AgentRuns { last_seen_ns: runs[runs.len() - 1].end_ns, runs, ..AgentRuns::default() }
}

#[test]
fn many_events_at_once_are_counted_in_the_fifth_message() {
    let mut ledger = watching();
    ledger.note(
        (0..3000).map(|topic| event(&topic.to_string(), NOW_NS - 5000 + topic)).collect(),
        NOW_NS,
        NOW_NS,
    );
    let noted = ledger.clone();
    let waiting = ledger.entries.iter().filter(|entry| entry.delivery == Delivery::Waiting);
    assert_eq!(waiting.map(|entry| entry.other_events).collect::<Vec<_>>(), [0, 0, 0, 0, 2995]);

    // Most did not fit into the ledger, and are no news all the same.
    ledger.note(
        (0..3000).map(|topic| event(&topic.to_string(), NOW_NS - 5000 + topic)).collect(),
        NOW_NS,
        NOW_NS + 1,
    );
    assert_eq!((ledger.entries.len(), &ledger), (1000, &noted));
}

#[test]
fn waits_double_up_to_ten_minutes_until_the_message_is_given_up() {
    let mut ledger = watching();
    let event = event("a", NOW_NS);
    ledger.note(vec![event.clone()], NOW_NS, NOW_NS);
    let (mut now_ns, mut waits_s) = (NOW_NS, Vec::new());
    while ledger.due(now_ns).is_some() {
        assert!(ledger.claim(&event, 1, now_ns) && !ledger.claim(&event, 2, now_ns));
        let retry_after = waits_s.is_empty().then_some(Duration::from_secs(90));
        ledger.note_attempt(&event, 1, &Attempt::Failed { reason: "busy".into(), retry_after }, now_ns);
        waits_s.push((ledger.next_try_ns - now_ns) / SECOND_NS);
        assert!(ledger.due(ledger.next_try_ns - 1).is_none());
        now_ns = ledger.next_try_ns;
    }
    assert_eq!(waits_s[..11], [90, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600]);
    assert_eq!(((now_ns - NOW_NS) / DAY_NS, deliveries(&ledger)), (4, vec![Delivery::GivenUp]));
}

#[test]
fn the_claim_of_a_collector_that_died_runs_out() {
    let mut ledger = watching();
    ledger.note(vec![event("a", NOW_NS)], NOW_NS, NOW_NS);
    assert!(ledger.claim(&event("a", NOW_NS), 1, NOW_NS));
    assert!(ledger.claim(&event("a", NOW_NS), 2, NOW_NS + 60 * SECOND_NS));
}

#[test]
fn a_share_that_wavers_or_goes_unseen_is_one_event() {
    let query = parse_query("passed:false").unwrap().unwrap();
    let limit = ShareLimit { query, above: 0.3, window: Duration::from_secs(3 * 3600), min_runs: 10 };
    let events_after = |hourly: &[(u64, u64)]| {
        let mut ledger = AlertLedger::default();
        for (hour, &(runs, eligible_runs)) in (0..).zip(hourly) {
            ledger.note_share(Count { runs, eligible_runs }, &limit, 0, NOW_NS + hour * HOUR_NS);
        }
        ledger.entries.len()
    };
    assert_eq!(events_after(&[(1, 1), (3, 3), (30, 100)]), 0);
    assert_eq!(events_after(&[(4, 4), (29, 100), (31, 100), (29, 100), (31, 100)]), 1);
    assert_eq!(events_after(&[(4, 4), (0, 0), (0, 0), (0, 0), (0, 0), (4, 4)]), 1);
    assert_eq!(events_after(&[(4, 4), (10, 100), (31, 100)]), 2);
    assert_eq!(events_after(&[(4, 4), (29, 100), (29, 100), (29, 100), (29, 100), (31, 100)]), 2);
}

#[test]
fn nights_are_no_silence_for_an_agent_that_sleeps() {
    let minutes = || (0..7 * 24 * 60).map(|minute| minute * 60 * SECOND_NS);
    let is_silent_after =
        |agent: &AgentRuns, hours| silence(agent, None, agent.last_seen_ns + hours * HOUR_NS).is_some();
    let by_day = runs_ending_at(minutes().filter(|time_ns| time_ns % DAY_NS < 12 * HOUR_NS));
    assert!(!is_silent_after(&by_day, 13) && is_silent_after(&by_day, 25));
    let with_one_outage = runs_ending_at(minutes().filter(|time_ns| time_ns / DAY_NS != 3));
    assert!(is_silent_after(&with_one_outage, 1));
    let tried_once = runs_ending_at(minutes().take(35));
    assert!(!is_silent_after(&tried_once, 100));
}

#[test]
fn one_conversation_that_keeps_failing_is_no_regression() {
    let events_with = |unit_of: fn(u64) -> u64| {
        let call = |run: u64| ToolRun {
            start_ns: run,
            end_ns: run,
            unit: unit_of(run),
            failure: (run >= 500).then(Name::default),
        };
        let agent = AgentRuns {
            tools: [("get".into(), (0..520).map(call).collect())].into(),
            ..AgentRuns::default()
        };
        regressions(&[&agent]).len()
    };
    assert_eq!((events_with(|run| run), events_with(|run| run.min(500))), (1, 0));
}

#[test]
fn a_rare_tool_keeps_its_baseline_when_a_look_no_longer_reaches_it() {
    let mut earlier = EarlierToolRuns::default();
    let mut events_in = |runs: std::ops::Range<u64>| {
        let call = |run: u64| ToolRun {
            start_ns: run,
            end_ns: run,
            unit: run,
            failure: (run >= 50).then(Name::default),
        };
        let tools = [("get".into(), runs.clone().map(call).collect())].into();
        let mut agents = [AgentRuns { tools, ..AgentRuns::default() }];
        earlier.extend(&mut agents, runs.start, 0);
        regressions(&[&agents[0]]).len()
    };
    assert_eq!([0..50, 49..52, 52..56].map(&mut events_in), [0, 0, 1]);
}

#[test]
fn an_outage_under_both_versions_is_not_blamed_on_the_canary() {
    let is_blamed = |fails: fn(usize) -> bool| {
        let run = |row: usize| {
            let version = if row >= 1000 && row.is_multiple_of(2) { "v2" } else { "v1" }.into();
            Run { end_ns: row as u64, unit: row as u64, version, row }
        };
        let agent = AgentRuns { runs: (0..1200).map(run).collect(), ..AgentRuns::default() };
        let values = (0..1200).map(|row| Some(f64::from(!fails(row)))).collect();
        let passed =
            Measure { name: "pass_rate".into(), scale: Scale::Rate, better: Direction::Higher, values };
        !worse_versions(&agent, &[passed], |version| u64::from(version == "v2"), Margins::default(), 0)
            .is_empty()
    };
    assert!(!is_blamed(|row| row >= 1000));
    assert!(is_blamed(|row| row >= 1000 && row.is_multiple_of(2)));
}
