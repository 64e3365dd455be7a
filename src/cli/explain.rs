//! `tracemend explain`

use anyhow::Result;

use super::exit::Exit;
use super::options::{Format, Locations};
use super::output;
use crate::render::explain;
use crate::service::{explain_kind, explain_kinds};

/// Say what a kind of finding means, why it matters and when it is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend explain call-loop")]
pub struct Args {
    /// A kind of finding; without one, all kinds are listed
    kind: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let config = args.locations.config()?;
    if let Some(name) = &args.kind {
        let one = explain_kind(&config, name)?;
        match args.format {
            Format::Json => output::print_json(one)?,
            Format::Text => output::print(&explain::one(&one))?,
        }
    } else {
        let all = explain_kinds(&config)?;
        match args.format {
            Format::Json => output::print_json(all)?,
            Format::Text => output::print(&explain::list(&all))?,
        }
    }
    Ok(Exit::Success)
}
