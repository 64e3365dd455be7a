//! Which scores go with some runs. A score never goes while a run that has it stays, so a conversation's scores go with
//! its last run.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::dialect::DigestKey;
use crate::query::Filter;
use crate::run::{Cut, Totals};
use crate::score::{Score, ScoreTarget};
use crate::store::{Store, TraceId, TraceKey};
use crate::tables::{StoreTables, Wanted, values_of};
use crate::text::Name;

/// The ids of some runs, traces and conversations, as hashes under the store's key.
#[derive(Default, Serialize, Deserialize)]
pub struct HashedTargets(BTreeSet<u64>);

impl HashedTargets {
    pub fn of(targets: impl IntoIterator<Item = ScoreTarget>, key: DigestKey) -> Self {
        Self(targets.into_iter().map(|target| hash(&target, key)).collect())
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn contains(&self, target: &ScoreTarget, key: DigestKey) -> bool {
        self.0.contains(&hash(target, key))
    }
}

fn hash(target: &ScoreTarget, key: DigestKey) -> u64 {
    let text = match target {
        ScoreTarget::RunId(id) => format!("run {id}"),
        ScoreTarget::TraceId(id) => format!("trace {id}"),
        ScoreTarget::ConversationId(id) => format!("conversation {id}"),
    };
    key.hash(text.as_bytes())
}

/// All that a score of this run may name.
pub fn targets_of_run(run: &Totals) -> Vec<ScoreTarget> {
    let sent = run.cut.as_ref().map_or(&[][..], |cut| &cut.sent_trace_ids);
    targets_of(run.run_name.clone(), &[&run.trace_ids, sent].concat(), run.conversation_id.clone())
}

pub fn targets_of(
    run_name: Option<Name>,
    traces: &[TraceId],
    conversation: Option<Name>,
) -> Vec<ScoreTarget> {
    let mut targets = Vec::new();
    targets.extend(run_name.map(ScoreTarget::RunId));
    targets.extend(conversation.map(ScoreTarget::ConversationId));
    for trace in traces {
        let id = Name::from(trace.to_string());
        targets.extend([ScoreTarget::RunId(id.clone()), ScoreTarget::TraceId(id)]);
    }
    targets
}

pub struct ScoresToDelete<F> {
    may_go: F,
    /// The targets of the scores that may go, less those of the runs that stay.
    without_run: HashSet<ScoreTarget>,
    /// These go although a run that stays has their target.
    chosen: HashSet<(ScoreTarget, Score)>,
    pub count: u64,
}

impl<F: Fn(&ScoreTarget, &Score) -> bool> ScoresToDelete<F> {
    /// Those that `may_go`, and that no run has which stays. A stored run stays unless each of its traces `is_going`.
    pub fn find(tables: &StoreTables, may_go: F, is_going: impl Fn(TraceKey) -> bool) -> Result<Self> {
        let mut scores = tables.spans.store.scores()?;
        scores.retain(|(target, score)| may_go(target, score));
        let mut without_run: HashSet<_> = scores.iter().map(|(target, _)| target.clone()).collect();
        if !without_run.is_empty() {
            for_each_staying_target(tables, is_going, |target| {
                without_run.remove(&target);
            })?;
        }
        let count = scores.iter().filter(|(target, _)| without_run.contains(target)).count() as u64;
        Ok(Self { may_go, without_run, chosen: HashSet::default(), count })
    }

    /// Adds the scores that `goes` picks, even if a run that stays has the same target.
    pub fn with_chosen(
        mut self,
        tables: &StoreTables,
        goes: impl Fn(&ScoreTarget, &Score) -> bool,
    ) -> Result<Self> {
        let mut scores = tables.spans.store.scores()?;
        scores.retain(|(target, score)| goes(target, score) && !self.without_run.contains(target));
        self.count += scores.len() as u64;
        self.chosen.extend(scores);
        Ok(self)
    }

    /// Gives how many went.
    pub fn delete(&self, store: &Store) -> Result<u64> {
        store.delete_scores(|target, score| {
            (self.without_run.contains(target) && (self.may_go)(target, score))
                || (!self.chosen.is_empty() && self.chosen.contains(&(target.clone(), score.clone())))
        })
    }
}

fn for_each_staying_target(
    tables: &StoreTables,
    is_going: impl Fn(TraceKey) -> bool,
    mut each: impl FnMut(ScoreTarget),
) -> Result<()> {
    let wanted = Wanted::only_facts(&["run_name", "conversation_id", "trace_id", "other_trace_ids", "cut"]);
    let runs = tables.select(&Filter::default())?.load(&wanted)?.runs;
    let texts = |column| anyhow::Ok(runs.column(column)?.str()?.iter());
    let names = texts("run_name")?.zip(texts("conversation_id")?);
    let trace_ids = texts("trace_id")?.zip(texts("other_trace_ids")?);
    let cuts = values_of::<Option<Box<Cut>>>(&runs, "cut")?;
    for (((run_name, conversation), (first, others)), cut) in names.zip(trace_ids).zip(cuts) {
        let ids = first.into_iter().chain(others.unwrap_or_default().split(' '));
        let mut staying: Vec<_> =
            ids.filter_map(TraceId::from_hex).filter(|id| !is_going(id.key())).collect();
        if staying.is_empty() {
            continue;
        }
        staying.extend(cut.into_iter().flat_map(|cut| cut.sent_trace_ids));
        for target in targets_of(run_name.map(Name::from), &staying, conversation.map(Name::from)) {
            each(target);
        }
    }
    Ok(())
}
