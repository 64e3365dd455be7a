//! Tries edits on the visible tasks, and chooses one. No held-out task has run yet.

use std::collections::BTreeSet;

use anyhow::Result;
use tracing::info;

use super::conditions::{failed_tasks, listed, percent};
use super::edit::{Brief, CommandEditor, Edit, Recipe, Refusal, patch};
use super::evidence::{Attempt, Halt, Mode, Score, Status, Target};
use super::measure::{Gauge, ROUNDING, Stored};
use super::runner::{Answer, Contender};
use super::session::Session;
use crate::analysis::Summary;
use crate::detect::Detectors;

/// An editor, often a coding agent, gets this many times what one execution does.
const EDITOR_PATIENCE: u32 = 5;

/// One version's showing on the visible tasks. `answers` and `runs` are in the same order.
#[derive(Clone)]
pub struct Round {
    pub contender: Contender,
    pub answers: Vec<Answer>,
    pub runs: Vec<Summary>,
    pub score: Score,
}

#[derive(Default)]
pub struct Search {
    pub attempts: Vec<Attempt>,
    /// `None` while no edit beats the baseline.
    pub best: Option<Round>,
    pub halt: Option<Halt>,
}

impl Round {
    pub fn of_baseline(
        contender: Contender,
        answers: Vec<Answer>,
        runs: Vec<Summary>,
        target: &Target,
        detectors: &Detectors,
    ) -> Result<Self> {
        Ok(Self {
            score: Gauge::new(target, detectors, &runs, &runs)?.score(&runs),
            contender,
            answers,
            runs,
        })
    }

    /// The executions that crashed, hung or flooded their output.
    fn faults(&self) -> Option<String> {
        let mut errors = self.answers.iter().filter_map(|answer| answer.execution.error.as_deref());
        let (first, others) = (errors.next()?.lines().next()?, errors.count());
        Some(format!("{} of its executions gave no answer, and the first {first}", others + 1))
    }

    fn failed_musts(&self) -> BTreeSet<&str> {
        failed_tasks(
            self.answers.iter().map(|answer| &answer.execution).filter(|execution| execution.must_pass),
        )
    }
}

impl Search {
    pub fn run(session: &mut Session, target: &Target, baseline: &Round) -> Result<Self> {
        let mut search = Self::default();
        let earlier = session.history.attempts(target, session.exam)?;
        for number in 1..=session.request.k {
            search.halt = session.tampering().map(Halt::Invalid);
            if search.halt.is_none()
                && search.best.is_none()
                && !session.plan.allows_an_edit(session.executions.len())
            {
                search.halt = Some(Halt::OutOfExecutions);
            }
            if search.halt.is_some() || !session.plan.allows_an_edit(session.executions.len()) {
                break;
            }
            let Some(edit) = search.ask_editor(session, target, baseline, &earlier, number)? else { break };
            let attempt = match edit {
                Ok(edit) => search.try_edit(session, target, baseline, edit, number)?,
                Err(refusal) => search.note_refusal(refusal, number),
            };
            let (summary, result) =
                (&attempt.summary, attempt.result.lines().collect::<Vec<_>>().join(" | "));
            info!(
                "Edit {number}{}: {result}.",
                if summary.is_empty() { String::new() } else { format!(" ({summary})") }
            );
            session.history.add_attempt(target, &attempt.without_secrets(&session.harness.secrets))?;
            search.attempts.push(attempt);
            if search.halt.is_some() {
                break;
            }
        }
        search.halt = session.tampering().map(Halt::Invalid).or(search.halt);
        if matches!(search.halt, Some(Halt::Invalid(_))) {
            search.best = None;
        }
        let best = search.best.as_ref().map(|best| &best.contender.version);
        let is_best = |attempt: &&mut Attempt| best.is_some() && attempt.harness_version.as_ref() == best;
        if let Some(chosen) = search.attempts.iter_mut().find(is_best) {
            chosen.status = Status::Chosen;
        }
        Ok(search)
    }

