//! Sets `improve` up, runs its steps, and seals the evidence.

use anyhow::{Context, Result, ensure};
use chrono::Utc;

use super::confine::{Confinement, ConfinementRequest};
use super::edit::{CommandEditor, Editor, FindingSelector, LlmEditor, Recipe, RecipeEditor};
use super::evidence::{Evidence, EvidenceFolder, GateOutcome, PATCH, RenderFiles, StoreNotes};
use super::exec::{Runner, StartCollector, Supervisor, Surroundings, TraceCapture};
use super::experiment::Experiment;
use super::harness::{Harness, TestSuite, git};
use super::options::ImproveOptions;
use super::plan::{ExecutionBudget, record_setup};
use super::steps::run_experiment;
use super::traces::TraceReader;

/// By default an editor, often a coding agent, gets this many times as long as one execution.
const EDITOR_TIMEOUT_FACTOR: u32 = 5;

pub fn improve(
    options: &ImproveOptions,
    start_collector: StartCollector,
    render: RenderFiles,
) -> Result<Evidence> {
    let (root, config) = Harness::find(options.folder.as_deref(), options.settings.as_deref())?;
    config.check_runnable()?;
    let suite = TestSuite::read(&root, &config)?;
    suite.check_gate_has_not_ended(Utc::now().date_naive())?;
    let selector = FindingSelector::parse(options.finding.as_deref(), options.store.as_deref(), &config)?;
    let harness = Harness::read(root, config, Some(&suite))?;
    check_options(options, &harness, &selector)?;

    let supervisor = Supervisor::start()?;
    let mut folder = EvidenceFolder::claim(&options.out, &harness.root)?;
    let notes = StoreNotes::open(options.store.as_deref())?;
    let request = ConfinementRequest {
        harness: &harness,
        suite: Some(&suite),
        store: options.store.as_deref(),
        evidence: Some(&options.out),
        runs_an_editor: options.editor_command().is_some(),
        unconfined: options.unconfined,
    };
    let confinement = Confinement::prepare(&request)?;
    let setup = record_setup(options, &harness, &suite, &notes, confinement.is_active())?;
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
    let surroundings = Surroundings {
        harness: &harness,
        supervisor: &supervisor,
        capture: &capture,
        confinement: &confinement,
    };
    let experiment = Experiment {
        options,
        harness: &harness,
        suite: &suite,
        notes: &notes,
        traces: &traces,
        runner: Runner::new(surroundings, Some(&suite.gate), &traces, options.jobs),
        budget,
        executions: Vec::new(),
        warnings: Vec::new(),
    };
    let editor = choose_editor(options, &harness, &suite, &supervisor, &confinement, &traces)?;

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
    harness.check_editable()?;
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
    confinement: &'a Confinement,
    traces: &'a TraceReader,
) -> Result<Box<dyn Editor + 'a>> {
    if options.editor.is_none() {
        return Ok(Box::new(RecipeEditor { harness }));
    }
    let Some(line) = options.editor_command() else {
        return Ok(Box::new(LlmEditor::new(harness, suite, supervisor, traces, options.mode, options.k)?));
    };
    let timeout = options.editor_timeout.unwrap_or(harness.timeout.saturating_mul(EDITOR_TIMEOUT_FACTOR));
    Ok(Box::new(CommandEditor {
        line,
        timeout,
        harness,
        suite,
        supervisor,
        confinement,
        traces,
        mode: options.mode,
        edits: options.k,
    }))
}

fn commit_to_branch(
    harness: &Harness,
    name: &str,
    evidence: &Evidence,
    options: &ImproveOptions,
) -> Result<()> {
    let decision = &evidence.decision;
    let finding = decision.finding.as_ref().context("the decision names no finding")?;
    let revision = decision.setup.revision.as_ref().context("the repository has no commit")?;
    let message = format!(
        "Mend {} in {}\n\n{}\n\nEvidence seal: {}",
        finding.kind,
        finding.agent,
        decision.reasons.join("\n"),
        evidence.seal
    );
    git::branch(&harness.root, name, &revision.commit, &options.out.join(PATCH), &message)
}
