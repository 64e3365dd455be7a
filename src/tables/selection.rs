//! The runs that a filter selects, held as their parts' bytes until a question says which columns it needs.

use std::collections::BTreeSet;

use anyhow::Result;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use polars::prelude::*;
use rayon::prelude::*;

use super::columns::{column_of, stack, values_of};
use super::context::{NORM_COLUMNS, RunContext};
use super::encoding::decode;
use super::matching::{TestedFields, check_kinds};
use super::part::{MAX_PART_RUNS, Part};
use super::rollup::{Rollup, RollupTables, columns_to_roll_up, roll_up};
use super::schema::{KIND_PREFIX, RunTables};
use super::summary::Summary;
use super::text_search::{TextMatches, Undecided};
use super::threads::map_two_at_a_time;
use super::wanted::Wanted;
use crate::detect::Detectors;
use crate::query::{Field, Filter, Query, TextTerm};
use crate::store::{TraceId, TraceKey};

/// The columns of `runs` that are always loaded, also where only facts are wanted.
const USUAL_COLUMNS: [&str; 5] = ["run", "agent", "harness_version", "start_ns", "run_key"];

/// Small parts are rolled up together, since each polars query has a fixed cost.
const RUNS_ROLLED_UP_AT_ONCE: usize = 2 * MAX_PART_RUNS;

/// What a query could not find out.
#[derive(Default)]
pub struct QueryGaps {
    /// Their content was dropped or never sent.
    pub runs_without_text: u64,
    /// No run has a value that these could be tested on.
    pub untested_fields: Vec<Field>,
}

impl QueryGaps {
    /// Of two selections by the same query, taken together.
    pub fn with(mut self, other: Self) -> Self {
        self.runs_without_text += other.runs_without_text;
        self.untested_fields.retain(|field| other.untested_fields.contains(field));
        self
    }
}

/// It reads no file, so every answer from it is about the same runs.
pub struct Selection {
    /// In order of their first run.
    parts: Vec<Part<Bytes>>,
    /// `None` where the parts have it applied already, as in an export.
    context: Option<RunContext>,
    filter: Filter,
    texts: TextMatches,
    tested: TestedFields,
    detectors: Detectors,
}

impl Selection {
    /// If the filter's query has text terms, [`Self::search`] must follow.
    pub fn new(
        mut parts: Vec<Part<Bytes>>,
        context: Option<RunContext>,
        filter: &Filter,
        detectors: &Detectors,
    ) -> Result<Self> {
        if let Some(query) = &filter.query {
            check_kinds(query, detectors)?;
        }
        parts.sort_by_key(|part| part.first_start_ns);
        let texts = TextMatches::default();
        Ok(Self {
            parts,
            context,
            filter: filter.clone(),
            texts,
            tested: TestedFields::default(),
            detectors: detectors.clone(),
        })
    }

    /// Settles the query's text terms. `search` gets only the runs that the rest of the filter leaves undecided.
    pub fn search(
        &mut self,
        search: impl FnOnce(&[Vec<TraceId>], &[TextTerm]) -> Result<Vec<Vec<Option<bool>>>>,
    ) -> Result<()> {
        let Some(query) = self.filter.query.as_ref().filter(|query| query.has_text()) else { return Ok(()) };
        let wanted = self.with_own_needs(&Wanted::only_facts(&["trace_id", "other_trace_ids"]));
        let undecided_in = |part: &Part<Bytes>| {
            let tables = self.decode_part(part, &wanted)?;
            let is_undecided = tables.selected_by(query, &[], &self.tested, &self.detectors)?.is_null();
            Undecided::of(part, &tables.runs.filter_seq(&is_undecided)?, &self.filter)
        };
        let undecided = self.parts.par_iter().map(undecided_in).collect::<Result<_>>()?;
        self.texts = TextMatches::find(undecided, &Vec::from_iter(query.text_terms().cloned()), search)?;
        Ok(())
    }

    /// Call it once the runs have been loaded or rolled up.
    pub fn gaps(&self) -> QueryGaps {
        let fields = self.filter.query.iter().flat_map(Query::fields);
        QueryGaps {
            runs_without_text: self.texts.runs_without_text,
            untested_fields: fields.filter(|field| !self.tested.has(field)).cloned().collect(),
        }
    }

