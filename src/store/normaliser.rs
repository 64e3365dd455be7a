//! Which normaliser made stored facts, and deriving them again when it was another.
//!
//! Facts are derived from a span when it comes in. A later release may read spans differently, and the user may change
//! `[attributes]`. So each request in a log, and each segment, carries a stamp of the version and the mapping:
//!
//! ```text
//! stored stamp          this process          its facts are
//! version 7, none       version 8, none       derived again
//! version 8, mapping A  version 8, mapping B  derived again
//! version 8, mapping A  version 8, none       kept, so that runs do not vanish in a folder without the settings
//! ```

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::handle::Store;
use super::long_body::LONG_BODY_BYTES;
use super::record::{Record, SpanOrLog};
use crate::config::Config;
use crate::dialect::{self, Normaliser};

/// This process's normaliser, with the stamp that it puts on the facts which it derives.
#[derive(Clone)]
pub struct StampedNormaliser {
    pub normaliser: Normaliser,
    pub(super) stamp: NormaliserStamp,
}

/// The normaliser's version in the high 12 bits, and a hash of the user's attribute mapping in the low 20.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NormaliserStamp(pub u32);

const MAPPING_BITS: u32 = 20;

/// The two values that no mapping hashes to. The second marks a segment whose facts come from several mappings.
const NO_MAPPING: u32 = 0;
const MIXED_MAPPINGS: u32 = (1 << MAPPING_BITS) - 1;

impl NormaliserStamp {
    fn of_this_version(mapping_hash: u32) -> Self {
        Self(dialect::VERSION << MAPPING_BITS | mapping_hash)
    }

    fn version(self) -> u32 {
        self.0 >> MAPPING_BITS
    }

    fn mapping_hash(self) -> u32 {
        self.0 % (1 << MAPPING_BITS)
    }
}

impl StampedNormaliser {
    pub fn new(store: &Store, config: &Config) -> Self {
        let normaliser = Normaliser::new(config, store.key());
        let mapping_hash = match normaliser.mapping() {
            Some(mapping) => {
                let json = serde_json::to_vec(mapping).unwrap_or_default();
                1 + crc32fast::hash(&json) % (MIXED_MAPPINGS - 1)
            }
            None => NO_MAPPING,
        };
        Self { normaliser, stamp: NormaliserStamp::of_this_version(mapping_hash) }
    }

    /// Whether facts with this stamp must be derived again.
    pub(super) fn outdates(&self, stored: NormaliserStamp) -> bool {
        let has_mapping = self.stamp.mapping_hash() != NO_MAPPING;
        stored.version() != dialect::VERSION || (has_mapping && stored != self.stamp)
    }

    /// Whether facts with these stamps go into a new segment as they are, and under the stamp that they had.
    pub(super) fn keeps_facts(&self, stored: &[NormaliserStamp]) -> bool {
        stored.iter().all(|stamp| *stamp == stored[0] && !self.outdates(*stamp))
    }

    /// The stamp for a new segment that is written from inputs with these stamps.
    pub(super) fn stamp_after(&self, stored: &[NormaliserStamp]) -> NormaliserStamp {
        let renewed = |stamp: &NormaliserStamp| if self.outdates(*stamp) { self.stamp } else { *stamp };
        let Some(first) = stored.first().map(renewed) else { return self.stamp };
        if stored.iter().all(|stamp| renewed(stamp) == first) {
            first
        } else {
            NormaliserStamp::of_this_version(MIXED_MAPPINGS)
        }
    }

    pub(super) fn derive_again(&self, records: &mut [Record]) {
        for record in records {
            // Its facts cannot be made again, so it keeps them.
            if record.content_dropped {
                continue;
            }
            let Some(otlp) = record.decode_otlp() else { continue };
            let sender = self.normaliser.sender(&otlp.resource, &otlp.scope);
            if let SpanOrLog::Log(log) = &otlp.body
                && let Some(place) = sender.place_of_event(log)
            {
                record.start_ns = record.end_ns.saturating_sub(place.duration_ns);
            }
            record.facts = match &otlp.body {
                SpanOrLog::Span(span) => sender.span(span),
                SpanOrLog::Log(log) => sender.log(log),
            };
            let body_bytes = record.body_bytes().unwrap_or(0);
            if record.is_long() || body_bytes >= LONG_BODY_BYTES {
                let excerpt = Excerpt::to_store(&record.facts, body_bytes, || otlp.excerpt(&self.normaliser));
                if let Some(stored) = &mut record.otlp {
                    stored.body.set_excerpt(excerpt);
                }
            }
        }
    }
}
