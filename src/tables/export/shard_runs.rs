//! Which runs a shard owns, and which groups of traces it must read to find them.
//!
//! A run's shard follows from its own trace ids, and not from its group. Shards take their snapshots at different
//! moments, and between those a group may gain a trace that only shares a short hash with it.

use anyhow::Result;
use foldhash::HashSet;

use super::shard::Shard;
use crate::query::Filter;
use crate::store::TraceKey;
use crate::tables::resolve::Resolver;
use crate::tables::summary::Summary;

pub struct ShardRuns<'a> {
    shard: Shard,
    filter: &'a Filter,
    /// The keys of the runs that the filter's query selects, if it has one.
    matching: Option<&'a HashSet<TraceKey>>,
    groups: HashSet<TraceKey>,
}

impl<'a> ShardRuns<'a> {
    pub fn of(
        resolver: &Resolver,
        shard: Shard,
        filter: &'a Filter,
        matching: Option<&'a HashSet<TraceKey>>,
    ) -> Result<Self> {
        let keys = resolver.sources().flat_map(|(_, index)| &index.keys);
        let with_key_in_shard: HashSet<_> =
            keys.filter(|key| shard.holds(**key)).map(|key| resolver.group_of(*key)).collect();
        // A run starts when one of its records does, so a selected run has a record in a source of the selected time.
        let mut groups = HashSet::default();
        for (source, index) in resolver.sources() {
            let stats = source.stats()?;
            if filter.overlaps(stats.first_start_ns, stats.last_start_ns) {
                let its_groups = index.keys.iter().map(|key| resolver.group_of(*key));
                groups.extend(its_groups.filter(|group| with_key_in_shard.contains(group)));
            }
        }
        Ok(Self { shard, filter, matching, groups })
    }

    pub fn needs(&self, group: TraceKey) -> bool {
        self.groups.contains(&group)
    }

    /// A key's high bits give its shard. So of a run's several keys one is picked by its low bits: picking the least
    /// key would crowd such runs into the first shards.
    pub fn owns(&self, run: &Summary) -> bool {
        let key = match &run.totals.cut {
            Some(cut) => Some(cut.home),
            None => run.totals.trace_ids.iter().map(|id| id.key()).min_by_key(|key| key.reverse_bits()),
        };
        key.is_some_and(|key| self.shard.holds(key))
            && run.is_selected_by(self.filter)
            && self.matching.is_none_or(|keys| keys.contains(&run.key()))
    }
}
