//! A snapshot's records to runs, on every core and in bounded memory.
//!
//! Most groups of traces lie in one segment and are assembled as it streams by. The indexes say
//! which do not; only those wait for their other parts.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use chrono::{DateTime, Utc};
use foldhash::HashMap;
use rayon::prelude::*;

use super::link::{self, Sets};
use crate::run::{self, AssemblyContext, Run, StoreHints, Totals};
use crate::store::{Index, Projection, Record, Snapshot, Source, SourceStats, TraceKey};

/// What resolving depends on besides the store.
#[derive(Clone, Copy)]
pub struct Conditions {
    /// It ends the wait for an open run's last spans.
    pub now: DateTime<Utc>,
    /// More waiting records than this are taken in several passes.
    pub max_waiting_rows: u64,
}

pub const MAX_WAITING_ROWS: u64 = 1_000_000;

pub struct Resolver<'a> {
    /// Oldest first, so that the parts of a run are read at about the same time.
    sources: Vec<(&'a Source, &'a Index)>,
    groups: Sets<TraceKey>,
    context: AssemblyContext,
    max_waiting_rows: u64,
}

/// Takes what one thread resolves from one source.
pub trait Sink: Send {
    /// `run` is `None` for traces that are not a run.
    fn take(&mut self, run: Option<Run>, records: &[Record]);
}

/// The key by which a run is sampled and remembered.
pub fn run_key(totals: &Totals) -> TraceKey {
    totals.trace_ids.iter().map(|id| id.key()).min().unwrap_or_default()
}

pub fn hints(snapshot: &Snapshot) -> Result<StoreHints> {
    let outlines: Vec<_> = snapshot.sources.par_iter().map(Source::stats).collect::<Result<_>>()?;
    Ok(StoreHints {
        list_tools: in_both(&outlines, |it| &it.list_tools, |it| &it.blank_tools),
        graded_evaluations: in_both(&outlines, |it| &it.binary_evaluations, |it| &it.scored_evaluations),
    })
}

/// What some outline has in its `first` set, and the same or another one in its `second`.
fn in_both<T: Ord + Clone>(
    outlines: &[&SourceStats],
    first: fn(&SourceStats) -> &BTreeSet<T>,
    second: fn(&SourceStats) -> &BTreeSet<T>,
) -> BTreeSet<T> {
    let firsts: BTreeSet<&T> = outlines.iter().flat_map(|outline| first(outline)).collect();
    outlines
        .iter()
        .flat_map(|outline| second(outline))
        .filter(|item| firsts.contains(item))
        .cloned()
        .collect()
}

impl<'a> Resolver<'a> {
    pub fn new(snapshot: &'a Snapshot, conditions: Conditions) -> Result<Self> {
        let opened = snapshot
            .sources
            .par_iter()
            .map(|source| Ok((source.stats()?.first_start_ns, source, source.index()?)));
        let mut opened: Vec<_> = opened.collect::<Result<_>>()?;
        opened.sort_by_key(|(start_ns, ..)| *start_ns);
        let indexes: Vec<_> = opened.iter().map(|(.., index)| *index).collect();
        Ok(Self {
            sources: opened.into_iter().map(|(_, source, index)| (source, index)).collect(),
            groups: link::groups(&indexes),
            context: AssemblyContext { now_s: conditions.now.timestamp() as u64, hints: hints(snapshot)? },
            max_waiting_rows: conditions.max_waiting_rows,
        })
    }

    /// A group is known by its least trace key.
    pub fn group_of(&self, key: TraceKey) -> TraceKey {
        self.groups.name(key)
    }

    pub fn sources(&self) -> impl Iterator<Item = (&'a Source, &'a Index)> {
        self.sources.iter().copied()
    }

    /// The run that these records would be on their own.
    pub fn run_of(&self, records: &[Record]) -> Option<Run> {
        run::assemble(records, &[], &self.context)
    }

    /// Resolves the wanted groups. Each sink goes to `done` once its source is read.
    pub fn resolve<S: Sink>(
        &self,
        wanted: impl Fn(TraceKey) -> bool + Sync,
        width: Projection,
        new_sink: impl Fn() -> S + Sync,
        done: impl Fn(S) -> Result<()> + Sync,
    ) -> Result<()> {
        let (parts, waiting_rows) = self.scattered(&wanted);
        let passes = waiting_rows / self.max_waiting_rows + 1;
        for pass in 0..passes {
            let waiting = Mutex::new(HashMap::<TraceKey, (u32, Vec<Record>)>::default());
            let in_pass = |key| {
                let group = self.group_of(key);
                wanted(group)
                    && (passes == 1
                        || if parts.contains_key(&group) { group % passes == pass } else { pass == 0 })
            };
            self.sources.iter().par_bridge().try_for_each(|(source, _)| {
                let mut sink = new_sink();
                source.scan(in_pass, width, |key, records| {
                    let group = self.group_of(key);
                    let Some(parts) = parts.get(&group) else { return self.assemble(records, &mut sink) };
                    let mut waiting = waiting.lock().unwrap_or_else(PoisonError::into_inner);
                    let (arrived, so_far) = waiting.entry(group).or_default();
                    so_far.extend(records.iter().map(Record::detached));
                    *arrived += 1;
                    if arrived == parts
                        && let Some((_, records)) = waiting.remove(&group)
                    {
                        drop(waiting);
                        self.assemble(&records, &mut sink);
                    }
                })?;
                done(sink)
            })?;
            // These lost a part to damage.
            let (mut sink, left) = (new_sink(), waiting.into_inner().unwrap_or_else(PoisonError::into_inner));
            left.values().for_each(|(_, records)| self.assemble(records, &mut sink));
            done(sink)?;
        }
        Ok(())
    }

    /// What `pick` makes of each wanted run or other trace, in no fixed order.
    pub fn collect<T: Send>(
        &self,
        wanted: impl Fn(TraceKey) -> bool + Sync,
        width: Projection,
        pick: impl Fn(Option<Run>, &[Record]) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let all = Mutex::new(Vec::new());
        let done = |mut sink: Picked<_, _>| {
            all.lock().unwrap_or_else(PoisonError::into_inner).append(&mut sink.0);
            Ok(())
        };
        self.resolve(wanted, width, || Picked(Vec::new(), &pick), done)?;
        Ok(all.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// The wanted groups that have several parts, with the number of parts, and their rows in all.
    fn scattered(&self, wanted: impl Fn(TraceKey) -> bool) -> (HashMap<TraceKey, u32>, u64) {
        let parts = self.sources.iter().flat_map(|(_, index)| index.keys.iter().zip(&index.rows));
        let mut parts: Vec<_> =
            parts.map(|(key, rows)| (self.group_of(*key), *rows)).filter(|part| wanted(part.0)).collect();
        parts.par_sort_unstable();
        let scattered = || parts.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1);
        let rows = scattered().flatten().map(|(_, rows)| u64::from(*rows)).sum();
        (scattered().map(|group| (group[0].0, group.len() as u32)).collect(), rows)
    }

    fn assemble(&self, group: &[Record], sink: &mut impl Sink) {
        link::split(group, |records, evaluators| {
            sink.take(run::assemble(records, evaluators, &self.context), records)
        });
    }
}

struct Picked<T, F>(Vec<T>, F);

impl<T: Send, F: Fn(Option<Run>, &[Record]) -> Option<T> + Send> Sink for Picked<T, F> {
    fn take(&mut self, run: Option<Run>, records: &[Record]) {
        self.0.extend((self.1)(run, records));
    }
}
