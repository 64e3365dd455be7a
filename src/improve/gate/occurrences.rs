//! Counts the target finding in a candidate's runs, so that renaming or hiding it is no gain.
//!
//! Say the target is `tool-error (search)`, and these are the occurrences a run of that kind:
//!
//! ```text
//! subject    baseline  candidate  counted?
//! search        2.0       0.0     yes: it is the target
//! search_v2      -        1.5     yes: it is new, and may be `search` renamed
//! fetch         0.2       0.6     yes: it grew, so the errors may have moved there
//! send_mail     1.0       0.4     no: another finding, and it did not grow
//! ```
//!
//! The count goes from 2.2 to 2.1, and not from 2.0 to 0. Two rules hold:
//!
//! - The same subjects are counted for both versions.
//! - A run that the detector cannot judge, because its traces lack something, counts as the baseline's mean on that
//!   task. So an edit that only stops tracing changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::sample::ROUNDING;
use super::target::TargetFinding;
use crate::detect::{Detectors, Kind};
use crate::tables::Summary;
use crate::text::Name;

pub struct OccurrenceCounter {
    pub kind: Kind,
    /// The kind's subjects that are not counted.
    unrelated_subjects: BTreeSet<Option<Name>>,
    baseline_mean_by_task: BTreeMap<Option<Name>, f64>,
}

/// How a version did on a set of tasks.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Performance {
    pub pass_rate: f64,
    pub occurrences_per_run: f64,
}

/// The tasks on which a candidate shows less of the finding than the baseline, and more.
#[derive(Debug, Clone, Default, Serialize)]
pub struct FindingByTask {
    pub better: Vec<Name>,
    pub worse: Vec<Name>,
}

impl OccurrenceCounter {
    pub fn new(
        target: &TargetFinding,
        detectors: &Detectors,
        baseline: &[Summary],
        candidate: &[Summary],
    ) -> Result<Self> {
        let kind =
            detectors.kind_named(&target.kind).with_context(|| format!("no detector {}", target.kind))?;
        let baseline_hits = baseline.iter().flat_map(|run| &run.hits).filter(|hit| hit.kind == kind);
        let mut unrelated_subjects: BTreeSet<_> = baseline_hits.map(|hit| hit.subject.clone()).collect();
        unrelated_subjects.remove(&target.subject);
        unrelated_subjects.retain(|subject| {
            let per_run = |runs| mean(runs, |run| count(run, kind, |other| other == subject));
            per_run(candidate) <= per_run(baseline)
        });
        let baseline_mean_by_task =
            mean_by_task(baseline, |run| count(run, kind, |subject| !unrelated_subjects.contains(subject)));
        Ok(Self { kind, unrelated_subjects, baseline_mean_by_task })
    }

    pub fn occurrences(&self, run: &Summary) -> f64 {
        if run.eligible.contains(self.kind) {
            count(run, self.kind, |subject| !self.unrelated_subjects.contains(subject))
        } else {
            self.baseline_mean_by_task.get(&run.totals.task_id).copied().unwrap_or_default()
        }
    }

    /// The share of these runs that the detector can judge.
    pub fn eligible_share(&self, runs: &[Summary]) -> f64 {
        mean(runs, |run| run.eligible.contains(self.kind).into())
    }

    /// On how many tasks the baseline shows the finding.
    pub fn affected_tasks(&self) -> usize {
        self.baseline_mean_by_task.values().filter(|mean| **mean > 0.0).count()
    }

    pub fn by_task(&self, candidate: &[Summary]) -> FindingByTask {
        let mut tasks = FindingByTask::default();
        for (task, after) in mean_by_task(candidate, |run| self.occurrences(run)) {
            let Some(before) = self.baseline_mean_by_task.get(&task) else { continue };
            let Some(task) = task else { continue };
            if before - after > ROUNDING {
                tasks.better.push(task);
            } else if after - before > ROUNDING {
                tasks.worse.push(task);
            }
        }
        tasks
    }

    pub fn performance(&self, runs: &[Summary]) -> Performance {
        Performance {
            pass_rate: mean(runs, |run| (run.totals.passed == Some(true)).into()),
            occurrences_per_run: mean(runs, |run| self.occurrences(run)),
        }
    }
}

/// The occurrences of `kind` in one run, over the subjects that `is_counted` accepts.
fn count(run: &Summary, kind: Kind, is_counted: impl Fn(&Option<Name>) -> bool) -> f64 {
    let hits = run.hits.iter().filter(|hit| hit.kind == kind && is_counted(&hit.subject));
    hits.map(|hit| u64::from(hit.occurrences())).sum::<u64>() as f64
}

/// Averages each task's trials.
fn mean_by_task(runs: &[Summary], value: impl Fn(&Summary) -> f64) -> BTreeMap<Option<Name>, f64> {
    let mut trials_by_task = BTreeMap::<_, Vec<f64>>::new();
    for run in runs {
        trials_by_task.entry(run.totals.task_id.clone()).or_default().push(value(run));
    }
    trials_by_task.into_iter().map(|(task, trials)| (task, mean(&trials, |trial| *trial))).collect()
}

/// 0 when there are no items.
fn mean<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    let mut sum = 0.0;
    for item in items {
        sum += value(item);
    }
    sum / items.len().max(1) as f64
}
