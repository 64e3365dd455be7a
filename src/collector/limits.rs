//! The limit that senders are told of.

/// The largest request, as sent and once inflated.
pub const MAX_REQUEST_BYTES: usize = 64 << 20;
