//! `tracemend findings`

use anyhow::Result;

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::render::{finding, findings, layout};
use crate::service::{FindingQuestion, FindingsQuestion, MIN_RUNS};

/// The table is for a quick look, and past this the single runs would take several times as long as the table itself.
const MOST_RUNS_EXAMINED_FOR_TABLE: u64 = 20_000;

/// List what keeps going wrong, most harmful first, or show one finding in full
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend findings --since 7d\n  tracemend findings 3f9a61c07d")]
pub struct Args {
    /// A finding's id or the start of it; or a kind, for its costliest finding
    id: Option<String>,
    /// List only findings seen in this many runs or more
    #[arg(long, value_name = "N", default_value_t = MIN_RUNS)]
    min_runs: u64,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let service = args.locations.service()?;
    let filter = args.selection.filter()?;
    if let Some(id_or_kind) = args.id {
        let detail = service.finding(&FindingQuestion { filter, id_or_kind })?;
        output::warn_of(&detail.notes);
        match args.format {
            Format::Json => output::print_json(detail)?,
            Format::Text => output::print(&layout::text(&finding::full(&detail)))?,
        }
        return Ok(Exit::Success);
    }
    let examine_up_to_runs = matches!(args.format, Format::Text).then_some(MOST_RUNS_EXAMINED_FOR_TABLE);
    let question = FindingsQuestion { filter, min_runs: args.min_runs, limit: None, examine_up_to_runs };
    let list = service.findings(&question)?;
    if list.found.runs == 0 {
        tracing::warn!("{}", service.explain_no_runs(&question.filter)?);
    }
    output::warn_of(&list.notes);
    match args.format {
        Format::Json => {
            // The text says this itself.
            if list.found.has_little_to_go_on() {
                tracing::warn!(
                    "the traces hide much of what can go wrong; `tracemend doctor` says what they lack"
                );
            }
            output::print_json(list)?;
        }
        Format::Text => output::print(&layout::text(&findings::list(&list)))?,
    }
    Ok(Exit::Success)
}
