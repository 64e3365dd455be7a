//! Several runs taken as one, such as those of a task that is a conversation.

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::BooleanChunked;

use super::schema::RunTables;
use super::source::Tables;
use super::summary::Summary;
use crate::detect::{Detectors, Hit, Kind, RequiredData, Waste};
use crate::query::{Query, Term};
use crate::run::{ModelUse, RunState, ToolUse, Totals};
use crate::store::Snapshot;

impl Summary {
    /// `runs` are in order. Counts add up, and are unknown if one run's is. The ids and the outcome are the last run's.
    pub fn together(mut runs: Vec<Self>, detectors: &Detectors) -> Self {
        let mut all = runs.pop().unwrap_or_default();
        let last_is_enough = |kind: Kind| {
            let about = detectors.about(kind);
            matches!(about.reads, RequiredData::Outcome | RequiredData::OtherRunsOfTask)
                || !detectors.reads_the_run(&about.name)
                || detectors.rests_on_scores(&about.name)
        };
        let is_judged =
            |kind: &Kind| last_is_enough(*kind) || runs.iter().all(|run| run.eligible.contains(*kind));
        all.eligible = all.eligible.iter().filter(is_judged).collect();
        for earlier in runs.into_iter().rev() {
            add_totals(&mut all.totals, earlier.totals);
            for hit in earlier.hits {
                add_hit(&mut all.hits, hit);
            }
        }
        // What one run shows has happened, whatever the others hide.
        for hit in &all.hits {
            all.eligible.insert(hit.kind);
        }
        all
    }
}

impl Tables {
    /// Whether each query holds of its runs, [taken together](Summary::together). `None` where the traces cannot tell.
    pub fn queries_hold(&self, questions: &[(&Query, &[Summary])]) -> Result<Vec<Option<bool>>> {
        let mut positions_by_query = HashMap::<String, Vec<usize>>::default();
        for (position, (query, _)) in questions.iter().enumerate() {
            positions_by_query.entry(query.to_string()).or_default().push(position);
        }
        let spans = &self.of_store()?.spans;
        spans.with_snapshot(|snapshot| {
            let mut answers = vec![None; questions.len()];
            for positions in positions_by_query.values() {
                let groups = Vec::from_iter(positions.iter().map(|&position| questions[position].1));
                let holds = self.query_holds(questions[positions[0]].0, &groups, snapshot)?;
                for (&position, holds) in positions.iter().zip(holds.iter()) {
                    answers[position] = holds;
                }
            }
            Ok(answers)
        })
    }

    fn query_holds(
        &self,
        query: &Query,
        groups: &[&[Summary]],
        snapshot: &Snapshot,
    ) -> Result<BooleanChunked> {
        let traces = Vec::from_iter(groups.iter().copied().flatten().map(|run| run.totals.trace_ids.clone()));
        let texts = Vec::from_iter(query.text_terms().cloned());
        let mut found = self.of_store()?.spans.search(snapshot, &traces, &texts)?.into_iter();

        let runs =
            Vec::from_iter(groups.iter().map(|runs| Summary::together(runs.to_vec(), &self.detectors)));
        let tables = RunTables::of(&Vec::from_iter(&runs), &self.detectors)?;
        let kinds = Vec::from_iter(self.detectors.kinds());
        let mut terms = Vec::new();
        for (position, term) in query.terms().iter().enumerate() {
            terms.push(match term {
                Term::Field(..) => tables.rule_holds(&query.term_alone(position), &kinds)?,
                Term::Text(_) => in_any_run(groups, &found.next().unwrap_or_default()),
            });
        }
        Ok(query.combine(&terms))
    }
}

/// `found` has an entry for each run of each group, in order.
fn in_any_run(groups: &[&[Summary]], mut found: &[Option<bool>]) -> BooleanChunked {
    let mut by_group = Vec::new();
    for runs in groups {
        let (own, rest) = found.split_at(runs.len());
        found = rest;
        by_group.push(if own.contains(&Some(true)) {
            Some(true)
        } else {
            (!own.contains(&None)).then_some(false)
        });
    }
    by_group.into_iter().collect()
}

