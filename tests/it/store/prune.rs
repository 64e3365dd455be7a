//! Old runs go only when asked, and no newer span goes with them.

use super::*;
use crate::support::traces::{DAY_NS, MONDAY_NS, SECOND_NS};
use crate::support::{Output, assert_has, eventually};

const MONDAY: [&str; 3] = ["prune", "--before", "2026-12-21"];

/// Runs 0 and 1 are a month old.
fn old_and_new() -> Vec<Span> {
    let old = |number| fruitless(number).starting(MONDAY_NS - 30 * DAY_NS);
    spans([old(0), old(1), healthy(2), healthy(3)])
}

#[test]
fn prune_deletes_old_runs_from_the_disk_and_their_figures_stay() {
    let project = Project::with(&old_and_new());
    let metrics = project.ok(&["metrics"]);
    let old_id = 2_u128.to_be_bytes();
    let is_on_disk = || {
        contents(&project.path(".tracemend"))
            .iter()
            .any(|(_, content)| memchr::memmem::find(content, &old_id).is_some())
    };
    assert!(is_on_disk());

    assert_has(&project.ok(&[&MONDAY[..], &["--dry-run"]].concat()), "Would delete 2 runs");
    assert_eq!(stored(&project).len(), 4);
    assert_has(&project.ok(&MONDAY), "Deleted 2 runs");
    assert_eq!(stored(&project), whole(2..4));
    assert!(!is_on_disk());
    assert_eq!(project.ok(&["metrics"]), metrics);
    assert_has(&project.error(&["show", &Trace::id(0)]), &Trace::id(0));
}

#[test]
fn a_finding_that_was_seen_only_in_pruned_runs_is_not_new() {
    let project = Project::with(&[old_and_new(), spans([fruitless(4), fruitless(5)])].concat());
    let statuses = || {
        let report = project.json(&["report", "--week", "2026-W52"]);
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["status"].clone())
            .collect::<Vec<_>>()
    };
    let before = statuses();
    project.ok(&MONDAY);
    assert_eq!(statuses(), before);
    assert!(!before.is_empty() && !before.contains(&"new".into()));
}

#[test]
fn a_run_that_crosses_the_limit_stays_whole_until_all_of_it_is_older() {
    let crossing = healthy(0).starting(MONDAY_NS - 2 * SECOND_NS).spans();
    let project = Project::with(&[&crossing[1..], &healthy(5).spans()].concat());
    project.import(&crossing[..1]);
    assert_has(&project.ok(&MONDAY), "Kept for spans newer than that: 1 run");
    assert_eq!(stored(&project), whole([0, 5]));
    project.ok(&["prune", "--before", "2026-12-21T00:00:02Z"]);
    assert_eq!(stored(&project), whole([5]));
}

#[test]
fn a_shared_run_id_neither_takes_new_spans_along_nor_keeps_old_ones() {
    let tied = |trace: Trace| trace.resource("harness.run.id", "r");
    let project =
        Project::with(&spans([tied(fruitless(0).starting(MONDAY_NS - 30 * DAY_NS)), tied(healthy(1))]));
    let pruned = project.json(&MONDAY);
    assert_eq!([&pruned["records"], &pruned["ongoing"]], [6, 1]);
    assert_eq!(stored(&project), [("r".to_owned(), 4)]);
    assert_eq!(project.json(&["report", "--week", "2026-W47"])["runs"], 1);
}

#[test]
fn a_late_span_keeps_its_old_trace() {
    let mut trace = healthy(0).starting(MONDAY_NS - 30 * DAY_NS).spans();
    (trace[2].span.start_time_unix_nano, trace[2].span.end_time_unix_nano) = (MONDAY_NS, MONDAY_NS + 1);
    let project = Project::with(&trace);
    project.ok(&MONDAY);
    assert_eq!(stored(&project), whole([0]));
}

#[test]
fn runs_count_once_after_a_crash_while_pruning_or_when_they_are_sent_again() {
    for place in ["prune-before-publish", "prune-after-publish"] {
        let project = Project::with(&old_and_new());
        let metrics = project.ok(&["metrics"]);
        assert_eq!(
            Output::of(project.command(&MONDAY).env("FAILPOINTS", format!("{place}=return(crash)"))).status,
            None
        );
        assert_eq!(project.ok(&["metrics"]), metrics, "{place}");
        project.import(&old_and_new());
        assert_eq!(project.ok(&["metrics"]), metrics, "{place}");
        project.ok(&MONDAY);
        assert_eq!((stored(&project), project.ok(&["metrics"])), (whole(2..4), metrics), "{place}");
    }
}

#[test]
fn prune_reaches_the_log_of_a_running_collector() {
    let project = Project::new();
    let serving = project.serve(&[]);
    serving.send(&old_and_new());
    assert_has(&project.ok(&MONDAY), "Deleted 2 runs");
    serving.send(&healthy(4).spans());
    serving.stop();
    assert_eq!(stored(&project), whole(2..5));
}

#[test]
fn a_collector_deletes_only_under_retain() {
    let now_ns = chrono::Utc::now().timestamp_nanos_opt().unwrap() as u64;
    let project = Project::with(&spans([
        healthy(0).starting(now_ns - 400 * DAY_NS),
        healthy(1).starting(now_ns - DAY_NS),
    ]));
    project.serve(&[]).stop();
    assert_eq!(stored(&project), whole(0..2));
    let _serving = project.serve(&["--retain", "30d"]);
    eventually("the old run is gone", || stored(&project) == whole(1..2));
}

#[test]
fn prune_needs_to_be_told_how_much() {
    assert_has(&Project::with(&old_and_new()).error(&["prune"]), "--retain");
}

#[test]
fn a_run_with_an_impossible_start_is_as_old_as_its_arrival() {
    let project = Project::new();
    let serving = project.serve(&[]);
    for (number, start_ns) in [(0, 1), (1, 9_000_000_000_000_000_000)] {
        serving.send(&Trace::new(number, "v1").starting(start_ns).chat().spans());
    }
    serving.stop();
    assert!(project.run(&["doctor", "--format", "json"]).stdout.contains("wrong-clock"));
    assert_eq!(project.json(&["prune", "--retain", "30d"])["runs"], 0);
    assert_eq!(project.json(&["prune", "--before", "2200-01-01"])["runs"], 2);
}

#[test]
fn an_age_that_could_be_minutes_or_months_is_refused() {
    let project = Project::with(&healthy(0).spans());
    assert!(project.error(&["prune", "--retain", "1m"]).contains("minutes or months"));
}
