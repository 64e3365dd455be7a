//! A part: the tables of some runs of one day, as Parquet files that never change.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use polars::prelude::DataFrame;
use serde::{Deserialize, Serialize};

use super::actions::{actions_at, actions_table};
use super::columns::{column_of, values_of};
use super::encoding::{decode, encode};
use super::schema::RunTables;
use super::summary::Summary;
use crate::detect::Detectors;
use crate::query::nanoseconds_of;
use crate::run::{Actions, Run, RunState};

/// A late span has its run's part written again, so parts stay small enough for that to take a tenth of a second.
pub const MAX_PART_RUNS: usize = 16_384;

/// A file of the tables is missing or damaged. Either a newer manifest has retired it, or the tables must be rebuilt.
#[derive(Debug, thiserror::Error)]
#[error("a file under cache/ cannot be read")]
pub struct Unreadable;

/// One Parquet file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableFile {
    pub name: String,
    /// Of the whole file. Files are not synced, so a crash can leave one torn.
    crc: u32,
    /// Held until the file is written, and for good where it cannot be.
    #[serde(skip)]
    pub unsaved: Option<Bytes>,
}

impl TableFile {
    pub fn of(table: &DataFrame) -> Result<Self> {
        let content = encode(table)?;
        let name = format!("{:016x}.parquet", rand::random::<u64>());
        Ok(Self { name, crc: crc32fast::hash(&content), unsaved: Some(content) })
    }

    pub fn read(&self, folder: Option<&Path>) -> Result<Bytes> {
        if let Some(content) = &self.unsaved {
            return Ok(content.clone());
        }
        let content = std::fs::read(folder.context(Unreadable)?.join(&self.name)).context(Unreadable)?;
        ensure!(crc32fast::hash(&content) == self.crc, Unreadable);
        Ok(content.into())
    }

    pub fn read_table(&self, folder: Option<&Path>) -> Result<DataFrame> {
        decode(self.read(folder)?, |_| true)
    }
}

/// Its runs are in order of their start. `F` is `Bytes` once its files have been read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part<F = TableFile> {
    pub id: u64,
    pub day: u64,
    pub runs: usize,
    pub first_start_ns: u64,
    pub last_start_ns: u64,
    /// When the first of its open runs stops waiting for its root, in Unix seconds.
    pub first_due_s: Option<u64>,
    pub has_conversations: bool,
    /// Some run's hits depend on the earlier runs of its conversation.
    pub may_have_follow_ups: bool,
    pub has_tasks: bool,
    /// Some run with a task did something that its task's other runs can be compared by.
    pub has_task_to_compare: bool,
    pub files: RunTables<F>,
    /// It is not among `files`, since no question reads it.
    pub actions: TableFile,
}

/// A row of a part.
pub struct PartRow {
    /// Boxed, since rows are moved from list to list, and a summary is large.
    pub summary: Box<Summary>,
    /// Of the group of traces that it was resolved from; see [`Resolver::fingerprints`](super::resolve::Resolver).
    pub fingerprint: u64,
    /// Only of a run that has a conversation or a task.
    actions: Option<Box<Actions>>,
}

impl PartRow {
    /// Its fingerprint is left at 0.
    pub fn of(run: Run, detectors: &Detectors) -> Self {
        let inspection = detectors.inspect(&run);
        let is_related = run.totals.conversation_id.is_some() || run.totals.task_id.is_some();
        let actions = is_related.then(|| Box::new(run.actions));
        let summary = Summary { totals: run.totals, hits: inspection.hits, eligible: inspection.eligible };
        Self { actions, ..summary.into() }
    }
}

/// For a part that is not saved, and that no other run is judged by.
impl From<Summary> for PartRow {
    fn from(summary: Summary) -> Self {
        Self { summary: Box::new(summary), fingerprint: 0, actions: None }
    }
}

impl Part {
    /// `rows` are not empty, and all started on the same day.
    pub fn of(mut rows: Vec<PartRow>, detectors: &Detectors) -> Result<Self> {
        rows.sort_by_cached_key(|row| row.summary.sort_key());
        let runs: Vec<&Summary> = rows.iter().map(|row| &*row.summary).collect();
        let (first, last) = runs.first().zip(runs.last()).context("a part has no runs")?;
        let mut tables = RunTables::of(&runs, detectors)?;
        tables.runs.with_column(column_of("fingerprint", rows.iter().map(|row| row.fingerprint)))?;
        let due_s = |run: &&Summary| match run.totals.state {
            RunState::Open { until_s } => Some(until_s),
            RunState::Complete | RunState::Partial => None,
        };
        let actions = Vec::from_iter(rows.iter().map(|row| row.actions.as_deref()));
        let is_to_compare = |row: &PartRow| {
            row.summary.totals.task_id.is_some()
                && row.actions.as_ref().is_some_and(|it| it.are_worth_comparing())
        };
        Ok(Self {
            id: rand::random(),
            day: first.day(),
            runs: runs.len(),
            first_start_ns: first.totals.start_ns,
            last_start_ns: last.totals.start_ns,
            first_due_s: runs.iter().filter_map(due_s).min(),
            has_conversations: runs.iter().any(|run| run.totals.conversation_id.is_some()),
            may_have_follow_ups: runs.iter().any(|run| run.may_follow_up(detectors)),
            has_tasks: runs.iter().any(|run| run.totals.task_id.is_some()),
            has_task_to_compare: rows.iter().any(is_to_compare),
            files: tables.par_try_map(TableFile::of)?,
            actions: TableFile::of(&actions_table(&actions)?)?,
        })
    }

    pub fn is_due(&self, now_s: u64) -> bool {
        self.first_due_s.is_some_and(|due_s| due_s <= now_s)
    }

    /// Whether it has runs both before this time and from it on.
    pub fn is_cut_at(&self, time: DateTime<Utc>) -> bool {
        self.first_start_ns < nanoseconds_of(time) && nanoseconds_of(time) <= self.last_start_ns
    }

    /// Reads its files into memory, after which it no longer matters if they are deleted.
    pub fn open(&self, folder: Option<&Path>) -> Result<Part<Bytes>> {
        Ok(Part {
            id: self.id,
            day: self.day,
            runs: self.runs,
            first_start_ns: self.first_start_ns,
            last_start_ns: self.last_start_ns,
            first_due_s: self.first_due_s,
            has_conversations: self.has_conversations,
            may_have_follow_ups: self.may_have_follow_ups,
            has_tasks: self.has_tasks,
            has_task_to_compare: self.has_task_to_compare,
            files: self.files.try_map(|file| file.read(folder))?,
            actions: self.actions.clone(),
        })
    }

    /// Some columns of its table `runs`.
    pub fn columns(&self, folder: Option<&Path>, names: &[&str]) -> Result<DataFrame> {
        decode(self.files.runs.read(folder)?, |name| names.contains(&name))
    }

    pub fn rows(&self, folder: Option<&Path>, detectors: &Detectors) -> Result<Vec<PartRow>> {
        let tables = self.files.try_map(|file| file.read_table(folder))?;
        let fingerprints = values_of::<u64>(&tables.runs, "fingerprint")?;
        let actions = self.actions.read_table(folder)?;
        let mut rows = Vec::with_capacity(self.runs);
        for (row, (summary, fingerprint)) in
            tables.summaries(detectors)?.into_iter().zip(fingerprints).enumerate()
        {
            let actions = actions_at(&actions, row)?.map(Box::new);
            rows.push(PartRow { summary: Box::new(summary), fingerprint, actions });
        }
        Ok(rows)
    }
}
