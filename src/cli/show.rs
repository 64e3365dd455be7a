//! `tracemend show`

use anyhow::{Context, Result};

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::render::show;
use crate::service::RunQuestion;

/// Show one run as a tree, with its arguments, results and findings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend show 4bf92f3577b3")]
pub struct Args {
    /// A run id, one of its trace ids, or the start of its id
    run: String,
    /// Print texts whole, and what each model call was given
    #[arg(long)]
    full: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let service = args.locations.service()?;
    let id = args.run.trim();
    let question = RunQuestion { id: id.into(), filter: args.selection.filter()?, ..RunQuestion::default() };
    let detail = service.find_run(&question)?.with_context(|| {
        format!("there is no run {id:?} in {}; `tracemend runs` lists them", service.location())
    })?;
    match args.format {
        Format::Json => output::print_json(detail)?,
        Format::Text => output::print(&show::text(&detail, args.full))?,
    }
    Ok(Exit::Success)
}
