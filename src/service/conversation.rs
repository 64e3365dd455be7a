//! A run's place in its conversation, and the conversation's words.

use anyhow::Result;

use super::answers::run_detail::{Conversation, Exchange, RunScore, RunStep};
use super::front::Service;
use super::questions::RunQuestion;
use super::run_texts::RunWithText;
use super::runs::run_row;
use super::steps::{add_findings, describe_steps};
use super::wording::clip;
use crate::analysis::runs::{MatchingRuns, RunCriteria};
use crate::query::{Field, Filter, Query};
use crate::run::{RunText, Totals};
use crate::store::TraceId;
use crate::tables::{Selection, Summary};

/// A sender may give all its runs one conversation id. So only this many runs before the asked one are given, and this
/// many after it.
const NEIGHBOURS: usize = 100;

impl Service {
    pub(super) fn conversation_of(
        &self,
        run: &Totals,
        question: &RunQuestion,
    ) -> Result<Option<Conversation>> {
        let (Some(id), Some(trace_id)) = (&run.conversation_id, run.trace_ids.first()) else {
            return Ok(None);
        };
        let selection = self.select_conversation(id)?;
        let runs = MatchingRuns::of(&selection, &RunCriteria::default(), self.detectors())?;
        // It may have been deleted since it was read.
        let Some(position) = runs.position_of(*trace_id)? else { return Ok(None) };

        let reach = if question.with_conversation { NEIGHBOURS } else { 1 };
        let first = position.saturating_sub(reach);
        let nearby = runs.map_page(first..runs.count().min(position + reach + 1), |run| run)?;
        let id_at = |position: usize| Some(nearby.get(position - first)?.totals.run_id());
        Ok(Some(Conversation {
            position: position + 1,
            runs: runs.count(),
            previous_run_id: position.checked_sub(1).and_then(id_at),
            next_run_id: id_at(position + 1),
            exchanges: if question.with_conversation {
                self.exchanges(&nearby, first, question)?
            } else {
                Vec::new()
            },
        }))
    }

    pub(super) fn first_run_of_conversation(&self, id: &str) -> Result<Option<String>> {
        let selection = self.select_conversation(id)?;
        let runs = MatchingRuns::of(&selection, &RunCriteria::default(), self.detectors())?;
        Ok(runs.map_page(0..runs.count().min(1), |run| run.totals.run_id())?.pop())
    }

    fn select_conversation(&self, id: &str) -> Result<Selection> {
        let query = Query::equals("conversation", Field::CONVERSATION, id);
        self.select(&Filter { query: Some(query), ..Filter::default() })
    }

    /// `first` is the position of the first of these runs, counted from 0.
    fn exchanges(&self, runs: &[Summary], first: usize, question: &RunQuestion) -> Result<Vec<Exchange>> {
        let trace_ids = Vec::from_iter(runs.iter().map(|run| run.totals.trace_ids[0]));
        let texts = match question.max_step_chars {
            Some(max_chars) => self.texts_with_steps(&trace_ids, max_chars)?,
            None => self.tables()?.texts(&trace_ids)?.into_iter().map(|text| (text, Vec::new())).collect(),
        };
        let clipped =
            |text: Option<String>| Some(clip(&text?, question.max_chars.unwrap_or(usize::MAX)).into_owned());
        let mut exchanges = Vec::new();
        for (position, (run, (text, mut steps))) in (first + 1..).zip(runs.iter().zip(texts)) {
            add_findings(&mut steps, &run.hits, self.detectors());
            exchanges.push(Exchange {
                position,
                run: run_row(&run.totals, &run.hits, self.detectors()),
                input: clipped(text.input),
                answer: clipped(text.answer),
                error: clipped(text.error),
                tools: run.totals.tools.iter().map(|used| used.tool.clone()).collect(),
                score_details: RunScore::all_of(&run.totals.scores),
                steps,
            });
        }
        Ok(exchanges)
    }

    fn texts_with_steps(
        &self,
        trace_ids: &[TraceId],
        max_chars: usize,
    ) -> Result<Vec<(RunText, Vec<RunStep>)>> {
        let mut found =
            self.map_run_texts(&trace_ids.iter().copied().collect(), |RunWithText { run, text, .. }| {
                let RunText { input, answer, error, mut steps, .. } = text;
                // What the agent and the user said stays whole, since that is what a conversation is read for.
                for step in &mut steps {
                    for words in [&mut step.input, &mut step.output, &mut step.error].into_iter().flatten() {
                        *words = clip(words, max_chars).into_owned();
                    }
                }
                (RunText { input, answer, error, ..RunText::default() }, describe_steps(&run, steps))
            })?;
        Ok(trace_ids.iter().map(|id| found.remove(id).unwrap_or_default()).collect())
    }
}
