//! Joins the runner's executions with the runs that their traces make up.

use std::collections::{BTreeMap, HashMap};

use crate::detect::Detectors;
use crate::improve::exec::Execution;
use crate::tables::Summary;
use crate::text::Name;

/// The runs of an evidence store.
pub struct RunsById {
    runs: HashMap<String, Summary>,
    detectors: Detectors,
}

impl RunsById {
    pub fn new(runs: Vec<Summary>, detectors: &Detectors) -> Self {
        let runs = runs.into_iter().map(|run| (run.totals.run_id(), run)).collect();
        Self { runs, detectors: detectors.clone() }
    }

    /// One run for each execution, in the same order; a conversation's runs are taken together. Its task, version,
    /// outcome and duration are the runner's, whatever its traces say.
    pub fn runs_of<'a>(
        &self,
        executions: impl IntoIterator<Item = &'a Execution>,
        agent: &str,
    ) -> Vec<Summary> {
        let mut runs = Vec::new();
        for execution in executions {
            let own_runs = execution.run_ids().map(|id| self.runs.get(id).cloned().unwrap_or_default());
            let mut run = self.together(own_runs.collect());
            run.totals.agent = agent.into();
            run.totals.harness_version = execution.harness_version.as_str().into();
            run.totals.task_id = Some(execution.task_id.as_str().into());
            run.totals.passed = Some(execution.passed);
            run.totals.duration_ms = Some(execution.duration_ms);
            runs.push(run);
        }
        runs
    }

    /// A conversation is traced only if each of its messages is.
    fn together(&self, runs: Vec<Summary>) -> Summary {
        let parts: Vec<_> = runs.iter().map(|run| run.totals.telemetry).collect();
        let mut all = Summary::together(runs, &self.detectors);
        let telemetry = &mut all.totals.telemetry;
        telemetry.has_agent_span = parts.iter().all(|part| part.has_agent_span);
        telemetry.calls_without_step = parts.iter().map(|part| part.calls_without_step).sum();
        telemetry.calls_without_span = parts.iter().map(|part| part.calls_without_span).sum();
        all
    }

    /// The runner also stores each outcome as a span. The store and the execution can differ only if an agent sent
    /// spans that pose as the runner's, or if someone changed the evidence.
    pub fn contradicts(&self, execution: &Execution) -> bool {
        self.runs.get(&execution.run_id).is_none_or(|run| run.totals.passed != Some(execution.passed))
    }

    /// How many runs belong to none of these executions.
    pub fn count_unmatched(&self, executions: &[Execution]) -> usize {
        let matched =
            executions.iter().flat_map(Execution::run_ids).filter(|id| self.runs.contains_key(*id)).count();
        self.runs.len() - matched
    }

    /// The name under which the agent sends most of its traces.
    pub fn commonest_agent(&self) -> Option<&Name> {
        let mut counts = BTreeMap::<&Name, usize>::new();
        for run in self.runs.values().filter(|run| is_traced(run)) {
            *counts.entry(&run.totals.agent).or_default() += 1;
        }
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(agent, _)| agent)
    }
}

/// Whether the traces show anything of the agent's work. The runner's span and a web server's do not.
pub fn is_traced(run: &Summary) -> bool {
    run.totals.telemetry.has_agent_span
}
