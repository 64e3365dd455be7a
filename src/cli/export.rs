//! `tracemend export`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::options::{Format, Place, Selection};
use super::{Answer, output};
use crate::query::Shard;
use crate::render::terminal::counted;

/// Write the runs, steps and hits tables as Parquet
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend export --out tables --shard 0/8 --until 2026-12-21\n  \
    tracemend report --store tables    # once all eight shards are there")]
pub struct Args {
    /// A local folder; it gets runs/, steps/ and hits/
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only part I of N, counted from 0; running a shard again replaces its files
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<Answer> {
    let out = args.out.display().to_string();
    ensure!(
        !out.contains("://"),
        "--out takes a local folder, not {out}; copy the tables to a bucket afterwards"
    );
    let exported = args.place.query()?.export(&args.out, args.shard, &args.selection.filter()?)?;
    if exported.runs == 0 {
        tracing::warn!("no run is in this shard and passes the filters, so its tables are empty");
    }
    match args.format {
        Format::Json => output::print_json(exported)?,
        Format::Text => {
            let (runs, steps, hits) = (
                counted(exported.runs, "run"),
                counted(exported.steps, "step"),
                counted(exported.hits, "hit"),
            );
            output::print(&format!("Wrote {runs}, {steps} and {hits} to {out}\n"))?;
        }
    }
    Ok(Answer::Fine)
}
