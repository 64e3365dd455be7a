//! Reading an export in place of a store. Its `summary` column is turned back into parts, in memory.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};
use parquet::data_type::ByteArray;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::FileReader;
use parquet::file::statistics::Statistics;
use rayon::prelude::*;

use super::footer::{Footer, open, unreadable, warn_of_differences};
use super::rows;
use super::shard::Shard;
use crate::detect::{Detectors, Kind};
use crate::query::Filter;
use crate::store::table::Cells;
use crate::tables::builder::PartBuilder;
use crate::tables::part::PartRow;
use crate::tables::rollup::RollupTables;
use crate::tables::selection::Selection;
use crate::tables::summary::Summary;

#[derive(Clone)]
pub struct ExportReader {
    pub location: String,
    shards: Vec<ShardFile>,
    detectors: Detectors,
}

/// One shard's `runs` file.
#[derive(Clone)]
struct ShardFile {
    path: PathBuf,
    /// For each of its exporter's kinds, the same kind in this process.
    kinds: Vec<Option<Kind>>,
}

impl ExportReader {
    pub fn finds_export_in(folder: &Path) -> bool {
        !Shard::all_in(&folder.join("runs")).is_empty()
    }

    pub fn open(location: &str, detectors: &Detectors) -> Result<Self> {
        let folder = Path::new(location).join("runs");
        let shards = Shard::all_in(&folder);
        check_complete(location, &shards)?;
        let paths: Vec<_> = shards.iter().map(|shard| folder.join(shard.file_name())).collect();
        let footers: Vec<_> = paths.iter().map(|path| Footer::read(path)).collect::<Result<_>>()?;
        warn_of_differences(&footers, detectors);
        let shard_file = |(path, footer): (PathBuf, Footer)| ShardFile {
            path,
            kinds: footer.kinds.iter().map(|name| detectors.kind_named(name)).collect(),
        };
        let shards = paths.into_iter().zip(footers).map(shard_file).collect();
        Ok(Self { location: location.into(), shards, detectors: detectors.clone() })
    }

    pub fn select(&self, filter: &Filter) -> Result<Selection> {
        let builder = PartBuilder::new(&self.detectors);
        for shard in &self.shards {
            shard.read_into(&builder, filter).with_context(|| unreadable(&shard.path))?;
        }
        let parts = builder.finish()?.iter().map(|part| part.open(None)).collect::<Result<_>>()?;
        Ok(Selection::new(parts, None, filter, &self.detectors))
    }

    pub fn rollup(&self, cuts: &[DateTime<Utc>]) -> Result<RollupTables> {
        RollupTables::stack(self.select(&Filter::default())?.roll_up(cuts, |_, _| false)?)
    }
}

fn check_complete(location: &str, shards: &[Shard]) -> Result<()> {
    let count = shards.first().map_or(0, |shard| shard.count);
    ensure!(
        shards.iter().all(|shard| shard.count == count),
        "{location} mixes exports with different numbers of shards; export again to a new folder"
    );
    let is_missing = |index: &u32| shards.binary_search(&Shard { count, index: *index }).is_err();
    if let Some(index) = (0..count).find(is_missing) {
        bail!(
            "{location} has only {} of its {count} shards; run `tracemend export --out {location} --shard {index}/{count}`",
            shards.len()
        );
    }
    Ok(())
}

impl ShardFile {
    /// Reads only the row groups that the filter's times reach.
    fn read_into(&self, builder: &PartBuilder, filter: &Filter) -> Result<()> {
        let file = open(&self.path)?;
        let columns = file.metadata().file_metadata().schema_descr().columns();
        let position = |name: &str| {
            columns
                .iter()
                .position(|column| column.name() == name)
                .with_context(|| format!("it has no {name}"))
        };
        let (started_at, summary) = (position("started_at")?, position("summary")?);
        let row_groups = file.metadata().row_groups().par_iter().enumerate();
        row_groups.filter(|(_, group)| may_overlap(group, started_at, filter)).try_for_each(|(number, _)| {
            let runs = self.summaries(number, summary)?.into_iter().filter(|run| run.is_selected_by(filter));
            builder.add(runs.map(|summary| PartRow { summary, fingerprint: 0 }))
        })
    }

    fn summaries(&self, row_group: usize, column: usize) -> Result<Vec<Summary>> {
        // Handles to one file share a position, so each thread opens its own.
        let file = open(&self.path)?;
        let group = file.get_row_group(row_group)?;
        let rows = group.metadata().num_rows() as usize;
        let mut cells = Cells::<ByteArray>::read(group.get_column_reader(column)?, rows)?;
        std::iter::from_fn(|| cells.take()).map(|json| rows::summary_from(json.data(), &self.kinds)).collect()
    }
}

fn may_overlap(group: &RowGroupMetaData, started_at: usize, filter: &Filter) -> bool {
    let Some(Statistics::Int64(starts)) = group.column(started_at).statistics() else { return true };
    let Some((first_us, last_us)) = starts.min_opt().zip(starts.max_opt()) else { return true };
    let nanoseconds = |time_us: i64| time_us.unsigned_abs().saturating_mul(1_000);
    filter.overlaps(nanoseconds(*first_us), nanoseconds(last_us.saturating_add(1)))
}
