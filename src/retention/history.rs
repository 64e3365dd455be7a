//! Taking deleted runs out of the history, which has them if they were pruned once and then sent again.
//!
//! Their ids go from the examples, and a finding with a subject goes if only they had it. The day's sums stay: they
//! name nobody, and cannot be taken apart. This works on the JSON, so that it keeps fields which it does not know.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use foldhash::HashMap;
use serde_json::{Map, Value};

use super::scores::HashedTargets;
use crate::dialect::DigestKey;
use crate::score::ScoreTarget;
use crate::store::{Store, TraceKey};
use crate::tables::rollup::EXAMPLES;

/// The history counts a finding for each version.
pub fn hash_of_finding(finding_id: &str, harness_version: &str, key: DigestKey) -> u64 {
    key.hash(format!("{finding_id} {harness_version}").as_bytes())
}

pub struct DeletedRuns<'a> {
    /// By each run's key, the hashes of its findings.
    pub findings: &'a BTreeMap<TraceKey, BTreeSet<u64>>,
    pub ids: &'a HashedTargets,
    pub key: DigestKey,
}

impl DeletedRuns<'_> {
    /// Gives a message for each day that cannot be read.
    pub fn remove_from_history(&self, store: &Store) -> Result<Vec<String>> {
        let mut damaged = Vec::new();
        for date in store.history_stamps()?.into_keys() {
            match store.history::<Value>(date)? {
                Some(history) if self.removed_from(history.clone()) == history => {}
                Some(_) => store.change_history(date, |history: Option<Value>| {
                    Ok(self.removed_from(history.context("a day's history was removed meanwhile")?))
                })?,
                None => {
                    let name = store.name_of(&format!("history/{date}.json"));
                    damaged.push(format!("{name} is damaged; restore or delete it"));
                }
            }
        }
        Ok(damaged)
    }

    fn removed_from(&self, mut history: Value) -> Value {
        let counted_runs = history["runs"].as_array().into_iter().flatten().filter_map(Value::as_u64);
        let mut deleted_runs_by_finding = HashMap::<u64, u64>::default();
        for finding in counted_runs.filter_map(|run| self.findings.get(&run)).flatten() {
            *deleted_runs_by_finding.entry(*finding).or_default() += 1;
        }

        for version in
            history.pointer_mut("/day/versions").and_then(Value::as_array_mut).into_iter().flatten()
        {
            let name = version["harness_version"].as_str().unwrap_or_default().to_owned();
            let Some(findings) = version.get_mut("findings").and_then(Value::as_object_mut) else { continue };
            let mut gone = Vec::new();
            for (id, finding) in findings.iter_mut() {
                let lost_last_example = self.remove_examples(finding);
                let runs = finding["runs"].as_u64().unwrap_or_default();
                let deleted_runs = deleted_runs_by_finding.get(&hash_of_finding(id, &name, self.key));
                let is_only_theirs = (lost_last_example && runs <= EXAMPLES as u64)
                    || deleted_runs.is_some_and(|deleted| *deleted >= runs);
                if is_only_theirs && finding["subject"].is_string() {
                    gone.push(id.clone());
                }
            }
            remove_findings(findings, &gone);
        }
        history
    }

    /// True if that took the last one.
    fn remove_examples(&self, finding: &mut Value) -> bool {
        let Some(examples) = finding.get_mut("examples").and_then(Value::as_array_mut) else { return false };
        let had_some = !examples.is_empty();
        // An example is a start and a run id.
        examples.retain(|example| {
            !example[1].as_str().is_some_and(|id| self.ids.contains(&ScoreTarget::RunId(id.into()), self.key))
        });
        had_some && examples.is_empty()
    }
}

fn remove_findings(findings: &mut Map<String, Value>, ids: &[String]) {
    findings.retain(|id, _| !ids.contains(id));
    for finding in findings.values_mut() {
        if let Some(others) = finding.get_mut("shared_steps").and_then(Value::as_object_mut) {
            others.retain(|id, _| !ids.contains(id));
        }
    }
}
