//! The stored runs as metric families, with a histogram that never falls.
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
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::{Filter, Query};
use crate::analysis::day::{Figures, tally};
use crate::analysis::metrics::{self, Family, FamilyKind, Series};
use crate::store;

const COUNTERS_FILE: &str = "histograms.json";

pub struct Metrics {
    pub families: Vec<Family>,
    /// When the oldest run started; `None` without runs.
    pub since_ns: Option<u64>,
}

/// One series: its sum, and then its cumulative buckets.
#[derive(Default, Serialize, Deserialize)]
struct Counters {
    worked_out: Vec<f64>,
    given_out: Vec<f64>,
}

impl Query {
    pub fn metrics(&self, filter: &Filter) -> Result<Metrics> {
        // The daily summaries are cheap and outlive pruning, but cannot be cut at a time of day.
        if filter.since.or(filter.until).is_some() {
            return Ok(Metrics::of(&tally(&self.runs(filter)?, &self.detectors)));
        }
        // Taken before the reading, so that an older reading never follows a newer one.
        let home = self.stored().ok().and_then(|stored| {
            let folder = stored.counters.as_deref()?;
            let lock =
                store::create_private_dir(folder).and_then(|()| store::lock(&folder.join("lock"))).ok()?;
            Some((folder, lock))
        });
        let mut figures: Vec<Figures> = self.days()?.into_iter().flat_map(|day| day.versions).collect();
        figures.retain(|it| filter.names(it));
        let mut metrics = Metrics::of(&figures);
        if let Some((folder, _lock)) = home {
            let kept = keep_rising(&mut metrics.families, filter, &folder.join(COUNTERS_FILE));
            kept.unwrap_or_else(|error| debug!("cannot save the histogram's counts: {error:#}"));
        }
        Ok(metrics)
    }
}

impl Metrics {
    fn of(figures: &[Figures]) -> Self {
        Self {
            families: metrics::families(figures),
            since_ns: figures.iter().map(|it| it.first_start_ns).min(),
        }
    }
}

fn keep_rising(families: &mut [Family], filter: &Filter, file: &Path) -> Result<()> {
    let saved = fs::read(file).unwrap_or_default();
    let mut earlier: BTreeMap<String, Counters> = serde_json::from_slice(&saved).unwrap_or_default();
    let is_whole = *filter == Filter::default();
    let mut kept = BTreeMap::new();
    for family in families.iter_mut().filter(|family| family.kind == FamilyKind::Histogram) {
        // Under a filter, the series of all other versions sums different ones.
        for series in family.series.iter_mut().filter(|series| is_whole || !series.is_of_other_versions()) {
            let key = serde_json::to_string(&(family.name, &series.labels))?;
            let counters = earlier.remove(&key).unwrap_or_default().rise_to(series);
            counters.give_out(series);
            kept.insert(key, counters);
        }
    }
    if !is_whole {
        kept.append(&mut earlier);
    }
    let json = serde_json::to_vec(&kept)?;
    if json != saved {
        store::write_private(file, &json)?;
    }
    Ok(())
}

impl Counters {
    fn rise_to(self, series: &Series) -> Self {
        let cumulative = series.buckets.iter().scan(0, |runs, (_, more)| {
            *runs += more;
            Some(*runs as f64)
        });
        let worked_out: Vec<f64> = [series.value].into_iter().chain(cumulative).collect();
        let mut given_out = worked_out.clone();
        for (given, (worked_before, given_before)) in
            given_out.iter_mut().zip(self.worked_out.iter().zip(&self.given_out))
        {
            *given = (*given + (given_before - worked_before)).max(*given_before);
        }
        // A wider bucket holds all that a narrower one does.
        for at in 2..given_out.len() {
            given_out[at] = given_out[at].max(given_out[at - 1]);
        }
        Self { worked_out, given_out }
    }

    fn give_out(&self, series: &mut Series) {
        series.value = self.given_out[0];
        let mut narrower = 0;
        for ((_, own), cumulative) in series.buckets.iter_mut().zip(&self.given_out[1..]) {
            *own = *cumulative as u64 - narrower;
            narrower = *cumulative as u64;
        }
    }
}
