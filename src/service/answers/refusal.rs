//! What collectors refused for good, in words.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::service::wording::{counted, moment};
use crate::store::{RefusalCause, RefusalCount};

#[derive(Debug, Serialize)]
pub struct RefusalNotice {
    pub reason: RefusalCause,
    pub count: u64,
    pub first_at: DateTime<Utc>,
    pub last_at: DateTime<Utc>,
    pub message: String,
    pub fix: &'static str,
}

impl RefusalNotice {
    pub fn new(refused: &RefusalCount) -> Self {
        let &RefusalCount { cause, count, first_at, last_at } = refused;
        let (why, fix) = match cause {
            RefusalCause::TooLarge => {
                ("too large (413)", "Send smaller batches, as with `OTEL_BSP_MAX_EXPORT_BATCH_SIZE=64`.")
            }
            RefusalCause::Malformed => (
                "malformed (400)",
                "Check that the sender speaks OTLP, with the right `Content-Type`. The log of `serve` has the fault.",
            ),
            RefusalCause::Unsupported => (
                "having an unknown type or compression (415)",
                "Send OTLP as protobuf or JSON, plain or in gzip, deflate or zstd.",
            ),
            RefusalCause::Unauthenticated => (
                "lacking a valid token (401)",
                "If the sender is yours, give it `OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20TOKEN`.",
            ),
            RefusalCause::Forbidden => (
                "sent to an unknown host or by another web site (403)",
                "If the sender is yours, list the name that it uses with `--allow-host`.",
            ),
            RefusalCause::BadId => (
                "lacking a valid trace id or span id",
                "Give each span ids of 16 and 8 bytes that are not all zeros.",
            ),
        };
        let what = counted(count, if cause == RefusalCause::BadId { "span" } else { "request" });
        let first = moment(first_at);
        let last = moment(last_at);
        let when = if first == last { format!("at {last}") } else { format!("from {first} to {last}") };
        Self {
            reason: cause,
            count,
            first_at,
            last_at,
            message: format!("{what} refused as {why}, {when}."),
            fix,
        }
    }
}
