//! The selected runs go from every file, and the others stay as they are.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::*;
use crate::support::eventually;

#[test]
fn it_only_counts_until_told_yes() {
    let project = Project::with(&spans([theirs(0), anothers(1), theirs(2)]));
    assert_has(&project.ok(&COUNT), "Would delete 2 runs. Add --yes");
    assert_eq!(project.json(&COUNT)["runs"], 2);
    assert_eq!(run_ids(&project).len(), 3);

    let said = project.ok(&DELETE);
    assert_has(&said, "Deleted 2 runs.");
    assert_has(&said, "Out of reach: exports");
    assert_eq!(run_ids(&project), [Trace::id(1)]);
    assert_has(&project.ok(&DELETE), "No stored run matches");
}

#[test]
fn an_empty_query_is_refused() {
    let project = Project::with(&theirs(0).spans());
    for args in [&[][..], &["--since", "2001-01-01"], &["--where", ""], &["--where", " "]] {
        assert_has(&project.error(&[&["delete", "--yes"], args].concat()), "query");
    }
    assert_eq!(run_ids(&project).len(), 1);
}

#[test]
fn segments_manifests_and_the_tables_of_every_setting_lose_the_runs() {
    let project = Project::with(&spans([theirs(0), anothers(1)]));
    let split = theirs(2).spans();
    project.import(&[&split[..2], &anothers(3).spans()].concat());
    project.import(&split[2..]);
    project.write("other.toml", "[attributes]\nversion = 'app.release'");
    project.ok(&["findings", "--config", "other.toml"]);
    project.ok(&["findings"]);
    for part in [".parquet", "manifest.json", "cache/"] {
        assert_marked(&project, part);
    }
    let others = shown(&project, &[1, 3]);

    assert_eq!(project.json(&DELETE)["runs"], 2);
    assert_forgotten(&project);
    assert_eq!(shown(&project, &[1, 3]), others);
    assert_eq!(project.json(&["report", "--week", "2026-W52"])["runs"], 2);
    assert!(!project.path(".tracemend/history").exists());
    assert_forgotten(&project);
}

#[test]
fn a_compressed_block_that_others_share_is_not_carried_along() {
    let wordy = |trace: Trace| trace.turn("read", "{}", &"word ".repeat(30_000));
    let project = Project::with(&spans([theirs(0), anothers(1), anothers(2)].map(wordy)));
    let others = shown(&project, &[1, 2]);
    assert_marked(&project, ".parquet");
    project.ok(&DELETE);
    assert_forgotten(&project);
    assert_eq!(shown(&project, &[1, 2]), others);
}

#[test]
fn it_ends_beside_a_collector_under_steady_traffic_and_loses_none_of_that() {
    let project = Project::new();
    let serving = project.serve(&[]);
    serving.send(&spans([theirs(0), anothers(1)]));
    assert_marked(&project, ".log");
    let (next, is_done) = (AtomicU64::new(2), AtomicBool::new(false));
    let deleted = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                serving.send(&anothers(next.fetch_add(1, Ordering::Relaxed)).spans());
                assert_eq!(serving.get("/api/v1/findings", &[]).status, 200);
            }
        });
        let deleted = project.run(&DELETE);
        is_done.store(true, Ordering::Relaxed);
        deleted
    });
    assert_has(&deleted.exits(0).stdout, "Deleted 1 run");
    assert_forgotten(&project);
    serving.stop();
    assert_eq!(run_ids(&project), Vec::from_iter((1..next.into_inner()).map(Trace::id)));
    assert_forgotten(&project);
}

#[test]
fn the_segments_that_a_collector_has_retired_go_too() {
    let project = Project::new();
    for trace in [theirs(0), anothers(1), anothers(2)] {
        project.import(&trace.spans());
    }
    // This leaves a fourth segment, which the next collector merges with the others.
    project.write("more.pb", crate::support::traces::protobuf(&anothers(3).spans()));
    crash(&project, &["import", "more.pb"], "flush-after-publish=return(crash)");
    let _serving = project.serve(&[]);
    eventually("the merged segment and a retired one hold the run", || {
        files_holding(&project, MARK)
            .iter()
            .filter(|file| file.starts_with("writers") && file.ends_with(".parquet"))
            .count()
            == 2
    });
    project.ok(&DELETE);
    assert_forgotten(&project);
    assert_eq!(run_ids(&project), [1, 2, 3].map(Trace::id));
}

#[test]
fn the_histogram_does_not_fall_and_the_gauges_do() {
    let project = Project::with(&spans([theirs(0), anothers(1)]));
    let value = |name: &str| {
        let metrics = project.ok(&["metrics"]);
        let line = metrics.lines().find(|line| line.starts_with(&format!("{name}{{"))).unwrap();
        line.rsplit(' ').next().unwrap().to_owned()
    };
    let counts = || [value("tracemend_runs"), value("tracemend_run_duration_seconds_count")];
    assert_eq!(counts(), ["2", "2"]);
    project.ok(&DELETE);
    project.import(&anothers(2).spans());
    assert_eq!(counts(), ["2", "3"]);
}

#[test]
fn the_counters_forget_a_version_that_is_gone() {
    let project = Project::with(&spans([theirs(0).resource("harness.version", MARK), anothers(1)]));
    project.ok(&["metrics"]);
    assert_marked(&project, "counters/");
    project.ok(&DELETE);
    assert_forgotten(&project);
}

#[test]
fn the_history_forgets_a_run_that_was_pruned_and_sent_again() {
    let shared_error = |trace: Trace| trace.turn("pay", "{}", "").failing("the bank is closed").chat();
    let named = |number| shared_error(theirs(number)).root("harness.run.id", format!("{MARK}-{number}"));
    // A finding names five of its runs at most.
    for their_runs in [1, 7] {
        let sent = spans((1..=their_runs).map(named));
        let project = Project::with(&[&sent[..], &shared_error(anothers(0)).spans()].concat());
        project.ok(&["prune", "--before", "2027-01-01"]);
        project.import(&sent);
        assert_marked(&project, "history/");

        project.ok(&DELETE);
        assert_forgotten(&project);
        assert_eq!(project.json(&["report", "--week", "2026-W52"])["runs"], their_runs + 1);
        assert_has(&files_holding(&project, "the bank is closed").join("\n"), "history/");
    }
}

#[test]
fn a_note_goes_if_it_quotes_the_run_or_is_about_a_finding_of_its_alone() {
    let project =
        Project::with(&spans([theirs(0), anothers(1).turn("pay", "{}", "").failing("closed").chat()]));
    let findings = project.json(&["findings", "--min-runs", "1"]);
    let finding_about = |text: &str| {
        let mut findings = findings["findings"].as_array().unwrap().iter();
        findings.find(|finding| finding["subject"].as_str().is_some_and(|it| it.contains(text))).unwrap()["id"].clone()
    };
    for (name, finding, summary) in [
        ("own", MARK, format!("Stop refunding a {MARK}")),
        ("quoting", "closed", format!("Answer \"Where is my {MARK} cage?\" first")),
        ("other", "closed", "Try again later".into()),
    ] {
        let note = json!({"finding": finding_about(finding), "attempt": {"summary": summary}});
        project.write(&format!(".tracemend/notes/attempts/{name}.json"), note.to_string());
    }
    assert_eq!(project.json(&DELETE)["notes"], 2);
    assert_forgotten(&project);
    assert_eq!(files_holding(&project, "Try again later"), ["notes/attempts/other.json"]);
}
