//! `tracemend verify`

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use super::options::{Format, Locations};
use super::output;
use crate::improve::evidence::verify;
use crate::render::evidence;

/// Recompute a decision from its evidence, and notice any change to it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend verify evidence")]
pub struct Args {
    /// A folder that `improve` or `demo` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Also require the seal that `improve` printed
    #[arg(long, value_name = "DIGEST")]
    seal: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    _locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let verification = verify(&args.folder, args.seal.as_deref(), evidence::files)?;
    match args.format {
        Format::Json => output::print_json(&verification)?,
        Format::Text => output::print(&evidence::verification(&verification))?,
    }
    Ok(if verification.problems.is_empty() { Exit::Success } else { Exit::CheckFailed })
}