fn add_totals(all: &mut Totals, earlier: Totals) {
    // A part of the tokens, such as the cached ones, is counted over the calls that report it.
    let known_sum = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
    all.trace_ids.extend(earlier.trace_ids);
    all.start_ns = earlier.start_ns;
    if earlier.state != RunState::Complete {
        all.state = earlier.state;
    }
    all.spans += earlier.spans;
    all.telemetry.has_agent_span &= earlier.telemetry.has_agent_span;
    all.telemetry.calls_without_step += earlier.telemetry.calls_without_step;
    all.telemetry.calls_without_span += earlier.telemetry.calls_without_span;
    all.duration_ms = sum(all.duration_ms, earlier.duration_ms);
    all.llm_calls = sum(all.llm_calls, earlier.llm_calls);
    all.tool_calls = sum(all.tool_calls, earlier.tool_calls);
    all.tool_errors = sum(all.tool_errors, earlier.tool_errors);
    all.input_tokens = sum_of_tokens(all.input_tokens, earlier.input_tokens);
    all.output_tokens = sum_of_tokens(all.output_tokens, earlier.output_tokens);
    all.peak_input_tokens = all.peak_input_tokens.max(earlier.peak_input_tokens);
    all.cost = sum(all.cost, earlier.cost);
    all.errors = all.errors.take().zip(earlier.errors).map(|(later, earlier)| {
        let mut templates = Vec::from_iter(earlier.lines().chain(later.lines()));
        templates.sort_unstable();
        templates.dedup();
        templates.join("\n").into()
    });
    for score in earlier.scores {
        if all.scores.iter().all(|later| later.name != score.name) {
            all.scores.push(score);
        }
    }
    for used in earlier.tools {
        let Some(ToolUse { calls, errors, duration_ms, .. }) =
            all.tools.iter_mut().find(|it| it.tool == used.tool)
        else {
            all.tools.push(used);
            continue;
        };
        *calls += used.calls;
        *errors += used.errors;
        *duration_ms = sum(*duration_ms, used.duration_ms);
    }
    for used in earlier.models {
        let Some(same) = all.models.iter_mut().find(|it| it.model == used.model) else {
            all.models.push(used);
            continue;
        };
        *same = ModelUse {
            model: used.model,
            calls: same.calls + used.calls,
            unanswered_calls: same.unanswered_calls + used.unanswered_calls,
            input_tokens: sum_of_tokens(same.input_tokens, used.input_tokens),
            output_tokens: sum_of_tokens(same.output_tokens, used.output_tokens),
            cached_tokens: known_sum(same.cached_tokens, used.cached_tokens),
            cache_write_tokens: known_sum(same.cache_write_tokens, used.cache_write_tokens),
            reasoning_tokens: known_sum(same.reasoning_tokens, used.reasoning_tokens),
            cost: sum(same.cost, used.cost),
        };
    }
}

/// A run has one hit for a kind and subject, and its steps say how often that occurred. So the steps are only counted.
fn add_hit(hits: &mut Vec<Hit>, hit: Hit) {
    let Some(same) = hits.iter_mut().find(|it| it.kind == hit.kind && it.subject == hit.subject) else {
        return hits.push(hit);
    };
    same.steps = (0..same.occurrences() + hit.occurrences()).collect();
    same.waste = Waste {
        calls: same.waste.calls + hit.waste.calls,
        tokens: sum_of_tokens(same.waste.tokens, hit.waste.tokens),
        duration_ms: sum(same.waste.duration_ms, hit.waste.duration_ms),
        cost: sum(same.waste.cost, hit.waste.cost),
    };
}

fn sum<T: std::ops::Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    Some(a? + b?)
}

/// A trace may state any number of tokens.
fn sum_of_tokens(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    Some(a?.saturating_add(b?))
}
