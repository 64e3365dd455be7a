//! `tracemend propose`

use std::path::PathBuf;

use anyhow::Result;
use tracing::info;

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::improve::propose::propose;

/// Print the edit for a finding as a patch, without running anything
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend propose --finding repeated-empty-retrieval")]
pub struct Args {
    /// The harness's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// A kind, or the id of a stored finding [default: the costliest stored one that a recipe addresses]
    #[arg(long, value_name = "KIND|ID")]
    finding: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(Args { folder, finding, format, selection, locations }: Args) -> Result<Exit> {
    let proposal = propose(
        folder.as_deref(),
        locations.config.as_deref(),
        &locations.store,
        selection.filter()?,
        finding.as_deref(),
    )?;
    let kind = &proposal.finding.kind;
    match (format, &proposal.patch) {
        (Format::Json, _) => output::print_json(&proposal)?,
        (Format::Text, Some(patch)) => {
            info!("For {kind}: {}", proposal.summary);
            output::print(patch)?;
            info!(
                "This edit is untested, and changes behaviour. `tracemend improve` tries it on held-out tasks."
            );
        }
        (Format::Text, None) => {
            output::print(&format!("For {kind}: {}\n", proposal.advice))?;
            info!("There is no patch: {}.", proposal.summary);
        }
    }
    Ok(Exit::Success)
}
