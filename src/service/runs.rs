//! Lists of runs.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::TimeDelta;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::answers::runs::{Neighbours, RunList, RunRow};
use super::front::Service;
use super::questions::{RunOrder, RunsQuestion};
use super::selector::hit_pattern;
use crate::analysis::cost::CostBasis;
use crate::analysis::findings::Finding;
use crate::analysis::runs::{MatchingRuns, RunCriteria, RunCursor};
use crate::detect::{Detectors, Hit};
use crate::query::{Filter, Query, SHORT_ID_DIGITS, time_of};
use crate::run::Totals;
use crate::store::TraceId;
use crate::tables::{QueryGaps, Wanted, values_of};

/// A search for text begins with this many of the newest runs. Until its page is full, it then goes on with twice as
/// many as it has searched so far.
const FIRST_RUNS_SEARCHED: usize = 2_000;

impl Service {
    pub fn runs(&self, question: &RunsQuestion) -> Result<RunList> {
        let criteria = RunCriteria {
            finding: question
                .finding
                .as_deref()
                .map(|name| hit_pattern(name, self.detectors()))
                .transpose()?,
            task: question.task_id.as_deref(),
            failed: question.only_failed,
        };
        let mut list = match question.order {
            RunOrder::Time => self.list_by_time(question, &criteria)?,
            RunOrder::Risk => self.list_by_risk(question, &criteria)?,
        };
        if !list.filter_has_runs {
            self.check_names(&question.filter)?;
        }
        if question.with_requests {
            self.add_requests(&mut list.runs, &question.marks)?;
        }
        Ok(list)
    }

    /// The runs beside this one in the list of a filter's runs, the newest first. The run need not be in that list.
    pub fn neighbours(&self, filter: &Filter, run: RunCursor) -> Result<Neighbours> {
        let mut newest_first = Vec::new();
        let mut stretches = self.stretches(filter, true)?.into_iter();
        for stretch in stretches.by_ref() {
            let selection = self.select(&stretch)?;
            let runs = MatchingRuns::of(&selection, &RunCriteria::default(), self.detectors())?;
            newest_first.extend(runs.cursors()?.into_iter().rev());
            if newest_first.last().is_some_and(|oldest| *oldest < run) {
                break;
            }
        }
        let newer = newest_first.partition_point(|other| *other > run);
        let is_listed = newest_first.get(newer) == Some(&run);
        let at = |position: usize| newest_first.get(position).map(|other| other.trace_id);
        Ok(Neighbours {
            previous: newer.checked_sub(1).and_then(at),
            next: at(newer + usize::from(is_listed)),
            position: is_listed.then_some(newer + 1),
            total: (stretches.len() == 0).then_some(newest_first.len()),
        })
    }

    /// The filter cut into stretches of time, the newest first. There is just one unless a few runs are sought by
    /// their text.
    fn stretches(&self, filter: &Filter, seeks_a_few: bool) -> Result<Vec<Filter>> {
        let mut rest = filter.clone();
        let mut stretches = Vec::new();
        if seeks_a_few && rest.query.as_ref().is_some_and(Query::has_text) {
            let runs = self.select(&rest.without_query())?.load(&Wanted::only_facts(&[]))?.runs;
            let starts = values_of::<u64>(&runs, "start_ns")?;
            let mut searched = FIRST_RUNS_SEARCHED;
            while searched * 2 <= starts.len() {
                let cut = Some(time_of(starts[starts.len() - searched]));
                stretches.push(Filter { since: cut, ..rest.clone() });
                rest.until = cut;
                searched *= 3;
            }
        }
        stretches.push(rest);
        Ok(stretches)
    }

