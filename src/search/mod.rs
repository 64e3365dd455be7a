//! Finding text in what runs said.
//!
//! There is no index of words: a search unpacks the content of the runs that it is given. Its cost is kept close to
//! that of the unpacking by three tests, each dearer and rarer than the one before:
//!
//! ```text
//! sieve         may these bytes hold the text?            every record
//! RunWords      is that span's text the run's own?        runs with a record that passed
//! SoughtText    is the text really there?                 their decoded spans, until one has it
//! ```
//!
//! Most runs lie in one file, and are settled as it streams by. The pieces of the others are only sieved then. Those
//! that may have a text are read again, a bounded number of bytes at a time.

mod escapes;
mod pieces;
mod shown;
mod sieve;
mod sought;
#[cfg(test)]
mod tests;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use self::pieces::Pieces;
use self::shown::ShownContent;
use self::sought::SoughtText;
use crate::dialect::Normaliser;
use crate::query::TextTerm;
use crate::run::{self, AssemblyContext, RunWords};
use crate::store::{Record, Snapshot, TraceId};

/// How many bytes of runs that lie in several pieces are held at a time. A single run may be larger.
const MAX_GATHERED_BYTES: usize = 64 << 20;

/// For each term and then for each run, whether the run has that text. `None` where it was not found and the run's
/// content was not kept, not sent or is damaged.
pub type Answers = Vec<Vec<Option<bool>>>;

/// Says of one run's records whether they have each text.
pub type Reader<'a> = dyn Fn(&[Record]) -> Vec<Option<bool>> + Sync + 'a;

/// Each run is given as the ids of its traces. Some runs are only parts of stored traces. `read_cut_runs` gets their
/// positions, and gives what the reader says of each one that it finds.
pub fn search(
    snapshot: &Snapshot,
    normaliser: &Normaliser,
    runs: &[Vec<TraceId>],
    terms: &[TextTerm],
    read_cut_runs: impl FnOnce(&[usize], &Reader) -> Result<Vec<(usize, Vec<Option<bool>>)>>,
) -> Result<Answers> {
    let terms = terms.iter().map(|term| SoughtText::new(term, normaliser)).collect::<Result<_>>()?;
    let search = Search { snapshot, normaliser, runs, terms, max_gathered_bytes: MAX_GATHERED_BYTES };
    let (mut answers, cut_runs) = search.answers()?;
    if !cut_runs.is_empty() {
        for (run, of_run) in read_cut_runs(&cut_runs, &|records| search.answers_in(records))? {
            for (of_term, answer) in answers.iter_mut().zip(of_run) {
                of_term[run] = answer;
            }
        }
    }
    Ok(answers)
}

struct Search<'a> {
    snapshot: &'a Snapshot,
    normaliser: &'a Normaliser,
    runs: &'a [Vec<TraceId>],
    terms: Vec<SoughtText<'a>>,
    max_gathered_bytes: usize,
}

/// What some pieces of one run show.
#[derive(Clone, Default)]
struct Reading {
    pieces: usize,
    shown: ShownContent,
    /// The positions of the terms that were found.
    found: Vec<usize>,
    /// Some term may be in a piece that is not the whole run.
    needs_whole_run: bool,
    /// It has a coding agent's records, which are no run until they are cut.
    needs_cutting: bool,
    bytes: usize,
}

