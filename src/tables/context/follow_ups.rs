//! The runs whose hits an earlier run of their conversation clears.
//!
//! ```text
//! conversation c9   run 1  "Where is order 2001?"   get_order
//!                   run 2  "Please refund it"       refund       on its own, a refund without a lookup
//!                   run 3  "When will I get it?"                 on its own, an answer without a tool
//! ```
//!
//! Runs 2 and 3 are follow-ups. Finding them means looking through all earlier parts, so the tables keep their list.

use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use polars::prelude::DataFrame;
use rayon::prelude::*;

use crate::detect::{Detectors, EarlierCall};
use crate::run::ToolUse;
use crate::store::TraceKey;
use crate::tables::columns::{Row, column_of, columns, values_of};
use crate::tables::part::Part;
use crate::tables::schema::{RunTables, kind_column};
use crate::text::Name;

#[derive(Default, Clone, PartialEq)]
pub struct FollowUpRow {
    pub part: u64,
    run_key: TraceKey,
    kind: Name,
    /// Otherwise it is not eligible.
    is_clean: bool,
}

columns!(FollowUpRow { "part" => part, "run_key" => run_key, "kind" => kind, "is_clean" => is_clean });

/// By kind and then by the run's key: whether the run is clean, or else not eligible.
#[derive(Default)]
pub struct FollowUps(HashMap<Name, HashMap<TraceKey, bool>>);

impl FollowUps {
    pub fn of(table: &DataFrame) -> Result<Self> {
        let mut follow_ups = Self::default();
        for row in FollowUpRow::from_frame(table)? {
            follow_ups.0.entry(row.kind).or_default().insert(row.run_key, row.is_clean);
        }
        Ok(follow_ups)
    }

    pub(super) fn apply(&self, tables: &mut RunTables) -> Result<()> {
        for (kind, by_run) in &self.0 {
            let mut occurrences = values_of::<Option<u32>>(&tables.runs, &kind_column(kind))?;
            let mut cleared = HashSet::default();
            for (run, key) in (0..).zip(tables.runs.column("run_key")?.u64()?.into_no_null_iter()) {
                if let Some(is_clean) = by_run.get(&key) {
                    occurrences[run as usize] = is_clean.then_some(0);
                    cleared.insert(run);
                }
            }
            tables.runs.with_column(column_of(&kind_column(kind), occurrences.into_iter()))?;
            tables.drop_hits(kind, &cleared)?;
        }
        Ok(())
    }
}

/// A run of a conversation, with what decides whether it is a follow-up.
#[derive(Default)]
struct ConversationRun {
    run_key: TraceKey,
    conversation: Option<u64>,
    start_ns: u64,
    tool_calls: Option<u32>,
    needs_no_tool: bool,
}

columns!(ConversationRun {
    "run_key" => run_key,
    "conversation_key" => conversation,
    "start_ns" => start_ns,
    "tool_calls" => tool_calls,
    "needs_no_tool" => needs_no_tool,
});

/// A conversation, and a position in the list of the calls that can clear a kind.
type Question = (u64, usize);

/// A run that is a follow-up if its conversation made the call before it.
struct Candidate {
    part: u64,
    run_key: TraceKey,
    start_ns: u64,
    question: Question,
}

/// A run that made the call, or whose traces do not show its calls.
struct Witness {
    question: Question,
    start_ns: u64,
    is_certain: bool,
}

