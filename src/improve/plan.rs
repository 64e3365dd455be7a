//! What is said before anything runs: how much will run, and what may keep the gate from deciding.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use chrono::Utc;
use tracing::info;

use super::evidence::{GateUsed, Setup, Target, TasksUsed, analysis_settings};
use super::harness::{Exam, Harness, QUOTES_BEYOND_CHANCE, Task, TaskSet};
use super::history::History;
use super::{Request, git};
use crate::stats::{self, FEWEST_UNITS};

/// Each decision tells a little about the held-out tasks, and is one more chance of a lucky edit.
const WORN_AFTER_USES: usize = 2;

/// Numbers of executions.
#[derive(Clone, Copy)]
pub struct Plan {
    /// One version on the visible tasks.
    pub round: usize,
    /// Two versions on the held-out tasks.
    pub trial: usize,
    pub limit: usize,
}

impl Plan {
    pub fn of(setup: &Setup) -> Self {
        Self {
            round: setup.visible_tasks.count * setup.trials,
            trial: setup.holdout_tasks.count * setup.trials * 2,
            limit: setup.gate.rule.max_executions,
        }
    }

    /// The held-out trial is saved for, unless it could not follow even one edit.
    pub fn allows_an_edit(&self, spent: usize) -> bool {
        spent + self.round + if self.can_decide() { self.trial } else { 0 } <= self.limit
    }

    fn can_decide(&self) -> bool {
        2 * self.round + self.trial <= self.limit
    }

    fn most(&self, k: usize) -> usize {
        (k + 1) * self.round + self.trial
    }

    pub fn announce(&self, setup: &Setup) {
        info!(
            "Planning up to {} executions: {} versions on {} visible tasks, then 2 on {} held-out tasks{}.",
            self.most(setup.k).min(self.limit),
            setup.k + 1,
            setup.visible_tasks.count,
            setup.holdout_tasks.count,
            if setup.trials > 1 { format!(", {} trials each", setup.trials) } else { String::new() }
        );
        info!("The agent's tools will really run, and nothing is sandboxed.");
        if (1..WORN_AFTER_USES).contains(&setup.holdout_earlier_uses) {
            info!("The held-out tasks have been used once before.");
        }
    }
}

pub fn setup(request: &Request, harness: &Harness, exam: &Exam, history: &History) -> Result<Setup> {
    let used = |set: &TaskSet| TasksUsed { digest: set.digest(), count: set.tasks.len() };
    Ok(Setup {
        tracemend_version: env!("CARGO_PKG_VERSION").into(),
        started: Utc::now(),
        revision: git::revision(&harness.root, harness.baseline.files()),
        editor: request.editor.as_ref().map(|line| harness.secrets.hide(line)),
        mode: request.mode,
        k: request.k,
        trials: request.trials,
        gate: GateUsed { digest: exam.gate.digest(), rule: exam.gate.rule.clone() },
        visible_tasks: used(&exam.visible),
        holdout_tasks: used(&exam.gate.holdout),
        holdout_earlier_uses: history.uses(&exam.gate.holdout)?,
        analysis_settings: analysis_settings(&harness.config)?,
    })
}

pub fn warnings(setup: &Setup, harness: &Harness, exam: &Exam) -> Vec<String> {
    let (plan, rule, held_out) = (Plan::of(setup), &setup.gate.rule, &exam.gate.holdout.tasks);
    let mut warnings = Vec::new();
    let margin = rule.max_pass_rate_drop;
    let enough = stats::tasks_to_rule_out_drop(0, 0, 0, margin);
    if held_out.len() < FEWEST_UNITS {
        let count = held_out.len();
        warnings.push(format!(
            "{count} held-out tasks are too few to decide: no edit can be accepted. Add more."
        ));
    } else if enough.is_none_or(|enough| enough > held_out.len() as u64) {
        warnings.push(format!(
            "{} held-out tasks are too few to show that the pass rate does not drop by {margin}{}. Only an edit \
             that passes more tasks can be accepted.",
            held_out.len(),
            enough.map(|enough| format!("; that takes at least {enough}")).unwrap_or_default()
        ));
    }
    if plan.most(setup.k) > plan.limit {
        let effect =
            if plan.can_decide() { "fewer edits will be tried" } else { "no edit can reach a decision" };
        let (most, limit) = (plan.most(setup.k), plan.limit);
        warnings.push(format!(
            "The whole plan takes {most} executions, but max_executions is {limit}: {effect}."
        ));
    }
    if setup.holdout_earlier_uses >= WORN_AFTER_USES {
        warnings.push(format!(
            "The held-out tasks have been used {} times before, and are wearing out: each use is one more chance \
             for a lucky edit. Replace them with fresh ones.",
            setup.holdout_earlier_uses
        ));
    }
    let repeats = held_out.len() - held_out.iter().map(Task::essence).collect::<BTreeSet<_>>().len();
    if repeats > 0 {
        warnings.push(format!(
            "{repeats} held-out tasks repeat another's input, which overstates the evidence. Use --trials instead."
        ));
    }
    warnings.extend(quoting_files(harness, exam));
    let unchecked = exam.visible.tasks.iter().chain(held_out).filter(|task| !task.has_criteria()).count();
    if unchecked > 0 && rule.check.is_none() {
        warnings
            .push(format!("{unchecked} tasks pass with any answer. Fill in their `expect` or `contains`."));
    }
    warnings
}

/// A file such as the script that made the tasks gives them away. The agent may need it, so it stays in the copies.
fn quoting_files(harness: &Harness, exam: &Exam) -> Vec<String> {
    /// Keeps the search quick. A file that gives the set away quotes far more than these.
    const TASKS_SOUGHT: usize = 30;
    let holdout = &exam.gate.holdout.tasks;
    let sought = exam.telltales(holdout.iter().step_by(holdout.len().div_ceil(TASKS_SOUGHT)));
    let quotes = |path: &&Path| {
        harness.baseline.content(path).is_some_and(|text| sought.count(text) >= QUOTES_BEYOND_CHANCE)
    };
    let warning = |path: &Path| {
        format!(
            "{} quotes held-out inputs, and an editor can read it. Move it into the gate's folder.",
            path.display()
        )
    };
    harness.baseline.files().filter(quotes).map(warning).collect()
}

/// Once the baseline has shown how often the finding comes up.
pub fn rarity_warning(setup: &Setup, finding: &Target) -> Option<String> {
    let held_out = setup.holdout_tasks.count;
    let expected = (finding.runs as usize * held_out / setup.visible_tasks.count).min(held_out);
    (expected < FEWEST_UNITS && held_out >= FEWEST_UNITS).then(|| {
        format!(
            "At this rate about {expected} held-out tasks will show {}, too few to decide: it takes {FEWEST_UNITS}.",
            finding.kind
        )
    })
}
