//! What an earlier run of a conversation may have done in a later run's place.

use globset::GlobMatcher;

#[derive(Clone, Copy)]
pub enum EarlierCall<'a> {
    /// For `no-tool-use`. A follow-up may rightly be answered from what was looked up before, or may not: the traces
    /// cannot tell, so the run is not eligible.
    OfAnyTool,
    /// For a rule's `without_earlier`. The run is then clean.
    SuccessOf(&'a GlobMatcher),
}

impl EarlierCall<'_> {
    /// Whether a run's calls of one tool are such a call.
    pub fn is_among(self, tool: &str, calls: u32, errors: u32) -> bool {
        match self {
            Self::OfAnyTool => true,
            Self::SuccessOf(tools) => calls > errors && tools.is_match(tool),
        }
    }

    /// Whether earlier runs can matter to a run, which has this many hits of the kind on its own.
    pub fn matters(self, tool_calls: Option<u32>, needs_no_tool: bool, occurrences: u32) -> bool {
        match self {
            Self::OfAnyTool => tool_calls == Some(0) && !needs_no_tool,
            Self::SuccessOf(_) => occurrences > 0,
        }
    }
}