/// The follow-ups in the `wanted` parts, in their order. `all` are the parts in which earlier runs may lie.
pub fn find_follow_ups(
    wanted: &[&Part],
    all: &[Part],
    folder: Option<&Path>,
    detectors: &Detectors,
) -> Result<Vec<FollowUpRow>> {
    let (kinds, calls): (Vec<_>, Vec<_>) = detectors.cleared_by_earlier_calls().into_iter().unzip();
    let kinds: Vec<&str> = kinds.into_iter().map(|kind| detectors.about(kind).name.as_str()).collect();
    let candidates = wanted.par_iter().map(|part| candidates_in(part, folder, &kinds, &calls));
    let candidates: Vec<Candidate> = candidates.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let conversations: HashSet<u64> = candidates.iter().map(|candidate| candidate.question.0).collect();
    let latest_ns = candidates.iter().map(|candidate| candidate.start_ns).max().unwrap_or(0);

    let earlier_parts =
        all.par_iter().filter(|part| part.has_conversations && part.first_start_ns < latest_ns);
    let witnesses = earlier_parts.map(|part| witnesses_in(part, folder, &conversations, &calls));
    let mut first_ns = HashMap::<(Question, bool), u64>::default();
    for witness in witnesses.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        let first = first_ns.entry((witness.question, witness.is_certain)).or_insert(u64::MAX);
        *first = witness.start_ns.min(*first);
    }

    let mut rows = Vec::new();
    for Candidate { part, run_key, start_ns, question } in candidates {
        let came_before =
            |is_certain| first_ns.get(&(question, is_certain)).is_some_and(|first| *first < start_ns);
        if came_before(true) || came_before(false) {
            let is_clean = came_before(true) && matches!(calls[question.1], EarlierCall::SuccessOf(_));
            rows.push(FollowUpRow { part, run_key, kind: kinds[question.1].into(), is_clean });
        }
    }
    Ok(rows)
}

fn candidates_in(
    part: &Part,
    folder: Option<&Path>,
    kinds: &[&str],
    calls: &[EarlierCall],
) -> Result<Vec<Candidate>> {
    let names =
        [ConversationRun::column_names(), kinds.iter().map(|kind| kind_column(kind)).collect()].concat();
    let table = part.columns(folder, &Vec::from_iter(names.iter().map(String::as_str)))?;
    let runs = ConversationRun::from_frame(&table)?;
    let mut candidates = Vec::new();
    for (position, (kind, call)) in kinds.iter().zip(calls).enumerate() {
        for (run, occurrences) in runs.iter().zip(values_of::<Option<u32>>(&table, &kind_column(kind))?) {
            if let Some(conversation) = run.conversation
                && call.matters(run.tool_calls, run.needs_no_tool, occurrences.unwrap_or(0))
            {
                let question = (conversation, position);
                candidates.push(Candidate {
                    part: part.id,
                    run_key: run.run_key,
                    start_ns: run.start_ns,
                    question,
                });
            }
        }
    }
    Ok(candidates)
}

fn witnesses_in(
    part: &Part,
    folder: Option<&Path>,
    conversations: &HashSet<u64>,
    calls: &[EarlierCall],
) -> Result<Vec<Witness>> {
    let table = part.columns(folder, &["conversation_key", "start_ns", "tool_calls"])?;
    let keys = values_of::<Option<u64>>(&table, "conversation_key")?;
    let starts = values_of::<u64>(&table, "start_ns")?;
    let tool_calls = values_of::<Option<u32>>(&table, "tool_calls")?;
    let wanted_conversation = |run: usize| keys[run].filter(|key| conversations.contains(key));

    let mut witnesses = Vec::new();
    let mut has_calls = false;
    for (run, calls_made) in tool_calls.iter().enumerate() {
        let Some(conversation) = wanted_conversation(run) else { continue };
        has_calls |= *calls_made != Some(0);
        if calls_made.is_none() {
            let unknown =
                |call| Witness { question: (conversation, call), start_ns: starts[run], is_certain: false };
            witnesses.extend((0..calls.len()).map(unknown));
        }
    }
    if !has_calls {
        return Ok(witnesses);
    }
    let tools = part.files.tools.read_table(folder)?;
    for (run, used) in values_of::<u32>(&tools, "run")?.into_iter().zip(ToolUse::from_frame(&tools)?) {
        let Some(conversation) = wanted_conversation(run as usize) else { continue };
        for (position, call) in calls.iter().enumerate() {
            if call.is_among(&used.tool, used.calls, used.errors) {
                let question = (conversation, position);
                witnesses.push(Witness { question, start_ns: starts[run as usize], is_certain: true });
            }
        }
    }
    Ok(witnesses)
}
