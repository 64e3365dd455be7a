//! What a search for secrets gives.

use std::ops::Range;

/// A secret's place in a string.
pub struct Secret {
    pub range: Range<usize>,
    /// For a bare JSON number: its marker needs quotes, each behind this many backslashes.
    pub quote_escapes: Option<usize>,
}

impl From<Range<usize>> for Secret {
    fn from(range: Range<usize>) -> Self {
        Self { range, quote_escapes: None }
    }
}
