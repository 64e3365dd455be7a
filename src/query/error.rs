//! A fault in a query, shown at its place.

use std::fmt;
use std::ops::Range;

/// The query is shown from this many characters before the fault to this many after it.
const CONTEXT_CHARS: usize = 50;

/// ```text
/// there is no field "toool"; did you mean tool?
///   passed:false toool:refund
///                ^^^^^
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct QueryError {
    pub message: String,
    pub(super) query: String,
    /// Bytes of `query`.
    pub place: Range<usize>,
}

impl std::error::Error for QueryError {}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let on_one_line = |text: &str| -> Vec<char> {
            text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
        };
        let before = on_one_line(&self.query[..self.place.start]);
        let before = String::from_iter(&before[before.len().saturating_sub(CONTEXT_CHARS)..]);
        let rest: String =
            on_one_line(&self.query[self.place.start..]).into_iter().take(CONTEXT_CHARS).collect();
        let indent = " ".repeat(before.chars().count());
        let marks = "^".repeat(self.query[self.place.clone()].chars().count().clamp(1, CONTEXT_CHARS));
        write!(f, "{}\n  {before}{rest}\n  {indent}{marks}", self.message)
    }
}
