//! `tracemend improve`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;

use super::exit::Exit;
use super::options::{Format, Locations};
use super::output;
use crate::improve::evidence::{Evidence, GateOutcome, SearchMode};
use crate::improve::{ImproveOptions, LocalCollector, improve};
use crate::ingest::Ingest;
use crate::render::evidence;
use crate::server::Embedded;

pub const DEFAULT_K: usize = 4;

/// Propose an edit to a harness, rerun it on held-out tasks, and decide
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend improve --out evidence\n  \
    tracemend improve my-agent --out evidence --finding task-failed --editor 'python3 ~/edit.py'\n\n\
    Exit status: 0 when the edit is accepted, 1 for any other decision, 2 when there is none.")]
pub struct Args {
    /// The harness's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// A new or empty folder for the evidence
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A kind, or the id of a stored finding [default: the costliest that the editor can address]
    #[arg(long, value_name = "KIND|ID")]
    finding: Option<String>,
    /// `llm` for the model of [llm], or a shell command that edits the copy it runs in, given a JSON brief on stdin
    /// [default: a built-in recipe]
    #[arg(long, value_name = "CMD|llm")]
    editor: Option<String>,
    /// For one call of an editor that is a command [default: five times timeout_seconds]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    editor_timeout: Option<Duration>,
    #[arg(long, value_enum, default_value_t)]
    mode: SearchMode,
    /// How many edits to try
    #[arg(long, value_name = "N", default_value_t = DEFAULT_K, value_parser = up_to(1000))]
    k: usize,
    #[command(flatten)]
    runner: RunnerOptions,
    /// Commit an accepted patch to this new git branch, leaving the work tree alone
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    locations: Locations,
}

/// `eval` takes these too.
#[derive(clap::Args)]
pub struct RunnerOptions {
    /// How many tasks to run side by side
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = up_to(256))]
    pub jobs: usize,
    /// How often to run each task, for an agent that varies
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = up_to(1000))]
    pub trials: usize,
    /// Let the agent, and an editor, read and change all that you can, the gate too
    #[arg(long)]
    pub unconfined: bool,
}

fn up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

pub fn run(args: Args) -> Result<Exit> {
    let options = ImproveOptions {
        folder: args.folder,
        settings: args.locations.config,
        store: Some(args.locations.store),
        out: args.out,
        finding: args.finding,
        editor: args.editor,
        editor_timeout: args.editor_timeout,
        mode: args.mode,
        k: args.k,
        jobs: args.runner.jobs,
        trials: args.runner.trials,
        branch: args.branch,
        unconfined: args.runner.unconfined,
    };
    let result = run_with(&options)?;
    match args.format {
        Format::Json => output::print_json(&result.decision)?,
        Format::Text => {
            output::print(&(evidence::summary(&result.decision) + &evidence::handover(&result, &options)))?
        }
    }
    Ok(answer(&result))
}

pub fn run_with(options: &ImproveOptions) -> Result<Evidence> {
    improve(options, start_collector, evidence::files)
}

pub fn answer(evidence: &Evidence) -> Exit {
    if evidence.decision.decision == GateOutcome::Accepted { Exit::Success } else { Exit::CheckFailed }
}

pub fn start_collector(ingest: Arc<Ingest>) -> Result<LocalCollector> {
    let server = Embedded::start(ingest)?;
    Ok(LocalCollector { endpoint: server.endpoint(), stop: Box::new(|| server.stop()) })
}
