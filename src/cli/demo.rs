//! `tracemend demo`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tracing::info;

use super::exit::Exit;
use super::options::Locations;
use super::{improve, output};
use crate::demo;
use crate::improve::ImproveOptions;
use crate::improve::evidence::{DEMO_HARNESS, SearchMode, copy_store};
use crate::render::evidence;
use crate::store::DEFAULT_STORE;

/// The sample agent mostly waits, so even two cores keep this many busy.
const JOBS: usize = 8;

/// Run the whole loop on a built-in agent: collect, find, edit, rerun, decide
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend demo --out first-try")]
pub struct Args {
    /// A new or empty folder for the harness and the evidence [default: a new tracemend-demo-N]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    _locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let out = match args.out {
        Some(out) => out,
        None => new_folder()?,
    };
    ensure!(
        fs::read_dir(&out).map_or(true, |mut entries| entries.next().is_none()),
        "{} is not empty; give --out a new folder, or leave it out",
        out.display()
    );
    let harness = out.join(DEMO_HARNESS);
    demo::write_harness(&harness)?;
    info!(
        "A helpdesk agent answers questions from policy documents. Its model is scripted, and so is the editor;\n\
         the processes, the search, the OTLP traces and every figure below are real.\n "
    );
    let options = ImproveOptions {
        folder: Some(harness),
        settings: None,
        store: None,
        out,
        finding: None,
        editor: None,
        editor_timeout: None,
        mode: SearchMode::Parallel,
        k: improve::DEFAULT_K,
        jobs: JOBS,
        trials: 1,
        branch: None,
        unconfined: false,
    };
    let result = improve::run_with(&options)?;
    // A review or a new span in the evidence's own store would break the seal.
    copy_store(&options.out, &options.out.join(DEMO_HARNESS).join(DEFAULT_STORE))
        .context("cannot copy the store for the page")?;
    output::print(
        &(evidence::summary(&result.decision)
            + &evidence::after_demo(&result.decision, &options.out, &own_name())),
    )?;
    Ok(improve::answer(&result))
}

fn new_folder() -> Result<PathBuf> {
    for number in 1.. {
        let folder = PathBuf::from(format!("tracemend-demo-{number}"));
        match fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error).context("cannot make a folder here; name one with --out"),
        }
    }
    anyhow::bail!("every folder name is taken; name one with --out")
}

/// What the user typed to start this, so that the suggested commands work as they stand.
fn own_name() -> PathBuf {
    let typed = std::env::args_os().next().map_or("tracemend".into(), PathBuf::from);
    let here = std::env::current_dir().unwrap_or_default();
    match typed.strip_prefix(here) {
        // A bare file name would be sought on PATH, so only a path with a folder in it is shortened.
        Ok(relative) if relative.components().count() > 1 => relative.to_owned(),
        _ => typed,
    }
}

#[derive(clap::Args)]
pub struct AgentArgs {}

pub fn run_agent(_args: AgentArgs) -> Result<Exit> {
    output::print(&(demo::answer_one_task()? + "\n"))?;
    Ok(Exit::Success)
}
