//! The runs that are examined one by one, in the few columns that this needs.

use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::DataFrame;

use crate::tables::{NumberedTexts, RunTables, Wanted, kind_column, values_of};

/// A run's position in the lists of [`ExaminedRuns`].
pub type RunIndex = usize;

/// See the columns of the same names in the table `hits`.
#[derive(Clone, Copy)]
pub struct ExaminedHit<'a> {
    pub run: RunIndex,
    pub causes: &'a str,
    pub harms: &'a str,
}

/// The runs go by agent, and then in order of their start.
#[derive(Default)]
pub struct ExaminedRuns<'a> {
    /// Earlier runs serve only to find when something began.
    pub(super) counted_from_ns: u64,
    pub(super) start_ns: Vec<u64>,
    /// Random, and the same each time.
    pub(super) keys: Vec<u64>,
    /// Likewise, and shared by the runs of a conversation.
    pub(super) units: Vec<u64>,
    pub(super) versions: NumberedTexts<'a>,
    /// See [`AttributeLine`](crate::tables::AttributeLine).
    pub(super) attributes: NumberedTexts<'a>,
    /// The table `models`, and each run's rows in it.
    models: NumberedTexts<'a>,
    model_rows: Vec<Range<u32>>,
    /// These two are in order of their runs.
    pub(super) callers_by_tool: HashMap<&'a str, Vec<RunIndex>>,
    hits_by_finding: HashMap<&'a str, Vec<ExaminedHit<'a>>>,
    by_agent: HashMap<&'a str, Range<RunIndex>>,
    /// The table `runs`, and each run's row in it.
    table: DataFrame,
    rows: Vec<usize>,
}

impl<'a> ExaminedRuns<'a> {
    /// `with_ids` lets [`Self::ids_of`] answer.
    pub fn wanted(with_ids: bool) -> Wanted {
        let mut wanted = Wanted::columns(&["conversation_key", "user_id", "attributes"]);
        if with_ids {
            wanted.add_columns(&["run_name", "trace_id"]);
        }
        Wanted { tools: true, models: true, causes: true, ..wanted }
    }

    pub fn of(tables: &'a RunTables, counted_from_ns: u64) -> Result<Self> {
        let mut examined = Self { counted_from_ns, ..Self::of_runs(&tables.runs)? };
        let numbers = values_of::<u32>(&tables.runs, "run")?;
        let mut index_by_number = vec![None; numbers.iter().max().map_or(0, |last| *last as usize + 1)];
        for (index, row) in examined.rows.iter().enumerate() {
            index_by_number[numbers[*row] as usize] = Some(index);
        }
        // The other tables also have rows of runs that were not selected.
        let index_of = |number: u32| index_by_number.get(number as usize).copied().flatten();
        let [causes, harms] = ["causes", "harms"].map(|column| NumberedTexts::of(&tables.hits, column));
        let (causes, harms) = (causes?, harms?);
        let hit = |run, row| ExaminedHit { run, causes: causes.get(row), harms: harms.get(row) };
        examined.hits_by_finding = group_by_text(&tables.hits, "finding_id", index_of, hit)?;
        examined.callers_by_tool = group_by_text(&tables.tools, "tool", index_of, |run, _| run)?;
        examined.models = NumberedTexts::of(&tables.models, "model")?;
        examined.model_rows = vec![0..0; examined.rows.len()];
        // A run's rows follow each other.
        for (row, number) in (0..).zip(tables.models.column("run")?.u32()?.into_no_null_iter()) {
            if let Some(rows) = index_of(number).map(|run| &mut examined.model_rows[run]) {
                *rows = if rows.end == row { rows.start } else { row }..row + 1;
            }
        }
        Ok(examined)
    }

