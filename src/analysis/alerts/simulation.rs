//! Seeded traffic through the code that decides, from the runs to the ledger. `docs/alerts.md` quotes the long tests.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::event::HOUR_NS;
use super::findings::regressions;
use super::ledger::{AlertLedger, Delivery};
use super::runs::{AgentRuns, FindingRuns, Measure, Run, ToolRun};
use super::versions::worse_versions;
use crate::config::{LONGEST_WINDOW, Margins};
use crate::query::DAY_NS;
use crate::tables::metric::{Direction, Scale};
use crate::text::Name;

const RUNS_PER_DAY: usize = 1000;
const RUN_EVERY_NS: u64 = DAY_NS / RUNS_PER_DAY as u64;
/// Every fourth is a tool's error, and so is watched twice: among all runs, and among those that call the tool.
const STEADY_RATES: [f64; 20] = [
    0.0002, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.01, 0.02, 0.02, 0.03, 0.05, 0.05, 0.08, 0.1, 0.12,
    0.15, 0.2, 0.25, 0.3,
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Chats {
    SingleRuns,
    /// Three runs on average, each with its own luck.
    Conversations,
    /// The same, but after a hit, each further run of the conversation has it too, four times in five.
    RepeatingConversations,
}

const ALL_CHATS: [Chats; 3] = [Chats::SingleRuns, Chats::Conversations, Chats::RepeatingConversations];

struct Traffic {
    random: ChaCha8Rng,
    chats: Chats,
    unit: u64,
    runs: Vec<Run>,
    faults: Vec<Fault>,
}

#[derive(Clone, Default)]
struct Fault {
    rate: f64,
    /// For a tool's error: the tool is called in one run of so many.
    called_every: Option<usize>,
    hits: Vec<usize>,
}

impl Traffic {
    fn new(seed: u64, chats: Chats, faults: Vec<Fault>) -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(seed), chats, unit: 0, runs: Vec::new(), faults }
    }

    fn add_runs(&mut self, runs: usize) {
        for _ in 0..runs {
            let position = self.runs.len();
            self.unit += u64::from(self.chats == Chats::SingleRuns || self.random.random_bool(1.0 / 3.0));
            self.runs.push(Run {
                end_ns: (position as u64 + 1) * RUN_EVERY_NS,
                unit: self.unit,
                ..Run::default()
            });
            for fault in self
                .faults
                .iter_mut()
                .filter(|fault| position.is_multiple_of(fault.called_every.unwrap_or(1)))
            {
                let repeats = self.chats == Chats::RepeatingConversations
                    && fault.hits.last().is_some_and(|last| self.runs[*last].unit == self.unit);
                if self.random.random_bool(if repeats { fault.rate.max(0.8) } else { fault.rate }) {
                    fault.hits.push(position);
                }
            }
        }
    }

    /// What a look would read now.
    fn recent(&self) -> AgentRuns {
        let first =
            self.runs.len().saturating_sub((LONGEST_WINDOW.as_nanos() as u64 / RUN_EVERY_NS) as usize);
        let mut agent = AgentRuns { runs: self.runs[first..].to_vec(), ..AgentRuns::default() };
        agent.eligible.insert(Name::default(), (0..agent.runs.len()).collect());
        for (number, fault) in self.faults.iter().enumerate() {
            let name = Name::from(number.to_string());
            if let Some(every) = fault.called_every {
                let call = |position: usize| {
                    let Run { end_ns, unit, .. } = self.runs[position];
                    let failure = fault.hits.binary_search(&position).ok().map(|_| name.clone());
                    ToolRun { start_ns: end_ns, end_ns, unit, failure }
                };
                let calls = (first.next_multiple_of(every)..self.runs.len()).step_by(every);
                agent.tools.insert(name.clone(), calls.map(call).collect());
            }
            let as_cause = fault.hits.iter().filter_map(|position| position.checked_sub(first)).collect();
            let tool = fault.called_every.map(|_| name.clone());
            agent.findings.insert(name, FindingRuns { as_cause, tool, ..FindingRuns::default() });
        }
        agent
    }

    /// Gives the number of messages, and counts them as sent.
    fn look(&self, ledger: &mut AlertLedger) -> usize {
        let now_ns = self.runs.len() as u64 * RUN_EVERY_NS + 1;
        ledger.note(regressions(&[&self.recent()]), now_ns, now_ns);
        let waiting = ledger.entries.iter_mut().filter(|entry| entry.delivery == Delivery::Waiting);
        waiting.map(|entry| entry.delivery = Delivery::Sent).count()
    }
}

