//! Keeps a histogram's buckets from ever falling.
//!
//! Figures are worked out anew for every scrape, and a late span can move a run to another bucket. But buckets are
//! counters: Prometheus takes any fall for a restart, and counts all history again. So the store remembers what
//! it last gave out, and adds only the rises.
//!
//! ```text
//! runs of up to 5 s    500   501   500   501
//! given out            500   501   501   502
//! ```

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::analysis::metrics::{Family, FamilyKind, Series};
use crate::store;

const FILE_NAME: &str = "histograms.json";

/// The file of what was last given out, locked until this is dropped.
pub struct HistogramMemory {
    file: PathBuf,
    _lock: File,
}

/// One series at the last scrape.
#[derive(Default, Serialize, Deserialize)]
struct SeriesMemory {
    computed: Counters,
    given_out: Counters,
}

#[derive(Default, Serialize, Deserialize)]
struct Counters {
    sum: f64,
    cumulative_buckets: Vec<u64>,
}

impl HistogramMemory {
    /// `None` if the folder cannot be written, as in a read-only store.
    pub fn lock(folder: &Path) -> Option<Self> {
        store::create_private_dir(folder).ok()?;
        let lock = store::lock(&folder.join("lock")).ok()?;
        Some(Self { file: folder.join(FILE_NAME), _lock: lock })
    }

    /// Raises the histograms in `families` where they have fallen, and remembers them.
    pub fn keep_from_falling(&self, families: &mut [Family], is_filtered: bool) -> Result<()> {
        let saved = fs::read(&self.file).unwrap_or_default();
        let mut earlier: BTreeMap<String, SeriesMemory> = serde_json::from_slice(&saved).unwrap_or_default();
        let mut remembered = BTreeMap::new();
        for family in families.iter_mut().filter(|family| family.kind == FamilyKind::Histogram) {
            for series in &mut family.series {
                // Under a filter, the series "(other)" sums other versions than it does without.
                if is_filtered && series.is_of_other_versions() {
                    continue;
                }
                let key = serde_json::to_string(&(family.name, &series.labels))?;
                let memory = earlier.remove(&key).unwrap_or_default().followed_by(series);
                memory.given_out.write_into(series);
                remembered.insert(key, memory);
            }
        }
        if is_filtered {
            // The series that the filter left out are not gone.
            remembered.append(&mut earlier);
        }
        let json = serde_json::to_vec(&remembered)?;
        if json != saved {
            store::write_private(&self.file, &json)?;
        }
        Ok(())
    }
}

impl SeriesMemory {
    fn followed_by(self, series: &Series) -> Self {
        let computed = Counters::of(series);
        let earlier_falls = self.given_out.sum - self.computed.sum;
        let sum = (computed.sum + earlier_falls).max(self.given_out.sum);

        let mut cumulative_buckets = Vec::new();
        let mut in_narrower_bucket = 0;
        for (bucket, runs) in computed.cumulative_buckets.iter().enumerate() {
            let rise = runs.saturating_sub(self.computed.bucket(bucket));
            // A wider bucket holds all that a narrower one does.
            in_narrower_bucket = in_narrower_bucket.max(self.given_out.bucket(bucket) + rise);
            cumulative_buckets.push(in_narrower_bucket);
        }
        Self { computed, given_out: Counters { sum, cumulative_buckets } }
    }
}

impl Counters {
    fn of(series: &Series) -> Self {
        let mut cumulative_buckets = Vec::new();
        let mut runs_so_far = 0;
        for (_, runs) in &series.buckets {
            runs_so_far += runs;
            cumulative_buckets.push(runs_so_far);
        }
        Self { sum: series.value, cumulative_buckets }
    }

    /// 0 for a series that was never given out.
    fn bucket(&self, position: usize) -> u64 {
        self.cumulative_buckets.get(position).copied().unwrap_or(0)
    }

    fn write_into(&self, series: &mut Series) {
        series.value = self.sum;
        let mut in_narrower_buckets = 0;
        for ((_, own), &cumulative) in series.buckets.iter_mut().zip(&self.cumulative_buckets) {
            *own = cumulative - in_narrower_buckets;
            in_narrower_buckets = cumulative;
        }
    }
}
