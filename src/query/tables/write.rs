//! Exports one shard. Its files appear only when whole, under names that a retry overwrites.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use chrono::NaiveDate;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde::Serialize;
use tempfile::TempPath;

use super::read::{About, FOOTER_KEY};
use super::share::Share;
use super::{Shard, rows};
use crate::analysis::Summary;
use crate::query::cache::summary;
use crate::query::frames::{Packed, Packer};
use crate::query::resolve::Sink;
use crate::query::sample::Sample;
use crate::query::stored::Stored;
use crate::query::{Filter, Query, sort_runs};
use crate::run::{Run, Step};
use crate::store::table::ColumnSink;
use crate::store::{Projection, Record, Snapshot};
use crate::text::Name;

const GROUP_ROWS: usize = 65_536;

/// Rows written to each table.
#[derive(Debug, Serialize)]
pub struct Exported {
    pub runs: u64,
    pub steps: u64,
    pub hits: u64,
}

impl Query {
    pub fn export(&self, out: &Path, shard: Shard, filter: &Filter) -> Result<Exported> {
        if let Some(other) = Shard::all_in(&out.join("runs")).iter().find(|other| other.count != shard.count)
        {
            bail!(
                "{} holds an export in {} shards, and one in {} beside it would count runs twice; give a new folder",
                out.display(),
                other.count,
                shard.count
            );
        }
        let stored = self.stored()?;
        stored.with_snapshot(|snapshot| stored.export(snapshot, out, shard, filter))
    }
}

/// Runs wait here, packed, until their agents' norms are known.
#[derive(Default)]
struct Waiting {
    days: BTreeMap<NaiveDate, Packed>,
    agents: BTreeSet<Name>,
}

struct Collector<'a> {
    stored: &'a Stored,
    share: &'a Share<'a>,
    runs: Vec<(Summary, Vec<Step>)>,
}

impl Sink for Collector<'_> {
    fn take(&mut self, run: Option<Run>, _: &[Record]) {
        let Some(run) = run else { return };
        let steps = run.steps.clone();
        let run = summary(run, &self.stored.detectors);
        if self.share.owns(&run) {
            self.runs.push((run, steps));
        }
    }
}

impl Stored {
    fn export(&self, snapshot: &Snapshot, out: &Path, shard: Shard, filter: &Filter) -> Result<Exported> {
        let about = About::of(&self.detectors, filter, self.store.key());
        let table = |name, columns| TableFile::create(out, name, columns, shard, &about);
        let (mut runs, mut hits) = (table("runs", rows::RUNS)?, table("hits", rows::HITS)?);
        let shared = Mutex::new((table("steps", rows::STEPS)?, Waiting::default()));

        let resolver = self.resolver(snapshot)?;
        let share = Share::of(&resolver, shard, filter)?;
        let new_sink = || Collector { stored: self, share: &share, runs: Vec::new() };
        resolver.resolve(
            |group| share.needs(group),
            Projection::Facts,
            new_sink,
            |collector: Collector| {
                let (mut steps, mut days) = (Vec::new(), BTreeMap::<_, Packer>::new());
                for (run, its_steps) in &collector.runs {
                    steps.extend(
                        its_steps.iter().enumerate().map(|(position, step)| (&run.totals, position, step)),
                    );
                    days.entry(run.day()).or_default().add(run);
                }
                let (table, waiting) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
                waiting.agents.extend(collector.runs.iter().map(|(run, _)| run.totals.agent.clone()));
                for (date, packer) in days {
                    packer.finish_into(waiting.days.entry(date).or_default())?;
                }
                table.write(&steps, rows::put_steps)
            },
        )?;

        let (steps, waiting) = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        let norms = Sample::take(&resolver, &waiting.agents)?.norms();
        for packed in waiting.days.into_values() {
            let mut day = Vec::new();
            packed.unpack(|run| day.push(run))?;
            day.iter_mut().for_each(|run| norms.judge(run, &self.detectors));
            sort_runs(&mut day);
            runs.write(&day, |sink| rows::put_runs(sink, &self.detectors))?;
            let found: Vec<_> =
                day.iter().flat_map(|run| run.hits.iter().map(|hit| (&run.totals, hit))).collect();
            hits.write(&found, |sink| rows::put_hits(sink, &self.detectors))?;
        }
        // A scheduler takes exit 0 for a whole shard, and no reader of the tables could tell otherwise.
        if let Some(damage) = snapshot.damage().keys().next() {
            bail!(
                "the shard would be incomplete: {damage}. Restore the file or give it up; `tracemend doctor` lists all"
            );
        }
        // `runs` comes last, so that a shard that has it is complete.
        let (steps, hits) = (steps.publish()?, hits.publish()?);
        Ok(Exported { runs: runs.publish()?, steps, hits })
    }
}

struct TableFile {
    writer: SerializedFileWriter<File>,
    staged: TempPath,
    path: PathBuf,
    rows: u64,
}

impl TableFile {
    fn create(out: &Path, name: &str, columns: &str, shard: Shard, about: &About) -> Result<Self> {
        let folder = out.join(name);
        // Query engines skip a name that starts with a dot. They often run as another user, so the umask decides who reads.
        let mut staging = tempfile::Builder::new();
        staging.prefix(".part-").permissions(Permissions::from_mode(0o666));
        let staged = std::fs::create_dir_all(&folder).and_then(|()| staging.tempfile_in(&folder));
        let (file, staged) =
            staged.with_context(|| format!("cannot write in {}", folder.display()))?.into_parts();
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(Default::default()))
            .set_column_dictionary_enabled("summary".into(), false)
            .set_column_dictionary_enabled("span_id".into(), false)
            .set_key_value_metadata(Some(vec![KeyValue::new(
                FOOTER_KEY.into(),
                serde_json::to_string(about)?,
            )]));
        let schema = parse_message_type(&rows::schema(name, columns))?;
        let writer = SerializedFileWriter::new(file, schema.into(), properties.build().into())?;
        Ok(Self { writer, staged, path: folder.join(shard.file_name()), rows: 0 })
    }

    fn write<R>(&mut self, rows: &[R], put: impl Fn(ColumnSink<File, R>) -> Result<()>) -> Result<()> {
        for rows in rows.chunks(GROUP_ROWS) {
            let mut group = self.writer.next_row_group()?;
            put(ColumnSink { group: &mut group, rows })
                .with_context(|| format!("cannot write {}", self.path.display()))?;
            self.rows += group.close()?.num_rows() as u64;
        }
        Ok(())
    }

    fn publish(self) -> Result<u64> {
        let failed = || format!("cannot write {}", self.path.display());
        self.writer.into_inner().with_context(failed)?.sync_all().with_context(failed)?;
        self.staged.persist(&self.path).with_context(failed)?;
        Ok(self.rows)
    }
}
