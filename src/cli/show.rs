//! `tracemend show`

use anyhow::{Context, Result};

use super::options::{Format, Place, Selection};
use super::{Answer, output};
use crate::analysis::Summary;
use crate::render::show::{self, RunView};
use crate::run::contents;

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
    selection: Selection,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<Answer> {
    let (query, filter, id) = (args.place.query()?, args.selection.filter()?, args.run.trim());
    let detail = query.run(id)?.with_context(|| {
        format!("there is no run {id:?} in {}; `tracemend runs` lists them", query.location())
    })?;
    let totals = &detail.run.totals;
    anyhow::ensure!(
        filter.keeps(&Summary { totals: totals.clone(), ..Summary::default() }),
        "the run {id:?} (agent {}, version {}) is outside the selection; leave the filters out",
        totals.agent,
        totals.harness_version
    );
    let contents = contents(&detail.run, &detail.records, &query.normaliser);
    let view = RunView::new(&detail, &contents, &query.detectors);
    match args.format {
        Format::Json => output::print_json(view)?,
        Format::Text => output::print(&show::text(&view, args.full))?,
    }
    Ok(Answer::Fine)
}
