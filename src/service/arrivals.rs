//! Whether anything has come into the store, whatever it makes of it.

use std::collections::BTreeSet;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::answers::search_box::Arrivals;
use super::front::Service;
use crate::run::Run;
use crate::store::{Projection, Record};

/// Enough to tell a web server's traces from an agent's.
const SAMPLED_TRACES: usize = 20;
const MOST_NAMES: usize = 5;

impl Service {
    /// A hash that changes whenever a span or a score is added or removed, and sometimes when none is. It reads only
    /// lists of files.
    pub fn stamp(&self) -> Result<String> {
        let spans = &self.tables()?.of_store()?.spans;
        let mut hash = Sha256::new_with_prefix(spans.store.scores_stamp()?);
        for source in spans
            .with_snapshot(|snapshot| Ok(Vec::from_iter(snapshot.sources.iter().map(|it| it.id.clone()))))?
        {
            hash.update(source);
        }
        Ok(hex::encode(&hash.finalize()[..8]))
    }

    pub fn arrivals(&self) -> Result<Arrivals> {
        let tables = self.tables()?;
        let spans = &tables.of_store()?.spans;
        let names_in = |_: Option<Run>, records: &[Record]| {
            let names = records.iter().map(|record| {
                let span_name = record.excerpt(&tables.normaliser).and_then(|excerpt| excerpt.span_name);
                (record.facts.labels.service.as_ref().map(ToString::to_string), span_name)
            });
            Some(Vec::from_iter(names))
        };
        spans.with_snapshot(|snapshot| {
            let resolver = spans.resolver(snapshot)?;
            let groups = resolver.some_groups(SAMPLED_TRACES);
            let sample =
                resolver.collect(|group| groups.contains(&group), Projection::FactsAndOtlp, names_in)?;
            let (services, span_names): (BTreeSet<_>, BTreeSet<_>) = sample.into_iter().flatten().unzip();
            Ok(Arrivals {
                records: snapshot.sources.iter().map(|source| Ok(source.stats()?.rows)).sum::<Result<_>>()?,
                services: services.into_iter().flatten().take(MOST_NAMES).collect(),
                span_names: span_names.into_iter().flatten().take(MOST_NAMES).collect(),
            })
        })
    }
}
