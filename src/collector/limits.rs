//! The limits that several files of this module share.

use std::time::Duration;

/// The largest request, as sent and once inflated. Protobuf libraries make no larger message.
pub const MAX_REQUEST_BYTES: u64 = 2 << 30;

/// A request up to this size, as sent and once inflated, is held whole. A larger one is stored as it arrives.
pub const MAX_HELD_BYTES: usize = 64 << 20;

/// How long a request waits for its turn. It is well inside the 10 s after which SDKs give up, so that they
/// can still retry.
pub const WORK_WAIT: Duration = Duration::from_secs(5);
