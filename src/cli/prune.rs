//! `tracemend prune`

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};

use super::exit::Exit;
use super::options::{Format, Locations, retention, time};
use super::output;
use crate::render::number::counted;
use crate::render::prune;
use crate::service::PruneQuestion;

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
    locations: Locations,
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

impl Cutoff {
    /// `None` if it would lie before the start of the calendar.
    fn time(&self) -> Option<DateTime<Utc>> {
        match self.retain {
            Some(age) => Utc::now().checked_sub_signed(TimeDelta::from_std(age).ok()?),
            None => self.before,
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let before = args.cutoff.time().context("--retain is longer than the calendar")?;
    let pruned = args.locations.service()?.prune(&PruneQuestion { before, dry_run: args.dry_run })?;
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
    ensure!(
        pruned.left_by_delete.is_empty(),
        "the prune is done, but an earlier `delete` is not; see to the files above, and prune again"
    );
    Ok(Exit::Success)
}
