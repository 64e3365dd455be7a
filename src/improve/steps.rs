//! The steps of an experiment, in order: the baseline, the edits, the held-out tasks.

use anyhow::Result;
use tracing::info;

use super::edit::{Editor, FindingSelector};
use super::evidence::{EarlyStop, EvidenceRecord, Setup, describe_version};
use super::experiment::Experiment;
use super::gate::{OccurrenceCounter, TargetFinding, VisibleRuns};
use super::harness::HarnessVersion;
use super::plan::{announce_plan, plan_warnings, rarity_warning};
use super::search::EditSearch;

pub fn run_experiment(
    mut experiment: Experiment,
    editor: &dyn Editor,
    selector: &FindingSelector,
    setup: Setup,
) -> Result<EvidenceRecord> {
    announce_plan(&setup);
    for warning in plan_warnings(&setup, experiment.harness, experiment.suite) {
        experiment.warn(warning);
    }
    if experiment.options.branch.is_some() && setup.revision.as_ref().is_some_and(|revision| revision.dirty) {
        let warning =
            "The harness has uncommitted changes. They are tested, but the branch will not hold them.";
        experiment.warn(warning.into());
    }

    let (target, baseline) = measure_baseline(&mut experiment, selector)?;
    if let Some(warning) = rarity_warning(&setup, &target) {
        experiment.warn(warning);
    }

    let EditSearch { attempts, best, mut early_stop, .. } =
        EditSearch::run(&mut experiment, editor, &target, &baseline)?;
    if early_stop.is_none()
        && let Some(chosen) = &best
    {
        if experiment.budget.allows_held_out(experiment.executions.len()) {
            experiment.run_held_out(&baseline.version, &chosen.version)?;
        } else {
            early_stop = Some(EarlyStop::OutOfExecutions);
        }
    }
    if let Some(tampering) = experiment.tampering() {
        early_stop = Some(tampering);
    }
    let unmatched = experiment.stored_runs()?.count_unmatched(&experiment.executions);
    if unmatched > 0 {
        experiment
            .warn(format!("{unmatched} runs came under no execution's harness.run.id, and do not count."));
    }

    let describe = |visible| describe_version(visible, experiment.harness, &target, experiment.traces);
    Ok(EvidenceRecord {
        baseline: describe(&baseline)?,
        candidate: best.as_ref().map(describe).transpose()?,
        attempts,
        executions: experiment.executions,
        warnings: experiment.warnings,
        setup,
        finding: target,
        early_stop,
    })
}

/// Runs the baseline on the visible tasks, and selects the finding to mend from what they show.
fn measure_baseline(
    experiment: &mut Experiment,
    selector: &FindingSelector,
) -> Result<(TargetFinding, VisibleRuns)> {
    let harness = experiment.harness;
    let version = HarnessVersion::new(harness.baseline.clone());
    let results = experiment.run_baseline(&version)?;

    let stored = experiment.stored_runs()?;
    let agent = match stored.commonest_agent() {
        Some(traced_name) if harness.config.agent.is_none() => traced_name.to_string(),
        _ => harness.name(),
    };
    let runs = stored.runs_of(&experiment.executions, &agent);
    let unmatched = stored.count_unmatched(&experiment.executions);
    let target =
        selector.select_target(&runs, unmatched, &harness.config, experiment.options.editor.is_some())?;
    info!("Baseline {}: {} in {} of {} runs.", version.id, target.label(), target.runs, runs.len());
    experiment.warn_of_failed_must_pass(&version, &results, "visible");

    let counter = OccurrenceCounter::new(&target, experiment.traces.detectors(), &runs, &runs)?;
    let performance = counter.performance(&runs);
    Ok((target, VisibleRuns { version, results, runs, performance }))
}
