//! The files that a new user starts from, and tasks seeded from stored runs.
//!
//! | file | job |
//! | --- | --- |
//! | `sources`, `python`, `node` | read the folder's code, and find a web app and its routes in it |
//! | `guess` | how the agent is run, going by that |
//! | `templates` | writes the files |
//! | `conversations` | one stored conversation to a task's messages |
//! | `seeds`, `task_files` | choose the conversations; add their tasks to the files |

mod conversations;
mod guess;
mod node;
mod python;
mod seeds;
mod sources;
mod task_files;
mod templates;

pub use self::guess::{AgentKind, Detection};
pub use self::seeds::SeededTasks;
pub use self::templates::write_starter_files;
