//! Runs and days from exported tables, in place of a store.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, SecondsFormat, Utc};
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
use crate::dialect::DigestKey;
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
    /// The export's filters, as options. Shards that differ in them do not add up to any one selection.
    #[serde(default)]
    selection: String,
    /// Tells stores apart, wherever they are mounted.
    #[serde(default)]
    store: u32,
}

impl About {
    pub fn of(detectors: &Detectors, filter: &Filter, key: DigestKey) -> Self {
        let time = |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        let options = [
            ("--agent", filter.agent.clone()),
            ("--harness-version", filter.harness_version.clone()),
            ("--since", filter.since.map(time)),
            ("--until", filter.until.map(time)),
        ];
        let options: Vec<_> =
            options.into_iter().filter_map(|(name, value)| Some(format!("{name} {}", value?))).collect();
        Self {
            format: FORMAT,
            store: key.digest(FOOTER_KEY.as_bytes()).0,
            kinds: detectors.kinds().iter().map(|about| about.name.clone()).collect(),
            selection: if options.is_empty() { "no filter".into() } else { options.join(" ") },
        }
    }

    fn read(path: &Path) -> Result<Self> {
        let file = open(path).with_context(|| unreadable(path))?;
        let mut pairs = file.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        let json = pairs.find(|pair| pair.key == FOOTER_KEY).and_then(|pair| pair.value.as_deref());
        let about = json.and_then(|json| serde_json::from_str::<Self>(json).ok());
        let about =
            about.with_context(|| format!("{} was not written by `tracemend export`", path.display()))?;
        ensure!(about.format <= FORMAT, "{} is from a newer tracemend; upgrade to read it", path.display());
        Ok(about)
    }
}

fn open(path: &Path) -> Result<SerializedFileReader<File>> {
    Ok(SerializedFileReader::new(File::open(path)?)?)
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}; export it again", path.display())
}

#[derive(Clone)]
pub struct Tables {
    pub location: String,
    /// Each shard's `runs` file, and this process's kind for each of its exporter's.
    files: Vec<(PathBuf, Vec<Option<Kind>>)>,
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
        let paths: Vec<_> = shards.iter().map(|shard| folder.join(shard.file_name())).collect();
        let abouts: Vec<_> = paths.iter().map(|path| About::read(path)).collect::<Result<_>>()?;
        warn_of_differences(&abouts, detectors);
        let kinds = |about: &About| about.kinds.iter().map(|name| detectors.kind_named(name)).collect();
        let files = paths.into_iter().zip(abouts.iter().map(kinds)).collect();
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
        for (path, kinds) in &self.files {
            let failed = || unreadable(path);
            let file = open(path).with_context(failed)?;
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
                // Handles to one file share a position, so each thread opens its own.
                let file = open(path)?;
                let group = file.get_row_group(*number)?;
                let mut cells = Cells::<ByteArray>::read(
                    group.get_column_reader(summary)?,
                    group.metadata().num_rows() as usize,
                )?;
                let runs =
                    std::iter::from_fn(|| cells.take()).map(|json| rows::summary_from(json.data(), kinds));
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
}

fn warn_of_differences(shards: &[About], detectors: &Detectors) {
    if let Some((index, other)) =
        shards.iter().enumerate().find(|(_, about)| about.selection != shards[0].selection)
    {
        warn!(
            "shard 0 was exported with {} and shard {index} with {}, so the figures mix selections; \
             export all shards with the same filters, and with dates in place of ages",
            shards[0].selection, other.selection
        );
    }
    if let Some(index) = shards.iter().position(|about| about.store != shards[0].store) {
        warn!("shards 0 and {index} are from different stores, so the figures are those of neither");
    }
    let kinds: BTreeSet<_> = shards.iter().flat_map(|about| &about.kinds).collect();
    for name in kinds.into_iter().filter(|name| detectors.kind_named(name).is_none()) {
        warn!("the tables were exported with a rule named {name}, which is left out; give the same --config");
    }
}
