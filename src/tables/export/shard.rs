//! One of the equal shares into which a cluster job cuts an export.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use crate::store::{TraceKey, slice_of};

/// Shard `index` of `count`, from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    pub count: u32,
    pub index: u32,
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let (index, count) = numbers.context("give a shard as I/N, such as 0/8")?;
        ensure!(count > 0, "N must be 1 or more");
        ensure!(index < count, "I counts from 0, so the last of {count} shards is {}/{count}", count - 1);
        Ok(Self { count, index })
    }
}

impl Shard {
    pub fn holds(self, key: TraceKey) -> bool {
        slice_of(key, self.count.into()) == u64::from(self.index)
    }

    pub fn file_name(self) -> String {
        format!("part-{:05}-of-{:05}.parquet", self.index, self.count)
    }

    /// The shards that a table's folder holds, in order.
    pub fn all_in(table: &Path) -> Vec<Self> {
        let shard = |name: &str| {
            name.strip_prefix("part-")?.strip_suffix(".parquet")?.replace("-of-", "/").parse().ok()
        };
        let files = std::fs::read_dir(table).into_iter().flatten().flatten();
        let mut shards: Vec<Self> = files.filter_map(|file| shard(file.file_name().to_str()?)).collect();
        shards.sort();
        shards
    }
}