fn fault(rate: f64, called_every: Option<usize>) -> Fault {
    Fault { rate, called_every, hits: Vec::new() }
}

/// Each store starts empty, and runs for `days`. A look judges every run since the last, so seldom looking hides nothing.
fn false_alerts(chats: Chats, stores: u64, days: usize, looks_per_day: usize) -> usize {
    let steady = |(number, rate): (usize, &f64)| fault(*rate, (number % 4 == 3).then_some(1));
    let mut alerts = 0;
    for seed in 0..stores {
        let mut traffic = Traffic::new(seed, chats, STEADY_RATES.iter().enumerate().map(steady).collect());
        let mut ledger = AlertLedger::default();
        for _ in 0..=days * looks_per_day {
            alerts += traffic.look(&mut ledger);
            traffic.add_runs(RUNS_PER_DAY / looks_per_day);
        }
    }
    alerts
}

/// In how many of `tries` a fault that jumps to `new_rate` gives a message within so many runs.
fn caught(chats: Chats, usual: &Fault, history_days: usize, new_rate: f64, runs: usize, tries: u64) -> usize {
    let is_caught = |seed: &u64| {
        let mut traffic = Traffic::new(*seed, chats, vec![usual.clone()]);
        let mut ledger = AlertLedger::default();
        traffic.add_runs(history_days * RUNS_PER_DAY);
        traffic.look(&mut ledger);
        traffic.faults[0].rate = new_rate;
        let mut steps = (0..runs).step_by(RUNS_PER_DAY).map(|done| (runs - done).min(RUNS_PER_DAY));
        steps.any(|step| {
            traffic.add_runs(step);
            traffic.look(&mut ledger) > 0
        })
    };
    (0..tries).filter(is_caught).count()
}

/// How many messages a rise from 2% to 10% gives, if it lasts until it is the only rate that a look reads.
fn messages_of_a_lasting_rise(seed: u64, called_every: Option<usize>) -> usize {
    let mut traffic = Traffic::new(seed, Chats::SingleRuns, vec![fault(0.02, called_every)]);
    let mut ledger = AlertLedger::default();
    traffic.add_runs(7 * RUNS_PER_DAY);
    traffic.look(&mut ledger);
    traffic.faults[0].rate = 0.1;
    let after_a_day = |_| {
        traffic.add_runs(RUNS_PER_DAY);
        traffic.look(&mut ledger)
    };
    (0..30).map(after_a_day).sum()
}

/// In how many of `tries` v2 is called worse, looking after every `step` of its runs. Costs are log-normal, and each
/// conversation has its own scale. v2 costs `cost_factor` times as much as v1, and both fail one run in ten.
fn called_worse(cost_factor: f64, canary_share: f64, runs: usize, step: usize, tries: u64) -> usize {
    let is_called_worse = |seed: &u64| {
        let mut random = ChaCha8Rng::seed_from_u64(*seed);
        let measure =
            |name: &str, scale, better| Measure { name: name.into(), scale, better, values: Vec::new() };
        let mut measures = [
            measure("cost", Scale::Money, Direction::Lower),
            measure("pass_rate", Scale::Rate, Direction::Higher),
        ];
        let mut agent = AgentRuns::default();
        let mut runs_of_v2 = 0;
        for unit in 0.. {
            let is_v2 = unit >= 100 && random.random_bool(canary_share);
            let normal: f64 = (0..12).map(|_| random.random::<f64>() - 0.5).sum();
            let passed = random.random_bool(0.9);
            for _ in 0..random.random_range(1..=3) {
                let (row, version) = (agent.runs.len(), if is_v2 { "v2" } else { "v1" }.into());
                agent.runs.push(Run { end_ns: row as u64, unit, version, row });
                measures[0].values.push(Some(normal.exp() * if is_v2 { cost_factor } else { 1.0 }));
                measures[1].values.push(Some(f64::from(passed)));
                runs_of_v2 += usize::from(is_v2);
                // Without margins, equal versions are as near to worse as they can be.
                let margins = Margins { rate_margin: 0.0, mean_margin: 0.0 };
                let began_ns = |version: &Name| u64::from(version == "v2");
                if is_v2
                    && runs_of_v2.is_multiple_of(step)
                    && !worse_versions(&agent, &measures, began_ns, margins, HOUR_NS).is_empty()
                {
                    return true;
                }
                if runs_of_v2 == runs {
                    return false;
                }
            }
        }
        unreachable!()
    };
    (0..tries).filter(is_called_worse).count()
}

