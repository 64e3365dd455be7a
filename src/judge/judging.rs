//! One command's work: the plan, the asking, and the report.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::answers::{Answers, Earlier, lock_judge};
use super::asking::{Asker, Tally};
use super::budget::{Budget, Limits, Spend, Tariff};
use super::figures::{JudgedRun, Yardstick};
use super::prompt::prompt;
use super::question::question_of;
use super::reader::CaseReader;
use super::report::{Asked, JudgeReport, Plan, Stop};
use crate::config::Llm;
use crate::llm::ChatClient;
use crate::prices::amount;
use crate::query::Filter;
use crate::service::wording::counted;
use crate::service::{ScoredRun, Service};
use crate::store::TraceId;

/// The likely cost comes from the prompts of about this many runs, evenly spread.
const SAMPLED_RUNS: usize = 200;

const NO_MODEL: &str = "no model is set, so nothing was sent. To name one, add this to tracemend.toml:\n\n\
    [llm]\nurl = \"https://api.openai.com/v1\"   # or any server with that API\nmodel = \"gpt-4o-mini\"\n\
    key_env = \"OPENAI_API_KEY\"          # leave it out if the server needs no key";

pub struct JudgeOptions {
    pub name: String,
    pub filter: Filter,
    /// Ask about this many runs at most, the newest that have no answer.
    pub limit: Option<usize>,
    pub limits: Limits,
    pub jobs: usize,
    pub retry_unknown: bool,
    /// The name of people's score, if it is not the judge's.
    pub against: Option<String>,
    /// Plan and report, but ask nothing.
    pub dry_run: bool,
}

pub struct Judging<'a> {
    pub plan: Plan,
    service: &'a Service,
    options: &'a JudgeOptions,
    llm: &'a Llm,
    tariff: Tariff,
    answers: Answers,
    reader: CaseReader<'a>,
    selected: Vec<ScoredRun>,
    to_ask: Vec<TraceId>,
    /// `None` if nothing is to be sent, so that the figures need no key.
    client: Option<ChatClient>,
    notes: Vec<String>,
    _lock: Option<File>,
}

impl<'a> Judging<'a> {
    /// It sends nothing.
    pub fn plan(service: &'a Service, options: &'a JudgeOptions) -> Result<Self> {
        let (config, name) = (service.config(), options.name.as_str());
        let llm = config.llm.as_ref().context(NO_MODEL)?;
        let question = question_of(name, &config.judges)?;
        let tariff = Tariff::new(config, llm);
        let limits = tariff.limits(options.limits)?;
        let store = service.store()?;
        let lock = if options.dry_run { None } else { Some(lock_judge(store, name)?) };
        let answers = Answers::read(store, config, name, &llm.model, question)?;
        let (selected, notes) =
            service.scored_runs(&options.filter, &[options.against.as_deref().unwrap_or(name)])?;

        let needs_asking = |run: &&ScoredRun| match answers.earlier(run) {
            Earlier::Nothing | Earlier::Other => true,
            Earlier::Answer(answer) => answer.is_none() && options.retry_unknown,
        };
        let unanswered = Vec::from_iter(selected.iter().filter(needs_asking));
        let reader = CaseReader::new(service)?;
        let judgeable = reader.judgeable(&unanswered, options.limit.unwrap_or(usize::MAX))?;
        let to_ask = Vec::from_iter(judgeable.runs.iter().map(|run| run.trace_ids[0]));

        let sample =
            Vec::from_iter(to_ask.iter().copied().step_by(to_ask.len().div_ceil(SAMPLED_RUNS).max(1)));
        let mut of_sample = Spend::default();
        for (_, case) in reader.cases(&sample)? {
            of_sample = of_sample.plus(tariff.likely(&prompt(question, &case, llm.max_prompt_bytes)));
        }
        let of_all =
            |of_sample: u64| (of_sample as f64 * to_ask.len() as f64 / sample.len().max(1) as f64) as u64;
        let plan = Plan {
            name: name.into(),
            question: question.to_owned(),
            model: llm.model.clone(),
            url: llm.address().to_owned(),
            selected: selected.len(),
            asked_before: selected.len() - unanswered.len(),
            to_ask: to_ask.len(),
            over_limit: unanswered.len() - to_ask.len() - judgeable.skipped.values().sum::<usize>(),
            to_replace: judgeable.runs.iter().filter(|run| answers.earlier(run) == Earlier::Other).count(),
            skipped: judgeable.skipped,
            likely_tokens: of_all(of_sample.tokens),
            likely_cost: tariff.has_price().then(|| amount(of_all(of_sample.cost))),
            currency: tariff.pricing.currency().cloned(),
            budget: limits.money,
            token_budget: limits.tokens,
        };
        let client = if options.dry_run || to_ask.is_empty() { None } else { Some(ChatClient::new(llm)?) };
        Ok(Self {
            plan,
            service,
            options,
            llm,
            tariff,
            answers,
            reader,
            selected,
            to_ask,
            client,
            notes,
            _lock: lock,
        })
    }

