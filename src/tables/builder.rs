//! Sorting resolved runs into parts by their day, from many threads and in bounded memory.

use std::collections::BTreeMap;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::part::{MAX_PART_RUNS, Part, PartRow};
use crate::detect::Detectors;

/// With more runs than this waiting over all days, the fullest day becomes a part although it is not full.
const MAX_WAITING_RUNS: usize = MAX_PART_RUNS * 3 / 2;
/// A day may have this many parts more than its runs need. Packing it again costs as much as making them did.
const MAX_SPARE_PARTS: usize = 3;

pub struct PartBuilder<'a> {
    detectors: &'a Detectors,
    max_waiting_runs: usize,
    waiting: Mutex<BTreeMap<u64, Vec<PartRow>>>,
    parts: Mutex<Vec<Part>>,
}

impl<'a> PartBuilder<'a> {
    pub fn new(detectors: &'a Detectors) -> Self {
        Self {
            detectors,
            max_waiting_runs: MAX_WAITING_RUNS,
            waiting: Mutex::default(),
            parts: Mutex::default(),
        }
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
        while waiting.values().map(Vec::len).sum::<usize>() > self.max_waiting_runs {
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
        let detectors = self.detectors;
        let mut parts = self.into_parts()?;
        parts.sort_by_key(|part| part.day);
        let days = parts.par_chunk_by(|a, b| a.day == b.day).map(|of_day| packed(of_day, detectors));
        Ok(days.collect::<Result<Vec<_>>>()?.concat())
    }

    fn into_parts(self) -> Result<Vec<Part>> {
        let days = self.waiting.into_inner().into_par_iter().filter(|(_, rows)| !rows.is_empty());
        let mut parts: Vec<Part> =
            days.map(|(_, rows)| Part::of(rows, self.detectors)).collect::<Result<_>>()?;
        parts.append(&mut self.parts.into_inner());
        Ok(parts)
    }
}

/// Runs that come in no order of time leave a day in many small parts, which would slow every question.
fn packed(of_day: &[Part], detectors: &Detectors) -> Result<Vec<Part>> {
    let runs: usize = of_day.iter().map(|part| part.runs).sum();
    if of_day.len() <= runs.div_ceil(MAX_PART_RUNS) + MAX_SPARE_PARTS {
        return Ok(of_day.to_vec());
    }
    let builder = PartBuilder::new(detectors);
    for part in of_day {
        builder.add(part.rows(None, detectors)?)?;
    }
    builder.into_parts()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::query::DAY_NS;
    use crate::tables::summary::Summary;

    #[test]
    fn runs_of_many_days_in_any_order_wait_in_bounded_memory_and_end_in_few_parts() {
        let detectors = Detectors::new(&Config::default()).unwrap();
        let builder = PartBuilder { max_waiting_runs: 5, ..PartBuilder::new(&detectors) };
        let on_one_of_four_days = |number: u64| {
            let mut summary = Summary::default();
            summary.totals.start_ns = number % 4 * DAY_NS + number;
            PartRow::from(summary)
        };
        for segment in 0..10 {
            builder.add((20 * segment..20 * (segment + 1)).map(on_one_of_four_days)).unwrap();
            assert!(builder.waiting_runs().values().sum::<usize>() <= 5);
        }
        let parts: Vec<_> = builder.finish().unwrap().iter().map(|part| (part.day, part.runs)).collect();
        assert_eq!(parts, [(0, 50), (1, 50), (2, 50), (3, 50)]);
    }
}
