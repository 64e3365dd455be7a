//! Runs versions of a harness on tasks, grades the answers, and captures the traces.

mod arrivals;
mod capture;
mod command;
mod conduct;
mod excerpt;
mod execution;
mod executor;
mod exporter;
mod grader;
mod labels;
mod message;
mod process;
mod progress;
mod python;
mod runner;
mod service;
mod stale_code;
mod turn_taking;
mod workspace;

pub use self::capture::{LocalCollector, StartCollector, TraceCapture};
pub use self::excerpt::{describe_failure, stdout_excerpt};
pub use self::execution::{Execution, ExecutionResult, PlannedExecution, failed_tasks};
pub use self::executor::Surroundings;
pub use self::process::{ProcessFailure, ProcessOutput, Supervisor};
pub use self::progress::Progress;
pub use self::runner::Runner;
