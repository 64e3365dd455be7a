//! `tracemend eval`

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use super::improve::{RunnerOptions, start_collector};
use super::options::{Format, Locations, PrivacyOptions};
use super::output;
use crate::improve::eval::{EvalOptions, eval};
use crate::render;

/// Run a harness's visible tasks into the store, under a version
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend eval ../main --harness-version base\n  \
    tracemend eval --harness-version change\n  tracemend compare base change --fail-on-worse\n\n\
    Exit status: 0 once the tasks have run, however many failed; 2 when they could not be run.")]
pub struct Args {
    /// The harness's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The version to store the runs under [default: a digest of the harness's files]
    #[arg(long, value_name = "VERSION")]
    harness_version: Option<String>,
    #[command(flatten)]
    runner: RunnerOptions,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    privacy: PrivacyOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let options = EvalOptions {
        folder: args.folder,
        settings: args.locations.config.clone(),
        store: args.locations.store.clone(),
        content: args.privacy.content,
        harness_version: args.harness_version,
        jobs: args.runner.jobs,
        trials: args.runner.trials,
        unconfined: args.runner.unconfined,
    };
    let evaluation =
        eval(&options, |config| args.privacy.open_store(&args.locations, config), start_collector)?;
    match args.format {
        Format::Json => output::print_json(&evaluation)?,
        Format::Text => output::print(&render::eval::text(&evaluation))?,
    }
    Ok(Exit::Success)
}
