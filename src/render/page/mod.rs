//! The served page. It has no script and no inline style: links, GET forms and `<details>` do everything.

mod address;
mod compare;
mod conversation;
mod doctor;
mod filters;
mod finding;
mod overview;
mod report;
mod run;
mod runs;
mod scores;
mod shell;
mod stats;
mod step;
mod task;
mod view;
mod widgets;

pub use self::address::{Address, SELECTION};
pub use self::compare::{choose_values, compare};
pub use self::doctor::doctor;
pub use self::filters::DEFAULT_GROUPING;
pub use self::finding::finding;
pub use self::overview::{overview, welcome};
pub use self::report::report;
pub use self::run::{Focus, run};
pub use self::runs::{RUNS_PER_PAGE, runs};
pub use self::shell::PageShell;
pub use self::stats::stats;
pub use self::step::{run_texts, step_texts};
pub use self::task::{TRIAL_PARAMETERS, task};
pub use self::view::{View, notice, query_error};

/// It follows [`super::html::STYLESHEET`].
pub const STYLESHEET: &str = include_str!("page.css");
pub const ICON: &str = include_str!("icon.svg");
