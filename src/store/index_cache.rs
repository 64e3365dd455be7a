//! Segments' indexes, kept in memory from one snapshot to the next.
//!
//! Resolving any new span takes the index of every segment. Without this, `serve` would fetch them all again after
//! each flush, and would also derive again all the facts of a segment that an older release wrote.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::snapshot::Snapshot;
use super::source::Loaded;

/// By the segment's source id. All the snapshots that use one cache must have the same normaliser.
#[derive(Default)]
pub struct IndexCache(Mutex<HashMap<String, Arc<Loaded>>>);

impl IndexCache {
    pub fn lend_to(&self, snapshot: &Snapshot) {
        let indexes = self.0.lock();
        for source in &snapshot.sources {
            if let Some(index) = indexes.get(&source.id) {
                source.loaded.get_or_init(|| index.clone());
            }
        }
    }

    /// Forgets the segments that the snapshot lacks. Damaged ones are not kept, so that each snapshot meets the damage.
    pub fn keep_from(&self, snapshot: &Snapshot) {
        let damaged: HashSet<String> = snapshot.damage().into_values().flatten().collect();
        let mut indexes = HashMap::default();
        for source in &snapshot.sources {
            if let Some(index) = source.loaded.get()
                && !source.is_log()
                && !damaged.contains(&source.id)
            {
                indexes.insert(source.id.clone(), index.clone());
            }
        }
        *self.0.lock() = indexes;
    }
}
