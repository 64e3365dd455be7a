//! The records that an import must not store again.

use std::hash::BuildHasher;
use std::ops::RangeInclusive;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use foldhash::HashSet;
use foldhash::quality::RandomState;
use tracing::debug;

use crate::store::{Projection, Record, Snapshot, Source};

pub struct Seen {
    known: Mutex<Known>,
    hasher: RandomState,
}

struct Known {
    /// An equal copy has an equal start, so a source is read only when a record falls within its times.
    unread: Vec<(RangeInclusive<u64>, Source)>,
    /// No unread source has a record that starts in here.
    clear: Option<RangeInclusive<u64>>,
    identities: HashSet<u64>,
}

impl Seen {
    pub fn new(snapshot: Snapshot) -> Result<Self> {
        let timed = |source: Source| {
            let outline = source.stats()?;
            Ok((outline.first_start_ns..=outline.last_start_ns, source))
        };
        let unread = snapshot.sources.into_iter().map(timed).collect::<Result<_>>()?;
        Ok(Self {
            known: Mutex::new(Known { unread, clear: None, identities: HashSet::default() }),
            hasher: RandomState::default(),
        })
    }

    /// Also notes the record as seen.
    pub fn is_new(&self, record: &Record) -> bool {
        let identity =
            |record: &Record| self.hasher.hash_one((record.trace_id, record.span_id, record.digest));
        let Known { unread, clear, identities } =
            &mut *self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let start_ns = record.start_ns;
        if !clear.as_ref().is_some_and(|clear| clear.contains(&start_ns)) {
            for (_, source) in unread.extract_if(.., |(times, _)| times.contains(&start_ns)) {
                // At worst a copy is stored again, and readers drop it.
                let scanned = source.scan(
                    |_| true,
                    Projection::Facts,
                    |_, trace| identities.extend(trace.iter().map(identity)),
                );
                let _ = scanned.inspect_err(|error| debug!("cannot look for repeats: {error:#}"));
            }
            let before = unread.iter().map(|(times, _)| *times.end()).filter(|end| *end < start_ns).max();
            let after =
                unread.iter().map(|(times, _)| *times.start()).filter(|start| *start > start_ns).min();
            *clear = Some(before.map_or(0, |end| end + 1)..=after.map_or(u64::MAX, |start| start - 1));
        }
        identities.insert(identity(record))
    }
}
