//! The version of the stored format, and the names and sizes that several files of this module share.

/// The newest format that this release reads, and the one that it writes. Logs and manifests carry it too, so
/// an older release refuses a store once this one has written spans to it.
pub const FORMAT: u32 = 2;

/// Marks a folder as a store, and holds its format and its digest key.
pub const IDENTITY_FILE: &str = "tracemend-store.json";
pub const PRIVACY_FILE: &str = "privacy.json";

/// In a log file, each request follows a marker, its length and its checksum, of four bytes each.
pub const FRAME_HEADER_BYTES: usize = 12;
