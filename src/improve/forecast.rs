//! What the baseline shows before any editor is called: whether the gate can see it, how much it varies, and whether
//! the held-out tasks can decide.

use anyhow::Result;
use tracing::info;

use super::evidence::{EarlyStop, Setup};
use super::exec::ExecutionResult;
use super::experiment::Experiment;
use super::gate::{
    GateTerms, Noise, OccurrenceCounter, Sizes, TargetFinding, VisibleRuns, blind_rules, is_traced,
    looks_too_small, out_of_reach, percent, points, trace_gap,
};
use super::harness::{Task, digest};
use super::plan::ExecutionBudget;
use crate::service::wording::counted;

/// An agent that does the same again on this many tasks is taken not to vary. One that fails one time in ten gets past
/// that one time in fifty.
const FIRST_REPEATS: usize = 20;

/// Stops the work if the traces have a gap that the gate will not accept, and warns of one that it may not.
pub fn check_traces(
    experiment: &mut Experiment,
    target: &TargetFinding,
    baseline: &VisibleRuns,
) -> Result<Option<EarlyStop>> {
    let rule = &experiment.suite.gate.rule;
    let sample = experiment.stored_runs()?.sample_of(&baseline.results, &target.agent);
    if let Some(gap) = trace_gap(&sample, rule) {
        if gap.will_last() {
            return Ok(Some(EarlyStop::CannotDecide(gap.describe("baseline"))));
        }
        experiment.warn(gap.describe("baseline"));
    }
    if !sample.runs.iter().any(is_traced) {
        info!("The agent sends no traces, so only its answers and their duration will be judged.");
    } else if let Some(text) = blind_rules(&sample.runs, &target.agent, rule, experiment.traces.detectors()) {
        experiment.warn(format!("{text} If the held-out runs are the same, no edit will be accepted."));
    }
    Ok(None)
}

/// Compares the baseline's trials of each visible task. With one trial, it first runs the tasks again: a few, and the
/// rest only if those differ. `None` when `max_executions` leaves no room for that.
pub fn measure_noise(
    experiment: &mut Experiment,
    target: &TargetFinding,
    baseline: &VisibleRuns,
    setup: &Setup,
) -> Result<Option<Noise>> {
    let noise_so_far = |experiment: &Experiment| -> Result<Noise> {
        let sample = experiment.stored_runs()?.sample(&experiment.executions, &target.agent);
        let counter =
            OccurrenceCounter::new(target, experiment.traces.detectors(), &sample.runs, &sample.runs)?;
        Ok(Noise::of(&sample, &counter))
    };
    let tasks = shuffled(&experiment.suite.visible.tasks, experiment.budget.repeats());
    let (first, rest) = tasks.split_at(tasks.len().min(FIRST_REPEATS));
    experiment.repeat_baseline(&baseline.version, first)?;
    let mut noise = noise_so_far(experiment)?;
    if noise.varies() && !rest.is_empty() {
        experiment.repeat_baseline(&baseline.version, rest)?;
        noise = noise_so_far(experiment)?;
    }
    if noise.repeated_tasks == 0 {
        return Ok(None);
    }

    let repeated = counted(noise.repeated_tasks, "task");
    if noise.varies() {
        info!(
            "The baseline varies: of {repeated} that it repeated, it acted differently on {}, and both passed and \
             failed {}.",
            noise.varied_tasks, noise.flaky_tasks
        );
    } else {
        info!("The baseline did the same again on {repeated}.");
    }
    for warning in noise_warnings(&noise, setup, &experiment.suite.gate.holdout.tasks) {
        experiment.warn(warning);
    }
    Ok(Some(noise))
}

/// Up to `count` tasks in an order that looks random and never changes. Task files often group or cycle their kinds
/// of task, so neither the first few nor every third would stand for the set.
fn shuffled(tasks: &[Task], count: usize) -> Vec<&Task> {
    let mut tasks = Vec::from_iter(tasks);
    tasks.sort_by_cached_key(|task| digest(&task.id));
    tasks.truncate(count);
    tasks
}

fn noise_warnings(noise: &Noise, setup: &Setup, held_out: &[Task]) -> Vec<String> {
    let mut warnings = Vec::new();
    let margin = setup.gate.rule.max_pass_rate_drop;
    let sizes = Sizes { tasks: held_out.len(), trials: setup.trials };
    if let Some(advised) = sizes.advice(noise, margin) {
        let budget = ExecutionBudget::with_sizes(setup, advised);
        let total = budget.total_for(setup.k);
        let limit = if total > budget.limit {
            format!(", and raise max_executions to {total}")
        } else {
            String::new()
        };
        warnings.push(format!(
            "With this much noise, an edit that keeps the pass rate has a chance of about {} to show that it drops by \
             less than {} points. Use {}{limit}.",
            percent((sizes.chance_to_pass(noise, margin) * 100.0).round() / 100.0),
            points(margin),
            advised.describe(sizes)
        ));
    }
    let must_pass = held_out.iter().filter(|task| task.must_pass).count();
    if must_pass > 0 && noise.flaky_tasks > 0 {
        warnings.push(format!(
            "The baseline fails some tasks at random, and an edit must pass every trial of {}. Keep must_pass for \
             tasks that the agent never fails by chance.",
            counted(must_pass, "held-out must_pass task")
        ));
    }
    warnings
}

/// If the visible tasks suggest that the held-out ones are too few, runs the baseline on those now, since they may be
/// of another mix. Gives these results, which the decision will use, and the reason to stop if no edit could be accepted.
pub fn check_held_out_tasks(
    experiment: &mut Experiment,
    terms: GateTerms,
    baseline: &VisibleRuns,
) -> Result<(Vec<ExecutionResult>, Option<EarlyStop>)> {
    let GateTerms { target, rule, detectors, noise } = terms;
    let margin = rule.max_pass_rate_drop;
    let visible = experiment.stored_runs()?.sample_of(&baseline.results, &target.agent);
    let counter = OccurrenceCounter::new(target, detectors, &visible.runs, &visible.runs)?;
    if !looks_too_small(experiment.suite.gate.holdout.tasks.len(), &visible, &counter, margin) {
        return Ok((Vec::new(), None));
    }

    info!("The held-out tasks may be too few to decide, so the baseline runs them before any edit is made.");
    let results = experiment.run_held_out(&[&baseline.version])?;
    experiment.budget.held_out -= results.len();
    let held_out = experiment.stored_runs()?.sample_of(&results, &target.agent);
    let counter = OccurrenceCounter::new(target, detectors, &held_out.runs, &held_out.runs)?;
    let reason = out_of_reach(&held_out, &counter, target, &noise, margin);
    Ok((results, reason.map(EarlyStop::CannotDecide)))
}
