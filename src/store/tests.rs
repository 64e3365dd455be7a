//! Which sources a segment says it was made from, and that long bodies come back as they went in.

use std::path::Path;

use rand::{RngCore, SeedableRng};

use super::*;
use crate::config::Config;
use crate::otlp::{InstrumentationScope, Resource, Span};

fn new_store(folder: &Path) -> Store {
    Store::open_or_create(folder.to_str().unwrap()).unwrap()
}

fn snapshot(store: &Store) -> Snapshot {
    store.snapshot(&StampedNormaliser::new(store, &Config::default())).unwrap()
}

/// Leaves a log file with one span in each of these traces.
fn write_log(store: &Store, traces: &[u8]) {
    write_spans(store, traces.iter().map(|trace| (*trace, 1, &[][..])));
}

/// Each span is its trace, its id and its body.
fn write_spans<'a>(store: &Store, spans: impl Iterator<Item = (u8, u64, &'a [u8])>) {
    let normaliser = StampedNormaliser::new(store, &Config::default());
    let resource = Resource::default();
    let scope = InstrumentationScope::default();
    let mut batch = BatchEncoder::new(&normaliser, None, 0);
    batch.start_origin(EncodedOtlp::origin(&resource, &scope));
    for (trace, span, body) in spans {
        let record = Record {
            trace_id: TraceId([trace; 16]),
            span_id: SpanId(span),
            parent_id: None,
            start_ns: 1,
            end_ns: 2,
            received_s: None,
            digest: 0,
            is_log: false,
            content_dropped: false,
            facts: normaliser.normaliser.sender(&resource, &scope).span(&Span::default()),
            otlp: None,
            cut_from: None,
        };
        batch.add(record, body, None);
    }
    let writer = Writer::open(store, &normaliser, WriteMode::Bulk).unwrap();
    writer.commit(writer.write(batch).unwrap()).unwrap();
}

/// Flushes the log, and merges small segments.
fn flush(store: &Store, config: &Config) {
    let writer = Writer::open(store, &StampedNormaliser::new(store, config), WriteMode::Bulk).unwrap();
    writer.close().unwrap();
}

fn only_source(store: &Store) -> Source {
    let mut sources = snapshot(store).sources;
    assert_eq!(sources.len(), 1);
    sources.remove(0)
}

#[test]
fn a_flushed_segment_names_its_log() {
    let folder = tempfile::tempdir().unwrap();
    let store = new_store(folder.path());
    write_log(&store, &[1]);
    let log = only_source(&store);
    assert!(log.is_log() && log.made_from.is_empty());

    flush(&store, &Config::default());
    assert_eq!(only_source(&store).made_from, [log.id]);
}

#[test]
fn a_merged_segment_names_its_inputs() {
    let folder = tempfile::tempdir().unwrap();
    let store = new_store(folder.path());
    for trace in 1..=3 {
        write_log(&store, &[trace]);
        flush(&store, &Config::default());
    }
    let first_three = snapshot(&store).sources;
    assert_eq!(first_three.len(), 3);

    write_log(&store, &[4]);
    flush(&store, &Config::default());
    let merged = only_source(&store);
    assert_eq!(merged.made_from.len(), 4);
    assert!(first_three.iter().all(|input| merged.made_from.contains(&input.id)));
}

#[test]
fn a_segment_whose_facts_were_derived_again_names_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = new_store(folder.path());
    write_log(&store, &[1]);
    let mapping: Config = toml::from_str("[attributes]\ntask_id = \"ticket\"").unwrap();
    flush(&store, &mapping);
    assert!(only_source(&store).made_from.is_empty());
}

#[test]
fn the_segment_of_a_damaged_log_names_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = new_store(folder.path());
    write_log(&store, &[1]);
    let writer = only_source(&store).writer;
    let path = log::LogFolder::new(&store.logs_folder(), &writer).file(1);
    let mut content = std::fs::read(&path).unwrap();
    content.extend(b"not a frame");
    std::fs::write(&path, content).unwrap();

    flush(&store, &Config::default());
    assert!(only_source(&store).made_from.is_empty());
}

#[test]
fn a_pruned_segment_names_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = new_store(folder.path());
    write_log(&store, &[1, 2]);
    flush(&store, &Config::default());

    let normaliser = StampedNormaliser::new(&store, &Config::default());
    let doomed = [TraceId([1; 16]).key()].into_iter().collect();
    store
        .delete_traces(&normaliser, &snapshot(&store), &doomed, |_, _| Vec::new(), &store.space_for_prune())
        .unwrap();
    let rest = only_source(&store);
    assert_eq!(rest.stats().unwrap().rows, 1);
    assert!(rest.made_from.is_empty());
}

#[test]
fn long_bodies_come_back_byte_for_byte_from_logs_and_merged_segments() {
    let folder = tempfile::tempdir().unwrap();
    let store = new_store(folder.path());
    let mut history = vec![0; 2_400_000];
    rand_chacha::ChaCha8Rng::seed_from_u64(1).fill_bytes(&mut history);
    // The two traces have different histories, which grow with each span.
    let body = |trace: u8, span: u64| &history[usize::from(trace) * 1_200_000..][..span as usize * 100_000];
    let assert_whole = |spans: u64| {
        let mut found = 0;
        for source in snapshot(&store).sources {
            let check = |_, records: &[Record]| {
                for record in records {
                    assert!(record.encoded_body().unwrap() == body(record.trace_id.0[0], record.span_id.0));
                    found += 1;
                }
            };
            source.scan(|_| true, Projection::FactsAndOtlp, check).unwrap();
        }
        assert_eq!(found, 2 * spans);
    };
    for span in 1..=12 {
        write_spans(&store, [0, 1].into_iter().map(|trace| (trace, span, body(trace, span))));
        assert_whole(span);
        flush(&store, &Config::default());
        assert_whole(span);
        let on_disk: u64 = snapshot(&store).sources.iter().map(|it| it.segment().unwrap().bytes).sum();
        let distinct = 2 * span * 100_000;
        assert!(on_disk < distinct * 9 / 4, "{on_disk} bytes after {span} spans");
    }
}
