//! The records that an import must not store again.
//!
//! Reading the whole store first would make a small import slow. But a copy of a record has the same start, so a source
//! is read only once a new record starts within that source's times:
//!
//! ```text
//! unread sources    |── Monday ──|                |── Wednesday ──|
//! new records            ▲         ▲ ▲ ▲
//!                  reads Monday    in the gap: nothing is read
//! ```

use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use anyhow::Result;
use foldhash::HashSet;
use foldhash::quality::RandomState;
use parking_lot::Mutex;
use tracing::debug;

use crate::store::{Projection, Record, Snapshot, Source};

pub struct SeenRecords(Mutex<SeenSoFar>);

struct SeenSoFar {
    /// A hash of each record's ids and digest.
    identities: HashSet<u64>,
    hasher: RandomState,
    unread: Vec<UnreadSource>,
    /// The gap between unread sources that the last record fell in. The next one mostly does too.
    last_gap_ns: Option<RangeInclusive<u64>>,
}

struct UnreadSource {
    source: Source,
    starts_ns: RangeInclusive<u64>,
}

impl SeenRecords {
    pub fn new(snapshot: Snapshot) -> Result<Self> {
        let mut unread = Vec::new();
        for source in snapshot.sources {
            let stats = source.stats()?;
            let starts_ns = stats.first_start_ns..=stats.last_start_ns;
            unread.push(UnreadSource { source, starts_ns });
        }
        let seen = SeenSoFar {
            identities: HashSet::default(),
            hasher: RandomState::default(),
            unread,
            last_gap_ns: None,
        };
        Ok(Self(Mutex::new(seen)))
    }

    /// Notes the record as seen. False if it had been seen before.
    pub fn insert(&self, record: &Record) -> bool {
        let mut seen = self.0.lock();
        if !seen.last_gap_ns.as_ref().is_some_and(|gap| gap.contains(&record.start_ns)) {
            seen.read_sources_at(record.start_ns);
            seen.last_gap_ns = Some(seen.gap_around(record.start_ns));
        }
        seen.insert(record)
    }
}

impl SeenSoFar {
    fn insert(&mut self, record: &Record) -> bool {
        self.identities.insert(self.hasher.hash_one((record.trace_id, record.span_id, record.digest)))
    }

    fn read_sources_at(&mut self, start_ns: u64) {
        let due: Vec<_> = self.unread.extract_if(.., |unread| unread.starts_ns.contains(&start_ns)).collect();
        for UnreadSource { source, .. } in due {
            let note_trace = |_key, trace: &[Record]| {
                for record in trace {
                    self.insert(record);
                }
            };
            // At worst a copy is stored again, and readers drop it.
            if let Err(error) = source.scan(|_| true, Projection::Facts, note_trace) {
                debug!("cannot look for repeats: {error:#}");
            }
        }
    }

    /// The widest stretch around this time that no unread source reaches into. None may hold the time itself.
    fn gap_around(&self, start_ns: u64) -> RangeInclusive<u64> {
        let mut first = 0;
        let mut last = u64::MAX;
        for UnreadSource { starts_ns, .. } in &self.unread {
            if *starts_ns.end() < start_ns {
                first = first.max(starts_ns.end() + 1);
            } else {
                last = last.min(starts_ns.start() - 1);
            }
        }
        first..=last
    }
}
