//! The steps of `improve`, in order: the baseline, the edits, the held-out tasks, the evidence.

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use tracing::info;

use super::edit::{CommandEditor, Editor, FindingSelector, Recipe, RecipeEditor};
use super::evidence::{
    EarlyStop, Evidence, EvidenceFolder, EvidenceRecord, GateOutcome, PATCH, RenderFiles, Setup, StoreNotes,
    describe_version,
};
use super::exec::{Runner, StartCollector, Supervisor, TraceCapture};
use super::experiment::Experiment;
use super::gate::{OccurrenceCounter, TargetFinding, VisibleRuns};
use super::harness::{Harness, HarnessVersion, TestSuite, git};
use super::options::ImproveOptions;
use super::plan::{ExecutionBudget, announce_plan, plan_warnings, rarity_warning, record_setup};
use super::search::EditSearch;
use super::traces::TraceReader;

/// By default an editor, often a coding agent, gets this many times as long as one execution.
const EDITOR_TIMEOUT_FACTOR: u32 = 5;

pub fn improve(
    options: &ImproveOptions,
    start_collector: StartCollector,
    render: RenderFiles,
) -> Result<Evidence> {
    let (root, config) = Harness::find(options.folder.as_deref(), options.settings.as_deref())?;
    ensure!(
        !config.run.is_empty(),
        "the settings have no `run`; add a line such as run = [\"python3\", \"agent.py\"]"
    );
    let suite = TestSuite::read(&root, &config, Utc::now().date_naive())?;
    let selector = FindingSelector::parse(options.finding.as_deref(), options.store.as_deref(), &config)?;
    let harness = Harness::read(root, config, Some(&suite))?;
    check_options(options, &harness, &selector)?;

    let supervisor = Supervisor::start()?;
    let mut folder = EvidenceFolder::claim(&options.out, &harness.root)?;
    let notes = StoreNotes::open(options.store.as_deref())?;
    let setup = record_setup(options, &harness, &suite, &notes)?;
    let budget = ExecutionBudget::of(&setup);
    ensure!(
        budget.visible <= budget.limit,
        "the baseline alone takes {} executions, but the gate's max_executions is {}; raise it",
        budget.visible,
        budget.limit
    );
    let store = folder.create_store()?;
    let traces = TraceReader::new(&store, setup.config()?)?;
    let capture = TraceCapture::start(&store, &harness, start_collector)?;
    let experiment = Experiment {
        options,
        harness: &harness,
        suite: &suite,
        notes: &notes,
        traces: &traces,
        runner: Runner::new(&harness, &suite.gate, &supervisor, &capture, options.jobs),
        budget,
        executions: Vec::new(),
        warnings: Vec::new(),
    };
    let editor = choose_editor(options, &harness, &suite, &supervisor, &traces);

    // The capture is stopped even when the experiment fails, and the experiment's error is the one to report.
    let record = run_experiment(experiment, editor.as_ref(), &selector, setup);
    let stopped = capture.stop();
    let record = record?;
    stopped?;

    let evidence = folder.seal(record, &store, render)?;
    if let Some(name) = &options.branch
        && evidence.decision.decision == GateOutcome::Accepted
    {
        commit_to_branch(&harness, name, &evidence, options).with_context(|| {
            format!(
                "the edit was accepted (see {}), but the branch {name} could not be made",
                options.out.display()
            )
        })?;
    }
    Ok(evidence)
}

/// Finds out now what would otherwise stop the work after the baseline, or after all of it.
fn check_options(options: &ImproveOptions, harness: &Harness, selector: &FindingSelector) -> Result<()> {
    if let Some(name) = &options.branch {
        git::check_new_branch(&harness.root, name)?;
    }
    if options.editor.is_none()
        && let Some(kind) = selector.kind()
    {
        Recipe::for_finding(&harness.config.surfaces, kind, None)?;
    }
    Ok(())
}

fn choose_editor<'a>(
    options: &'a ImproveOptions,
    harness: &'a Harness,
    suite: &'a TestSuite,
    supervisor: &'a Supervisor,
    traces: &'a TraceReader,
) -> Box<dyn Editor + 'a> {
    let Some(line) = &options.editor else { return Box::new(RecipeEditor { harness }) };
    let timeout = options.editor_timeout.unwrap_or(harness.timeout.saturating_mul(EDITOR_TIMEOUT_FACTOR));
    Box::new(CommandEditor {
        line,
        timeout,
        harness,
        suite,
        supervisor,
        traces,
        mode: options.mode,
        edits: options.k,
    })
}

fn run_experiment(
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

fn commit_to_branch(
    harness: &Harness,
    name: &str,
    evidence: &Evidence,
    options: &ImproveOptions,
) -> Result<()> {
    let decision = &evidence.decision;
    let revision = decision.setup.revision.as_ref().context("the repository has no commit")?;
    let message = format!(
        "Mend {} in {}\n\n{}\n\nEvidence seal: {}",
        decision.finding.kind,
        decision.finding.agent,
        decision.reasons.join("\n"),
        evidence.seal
    );
    git::branch(&harness.root, name, &revision.commit, &options.out.join(PATCH), &message)
}
