//! Exports one shard. Its files appear only when whole, under names that a retry overwrites.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use foldhash::HashSet;
use parking_lot::Mutex;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde::Serialize;
use tempfile::TempPath;

use super::footer::{FOOTER_KEY, Footer};
use super::rows;
use super::shard::Shard;
use super::shard_runs::ShardRuns;
use crate::detect::Detectors;
use crate::query::Filter;
use crate::run::{Run, Step, Totals};
use crate::store::table::ColumnSink;
use crate::store::{Projection, Record, Snapshot, TraceKey};
use crate::tables::builder::PartBuilder;
use crate::tables::cache::StoreTables;
use crate::tables::columns::values_of;
use crate::tables::part::PartRow;
use crate::tables::resolve::{Resolver, Sink};
use crate::tables::selection::Selection;
use crate::tables::summary::Summary;
use crate::tables::wanted::Wanted;

const GROUP_ROWS: usize = 65_536;

/// Rows written to each table.
#[derive(Debug, Serialize)]
pub struct Exported {
    pub runs: u64,
    pub steps: u64,
    pub hits: u64,
    pub scores: u64,
}

pub struct ExportOptions {
    pub filter: Filter,
    /// A local folder.
    pub out: PathBuf,
    pub shard: Shard,
    /// Also the attributes, the user ids, and the scores' comments and authors.
    pub with_personal: bool,
}

/// A shard runs on any machine and reads only its share of the store, so it builds its own parts. It needs the whole
/// store's tables only for a query, and for a run whose hits depend on its conversation, which lies in all shards.
pub fn export(tables: &StoreTables, options: &ExportOptions) -> Result<Exported> {
    let ExportOptions { out, shard, filter, .. } = options;
    if let Some(other) = Shard::all_in(&out.join("runs")).iter().find(|other| other.count != shard.count) {
        bail!(
            "{} holds an export in {} shards, and one in {} beside it would count runs twice; give a new folder",
            out.display(),
            other.count,
            shard.count
        );
    }
    let mut matching = None;
    if filter.query.is_some() {
        let runs = tables.select(filter)?.load(&Wanted::only_facts(&[]))?.runs;
        matching = Some(HashSet::from_iter(values_of::<TraceKey>(&runs, "run_key")?));
    }
    tables.spans.with_snapshot(|snapshot| export_snapshot(tables, snapshot, options, matching.as_ref()))
}

/// `matching` are the keys of the runs that the filter's query selects, if it has one.
fn export_snapshot(
    tables: &StoreTables,
    snapshot: &Snapshot,
    options: &ExportOptions,
    matching: Option<&HashSet<TraceKey>>,
) -> Result<Exported> {
    let &ExportOptions { ref filter, ref out, shard, with_personal } = options;
    let detectors = &tables.detectors;
    let footer = Footer::of(detectors, filter, tables.spans.store.key(), with_personal);
    let mut runs = ExportFile::create(out, "runs", rows::RUNS, shard, &footer)?;
    let mut hits = ExportFile::create(out, "hits", rows::HITS, shard, &footer)?;
    let mut steps = ExportFile::create(out, "steps", rows::STEPS, shard, &footer)?;
    let mut scores = ExportFile::create(out, "scores", rows::SCORES, shard, &footer)?;

    let resolver = tables.spans.resolver(snapshot)?;
    let owned = ShardRuns::of(&resolver, shard, filter, matching)?;
    let selection = resolve_shard(tables, &resolver, &owned, &mut steps)?;
    for day in selection.summaries_by_day() {
        let mut day = day?;
        if !with_personal {
            day.iter_mut().for_each(|run| drop_personal(&mut run.totals));
        }
        runs.write(&day, |sink| rows::put_runs(sink, detectors))?;
        let found: Vec<_> =
            day.iter().flat_map(|run| run.hits.iter().map(|hit| (&run.totals, hit))).collect();
        hits.write(&found, |sink| rows::put_hits(sink, detectors))?;
        let given: Vec<_> =
            day.iter().flat_map(|run| run.totals.scores.iter().map(|score| (&run.totals, score))).collect();
        scores.write(&given, rows::put_scores)?;
    }
    // A scheduler takes exit 0 for a whole shard, and no reader of the tables could tell otherwise.
    if let Some(damage) = snapshot.damage().keys().next() {
        bail!(
            "the shard would be incomplete: {damage}. Restore the file or give it up; `tracemend doctor` lists all"
        );
    }
    // `runs` comes last, so that a shard that has it is complete.
    let steps = steps.publish()?;
    let hits = hits.publish()?;
    let scores = scores.publish()?;
    Ok(Exported { runs: runs.publish()?, steps, hits, scores })
}

fn drop_personal(run: &mut Totals) {
    run.user_id = None;
    run.attributes.clear();
    for score in &mut run.scores {
        score.comment = None;
        score.author = None;
    }
}

/// The working tables hold no steps, so those are written as the runs stream by.
fn resolve_shard(
    tables: &StoreTables,
    resolver: &Resolver,
    owned: &ShardRuns,
    steps: &mut ExportFile,
) -> Result<Selection> {
    let detectors = &tables.detectors;
    let builder = PartBuilder::new(detectors);
    let steps = Mutex::new(steps);
    let agents = Mutex::new(BTreeSet::new());
    let new_sink = || OwnedRunSink { detectors, owned, runs: Vec::new() };
    let write = |sink: OwnedRunSink| {
        let mut step_rows = Vec::new();
        for (run, its_steps) in &sink.runs {
            step_rows
                .extend(its_steps.iter().enumerate().map(|(position, step)| (&run.totals, position, step)));
        }
        steps.lock().write(&step_rows, rows::put_steps)?;
        agents.lock().extend(sink.runs.iter().map(|(run, _)| run.totals.agent.clone()));
        builder.add(sink.runs.into_iter().map(|(summary, _)| PartRow::from(summary)))
    };
    resolver.resolve(|group| owned.needs(group), Projection::Facts, new_sink, write)?;

    let parts: Vec<_> = builder.finish()?.iter().map(|part| part.open(None)).collect::<Result<_>>()?;
    let context = if parts.iter().any(|part| part.may_have_follow_ups || part.has_tasks) {
        tables.context()?
    } else {
        tables.context_from_spans(resolver, &agents.into_inner())?
    };
    Selection::new(parts, Some(context), &Filter::default(), detectors)
}

struct OwnedRunSink<'a> {
    detectors: &'a Detectors,
    owned: &'a ShardRuns<'a>,
    runs: Vec<(Summary, Vec<Step>)>,
}

impl Sink for OwnedRunSink<'_> {
    fn take(&mut self, run: Option<Run>, _: &[Record]) {
        let Some(run) = run else { return };
        let steps = run.steps.clone();
        let run = Summary::of(run, self.detectors);
        if self.owned.owns(&run) {
            self.runs.push((run, steps));
        }
    }
}

struct ExportFile {
    writer: SerializedFileWriter<File>,
    staged: TempPath,
    path: PathBuf,
    rows: u64,
}

impl ExportFile {
    fn create(out: &Path, name: &str, columns: &str, shard: Shard, footer: &Footer) -> Result<Self> {
        let folder = out.join(name);
        // Query engines skip a name that starts with a dot. They often run as another user, so the file is not private.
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
                serde_json::to_string(footer)?,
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
