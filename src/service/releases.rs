//! The versions that began in a period, and how each compares.

use std::cmp::Reverse;

use anyhow::Result;

use super::front::Service;
use super::release_summary::summary;
use crate::analysis::compare::{CompareSettings, columns_to_compare};
use crate::analysis::releases::{NewVersion, Releases, new_versions, release};
use crate::analysis::report::Period;
use crate::analysis::versions::VersionOrder;
use crate::query::{Field, Filter, nanoseconds_of, time_of};
use crate::tables::rollup::{Rollup, RunCounts, VersionKey};

/// Each takes a whole comparison, and a team that deploys every commit has hundreds in a week.
const MAX_RELEASES: usize = 5;

impl Service {
    /// The filter's times are ignored. `all_time` has every run, pruned ones included, and is cut at the period's ends.
    ///
    /// When a version began does not depend on the query. The query chooses the runs that are counted and compared.
    pub fn releases(&self, filter: &Filter, period: Period, all_time: &Rollup) -> Result<Releases> {
        let in_period = Filter { since: Some(period.since), until: Some(period.until), ..filter.clone() };
        let period_ns = nanoseconds_of(period.since)..nanoseconds_of(period.until);
        let order = VersionOrder::of(&all_time.select(&filter.of_any_version().at_any_time()))?;
        let mut new = self.with_selected_runs(new_versions(&order, &period_ns), &in_period, all_time)?;
        if new.is_empty() {
            return Ok(Releases::default());
        }
        let left_out = new.len().saturating_sub(MAX_RELEASES) as u64;
        new.sort_by_key(|version| (Reverse(version.runs), Reverse(version.began_ns)));
        new.truncate(MAX_RELEASES);
        new.sort_by_key(|version| version.began_ns);

        let since_ns: Vec<u64> =
            new.iter().map(|version| version.needs_runs_since_ns(all_time)).collect::<Result<_>>()?;
        let agent = &new[0].key.agent;
        let needed = Filter {
            agent: new.iter().all(|version| version.key.agent == *agent).then(|| agent.to_string()),
            since: since_ns.iter().min().copied().map(time_of),
            ..in_period.of_any_version()
        };
        let tables = self.select(&needed)?.load(&columns_to_compare())?;
        let settings = CompareSettings {
            detectors: self.detectors(),
            margins: self.config().compare,
            by: &Field::VERSION,
            mutes: &self.mutes()?,
            primary_metrics: &[],
        };
        let mut listed = Vec::new();
        for (version, since_ns) in new.iter().zip(since_ns) {
            self.stop_if_cancelled()?;
            let mut release =
                release(version, &tables, since_ns..period_ns.end, (all_time, &order), settings)?;
            release.summary = summary(&release, filter.query.is_some());
            listed.push(release);
        }
        Ok(Releases { listed, left_out })
    }

    /// Counts each version's runs that pass the filter, and drops those that have none.
    fn with_selected_runs(
        &self,
        mut versions: Vec<NewVersion>,
        filter: &Filter,
        all_time: &Rollup,
    ) -> Result<Vec<NewVersion>> {
        if versions.is_empty() {
            return Ok(versions);
        }
        let selected = match filter.query {
            Some(_) => self.select(filter)?.rollup(&filter.times())?,
            None => all_time.select(filter),
        };
        let counts = selected.runs_by::<VersionKey, RunCounts>()?;
        for version in &mut versions {
            version.runs = counts.get(&version.key).map_or(0, |counts| counts.runs);
        }
        versions.retain(|version| version.runs > 0);
        Ok(versions)
    }
}
