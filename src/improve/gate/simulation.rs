//! How often the gate accepts an edit of an agent that varies. The runs are drawn at random, and all that judges them
//! is the gate's own code. docs/gate.md gives the method and the figures.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::sample::Sample;
use super::*;
use crate::config::{Config, Margins};
use crate::detect::{Detectors, Hit, Kind, Waste};
use crate::improve::exec::Execution;
use crate::improve::harness::GateRule;
use crate::tables::Summary;

const VISIBLE_TASKS: usize = 30;
const VISIBLE_MUST_PASS_TASKS: usize = 3;
/// What the user starts with, before the advice.
const FIRST_SIZES: Sizes = Sizes { tasks: 90, trials: 1 };
const FINDING: &str = "repeated-empty-retrieval";
const OWN_RULE: &str = "refund-without-lookup";

/// The chances of one execution.
#[derive(Clone, Copy)]
struct Version {
    fails: f64,
    /// On the quarter of the tasks that provoke it.
    shows_finding: f64,
    breaks_rule: f64,
    /// The chance of a task that it fails in every trial.
    loses_task: f64,
}

const BASELINE: Version = Version { fails: 0.1, shows_finding: 0.9, breaks_rule: 0.04, loses_task: 0.0 };
const GOOD: Version = Version { shows_finding: 0.0, ..BASELINE };
const FAILS_MORE: Version = Version { fails: 0.2, ..GOOD };
const LOSES_TASKS: Version = Version { loses_task: 1.0 / 9.0, ..GOOD };
const HARMFUL: Version = Version { breaks_rule: 0.29, ..GOOD };

struct World {
    random: ChaCha8Rng,
    detectors: Detectors,
    target: TargetFinding,
    rule: GateRule,
}

struct Drawn {
    executions: Vec<Execution>,
    runs: Vec<Summary>,
}

impl Drawn {
    /// With task ids that no held-out task has.
    fn into_visible(mut self) -> Self {
        for (execution, run) in self.executions.iter_mut().zip(&mut self.runs) {
            execution.task_id.insert_str(0, "visible-");
            run.totals.task_id = Some(execution.task_id.as_str().into());
        }
        self
    }

    fn sample(&self) -> Sample<'_> {
        Sample { executions: self.executions.iter().collect(), runs: self.runs.clone() }
    }
}

impl World {
    fn new(seed: u64) -> Self {
        let config: Config =
            toml::from_str(&format!("[[rule]]\nname = '{OWN_RULE}'\ntool = 'refund'")).unwrap();
        let target = TargetFinding {
            id: "id".into(),
            kind: FINDING.into(),
            agent: "agent".into(),
            subject: None,
            runs: 0,
            eligible_runs: 0,
            occurrences: 0,
            description: String::new(),
            suggested_edit: String::new(),
        };
        Self {
            random: ChaCha8Rng::seed_from_u64(seed),
            detectors: Detectors::new(&config).unwrap(),
            target,
            rule: toml::from_str("holdout = 'holdout.jsonl'").unwrap(),
        }
    }

    fn draw(&mut self, version: Version, sizes: Sizes, must_pass_tasks: usize) -> Drawn {
        let mut drawn = Drawn { executions: Vec::new(), runs: Vec::new() };
        for task in 0..sizes.tasks {
            let is_lost = self.random.random_bool(version.loses_task);
            for _ in 0..sizes.trials {
                let run = self.draw_run(version, task, is_lost);
                drawn.executions.push(Execution {
                    run_id: String::new(),
                    earlier_run_ids: Vec::new(),
                    task_id: task.to_string(),
                    held_out: false,
                    must_pass: task < must_pass_tasks,
                    harness_version: String::new(),
                    passed: run.totals.passed == Some(true),
                    duration_ms: 0.0,
                    error: None,
                    failure_reason: None,
                });
                drawn.runs.push(run);
            }
        }
        drawn
    }

    fn draw_run(&mut self, version: Version, task: usize, is_lost: bool) -> Summary {
        let random = &mut self.random;
        let mut run = Summary::default();
        let mut calls = random.random_range(1..=3);
        let chances = [
            (FINDING, 3, if task.is_multiple_of(4) { version.shows_finding } else { 0.0 }),
            (OWN_RULE, 1, version.breaks_rule),
            ("gave-up", 1, 0.05),
            ("unbacked-claim", 1, 0.02),
        ];
        for (name, occurrences, chance) in chances {
            if random.random_bool(chance) {
                let kind = self.detectors.kind_named(name).unwrap();
                let steps = (0..occurrences).collect();
                run.hits.push(Hit { kind, subject: None, steps, waste: Waste::default() });
                calls += occurrences - 1;
            }
        }
        run.eligible = (0..self.detectors.kinds().len()).map(Kind::at).collect();
        let totals = &mut run.totals;
        totals.task_id = Some(task.to_string().into());
        totals.passed = Some(!random.random_bool(version.fails) && !is_lost);
        totals.tool_calls = Some(calls);
        totals.llm_calls = Some(calls + 1);
        totals.input_tokens = Some(u64::from(calls + 1) * random.random_range(400..600));
        totals.output_tokens = Some(random.random_range(50..150));
        totals.duration_ms = Some(f64::from(calls + 1) * random.random_range(500.0..1500.0));
        totals.telemetry.has_agent_span = true;
        run
    }

