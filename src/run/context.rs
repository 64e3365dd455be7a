//! What assembling a run needs to know beyond its own records.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::config::Tools;
use crate::dialect::Digest;
use crate::prices::Pricing;
use crate::text::Name;

#[derive(Default)]
pub struct AssemblyContext {
    pub now_s: u64,
    pub hints: StoreHints,
    pub pricing: Pricing,
    pub tools: Tools,
}

/// How to read values that mean different things from different senders. Only the whole store shows that.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StoreHints {
    /// The (service, tool) pairs that return lists and also blanks: from them a blank means "nothing found".
    pub list_tools: BTreeSet<(Option<Name>, Name)>,
    /// The evaluations that score 0 or 1 and also other numbers: from them a 1 is no pass.
    pub graded_evaluations: BTreeSet<Digest>,
}
