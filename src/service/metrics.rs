//! The stored runs as metric families.

use anyhow::Result;
use tracing::debug;

use super::answers::metrics::MetricList;
use super::front::Service;
use super::histograms::HistogramMemory;
use crate::analysis::metrics::families;
use crate::query::Filter;
use crate::tables::rollup::{Rollup, RunCounts};

impl Service {
    pub fn metrics(&self, filter: &Filter) -> Result<MetricList> {
        if filter.query.is_some() {
            let (rollup, notes) = self.rollup_of_query(filter, &[])?;
            return Ok(MetricList { notes, ..self.metric_list(&rollup)? });
        }
        // Pruned runs cannot be cut at a time of day, so a stretch of time counts only the stored ones.
        if !filter.times().is_empty() {
            return self.metric_list(&self.rollup(&filter.times())?.stored_runs().select(filter));
        }
        // Locked before the figures are read, so that older figures never follow newer ones.
        let memory = self.lock_histograms()?;
        let mut list = self.metric_list(&self.rollup(&[])?.with_pruned_runs().select(filter))?;
        if let Some(memory) = memory {
            let is_filtered = *filter != Filter::default();
            if let Err(error) = memory.keep_from_falling(&mut list.metrics, is_filtered) {
                debug!("cannot save the histogram's counts: {error:#}");
            }
        }
        Ok(list)
    }

    /// `None` for exported tables, and for a store that cannot be written.
    fn lock_histograms(&self) -> Result<Option<HistogramMemory>> {
        let Ok(tables) = self.tables()?.of_store() else { return Ok(None) };
        // Another `[attributes]` makes other runs, and so has its own counts.
        let mapping = crc32fast::hash(&serde_json::to_vec(&self.config().attributes)?);
        Ok(HistogramMemory::lock(&tables.spans.store.counters_folder().join(format!("{mapping:08x}"))))
    }

    fn metric_list(&self, rollup: &Rollup) -> Result<MetricList> {
        let all_runs = rollup.runs_by::<(), RunCounts>()?;
        Ok(MetricList {
            metrics: families(rollup, self.detectors().currency.as_deref())?,
            oldest_run_ns: all_runs.get(&()).map(|runs| runs.first_start_ns),
            notes: Vec::new(),
        })
    }
}
