//! `tracemend runs`

use anyhow::Result;

use super::options::{Format, Place, Selection};
use super::{Answer, explain, output};
use crate::detect::Class;
use crate::render::runs::{self, RunList};

/// How many runs the table lists unless told otherwise.
const TABLE_ROWS: usize = 30;

/// List runs with their calls, tokens and findings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend runs --since 7d --finding call-loop")]
pub struct Args {
    /// Only runs with a hit of this kind (`explain` lists the kinds)
    #[arg(long, value_name = "KIND")]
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
    let kind = args.finding.as_deref().map(|name| explain::kind(name, detectors)).transpose()?;
    let mut runs = args.selection.runs(&query)?;
    runs.retain(|run| {
        let looks_failed = || run.hits.iter().any(|hit| detectors.about(hit.kind).class == Class::Failure);
        kind.is_none_or(|kind| run.hits.iter().any(|hit| hit.kind == kind))
            && args.task.as_deref().is_none_or(|task| run.totals.task_id.as_deref() == Some(task))
            && (!args.failed || run.totals.passed.map_or_else(looks_failed, |passed| !passed))
    });
    let newest = |usual: usize| &runs[runs.len().saturating_sub(args.limit.unwrap_or(usual))..];
    match args.format {
        Format::Json => output::print_json(RunList::new(newest(usize::MAX), detectors))?,
        Format::Text if runs.is_empty() => output::print("No run matches.\n")?,
        Format::Text => output::print(&runs::text(newest(TABLE_ROWS), &runs, detectors))?,
    }
    Ok(Answer::Fine)
}