    fn of_runs(table: &'a DataFrame) -> Result<Self> {
        let agents = NumberedTexts::of(table, "agent")?;
        let (start_ns, keys) = (values_of::<u64>(table, "start_ns")?, values_of::<u64>(table, "run_key")?);
        let conversations = values_of::<Option<u64>>(table, "conversation_key")?;
        let mut rows = Vec::from_iter(0..table.height());
        rows.sort_by_key(|row| (agents.numbers[*row], start_ns[*row], keys[*row]));

        let mut by_agent = HashMap::default();
        let mut first = 0;
        for of_agent in rows.chunk_by(|a, b| agents.numbers[*a] == agents.numbers[*b]) {
            by_agent.insert(agents.get(of_agent[0]), first..first + of_agent.len());
            first += of_agent.len();
        }
        Ok(Self {
            start_ns: rows.iter().map(|row| start_ns[*row]).collect(),
            keys: rows.iter().map(|row| keys[*row]).collect(),
            units: rows.iter().map(|row| conversations[*row].unwrap_or(keys[*row])).collect(),
            versions: NumberedTexts::of(table, "harness_version")?.take(rows.iter().copied()),
            attributes: NumberedTexts::of(table, "attributes")?.take(rows.iter().copied()),
            by_agent,
            table: table.clone(),
            rows,
            ..Self::default()
        })
    }

    pub fn hits_of(&self, finding_id: &str) -> &[ExaminedHit<'a>] {
        self.hits_by_finding.get(finding_id).map_or(&[], Vec::as_slice)
    }

    pub fn is_counted(&self, run: RunIndex) -> bool {
        self.start_ns[run] >= self.counted_from_ns
    }

    /// The id by which users know the run, and its trace id. `None` if the ids were not wanted.
    pub fn ids_of(&self, run: RunIndex) -> Option<(&str, &str)> {
        let text = |column| self.table.column(column).ok()?.str().ok()?.get(self.rows[run]);
        let trace_id = text("trace_id")?;
        Some((text("run_name").unwrap_or(trace_id), trace_id))
    }

    /// Gives a run's user. Looking up the column is the slow part, so it is done once.
    pub(super) fn users<'s>(&'s self) -> impl Fn(RunIndex) -> Option<&'s str> {
        let users = self.table.column("user_id").and_then(|column| column.str()).ok();
        move |run| users?.get(self.rows[run])
    }

    pub(super) fn models_of(&self, run: RunIndex) -> impl Iterator<Item = &'a str> {
        self.model_rows[run]
            .clone()
            .map(|row| self.models.get(row as usize))
            .filter(|model| !model.is_empty())
    }

    pub(super) fn of_agent(&self, agent: &str) -> Range<RunIndex> {
        self.by_agent.get(agent).cloned().unwrap_or_default()
    }

    /// Those of the runs whose traces carry what the kind's detector needs.
    pub(super) fn eligible(&self, kind: &str, runs: impl Iterator<Item = RunIndex>) -> Result<Vec<RunIndex>> {
        let occurrences = self.table.column(&kind_column(kind))?.u32()?.rechunk();
        Ok(match occurrences.downcast_as_array().validity() {
            Some(is_known) => runs.filter(|run| is_known.get_bit(self.rows[*run])).collect(),
            None => runs.collect(),
        })
    }
}

/// By each text of the column, what `item` makes of the run and the row of each of its rows, in order of the runs.
fn group_by_text<'a, T>(
    table: &'a DataFrame,
    column: &str,
    index_of: impl Fn(u32) -> Option<RunIndex>,
    item: impl Fn(RunIndex, usize) -> T,
) -> Result<HashMap<&'a str, Vec<T>>> {
    let NumberedTexts { texts, numbers } = NumberedTexts::of(table, column)?;
    let mut groups = vec![Vec::new(); texts.len()];
    for (row, run) in table.column("run")?.u32()?.into_no_null_iter().enumerate() {
        groups[numbers[row] as usize].extend(index_of(run).map(|run| (run, row)));
    }
    let items = |mut group: Vec<(RunIndex, usize)>| {
        group.sort();
        group.into_iter().map(|(run, row)| item(run, row)).collect()
    };
    Ok(texts.into_iter().zip(groups.into_iter().map(items)).collect())
}
