//! `tracemend import`

mod inputs;
mod pipeline;
mod report;
mod scores;

use std::path::PathBuf;

use anyhow::{Result, bail};
use tracing::{info, warn};

use self::inputs::{InputFile, InputList};
use self::report::FileReport;
use self::scores::ScoreCounts;
use super::exit::Exit;
use super::options::{Locations, PrivacyOptions};
use super::output;
use crate::formats::Seen;
use crate::ingest::Ingest;
use crate::render::escape::escape_controls;
use crate::render::number::{count, counted};

/// How many skipped files are named.
const NAMED_SKIPS: usize = 10;

/// Read saved traces: OTLP, Python's console, Jaeger, Tempo, Langfuse, LangSmith, CloudWatch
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
    let imported = pipeline::import(&inputs, &ingest);
    ingest.close()?;
    let (reports, scores) = imported?;
    let files: Vec<_> = inputs.iter().zip(reports).collect();

    let failures = warn_and_list_failures(&args.paths, &files);
    let used: Vec<_> = files.iter().map(|(_, report)| report).filter(|report| report.has_records()).collect();
    if !used.is_empty() {
        output::print(&summary(&used, &scores, &args.locations.store))?;
        note_what_is_lacking(&used, &scores);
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
            if let Some((pieces, first)) = report.other_output() {
                info!(
                    "{input}: passed over {} of other output, the first on {first}",
                    counted(pieces, "piece")
                );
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

/// Tells of what was read and cannot show in a run, and of the files that would help.
fn note_what_is_lacking(reports: &[&FileReport], scores: &ScoreCounts) {
    let mut seen = Seen::default();
    for report in reports {
        seen += report.seen;
    }
    if seen.platform_records > 0 && seen.steps == 0 {
        info!(
            "these files hold no model or tool call, so alone they make no run; also import Langfuse's observations, \
             or LangSmith's child runs"
        );
    }
    if seen.lone_patches > 0 {
        warn!(
            "{} came without the post that holds the inputs; import all of LangSmith's batches in one command",
            counted(seen.lone_patches, "patched run")
        );
    }
    if scores.unplaced > 0 {
        info!(
            "no trace is named by {}; feedback on a child run reaches its trace only if both are imported in one command",
            counted(scores.unplaced, "score")
        );
    }
    if seen.remarks > 0 {
        info!(
            "left out {} with only a comment or a correction, and no value",
            counted(seen.remarks, "score")
        );
    }
}

fn summary(reports: &[&FileReport], scores: &ScoreCounts, store: &str) -> String {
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
    if scores.new + scores.repeated > 0 {
        text += &format!("Scores: {} new, {} repeated\n", count(scores.new), count(scores.repeated));
    }
    let unread = total(FileReport::unread);
    if unread > 0 {
        text += &format!("Left out: {} that could not be read\n", counted(unread, "part"));
    }
    text
}