#[test]
fn steady_findings_give_under_one_false_alert_a_month() {
    let alerts: usize = ALL_CHATS.iter().map(|chats| false_alerts(*chats, 2, 15, 1)).sum();
    assert!(alerts < 3, "{alerts} in three months");
}

#[test]
fn a_rise_from_2_to_10_percent_is_caught_within_300_runs() {
    let caught = caught(Chats::SingleRuns, &fault(0.02, None), 7, 0.1, 300, 200);
    assert!(caught >= 180, "{caught} of 200");
}

#[test]
fn a_tool_that_fails_every_call_is_caught_within_10_calls() {
    for (usual_rate, every) in [(0.0, 1), (0.02, 1), (0.25, 1), (0.0, 1000), (0.02, 200)] {
        let caught = caught(Chats::SingleRuns, &fault(usual_rate, Some(every)), 14, 1.0, 10 * every, 5);
        assert_eq!(caught, 5, "at {usual_rate}, in one run of {every}");
    }
}

#[test]
fn a_lasting_rise_is_one_message() {
    assert_eq!([None, Some(1)].map(|called_every| messages_of_a_lasting_rise(0, called_every)), [1, 1]);
}

#[test]
fn only_a_worse_version_is_called_worse() {
    assert_eq!(called_worse(1.0, 0.5, 400, 10, 30), 0);
    assert_eq!(called_worse(13.0, 0.5, 200, 10, 30), 30);
}

#[test]
#[ignore = "takes minutes even with --release"]
fn long_simulation_of_regressions() {
    for chats in ALL_CHATS {
        let alerts = false_alerts(chats, 50, 60, 1);
        println!("{chats:?}: {alerts} false alerts in 100 months");
        assert!(alerts < 100);
        for history_days in [1, 7] {
            let caught = caught(chats, &fault(0.02, None), history_days, 0.1, 300, 1000);
            println!("{chats:?}: 2% to 10% after {history_days} days, within 300 runs: {caught} of 1000");
            assert!(caught >= 900 || history_days == 1);
        }
    }
    for (usual_rate, every) in
        [(0.0, 1), (0.02, 1), (0.1, 1), (0.3, 1), (0.0, 200), (0.1, 200), (0.0, 1000), (0.1, 1000)]
    {
        let within =
            |calls| caught(Chats::SingleRuns, &fault(usual_rate, Some(every)), 28, 1.0, calls * every, 100);
        let (in_5, in_10) = (within(5), within(10));
        println!(
            "a tool at {usual_rate} in one run of {every}: {in_5} of 100 within 5 calls, {in_10} within 10"
        );
        assert!(in_10 >= 90);
    }
    let repeated = (0..100).filter(|seed| messages_of_a_lasting_rise(*seed, Some(1)) != 1).count();
    println!("a rise that lasts 30 days: {repeated} of 100 gave other than one message");
    // The raised rate has its own false alerts.
    assert!(repeated <= 10);
}

#[test]
#[ignore = "takes minutes even with --release"]
fn long_simulation_of_versions() {
    for canary_share in [0.1, 0.5, 1.0] {
        let wrongly = called_worse(1.0, canary_share, 1000, 5, 500);
        let rightly =
            [(13.0, 100), (2.0, 500)].map(|(factor, runs)| called_worse(factor, canary_share, runs, 5, 200));
        println!(
            "a share of {canary_share}: equal {wrongly} of 500; 13 times in 100 runs, twice in 500: {rightly:?} of 200"
        );
        assert!(wrongly <= 5);
    }
}