    /// `runs` has the selected runs, in order of their start. The other tables also have rows of other runs, which
    /// a join on `run` leaves out.
    pub fn load(&self, wanted: &Wanted) -> Result<RunTables> {
        let mut tables = self.selected_rows(self.load_parts(&self.parts, wanted, |_, _| Ok(()))?)?;
        let starts = tables.runs.column("start_ns")?.u64()?;
        if !starts.into_no_null_iter().is_sorted_by(|earlier, later| earlier < later) {
            // Lists of runs go by the trace id. Other questions only need some fixed order, and keys are quicker to load.
            let tie_break = if wanted.has_column("trace_id") { "trace_id" } else { "run_key" };
            tables.runs = tables.runs.sort(["start_ns", tie_break], SortMultipleOptions::default())?;
        }
        Ok(tables)
    }

    /// As [`Self::load`], but in no order, and without the columns that only the context needs.
    pub fn load_unsorted(&self, wanted: &Wanted) -> Result<RunTables> {
        let is_unwanted = |name: &&str| !USUAL_COLUMNS.contains(name) && !wanted.has_column(name);
        let narrow = |_: &Part<Bytes>, runs: &mut DataFrame| {
            *runs = runs.drop_many(NORM_COLUMNS.iter().copied().filter(is_unwanted));
            Ok(())
        };
        self.selected_rows(self.load_parts(&self.parts, wanted, narrow)?)
    }

    fn selected_rows(&self, mut tables: RunTables) -> Result<RunTables> {
        let is_whole = |part: &Part<Bytes>| {
            [part.first_start_ns, part.last_start_ns]
                .iter()
                .all(|time_ns| self.filter.overlaps(*time_ns, *time_ns))
        };
        if self.filter.agent.is_some()
            || self.filter.harness_version.is_some()
            || !self.parts.iter().all(is_whole)
        {
            tables.runs = tables.runs.lazy().filter(self.filter.expression("start_ns")).collect()?;
        }
        Ok(tables)
    }

    /// `amend` can add columns to each part's `runs`.
    fn load_parts(
        &self,
        parts: &[Part<Bytes>],
        wanted: &Wanted,
        amend: impl Fn(&Part<Bytes>, &mut DataFrame) -> Result<()> + Sync,
    ) -> Result<RunTables> {
        let with_own_needs = self.with_own_needs(wanted);
        let load = |(part, first_run): (&Part<Bytes>, u32)| {
            let mut tables = self.load_part(part, &with_own_needs)?;
            let only_own = with_own_needs.columns.iter().filter(|name| !is_loaded(name, wanted));
            tables.runs = tables.runs.drop_many(only_own);
            amend(part, &mut tables.runs)?;
            tables.try_map(|table| renumber(table, first_run))
        };
        let mut loaded: Vec<RunTables> =
            parts.par_iter().zip(first_runs(parts)).map(load).collect::<Result<_>>()?;
        if loaded.is_empty() {
            let mut tables = RunTables::of(&[], &self.detectors)?;
            tables.add_causes(&self.detectors)?;
            return Ok(tables);
        }
        // Each part's frame is given away, so that its memory is free once it is copied.
        let mut stacked = |table: fn(&mut RunTables) -> &mut DataFrame| {
            stack(loaded.iter_mut().map(table).map(std::mem::take))
        };
        Ok(RunTables {
            runs: stacked(|tables| &mut tables.runs)?,
            hits: stacked(|tables| &mut tables.hits)?,
            hit_steps: stacked(|tables| &mut tables.hit_steps)?,
            tools: stacked(|tables| &mut tables.tools)?,
            models: stacked(|tables| &mut tables.models)?,
            scores: stacked(|tables| &mut tables.scores)?,
        })
    }

    /// Adds what the context and the query read.
    fn with_own_needs(&self, wanted: &Wanted) -> Wanted {
        let mut wanted = wanted.clone();
        for field in self.filter.query.iter().flat_map(Query::fields) {
            wanted.add_field(field);
        }
        if wanted.causes {
            wanted.add_columns(&["outcome_is_evaluated"]);
        }
        if let Some(context) = self.context.as_ref().filter(|_| !wanted.only_facts) {
            context.add_needs(&mut wanted, &self.detectors);
        }
        wanted
    }

