//! Sorting resolved runs into parts by their day, from many threads and in bounded memory.

use std::collections::BTreeMap;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::part::{MAX_PART_RUNS, Part, PartRow};
use crate::detect::Detectors;

/// With more runs than this waiting over all days, the fullest day becomes a part although it is not full.
const MAX_WAITING_RUNS: usize = MAX_PART_RUNS * 3 / 2;

pub struct PartBuilder<'a> {
    detectors: &'a Detectors,
    waiting: Mutex<BTreeMap<u64, Vec<PartRow>>>,
    parts: Mutex<Vec<Part>>,
}

impl<'a> PartBuilder<'a> {
    pub fn new(detectors: &'a Detectors) -> Self {
        Self { detectors, waiting: Mutex::default(), parts: Mutex::default() }
    }

    pub fn add(&self, rows: impl IntoIterator<Item = PartRow>) -> Result<()> {
        let mut ready = Vec::new();
        let mut waiting = self.waiting.lock();
        for row in rows {
            let of_day = waiting.entry(row.summary.day()).or_default();
            of_day.push(row);
            if of_day.len() >= MAX_PART_RUNS {
                ready.push(std::mem::take(of_day));
            }
        }
        if waiting.values().map(Vec::len).sum::<usize>() > MAX_WAITING_RUNS {
            ready.extend(waiting.values_mut().max_by_key(|rows| rows.len()).map(std::mem::take));
        }
        drop(waiting);

        for rows in ready {
            let part = Part::of(rows, self.detectors)?;
            self.parts.lock().push(part);
        }
        Ok(())
    }

    /// By day, the runs that are in no part yet.
    pub fn waiting_runs(&self) -> BTreeMap<u64, usize> {
        self.waiting.lock().iter().map(|(day, rows)| (*day, rows.len())).collect()
    }

    pub fn finish(self) -> Result<Vec<Part>> {
        let days = self.waiting.into_inner().into_par_iter().filter(|(_, rows)| !rows.is_empty());
        let mut parts: Vec<Part> =
            days.map(|(_, rows)| Part::of(rows, self.detectors)).collect::<Result<_>>()?;
        parts.append(&mut self.parts.into_inner());
        Ok(parts)
    }
}
