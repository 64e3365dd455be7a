//! One run in full: its steps with their texts, its hits and its tree of spans.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use super::answers::run_detail::{RunDetail, RunHit, RunScore, RunSpan, RunStep};
use super::error::QuestionError;
use super::front::Service;
use super::questions::RunQuestion;
use super::runs::run_row;
use super::selector::hit_pattern;
use super::steps::{add_findings, clip_texts, describe_steps, error_template, ms_between};
use crate::analysis::cost::CostBasis;
use crate::detect::finding_id;
use crate::dialect::Role;
use crate::query::{Filter, time_of};
use crate::run::{Totals, contents, span_tree};
use crate::store::Record;
use crate::tables::{AmbiguousId, StoredRun};

impl Service {
    pub fn run(&self, question: &RunQuestion) -> Result<RunDetail> {
        self.find_run(question)?.ok_or_else(|| self.no_such_run(&question.id))
    }

    /// As [`Service::run`], for a caller that has its own words for a run that is not there.
    pub fn find_run(&self, question: &RunQuestion) -> Result<Option<RunDetail>> {
        let mut found = self.read_run(&question.id)?;
        if found.is_none()
            && question.with_conversation
            && let Some(first) = self.first_run_of_conversation(question.id.trim())?
        {
            found = self.read_run(&first)?;
        }
        let Some(stored) = found else { return Ok(None) };
        let totals = &stored.run.totals;
        ensure!(
            self.is_selected(totals, &question.filter)?,
            QuestionError::Invalid(format!(
                "the run {:?} (agent {}, version {}) is outside the selection; leave the filters out",
                question.id, totals.agent, totals.harness_version
            ))
        );
        let conversation = self.conversation_of(totals, question)?;
        Ok(Some(RunDetail { conversation, ..self.describe_run(&stored, question)? }))
    }

    fn is_selected(&self, run: &Totals, filter: &Filter) -> Result<bool> {
        let passes_options = filter.selects(&run.agent, &run.harness_version, run.start_ns);
        if !passes_options || filter.query.is_none() {
            return Ok(passes_options);
        }
        let (since, until) = (time_of(run.start_ns), time_of(run.start_ns.saturating_add(1)));
        let at_its_start =
            self.select(&Filter { since: Some(since), until: Some(until), ..filter.clone() })?;
        Ok(at_its_start.summaries()?.iter().any(|selected| selected.totals.trace_ids == run.trace_ids))
    }

    pub(super) fn read_run(&self, id: &str) -> Result<Option<StoredRun>> {
        let tables = self.tables()?;
        let mut found = tables.run(id);
        // A pasted id may bring spaces along.
        if matches!(found, Ok(None)) && id.trim() != id {
            found = tables.run(id.trim());
        }
        found.map_err(|error| match error.downcast::<AmbiguousId>() {
            Ok(ambiguous) => QuestionError::Ambiguous(ambiguous.to_string()).into(),
            Err(other) => other,
        })
    }

    /// The question's id and filter play no part here.
    pub(super) fn describe_run(&self, stored: &StoredRun, question: &RunQuestion) -> Result<RunDetail> {
        let run = &stored.run;
        let mut texts = contents(run, &stored.records, &self.tables()?.normaliser);
        if let Some(max_chars) = question.max_chars {
            clip_texts(&mut texts, max_chars);
        }
        let hits = self.describe_hits(stored, question.finding.as_deref())?;
        let mut steps = describe_steps(run, texts.steps);
        add_findings(&mut steps, &stored.hits, self.detectors());
        let mut detail = RunDetail {
            run: run_row(&run.totals, &stored.hits, self.detectors()),
            input: texts.input,
            answer: texts.answer,
            error: texts.error.or_else(|| error_template(&run.ending)),
            instructions: texts.instructions,
            tool_schemas: texts.tool_schemas,
            score_details: RunScore::all_of(&run.totals.scores),
            conversation: None,
            costs: CostBasis::new(self.detectors(), run.totals.unpriced_models()),
            hits,
            tree: tree(stored, texts.span_names, texts.span_errors, &steps),
            steps,
            first_step: None,
            total_steps: None,
        };
        if question.first_step.is_some() || question.max_steps.is_some() {
            keep_steps(&mut detail, question.first_step.unwrap_or(0), question.max_steps);
        }
        Ok(detail)
    }

