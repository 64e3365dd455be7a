//! A run's spans to its steps, turns and totals.

mod model;

use std::collections::BTreeSet;

pub use self::model::*;
use crate::store::Record;
use crate::text::Name;

/// What assembling needs to know beyond the run itself.
pub struct Context {
    pub now_s: u64,
    /// The (service, tool) pairs that return lists and also blanks: from them a blank means "nothing found".
    pub list_tools: BTreeSet<(Option<Name>, Name)>,
}

/// `records` are all the spans and log records of the traces that belong together, in any order and
/// with any repeats. `None` when they are not a run.
pub fn assemble(_records: &[Record], _context: &Context) -> Option<Run> {
    None
}