    /// `None` when the recipe has no more edits.
    fn ask_editor(
        &self,
        session: &Session,
        target: &Target,
        baseline: &Round,
        earlier: &[Attempt],
        number: usize,
    ) -> Result<Option<Result<Edit, Refusal>>> {
        let Session { request, harness, exam, .. } = *session;
        let Some(line) = &request.editor else {
            let recipe =
                Recipe::for_finding(&harness.config.surfaces, &target.kind, target.subject.as_deref())?;
            return Ok(recipe.edit(harness, number)?.map(Ok));
        };
        let start = self.best.as_ref().filter(|_| request.mode == Mode::Sequential).unwrap_or(baseline);
        let brief =
            Brief::write(session, target, start, number, earlier.iter().chain(&self.attempts).collect())?;
        let timeout = request.editor_timeout.unwrap_or(harness.timeout.saturating_mul(EDITOR_PATIENCE));
        info!("Asking the editor for edit {number} of {}.", request.k);
        let editor = CommandEditor { line, timeout, harness, exam, supervisor: session.runner.supervisor };
        editor.edit(&start.contender.files, &brief).map(Some)
    }

    fn note_refusal(&mut self, refusal: Refusal, number: usize) -> Attempt {
        let (status, what) = match refusal {
            Refusal::Failed(what) => (Status::Failed, what),
            Refusal::Invalid(what) => {
                self.halt = Some(Halt::Invalid(format!("The editor {what}.")));
                (Status::Invalid, what)
            }
        };
        let (summary, patch, result) = (String::new(), String::new(), format!("the editor {what}"));
        Attempt { number, summary, status, result, harness_version: None, visible: None, patch }
    }

    fn try_edit(
        &mut self,
        session: &mut Session,
        target: &Target,
        baseline: &Round,
        edit: Edit,
        number: usize,
    ) -> Result<Attempt> {
        let contender = Contender::new(edit.version);
        let mut attempt = Attempt {
            number,
            summary: edit.summary,
            status: Status::DidNotHelp,
            result: "changed nothing".into(),
            harness_version: Some(contender.version.clone()),
            visible: Some(baseline.score),
            patch: patch::between(&baseline.contender.files, &contender.files),
        };
        if let Some(twin) =
            self.attempts.iter().find(|tried| tried.harness_version == attempt.harness_version)
        {
            let result = format!("the same as edit {}", twin.number);
            return Ok(Attempt { status: twin.status, visible: twin.visible, result, ..attempt });
        } else if attempt.patch.is_empty() {
            return Ok(attempt);
        }
        let answers = session.run_visible(format!("Edit {number}"), &contender)?;
        let runs =
            Stored::read(&session.query)?.runs(answers.iter().map(|answer| &answer.execution), &target.agent);
        let gauge = Gauge::new(target, &session.query.detectors, &baseline.runs, &runs)?;
        let round = Round { score: gauge.score(&runs), contender, answers, runs };
        let objection = objection(baseline, &round, &gauge, session.exam.gate.rule.max_pass_rate_drop);
        attempt.visible = Some(round.score);
        attempt.result = format!(
            "{} pass, {:.2} occurrences a run{}{}",
            percent(round.score.pass_rate),
            round.score.occurrences_per_run,
            objection.as_ref().map(|objection| format!("; {objection}")).unwrap_or_default(),
            round.faults().map(|faults| format!("; {faults}")).unwrap_or_default()
        );
        if objection.is_none() {
            attempt.status = Status::Helped;
            if self.best.as_ref().is_none_or(|best| beats(round.score, best.score)) {
                self.best = Some(round);
            }
        }
        Ok(attempt)
    }
}

/// Why this edit cannot be chosen.
fn objection(baseline: &Round, round: &Round, gauge: &Gauge, margin: f64) -> Option<String> {
    let before = gauge.score(&baseline.runs);
    let broken: BTreeSet<&str> = round.failed_musts().difference(&baseline.failed_musts()).copied().collect();
    let broken = (!broken.is_empty()).then(|| format!("it fails must_pass tasks: {}", listed(&broken)));
    if before.pass_rate - round.score.pass_rate > margin + ROUNDING {
        let drop = format!("the pass rate drops too far from {}", percent(before.pass_rate));
        Some([drop].into_iter().chain(broken).collect::<Vec<_>>().join(", and "))
    } else if broken.is_some() {
        broken
    } else if round.score.occurrences_per_run < before.occurrences_per_run - ROUNDING {
        None
    } else if gauge.eligible_share(&round.runs) < gauge.eligible_share(&baseline.runs) {
        Some("its traces no longer show what the detector needs, and going silent is no fix".into())
    } else {
        Some("no fewer than the baseline".into())
    }
}

/// Fewer occurrences win, then more passes, and then the earlier edit.
fn beats(new: Score, best: Score) -> bool {
    let fewer = best.occurrences_per_run - new.occurrences_per_run;
    fewer > ROUNDING || fewer > -ROUNDING && new.pass_rate > best.pass_rate + ROUNDING
}
