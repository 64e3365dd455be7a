//! Reads the records of some runs, on every core. A piece is one trace's records in one source.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::store::{Record, Snapshot, TraceId, TraceKey};

/// Runs are known by their positions in the list that was given.
pub struct Pieces<'a> {
    snapshot: &'a Snapshot,
    /// The run, or runs, of each wanted trace.
    owners: HashMap<TraceKey, Vec<(usize, TraceId)>>,
}

impl<'a> Pieces<'a> {
    pub fn new<'r>(snapshot: &'a Snapshot, runs: impl Iterator<Item = (usize, &'r Vec<TraceId>)>) -> Self {
        let mut owners = HashMap::<_, Vec<_>>::default();
        for (run, traces) in runs {
            for trace in traces {
                owners.entry(trace.key()).or_default().push((run, *trace));
            }
        }
        Self { snapshot, owners }
    }

    /// How many pieces each of the first `runs` runs has. This needs only the indexes.
    pub fn count(&self, runs: usize) -> Result<Vec<usize>> {
        let indexes: Vec<_> = self.snapshot.sources.par_iter().map(|it| it.index()).collect::<Result<_>>()?;
        let mut counts = vec![0; runs];
        let keys = indexes.into_iter().flat_map(|index| &index.keys);
        for (run, _) in keys.filter_map(|key| self.owners.get(key)).flatten() {
            counts[*run] += 1;
        }
        Ok(counts)
    }

    /// The runs that have a trace id under which nothing is stored.
    pub fn runs_with_unstored_trace(&self) -> Result<HashSet<usize>> {
        let mut unstored: HashSet<&TraceKey> = self.owners.keys().collect();
        for source in &self.snapshot.sources {
            for key in &source.index()?.keys {
                unstored.remove(key);
            }
        }
        Ok(unstored.into_iter().flat_map(|key| &self.owners[key]).map(|(run, _)| *run).collect())
    }

    /// What `each` makes of every piece and its run, in the order of the sources. A damaged piece is left out.
    pub fn map<T: Send>(&self, each: impl Fn(usize, &[Record]) -> T + Sync) -> Result<Vec<(usize, T)>> {
        // One source at a time for each thread, since sources differ much in how many wanted pieces they have.
        let by_source = self.snapshot.sources.par_iter().with_max_len(1).map(|source| {
            let mut made = Vec::new();
            source.scan_in_place(
                |key| self.owners.contains_key(&key),
                |key, records| {
                    for &(run, trace) in &self.owners[&key] {
                        let is_own = |record: &Record| record.trace_id == trace;
                        if records.iter().all(is_own) {
                            made.push((run, each(run, records)));
                        } else {
                            // Two traces have the same key.
                            let own: Vec<_> = records.iter().filter(|it| is_own(it)).cloned().collect();
                            made.push((run, each(run, &own)));
                        }
                    }
                },
            )?;
            Ok(made)
        });
        Ok(by_source.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}
