//! What needs another clock or a smaller limit than the binary has.

use chrono::{TimeDelta, Utc};

use super::*;
use crate::ingest::Ingest;
use crate::otlp::{self, Export};
use crate::run::RunState;

/// A store with a fixed key, so that its digests are the same each time.
fn store_in(folder: &tempfile::TempDir) -> Store {
    std::fs::write(folder.path().join(IDENTITY_FILE), format!(r#"{{"format":2,"digest_key":"{:032}"}}"#, 7))
        .unwrap();
    Store::open_or_create(folder.path().to_str().unwrap()).unwrap()
}

fn exports(file: &str) -> Vec<Export> {
    let mut exports = Vec::new();
    let file = otlp::file::File::open(std::fs::File::open(file).unwrap()).unwrap();
    file.split(|part| {
        exports.push(part.decode().unwrap());
        true
    })
    .unwrap();
    exports
}

fn keep_spans(export: &mut Export, keep: impl Fn(&otlp::Span) -> bool) {
    export
        .spans
        .iter_mut()
        .flat_map(|sent| &mut sent.scope_spans)
        .for_each(|scope| scope.spans.retain(&keep));
}

/// Sends the sample's spans that pass the test, as one segment.
fn collect(store: &Store, keep: impl Fn(&otlp::Span) -> bool) {
    let ingest = Ingest::live(store, &Config::default(), u64::MAX).unwrap();
    for mut export in exports("sample-traces/v2.jsonl") {
        keep_spans(&mut export, &keep);
        ingest.accept(export).unwrap();
    }
    ingest.close().unwrap();
}

fn stored(store: &Store) -> Stored {
    Stored::new(store.clone(), &Config::default(), &Detectors::new(&Config::default()).unwrap()).unwrap()
}

#[test]
fn a_cached_run_is_open_for_ten_minutes_and_then_partial() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(&folder);
    collect(&store, |span| !span.parent_span_id.is_empty());
    let open_runs = |clock| {
        let mut stored = stored(&store);
        stored.clock = clock;
        let runs = stored.runs(&Filter::default()).unwrap();
        (runs.iter().filter(|run| matches!(run.totals.state, RunState::Open { .. })).count(), runs.len())
    };
    let (open, all) = open_runs(|| Utc::now() + TimeDelta::minutes(8));
    assert!(open > 0 && open == all);
    assert_eq!(open_runs(|| Utc::now() + TimeDelta::minutes(11)), (0, all));
}

#[test]
fn scattered_runs_come_out_the_same_in_many_passes() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(&folder);
    // Half of the traces lie in one segment, and the others in three.
    for part in 0..3 {
        collect(
            &store,
            |span| if span.trace_id[0] % 2 == 0 { part == 0 } else { span.span_id[0] % 3 == part },
        );
    }
    let runs = |max_waiting_rows| {
        let mut stored = stored(&store);
        (stored.max_waiting_rows, stored.cache) = (max_waiting_rows, None);
        let runs = stored.runs(&Filter::default());
        serde_json::to_value(runs.unwrap()).unwrap()
    };
    assert_eq!(runs(u64::MAX).as_array().unwrap().len(), 41);
    assert_eq!(runs(10), runs(u64::MAX));
}
