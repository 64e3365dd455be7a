//! Made-up runs whose truth is known.

use foldhash::HashMap;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::known_runs::link_units;
use super::logistic::{Example, Weights};
use super::task_runs::differences;
use super::*;
use crate::detect::Kind;
use crate::dialect::Digest;
use crate::run::RunState;
use crate::stats::auc;
use crate::tables::{Behaviour, Call, Reply};

const TOOLS: [&str; 6] = ["find", "read", "list", "count", "check", "note"];
const WORDS: [&str; 10] = ["your", "order", "is", "on", "its", "way", "thanks", "for", "waiting", "today"];

struct Store {
    random: ChaCha8Rng,
    runs: Vec<KnownRun>,
    behaviours: HashMap<u64, Behaviour>,
}

fn calling(tools: &[&str]) -> Behaviour {
    let call = |tool: &&str| Call { tool: (*tool).into(), ..Call::default() };
    Behaviour { calls: tools.iter().map(call).collect(), shows_all_calls: true, ..Behaviour::default() }
}

impl Store {
    fn new(seed: u64) -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(seed), runs: Vec::new(), behaviours: HashMap::default() }
    }

    fn chance(&mut self, share: f64) -> bool {
        self.random.random_bool(share)
    }

    /// A run with random calls and words, and then a call of `last_tool`.
    fn add(
        &mut self,
        agent: &str,
        task: usize,
        last_tool: Option<&str>,
        failed: Option<bool>,
    ) -> &mut KnownRun {
        let length = self.random.random_range(1..4);
        let tools = TOOLS.choose_multiple(&mut self.random, length).copied().chain(last_tool);
        let mut behaviour = calling(&Vec::from_iter(tools));
        let words = Vec::from_iter(WORDS.choose_multiple(&mut self.random, 4).copied());
        behaviour.last_reply = Some(Reply::of(&words.join(" ")));
        let key = self.random.random();
        self.behaviours.insert(key, behaviour);
        self.runs.push_mut(KnownRun {
            key,
            agent: agent.into(),
            task_id: Some(format!("{agent} {task}").into()),
            passed: failed.map(|failed| !failed),
            ..KnownRun::default()
        })
    }

    /// Each run is its own task. Nine in ten of those that call `tool` fail, and one in ten of the others.
    fn add_failing_with(&mut self, agent: &str, runs: usize, tool: &str) {
        for task in 0..runs {
            let calls_it = self.chance(0.4);
            let failed = calls_it != self.chance(0.1);
            self.add(agent, task, calls_it.then_some(tool), Some(failed));
        }
    }

    fn add_noise(&mut self, agent: &str, runs: usize, failing: f64) {
        for task in 0..runs {
            let failed = self.chance(failing);
            self.add(agent, task, Some(agent), Some(failed));
        }
    }

    fn learned<T>(&mut self, read: impl FnOnce(&Risks) -> T) -> T {
        link_units(&mut self.runs);
        let all = Vec::from_iter(0..self.runs.len());
        read(&Risks::learn(&Plan::new(&self.runs, &all), &self.behaviours).unwrap())
    }

    fn risks(&mut self) -> Vec<Option<f64>> {
        let runs = self.runs.len();
        self.learned(|risks| (0..runs).map(|run| risks.risk(run)).collect())
    }

    fn has_risks(&mut self) -> bool {
        self.risks().iter().any(Option::is_some)
    }
}

/// Whole tasks fail or pass by a toss, and each has a tool of its own, which folds by run would learn by heart.
fn noise_by_task(seed: u64, tasks: usize, trials: usize) -> Store {
    let mut store = Store::new(seed);
    for task in 0..tasks {
        let failed = store.chance(0.4);
        for _ in 0..trials {
            store.add("a", task, Some(&format!("tool {task}")), Some(failed));
        }
    }
    store
}

/// Runs with a hit fail more often, and nothing else matters.
fn explained_by_a_hit(seed: u64, runs: usize) -> Store {
    let mut store = Store::new(seed);
    for task in 0..runs {
        let has_hit = store.chance(0.3);
        let failed = has_hit != store.chance(0.15);
        let run = store.add("a", task, None, Some(failed));
        if has_hit {
            run.hits.insert(Kind(0));
            run.failure_kinds = 1;
        }
    }
    store
}

fn explained_by_a_tool(seed: u64, runs: usize) -> Store {
    let mut store = Store::new(seed);
    store.add_failing_with("a", runs, "guess");
    store
}

