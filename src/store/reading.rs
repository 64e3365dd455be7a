//! Which normaliser made stored facts, and making them again when it was another.

use serde::{Deserialize, Serialize};

use super::{BatchEncoder, Record, SpanOrLog, Store};
use crate::config::Config;
use crate::dialect::{self, Normaliser};

/// This process's way of reading spans.
#[derive(Clone)]
pub struct StampedNormaliser {
    pub normaliser: Normaliser,
    pub(super) stamp: NormaliserStamp,
}

/// The normaliser's version in the high 12 bits, and a hash of the user's attribute mapping (0 for none) below.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NormaliserStamp(pub u32);

const MAPPING_BITS: u32 = 20;
const MAPPING_MASK: u32 = (1 << MAPPING_BITS) - 1;

impl StampedNormaliser {
    pub fn new(store: &Store, config: &Config) -> Self {
        let normaliser = Normaliser::new(config, store.key);
        let mapping = normaliser.mapping().map_or(0, |mapping| {
            1 + crc32fast::hash(&serde_json::to_vec(mapping).unwrap_or_default()) % (MAPPING_MASK - 1)
        });
        Self { normaliser, stamp: NormaliserStamp(dialect::VERSION << MAPPING_BITS | mapping) }
    }

    /// An empty frame for facts of this reading. `request_bytes` is a hint of its size.
    pub fn frame(&self, received_s: Option<u32>, request_bytes: usize) -> BatchEncoder {
        BatchEncoder::new(self.stamp, received_s, request_bytes)
    }

    /// A reader with no mapping trusts the writer's, so that runs do not vanish in another folder.
    pub(super) fn outdates(&self, stored: NormaliserStamp) -> bool {
        let has_mapping = self.stamp.0 & MAPPING_MASK != 0;
        stored.0 >> MAPPING_BITS != dialect::VERSION || (has_mapping && stored != self.stamp)
    }

    /// Whether facts with these stamps go into a new segment as they are, and under the stamp that they had.
    pub(super) fn keeps_facts(&self, stored: &[NormaliserStamp]) -> bool {
        stored.iter().all(|stamp| *stamp == stored[0] && !self.outdates(*stamp))
    }

    /// The stamp of facts that this reading got from sources with these stamps.
    pub(super) fn stamp_after(&self, stored: impl IntoIterator<Item = NormaliserStamp>) -> NormaliserStamp {
        let mixed = NormaliserStamp(self.stamp.0 | MAPPING_MASK);
        let stamps = stored.into_iter().map(|stamp| if self.outdates(stamp) { self.stamp } else { stamp });
        stamps.reduce(|a, b| if a == b { a } else { mixed }).unwrap_or(self.stamp)
    }

    /// A record whose content was dropped keeps its facts: they cannot be made again.
    pub(super) fn derive_again(&self, record: &mut Record) {
        if let Some(sent) = record.decode_otlp().filter(|_| !record.content_dropped) {
            let sender = self.normaliser.sender(&sent.resource, &sent.scope);
            record.facts = match &sent.body {
                SpanOrLog::Span(span) => sender.span(span),
                SpanOrLog::Log(log) => sender.log(log),
            };
        }
    }
}
