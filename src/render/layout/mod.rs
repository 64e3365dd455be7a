//! Headings, sentences and tables, said once and set in any format.
//!
//! Every string here is bare text. Each format escapes it as it sets it, so no caller has to.

mod blocks;
mod patch;
mod text;

pub use self::blocks::{Block, Fragment, Line, LinkTarget, Links, Look, Table, Tone};
pub use self::patch::patch_lines;
pub use self::text::{patch_line, text};
