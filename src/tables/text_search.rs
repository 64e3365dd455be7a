//! The results of a query's text terms, as columns of the parts.

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::{BooleanChunked, DataFrame, NewChunkedArray};

use super::columns::{Row, columns};
use super::part::Part;
use crate::query::{Filter, TextTerm};
use crate::store::TraceId;
use crate::text::Name;

/// The runs of one part whose text must be searched.
pub struct Undecided {
    part: u64,
    part_runs: usize,
    rows: Vec<u32>,
    trace_ids: Vec<Vec<TraceId>>,
}

#[derive(Default)]
struct RunToSearch {
    run: u32,
    agent: Name,
    harness_version: Name,
    start_ns: u64,
    trace_id: Option<Name>,
    other_trace_ids: Option<Name>,
}

columns!(RunToSearch {
    "run" => run,
    "agent" => agent,
    "harness_version" => harness_version,
    "start_ns" => start_ns,
    "trace_id" => trace_id,
    "other_trace_ids" => other_trace_ids,
});

impl Undecided {
    /// Of `runs`, those that pass the rest of the filter.
    pub fn of<F>(part: &Part<F>, runs: &DataFrame, filter: &Filter) -> Result<Self> {
        let mut undecided =
            Self { part: part.id, part_runs: part.runs, rows: Vec::new(), trace_ids: Vec::new() };
        for run in RunToSearch::from_frame(runs)? {
            if filter.selects(&run.agent, &run.harness_version, run.start_ns) {
                let ids = run.trace_id.iter().chain(&run.other_trace_ids).flat_map(|ids| ids.split(' '));
                undecided.trace_ids.push(ids.filter_map(TraceId::from_hex).collect());
                undecided.rows.push(run.run);
            }
        }
        Ok(undecided)
    }
}

#[derive(Default)]
pub struct TextMatches {
    /// By the part's id, a column for each text term. It is false in a run that was not searched.
    by_part: HashMap<u64, Vec<BooleanChunked>>,
    pub runs_without_text: u64,
}

impl TextMatches {
    /// `search` gives, for each term and then each run, whether the run has that text.
    pub fn find(
        mut parts: Vec<Undecided>,
        terms: &[TextTerm],
        search: impl FnOnce(&[Vec<TraceId>], &[TextTerm]) -> Result<Vec<Vec<Option<bool>>>>,
    ) -> Result<Self> {
        let runs: Vec<_> = parts.iter_mut().flat_map(|part| std::mem::take(&mut part.trace_ids)).collect();
        let found = search(&runs, terms)?;
        let lacks_text = |run: &usize| found.iter().any(|of_term| of_term[*run].is_none());
        let mut matches =
            Self { runs_without_text: (0..runs.len()).filter(lacks_text).count() as u64, ..Self::default() };

        let mut first = 0;
        for part in parts {
            let column = |of_term: &Vec<Option<bool>>| {
                let mut has_text = vec![false; part.part_runs];
                for (row, found) in part.rows.iter().zip(&of_term[first..]) {
                    has_text[*row as usize] = *found == Some(true);
                }
                BooleanChunked::from_slice("term".into(), &has_text)
            };
            matches.by_part.insert(part.part, found.iter().map(column).collect());
            first += part.rows.len();
        }
        Ok(matches)
    }

    pub fn of_part(&self, part: u64) -> &[BooleanChunked] {
        self.by_part.get(&part).map_or(&[], Vec::as_slice)
    }
}
