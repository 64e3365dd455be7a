//! `tracemend findings`

use anyhow::Result;

use super::options::{Format, Place, Selection};
use super::{Answer, output};
use crate::analysis::findings::MIN_RUNS;
use crate::render::{findings, layout};

/// List what keeps going wrong, costliest first, or show one finding in full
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
    selection: Selection,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<Answer> {
    let (query, filter) = (args.place.query()?, args.selection.filter()?);
    if let Some(id) = &args.id {
        let problem = query.finding(&filter, id)?;
        match args.format {
            Format::Json => output::print_json(serde_json::json!({ "findings": [problem.finding] }))?,
            Format::Text => output::print(&layout::text(&findings::full(&problem.finding, &problem.others)))?,
        }
        return Ok(Answer::Fine);
    }
    let found = query.findings(&filter, args.min_runs)?;
    if found.runs == 0 {
        tracing::warn!("{}", query.explain_no_runs(&filter)?);
    }
    match args.format {
        Format::Json if found.has_little_to_go_on() => {
            tracing::warn!(
                "the traces hide much of what can go wrong; `tracemend doctor` says what they lack"
            );
            output::print_json(found)?;
        }
        Format::Json => output::print_json(found)?,
        Format::Text => output::print(&layout::text(&findings::list(&found)))?,
    }
    Ok(Answer::Fine)
}