fn stores_with_risks(stores: u64, make: impl Fn(u64) -> Store) -> usize {
    (0..stores).filter(|seed| make(*seed).has_risks()).count()
}

#[test]
fn noise_and_what_the_hits_explain_give_no_risk_and_a_small_signal_does() {
    assert!(stores_with_risks(15, |seed| noise_by_task(seed, 30, 3)) <= 1);
    assert!(stores_with_risks(15, |seed| explained_by_a_hit(seed, 80)) <= 1);
    assert!(stores_with_risks(15, |seed| explained_by_a_tool(seed, 80)) >= 14);
}

#[test]
#[ignore = "takes a minute; docs/risk.md gives its figures"]
fn how_often_a_risk_is_given_in_many_simulated_stores() {
    const STORES: u64 = 300;
    let check = |title: &str, allowed: std::ops::RangeInclusive<usize>, make: &dyn Fn(u64) -> Store| {
        let with_risks = stores_with_risks(STORES, make);
        println!("{title}: {with_risks} of {STORES}");
        assert!(allowed.contains(&with_risks));
    };
    check("noise, 40 runs", 0..=6, &|seed| noise_by_task(seed, 40, 1));
    check("noise, 150 runs", 0..=6, &|seed| noise_by_task(seed, 150, 1));
    check("noise, 30 tasks of 5 runs", 0..=6, &|seed| noise_by_task(seed, 30, 5));
    check("noise, 12 tasks of 20 runs", 0..=9, &|seed| noise_by_task(seed, 12, 20));
    check("a hit, 150 runs", 0..=24, &|seed| explained_by_a_hit(seed, 150));
    check("a tool, 40 runs", 150..=300, &|seed| explained_by_a_tool(seed, 40));
    check("a tool, 80 runs", 285..=300, &|seed| explained_by_a_tool(seed, 80));
}

#[test]
fn the_outcomes_of_a_task_do_not_move_the_risks_of_its_own_runs() {
    let mut store = explained_by_a_tool(1, 100);
    for _ in 0..4 {
        store.add("a", 1_000, Some("guess"), Some(true));
    }
    let before = store.risks();
    store.runs[100..].iter_mut().for_each(|run| run.passed = Some(true));
    let after = store.risks();
    assert!(before[100].is_some() && before[100..] == after[100..] && before[..100] != after[..100]);
}

#[test]
fn the_stated_auc_is_that_of_the_risks() {
    let mut store = explained_by_a_tool(2, 120);
    let Standing::Validated(stated) = store.learned(|risks| risks.assessments[0].standing) else { panic!() };
    let risks = store.risks().into_iter().flatten();
    let cases = Vec::from_iter(risks.zip(store.runs.iter().map(|run| run.passed == Some(false))));
    assert!(
        (auc(&cases) - stated.auc).abs() < 1e-9 && stated.auc > 0.8 && !stated.mostly_tells_agents_apart(),
        "{stated:?}"
    );
}

#[test]
fn a_task_and_a_conversation_link_their_runs_into_one_unit() {
    let mut store = Store::new(1);
    for (task, conversation) in [(0, None), (1, Some(7)), (2, Some(8)), (0, Some(7)), (1, None)] {
        store.add("a", task, None, None).conversation_key = conversation;
    }
    link_units(&mut store.runs);
    let is_with_first = store.runs.iter().map(|run| run.unit == store.runs[0].key);
    assert_eq!(Vec::from_iter(is_with_first), [true, true, false, true, true]);
}

#[test]
fn an_agent_gets_no_risk_from_what_holds_only_for_another() {
    let mut store = explained_by_a_tool(3, 120);
    store.add_noise("noisy", 120, 0.5);
    store.add("ungraded", 0, Some("guess"), None);
    let risks = store.risks();
    assert!(risks[..120].iter().all(Option::is_some) && risks[120..].iter().all(Option::is_none));
}

#[test]
fn a_model_that_only_tells_agents_apart_is_known_as_such() {
    let mut store = Store::new(4);
    store.add_noise("good", 190, 0.2);
    store.add_noise("bad", 190, 0.8);
    let Standing::Validated(stated) = store.learned(|risks| risks.assessments[0].standing) else { panic!() };
    assert!(stated.auc > 0.75 && stated.mostly_tells_agents_apart(), "{stated:?}");
}

#[test]
fn agents_with_too_few_outcomes_alone_learn_together() {
    let mut store = Store::new(5);
    for agent in ["a", "b", "c", "d", "e", "f"] {
        store.add_failing_with(agent, 15, "guess");
    }
    assert!(store.risks().iter().all(Option::is_some));
}

