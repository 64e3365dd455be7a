//! `tracemend runs`

use anyhow::Result;

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::render::runs;
use crate::service::{RunOrder, RunsQuestion};

/// How many runs the table lists unless told otherwise.
const TABLE_ROWS: usize = 30;

/// List runs with their requests, costs, scores and findings
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend runs --since 7d --finding call-loop\n  \
    tracemend runs --sort risk --where '-passed:*'\n  \
    tracemend runs --where 'user:u7 score.thumbs:<1 \"gift card\"'")]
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
    /// The order of the runs
    #[arg(long, value_enum, default_value_t, value_name = "ORDER")]
    sort: Sort,
    /// Only the newest N, or the riskiest [default: 30 in the table, all in JSON]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Sort {
    /// By their start
    #[default]
    Time,
    /// The likeliest to have failed first, as learned from the runs that have an outcome
    Risk,
}

pub fn run(args: Args) -> Result<Exit> {
    let service = args.locations.service()?;
    let is_table = args.format == Format::Text;
    let question = RunsQuestion {
        filter: args.selection.filter()?,
        finding: args.finding,
        task_id: args.task,
        only_failed: args.failed,
        order: match args.sort {
            Sort::Time => RunOrder::Time,
            Sort::Risk => RunOrder::Risk,
        },
        limit: if is_table { args.limit.or(Some(TABLE_ROWS)) } else { args.limit },
        with_short_ids: is_table,
        with_requests: is_table,
        ..RunsQuestion::default()
    };
    let list = service.runs(&question)?;
    if !list.filter_has_runs {
        tracing::warn!("{}", service.explain_no_runs(&question.filter)?);
    }
    output::warn_of(&list.notes);
    match args.format {
        Format::Json => output::print_json(list.without_paging())?,
        Format::Text => output::print(&runs::text(&list))?,
    }
    Ok(Exit::Success)
}