    fn list_by_time(&self, question: &RunsQuestion, criteria: &RunCriteria) -> Result<RunList> {
        let detectors = self.detectors();
        // Positions count from the newest match.
        let limit = question.limit.unwrap_or(usize::MAX);
        let page_from = |offset: usize| offset..offset.saturating_add(limit);
        let mut page = page_from(question.offset);
        let mut skipped = Vec::new();
        let (mut matches, mut selected, mut gaps) = (0, 0, Vec::new());
        let (mut rows, mut trace_ids) = (Vec::new(), Vec::new());
        let unpriced_models = Mutex::new(BTreeSet::new());
        let mut stretches = self.stretches(&question.filter, question.limit.is_some())?.into_iter();
        for stretch in stretches.by_ref() {
            let selection = self.select(&stretch)?;
            let runs = MatchingRuns::of(&selection, criteria, detectors)?;
            matches += runs.count();
            selected += runs.selected;
            gaps.push(selection.gaps());
            if question.with_short_ids {
                trace_ids.extend(runs.trace_ids()?);
            }
            if let Some(after) = question.after {
                skipped.extend(runs.cursors()?.into_iter().rev().take_while(|run| *run >= after));
                page = page_from(question.offset.saturating_add(skipped.len()));
            }
            let row_at = |position: usize| matches.saturating_sub(position).min(runs.count());
            let older_rows = runs.map_page(row_at(page.end)..row_at(page.start), |run| {
                for model in run.totals.unpriced_models() {
                    unpriced_models.lock().insert(model);
                }
                run_row(&run.totals, &run.hits, detectors)
            })?;
            rows.splice(..0, older_rows);
            if matches > page.end {
                break;
            }
        }
        if question.with_short_ids {
            shorten_ids(&mut rows, digits_to_tell_apart(trace_ids));
        }
        Ok(RunList {
            runs: rows,
            total: (stretches.len() == 0).then_some(matches),
            next_offset: (matches > page.end).then_some(page.end),
            costs: CostBasis::new(detectors, unpriced_models.into_inner()),
            risk_models: None,
            notes: self
                .notes_on(&question.filter, &gaps.into_iter().reduce(QueryGaps::with).unwrap_or_default())?,
            filter_has_runs: selected > 0,
            offset: page.start,
            previous_page: skipped.iter().rev().nth(limit).copied(),
        })
    }

    fn list_by_risk(&self, question: &RunsQuestion, criteria: &RunCriteria) -> Result<RunList> {
        let detectors = self.detectors();
        let selection = self.select(&question.filter)?;
        let runs = MatchingRuns::of(&selection, criteria, detectors)?;
        let keys = runs.keys()?;
        let page = self.rank_by_risk(&keys, question.offset, question.limit.unwrap_or(usize::MAX))?;

        let unpriced_models = Mutex::new(BTreeSet::new());
        let positions = page.runs.iter().map(|(position, _)| *position);
        let by_time = runs.map_chosen(positions, |run| {
            for model in run.totals.unpriced_models() {
                unpriced_models.lock().insert(model);
            }
            (run.key(), Box::new(run_row(&run.totals, &run.hits, detectors)))
        })?;
        let mut by_key = HashMap::from_iter(by_time);
        let with_risk = |(position, risk): (usize, _)| {
            Some(RunRow { risk: Some(risk), ..*by_key.remove(&keys[position])? })
        };
        let mut rows: Vec<RunRow> = page.runs.into_iter().filter_map(with_risk).collect();
        if question.with_short_ids {
            shorten_ids(&mut rows, digits_to_tell_apart(runs.trace_ids()?));
        }

        let page_end = question.offset.saturating_add(question.limit.unwrap_or(usize::MAX));
        let mut notes = self.notes_on(&question.filter, &selection.gaps())?;
        notes.extend(page.note);
        Ok(RunList {
            runs: rows,
            total: Some(runs.count()),
            next_offset: (runs.count() > page_end).then_some(page_end),
            costs: CostBasis::new(detectors, unpriced_models.into_inner()),
            risk_models: Some(page.models),
            notes,
            filter_has_runs: runs.selected > 0,
            ..RunList::default()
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
        trace_ids: totals.sent_trace_ids().iter().map(ToString::to_string).collect(),
        own_trace: totals.trace_ids.first().copied(),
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
        comments: totals
            .scores
            .iter()
            .filter_map(|score| Some((score.name.clone(), score.comment.clone()?)))
            .collect(),
        request: None,
        text_match: None,
        risk: None,
    }
}

/// An id that the agent gave its run stays whole; only a trace id is shortened.
fn shorten_ids(runs: &mut [RunRow], digits: usize) {
    for run in runs.iter_mut().filter(|run| run.own_trace == TraceId::from_hex(&run.run_id)) {
        run.short_id = Some(run.run_id.chars().take(digits).collect());
    }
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
