//! `tracemend export`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::render::number::counted;
use crate::service::{ExportOptions, Shard};

/// Write the runs, steps, hits and scores tables as Parquet
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend export --out tables --shard 0/8 --until 2026-12-21\n  \
    tracemend report --store tables    # once all eight shards are there")]
pub struct Args {
    /// A local folder; it gets runs/, steps/, hits/ and scores/
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only part I of N, counted from 0; running a shard again replaces its files
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,
    /// Also write the attributes, the user ids, and the scores' comments and authors
    #[arg(long)]
    with_personal: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let out = args.out.display().to_string();
    ensure!(
        !out.contains("://"),
        "--out takes a local folder, not {out}; copy the tables to a bucket afterwards"
    );
    let service = args.locations.service()?;
    let exported = service.export(&ExportOptions {
        filter: args.selection.filter()?,
        out: args.out,
        shard: args.shard,
        with_personal: args.with_personal,
    })?;
    if exported.runs == 0 {
        tracing::warn!("no run is in this shard and passes the filters, so its tables are empty");
    }
    match args.format {
        Format::Json => output::print_json(exported)?,
        Format::Text => {
            let runs = counted(exported.runs, "run");
            let steps = counted(exported.steps, "step");
            let hits = counted(exported.hits, "hit");
            let scores = counted(exported.scores, "score");
            output::print(&format!("Wrote {runs}, {steps}, {hits} and {scores} to {out}\n"))?;
        }
    }
    Ok(Exit::Success)
}
