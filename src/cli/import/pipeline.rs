//! One thread cuts the files into parts; every core decodes and stores them.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use rayon::iter::{ParallelBridge, ParallelIterator};

use super::inputs::InputFile;
use super::report::FileReport;
use super::scores::{FoundScores, ScoreCounts};
use crate::formats::file::{File, FileFormat, FilePart};
use crate::formats::{Position, Reading, RunJoiner};
use crate::ingest::Ingest;

/// A part, with the report of its file.
type QueuedPart<'a> = (FilePart, &'a Mutex<FileReport>);

/// Where each part's spans and scores go.
struct Destination<'a> {
    ingest: &'a Ingest,
    scores: Mutex<FoundScores>,
}

/// Gives one report for each input. An error is the store's, and ends the import.
pub fn import(inputs: &[InputFile], ingest: &Ingest) -> Result<(Vec<FileReport>, ScoreCounts)> {
    let reports: Vec<Mutex<FileReport>> = inputs.iter().map(|_| Mutex::default()).collect();
    let progress = progress_bar(inputs);
    let is_stopped = AtomicBool::new(false);
    let stored = std::thread::scope(|scope| {
        let (sender, receiver) = sync_channel(rayon::current_num_threads());
        scope.spawn(|| {
            // The thread owns the sender, so that the queue ends when the thread does.
            let sender = sender;
            for (input, report) in inputs.iter().zip(&reports) {
                if is_stopped.load(Ordering::Relaxed) {
                    break;
                }
                if let Err(error) =
                    split(input, report, &progress, |part| sender.send((part, report)).is_ok())
                {
                    report.lock().read_error = Some(error);
                }
            }
        });
        let stored = store_parts(receiver, ingest);
        is_stopped.store(true, Ordering::Relaxed);
        stored
    });
    progress.finish_and_clear();
    let scores = stored?;
    Ok((reports.into_iter().map(Mutex::into_inner).collect(), scores))
}

fn store_parts(parts: Receiver<QueuedPart>, ingest: &Ingest) -> Result<ScoreCounts> {
    let destination = Destination { ingest, scores: Mutex::default() };
    let joiner = Mutex::new(RunJoiner::default());
    parts.into_iter().par_bridge().try_for_each(|(part, report)| {
        let position = part.position();
        let mut reading = part.decode();
        if reading.needs_joiner() {
            joiner.lock().join(&mut reading, report);
        }
        destination.store(reading, position, report)
    })?;
    let mut joiner = joiner.into_inner();
    for (report, reading) in joiner.finish() {
        let position = reading.position;
        destination.store(reading, position, report)?;
    }
    destination.scores.into_inner().store(ingest, |span_id| joiner.trace_of(span_id))
}

impl Destination<'_> {
    fn store(&self, reading: Reading, position: Position, report: &Mutex<FileReport>) -> Result<()> {
        let Reading { export, scores, problems, seen, .. } = reading;
        let receipt = if export.is_empty() { None } else { Some(self.ingest.accept(export)?) };
        let mut report = report.lock();
        report.seen += seen;
        if let Some(receipt) = receipt {
            report.add(position, receipt);
        }
        for problem in problems {
            report.add_problem(problem);
        }
        for score in scores {
            match self.scores.lock().add(score) {
                Ok(()) => report.scores += 1,
                Err(problem) => report.add_problem(problem),
            }
        }
        Ok(())
    }
}

fn split(
    input: &InputFile,
    report: &Mutex<FileReport>,
    progress: &ProgressBar,
    take: impl FnMut(FilePart) -> bool,
) -> io::Result<()> {
    let file = File::open(progress.wrap_read(input.open()?))?;
    report.lock().format = Some(file.format);
    // A README may quote a request, and is still no trace file.
    let is_prose = match file.format {
        FileFormat::Text => input.is_named_like_docs() || !input.is_named_like_records(),
        FileFormat::Log => input.is_named_like_docs(),
        _ => false,
    };
    if input.in_folder && is_prose {
        return Ok(());
    }
    file.split(take)
}

/// Drawn only on a terminal.
fn progress_bar(inputs: &[InputFile]) -> ProgressBar {
    let (bar, template) = match inputs.iter().map(|input| input.bytes).sum() {
        Some(bytes) => (ProgressBar::new(bytes), "importing {wide_bar} {bytes}/{total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "importing {spinner} {bytes}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
}
