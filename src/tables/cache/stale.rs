//! Which groups of traces must be resolved again.
//!
//! A row depends on every trace of its group, on the clock and on the store's hints. So a group is stale when
//!
//! | since the manifest was saved | found by |
//! | --- | --- |
//! | a span of it came, or a trace joined it | the keys of the sources that are not accounted for |
//! | an open run's ten minutes ran out | the parts' due times |
//! | a tool or an evaluation is read differently | the keys of the sources that have that tool or evaluation |
//! | a span of it was pruned, or a backup restored | its fingerprint, which no longer fits the indexes |

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;

use super::manifest::CacheManifest;
use crate::run::StoreHints;
use crate::store::{Snapshot, SourceStats, TraceId, TraceKey};
use crate::tables::columns::values_of;
use crate::tables::part::Part;
use crate::tables::resolve::Resolver;
use crate::tables::schema::{HOME_COLUMNS, homes_in};

#[derive(Default)]
pub struct Stale {
    pub groups: HashSet<TraceKey>,
    /// The ids of parts that are known to hold a stale row. Others may hold some too.
    pub parts: BTreeSet<u64>,
}

/// Whether [`Stale::find`] could find anything. It needs no index, so a merge or a flush alone costs next to nothing.
pub fn may_be_stale(manifest: &CacheManifest, snapshot: &Snapshot, now_s: u64) -> bool {
    manifest.may_have_lost_spans(snapshot)
        || manifest.parts.iter().any(|part| part.is_due(now_s))
        || !snapshot.sources.iter().all(|source| manifest.accounts_for(source))
}

impl Stale {
    pub fn find(
        manifest: &CacheManifest,
        snapshot: &Snapshot,
        resolver: &Resolver,
        folder: Option<&Path>,
    ) -> Result<Self> {
        let mut stale = Self::default();
        for (source, index) in resolver.sources() {
            if !manifest.accounts_for(source)
                || reads_differently(source.stats()?, &manifest.hints, resolver.hints())
            {
                stale.groups.extend(index.keys.iter().map(|key| resolver.group_of(*key)));
            }
        }
        for part in manifest.parts.iter().filter(|part| part.is_due(resolver.now_s())) {
            stale.add_due_runs(part, resolver, folder)?;
        }
        if manifest.may_have_lost_spans(snapshot) {
            let fingerprints = resolver.fingerprints(|_| true);
            for part in &manifest.parts {
                stale.add_changed_runs(part, resolver, |group| fingerprints.get(&group).copied(), folder)?;
            }
        }
        Ok(stale)
    }

    fn add_due_runs(&mut self, part: &Part, resolver: &Resolver, folder: Option<&Path>) -> Result<()> {
        let runs = part.columns(folder, &[&HOME_COLUMNS[..], &["open_until_s"]].concat())?;
        let open_until = values_of::<Option<u64>>(&runs, "open_until_s")?;
        for (key, until_s) in homes_in(&runs)?.into_iter().zip(open_until) {
            if until_s.is_some_and(|until_s| until_s <= resolver.now_s()) {
                self.groups.insert(resolver.group_of(key));
            }
        }
        self.parts.insert(part.id);
        Ok(())
    }

    /// A run that lost a trace may have fallen into several groups, so those of all its traces are stale.
    fn add_changed_runs(
        &mut self,
        part: &Part,
        resolver: &Resolver,
        fingerprint_of: impl Fn(TraceKey) -> Option<u64>,
        folder: Option<&Path>,
    ) -> Result<()> {
        let runs = part.columns(
            folder,
            &[&HOME_COLUMNS[..], &["fingerprint", "trace_id", "other_trace_ids"]].concat(),
        )?;
        let fingerprints = values_of::<u64>(&runs, "fingerprint")?;
        for (row, key) in homes_in(&runs)?.into_iter().enumerate() {
            if fingerprint_of(resolver.group_of(key)) == Some(fingerprints[row]) {
                continue;
            }
            self.parts.insert(part.id);
            self.groups.insert(resolver.group_of(key));
            for column in ["trace_id", "other_trace_ids"] {
                let ids = runs.column(column)?.str()?.get(row).unwrap_or_default();
                let ids = ids.split(' ').filter_map(TraceId::from_hex);
                self.groups.extend(ids.map(|id| resolver.group_of(id.key())));
            }
        }
        Ok(())
    }
}

/// Whether a source has a blank result or a score of 0 or 1 whose meaning the new hints change.
fn reads_differently(source: &SourceStats, old: &StoreHints, new: &StoreHints) -> bool {
    let mut tools = old.list_tools.symmetric_difference(&new.list_tools);
    let mut evaluations = old.graded_evaluations.symmetric_difference(&new.graded_evaluations);
    tools.any(|tool| source.blank_tools.contains(tool))
        || evaluations.any(|name| source.binary_evaluations.contains(name))
}
