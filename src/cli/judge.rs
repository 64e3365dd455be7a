//! `tracemend judge`

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::judge::{JudgeOptions, Judging, Limits, Stop};
use crate::render::judge;

/// After an interrupt, the replies that are on their way are waited for this long, since they are paid for.
const GRACE: Duration = Duration::from_secs(10);

/// Ask your model a yes-or-no question about each run, and store the answers as scores
#[derive(clap::Args)]
#[command(
    after_help = "It sends the runs' masked text to the model of [llm] in tracemend.toml. Yes is 1, and no is 0.\n\
    It exits 1 if it left runs for next time, as at the budget.\n\n\
    Examples:\n  tracemend judge supported --since 7d --dry-run\n  \
    tracemend judge fulfilled --limit 200 --budget 5 --where tool:refund"
)]
pub struct Args {
    /// supported (by what the tools returned), fulfilled (what was asked), or the NAME of a [judges.NAME]
    name: String,
    /// Ask about N runs at most: the newest that have no answer yet
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Spend at most this much, in the prices' currency [default: 1, if the model has a price]
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    budget: Option<f64>,
    /// Use at most this many tokens [default: 1000000, if the model has no price]
    #[arg(long, value_name = "N")]
    token_budget: Option<u64>,
    /// Send this many requests at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: u8,
    /// Give the number of runs, the likely cost and the figures so far, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Ask again where the answer was unknown
    #[arg(long)]
    retry_unknown: bool,
    /// Check the judge against this score [default: people's scores of the judge's name]
    #[arg(long, value_name = "SCORE")]
    against: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

fn amount(text: &str) -> Result<f64> {
    let amount = text.parse().ok().filter(|amount| (0.0..=1e9).contains(amount));
    amount.context("give a bare amount, such as 5 or 0.50")
}

pub fn run(args: Args) -> Result<Exit> {
    static STOP: AtomicBool = AtomicBool::new(false);
    let options = JudgeOptions {
        name: args.name,
        filter: args.selection.filter()?,
        limit: args.limit,
        limits: Limits { money: args.budget, tokens: args.token_budget },
        jobs: args.jobs.into(),
        retry_unknown: args.retry_unknown,
        against: args.against,
        dry_run: args.dry_run,
    };
    let service = args.locations.service()?;
    let judging = Judging::plan(&service, &options)?;
    match args.format {
        Format::Json => info!("{}", judge::plan(&judging.plan)),
        Format::Text => output::print(&(judge::plan(&judging.plan) + "\n"))?,
    }
    set_on_interrupt(&STOP)?;
    let report = judging.carry_out(&STOP);
    output::warn_of(&report.notes);
    match args.format {
        Format::Json => output::print_json(&report)?,
        Format::Text => output::print(&judge::outcome(&report))?,
    }
    match (report.asked.stopped, report.asked.error) {
        (_, Some(error)) => bail!(error),
        (Some(Stop::Interrupt), _) => bail!("interrupted; the same command goes on from here"),
        (Some(_), _) => Ok(Exit::CheckFailed),
        (None, _) => Ok(if report.asked.failed > 0 { Exit::CheckFailed } else { Exit::Success }),
    }
}

/// A second signal ends the process at once. That loses no answer which has come.
fn set_on_interrupt(stop: &'static AtomicBool) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (mut interrupt, mut terminate) = {
        let _in_runtime = runtime.enter();
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    let mut next_signal = async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    std::thread::spawn(move || {
        runtime.block_on(async {
            next_signal().await;
            stop.store(true, Ordering::Relaxed);
            info!(
                "Stopping. The replies on their way get {} s; interrupt again to drop them.",
                GRACE.as_secs()
            );
            let _ = tokio::time::timeout(GRACE, next_signal()).await;
        });
        std::process::exit(2);
    });
    Ok(())
}
