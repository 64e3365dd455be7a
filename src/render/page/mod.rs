//! The served page. It has no script and no inline style: links, GET forms and `<details>` do everything.

mod address;
mod compare;
mod doctor;
mod filters;
mod finding;
mod overview;
mod report;
mod run;
mod runs;
mod shell;
mod step;
mod task;
mod view;
mod widgets;

pub use self::address::Address;
pub use self::compare::compare;
pub use self::doctor::doctor;
pub use self::finding::finding;
pub use self::overview::{overview, welcome};
pub use self::report::report;
pub use self::run::{Focus, run};
pub use self::runs::{RUNS_PER_PAGE, runs};
pub use self::shell::PageShell;
pub use self::step::{run_texts, step_texts};
pub use self::task::{TRIAL_PARAMETERS, task};
pub use self::view::{View, notice};

/// It follows [`super::html::STYLESHEET`].
pub const STYLESHEET: &str = include_str!("page.css");
pub const ICON: &str = include_str!("icon.svg");
