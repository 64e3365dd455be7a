//! Proposes an edit to a harness, reruns it, and judges it behind the gate. The user's own files never change.
//!
//! Start reading at `workflow` and `steps`; `eval` only runs the tasks. Each folder imports only from those before it:
//!
//! | folder | job |
//! | --- | --- |
//! | `harness` | reads the user's files, tasks and gate file |
//! | `confine` | keeps editors and agents from the gate and from the user's files |
//! | `exec` | runs a version of the harness on tasks (`Executor`) and grades the answers (`Grader`) |
//! | `gate` | measures a candidate against the baseline |
//! | `evidence` | records what happened, derives the decision from that record, and verifies it later |
//! | `edit` | picks the finding to mend and makes edits for it (`Editor`) |
//! | `starter` | writes a new user's first files |
//!
//! All of them read stored traces through `traces`.

pub mod confine;
mod edit;
pub mod eval;
pub mod evidence;
mod exec;
mod experiment;
mod forecast;
pub mod gate;
mod harness;
mod options;
mod plan;
pub mod propose;
mod search;
pub mod starter;
mod steps;
mod traces;
mod workflow;

pub use self::exec::LocalCollector;
pub use self::options::ImproveOptions;
pub use self::workflow::improve;