    /// Asks, until it is done or `stop` is set. What went wrong on the way is in the report, with what was done.
    pub fn carry_out(mut self, stop: &AtomicBool) -> JudgeReport {
        let (mut tally, spent) = match self.client.take() {
            Some(client) => self.ask(client, stop),
            None => Default::default(),
        };
        let asked = &mut tally.asked;
        asked.left = self.to_ask.len() - asked.yes - asked.no - asked.unknown - asked.failed;
        asked.tokens = spent.tokens;
        asked.cost = self.tariff.has_price().then(|| amount(spent.cost));
        if asked.stopped.is_none() && asked.left > 0 && stop.load(Ordering::Relaxed) {
            asked.stopped = Some(Stop::Interrupt);
        }
        if asked.error.is_none() && asked.yes + asked.no + asked.unknown == 0 && asked.failed > 0 {
            (asked.stopped, asked.error) = (Some(Stop::Error), asked.first_failure.clone());
        }
        asked.next_tokens_at_most = tally.unaffordable.map(|needed| needed.tokens);
        asked.next_cost_at_most =
            tally.unaffordable.and_then(|needed| asked.cost.and(Some(amount(needed.cost))));
        self.report(tally.asked, &tally.answers)
    }

    fn ask(&self, client: ChatClient, stop: &AtomicBool) -> (Tally, Spend) {
        let asker = Asker {
            client,
            question: &self.plan.question,
            max_prompt_bytes: self.llm.max_prompt_bytes,
            tariff: &self.tariff,
            budget: Budget::new(Limits { money: self.plan.budget, tokens: self.plan.token_budget }),
            answers: &self.answers,
            stop,
            tally: Default::default(),
        };
        asker.ask_about(&self.to_ask, &self.reader, self.options.jobs);
        (asker.tally.into_inner(), asker.budget.spent())
    }

    fn report(self, asked: Asked, new_answers: &HashMap<TraceId, Option<bool>>) -> JudgeReport {
        let mut judged = Vec::new();
        for run in &self.selected {
            let answer = match (new_answers.get(&run.trace_ids[0]), self.answers.earlier(run)) {
                (Some(&answer), _) | (None, Earlier::Answer(answer)) => answer,
                (None, Earlier::Nothing | Earlier::Other) => continue,
            };
            let check = run.scores.iter().find(|score| !self.answers.is_of_conversation(score));
            judged.push(JudgedRun { answer, check });
        }
        let (declared, against) = (&self.service.config().scores, self.options.against.as_deref());
        let (figures, on_scores) =
            Yardstick { declared, judge: &self.options.name, against }.figures(&judged);

        let mut notes = self.notes;
        if let Some(cause) = &asked.first_unknown {
            let runs = counted(asked.unknown, "run");
            notes.push(format!(
                "The answer is unknown for {runs}; --retry-unknown asks again. The first: {cause}"
            ));
        }
        if let Some(cause) = asked.first_failure.as_ref().filter(|_| asked.error.is_none()) {
            let runs = counted(asked.failed, "run");
            notes.push(format!("No reply came for {runs}; the same command asks again. The first: {cause}"));
        }
        notes.extend(on_scores);
        JudgeReport { plan: self.plan, asked, figures, notes }
    }
}