impl Search<'_> {
    /// With the positions of the runs that are not stored as traces of their own, for which it has none.
    fn answers(&self) -> Result<(Answers, Vec<usize>)> {
        if self.runs.is_empty() || self.terms.is_empty() {
            return Ok((vec![Vec::new(); self.terms.len()], Vec::new()));
        }
        let pieces = Pieces::new(self.snapshot, self.runs.iter().enumerate());
        let counts = pieces.count(self.runs.len())?;
        let mut readings = vec![Reading::default(); self.runs.len()];
        // In the order of the sources, so that runs which are gathered together lie in the same few files.
        let mut scattered = Vec::new();
        for (run, piece) in pieces.map(|run, records| self.read_piece(records, counts[run] == 1))? {
            if piece.needs_whole_run && !readings[run].needs_whole_run {
                scattered.push(run);
            }
            readings[run].add(piece);
        }

        let mut rest = &scattered[..];
        while !rest.is_empty() {
            let mut bytes = 0;
            let fitting = rest.iter().take_while(|run| {
                bytes += readings[**run].bytes;
                bytes <= self.max_gathered_bytes
            });
            let batch;
            (batch, rest) = rest.split_at(fitting.count().max(1));
            for (run, found) in self.find_in_scattered(batch)? {
                readings[run].found = found;
            }
        }

        let answers = self.terms.iter().enumerate().map(|(position, term)| {
            let answer = |(reading, &pieces): (&Reading, &usize)| {
                let is_found = reading.found.contains(&position);
                let is_whole = reading.pieces == pieces && !reading.needs_cutting;
                let is_known = is_found || (is_whole && reading.shown.covers(term.place));
                is_known.then_some(is_found)
            };
            readings.iter().zip(&counts).map(answer).collect()
        });
        let unstored = pieces.runs_with_unstored_trace()?;
        let is_cut = |run: &usize| readings[*run].needs_cutting || unstored.contains(run);
        Ok((answers.collect(), (0..self.runs.len()).filter(is_cut).collect()))
    }

    fn answers_in(&self, run: &[Record]) -> Vec<Option<bool>> {
        let (found, shown) = (self.find(run), ShownContent::of(run, self.normaliser));
        let answer = |(position, term): (usize, &SoughtText)| {
            let is_found = found.contains(&position);
            (is_found || shown.covers(term.place)).then_some(is_found)
        };
        self.terms.iter().enumerate().map(answer).collect()
    }

    fn read_piece(&self, records: &[Record], is_whole_run: bool) -> Reading {
        if records.iter().any(|record| record.facts.labels.session.is_some()) {
            return Reading { pieces: 1, needs_cutting: true, ..Reading::default() };
        }
        let shown = ShownContent::of(records, self.normaliser);
        let mut reading = Reading { pieces: 1, shown, ..Reading::default() };
        if is_whole_run {
            reading.found = self.find(records);
        } else {
            reading.needs_whole_run = self.terms.iter().any(|term| term.may_be_in_any(records));
            let bytes = |record: &Record| size_of::<Record>() + record.body_bytes().unwrap_or(0);
            reading.bytes = records.iter().map(bytes).sum();
        }
        reading
    }

    fn find_in_scattered(&self, batch: &[usize]) -> Result<Vec<(usize, Vec<usize>)>> {
        let pieces = Pieces::new(self.snapshot, batch.iter().map(|&run| (run, &self.runs[run])));
        let mut whole_runs = HashMap::<usize, Vec<Record>>::default();
        for (run, piece) in
            pieces.map(|_, records| records.iter().map(Record::detached).collect::<Vec<_>>())?
        {
            whole_runs.entry(run).or_default().extend(piece);
        }
        Ok(whole_runs.into_par_iter().map(|(run, records)| (run, self.find(&records))).collect())
    }

    /// The positions of the terms that a run has.
    fn find(&self, records: &[Record]) -> Vec<usize> {
        let mut found: Vec<_> =
            (0..self.terms.len()).filter(|&at| self.terms[at].may_be_in_any(records)).collect();
        if found.is_empty() {
            return found;
        }
        // The time and the store's hints bear on a run's state and outcomes, not on which steps it has.
        let Some(run) = run::assemble(records, &[], &AssemblyContext::default()) else { return Vec::new() };
        let words = RunWords::new(&run, records, self.normaliser);
        found.retain(|&at| words.has(self.terms[at].place, &self.terms[at]));
        found
    }
}

impl Reading {
    fn add(&mut self, other: Self) {
        self.pieces += other.pieces;
        self.shown.add(other.shown);
        self.found.extend(other.found);
        self.needs_whole_run |= other.needs_whole_run;
        self.needs_cutting |= other.needs_cutting;
        self.bytes += other.bytes;
    }
}
