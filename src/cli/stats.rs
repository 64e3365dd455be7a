//! `tracemend stats`

use anyhow::Result;

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::render::{layout, stats};
use crate::service::StatsQuestion;

/// Group runs by any field, with each group's outcomes, calls, cost and scores
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend stats --by attr.customer.tier\n  \
    tracemend stats --by day,model --where 'score.thumbs:*'")]
pub struct Args {
    /// Fields as a query names them, such as version, user, model, tool, finding, attr.KEY, score.NAME or day
    #[arg(long, value_name = "FIELD[,FIELD]")]
    by: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let question = StatsQuestion { filter: args.selection.filter()?, by: args.by.join(","), limit: None };
    let service = args.locations.service()?;
    let stats = service.stats(&question)?;
    if stats.runs == 0 {
        tracing::warn!("{}", service.explain_no_runs(&question.filter)?);
    }
    output::warn_of(&stats.notes);
    match args.format {
        Format::Json => output::print_json(stats)?,
        Format::Text => output::print(&layout::text(&stats::blocks(&stats)))?,
    }
    Ok(Exit::Success)
}