    /// `runs` has only those that the query selects.
    fn load_part(&self, part: &Part<Bytes>, wanted: &Wanted) -> Result<RunTables> {
        let mut tables = self.decode_part(part, wanted)?;
        if let Some(query) = &self.filter.query {
            let is_selected =
                tables.selected_by(query, self.texts.of_part(part.id), &self.tested, &self.detectors)?;
            tables.runs = tables.runs.filter_seq(&is_selected)?;
        }
        Ok(tables)
    }

    fn decode_part(&self, part: &Part<Bytes>, wanted: &Wanted) -> Result<RunTables> {
        let mut tables = self.decode_as_stored(part, wanted)?;
        if let Some(context) = self.context.as_ref().filter(|_| !wanted.only_facts) {
            context.apply(&mut tables, &self.detectors)?;
        }
        if wanted.causes {
            tables.add_causes(&self.detectors)?;
            if !wanted.hit_steps {
                tables.hit_steps = DataFrame::default();
            }
        }
        Ok(tables)
    }

    fn decode_as_stored(&self, part: &Part<Bytes>, wanted: &Wanted) -> Result<RunTables> {
        // A rule with nothing but a query may have come or gone since the part was written. The context gives its column.
        let is_kept = |name: &str| match name.strip_prefix(KIND_PREFIX) {
            Some(kind) => {
                !wanted.only_facts && (self.context.is_none() || self.detectors.reads_the_run(kind))
            }
            None => is_loaded(name, wanted),
        };
        let files = &part.files;
        let mut tables = RunTables { runs: decode(files.runs.clone(), is_kept)?, ..RunTables::default() };
        if !wanted.only_facts {
            tables.hits = decode(files.hits.clone(), |_| true)?;
            tables.scores = decode(files.scores.clone(), |_| true)?;
        }
        if wanted.hit_steps || wanted.causes {
            tables.hit_steps = decode(files.hit_steps.clone(), |_| true)?;
        }
        if wanted.tools {
            tables.tools = decode(files.tools.clone(), |_| true)?;
        }
        if wanted.models {
            tables.models =
                decode(files.models.clone(), |name| wanted.everything || matches!(name, "run" | "model"))?;
        }
        Ok(tables)
    }

    /// The runs of a part for which `is_wanted` is true.
    fn summaries_in(&self, part: &Part<Bytes>, is_wanted: &BooleanChunked) -> Result<Vec<Summary>> {
        // A page has few of a part's runs, and only those need their context.
        let are_few = is_wanted.num_trues() * 4 < part.runs;
        let decode = if are_few { Self::decode_as_stored } else { Self::decode_part };
        let mut tables = decode(self, part, &Wanted::everything())?;
        tables.runs = tables.runs.filter_seq(is_wanted)?;
        let runs = tables.summaries(&self.detectors)?;
        match &self.context {
            Some(context) if are_few => context.apply_to_runs(&runs, &self.detectors),
            _ => Ok(runs),
        }
    }

    /// What `convert` makes of each run that has one of these values in the column `run`, in order of their start.
    pub fn map_runs<T: Send>(
        &self,
        runs: &BTreeSet<u32>,
        convert: impl Fn(Summary) -> T + Sync,
    ) -> Result<Vec<T>> {
        let of_part = |(part, first_run): (&Part<Bytes>, u32)| {
            if runs.range(first_run..first_run + part.runs as u32).next().is_none() {
                return Ok(Vec::new());
            }
            let is_wanted = (first_run..).take(part.runs).map(|run| runs.contains(&run));
            let summaries = self
                .summaries_in(part, &BooleanChunked::from_iter_values("wanted".into(), is_wanted))?
                .into_iter();
            Ok(summaries.map(|summary| (summary.sort_key(), convert(summary))).collect())
        };
        let by_part: Vec<Vec<_>> =
            self.parts.par_iter().zip(first_runs(&self.parts)).map(of_part).collect::<Result<_>>()?;
        let mut all = Vec::with_capacity(runs.len());
        for of_part in by_part {
            all.extend(of_part);
        }
        all.sort_unstable_by_key(|(key, _)| *key);
        Ok(all.into_iter().map(|(_, converted)| converted).collect())
    }

