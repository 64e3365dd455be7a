//! Which runs a shard owns, and which groups of traces it must read to find them.
//!
//! A run's shard follows from its own trace ids alone. Shards take their snapshots at different
//! moments, and a group may meanwhile gain a trace that only shares a short hash with it.

use anyhow::Result;
use foldhash::HashSet;

use super::Shard;
use crate::analysis::Summary;
use crate::analysis::findings::time;
use crate::query::Filter;
use crate::query::resolve::Resolver;
use crate::store::{SourceStats, TraceKey, slice_of};

pub struct Share<'a> {
    shard: Shard,
    filter: &'a Filter,
    groups: HashSet<TraceKey>,
}

impl<'a> Share<'a> {
    pub fn of(resolver: &Resolver, shard: Shard, filter: &'a Filter) -> Result<Self> {
        let keys = resolver.sources().flat_map(|(_, index)| &index.keys);
        let touched: HashSet<_> =
            keys.filter(|key| shard.holds(**key)).map(|key| resolver.group_of(*key)).collect();
        // A run starts when one of its records does, so only a source of that time can vouch for it.
        let mut groups = HashSet::default();
        for (source, index) in resolver.sources() {
            if overlaps(filter, source.stats()?) {
                let its_groups = index.keys.iter().map(|key| resolver.group_of(*key));
                groups.extend(its_groups.filter(|group| touched.contains(group)));
            }
        }
        Ok(Self { shard, filter, groups })
    }

    pub fn needs(&self, group: TraceKey) -> bool {
        self.groups.contains(&group)
    }

    /// The low bits pick one of the run's keys, and the high bits its shard. Picking the least key
    /// would crowd runs of several traces into the first shards.
    pub fn owns(&self, run: &Summary) -> bool {
        let key = run.totals.trace_ids.iter().map(|id| id.key()).min_by_key(|key| key.reverse_bits());
        key.is_some_and(|key| self.shard.holds(key)) && self.filter.keeps(run)
    }
}

impl Shard {
    fn holds(self, key: TraceKey) -> bool {
        slice_of(key, self.count.into()) == u64::from(self.index)
    }
}

fn overlaps(filter: &Filter, outline: &SourceStats) -> bool {
    filter.since.is_none_or(|since| time(outline.last_start_ns) >= since)
        && filter.until.is_none_or(|until| time(outline.first_start_ns) < until)
}
