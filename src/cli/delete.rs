//! `tracemend delete`

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::render::delete;

/// Delete the runs that a query selects, with their content and scores
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend delete --where user:u7 --yes")]
pub struct Args {
    /// Delete them, which cannot be undone. Without this they are only counted
    #[arg(long)]
    yes: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    filter: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let filter = args.filter.filter()?;
    ensure!(
        filter.query.is_some(),
        "say which runs to delete, as in --where user:u7; an empty query would select them all"
    );
    let service = args.locations.service()?;
    let deleted = if args.yes { service.delete(&filter)? } else { service.deletable(&filter)? };
    output::warn_of(&deleted.warnings);
    match args.format {
        Format::Json => output::print_json(&deleted)?,
        Format::Text => output::print(&(delete::summary(&deleted, args.yes) + "\n"))?,
    }
    ensure!(
        !args.yes || deleted.left.is_empty(),
        "these files may still hold some of the runs; see to them, and run this command again:\n{}",
        Vec::from_iter(deleted.left).join("\n")
    );
    Ok(Exit::Success)
}
