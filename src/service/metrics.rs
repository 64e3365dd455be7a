//! The stored runs as metric families.

use anyhow::Result;
use tracing::debug;

use super::answers::metrics::MetricList;
use super::front::Service;
use super::histograms::HistogramMemory;
use crate::analysis::day::{Figures, tally};
use crate::analysis::metrics::families;
use crate::query::Filter;

impl Service {
    pub fn metrics(&self, filter: &Filter) -> Result<MetricList> {
        // The daily figures are cheap and outlive pruning, but cannot be cut at a time of day.
        if filter.since.is_some() || filter.until.is_some() {
            return Ok(metric_list(&tally(&self.read_runs(filter)?, self.detectors())));
        }
        let query = self.query()?;
        // Locked before the figures are read, so that older figures never follow newer ones.
        let memory = query.counters_folder().and_then(HistogramMemory::lock);
        let mut figures: Vec<Figures> = query.days()?.into_iter().flat_map(|day| day.versions).collect();
        figures.retain(|figures| filter.names(figures));
        let mut list = metric_list(&figures);
        if let Some(memory) = memory {
            let is_filtered = *filter != Filter::default();
            if let Err(error) = memory.keep_from_falling(&mut list.metrics, is_filtered) {
                debug!("cannot save the histogram's counts: {error:#}");
            }
        }
        Ok(list)
    }
}

fn metric_list(figures: &[Figures]) -> MetricList {
    MetricList {
        metrics: families(figures),
        oldest_run_ns: figures.iter().map(|figures| figures.first_start_ns).min(),
    }
}