    /// Every selected run, in order of their start.
    pub fn summaries(&self) -> Result<Vec<Summary>> {
        self.selected_in(&self.parts)
    }

    /// The same, a day at a time, so that only one day's runs are in memory.
    pub fn summaries_by_day(&self) -> impl Iterator<Item = Result<Vec<Summary>>> {
        self.parts.chunk_by(|a, b| a.day == b.day).map(|parts| self.selected_in(parts))
    }

    fn selected_in(&self, parts: &[Part<Bytes>]) -> Result<Vec<Summary>> {
        let of_part = |part| {
            let mut runs = self.load_part(part, &Wanted::everything())?.summaries(&self.detectors)?;
            runs.retain(|run| run.is_selected_by(&self.filter));
            Ok(runs)
        };
        Ok(in_order(parts.par_iter().map(of_part).collect::<Result<_>>()?))
    }

    /// Of the selected runs. The filter's times must be among the cuts.
    pub fn rollup(&self, cuts: &[DateTime<Utc>]) -> Result<Rollup> {
        let tables = RollupTables::stack(self.roll_up(cuts, |_, _| false)?)?;
        Ok(Rollup::new(&tables).select(&self.filter))
    }

    /// Rolls up the runs of its parts that the query selects, whatever the rest of the filter. `was_pruned` tells by its day and key whether the
    /// history counts a run already.
    pub fn roll_up(
        &self,
        cuts: &[DateTime<Utc>],
        was_pruned: impl Fn(u64, TraceKey) -> bool + Sync,
    ) -> Result<Vec<RollupTables>> {
        let wanted = Wanted { columns: columns_to_roll_up(), causes: true, ..Wanted::default() };
        let add_origin = |part: &Part<Bytes>, runs: &mut DataFrame| {
            let keys = values_of::<TraceKey>(runs, "run_key")?;
            runs.with_column(column_of("is_resent", keys.iter().map(|key| was_pruned(part.day, *key))))?;
            runs.with_column(column_of("part", keys.iter().map(|_| part.id)))?;
            Ok(())
        };
        map_two_at_a_time(&batches(&self.parts), |parts| {
            roll_up(&self.load_parts(parts, &wanted, add_origin)?, cuts, &self.detectors)
        })
    }
}

fn is_loaded(column: &str, wanted: &Wanted) -> bool {
    USUAL_COLUMNS.contains(&column)
        || (!wanted.only_facts && NORM_COLUMNS.contains(&column))
        || wanted.has_column(column)
}

/// For each part, the number of its first run when the parts are put one below the other.
fn first_runs(parts: &[Part<Bytes>]) -> Vec<u32> {
    let mut next = 0;
    let mut first_runs = Vec::new();
    for part in parts {
        first_runs.push(next);
        next += part.runs as u32;
    }
    first_runs
}

fn renumber(table: &DataFrame, first_run: u32) -> Result<DataFrame> {
    let mut table = table.clone();
    if table.width() > 0 {
        let runs = table.column("run")?.u32()? + first_run;
        table.with_column(runs.into_column())?;
    }
    Ok(table)
}

fn in_order(by_part: Vec<Vec<Summary>>) -> Vec<Summary> {
    let mut runs: Vec<Summary> = by_part.into_iter().flatten().collect();
    runs.sort_by_cached_key(Summary::sort_key);
    runs
}

fn batches(mut parts: &[Part<Bytes>]) -> Vec<&[Part<Bytes>]> {
    let mut batches = Vec::new();
    while !parts.is_empty() {
        let mut runs = 0;
        let mut length = 0;
        while length < parts.len() && runs < RUNS_ROLLED_UP_AT_ONCE {
            runs += parts[length].runs;
            length += 1;
        }
        let (batch, rest) = parts.split_at(length);
        batches.push(batch);
        parts = rest;
    }
    batches
}
