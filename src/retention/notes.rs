//! Which of `improve`'s notes go with some runs.
//!
//! An editor sees the runs of a harness's tasks, never the store's. But `init --seed` makes tasks of stored requests,
//! and a finding's subject comes from its runs. So the note of an edit goes if it quotes the request of a deleted run,
//! or if only deleted runs had its finding.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashSet;
use serde_json::Value;

use crate::detect::finding_id;
use crate::query::Filter;
use crate::run::contents;
use crate::store::{ATTEMPT_NOTES, Projection, TraceKey};
use crate::tables::{StoreTables, Summary};
use crate::text::Name;

/// A shorter request, such as "Thanks!", would be found by chance.
const SHORTEST_QUOTE_BYTES: usize = 16;

/// The names of the notes.
pub fn notes_about(tables: &StoreTables, runs: &[Summary]) -> Result<BTreeSet<String>> {
    let mut notes = tables.spans.store.named_notes::<Value>(ATTEMPT_NOTES)?;
    if notes.is_empty() || runs.is_empty() {
        return Ok(BTreeSet::new());
    }
    let keys: HashSet<TraceKey> = runs.iter().map(Summary::key).collect();
    let findings = findings_only_of(tables, runs, &keys)?;
    let requests = requests_of(tables, &keys)?;
    notes.retain(|_, note| {
        note["finding"].as_str().is_some_and(|id| findings.contains(id))
            || requests.iter().any(|request| quotes(note, request))
    });
    Ok(notes.into_keys().collect())
}

fn findings_only_of(
    tables: &StoreTables,
    runs: &[Summary],
    keys: &HashSet<TraceKey>,
) -> Result<HashSet<Name>> {
    let findings_of = |run: &Summary| -> Vec<Name> {
        let id = |kind, subject| finding_id(&tables.detectors.about(kind).name, &run.totals.agent, subject);
        run.hits.iter().map(|hit| id(hit.kind, hit.subject.as_deref())).collect()
    };
    let mut findings: HashSet<Name> = runs.iter().flat_map(findings_of).collect();
    for of_day in tables.select(&Filter::default())?.summaries_by_day() {
        for id in of_day?.iter().filter(|run| !keys.contains(&run.key())).flat_map(findings_of) {
            findings.remove(&id);
        }
    }
    Ok(findings)
}

fn requests_of(tables: &StoreTables, keys: &HashSet<TraceKey>) -> Result<Vec<String>> {
    tables.spans.with_snapshot(|snapshot| {
        let resolver = tables.spans.resolver(snapshot)?;
        let groups = resolver.groups_of_runs(keys);
        resolver.collect(
            |group| groups.contains(&group),
            Projection::FactsAndOtlp,
            |run, records| {
                let run = run.filter(|run| keys.contains(&run.totals.key()))?;
                let request = contents(&run, records, &tables.spans.normaliser.normaliser).input?;
                Some(request.trim().to_owned()).filter(|request| request.len() >= SHORTEST_QUOTE_BYTES)
            },
        )
    })
}

fn quotes(note: &Value, text: &str) -> bool {
    match note {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| quotes(item, text)),
        Value::Object(fields) => fields.values().any(|field| quotes(field, text)),
        _ => false,
    }
}
