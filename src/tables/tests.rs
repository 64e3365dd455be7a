//! What needs another clock or a smaller limit than the binary has, and what no answer shows whole.

use chrono::{TimeDelta, Utc};

use super::part::{Part, PartRow};
use super::sample::Sample;
use super::*;
use crate::config::Config;
use crate::detect::Detectors;
use crate::ingest::Ingest;
use crate::ingest::samples::{exports_in, store_in};
use crate::otlp::{self, Export};
use crate::query::Filter;
use crate::run::{Run, RunState};
use crate::store::{Projection, Record, Store, TraceId};

fn keep_spans(export: &mut Export, keep: impl Fn(&otlp::Span) -> bool) {
    export
        .spans
        .iter_mut()
        .flat_map(|sent| &mut sent.scope_spans)
        .for_each(|scope| scope.spans.retain(&keep));
}

/// Sends those of a sample's spans that pass the test, as one segment.
fn collect(store: &Store, version: &str, keep: impl Fn(&otlp::Span) -> bool) {
    let ingest = Ingest::live(store, &Config::default(), u64::MAX).unwrap();
    for mut export in exports_in(&format!("sample-traces/{version}.jsonl")) {
        keep_spans(&mut export, &keep);
        ingest.accept(export).unwrap();
    }
    ingest.close().unwrap();
}

fn tables_of(store: &Store) -> StoreTables {
    let config = Config::default();
    StoreTables::new(store.clone(), &config, &Detectors::new(&config).unwrap()).unwrap()
}

fn all_runs(tables: &StoreTables) -> Vec<Summary> {
    tables.select(&Filter::default()).unwrap().summaries().unwrap()
}

#[test]
fn a_cached_run_is_open_for_ten_minutes_and_then_partial() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(folder.path());
    collect(&store, "v2", |span| !span.parent_span_id.is_empty());
    let open_runs = |clock| {
        let mut tables = tables_of(&store);
        tables.spans.clock = clock;
        let runs = all_runs(&tables);
        (runs.iter().filter(|run| matches!(run.totals.state, RunState::Open { .. })).count(), runs.len())
    };
    let (open, all) = open_runs(|| Utc::now() + TimeDelta::minutes(8));
    assert!(open > 0 && open == all);
    assert_eq!(open_runs(|| Utc::now() + TimeDelta::minutes(11)), (0, all));
}

#[test]
fn scattered_runs_come_out_the_same_in_many_passes() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(folder.path());
    // Half of the traces lie in one segment, and the others in three.
    for part in 0..3 {
        collect(&store, "v2", |span| {
            if span.trace_id[0] % 2 == 0 { part == 0 } else { span.span_id[0] % 3 == part }
        });
    }
    let runs = |max_waiting_rows| {
        let mut tables = tables_of(&store);
        tables.stop_using_cache();
        tables.spans.max_waiting_rows = max_waiting_rows;
        all_runs(&tables)
    };
    assert_eq!(runs(u64::MAX).len(), 58);
    assert_eq!(runs(10), runs(u64::MAX));
}

#[test]
fn one_process_reads_each_index_once() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(folder.path());
    collect(&store, "v1", |_| true);
    let tables = tables_of(&store);
    let first_runs = all_runs(&tables).len();
    for entry in ignore::WalkBuilder::new(folder.path().join("writers")).build().flatten() {
        if entry.path().extension().is_some_and(|extension| extension == "parquet") {
            // The size and the time stay, so only reading it would show the change.
            let before = entry.metadata().unwrap();
            let file = std::fs::File::create(entry.path()).unwrap();
            file.set_len(before.len()).unwrap();
            file.set_modified(before.modified().unwrap()).unwrap();
        }
    }
    collect(&store, "v2", |_| true);
    assert_eq!((all_runs(&tables).len(), tables.known_damage()), (first_runs + 58, Vec::new()));
}

#[test]
fn a_run_comes_out_of_its_part_as_it_went_in() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(folder.path());
    collect(&store, "v1", |span| span.span_id[0] % 16 != 0);
    let tables = tables_of(&store);
    let snapshot = tables.spans.snapshot().unwrap();
    let summary = |run: Option<Run>, _: &[Record]| Some(Summary::of(run?, &tables.detectors));
    let resolver = tables.spans.resolver(&snapshot).unwrap();
    let runs = resolver.collect(|_| true, Projection::Facts, summary).unwrap();
    assert!(runs.iter().any(|run| run.hits.iter().any(|hit| hit.steps.len() > 1)));

    for run in runs {
        let mut row = PartRow::from(run.clone());
        row.fingerprint = 7;
        let part = Part::of(vec![row], &tables.detectors).unwrap();
        let row = part.rows(None, &tables.detectors).unwrap().remove(0);
        assert_eq!((*row.summary, row.fingerprint), (run, 7));
    }
}

/// This fails if a detector that uses norms reads a field which `NORM_COLUMNS` lacks.
#[test]
fn norms_give_the_tables_the_same_hits_as_they_give_each_run() {
    let detectors = Detectors::new(&Config::default()).unwrap();
    let run = |number: u8| {
        let mut run = Summary::default();
        run.totals.trace_ids.push(TraceId([number; 16]));
        run.totals.start_ns = number.into();
        run.totals.duration_ms = Some(number.into());
        run.totals.llm_calls = Some(2);
        run.totals.cost = Some(number.into());
        run.totals.passed = (number > 17).then_some(number == 19);
        run.totals.needs_no_tool = number == 7;
        run.totals.tool_calls = Some(u32::from(number != 3 && number != 7));
        run.totals.input_tokens = Some(90_000);
        run.totals.output_tokens = Some(number.into());
        run.totals.peak_input_tokens = Some(if number == 4 { 80_000 } else { 2_000 });
        run.totals.telemetry.has_text_error = number == 5;
        run.totals.telemetry.shows_content = Some(number != 6);
        run.eligible.insert(detectors.kind_named("tool-error").unwrap());
        run
    };
    let runs: Vec<Summary> = (0..20).map(run).collect();
    let norms =
        Sample::of_part(runs_without_kinds(&Vec::from_iter(&runs)).unwrap(), 0).unwrap().norms().unwrap();
    // Repeated, since the norms are applied in batches.
    let runs: Vec<Summary> = runs.into_iter().cycle().take(1_100).collect();
    let mut tables = RunTables::of(&Vec::from_iter(&runs), &detectors).unwrap();
    norms.apply_to_tables(&mut tables, &detectors).unwrap();

    let mut expected = runs;
    for run in &mut expected {
        norms.apply(run, &detectors);
    }
    assert_eq!(expected[..20].iter().filter(|run| !run.hits.is_empty()).count(), 3);
    assert!(!expected[6].eligible.contains(detectors.kind_named("tool-error").unwrap()));
    assert_eq!(tables.summaries(&detectors).unwrap(), expected);
}
