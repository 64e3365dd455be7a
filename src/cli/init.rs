//! `tracemend init`

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tracing::{info, warn};

use super::exit::Exit;
use super::options::{FilterOptions, Locations};
use super::output;
use crate::config::{self, Config};
use crate::improve::starter::{self, AgentKind, Detection, SeededTasks};
use crate::render::number::counted;

/// Write a commented tracemend.toml, a gate and task files
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend init\n  tracemend init my-agent --kind service\n  \
    tracemend init --seed 120 --where 'score.thumbs:<1'")]
pub struct Args {
    /// The harness's folder
    #[arg(default_value = ".", value_name = "DIR")]
    folder: PathBuf,
    /// How the agent is run [default: what the folder's code shows; on a terminal, it asks]
    #[arg(long, value_enum)]
    kind: Option<AgentKind>,
    /// Add up to N tasks from stored conversations, which are real users' words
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
    ensure!(
        args.kind.is_none() || !settings.exists(),
        "{} exists already, and --kind does not change it; edit it, or remove it first",
        settings.display()
    );
    let seeds = args.seed.map(|count| gather(&args, count.get())).transpose()?;
    let mut to_do = "write the tasks";
    if !settings.exists() {
        write_starter_files(&args)?;
        to_do = "set `editable`, write the tasks";
    }
    if let Some(seeds) = seeds {
        let notes = seeds.notes();
        for (path, count) in seeds.write()? {
            output::print(&format!("Added {} to {}\n", counted(count, "task"), path.display()))?;
        }
        for note in notes {
            info!("{note}");
        }
        warn!(
            "The seeded tasks hold real users' words. Review them before you commit them or show them to an editor, \
             and fill in each one's `contains` or `expect`."
        );
    }
    info!("Next: {to_do}, and run `tracemend improve {} --out evidence`.", args.folder.display());
    Ok(Exit::Success)
}

fn write_starter_files(args: &Args) -> Result<()> {
    let detection = Detection::of(&args.folder);
    info!("{}", detection.describe());
    let kind = match args.kind {
        Some(kind) => kind,
        None if io::stdin().is_terminal() && io::stderr().is_terminal() => ask_for_kind(detection.kind())?,
        None => detection.kind(),
    };
    let written = starter::write_starter_files(&args.folder, &detection, kind)?;
    for path in &written.paths {
        output::print(&format!("Wrote {}\n", path.display()))?;
    }
    match kind {
        AgentKind::Command => info!("The settings run the agent as a command. Check `run`."),
        AgentKind::Service => info!("The settings run the agent as a service. Check [service]."),
    }
    for check in &written.checks {
        info!("- {check}");
    }
    Ok(())
}

fn ask_for_kind(detected: AgentKind) -> Result<AgentKind> {
    let default = if detected == AgentKind::Service { "service" } else { "command" };
    loop {
        eprint!("Is the agent a command (stdin to stdout) or a service (HTTP)? [{default}] ");
        let mut answer = String::new();
        ensure!(io::stdin().read_line(&mut answer)? > 0, "no answer was given, so nothing was written");
        match answer.trim().to_lowercase().as_str() {
            "" => return Ok(detected),
            "c" | "command" => return Ok(AgentKind::Command),
            "s" | "service" => return Ok(AgentKind::Service),
            _ => {}
        }
    }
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
