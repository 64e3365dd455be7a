//! A snapshot's records to runs, on every core and in bounded memory.
//!
//! The unit of work is a group of traces (see `link`). A source holds each trace's records together, and its index
//! tells beforehand which groups have pieces elsewhere:
//!
//! ```text
//! segment 1   A A A   B B        A lies here alone, and is assembled as it streams by
//! segment 2   B   C C            B waits in memory until its second piece is read
//! ```
//!
//! If too many records would wait, the scattered groups are shared out over several passes.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::link::{self, DisjointSets};
use crate::config::Tools;
use crate::prices::Pricing;
use crate::run::{self, AssemblyContext, Run, StoreHints};
use crate::store::{Index, Projection, Record, Snapshot, Source, SourceStats, TraceId, TraceKey};

pub struct Resolver<'a> {
    /// Oldest first, so that the pieces of a run are read at about the same time.
    sources: Vec<(&'a Source, &'a Index)>,
    groups: DisjointSets<TraceKey>,
    context: AssemblyContext,
    max_waiting_rows: u64,
}

/// Takes what one thread resolves from one source.
pub trait Sink: Send {
    /// `run` is `None` for traces that are not a run.
    fn take(&mut self, run: Option<Run>, records: &[Record]);
}

/// The wanted groups that have more than one piece. A piece is one trace's records in one source.
#[derive(Default)]
struct Scattered {
    pieces: HashMap<TraceKey, usize>,
    /// Of all those groups together.
    rows: u64,
}

/// The pieces of a scattered group that have been read so far.
#[derive(Default)]
struct Arrived {
    pieces: usize,
    records: Vec<Record>,
}

impl<'a> Resolver<'a> {
    pub fn new(snapshot: &'a Snapshot, now_s: u64, max_waiting_rows: u64) -> Result<Self> {
        let open = |source: &'a Source| Ok((source, source.stats()?, source.index()?));
        let mut opened: Vec<_> = snapshot.sources.par_iter().map(open).collect::<Result<_>>()?;
        opened.sort_by_key(|(_, stats, _)| stats.first_start_ns);
        let indexes: Vec<&Index> = opened.iter().map(|(_, _, index)| *index).collect();
        let stats: Vec<&SourceStats> = opened.iter().map(|(_, stats, _)| *stats).collect();
        Ok(Self {
            sources: opened.iter().map(|(source, _, index)| (*source, *index)).collect(),
            groups: link::groups(&indexes),
            context: AssemblyContext { now_s, hints: hints(&stats), ..AssemblyContext::default() },
            max_waiting_rows,
        })
    }

    pub fn with_pricing(mut self, pricing: Pricing) -> Self {
        self.context.pricing = pricing;
        self
    }

    pub fn with_tools(mut self, tools: Tools) -> Self {
        self.context.tools = tools;
        self
    }

    /// A group is known by its least trace key.
    pub fn group_of(&self, key: TraceKey) -> TraceKey {
        self.groups.least_member(key)
    }

