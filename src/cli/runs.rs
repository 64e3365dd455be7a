//! `tracemend runs`

use anyhow::Result;

use super::options::{Format, Place, Selection};
use super::{Answer, output};
use crate::query::{Pick, Sought};
use crate::render::runs::{self, RunList};

/// How many runs the table lists unless told otherwise.
const TABLE_ROWS: usize = 30;

/// List runs with their calls, tokens and findings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend runs --since 7d --finding call-loop")]
pub struct Args {
    /// Only runs with a hit of this kind (`explain` lists the kinds), or of the finding with this id
    #[arg(long, value_name = "KIND|ID")]
    finding: Option<String>,
    /// Only runs of this task
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Only runs that failed their check or, with no check, have a hit of class failure
    #[arg(long)]
    failed: bool,
    /// Only the newest N [default: 30 in the table, all in JSON]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<Answer> {
    let query = args.place.query()?;
    let detectors = &query.detectors;
    let finding = args.finding.as_deref().map(|name| Sought::named(name, detectors)).transpose()?;
    let pick = Pick { finding, task: args.task.as_deref(), failed: args.failed };
    let mut runs = args.selection.runs(&query)?;
    runs.retain(|run| pick.keeps(run, detectors));
    let newest = |usual: usize| &runs[runs.len().saturating_sub(args.limit.unwrap_or(usual))..];
    match args.format {
        Format::Json => output::print_json(RunList::new(newest(usize::MAX), detectors))?,
        Format::Text if runs.is_empty() => output::print("No run matches.\n")?,
        Format::Text => output::print(&runs::text(newest(TABLE_ROWS), &runs, detectors))?,
    }
    Ok(Answer::Fine)
}
