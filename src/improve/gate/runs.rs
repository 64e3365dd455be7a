//! Joins the runner's executions with the runs that their traces make up.

use std::collections::{BTreeMap, HashMap};

use crate::improve::exec::Execution;
use crate::tables::Summary;
use crate::text::Name;

/// The runs of an evidence store.
pub struct RunsById(HashMap<String, Summary>);

impl RunsById {
    pub fn new(runs: Vec<Summary>) -> Self {
        Self(runs.into_iter().map(|run| (run.totals.run_id(), run)).collect())
    }

    /// One run for each execution, in the same order. Its task, version, outcome and duration are the runner's,
    /// whatever its traces say.
    pub fn runs_of<'a>(
        &self,
        executions: impl IntoIterator<Item = &'a Execution>,
        agent: &str,
    ) -> Vec<Summary> {
        let mut runs = Vec::new();
        for execution in executions {
            let mut run = self.0.get(&execution.run_id).cloned().unwrap_or_default();
            run.totals.agent = agent.into();
            run.totals.harness_version = execution.harness_version.as_str().into();
            run.totals.task_id = Some(execution.task_id.as_str().into());
            run.totals.passed = Some(execution.passed);
            run.totals.duration_ms = Some(execution.duration_ms);
            runs.push(run);
        }
        runs
    }

    /// The runner also stores each outcome as a span. The store and the execution can differ only if an agent sent
    /// spans that pose as the runner's, or if someone changed the evidence.
    pub fn contradicts(&self, execution: &Execution) -> bool {
        self.0.get(&execution.run_id).is_none_or(|run| run.totals.passed != Some(execution.passed))
    }

    /// How many runs belong to none of these executions.
    pub fn count_unmatched(&self, executions: &[Execution]) -> usize {
        let matched = executions.iter().filter(|execution| self.0.contains_key(&execution.run_id)).count();
        self.0.len() - matched
    }

    /// The name under which the agent sends most of its traces.
    pub fn commonest_agent(&self) -> Option<&Name> {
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
