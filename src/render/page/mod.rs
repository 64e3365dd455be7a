//! The served page. Links, forms and `<details>` do everything, and the address holds all of a view's state. The
//! scripts in `assets/` add suggestions, keys and live updates.

mod address;
pub mod assets;
mod compare;
mod csv;
mod diff;
mod doctor;
mod finding;
mod json_layout;
mod overview;
mod pair;
mod report;
mod run;
mod runs;
mod search_form;
mod shell;
mod stats;
mod steps;
mod view;
mod welcome;
mod widgets;
mod words;

pub use self::address::Address;
pub use self::compare::{CompareChoices, compare, nothing_to_compare};
pub use self::csv::{MOST_CSV_RUNS, runs_csv, stats_csv};
pub use self::doctor::doctor;
pub use self::finding::{FindingPage, finding};
pub use self::overview::{Overview, overview};
pub use self::pair::{TRIAL_PARAMETERS, pair, task};
pub use self::report::{report, report_link};
pub use self::run::{CONVERSATION_STEP_CHARS, REVIEW_SCORE, ReviewRights, RunPage, RunTab};
pub use self::runs::{RUNS_PER_PAGE, ranked_runs, runs};
pub use self::shell::PageShell;
pub use self::stats::{DEFAULT_GROUPING, stats};
pub use self::steps::{position_of_step, text_of_run, text_of_step};
pub use self::view::{View, notice, query_error};
pub use self::welcome::welcome;
pub use self::widgets::Pager;
