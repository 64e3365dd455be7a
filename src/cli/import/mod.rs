//! `tracemend import`

mod inputs;
mod pipeline;
mod report;

use std::path::PathBuf;

use anyhow::{Result, bail};
use tracing::{info, warn};

use self::inputs::{InputFile, InputList};
use self::report::FileReport;
use super::exit::Exit;
use super::options::{Locations, PrivacyOptions};
use super::output;
use crate::ingest::Ingest;
use crate::render::escape::escape_controls;
use crate::render::number::{count, counted};

/// How many skipped files are named.
const NAMED_SKIPS: usize = 10;

/// Read saved traces and logs: OTLP, Collector files, Jaeger and Tempo exports
#[derive(clap::Args)]
#[command(
    after_help = "It exits 1 if it had to leave anything out, so `import FILE && rm FILE` loses nothing.\n\n\
    Examples:\n  tracemend import sample-traces\n  zcat traces.jsonl.gz | tracemend import -"
)]
pub struct Args {
    /// Files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    privacy: PrivacyOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let config = args.privacy.config(&args.locations)?;
    let InputList { inputs, left_out } = inputs::find(&args.paths)?;
    let ingest = Ingest::import(&args.privacy.open_store(&args.locations, &config)?, &config)?;
    let reports = pipeline::import(&inputs, &ingest);
    ingest.close()?;
    let files: Vec<_> = inputs.iter().zip(reports?).collect();

    let failures = warn_and_list_failures(&args.paths, &files);
    let used: Vec<_> = files.iter().map(|(_, report)| report).filter(|report| report.has_records()).collect();
    if !used.is_empty() {
        output::print(&summary(&used, &args.locations.store))?;
    }
    if !failures.is_empty() {
        bail!("{}", failures.join("\n"));
    }
    let incomplete = left_out + files.iter().filter(|(_, report)| report.is_incomplete()).count();
    if incomplete > 0 {
        warn!("not all was imported from {}; keep the originals", counted(incomplete, "file"));
        return Ok(Exit::CheckFailed);
    }
    Ok(Exit::Success)
}

/// Warns of all that was left out, and gives an error for each path from which nothing came.
fn warn_and_list_failures(paths: &[PathBuf], files: &[(&InputFile, FileReport)]) -> Vec<String> {
    let mut failures = Vec::new();
    let mut skipped = Vec::new();
    for (input, report) in files {
        if report.has_kept_records() {
            for loss in report.losses() {
                warn!("{input}{loss}");
            }
        } else if !input.in_folder {
            failures.push(format!("no spans were imported from {input}{}", report.why_nothing()));
        } else if report.is_incomplete() {
            warn!("no spans were imported from {input}{}", report.why_nothing());
        } else {
            skipped.push(input);
        }
    }
    for input in skipped.iter().take(NAMED_SKIPS) {
        info!("skipped {input}: it holds no traces or logs");
    }
    if skipped.len() > NAMED_SKIPS {
        info!("skipped {} with no traces or logs", counted(skipped.len() - NAMED_SKIPS, "more file"));
    }
    for folder in paths.iter().filter(|path| path.is_dir()) {
        if !files.iter().any(|(input, report)| input.path.starts_with(folder) && report.has_kept_records()) {
            failures.push(format!(
                "no spans were found in the folder {}; {}",
                folder.display(),
                report::FORMATS
            ));
        }
    }
    failures
}

fn summary(reports: &[&FileReport], store: &str) -> String {
    let total = |figure: fn(&FileReport) -> u64| reports.iter().map(|report| figure(report)).sum::<u64>();
    let mut text = format!(
        "Read {} into {}\nSpans: {} new, {} repeated, {} refused\n",
        counted(reports.len(), "file"),
        escape_controls(store),
        count(total(|report| report.receipt.new_spans)),
        count(total(|report| report.receipt.repeated_spans)),
        count(total(|report| report.receipt.refused_spans)),
    );
    let new = total(|report| report.receipt.new_logs);
    let repeated = total(|report| report.receipt.repeated_logs);
    if new + repeated > 0 {
        text += &format!("Log records: {} new, {} repeated\n", count(new), count(repeated));
    }
    let unread = total(FileReport::unread);
    if unread > 0 {
        text += &format!("Left out: {} that could not be read\n", counted(unread, "part"));
    }
    text
}
