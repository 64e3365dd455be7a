//! One run of `improve`: the baseline, the edits, the held-out tasks, the evidence.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;
use tracing::{info, warn};

use super::conditions::{failed_tasks, listed};
use super::decision::Verdict;
use super::edit::Recipe;
use super::evidence::{Evidence, Execution, Folder, Halt, Mode, Record, Render, Setup, describe};
use super::git;
use super::harness::{Exam, Harness, Task};
use super::history::History;
use super::measure::Stored;
use super::plan::{self, Plan};
use super::process::Supervisor;
use super::progress::Progress;
use super::python::Imports;
use super::runner::{Answer, Contender, Job, Runner};
use super::search::{Round, Search};
use super::target::Wanted;
use super::telemetry::{StartCollector, Telemetry};
use crate::query::Query;

pub struct Request {
    pub folder: Option<PathBuf>,
    pub settings: Option<PathBuf>,
    /// The user's store: the source of a finding's id, and the memory of attempts.
    pub store: Option<String>,
    pub out: PathBuf,
    pub finding: Option<String>,
    pub editor: Option<String>,
    pub editor_timeout: Option<Duration>,
    pub mode: Mode,
    pub k: usize,
    pub jobs: usize,
    pub trials: usize,
    pub branch: Option<String>,
}

pub struct Session<'a> {
    pub request: &'a Request,
    pub harness: &'a Harness,
    pub exam: &'a Exam,
    pub history: &'a History,
    pub runner: Runner<'a>,
    /// Reads the evidence's store.
    pub query: Query,
    pub plan: Plan,
    pub executions: Vec<Execution>,
    warnings: Vec<String>,
}

pub fn improve(request: &Request, start_collector: StartCollector, render: Render) -> Result<Evidence> {
    let (root, config) = Harness::find(request.folder.as_deref(), request.settings.as_deref())?;
    ensure!(
        !config.run.is_empty(),
        "the settings have no `run`; add a line such as run = [\"python3\", \"agent.py\"]"
    );
    let exam = Exam::read(&root, &config, Utc::now().date_naive())?;
    let wanted = Wanted::parse(request.finding.as_deref(), request.store.as_deref(), &config)?;
    let harness = Harness::read(root, config, Some(&exam))?;
    check_request(request, &harness, &wanted)?;

    let supervisor = Supervisor::start()?;
    let mut folder = Folder::claim(&request.out, &harness.root)?;
    let history = History::open(request.store.as_deref())?;
    let setup = plan::setup(request, &harness, &exam, &history)?;
    let plan = Plan::of(&setup);
    ensure!(
        plan.round <= plan.limit,
        "the baseline alone takes {} executions, but the gate's max_executions is {}; raise it",
        plan.round,
        plan.limit
    );
    let store = folder.create_store()?;
    let query = Query::new(store.clone(), setup.config()?)?;
    let telemetry = Telemetry::start(&store, &harness, start_collector)?;
    let (harness, exam, history) = (&harness, &exam, &history);
    let runner = Runner {
        harness,
        gate: &exam.gate,
        supervisor: &supervisor,
        telemetry: &telemetry,
        imports: Imports::find(harness),
        jobs: request.jobs,
    };
    let (executions, warnings) = Default::default();
    let session = Session { request, harness, exam, history, runner, query, plan, executions, warnings };
    let record = session.conduct(setup, &wanted);
    let stopped = telemetry.stop();
    let evidence = folder.seal(record.and_then(|record| stopped.map(|()| record))?, &store, render)?;
    if let (Some(name), Verdict::Accepted) = (&request.branch, evidence.decision.decision) {
        branch(harness, name, &evidence, request).with_context(|| {
            format!(
                "the edit was accepted (see {}), but the branch {name} could not be made",
                request.out.display()
            )
        })?;
    }
    Ok(evidence)
}

