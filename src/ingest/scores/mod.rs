//! The way in for scores. A request, a file or a command line gives fields; `given` checks them, and `writer` masks
//! and stores them.

mod file;
mod given;
mod langfuse;
mod request;
mod rows;
mod spreadsheet;
#[cfg(test)]
mod tests;
mod typed;
mod writer;

pub use self::file::read_score_file;
pub use self::given::GivenScore;
pub use self::request::{RequestError, ScoreApi, ScoreRequest};
pub use self::rows::ScoreRows;
pub use self::typed::typed_value;
pub use self::writer::ScoreWriter;
