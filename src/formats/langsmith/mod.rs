//! LangSmith's runs and their feedback. What LangSmith calls a run is a span here, and its trace is a run.

pub mod feedback;
mod joiner;
pub mod run;

pub use self::joiner::RunJoiner;
