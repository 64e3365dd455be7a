//! The steps of an experiment, in order: the baseline, its noise, the edits, the held-out tasks.

use anyhow::Result;
use tracing::info;

use super::edit::{Editor, FindingSelector};
use super::evidence::{EvidenceRecord, Setup, VersionDescription, describe_version, quote_tasks};
use super::exec::{Execution, ExecutionResult};
use super::experiment::Experiment;
use super::forecast::{check_held_out_tasks, check_traces, measure_noise};
use super::gate::{GateTerms, OccurrenceCounter, TargetFinding, VisibleRuns};
use super::harness::HarnessVersion;
use super::plan::{announce_plan, plan_warnings, stop_before_running};
use super::search::EditSearch;
use crate::config::Content;

pub fn run_experiment(
    mut experiment: Experiment,
    editor: &dyn Editor,
    selector: &FindingSelector,
    setup: Setup,
) -> Result<EvidenceRecord> {
    let version = HarnessVersion::new(experiment.harness.baseline.clone());
    let mut record = EvidenceRecord::new(setup, VersionDescription::before_running(&version));
    record.early_stop = stop_before_running(&record.setup);
    if record.early_stop.is_some() {
        return Ok(record);
    }
    announce(&mut experiment, &record.setup);

    let (target, baseline) = measure_baseline(&mut experiment, version, selector)?;
    let held_out = test_edits(&mut experiment, editor, &target, &baseline, &mut record)?;
    if let Some(tampering) = experiment.tampering() {
        record.early_stop = Some(tampering);
    }
    experiment.warn_of_misspelt_tools();
    let stored = experiment.stored_runs()?;
    let unmatched = stored.count_unmatched(&experiment.executions);
    if unmatched > 0 {
        experiment
            .warn(format!("{unmatched} runs came under no execution's harness.run.id, and do not count."));
    }

    record.baseline = describe_version(&baseline, experiment.harness, &target, experiment.traces)?;
    record.finding = Some(target);
    record.executions = experiment.executions;
    record.warnings = experiment.warnings;
    if experiment.harness.config.privacy.content == Content::Full {
        let tasks = &experiment.suite.gate.holdout;
        record.texts = Some(quote_tasks(&record, &stored, tasks, &held_out, &experiment.harness.secrets)?);
    } else {
        record.executions.iter_mut().for_each(Execution::drop_logs);
    }
    Ok(record)
}

fn announce(experiment: &mut Experiment, setup: &Setup) {
    announce_plan(setup);
    for warning in plan_warnings(setup, experiment.harness, experiment.suite) {
        experiment.warn(warning);
    }
    if experiment.options.branch.is_some() && setup.revision.as_ref().is_some_and(|revision| revision.dirty) {
        let warning =
            "The harness has uncommitted changes. They are tested, but the branch will not hold them.";
        experiment.warn(warning.into());
    }
}

/// Runs the baseline on the visible tasks, and selects the finding to mend from what they show.
fn measure_baseline(
    experiment: &mut Experiment,
    version: HarnessVersion,
    selector: &FindingSelector,
) -> Result<(TargetFinding, VisibleRuns)> {
    let harness = experiment.harness;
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

/// Everything from the baseline's first runs to the decision. It notes in `record` how far it came, and gives the
/// results on the held-out tasks.
fn test_edits(
    experiment: &mut Experiment,
    editor: &dyn Editor,
    target: &TargetFinding,
    baseline: &VisibleRuns,
    record: &mut EvidenceRecord,
) -> Result<Vec<ExecutionResult>> {
    record.early_stop = check_traces(experiment, target, baseline)?;
    if record.early_stop.is_some() {
        return Ok(Vec::new());
    }
    record.noise = measure_noise(experiment, target, baseline, &record.setup)?;
    let terms = GateTerms {
        target,
        rule: &experiment.suite.gate.rule,
        detectors: experiment.traces.detectors(),
        noise: record.noise.unwrap_or_default(),
    };
    let (mut held_out, stop) = check_held_out_tasks(experiment, terms, baseline)?;
    if stop.is_some() {
        record.early_stop = stop;
        return Ok(held_out);
    }

    let search = EditSearch::run(experiment, editor, terms, baseline)?;
    record.attempts = search.attempts;
    record.early_stop = search.early_stop;
    let Some((chosen, _)) = search.best else { return Ok(held_out) };
    record.candidate = Some(describe_version(&chosen, experiment.harness, target, experiment.traces)?);
    experiment.notes.add_use(&experiment.suite.gate.holdout)?;
    let both = [&baseline.version, &chosen.version];
    let still_to_run = if held_out.is_empty() { &both[..] } else { &both[1..] };
    held_out.extend(experiment.run_held_out(still_to_run)?);
    experiment.warn_of_failed_must_pass(&baseline.version, &held_out, "held-out");
    Ok(held_out)
}
