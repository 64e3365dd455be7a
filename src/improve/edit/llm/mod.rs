//! `--editor llm`: the model of `[llm]` edits the harness. It runs no code, and only masked text is sent to it.
//!
//! | file | job |
//! | --- | --- |
//! | `editor` | one edit, from the brief to the checked files |
//! | `model` | the requests, and what they cost |
//! | `prompt`, `records` | what is sent; the part of it that is cut to fit |
//! | `blocks` | the reply's format, and applying it to a text |
//! | `files`, `masked` | the editable files as the model sees them, and back |

mod blocks;
mod editor;
mod files;
mod masked;
mod model;
mod prompt;
mod records;

pub use self::editor::LlmEditor;