/// Finds out now what would otherwise stop the work after the baseline, or after all of it.
fn check_request(request: &Request, harness: &Harness, wanted: &Wanted) -> Result<()> {
    if let Some(name) = &request.branch {
        git::check_new_branch(&harness.root, name)?;
    }
    if let (None, Some(kind)) = (&request.editor, wanted.kind()) {
        Recipe::for_finding(&harness.config.surfaces, kind, None)?;
    }
    Ok(())
}

fn branch(harness: &Harness, name: &str, evidence: &Evidence, request: &Request) -> Result<()> {
    let decision = &evidence.decision;
    let revision = decision.setup.revision.as_ref().context("the repository has no commit")?;
    let message = format!(
        "Mend {} in {}\n\n{}\n\nEvidence seal: {}",
        decision.finding.kind,
        decision.finding.agent,
        decision.reasons.join("\n"),
        evidence.seal
    );
    git::branch(&harness.root, name, &revision.commit, &request.out.join(super::evidence::PATCH), &message)
}

impl Session<'_> {
    fn conduct(mut self, setup: Setup, wanted: &Wanted) -> Result<Record> {
        self.plan.announce(&setup);
        plan::warnings(&setup, self.harness, self.exam).into_iter().for_each(|warning| self.warn(warning));
        if self.request.branch.is_some() && setup.revision.as_ref().is_some_and(|revision| revision.dirty) {
            self.warn(
                "The harness has uncommitted changes. They are tested, but the branch will not hold them."
                    .into(),
            );
        }

        let contender = Contender::new(self.harness.baseline.clone());
        let answers = self.run_baseline(&contender)?;
        self.warn_of_a_check_that_passes_nothing(&answers);
        let stored = Stored::read(&self.query)?;
        let traced_as =
            stored.agent().filter(|_| self.harness.config.agent.is_none()).map(ToString::to_string);
        let runs = stored.runs(&self.executions, &traced_as.unwrap_or_else(|| self.harness.name()));
        let strays = stored.strays(&self.executions);
        let finding = wanted.choose(&runs, strays, &self.harness.config, self.request.editor.is_some())?;
        info!(
            "Baseline {}: {} in {} of {} runs.",
            contender.version,
            finding.label(),
            finding.runs,
            runs.len()
        );
        self.warn_of_failed_musts(&contender, false);
        plan::rarity_warning(&setup, &finding).into_iter().for_each(|warning| self.warn(warning));

        let baseline = Round::of_baseline(contender, answers, runs, &finding, &self.query.detectors)?;
        let search = Search::run(&mut self, &finding, &baseline)?;
        let mut halt = search.halt;
        if let Some(chosen) = search.best.as_ref().filter(|_| halt.is_none()) {
            halt = self.run_held_out(&baseline.contender, &chosen.contender)?;
        }
        let halt = self.tampering().map(Halt::Invalid).or(halt);
        match Stored::read(&self.query)?.strays(&self.executions) {
            0 => {}
            strays => self
                .warn(format!("{strays} runs came under no execution's harness.run.id, and do not count.")),
        }
        let version = |round: &Round| describe(round, self.harness, &finding, &self.query);
        Ok(Record {
            baseline: version(&baseline)?,
            candidate: search.best.as_ref().map(version).transpose()?,
            attempts: search.attempts,
            executions: self.executions,
            warnings: self.warnings,
            setup,
            finding,
            halt,
        })
    }

    /// Tries the first, the last and the middle task alone, until one runs, so that a harness which cannot run
    /// stops at once and a task that crashes it does not.
    fn run_baseline(&mut self, baseline: &Contender) -> Result<Vec<Answer>> {
        let mut jobs = self.visible_jobs(baseline);
        let progress = Progress::start("Baseline", jobs.len());
        let tasks = self.exam.visible.tasks.len();
        let mut answers: Vec<Answer> = Vec::new();
        let mut probed = BTreeSet::new();
        for at in [0, tasks - 1, tasks / 2] {
            if answers.iter().all(|answer| answer.execution.error.is_some()) && probed.insert(at) {
                answers.extend(self.runner.run(&jobs[at..=at], &progress)?);
            }
        }
        if answers.iter().all(|answer| answer.execution.error.is_some()) {
            let Execution { task_id, error, .. } = &answers[0].execution;
            bail!(
                "the baseline cannot run: it failed on every task tried ({}). It runs in a copy without git-ignored \
                 files, so list under `link` any that it needs.\nOn task {task_id}, `{}` {}",
                answers.len(),
                self.harness.secrets.hide(&self.harness.config.run.join(" ")),
                error.as_deref().unwrap_or_default()
            );
        }
        for at in probed.into_iter().rev() {
            jobs.remove(at);
        }
        answers.extend(self.runner.run(&jobs, &progress)?);
        self.executions.extend(answers.iter().map(|answer| answer.execution.clone()));
        Ok(answers)
    }

    fn visible_jobs<'j>(&self, contender: &'j Contender) -> Vec<Job<'j>>
    where
        Self: 'j,
    {
        self.repeated(&self.exam.visible.tasks).map(|task| Job { contender, task, held_out: false }).collect()
    }

    fn repeated<'t>(&self, tasks: &'t [Task]) -> impl Iterator<Item = &'t Task> + use<'t> {
        tasks.iter().cycle().take(tasks.len() * self.request.trials)
    }

    pub fn run_visible(&mut self, label: String, contender: &Contender) -> Result<Vec<Answer>> {
        let jobs = self.visible_jobs(contender);
        self.run(label, &jobs)
    }

    /// The versions take turns, and turns at going first, so that drift and warm caches favour neither.
    fn run_held_out(&mut self, baseline: &Contender, candidate: &Contender) -> Result<Option<Halt>> {
        if self.executions.len() + self.plan.trial > self.plan.limit {
            return Ok(Some(Halt::OutOfExecutions));
        }
        let holdout = &self.exam.gate.holdout;
        info!(
            "Running the baseline and {} on the {} held-out tasks.",
            candidate.version,
            holdout.tasks.len()
        );
        self.history.add_use(holdout)?;
        let orders = [[baseline, candidate], [candidate, baseline]].into_iter().cycle();
        let pairs = self.repeated(&holdout.tasks).zip(orders);
        let jobs =
            pairs.flat_map(|(task, order)| order.map(|contender| Job { contender, task, held_out: true }));
        self.run("Held-out tasks".into(), &jobs.collect::<Vec<_>>())?;
        self.warn_of_failed_musts(baseline, true);
        Ok(None)
    }

    fn run(&mut self, label: String, jobs: &[Job]) -> Result<Vec<Answer>> {
        let answers = self.runner.run(jobs, &Progress::start(label, jobs.len()))?;
        self.executions.extend(answers.iter().map(|answer| answer.execution.clone()));
        Ok(answers)
    }

    pub fn tampering(&self) -> Option<String> {
        let changed = self.exam.changed_file()?;
        Some(format!("The gate or its tasks changed while it ran: {} is not what it was.", changed.display()))
    }

    /// A check that is broken exits as one that says no does, so only its words can tell.
    fn warn_of_a_check_that_passes_nothing(&mut self, answers: &[Answer]) {
        let objection = answers.iter().find_map(|answer| answer.objection.as_ref());
        if let Some(objection) = objection.filter(|_| !answers.iter().any(|answer| answer.execution.passed)) {
            self.warn(format!("The gate's `check` passes none of the baseline's answers. It {objection}"));
        }
    }

    fn warn_of_failed_musts(&mut self, baseline: &Contender, held_out: bool) {
        let counts = |run: &&Execution| {
            run.must_pass && run.held_out == held_out && run.harness_version == baseline.version
        };
        let failed = failed_tasks(self.executions.iter().filter(counts));
        if !failed.is_empty() {
            let set = if held_out { "held-out" } else { "visible" };
            self.warn(format!("The baseline itself fails {set} must_pass tasks: {}.", listed(&failed)));
        }
    }

    fn warn(&mut self, warning: String) {
        warn!("{warning}");
        self.warnings.push(warning);
    }
}