#[test]
fn with_too_few_outcomes_no_run_is_read() {
    for mut store in [explained_by_a_tool(1, 19), noise_by_task(1, 6, 20)] {
        link_units(&mut store.runs);
        assert!(Plan::new(&store.runs, &[0, 1]).runs_to_read().is_empty());
    }
}

#[test]
fn an_open_run_has_no_risk() {
    let mut store = explained_by_a_tool(1, 100);
    store.add("a", 0, Some("guess"), None).state = RunState::Open { until_s: 0 };
    assert!(matches!(store.risks()[99..], [Some(_), None]));
}

#[test]
fn a_sample_keeps_rare_failures_and_the_risks_keep_the_true_rate() {
    let mut store = Store::new(6);
    for task in 0..10_200 {
        let failed = task % 51 == 0;
        let calls_it = store.chance(if failed { 0.8 } else { 0.2 });
        let key = store.add("a", task, None, Some(failed)).key;
        store.behaviours.insert(key, calling(if calls_it { &["guess"] } else { &[] }));
    }
    let (outcomes, sum) = store.learned(|risks| {
        (risks.assessments[0].outcomes, (0..10_200).filter_map(|run| risks.risk(run)).sum::<f64>())
    });
    assert_eq!((outcomes.failed, outcomes.passed), (200, 5_000));
    assert!((180.0..220.0).contains(&sum), "{sum}");
}

#[test]
fn a_call_that_was_left_out_is_a_reason_only_where_the_traces_show_all_calls() {
    let mut store = Store::new(7);
    for task in 0..100 {
        store.add("a", task, (task % 3 > 0).then_some("verify"), Some(task % 3 == 0));
    }
    store.behaviours.get_mut(&store.runs[3].key).unwrap().shows_all_calls = false;
    let lacks_it =
        |risks: &Risks, run| risks.risk_with_reasons(run).unwrap().1.contains(&Reason::NeverCalled("verify"));
    assert_eq!(store.learned(|risks| [0, 1, 3].map(|run| lacks_it(risks, run))), [true, false, false]);
}

#[test]
fn a_run_is_compared_with_the_other_runs_that_show_as_much() {
    let mut runs = [["find", "refund"], ["find", "refund"], ["find", "cancel"]].map(|tools| calling(&tools));
    for (run, digest) in runs.iter_mut().zip([1, 2]) {
        run.calls[0].arguments = Some(Digest(0));
        run.calls[1].arguments = Some(Digest(digest));
    }
    let found = differences(&Vec::from_iter(&runs));
    let of = |run: usize, comparison| {
        let difference = found[run].iter().find(|difference| difference.comparison == comparison)?;
        Some((difference.differing_runs, difference.other_runs, difference.tool))
    };
    assert_eq!(of(2, Comparison::Whole(View::Tools)), Some((2, 2, None)));
    assert_eq!(of(2, Comparison::Extra(View::Tools)), Some((2, 2, Some("cancel"))));
    assert_eq!(of(2, Comparison::Missing(View::Tools)), Some((2, 2, Some("refund"))));
    assert_eq!(of(2, Comparison::Split(View::Tools)), None);
    assert_eq!(of(0, Comparison::Split(View::Tools)), Some((1, 2, None)));
    assert_eq!(of(0, Comparison::Extra(View::Calls)), Some((1, 1, Some("refund"))));
    assert_eq!(of(2, Comparison::Whole(View::Calls)), None);
}

#[test]
fn the_weights_are_those_of_scikit_learn() {
    let rows: [(&[(u32, f32)], bool); 6] = [
        (&[(0, 1.0)], true),
        (&[(0, 1.0), (1, 0.5)], true),
        (&[(0, 1.0), (1, 1.0)], false),
        (&[(1, 1.0)], false),
        (&[], false),
        (&[], true),
    ];
    let example = |(unit, (row, failed)): (u64, (&[_], bool))| Example { row: row.to_vec(), failed, unit };
    let examples = Vec::from_iter((0..).zip(rows).map(example));
    let weights = Weights::fit(&Vec::from_iter(&examples), &[1.0, 1.0]).unwrap();
    // LogisticRegression(C=1), which leaves the intercept wholly free.
    let found = [weights.of_columns[0], weights.of_columns[1], weights.intercept];
    for (found, expected) in found.into_iter().zip([0.393, -0.597, 0.051]) {
        assert!((found - expected).abs() < 0.005, "{found} is not {expected}");
    }
}
