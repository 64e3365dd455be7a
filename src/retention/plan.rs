//! What a deletion must remove.
//!
//! It is saved before anything goes, because a run that is half deleted may no longer match the query. It holds
//! hashes and names of files, and neither the query nor any text of a run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::history::hash_of_finding;
use super::notes::notes_about;
use super::records::SingleRecords;
use super::related::{EvaluationPlace, Related};
use super::scores::{HashedTargets, targets_of, targets_of_run};
use crate::detect::finding_id;
use crate::dialect::DigestKey;
use crate::run::Cut;
use crate::score::{Score, ScoreTarget};
use crate::store::{Record, StampedNormaliser, Store, TraceId, TraceKey};
use crate::tables::{StoreTables, Summary};

/// A later release may have to finish it, so no field may change its name.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// By each run's key, its findings; see [`hash_of_finding`].
    pub runs: BTreeMap<TraceKey, BTreeSet<u64>>,
    /// Those that go whole: the runs' own, and the traces that go with them.
    pub traces: BTreeSet<TraceKey>,
    pub single_records: SingleRecords,
    /// The runs that share a trace, and so the scores that name it, with runs that may stay.
    pub cuts: BTreeMap<TraceKey, Vec<Cut>>,
    /// The evaluations of the runs that lie in traces which stay.
    pub evaluations: BTreeSet<EvaluationPlace>,
    pub targets: HashedTargets,
    pub notes: BTreeSet<String>,
}

impl Plan {
    pub fn new(tables: &StoreTables, runs: &[Summary], related: &Related) -> Result<Self> {
        let key = tables.spans.store.key();
        let traces: Vec<_> = related.own_traces.iter().chain(&related.other_traces).copied().collect();
        let targets = runs.iter().flat_map(|run| targets_of_run(&run.totals));
        let findings_of = |run: &Summary| {
            let mut findings = BTreeSet::new();
            for hit in &run.hits {
                let kind = &tables.detectors.about(hit.kind).name;
                let id = finding_id(kind, &run.totals.agent, hit.subject.as_deref());
                findings.insert(hash_of_finding(&id, &run.totals.harness_version, key));
            }
            findings
        };
        let mut cuts = BTreeMap::<TraceKey, Vec<Cut>>::new();
        for cut in
            runs.iter().filter_map(|run| run.totals.cut.as_deref()).filter(|cut| cut.latest_ns.is_some())
        {
            cuts.entry(cut.home).or_default().push(Cut { sent_trace_ids: Vec::new(), ..cut.clone() });
        }
        Ok(Self {
            runs: runs.iter().map(|run| (run.key(), findings_of(run))).collect(),
            traces: traces.iter().map(|id| id.key()).collect(),
            single_records: related.single_records.clone(),
            cuts,
            evaluations: related.evaluations.clone(),
            targets: HashedTargets::of(targets.chain(targets_of(None, &traces, None)), key),
            notes: notes_about(tables, runs)?,
        })
    }

    /// The traces that go, or that lose some records or an evaluation.
    pub fn touched_traces(&self) -> HashSet<TraceKey> {
        let mut traces = self.single_records.traces();
        traces.extend(self.traces.iter().copied().chain(self.evaluations.iter().map(|place| place.trace)));
        traces
    }

    /// Whether a score names a trace of several requests, and means one that goes.
    pub fn has_score_in_shared_trace(&self, target: &ScoreTarget, score: &Score) -> bool {
        let (ScoreTarget::RunId(id) | ScoreTarget::TraceId(id)) = target else { return false };
        let Some(trace) = TraceId::from_hex(id).filter(|trace| self.cuts.contains_key(&trace.key())) else {
            return false;
        };
        self.cuts[&trace.key()].iter().any(|cut| cut.is_meant_by(score))
    }

    /// What stays of a trace that it touches.
    pub fn spared(
        &self,
        trace: TraceKey,
        records: &[Record],
        normaliser: &StampedNormaliser,
        key: DigestKey,
    ) -> Vec<Record> {
        if self.traces.contains(&trace) {
            return Vec::new();
        }
        let cleaned = |record: &Record| {
            record.without_evaluations(normaliser, |evaluated| {
                self.evaluations.contains(&EvaluationPlace::of(record, evaluated, key))
            })
        };
        records
            .iter()
            .filter(|record| !self.single_records.contains(trace, record))
            .filter_map(cleaned)
            .collect()
    }
}

/// The deletions that were begun and not ended, as one.
#[derive(Default)]
pub struct Unfinished {
    pub names: Vec<String>,
    pub plan: Plan,
}

impl Unfinished {
    pub fn read(store: &Store) -> Result<Self> {
        let mut all = Self::default();
        for (name, plan) in store.unfinished_deletions::<Plan>()? {
            all.names.push(name);
            for (run, findings) in plan.runs {
                all.plan.runs.entry(run).or_default().extend(findings);
            }
            all.plan.traces.extend(plan.traces);
            all.plan.single_records.extend(&plan.single_records);
            for (trace, cuts) in plan.cuts {
                all.plan.cuts.entry(trace).or_default().extend(cuts);
            }
            all.plan.evaluations.extend(plan.evaluations);
            all.plan.targets.extend(plan.targets);
            all.plan.notes.extend(plan.notes);
        }
        Ok(all)
    }
}
