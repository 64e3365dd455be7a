//! `tracemend doctor`

use anyhow::{Result, bail};

use super::options::{Format, Place, Selection};
use super::{Answer, output};
use crate::analysis::doctor::examine;
use crate::query::Filter;
use crate::render::doctor::{self, Diagnosis};
use crate::render::layout;

const NOT_A_RUN: &str = "If spans did arrive, none is an agent, model or tool span in a known convention. \
    Instrument the agent's framework, or name your own attributes under [attributes] in tracemend.toml.";

/// Say what the traces lack, and the setting that adds it
#[derive(clap::Args)]
#[command(after_help = "It also reads the whole store through, and exits 1 if a file is damaged.\n\n\
                        Example:\n  tracemend doctor --agent helpdesk --since 1d")]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<Answer> {
    let query = args.place.query()?;
    let damage = query.damage()?;
    let filter = args.selection.filter()?;
    let refused = query.refusals(&filter)?;
    let is_whole_store = filter == Filter::default();
    let runs = match args.selection.runs(&query) {
        // Damage or refusals may be why there are no runs.
        Err(_) if !damage.is_empty() || (is_whole_store && !refused.is_empty()) => Vec::new(),
        Err(error) if is_whole_store => bail!("{error:#}\n{NOT_A_RUN}"),
        runs => runs?,
    };
    let checkups = examine(&runs, &query.detectors);
    match args.format {
        Format::Json => output::print_json(Diagnosis::new(&checkups, &damage, &refused))?,
        Format::Text => output::print(&layout::text(&doctor::blocks(&checkups, &damage, &refused)))?,
    }
    Ok(if damage.is_empty() { Answer::Fine } else { Answer::No })
}
