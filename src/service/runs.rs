//! Lists of runs.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::TimeDelta;
use parking_lot::Mutex;

use super::answers::runs::{RunList, RunRow};
use super::front::Service;
use super::questions::RunsQuestion;
use super::selector::hit_pattern;
use super::wording::clip;
use crate::analysis::cost::CostBasis;
use crate::analysis::findings::Finding;
use crate::analysis::runs::{MatchingRuns, RunCriteria};
use crate::detect::{Detectors, Hit};
use crate::query::{Filter, Query, SHORT_ID_DIGITS, time_of};
use crate::run::Totals;
use crate::store::TraceId;
use crate::tables::{Wanted, values_of};

const REQUEST_CHARS: usize = 200;

/// A search for text first tries to fill its page from this many of the newest runs, and then from the next number.
const NEWEST_RUNS_SEARCHED_FIRST: [usize; 2] = [2_000, 16_000];

impl Service {
    pub fn runs(&self, question: &RunsQuestion) -> Result<RunList> {
        let mut list = match self.page_from_newest_runs(question)? {
            Some(list) => list,
            None => self.list_runs(question, &question.filter)?,
        };
        if !list.filter_has_runs {
            self.check_names(&question.filter)?;
        }
        if question.with_requests {
            let trace_ids = list.runs.iter().filter_map(|run| TraceId::from_hex(run.trace_ids.first()?));
            let texts = self.tables()?.texts(&Vec::from_iter(trace_ids))?;
            for (run, text) in list.runs.iter_mut().zip(texts) {
                run.request = text.input.map(|input| clip(input.trim(), REQUEST_CHARS).into_owned());
            }
        }
        Ok(list)
    }

    /// `None` unless the query looks for text, and the newest runs hold more matches than the page needs.
    fn page_from_newest_runs(&self, question: &RunsQuestion) -> Result<Option<RunList>> {
        let filter = &question.filter;
        if question.limit.is_none() || !filter.query.as_ref().is_some_and(Query::has_text) {
            return Ok(None);
        }
        let starts = values_of::<u64>(
            &self.select(&filter.without_query())?.load(&Wanted::default())?.runs,
            "start_ns",
        )?;
        for runs in NEWEST_RUNS_SEARCHED_FIRST.into_iter().filter(|runs| runs * 2 <= starts.len()) {
            let since = Some(time_of(starts[starts.len() - runs]));
            let list = self.list_runs(question, &Filter { since, ..filter.clone() })?;
            if list.next_offset.is_some() {
                return Ok(Some(RunList { total: None, ..list }));
            }
        }
        Ok(None)
    }

    fn list_runs(&self, question: &RunsQuestion, filter: &Filter) -> Result<RunList> {
        let detectors = self.detectors();
        let criteria = RunCriteria {
            finding: question.finding.as_deref().map(|name| hit_pattern(name, detectors)).transpose()?,
            task: question.task_id.as_deref(),
            failed: question.only_failed,
        };
        let selection = self.select(filter)?;
        let runs = MatchingRuns::of(&selection, &criteria, detectors)?;

        let total = runs.count();
        let short_id_digits =
            if question.with_short_ids { Some(digits_to_tell_apart(runs.trace_ids()?)) } else { None };
        // The newest runs are at the end.
        let end = total.saturating_sub(question.offset);
        let start = end.saturating_sub(question.limit.unwrap_or(total));
        let unpriced_models = Mutex::new(BTreeSet::new());
        let rows = runs.map_page(start..end, |run| {
            for model in run.totals.unpriced_models() {
                unpriced_models.lock().insert(model);
            }
            let short_id = short_id_digits.map(|digits| short_id(&run.totals, digits));
            RunRow { short_id, ..run_row(&run.totals, &run.hits, detectors) }
        })?;
        Ok(RunList {
            runs: rows,
            total: Some(total),
            next_offset: if start > 0 { Some(total - start) } else { None },
            costs: CostBasis::new(detectors, unpriced_models.into_inner()),
            notes: self.notes_on(filter, &selection)?,
            filter_has_runs: runs.selected > 0,
        })
    }

    /// The runs that a finding names as its examples, newest first. `filter` is the one that it was found with.
    pub fn example_runs(&self, finding: &Finding, filter: &Filter) -> Result<Vec<RunRow>> {
        let newest_since = |since| {
            let mut list = self.runs(&RunsQuestion {
                filter: Filter { agent: Some(finding.agent.to_string()), since, ..filter.clone() },
                finding: Some(finding.id.to_string()),
                limit: Some(finding.examples.len()),
                with_requests: true,
                ..RunsQuestion::default()
            })?;
            list.runs.reverse();
            Ok(list.runs)
        };
        // A common finding has them all on its last day, which saves reading the other days.
        let last_day = finding.last_seen.checked_sub_signed(TimeDelta::days(1));
        let examples = newest_since(last_day.max(filter.since))?;
        if examples.len() == finding.examples.len() { Ok(examples) } else { newest_since(filter.since) }
    }
}

pub fn run_row(totals: &Totals, hits: &[Hit], detectors: &Detectors) -> RunRow {
    let kinds: BTreeSet<_> = hits.iter().map(|hit| hit.kind).collect();
    RunRow {
        run_id: totals.run_id(),
        short_id: None,
        trace_ids: totals.trace_ids.iter().map(ToString::to_string).collect(),
        conversation_id: totals.conversation_id.clone(),
        user_id: totals.user_id.clone(),
        agent: totals.agent.clone(),
        harness_version: totals.harness_version.clone(),
        task_id: totals.task_id.clone(),
        passed: totals.passed,
        state: totals.state.name(),
        started_at: time_of(totals.start_ns),
        spans: totals.spans,
        llm_calls: totals.llm_calls,
        tool_calls: totals.tool_calls,
        tool_errors: totals.tool_errors,
        input_tokens: totals.input_tokens,
        output_tokens: totals.output_tokens,
        cached_input_tokens: totals.tokens_of(|used| used.cached_tokens),
        cache_write_tokens: totals.tokens_of(|used| used.cache_write_tokens),
        reasoning_tokens: totals.tokens_of(|used| used.reasoning_tokens),
        duration_ms: totals.duration_ms,
        findings: kinds.into_iter().map(|kind| detectors.about(kind).name.as_str().into()).collect(),
        cost: totals.cost,
        currency: detectors.currency.clone(),
        attributes: totals.attributes.iter().cloned().collect(),
        scores: totals
            .scores
            .iter()
            .filter_map(|score| Some((score.name.clone(), score.value.clone()?)))
            .collect(),
        request: None,
    }
}

/// An id that the agent gave its run stays whole; only a trace id is shortened.
fn short_id(totals: &Totals, digits: usize) -> String {
    let id = totals.run_id();
    if totals.run_name.is_some() { id } else { id.chars().take(digits).collect() }
}

/// How many hex digits tell these runs' ids apart. Some senders fill the start of an id with a time or zeros.
fn digits_to_tell_apart(mut ids: Vec<u128>) -> usize {
    ids.sort_unstable();
    // An id that starts with eight zeros is a counter, and runs outside the list will share its start.
    if ids.first().is_some_and(|id| id.leading_zeros() >= 32) {
        return 32;
    }
    let most_shared_digits = ids.windows(2).map(|pair| (pair[0] ^ pair[1]).leading_zeros() / 4).max();
    (most_shared_digits.unwrap_or(0) as usize + 1).max(SHORT_ID_DIGITS)
}
