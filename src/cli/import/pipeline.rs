//! One thread cuts the files into parts; every core decodes and stores them.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::iter::{ParallelBridge, ParallelIterator};

use super::inputs::Input;
use super::tally::Tally;
use crate::ingest::Ingest;
use crate::otlp::file::{File, Kind, Part};

/// Gives one tally for each input. An error is the store's, and ends the import.
pub fn import(inputs: &[Input], ingest: &Ingest) -> Result<Vec<Tally>> {
    let tallies: Vec<Mutex<Tally>> = inputs.iter().map(|_| Mutex::default()).collect();
    let tally = |index: usize| tallies[index].lock().unwrap_or_else(PoisonError::into_inner);
    let progress = progress_bar(inputs);
    let (parts, queue) = std::sync::mpsc::sync_channel::<(usize, Part)>(rayon::current_num_threads());
    let stopped = AtomicBool::new(false);
    let stored = std::thread::scope(|scope| {
        scope.spawn(|| {
            let parts = parts;
            for (index, input) in inputs.iter().enumerate().take_while(|_| !stopped.load(Ordering::Relaxed)) {
                let mut kind = None;
                let fault = split(input, &progress, &mut kind, |part| parts.send((index, part)).is_ok());
                tally(index).finish(kind, fault.err());
            }
        });
        let stored = queue.into_iter().par_bridge().try_for_each(|(index, part)| {
            let place = part.place();
            match part.decode() {
                Ok(export) if export.is_empty() => tally(index).add_empty(),
                Ok(export) => {
                    let receipt = ingest.accept(export)?;
                    tally(index).add(place, receipt);
                }
                Err(problem) => tally(index).add_problem(problem),
            }
            anyhow::Ok(())
        });
        stopped.store(true, Ordering::Relaxed);
        stored
    });
    progress.finish_and_clear();
    stored?;
    Ok((0..inputs.len()).map(|index| std::mem::take(&mut *tally(index))).collect())
}

fn split(
    input: &Input,
    progress: &ProgressBar,
    kind: &mut Option<Kind>,
    take: impl FnMut(Part) -> bool,
) -> io::Result<()> {
    let file = File::open(progress.wrap_read(input.open()?))?;
    *kind = Some(file.kind);
    // A README may quote a request, and is still no trace file.
    if input.in_folder && file.kind == Kind::Text && !input.is_named_json() {
        return Ok(());
    }
    file.split(take)
}

/// Drawn only on a terminal.
fn progress_bar(inputs: &[Input]) -> ProgressBar {
    let (bar, template) = match inputs.iter().map(|input| input.bytes).sum() {
        Some(bytes) => (ProgressBar::new(bytes), "importing {wide_bar} {bytes}/{total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "importing {spinner} {bytes}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
}
