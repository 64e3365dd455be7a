//! Executions joined with their traces, and a finding's occurrences in them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};

use super::evidence::{Execution, Score, Target};
use crate::analysis::Summary;
use crate::detect::{Detectors, Kind};
use crate::query::{Filter, Query};
use crate::text::Name;

/// Means of small whole numbers differ by more than this, or only by rounding.
pub const ROUNDING: f64 = 1e-9;

/// The runs of an evidence store, by id.
pub struct Stored(HashMap<String, Summary>);

impl Stored {
    pub fn read(query: &Query) -> Result<Self> {
        Ok(Self(query.runs(&Filter::default())?.into_iter().map(|run| (run.totals.run_id(), run)).collect()))
    }

    /// One run for each execution. Its task, version and duration are the runner's, whatever its traces say.
    /// Runs that match no execution are left out.
    pub fn runs<'a>(&self, executions: impl IntoIterator<Item = &'a Execution>, agent: &str) -> Vec<Summary> {
        let run = |execution: &Execution| {
            let mut run = self.0.get(&execution.run_id).cloned().unwrap_or_default();
            run.totals.agent = agent.into();
            run.totals.harness_version = execution.harness_version.as_str().into();
            run.totals.task_id = Some(execution.task_id.as_str().into());
            run.totals.passed = Some(execution.passed);
            run.totals.duration_ms = Some(execution.duration_ms);
            run
        };
        executions.into_iter().map(run).collect()
    }

    /// The store has the runner's outcome too. They differ only if an agent posed as the runner, or one was edited.
    pub fn contradicts(&self, execution: &Execution) -> bool {
        self.0.get(&execution.run_id).is_none_or(|run| run.totals.passed != Some(execution.passed))
    }

    /// How many runs match no execution.
    pub fn strays(&self, executions: &[Execution]) -> usize {
        self.0.len() - executions.iter().filter(|execution| self.0.contains_key(&execution.run_id)).count()
    }

    /// The name under which the agent sends most of its traces.
    pub fn agent(&self) -> Option<&Name> {
        let mut counts = BTreeMap::<&Name, usize>::new();
        for run in self.0.values().filter(|run| is_traced(run)) {
            *counts.entry(&run.totals.agent).or_default() += 1;
        }
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(agent, _)| agent)
    }
}

/// Whether the agent added any span to the runner's own.
pub fn is_traced(run: &Summary) -> bool {
    run.totals.spans > 1
}

/// Counts a finding in a candidate's runs, so that hiding, renaming or moving it is no gain.
pub struct Gauge {
    pub kind: Kind,
    /// The kind's other subjects that are no part of this finding.
    apart: BTreeSet<Option<Name>>,
    /// The baseline's mean on each task.
    usual: BTreeMap<Option<Name>, f64>,
}

/// The tasks on which a candidate shows less of the finding than the baseline, and more.
#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct Shifts {
    pub better: Vec<Name>,
    pub worse: Vec<Name>,
}

impl Gauge {
    pub fn new(
        target: &Target,
        detectors: &Detectors,
        baseline: &[Summary],
        candidate: &[Summary],
    ) -> Result<Self> {
        let kind =
            detectors.kind_named(&target.kind).with_context(|| format!("no detector {}", target.kind))?;
        let hits = baseline.iter().flat_map(|run| &run.hits).filter(|hit| hit.kind == kind);
        let mut apart: BTreeSet<_> = hits.map(|hit| hit.subject.clone()).collect();
        apart.remove(&target.subject);
        // A subject that grew may be the finding under another name, so it counts too.
        apart.retain(|subject| {
            let per_run = |runs| mean(runs, |run| count(run, kind, |other| other == subject));
            per_run(candidate) <= per_run(baseline)
        });
        let usual = task_means(baseline, |run| count(run, kind, |subject| !apart.contains(subject)));
        Ok(Self { kind, apart, usual })
    }

    /// A run that the detector cannot judge counts as the baseline's runs of its task did.
    pub fn occurrences(&self, run: &Summary) -> f64 {
        match run.eligible.contains(self.kind) {
            true => count(run, self.kind, |subject| !self.apart.contains(subject)),
            false => self.usual.get(&run.totals.task_id).copied().unwrap_or_default(),
        }
    }

    pub fn eligible_share(&self, runs: &[Summary]) -> f64 {
        mean(runs, |run| run.eligible.contains(self.kind).into())
    }

    pub fn tasks_showing_it(&self) -> usize {
        self.usual.values().filter(|mean| **mean > 0.0).count()
    }

    pub fn shifts(&self, candidate: &[Summary]) -> Shifts {
        let mut shifts = Shifts::default();
        for (task, now) in task_means(candidate, |run| self.occurrences(run)) {
            let change = now - self.usual.get(&task).unwrap_or(&now);
            if change.abs() > ROUNDING {
                if change < 0.0 { &mut shifts.better } else { &mut shifts.worse }.extend(task);
            }
        }
        shifts
    }

    pub fn score(&self, runs: &[Summary]) -> Score {
        Score {
            pass_rate: mean(runs, |run| (run.totals.passed == Some(true)).into()),
            occurrences_per_run: mean(runs, |run| self.occurrences(run)),
        }
    }
}

fn count(run: &Summary, kind: Kind, counts: impl Fn(&Option<Name>) -> bool) -> f64 {
    let hits = run.hits.iter().filter(|hit| hit.kind == kind && counts(&hit.subject));
    hits.map(|hit| u64::from(hit.occurrences())).sum::<u64>() as f64
}

fn task_means(runs: &[Summary], value: impl Fn(&Summary) -> f64) -> BTreeMap<Option<Name>, f64> {
    let mut trials = BTreeMap::<_, Vec<f64>>::new();
    runs.iter().for_each(|run| trials.entry(run.totals.task_id.clone()).or_default().push(value(run)));
    trials.into_iter().map(|(task, trials)| (task, mean(&trials, |trial| *trial))).collect()
}

fn mean<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    items.iter().map(value).fold(0.0, |sum, value| sum + value) / items.len().max(1) as f64
}
