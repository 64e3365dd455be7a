//! The records that an import must not store again.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::HashSet;
use foldhash::quality::RandomState;

use crate::store::{ReadError, Record, Snapshot, Source, Width};

pub struct Seen {
    /// An equal copy has an equal start, so a source is read only when a record falls within its times.
    unread: Vec<Source>,
    identities: HashSet<u64>,
    hasher: RandomState,
}

impl Seen {
    pub fn new(snapshot: Snapshot) -> Self {
        Self { unread: snapshot.sources, identities: HashSet::default(), hasher: RandomState::default() }
    }

    pub fn keep_new(&mut self, records: &mut Vec<Record>) -> Result<()> {
        let starts = || records.iter().map(|record| record.start_ns);
        let (Some(first), Some(last)) = (starts().min(), starts().max()) else { return Ok(()) };
        let overlaps = |source: &mut Source| {
            source
                .outline()
                .map_or(true, |times| times.first_start_ns <= last && first <= times.last_start_ns)
        };
        let mut is_new = |record: &Record| {
            self.identities.insert(self.hasher.hash_one((record.trace_id, record.span_id, record.digest)))
        };
        for source in self.unread.extract_if(.., overlaps) {
            match source.scan(
                |_| true,
                Width::Narrow,
                |_, trace| trace.iter().for_each(|record| _ = is_new(record)),
            ) {
                // Storing a copy again is harmless: readers drop it.
                Err(error) if error.is::<ReadError>() => {}
                scanned => scanned?,
            }
        }
        records.retain(is_new);
        Ok(())
    }
}
