//! Which finding to mend, and the editors: the built-in recipes, a command of the user's, and a model.

mod answers;
mod brief;
mod changes;
mod command;
mod editor;
mod leaks;
mod llm;
pub mod patch;
mod recipes;
mod selector;

pub use self::command::CommandEditor;
pub use self::editor::{Edit, EditFailure, EditRequest, Editor, EditorReply};
pub use self::llm::LlmEditor;
pub use self::recipes::{Recipe, RecipeEditor};
pub use self::selector::FindingSelector;