    fn noise_of(&self, baseline: &Sample) -> Noise {
        let counter = OccurrenceCounter::new(&self.target, &self.detectors, &baseline.runs, &baseline.runs);
        Noise::of(baseline, &counter.unwrap())
    }

    /// What a first `improve` advises, once the baseline has run each visible task twice.
    fn advised_sizes(&mut self) -> Sizes {
        let twice = self.draw(BASELINE, Sizes { tasks: VISIBLE_TASKS, trials: 2 }, 0);
        FIRST_SIZES
            .advice(&self.noise_of(&twice.sample()), self.rule.max_pass_rate_drop)
            .unwrap_or(FIRST_SIZES)
    }

    /// Gives what stopped the edit: "visible", or the first condition that it did not meet.
    fn improve(&mut self, edit: Version, sizes: Sizes) -> Option<&'static str> {
        let visible = Sizes { tasks: VISIBLE_TASKS, ..sizes };
        let repeated = self.draw(BASELINE, Sizes { trials: sizes.trials.max(2), ..visible }, 0);
        let [before, after] = [BASELINE, edit]
            .map(|version| self.draw(version, visible, VISIBLE_MUST_PASS_TASKS).into_visible());
        let [old, new] = [BASELINE, edit].map(|version| self.draw(version, sizes, 0));
        let noise = self.noise_of(&if sizes.trials > 1 { before.sample() } else { repeated.sample() });
        let terms = GateTerms { target: &self.target, rule: &self.rule, detectors: &self.detectors, noise };
        if Assessment::of(&before.sample(), &after.sample(), terms).unwrap().objection.is_some() {
            return Some("visible");
        }
        let [held_out, visible] = [[old.sample(), new.sample()], [before.sample(), after.sample()]];
        let runs = HeldOutRuns::compare(terms, held_out, &visible, Margins::default()).unwrap();
        let conditions = judge_conditions(&runs, RulesEdition::Current).unwrap();
        conditions
            .iter()
            .find(|condition| condition.status != ConditionStatus::Met)
            .map(|condition| condition.name)
    }
}

/// How many of these many experiments accept the edit. Each has its own seed, and takes its own advice.
fn accepted(name: &str, edit: Version, experiments: u64) -> usize {
    let experiment = |seed| {
        let mut world = World::new(seed);
        let sizes = world.advised_sizes();
        (sizes.tasks, world.improve(edit, sizes))
    };
    let (mut tasks, stops): (Vec<usize>, Vec<_>) = (0..experiments).map(experiment).unzip();
    tasks.sort_unstable();
    let mut counts = std::collections::BTreeMap::<&str, usize>::new();
    for stop in &stops {
        *counts.entry(stop.unwrap_or("accepted")).or_default() += 1;
    }
    println!(
        "{name}, {experiments} times, with {} held-out tasks in the median: {counts:?}",
        tasks[tasks.len() / 2]
    );
    counts.get("accepted").copied().unwrap_or(0)
}

#[test]
fn with_the_advised_sizes_good_edits_pass_and_bad_ones_do_not() {
    // The least that four in five plausibly gives in so few tries. The long simulation checks the rate itself.
    assert!(accepted("good", GOOD, 20) >= 13);
    assert_eq!(accepted("fails more", FAILS_MORE, 3), 0);
    assert_eq!(accepted("harmful", HARMFUL, 1), 0);
}

#[test]
fn chance_seldom_turns_a_good_edit_away_on_the_visible_tasks() {
    let once = Sizes { tasks: VISIBLE_TASKS, trials: 1 };
    let is_turned_away = |seed: &u64| {
        let mut world = World::new(*seed);
        let twice = world.draw(BASELINE, Sizes { trials: 2, ..once }, 0);
        let [before, after] =
            [BASELINE, GOOD].map(|version| world.draw(version, once, VISIBLE_MUST_PASS_TASKS));
        let noise = world.noise_of(&twice.sample());
        let terms =
            GateTerms { target: &world.target, rule: &world.rule, detectors: &world.detectors, noise };
        Assessment::of(&before.sample(), &after.sample(), terms).unwrap().objection.is_some()
    };
    let turned_away = (0..200).filter(is_turned_away).count();
    println!("turned away with one trial: {turned_away} of 200");
    assert!(turned_away <= 10, "{turned_away}");
}

#[test]
#[ignore = "takes minutes"]
fn long_simulation_of_the_gate() {
    assert!(accepted("good", GOOD, 200) >= 160);
    assert!(accepted("fails more", FAILS_MORE, 200) < 10);
    assert!(accepted("loses tasks", LOSES_TASKS, 200) < 10);
    assert_eq!(accepted("harmful", HARMFUL, 20), 0);
}