    fn describe_hits(&self, stored: &StoredRun, asked_for: Option<&str>) -> Result<Vec<RunHit>> {
        let detectors = self.detectors();
        let agent = &stored.run.totals.agent;
        let selector = asked_for.map(|name| hit_pattern(name, detectors)).transpose()?;
        let mut hits = Vec::new();
        for hit in &stored.hits {
            let kind = detectors.about(hit.kind);
            hits.push(RunHit {
                kind: kind.name.as_str().into(),
                class: kind.class,
                subject: hit.subject.clone(),
                steps: hit.steps.clone(),
                waste: hit.waste,
                finding_id: finding_id(&kind.name, agent, hit.subject.as_deref()),
                is_asked_for: selector.as_ref().is_some_and(|it| it.matches(hit, agent, detectors)),
            });
        }
        Ok(hits)
    }

    pub(super) fn no_such_run(&self, id: &str) -> anyhow::Error {
        let pruned_days = self.tables().ok().and_then(|tables| tables.pruned_days(&Filter::default()).ok());
        let why =
            if pruned_days.is_some_and(|days| !days.is_empty()) { "; it may have been pruned" } else { "" };
        QuestionError::NotFound(format!("there is no run {id:?}{why}")).into()
    }
}

/// Leaves a stretch of the steps, and their spans. Positions still count from the run's first step.
fn keep_steps(detail: &mut RunDetail, first_step: usize, max_steps: Option<usize>) {
    let total = detail.steps.len();
    let start = first_step.min(total);
    let end = start.saturating_add(max_steps.unwrap_or(total)).min(total);
    detail.steps.truncate(end);
    detail.steps.drain(..start);
    detail.tree.retain(|span| span.step.is_some_and(|step| (start..end).contains(&step)));
    detail.first_step = Some(start);
    detail.total_steps = Some(total);
}

/// The run's spans, each before its children and linked to its step, if it is one.
///
/// A tool call that only a model's messages show has no span. It gets a row under the first span of its turn:
///
/// ```text
/// invoke_agent
/// ├─ chat        step 0
/// │  └─ search   step 1, which has no span
/// └─ chat        step 2
/// ```
fn tree(
    stored: &StoredRun,
    span_names: Vec<Option<String>>,
    span_errors: Vec<Option<String>>,
    steps: &[RunStep],
) -> Vec<RunSpan> {
    let run = &stored.run;
    // Span ids may repeat across a run's traces, so one id can stand for several steps.
    let mut steps_by_span_id = HashMap::<_, VecDeque<usize>>::default();
    let mut spanless_steps_by_turn = HashMap::<u32, Vec<usize>>::default();
    for (position, step) in run.steps.iter().enumerate() {
        match step.span_id {
            Some(id) => steps_by_span_id.entry(id).or_default().push_back(position),
            None => spanless_steps_by_turn.entry(step.turn).or_default().push(position),
        }
    }

    let mut spans = Vec::new();
    for ((row, name), message) in span_tree(&stored.records).into_iter().zip(span_names).zip(span_errors) {
        let record = row.record;
        let step = steps_by_span_id.get_mut(&record.span_id).and_then(|candidates| {
            let same_start = candidates.iter().rposition(|&at| run.steps[at].start_ns == record.start_ns);
            candidates.remove(same_start.unwrap_or(0))
        });
        let has_duration = record.start_ns > 0 && record.end_ns >= record.start_ns + u64::from(record.is_log);
        let mut span = RunSpan {
            span_id: Some(record.span_id.to_string()),
            name: span_name(record, name),
            depth: row.depth,
            start_ms: ms_between(run.totals.start_ns, record.start_ns),
            duration_ms: has_duration.then(|| ms_between(record.start_ns, record.end_ns)),
            failed: false,
            error: None,
            step,
        };
        let Some(position) = step else {
            span.error =
                error_template(&record.facts.labels.outcome).map(|template| message.unwrap_or(template));
            span.failed = span.error.is_some();
            spans.push(span);
            continue;
        };
        span.failed = steps[position].error.is_some();
        spans.push(span);
        for spanless in spanless_steps_by_turn.remove(&steps[position].turn).unwrap_or_default() {
            spans.push(row_without_span(spanless, &steps[spanless], row.depth + 1));
        }
    }
    spans
}

/// A coding agent's call may be an event, or a span that is named after some function. It gets one name either way.
fn span_name(record: &Record, sent_name: Option<String>) -> String {
    let labels = &record.facts.labels;
    match (labels.session, labels.role) {
        (Some(_), Role::Agent) => "prompt".into(),
        (Some(session), Role::Model) if session.is_side_call => "side call".into(),
        (Some(_), Role::Model) => "model call".into(),
        (Some(_), _) => "tool call".into(),
        (None, _) => sent_name.unwrap_or_default(),
    }
}

fn row_without_span(position: usize, step: &RunStep, depth: usize) -> RunSpan {
    RunSpan {
        span_id: None,
        name: step.name.as_deref().unwrap_or_default().into(),
        depth,
        start_ms: step.start_ms,
        duration_ms: None,
        failed: step.error.is_some(),
        error: None,
        step: Some(position),
    }
}
