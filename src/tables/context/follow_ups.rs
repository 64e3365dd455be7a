//! The runs whose hits an earlier run of their conversation clears.
//!
//! ```text
//! conversation c9   run 1  "Where is order 2001?"   get_order
//!                   run 2  "Please refund it"       refund       on its own, a refund without a lookup
//!                   run 3  "When will I get it?"                 on its own, an answer without a tool
//! ```
//!
//! Runs 2 and 3 are follow-ups. Finding them means looking through all earlier parts, so the tables keep their list.
//! When run 1 is pruned before the others, its day's history keeps their rows.

use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use polars::prelude::DataFrame;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::detect::{CLAIM_KIND, Detectors, EarlierCall, INVENTED_KIND};
use crate::run::ToolUse;
use crate::store::TraceKey;
use crate::tables::columns::{Row, column_of, columns, values_of};
use crate::tables::part::Part;
use crate::tables::schema::{RunTables, kind_column};
use crate::text::Name;

/// The history holds it as JSON, so no field may change its name.
#[derive(Default, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FollowUp {
    pub run_key: TraceKey,
    kind: Name,
    /// Otherwise it is not eligible.
    is_clean: bool,
    /// That of the run which clears it.
    pub earlier_key: TraceKey,
    /// Only the hit with this subject goes. Otherwise all of the kind do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    subject: Option<Name>,
}

impl FollowUp {
    pub(super) fn not_eligible(run_key: TraceKey, kind: &str, earlier_key: TraceKey) -> Self {
        Self { run_key, kind: kind.into(), is_clean: false, earlier_key, subject: None }
    }

    pub(super) fn without_hit(run_key: TraceKey, kind: &str, subject: &str, earlier_key: TraceKey) -> Self {
        Self {
            is_clean: true,
            subject: Some(subject.into()),
            ..Self::not_eligible(run_key, kind, earlier_key)
        }
    }
}

#[derive(Default, Clone, PartialEq)]
pub struct FollowUpRow {
    /// The part that has the run, or the day of history that has the earlier run.
    pub part: u64,
    pub follow_up: FollowUp,
}

columns!(FollowUpRow {
    "part" => part,
    "run_key" => follow_up.run_key,
    "kind" => follow_up.kind,
    "is_clean" => follow_up.is_clean,
    "earlier_key" => follow_up.earlier_key,
    "subject" => follow_up.subject,
});

/// By kind, and then by the run's key.
#[derive(Default)]
pub struct FollowUps(HashMap<Name, HashMap<TraceKey, Vec<FollowUp>>>);

impl FollowUps {
    /// The history may name a rule that the settings no longer have.
    pub fn of(table: &DataFrame, detectors: &Detectors) -> Result<Self> {
        let by_calls = detectors.cleared_by_earlier_calls().into_iter();
        let kinds =
            by_calls.map(|(kind, _)| detectors.about(kind).name.as_str()).chain([INVENTED_KIND, CLAIM_KIND]);
        let mut by_kind: HashMap<Name, HashMap<_, Vec<_>>> =
            kinds.map(|kind| (kind.into(), HashMap::default())).collect();
        for FollowUpRow { follow_up, .. } in FollowUpRow::from_frame(table)? {
            if let Some(by_run) = by_kind.get_mut(&follow_up.kind) {
                by_run.entry(follow_up.run_key).or_default().push(follow_up);
            }
        }
        by_kind.retain(|_, by_run| !by_run.is_empty());
        Ok(Self(by_kind))
    }

    pub fn iter(&self) -> impl Iterator<Item = &FollowUp> {
        self.0.values().flat_map(HashMap::values).flatten()
    }

    pub(super) fn apply(&self, tables: &mut RunTables) -> Result<()> {
        for (kind, by_run) in &self.0 {
            let keys = values_of::<TraceKey>(&tables.runs, "run_key")?;
            let follow_ups_of = |run: u32| by_run.get(&keys[run as usize]).map_or(&[][..], Vec::as_slice);
            let is_cleared = |run: u32, subject: Option<&str>| {
                follow_ups_of(run).iter().any(|it| it.subject.is_none() || it.subject.as_deref() == subject)
            };
            let left = tables.drop_hits(kind, is_cleared)?;
            let mut occurrences = values_of::<Option<u32>>(&tables.runs, &kind_column(kind))?;
            for (run, count) in (0..).zip(&mut occurrences).filter(|(run, _)| !follow_ups_of(*run).is_empty())
            {
                let is_clean = follow_ups_of(run).iter().any(|follow_up| follow_up.is_clean);
                *count = left.get(&run).copied().or(is_clean.then_some(0));
            }
            tables.runs.with_column(column_of(&kind_column(kind), occurrences.into_iter()))?;
        }
        Ok(())
    }
}

/// A run of a conversation, with what decides whether it is a follow-up.
#[derive(Default)]
pub(super) struct ConversationRun {
    pub run_key: TraceKey,
    pub conversation: Option<u64>,
    pub start_ns: u64,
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
    run_key: TraceKey,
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
    // The start and the key of the first witness that is certain, and of the first that is not.
    let mut first = HashMap::<(Question, bool), (u64, TraceKey)>::default();
    for Witness { question, run_key, start_ns, is_certain } in
        witnesses.collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        let so_far = first.entry((question, is_certain)).or_insert((start_ns, run_key));
        *so_far = (start_ns, run_key).min(*so_far);
    }

    let mut rows = Vec::new();
    for Candidate { part, run_key, start_ns, question } in candidates {
        let earlier =
            |is_certain| first.get(&(question, is_certain)).filter(|(first_ns, _)| *first_ns < start_ns);
        if let Some(&(_, earlier_key)) = earlier(true).or(earlier(false)) {
            let is_clean = earlier(true).is_some() && matches!(calls[question.1], EarlierCall::SuccessOf(_));
            rows.push(FollowUpRow {
                part,
                follow_up: FollowUp {
                    is_clean,
                    ..FollowUp::not_eligible(run_key, kinds[question.1], earlier_key)
                },
            });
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
    let table =
        part.columns(folder, &Vec::from_iter(ConversationRun::column_names().iter().map(String::as_str)))?;
    let runs = ConversationRun::from_frame(&table)?;
    let witness = |run: &ConversationRun, call: usize, is_certain: bool| {
        let conversation = run.conversation.filter(|key| conversations.contains(key))?;
        Some(Witness {
            question: (conversation, call),
            run_key: run.run_key,
            start_ns: run.start_ns,
            is_certain,
        })
    };
    let mut witnesses = Vec::new();
    for run in runs.iter().filter(|run| run.tool_calls.is_none()) {
        witnesses.extend((0..calls.len()).filter_map(|call| witness(run, call, false)));
    }
    if !runs.iter().any(|run| run.tool_calls != Some(0) && witness(run, 0, true).is_some()) {
        return Ok(witnesses);
    }
    let tools = part.files.tools.read_table(folder)?;
    for (run, used) in values_of::<u32>(&tools, "run")?.into_iter().zip(ToolUse::from_frame(&tools)?) {
        for (position, call) in calls.iter().enumerate() {
            let found = witness(&runs[run as usize], position, true);
            witnesses.extend(found.filter(|_| call.is_among(&used.tool, used.calls, used.errors)));
        }
    }
    Ok(witnesses)
}
