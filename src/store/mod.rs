//! The write-ahead log, Parquet segments and manifests.
//!
//! ```text
//! request ── batch ──▶ log file ── flush ──▶ segment ── compact, delete ──▶ segment
//!                         └──────────┬──────────┘
//!                                 snapshot      what a reader sees: one source for each file
//! ```
//!
//! Promises, each with a test in `tests/it/store`:
//! - An acknowledged span survives a crash, and every reader on the machine sees it at once.
//! - A published segment never changes. One manifest swap publishes segments and retires what they replace.
//! - One process at a time appends to a writer's log; when it dies, the next writer takes the log over.
//! - A damaged file is reported by name, and only its damaged part is lost.
//! - A store of a newer format is refused, and not changed.
//!
//! ```text
//! tracemend-store.json             format version and digest key
//! privacy.json                     the privacy settings that a writer must have to start
//! alerts.json                      the events that alerts know of, as numbers and hashes, and what was sent
//! writers/W/manifest.json          W's segments, and how much of its log they cover
//! writers/W/*.parquet              segments
//! scores/, scores.lock             the scores that came apart from the spans
//! notes/, history/                 small documents; daily figures of pruned runs
//! deletions/                       what an unfinished `delete` has yet to remove, as hashes
//! refusals/                        daily counts of what collectors refused for good
//! reserve                          only on a nearly full disk: room for `prune` to work in
//! logs/W/*.log                     on the local disk, also when the rest is in a bucket
//! cache/                           on the local disk too; derived, and safe to delete
//! counters/                        on the local disk too; the counts that the metrics last reported
//! ```

mod batch;
mod batch_reader;
mod block;
mod bodies;
mod bucket;
mod chunks;
mod columns;
mod compact;
mod credentials;
mod delete;
mod digests;
mod documents;
mod evaluations;
mod excerpt;
pub mod failpoint;
mod format;
mod handle;
mod index;
mod index_cache;
mod leftovers;
mod local;
mod log;
mod long_body;
mod manifest;
mod new_segments;
mod normaliser;
mod objects;
mod overlap;
mod owner;
mod prefix;
mod proto;
mod record;
mod refusals;
mod scores;
mod segment;
mod segment_reader;
mod snapshot;
mod source;
mod space;
mod spool;
mod stats;
pub mod table;
#[cfg(test)]
mod tests;
mod writer;

pub use self::batch::BatchEncoder;
pub use self::digests::DigestColumns;
pub use self::documents::{ALERTS_FILE, ATTEMPT_NOTES};
pub use self::evaluations::Evaluated;
pub use self::excerpt::Excerpt;
pub use self::format::{IDENTITY_FILE, PRIVACY_FILE};
pub use self::handle::Store;
pub use self::index::{OWN_CONVERSATION, run_id_hash};
pub use self::index_cache::IndexCache;
pub use self::local::{DEFAULT_STORE, create_private_dir, lock, try_lock, unique_name, write_private};
pub use self::manifest::SegmentName;
pub use self::normaliser::StampedNormaliser;
pub use self::objects::is_url;
pub use self::proto::Index;
pub use self::record::{CutFrom, EncodedOtlp, Projection, Record, SpanId, TraceId, TraceKey, slice_of};
pub use self::refusals::{RefusalCause, RefusalCount};
pub use self::snapshot::{Snapshot, WriterProgress};
pub use self::source::{Damage, FileReplaced, Source};
pub use self::space::{PruneSpace, RESERVE_FILE, is_disk_full};
pub use self::spool::{check_spool_lasts, spool_base};
pub use self::stats::SourceStats;
pub use self::writer::{PendingWrite, WriteMode, Writer, WriterHealth};
