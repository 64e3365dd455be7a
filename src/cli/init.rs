//! `tracemend init`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tracing::{info, warn};

use super::exit::Exit;
use super::options::{FilterOptions, Locations};
use super::output;
use crate::config::{self, Config};
use crate::improve::starter::{self, SeededTasks};
use crate::render::number::counted;

/// Write a commented tracemend.toml, a gate and task files
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend init\n  tracemend init --seed 120 --agent helpdesk")]
pub struct Args {
    /// The harness's folder
    #[arg(default_value = ".", value_name = "DIR")]
    folder: PathBuf,
    /// Add up to N tasks from the inputs of stored runs, which are real users' words
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "120")]
    seed: Option<NonZeroUsize>,
    /// Seed only from runs that show this finding
    #[arg(long, value_name = "KIND|ID", requires = "seed")]
    finding: Option<String>,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let settings = args.folder.join(config::FILE_NAME);
    ensure!(
        args.seed.is_some() || !settings.exists(),
        "{} exists already; edit it, or add tasks from stored runs with --seed",
        settings.display()
    );
    let seeds = args.seed.map(|count| gather(&args, count.get())).transpose()?;
    let written = if settings.exists() { Vec::new() } else { starter::write_starter_files(&args.folder)? };
    let mut lines: String = written.iter().map(|path| format!("Wrote {}\n", path.display())).collect();
    if let Some(seeds) = seeds {
        for (path, count) in seeds.write()? {
            lines += &format!("Added {} to {}\n", counted(count, "task"), path.display());
        }
    }
    output::print(&lines)?;
    if args.seed.is_some() {
        warn!(
            "The seeded tasks hold real users' words. Review them before you commit them or show them to an editor, \
             and fill in each one's `contains` or `expect`."
        );
    }
    info!(
        "Next: set `run` and `editable` in {}, write the tasks, and run `tracemend improve {} --out evidence`.",
        settings.display(),
        args.folder.display()
    );
    Ok(Exit::Success)
}

fn gather(args: &Args, count: usize) -> Result<SeededTasks> {
    let settings = match &args.locations.config {
        Some(named) => Some(named.clone()),
        None => config::find(&[&args.folder, std::path::Path::new(".")])?,
    };
    let config = Config::load(settings.as_deref())?;
    let mut filter = args.selection.filter()?;
    filter.agent = filter.agent.or(config.agent.clone());
    SeededTasks::gather(&args.folder, &args.locations.store, config, &filter, args.finding.as_deref(), count)
}
