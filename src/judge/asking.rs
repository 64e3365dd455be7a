//! Asking about many runs at once, until they are done or something says stop.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::answers::Answers;
use super::budget::{Budget, Spend, Tariff};
use super::case::Case;
use super::progress::Progress;
use super::prompt::prompt;
use super::reader::CaseReader;
use super::report::{Asked, Stop};
use super::verdict::Verdict;
use crate::llm::{ChatClient, ChatError, Prompt};
use crate::store::TraceId;

/// The runs that are read from the store at one time.
const BATCH_RUNS: usize = 200;
/// So many in a row are the server's or the model's fault, and not the runs'.
const MOST_FAILURES_IN_A_ROW: usize = 5;
const MOST_UNKNOWN_IN_A_ROW: usize = 25;

pub struct Asker<'a> {
    pub client: ChatClient,
    pub question: &'a str,
    pub max_prompt_bytes: usize,
    pub tariff: &'a Tariff,
    pub budget: Budget,
    pub answers: &'a Answers,
    /// Set from outside by an interrupt, and from here for any other reason to stop.
    pub stop: &'a AtomicBool,
    pub tally: Mutex<Tally>,
}

#[derive(Default)]
pub struct Tally {
    pub asked: Asked,
    pub answers: HashMap<TraceId, Option<bool>>,
    /// The most that the request which the budget had no room for could have taken.
    pub unaffordable: Option<Spend>,
    failures_in_a_row: usize,
    unknown_in_a_row: usize,
}

enum NoVerdict {
    OverBudget(Spend),
    Chat(ChatError),
}

impl Asker<'_> {
    pub fn ask_about(&self, runs: &[TraceId], reader: &CaseReader, jobs: usize) {
        let progress = Mutex::new(Progress::start(runs.len()));
        let read = |batch| reader.cases(batch).inspect_err(|error| self.halt_for(error)).unwrap_or_default();
        let batches = runs.chunks(BATCH_RUNS).take_while(|_| !self.stop.load(Ordering::Relaxed));
        let cases = Mutex::new(batches.flat_map(read));
        let next_case = || cases.lock().next().filter(|_| !self.stop.load(Ordering::Relaxed));
        std::thread::scope(|scope| {
            for _ in 0..jobs.min(runs.len()) {
                scope.spawn(|| {
                    while let Some((run, case)) = next_case() {
                        match self.judge(run, &case) {
                            Ok(true) => progress.lock().advance(),
                            Ok(false) => {}
                            Err(error) => self.halt_for(&error),
                        }
                    }
                });
            }
        });
    }

    /// False if the run is left for next time without having been asked about.
    fn judge(&self, run: TraceId, case: &Case) -> Result<bool> {
        match self.verdict(case) {
            Ok(verdict) => {
                self.answers.store(run, &verdict)?;
                self.count_answer(run, verdict);
            }
            Err(NoVerdict::OverBudget(needed)) => {
                self.tally.lock().unaffordable.get_or_insert(needed);
                self.halt(Stop::Budget, None);
                return Ok(false);
            }
            Err(NoVerdict::Chat(ChatError::Cancelled)) => return Ok(false),
            Err(NoVerdict::Chat(error @ ChatError::Unusable(_))) => return Err(error.into()),
            Err(NoVerdict::Chat(error)) => self.count_failure(error.to_string()),
        }
        Ok(true)
    }

    fn verdict(&self, case: &Case) -> Result<Verdict, NoVerdict> {
        let (mut sent, mut was_lost) = (prompt(self.question, case, self.max_prompt_bytes), false);
        loop {
            match self.ask_within_budget(&sent) {
                Err(NoVerdict::Chat(ChatError::Lost(_))) if !was_lost => was_lost = true,
                Err(NoVerdict::Chat(ChatError::TooLong(cause))) => {
                    let shorter = prompt(self.question, case, sent.bytes() * 2 / 3);
                    if shorter.bytes() >= sent.bytes() {
                        return Err(NoVerdict::Chat(ChatError::TooLong(cause)));
                    }
                    sent = shorter;
                }
                // It would be refused each time, and so stand in the way of the older runs for good.
                Err(NoVerdict::Chat(ChatError::Filtered(cause))) => return Ok(Verdict::unknown(cause)),
                result => return result,
            }
        }
    }

    fn ask_within_budget(&self, prompt: &Prompt) -> Result<Verdict, NoVerdict> {
        let set_aside = self.budget.set_aside(self.tariff.at_most(prompt)).map_err(NoVerdict::OverBudget)?;
        let result = self.client.ask(prompt, self.stop);
        let counted = match &result {
            Ok(reply) => reply.tokens.map(|tokens| self.tariff.of(tokens)),
            Err(ChatError::Lost(_) | ChatError::TimedOut(_)) => None,
            Err(_) => Some(Spend::default()),
        };
        self.tally.lock().asked.uncounted_requests += usize::from(counted.is_none());
        // This comes before settling, which lets the waiting requests go.
        let has_never_answered = self.tally.lock().answers.is_empty();
        match &result {
            Err(ChatError::Unusable(cause)) => self.halt(Stop::Error, Some(cause.clone())),
            Err(ChatError::TimedOut(cause)) if has_never_answered => {
                self.halt(Stop::Error, Some(cause.clone()))
            }
            _ => {}
        }
        self.budget.settle(set_aside, counted.unwrap_or(set_aside));
        result.map(|reply| Verdict::read(&reply)).map_err(NoVerdict::Chat)
    }

    fn count_answer(&self, run: TraceId, verdict: Verdict) {
        let mut tally = self.tally.lock();
        tally.answers.insert(run, verdict.answer);
        tally.failures_in_a_row = 0;
        tally.unknown_in_a_row = if verdict.answer.is_none() { tally.unknown_in_a_row + 1 } else { 0 };
        match verdict.answer {
            Some(true) => tally.asked.yes += 1,
            Some(false) => tally.asked.no += 1,
            None => {
                tally.asked.unknown += 1;
                tally.asked.first_unknown.get_or_insert(verdict.reason);
            }
        }
        if tally.unknown_in_a_row == MOST_UNKNOWN_IN_A_ROW {
            drop(tally);
            let cause = format!(
                "{MOST_UNKNOWN_IN_A_ROW} answers in a row were unknown; try another question or model"
            );
            self.halt(Stop::Error, Some(cause));
        }
    }

    fn count_failure(&self, cause: String) {
        let mut tally = self.tally.lock();
        tally.asked.failed += 1;
        tally.asked.first_failure.get_or_insert(cause.clone());
        tally.failures_in_a_row += 1;
        if tally.failures_in_a_row == MOST_FAILURES_IN_A_ROW {
            drop(tally);
            self.halt(
                Stop::Error,
                Some(format!("{MOST_FAILURES_IN_A_ROW} runs in a row got no reply: {cause}")),
            );
        }
    }

    fn halt_for(&self, error: &anyhow::Error) {
        self.halt(Stop::Error, Some(format!("{error:#}")));
    }

    /// The first error is the one that is reported, even after a stop at the budget.
    fn halt(&self, stop: Stop, error: Option<String>) {
        self.stop.store(true, Ordering::Relaxed);
        let asked = &mut self.tally.lock().asked;
        if asked.error.is_none() {
            (asked.stopped, asked.error) = (Some(stop), error);
        }
    }
}
