//! One run in full, found through the segments' indexes.

use anyhow::{Context, Result, bail};
use foldhash::HashSet;

use super::cache::{Cache, summary};
use super::sample::Sample;
use super::stored::Stored;
use super::{Detail, Filter, Query};
use crate::store::{Projection, Snapshot, TraceId, run_id_hash};

/// A shorter start of an id would match by chance.
pub const SHORTEST_ID: usize = 4;

/// Several runs' ids start with the given text. It travels inside `anyhow::Error`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AmbiguousRunId(pub String);

impl Query {
    /// By run id, by one of its trace ids, or by an unambiguous start of its id.
    pub fn run(&self, id: &str) -> Result<Option<Detail>> {
        let stored = self.stored()?;
        let find = |id: &str| stored.with_snapshot(|snapshot| stored.find(snapshot, id));
        let found = find(id)?;
        if found.is_some() || id.len() < SHORTEST_ID {
            return Ok(found);
        }
        let ids = self.runs(&Filter::default())?.into_iter().map(|run| run.totals.run_id());
        match ids.filter(|whole| whole.starts_with(id)).collect::<Vec<_>>().as_slice() {
            [] => Ok(None),
            [only] => find(only)?.with_context(|| format!("the content of run {only} is damaged")).map(Some),
            all @ [a, b, ..] => {
                bail!(AmbiguousRunId(format!(
                    "{} runs start with {id}, such as {a} and {b}; give more of the id",
                    all.len()
                )))
            }
        }
    }
}

impl Stored {
    fn find(&self, snapshot: &Snapshot, id: &str) -> Result<Option<Detail>> {
        let resolver = self.resolver(snapshot)?;
        let (trace_id, hash) = (TraceId::from_hex(id), run_id_hash(id));
        let named = resolver.sources().flat_map(|(_, index)| index.run_ids()).filter(|link| link.0 == hash);
        let keys = named.map(|link| link.1).chain(trace_id.map(|id| id.key()));
        let groups: HashSet<_> = keys.map(|key| resolver.group_of(key)).collect();
        let found = resolver.collect(
            |group| groups.contains(&group),
            Projection::FactsAndOtlp,
            |run, records| {
                let run = run?;
                let is_named = run.totals.named.as_deref() == Some(id);
                (is_named || records.iter().any(|record| Some(record.trace_id) == trace_id))
                    .then(|| (is_named, run, records.to_vec()))
            },
        )?;
        self.tell_of(snapshot.damage().keys());
        let Some((_, run, records)) = found.into_iter().max_by_key(|(is_named, ..)| *is_named) else {
            return Ok(None);
        };

        // Filling an empty cache would read the whole store, where a sample reads a slice.
        let norms = match self.cache.as_deref().is_some_and(Cache::exists_in) {
            true => self.with_cache(|cache| Ok(cache.contents.sample.norms()))?,
            false => Sample::take(&resolver, &[run.totals.agent.clone()].into())?.norms(),
        };
        let mut summary = summary(run.clone(), &self.detectors);
        norms.judge(&mut summary, &self.detectors);
        Ok(Some(Detail { run, hits: summary.hits, records }))
    }
}