    /// The groups that hold the runs with these trace ids, be they stored traces or parts of one.
    pub fn groups_of<'i>(&self, ids: impl IntoIterator<Item = &'i TraceId>) -> HashSet<TraceKey> {
        ids.into_iter().flat_map(|id| [id.key(), id.last_bytes()]).map(|key| self.group_of(key)).collect()
    }

    /// The groups that hold the runs with these [keys](crate::run::Totals::key), and by chance a few more.
    pub fn groups_of_runs(&self, run_keys: &HashSet<TraceKey>) -> HashSet<TraceKey> {
        let high_bits: HashSet<u64> = run_keys.iter().map(|key| key >> 32).collect();
        let keys = self.pieces().map(|(key, _)| key).filter(|key| high_bits.contains(&(key >> 32)));
        keys.map(|key| self.group_of(key)).collect()
    }

    /// The first few that it finds.
    pub fn some_groups(&self, most: usize) -> HashSet<TraceKey> {
        self.pieces().take(most).map(|(key, _)| self.group_of(key)).collect()
    }

    pub fn sources(&self) -> impl Iterator<Item = (&'a Source, &'a Index)> {
        self.sources.iter().copied()
    }

    pub fn hints(&self) -> &StoreHints {
        &self.context.hints
    }

    pub fn now_s(&self) -> u64 {
        self.context.now_s
    }

    /// For each wanted group, a number that changes when the group gains or loses a record. It does not depend on
    /// which files hold the records, and needs only the indexes.
    pub fn fingerprints(&self, is_wanted: impl Fn(TraceKey) -> bool) -> HashMap<TraceKey, u64> {
        let mut fingerprints = HashMap::<TraceKey, u64>::default();
        for (key, rows) in self.pieces() {
            let group = self.group_of(key);
            if is_wanted(group) {
                // Keys are hashes already, so their sum over the records tells one set of records from another.
                let fingerprint = fingerprints.entry(group).or_default();
                *fingerprint = fingerprint.wrapping_add(key.wrapping_mul(rows.into()));
            }
        }
        fingerprints
    }

    /// The run that these records would be on their own.
    pub fn run_of(&self, records: &[Record]) -> Option<Run> {
        run::assemble(records, &[], &self.context)
    }

    /// Resolves the wanted groups. Each sink goes to `done` once its source is read.
    pub fn resolve<S: Sink>(
        &self,
        is_wanted: impl Fn(TraceKey) -> bool + Sync,
        projection: Projection,
        new_sink: impl Fn() -> S + Sync,
        done: impl Fn(S) -> Result<()> + Sync,
    ) -> Result<()> {
        let scattered = self.scattered(&is_wanted);
        let passes = scattered.rows / self.max_waiting_rows + 1;
        let pass_of = |group: TraceKey| {
            if passes > 1 && scattered.pieces.contains_key(&group) { group % passes } else { 0 }
        };
        for pass in 0..passes {
            let waiting = Mutex::new(HashMap::<TraceKey, Arrived>::default());
            let is_in_pass = |key| {
                let group = self.group_of(key);
                is_wanted(group) && pass_of(group) == pass
            };
            self.sources.iter().par_bridge().try_for_each(|(source, _)| {
                let mut sink = new_sink();
                source.scan(is_in_pass, projection, |key, records| {
                    let group = self.group_of(key);
                    let Some(&pieces) = scattered.pieces.get(&group) else {
                        return self.assemble(records, &mut sink);
                    };
                    let whole_group = add_piece(&mut waiting.lock(), group, records, pieces);
                    if let Some(records) = whole_group {
                        self.assemble(&records, &mut sink);
                    }
                })?;
                done(sink)
            })?;

            // A group that still waits has lost a piece to damage.
            let mut sink = new_sink();
            for arrived in waiting.into_inner().values() {
                self.assemble(&arrived.records, &mut sink);
            }
            done(sink)?;
        }
        Ok(())
    }

    /// What `pick` makes of each wanted run or other trace, in no fixed order.
    pub fn collect<T: Send>(
        &self,
        is_wanted: impl Fn(TraceKey) -> bool + Sync,
        projection: Projection,
        pick: impl Fn(Option<Run>, &[Record]) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let all = Mutex::new(Vec::new());
        let new_sink = || PickingSink { pick: &pick, picked: Vec::new() };
        self.resolve(is_wanted, projection, new_sink, |sink| {
            all.lock().extend(sink.picked);
            Ok(())
        })?;
        Ok(all.into_inner())
    }

    /// Each piece's trace key and number of records.
    fn pieces(&self) -> impl Iterator<Item = (TraceKey, u32)> {
        self.sources.iter().flat_map(|(_, index)| index.keys.iter().copied().zip(index.rows.iter().copied()))
    }

    fn scattered(&self, is_wanted: impl Fn(TraceKey) -> bool) -> Scattered {
        let pieces = self.pieces().map(|(key, rows)| (self.group_of(key), rows));
        let mut pieces: Vec<(TraceKey, u32)> = pieces.filter(|(group, _)| is_wanted(*group)).collect();
        pieces.par_sort_unstable();
        let mut scattered = Scattered::default();
        for of_group in pieces.chunk_by(|a, b| a.0 == b.0).filter(|of_group| of_group.len() > 1) {
            scattered.pieces.insert(of_group[0].0, of_group.len());
            scattered.rows += of_group.iter().map(|(_, rows)| u64::from(*rows)).sum::<u64>();
        }
        scattered
    }

    fn assemble(&self, group: &[Record], sink: &mut impl Sink) {
        link::split(group, |records, evaluators| {
            sink.take(run::assemble(records, evaluators, &self.context), records);
        });
    }
}

/// Gives the group's records once this is the last of its pieces.
fn add_piece(
    waiting: &mut HashMap<TraceKey, Arrived>,
    group: TraceKey,
    records: &[Record],
    all_pieces: usize,
) -> Option<Vec<Record>> {
    let arrived = waiting.entry(group).or_default();
    arrived.records.extend(records.iter().map(Record::detached));
    arrived.pieces += 1;
    if arrived.pieces < all_pieces {
        return None;
    }
    waiting.remove(&group).map(|arrived| arrived.records)
}

fn hints(stats: &[&SourceStats]) -> StoreHints {
    let list_tools = union(stats, |stats| &stats.list_tools);
    let blank_tools = union(stats, |stats| &stats.blank_tools);
    let binary_evaluations = union(stats, |stats| &stats.binary_evaluations);
    let scored_evaluations = union(stats, |stats| &stats.scored_evaluations);
    StoreHints {
        list_tools: &list_tools & &blank_tools,
        graded_evaluations: &binary_evaluations & &scored_evaluations,
    }
}

fn union<T: Ord + Clone>(stats: &[&SourceStats], set: fn(&SourceStats) -> &BTreeSet<T>) -> BTreeSet<T> {
    stats.iter().flat_map(|stats| set(stats)).cloned().collect()
}

struct PickingSink<T, F> {
    pick: F,
    picked: Vec<T>,
}

impl<T: Send, F: Fn(Option<Run>, &[Record]) -> Option<T> + Send> Sink for PickingSink<T, F> {
    fn take(&mut self, run: Option<Run>, records: &[Record]) {
        self.picked.extend((self.pick)(run, records));
    }
}
