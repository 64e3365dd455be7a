//! Tries edits on the visible tasks, and chooses one. No edit has met a held-out task yet.

use anyhow::Result;
use tracing::info;

use super::edit::{Edit, EditFailure, EditRequest, Editor, EditorReply, patch};
use super::evidence::{Attempt, AttemptStatus, EarlyStop, SearchMode};
use super::experiment::Experiment;
use super::gate::{Assessment, GateTerms, Performance, VisibleRuns, percent};
use super::harness::HarnessVersion;

pub struct EditSearch<'a> {
    terms: GateTerms<'a>,
    baseline: &'a VisibleRuns,
    pub attempts: Vec<Attempt>,
    /// `None` while no edit beats the baseline. Of two equally good edits, it is the earlier.
    pub best: Option<(VisibleRuns, Assessment)>,
    pub early_stop: Option<EarlyStop>,
}

impl<'a> EditSearch<'a> {
    pub fn run(
        experiment: &mut Experiment,
        editor: &dyn Editor,
        terms: GateTerms<'a>,
        baseline: &'a VisibleRuns,
    ) -> Result<Self> {
        let mut search = Self { terms, baseline, attempts: Vec::new(), best: None, early_stop: None };
        search.early_stop = search.try_edits(experiment, editor)?;
        if let Some(tampering) = experiment.tampering() {
            search.early_stop = Some(tampering);
        }
        if matches!(search.early_stop, Some(EarlyStop::Invalid(_))) {
            search.best = None;
        }
        search.mark_chosen();
        Ok(search)
    }

    /// Asks for up to `--k` edits. Gives the reason if the held-out tasks are not to follow.
    fn try_edits(&mut self, experiment: &mut Experiment, editor: &dyn Editor) -> Result<Option<EarlyStop>> {
        let remembered = experiment.notes.attempts(self.terms.target, experiment.suite)?;
        for number in 1..=experiment.options.k {
            if let Some(tampering) = experiment.tampering() {
                return Ok(Some(tampering));
            }
            if !experiment.budget.allows_an_edit(experiment.executions.len()) {
                // An edit that has helped can still go on to the held-out tasks.
                return Ok(if self.best.is_some() { None } else { Some(EarlyStop::OutOfExecutions) });
            }
            let request = EditRequest {
                target: self.terms.target,
                start: self.starting_point(experiment.options.mode),
                number,
                attempts: remembered.iter().chain(&self.attempts).collect(),
            };
            match editor.edit(&request)? {
                EditorReply::NoMoreEdits => break,
                EditorReply::Edit(edit) => {
                    let attempt = self.try_edit(experiment, edit, number)?;
                    self.keep(experiment, attempt)?;
                    let mut still_needed = vec![self.baseline.version.id.as_str()];
                    still_needed.extend(self.best.as_ref().map(|(best, _)| best.version.id.as_str()));
                    experiment.runner.keep_only(&still_needed);
                }
                EditorReply::Failure(EditFailure::Failed(what)) => {
                    self.keep(experiment, attempt_without_edit(number, AttemptStatus::Failed, &what))?;
                }
                EditorReply::Failure(EditFailure::Invalid(what)) => {
                    self.keep(experiment, attempt_without_edit(number, AttemptStatus::Invalid, &what))?;
                    return Ok(Some(EarlyStop::Invalid(format!("The editor {what}."))));
                }
            }
        }
        Ok(None)
    }

    fn starting_point(&self, mode: SearchMode) -> &VisibleRuns {
        match (mode, &self.best) {
            // An edit that starts from a harmful one would inherit its harm.
            (SearchMode::Sequential, Some((best, assessment))) if assessment.harm.is_none() => best,
            _ => self.baseline,
        }
    }

    fn try_edit(&mut self, experiment: &mut Experiment, edit: Edit, number: usize) -> Result<Attempt> {
        let version = HarnessVersion::new(edit.files);
        let mut attempt = Attempt {
            number,
            summary: edit.summary,
            status: AttemptStatus::DidNotHelp,
            result: "changed nothing".into(),
            harness_version: Some(version.id.clone()),
            visible: Some(self.baseline.performance),
            patch: patch::between(&self.baseline.version.files, &version.files),
        };
        if let Some(same) =
            self.attempts.iter().find(|tried| tried.harness_version == attempt.harness_version)
        {
            let result = format!("the same as edit {}", same.number);
            return Ok(Attempt { status: same.status, visible: same.visible, result, ..attempt });
        }
        if attempt.patch.is_empty() {
            return Ok(attempt);
        }

        let results = experiment.run_visible(&format!("Edit {number}"), &version)?;
        // The baseline's runs are read again, since what is normal for an agent depends on all the runs in the store.
        let stored = experiment.stored_runs()?;
        let [before, after] = [&self.baseline.results, &results]
            .map(|results| stored.sample_of(results, &self.terms.target.agent));
        let assessment = Assessment::of(&before, &after, self.terms)?;
        let runs = after.runs;
        let candidate = VisibleRuns { performance: assessment.performance, version, results, runs };
        attempt.visible = Some(candidate.performance);
        attempt.result = describe_result(&candidate, &assessment);
        if assessment.objection.is_none() {
            attempt.status = AttemptStatus::Helped;
            if self.best.as_ref().is_none_or(|(_, best)| assessment.beats(best, &self.terms.noise)) {
                self.best = Some((candidate, assessment));
            }
        }
        Ok(attempt)
    }

    /// Tells the user of the attempt, and keeps it for the record and for later runs of `improve`.
    fn keep(&mut self, experiment: &Experiment, attempt: Attempt) -> Result<()> {
        let summary =
            if attempt.summary.is_empty() { String::new() } else { format!(" ({})", attempt.summary) };
        let result = attempt.result.lines().collect::<Vec<_>>().join(" | ");
        info!("Edit {}{summary}: {result}.", attempt.number);
        experiment
            .notes
            .add_attempt(self.terms.target, &attempt.without_secrets(&experiment.harness.secrets))?;
        self.attempts.push(attempt);
        Ok(())
    }

    fn mark_chosen(&mut self) {
        let Some((best, _)) = &self.best else { return };
        let best_id = Some(&best.version.id);
        if let Some(chosen) =
            self.attempts.iter_mut().find(|attempt| attempt.harness_version.as_ref() == best_id)
        {
            chosen.status = AttemptStatus::Chosen;
        }
    }
}

fn attempt_without_edit(number: usize, status: AttemptStatus, what_the_editor_did: &str) -> Attempt {
    Attempt {
        number,
        summary: String::new(),
        status,
        result: format!("the editor {what_the_editor_did}"),
        harness_version: None,
        visible: None,
        patch: String::new(),
    }
}

/// Such as "90% pass, 1.20 occurrences a run; no fewer than the baseline".
fn describe_result(candidate: &VisibleRuns, assessment: &Assessment) -> String {
    let Performance { pass_rate, occurrences_per_run } = candidate.performance;
    let mut clauses =
        vec![format!("{} pass, {occurrences_per_run:.2} occurrences a run", percent(pass_rate))];
    clauses.extend(assessment.objection.clone());
    clauses.extend(assessment.harm.clone());
    clauses.extend(candidate.describe_crashes());
    clauses.join("; ")
}
