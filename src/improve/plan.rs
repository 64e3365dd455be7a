//! What is known before anything runs: how much will run, and what may keep the gate from deciding.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use chrono::Utc;
use tracing::info;

use super::evidence::{EarlyStop, GateUsed, Setup, StoreNotes, TasksUsed};
use super::gate::{RulesEdition, Sizes, points};
use super::harness::{Harness, QUOTES_BEYOND_CHANCE, Task, TaskSet, TestSuite, git};
use super::options::ImproveOptions;
use crate::config::{self, Config};
use crate::detect::Detectors;
use crate::service::wording::counted;
use crate::stats::{self, FEWEST_UNITS};

/// After this many decisions on the same held-out tasks, the user is told to replace them. Each decision gives away a
/// little about them, and is one more chance for a lucky edit.
const WORN_AFTER_USES: usize = 2;

/// How many executions each step takes, and how many the gate allows in all.
///
/// With 30 visible and 90 held-out tasks, the baseline takes 30 and up to 30 repeats, each edit 30, and the held-out
/// tasks 180. A `max_executions` of 330 then allows three edits.
#[derive(Clone, Copy)]
pub struct ExecutionBudget {
    /// One version on the visible tasks.
    pub visible: usize,
    /// What is still to run of two versions on the held-out tasks.
    pub held_out: usize,
    pub limit: usize,
    /// To measure the baseline's noise. With several trials it takes none.
    wanted_repeats: usize,
}

impl ExecutionBudget {
    pub fn of(setup: &Setup) -> Self {
        Self::with_sizes(setup, Sizes { tasks: setup.holdout_tasks.count, trials: setup.trials })
    }

    pub fn with_sizes(setup: &Setup, held_out: Sizes) -> Self {
        Self {
            visible: setup.visible_tasks.count * held_out.trials,
            held_out: held_out.tasks * held_out.trials * 2,
            limit: setup.gate.rule.max_executions,
            wanted_repeats: if held_out.trials == 1 { setup.visible_tasks.count } else { 0 },
        }
    }

    /// How many visible tasks the baseline may run again. That comes after the first edit, and before the others.
    pub fn repeats(&self) -> usize {
        self.wanted_repeats.min(self.limit.saturating_sub(self.least_to_decide()))
    }

    /// Keeps enough in reserve for the held-out tasks.
    pub fn allows_an_edit(&self, spent: usize) -> bool {
        spent + self.visible + self.held_out <= self.limit
    }

    /// The baseline with its repeats, this many edits, and the held-out tasks.
    pub fn total_for(&self, edits: usize) -> usize {
        (edits + 1) * self.visible + self.wanted_repeats + self.held_out
    }

    fn least_to_decide(&self) -> usize {
        2 * self.visible + self.held_out
    }
}

pub fn record_setup(
    options: &ImproveOptions,
    harness: &Harness,
    suite: &TestSuite,
    notes: &StoreNotes,
    is_confined: bool,
) -> Result<Setup> {
    let gate_file = suite.gate.rule_file.path.display();
    let detectors = Detectors::new(&harness.config)?;
    suite.gate.rule.check_names(&detectors).with_context(|| format!("cannot use {gate_file}"))?;
    let used = |set: &TaskSet| TasksUsed { digest: set.digest(), count: set.tasks.len() };
    Ok(Setup {
        tracemend_version: env!("CARGO_PKG_VERSION").into(),
        rules_edition: RulesEdition::Current,
        started: Utc::now(),
        revision: git::revision(&harness.root, harness.baseline.files()),
        editor: options.editor.as_ref().map(|line| harness.secrets.hide(line)),
        confined: is_confined,
        mode: options.mode,
        k: options.k,
        trials: options.trials,
        gate: GateUsed { digest: suite.gate.digest(), rule: suite.gate.rule.clone() },
        visible_tasks: used(&suite.visible),
        holdout_tasks: used(&suite.gate.holdout),
        holdout_earlier_uses: notes.uses(&suite.gate.holdout)?,
        analysis_settings: analysis_settings(&harness.config)?,
    })
}

/// The tables of `tracemend.toml` that `verify` needs, to read the traces as `improve` read them.
fn analysis_settings(config: &Config) -> Result<String> {
    let Some(path) = &config.path else { return Ok(String::new()) };
    let mut tables: toml::Table = config::read_toml(path)?;
    tables.retain(|key, _| {
        ["attributes", "detectors", "tools", "rule", "scores", "prices", "currency", "compare"].contains(&key)
    });
    Ok(tables.to_string())
}

/// Why no edit could be accepted, whatever the agent does.
pub fn stop_before_running(setup: &Setup) -> Option<EarlyStop> {
    let budget = ExecutionBudget::of(setup);
    let held_out = setup.holdout_tasks.count;
    let mut reasons = Vec::new();
    if held_out < FEWEST_UNITS {
        let margin = setup.gate.rule.max_pass_rate_drop;
        let for_margin = stats::tasks_to_rule_out_drop(0, 0, 0, margin).map(|needed| {
            format!(", and {needed} to rule out a drop of {} points in the pass rate", points(margin))
        });
        reasons.push(format!(
            "The gate has {}, too few to decide. It takes {FEWEST_UNITS} that show the finding{}.",
            counted(held_out, "held-out task"),
            for_margin.unwrap_or_default()
        ));
    }
    if budget.least_to_decide() > budget.limit {
        reasons.push(format!(
            "The gate's max_executions is {}. Testing one edit takes {} executions, and the whole plan {}.",
            budget.limit,
            budget.least_to_decide(),
            budget.total_for(setup.k)
        ));
    }
    (!reasons.is_empty()).then(|| EarlyStop::CannotDecide(reasons.join(" ")))
}

