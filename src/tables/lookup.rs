//! One run in full, or the words of a few, found through the segments' indexes.

use anyhow::{Context, Result, bail};
use foldhash::{HashMap, HashSet};
use polars::prelude::IntoLazy;

use super::cache::StoreTables;
use super::matching::SHORTEST_ID;
use super::schema::run_id;
use super::summary::Summary;
use super::wanted::Wanted;
use crate::detect::Hit;
use crate::prices::Pricing;
use crate::query::Filter;
use crate::run::{Run, RunText, contents};
use crate::store::{Projection, Record, Snapshot, TraceId, run_id_hash};

pub struct StoredRun {
    pub run: Run,
    pub hits: Vec<Hit>,
    /// Its spans and log records, whole, with any repeats.
    pub records: Vec<Record>,
}

/// The text that was given fits several runs.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AmbiguousId(String);

pub fn find_run(tables: &StoreTables, id: &str) -> Result<Option<StoredRun>> {
    tables.spans.pricing.prepare();
    let by_whole_id = |id: &str| tables.spans.with_snapshot(|snapshot| resolve_run(tables, snapshot, id));
    let found = by_whole_id(id)?;
    if found.is_some() || id.len() < SHORTEST_ID {
        return Ok(found);
    }
    let runs = tables.select(&Filter::default())?.load(&Wanted::only_facts(&["run_name", "trace_id"]))?.runs;
    let ids = runs.lazy().select([run_id()]).collect()?;
    let ids = ids.column("run_id")?.str()?.iter().flatten();
    match ids.filter(|whole| whole.starts_with(id)).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [only] => {
            by_whole_id(only)?.with_context(|| format!("the content of run {only} is damaged")).map(Some)
        }
        ref all @ [first, second, ..] => {
            let runs = all.len();
            bail!(AmbiguousId(format!(
                "{runs} runs start with {id}, such as {first} and {second}; give more of the id"
            )))
        }
    }
}

/// A run that has the id as its `harness.run.id` goes before one that has it as a trace id.
fn resolve_run(tables: &StoreTables, snapshot: &Snapshot, id: &str) -> Result<Option<StoredRun>> {
    let resolver = tables.spans.resolver(snapshot)?;
    let trace_id = TraceId::from_hex(id);
    let id_hash = run_id_hash(id);
    let links = resolver.sources().flat_map(|(_, index)| index.run_ids());
    let named_keys = links.filter(|(hash, _)| *hash == id_hash).map(|(_, key)| key);
    let mut groups = resolver.groups_of(&trace_id);
    groups.extend(named_keys.map(|key| resolver.group_of(key)));

    let is_named = |run: &Run| run.totals.run_name.as_deref() == Some(id);
    let found = resolver.collect(
        |group| groups.contains(&group),
        Projection::FactsAndOtlp,
        |run, records| {
            let run = run?;
            let has_trace = trace_id.is_some_and(|id| {
                records.iter().any(|record| record.trace_id == id)
                    || run.totals.sent_trace_ids().contains(&id)
            });
            (is_named(&run) || has_trace).then(|| (run, records.to_vec()))
        },
    )?;
    tables.spans.warn_of(snapshot.damage().keys());
    let mut ids: Vec<String> = found.iter().map(|(run, _)| run.totals.run_id()).collect();
    ids.sort_unstable();
    if let [first, second, ..] = &ids[..]
        && !ids.iter().any(|own| own == id)
    {
        bail!(AmbiguousId(format!(
            "the trace {id} holds {} runs, such as {first} and {second}; give one of those",
            ids.len()
        )));
    }
    let Some((run, records)) = found.into_iter().max_by_key(|(run, _)| is_named(run)) else {
        return Ok(None);
    };

    let summary = Summary::of(run.clone(), &tables.detectors);
    // Building the tables would read the whole store, where a sample reads a slice of it.
    let needs_other_runs = summary.may_follow_up(&tables.detectors) || summary.totals.task_id.is_some();
    let context = if tables.has_saved_tables() || needs_other_runs {
        tables.context()?
    } else {
        tables.context_from_spans(&resolver, &[run.totals.agent.clone()].into())?
    };
    let Summary { totals, hits, .. } = context.apply_to_runs(&[summary], &tables.detectors)?.swap_remove(0);
    Ok(Some(StoredRun { run: Run { totals, ..run }, hits, records }))
}

/// What `convert` makes of each run that has one of these as its `harness.run.id`, with the run's summary. It takes one
/// pass, however many they are.
pub fn map_named_runs<T: Send>(
    tables: &StoreTables,
    names: &HashSet<&str>,
    convert: impl Fn(&Run, &[Record]) -> T + Sync,
) -> Result<Vec<(Summary, T)>> {
    tables.spans.pricing.prepare();
    let hashes: HashSet<_> = names.iter().map(|name| run_id_hash(name)).collect();
    let found = tables.spans.with_snapshot(|snapshot| {
        let resolver = tables.spans.resolver(snapshot)?;
        let links = resolver.sources().flat_map(|(_, index)| index.run_ids());
        let named = links.filter(|(hash, _)| hashes.contains(hash));
        let groups: HashSet<_> = named.map(|(_, key)| resolver.group_of(key)).collect();
        let read = |run: Option<Run>, records: &[Record]| {
            let run =
                run.filter(|run| run.totals.run_name.as_deref().is_some_and(|name| names.contains(name)))?;
            let converted = convert(&run, records);
            Some((Summary::of(run, &tables.detectors), converted))
        };
        resolver.collect(|group| groups.contains(&group), Projection::FactsAndOtlp, read)
    })?;
    let (summaries, converted): (Vec<Summary>, Vec<T>) = found.into_iter().unzip();
    let summaries = tables.context()?.apply_to_runs(&summaries, &tables.detectors)?;
    Ok(summaries.into_iter().zip(converted).collect())
}

/// The words of the runs that have these traces, in their order. A run whose content is damaged has none.
pub fn find_texts(tables: &StoreTables, trace_ids: &[TraceId]) -> Result<Vec<RunText>> {
    let positions: HashMap<TraceId, usize> = trace_ids.iter().copied().zip(0..).collect();
    let found = tables.spans.with_snapshot(|snapshot| {
        let resolver = tables.spans.resolver(snapshot)?.with_pricing(Pricing::none());
        let groups = resolver.groups_of(trace_ids);
        let words_of = |run: Option<Run>, records: &[Record]| {
            let run = run?;
            let position = run.totals.trace_ids.iter().find_map(|id| positions.get(id))?;
            let RunText { input, answer, error, fault_messages, .. } =
                contents(&run, records, &tables.spans.normaliser.normaliser);
            Some((*position, RunText { input, answer, error, fault_messages, ..RunText::default() }))
        };
        resolver.collect(|group| groups.contains(&group), Projection::FactsAndOtlp, words_of)
    })?;
    let mut texts = vec![RunText::default(); trace_ids.len()];
    for (position, text) in found {
        texts[position] = text;
    }
    Ok(texts)
}
