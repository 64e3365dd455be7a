//! Runs and days from exported tables, in place of a store.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::DateTime;
use parquet::data_type::ByteArray;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::statistics::Statistics;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::{Shard, rows};
use crate::analysis::Summary;
use crate::analysis::day::Day;
use crate::detect::{Detectors, Kind};
use crate::query::{Filter, sort_runs};
use crate::store::table::Cells;

pub const FOOTER_KEY: &str = "tracemend.tables";
const FORMAT: u32 = 1;

/// What each file's footer says of the export.
#[derive(Serialize, Deserialize)]
pub struct About {
    format: u32,
    #[serde(default)]
    kinds: Vec<String>,
}

impl About {
    pub fn of(detectors: &Detectors) -> Self {
        Self { format: FORMAT, kinds: detectors.kinds().iter().map(|about| about.name.clone()).collect() }
    }
}

#[derive(Clone)]
pub struct Tables {
    pub location: String,
    files: Vec<PathBuf>,
    detectors: Detectors,
}

impl Tables {
    pub fn lie_in(folder: &Path) -> bool {
        !Shard::all_in(&folder.join("runs")).is_empty()
    }

    pub fn open(location: &str, detectors: &Detectors) -> Result<Self> {
        let folder = Path::new(location).join("runs");
        let shards = Shard::all_in(&folder);
        let count = shards.first().map_or(0, |shard| shard.count);
        ensure!(
            shards.iter().all(|shard| shard.count == count),
            "{location} mixes exports with different numbers of shards; export again to a new folder"
        );
        if let Some(index) =
            (0..count).find(|index| shards.binary_search(&Shard { count, index: *index }).is_err())
        {
            bail!(
                "{location} has only {} of its {count} shards; run `tracemend export --out {location} --shard {index}/{count}`",
                shards.len()
            );
        }
        let files = shards.iter().map(|shard| folder.join(shard.file_name())).collect();
        Ok(Self { location: location.into(), files, detectors: detectors.clone() })
    }

    pub fn runs(&self, filter: &Filter) -> Result<Vec<Summary>> {
        let mut runs = Vec::new();
        self.scan(filter, |group| group, |mut group| runs.append(&mut group))?;
        sort_runs(&mut runs);
        Ok(runs)
    }

    /// A row group holds runs of one day, in order.
    pub fn days(&self) -> Result<Vec<Day>> {
        let mut days = BTreeMap::new();
        let figures = |group: Vec<Summary>| Some(Day::of(group.first()?.day(), &group, &self.detectors));
        self.scan(&Filter::default(), figures, |day| {
            let Some(day) = day else { return };
            match days.entry(day.date) {
                Entry::Vacant(entry) => _ = entry.insert(day),
                Entry::Occupied(mut entry) => entry.get_mut().absorb(day),
            }
        })?;
        Ok(days.into_values().collect())
    }

    /// Decodes and digests the row groups that the filter touches, a few at a time, and hands them on in order.
    fn scan<T: Send>(
        &self,
        filter: &Filter,
        digest: impl Fn(Vec<Summary>) -> T + Sync,
        mut each: impl FnMut(T),
    ) -> Result<()> {
        for path in &self.files {
            let failed = || format!("cannot read {}; export it again", path.display());
            // Handles to one file share a position, so each thread opens its own.
            let open = || Ok::<_, anyhow::Error>(SerializedFileReader::new(File::open(path)?)?);
            let file = open().with_context(failed)?;
            let kinds = self.kinds(&file, path)?;
            let schema = file.metadata().file_metadata().schema_descr();
            let position =
                |name| schema.columns().iter().position(|column| column.name() == name).with_context(failed);
            let (started_at, summary) = (position("started_at")?, position("summary")?);
            let touches =
                |number: &usize| match file.metadata().row_group(*number).column(started_at).statistics() {
                    Some(Statistics::Int64(starts)) => starts
                        .min_opt()
                        .and_then(|micros| DateTime::from_timestamp_micros(*micros))
                        .is_none_or(|start| filter.touches(start.date_naive())),
                    _ => true,
                };
            let decode = |number: &usize| -> Result<T> {
                let file = open()?;
                let group = file.get_row_group(*number)?;
                let mut cells = Cells::<ByteArray>::read(
                    group.get_column_reader(summary)?,
                    group.metadata().num_rows() as usize,
                )?;
                let runs =
                    std::iter::from_fn(|| cells.take()).map(|json| rows::summary_from(json.data(), &kinds));
                Ok(digest(
                    runs.filter(|run| run.as_ref().map_or(true, |run| filter.keeps(run)))
                        .collect::<Result<_>>()?,
                ))
            };
            let wanted: Vec<_> = (0..file.num_row_groups()).filter(touches).collect();
            for numbers in wanted.chunks(rayon::current_num_threads()) {
                numbers
                    .par_iter()
                    .map(decode)
                    .collect::<Result<Vec<_>>>()
                    .with_context(failed)?
                    .into_iter()
                    .for_each(&mut each);
            }
        }
        Ok(())
    }

    /// This process's kind for each of the exporter's.
    fn kinds(&self, file: &SerializedFileReader<File>, path: &Path) -> Result<Vec<Option<Kind>>> {
        let mut pairs = file.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        let json = pairs.find(|pair| pair.key == FOOTER_KEY).and_then(|pair| pair.value.as_deref());
        let about = json.and_then(|json| serde_json::from_str::<About>(json).ok());
        let about =
            about.with_context(|| format!("{} was not written by `tracemend export`", path.display()))?;
        ensure!(about.format <= FORMAT, "{} is from a newer tracemend; upgrade to read it", path.display());
        let known = |name: &String| {
            let kind = self.detectors.kind_named(name);
            if kind.is_none() && self.files.first().is_some_and(|first| first == path) {
                warn!(
                    "the tables were exported with a rule named {name}, which is left out; give the same --config"
                );
            }
            kind
        };
        Ok(about.kinds.iter().take(u64::BITS as usize).map(known).collect())
    }
}