pub fn announce_plan(setup: &Setup) {
    let budget = ExecutionBudget::of(setup);
    info!(
        "Planning up to {} executions: the baseline{} and {} on {} visible tasks, then 2 versions on {} held-out tasks{}.",
        budget.total_for(setup.k).min(budget.limit),
        if budget.repeats() > 0 { " twice" } else { "" },
        counted(setup.k, "edit"),
        setup.visible_tasks.count,
        setup.holdout_tasks.count,
        if setup.trials > 1 { format!(", {} trials each", setup.trials) } else { String::new() }
    );
    if setup.confined {
        info!(
            "The agent's tools will really run. It is confined, which keeps it from the gate but not from the network."
        );
    } else {
        info!(
            "The agent's tools will really run, and it is not confined: it can read and change whatever you can."
        );
    }
    if (1..WORN_AFTER_USES).contains(&setup.holdout_earlier_uses) {
        info!("The held-out tasks have been used once before.");
    }
}

pub fn plan_warnings(setup: &Setup, harness: &Harness, suite: &TestSuite) -> Vec<String> {
    let rule = &setup.gate.rule;
    let held_out = &suite.gate.holdout.tasks;
    let mut warnings = Vec::new();
    if !setup.confined && setup.runs_an_editor_command() {
        warnings.push(
            "The editor and the agent are not confined, so either could read the held-out tasks. Read the patch with \
             that in mind."
                .into(),
        );
    }
    warnings.extend(too_few_tasks(held_out.len(), rule.max_pass_rate_drop));
    warnings.extend(too_few_executions(setup));
    if setup.holdout_earlier_uses >= WORN_AFTER_USES {
        warnings.push(format!(
            "The held-out tasks have been used {} times before, and are wearing out: each use is one more chance \
             for a lucky edit. Replace them with fresh ones.",
            setup.holdout_earlier_uses
        ));
    }
    let distinct_inputs: BTreeSet<String> = held_out.iter().map(Task::normalised_input).collect();
    let repeats = held_out.len() - distinct_inputs.len();
    if repeats > 0 {
        warnings.push(format!(
            "{repeats} held-out tasks repeat another's input, which overstates the evidence. Use --trials instead."
        ));
    }
    warnings.extend(files_that_quote_held_out_tasks(harness, suite));
    let unchecked = suite.visible.tasks.iter().chain(held_out).filter(|task| !task.has_criteria()).count();
    if unchecked > 0 && rule.check.is_none() {
        warnings
            .push(format!("{unchecked} tasks pass with any answer. Fill in their `expect` or `contains`."));
    }
    warnings
}

fn too_few_tasks(held_out: usize, margin: f64) -> Option<String> {
    // What it takes when the edit changes no task's outcome.
    let advice = match stats::tasks_to_rule_out_drop(0, 0, 0, margin) {
        Some(needed) if needed <= held_out as u64 => return None,
        Some(needed) => format!("; that takes at least {needed}"),
        None => String::new(),
    };
    Some(format!(
        "{held_out} held-out tasks are too few to rule out a drop of {} points in the pass rate{advice}. Only an edit \
         that passes more tasks can be accepted.",
        points(margin)
    ))
}

fn too_few_executions(setup: &Setup) -> Option<String> {
    let budget = ExecutionBudget::of(setup);
    let total = budget.total_for(setup.k);
    if total <= budget.limit {
        return None;
    }
    let effect = match (budget.repeats() < budget.wanted_repeats, setup.k > 1) {
        (true, true) => "one edit will be tried, and the baseline's noise is not measured in full",
        (true, false) => "the baseline's noise is not measured in full",
        (false, _) => "fewer edits may be tried",
    };
    Some(format!(
        "The whole plan takes {total} executions, but max_executions is {}: {effect}.",
        budget.limit
    ))
}

/// A file such as the script that made the tasks gives them away. The agent may need it, so it stays in the copies.
fn files_that_quote_held_out_tasks(harness: &Harness, suite: &TestSuite) -> Vec<String> {
    /// Only this many tasks, evenly spread over the set, are looked for. That keeps the search quick, and a file that
    /// gives the set away still quotes enough of them.
    const MAX_TASKS_SOUGHT: usize = 30;
    let held_out = &suite.gate.holdout.tasks;
    let inputs = suite.inputs_of(held_out.iter().step_by(held_out.len().div_ceil(MAX_TASKS_SOUGHT)));
    let mut warnings = Vec::new();
    for path in harness.baseline.files() {
        let content = harness.baseline.content(path).unwrap_or_default();
        if inputs.count(content) >= QUOTES_BEYOND_CHANCE {
            warnings.push(format!(
                "{} quotes held-out inputs, and an editor can read it. Move it into the gate's folder.",
                path.display()
            ));
        }
    }
    warnings
}
