//! Reading an export in place of a store. Its `summary` column is turned back into runs, in memory.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};
use parquet::data_type::ByteArray;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{FileReader, RowGroupReader};
use parquet::file::statistics::Statistics;
use rayon::prelude::*;

use super::footer::{Footer, open, unreadable, warn_of_differences};
use super::reprice::Repricing;
use super::reread::apply_settings;
use super::rows;
use super::shard::Shard;
use crate::detect::{Detectors, Kind};
use crate::prices::Pricing;
use crate::query::{Filter, Term};
use crate::store::table::Cells;
use crate::tables::builder::PartBuilder;
use crate::tables::part::{MAX_PART_RUNS, PartRow};
use crate::tables::rollup::{RollupTables, roll_up_summaries};
use crate::tables::selection::Selection;
use crate::tables::summary::Summary;

#[derive(Clone)]
pub struct ExportReader {
    pub location: String,
    /// Every shard has the attributes and the user ids.
    pub has_personal: bool,
    shards: Vec<ShardFile>,
    detectors: Detectors,
}

/// One shard's `runs` file.
#[derive(Clone)]
struct ShardFile {
    path: PathBuf,
    /// For each of its exporter's kinds, the same kind in this process.
    kinds: Vec<Option<Kind>>,
    repricing: Repricing,
}

impl ExportReader {
    pub fn finds_export_in(folder: &Path) -> bool {
        !Shard::all_in(&folder.join("runs")).is_empty()
    }

    pub fn open(location: &str, detectors: &Detectors, pricing: Pricing) -> Result<Self> {
        let folder = Path::new(location).join("runs");
        let shards = Shard::all_in(&folder);
        check_complete(location, &shards)?;
        let paths: Vec<_> = shards.iter().map(|shard| folder.join(shard.file_name())).collect();
        let footers: Vec<_> = paths.iter().map(|path| Footer::read(path)).collect::<Result<_>>()?;
        warn_of_differences(&footers, detectors);
        let has_personal = footers.iter().all(|footer| footer.with_personal);
        let shard_file = |(path, footer): (PathBuf, Footer)| ShardFile {
            path,
            kinds: footer.kinds.iter().map(|name| detectors.kind_named(name)).collect(),
            repricing: Repricing { pricing: pricing.clone(), exported_currency: footer.currency },
        };
        let shards = paths.into_iter().zip(footers).map(shard_file).collect();
        Ok(Self { location: location.into(), has_personal, shards, detectors: detectors.clone() })
    }

    pub fn select(&self, filter: &Filter) -> Result<Selection> {
        if let Some(query) = &filter.query
            && let Some(term) = query.terms().iter().position(|term| matches!(term, Term::Text(_)))
        {
            bail!(query.error_at(
                term,
                "exported tables hold no text to search; give --store the store itself".into()
            ));
        }
        let builder = PartBuilder::new(&self.detectors);
        for shard in &self.shards {
            shard.read(filter, &self.detectors, |runs| builder.add(runs.into_iter().map(PartRow::from)))?;
        }
        let parts = builder.finish()?.iter().map(|part| part.open(None)).collect::<Result<_>>()?;
        Selection::new(parts, None, filter, &self.detectors)
    }

    /// It holds only a row group's worth of runs at a time, whatever the export's size.
    pub fn rollup(&self, cuts: &[DateTime<Utc>]) -> Result<RollupTables> {
        let mut rollups = Vec::new();
        // Shards may be small, and each polars query has a fixed cost.
        let mut waiting = Vec::new();
        for shard in &self.shards {
            shard.read(&Filter::default(), &self.detectors, |mut runs| {
                waiting.append(&mut runs);
                if waiting.len() >= MAX_PART_RUNS {
                    rollups.push(roll_up_summaries(&std::mem::take(&mut waiting), cuts, &self.detectors)?);
                }
                Ok(())
            })?;
        }
        rollups.push(roll_up_summaries(&waiting, cuts, &self.detectors)?);
        RollupTables::stack(rollups)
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
    /// Gives `each` the selected runs of each row group that the filter's times reach.
    fn read(
        &self,
        filter: &Filter,
        detectors: &Detectors,
        mut each: impl FnMut(Vec<Summary>) -> Result<()>,
    ) -> Result<()> {
        let mut read = || {
            let file = open(&self.path)?;
            let columns = file.metadata().file_metadata().schema_descr().columns();
            let position = |name: &str| {
                let found = columns.iter().position(|column| column.name() == name);
                found.with_context(|| format!("it has no {name}"))
            };
            let (started_at, summary) = (position("started_at")?, position("summary")?);
            for (number, metadata) in file.metadata().row_groups().iter().enumerate() {
                if may_overlap(metadata, started_at, filter) {
                    let mut runs = self.summaries(&*file.get_row_group(number)?, summary)?;
                    runs.retain(|run| run.is_selected_by(filter));
                    each(apply_settings(runs, &self.kinds, detectors)?)?;
                }
            }
            anyhow::Ok(())
        };
        read().with_context(|| unreadable(&self.path))
    }

    fn summaries(&self, group: &dyn RowGroupReader, column: usize) -> Result<Vec<Summary>> {
        let rows = group.metadata().num_rows() as usize;
        let mut cells = Cells::<ByteArray>::read(group.get_column_reader(column)?, rows)?;
        let texts: Vec<ByteArray> = std::iter::from_fn(|| cells.take()).collect();
        texts
            .par_iter()
            .map(|json| Ok(self.repricing.apply(rows::summary_from(json.data(), &self.kinds)?)))
            .collect()
    }
}

fn may_overlap(group: &RowGroupMetaData, started_at: usize, filter: &Filter) -> bool {
    let Some(Statistics::Int64(starts)) = group.column(started_at).statistics() else { return true };
    let Some((first_us, last_us)) = starts.min_opt().zip(starts.max_opt()) else { return true };
    let nanoseconds = |time_us: i64| time_us.unsigned_abs().saturating_mul(1_000);
    filter.overlaps(nanoseconds(*first_us), nanoseconds(last_us.saturating_add(1)))
}
