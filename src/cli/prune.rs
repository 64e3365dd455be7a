//! `tracemend prune`

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};

use super::options::{Format, Place, retention, time};
use super::{Answer, output};
use crate::render::prune;
use crate::render::terminal::counted;

/// Delete old runs, and keep their daily figures
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend prune --retain 30d --dry-run")]
pub struct Args {
    #[command(flatten)]
    cutoff: Cutoff,
    /// Say what would go, and delete nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Cutoff {
    /// Keep the runs that ended within this age, such as 30d
    #[arg(long, value_name = "AGE", value_parser = retention)]
    retain: Option<Duration>,
    /// Delete the runs that ended before a date (UTC) or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = time)]
    before: Option<DateTime<Utc>>,
}

pub fn run(args: Args) -> Result<Answer> {
    let retained = || Utc::now().checked_sub_signed(TimeDelta::from_std(args.cutoff.retain?).ok()?);
    let before = args.cutoff.before.or_else(retained).context("--retain is longer than the calendar")?;
    let query = args.place.query()?;
    let pruned = if args.dry_run { query.prunable(before)? } else { query.prune(before)? };
    if pruned.waiting > 0 {
        let waiting = counted(pruned.waiting, "old trace");
        tracing::warn!(
            "{waiting} stayed, because a running collector has yet to flush them; prune again later"
        );
    }
    match args.format {
        Format::Json => output::print_json(&pruned)?,
        Format::Text => output::print(&(prune::summary(&pruned, before, args.dry_run) + "\n"))?,
    }
    ensure!(
        pruned.damaged.is_empty(),
        "old spans may remain in damaged files; restore or delete those, and prune again:\n{}",
        Vec::from_iter(pruned.damaged).join("\n")
    );
    Ok(Answer::Fine)
}
