//! Many processes on one store, and the files that they leave.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::{assert_has, eventually};

#[test]
fn two_collectors_imports_and_readers_work_side_by_side() {
    let project = Project::with(&healthy(0).spans());
    let (first, second) = (project.serve(&[]), project.serve(&[]));
    std::thread::scope(|scope| {
        let imports =
            scope.spawn(|| (100..112).for_each(|number| drop(project.import(&healthy(number).spans()))));
        let mut sent = 1;
        while !imports.is_finished() && sent < 100 {
            // Half of a run goes to each, and one span to both.
            let run = healthy(sent).spans();
            first.send(&run[..3]);
            second.send(&run[2..]);
            sent += 1;
            assert_eq!(stored(&project)[..sent as usize], whole(0..sent));
        }
        imports.join().unwrap();
        assert_eq!(stored(&project), whole((0..sent).chain(100..112)));
    });
}

#[test]
fn a_collector_takes_over_the_logs_of_all_that_died() {
    let project = Project::new();
    let dead = [project.serve(&[]), project.serve(&[]), project.serve(&[])];
    for (number, serving) in (0..).zip(dead) {
        serving.send(&healthy(number).spans());
        serving.kill();
        serving.wait();
    }
    let _serving = project.serve(&[]);
    eventually("the logs are flushed", || files(&project, "log").is_empty());
    assert_eq!(stored(&project), whole(0..3));
}

#[test]
fn trickling_traffic_leaves_few_files() {
    let project = Project::new();
    (0..40).for_each(|number| drop(project.import(&healthy(number).spans())));
    assert!(files(&project, "parquet").len() < 4);
    assert_eq!(stored(&project), whole(0..40));
}

#[test]
fn importing_again_changes_no_file() {
    let project = Project::with(&spans((0..3).map(healthy)));
    let before = contents(&project.path(".tracemend"));
    assert_has(&project.ok(&["import", "spans.pb"]), "0 new, 12 repeated");
    assert_eq!(contents(&project.path(".tracemend")), before);
}

#[test]
fn every_file_and_folder_is_private() {
    let project = Project::with(&spans((0..3).map(healthy)));
    project.ok(&["prune", "--before", "2026-12-21T00:00:01Z"]);
    let serving = project.serve(&[]);
    serving.send(&healthy(3).spans());
    project.ok(&["metrics"]);
    for entry in
        ignore::WalkBuilder::new(project.path(".tracemend")).standard_filters(false).build().flatten()
    {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", entry.path().display());
    }
}

#[test]
fn reading_where_there_is_no_store_creates_none_and_says_how_to_start() {
    let project = Project::new();
    assert_has(&project.error(&["findings"]), "tracemend import");
    assert_has(&project.error(&["findings", "--store", "."]), "no store at .");
    assert_has(&project.error(&["findings", "--store", "gs://bucket"]), "s3://bucket/prefix");
    assert_eq!(contents(&project.path("")), []);
}
