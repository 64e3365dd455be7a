//! What killed processes and damage leave behind.

use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use super::*;
use crate::support::eventually;
use crate::support::traces::protobuf;

fn only_file(project: &Project, folder: &str, extension: &str) -> PathBuf {
    let mut files = files_under(&project.path(".tracemend").join(folder));
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    assert_eq!(files.len(), 1, "{files:?}");
    files.remove(0)
}

fn flip_byte(file: &Path, at: usize) {
    let mut content = std::fs::read(file).unwrap();
    content[at] ^= 1;
    std::fs::write(file, content).unwrap();
}

#[test]
fn the_logs_and_orphans_of_a_killed_writer_go() {
    for place in [
        "flush-before-segment",
        "flush-before-publish",
        "flush-after-publish",
        "compact-before-publish",
        "compact-after-publish",
    ] {
        let project = Project::new();
        // The fourth segment sets off a merge.
        for number in 0..3 {
            project.import(&anothers(number).spans());
        }
        project.write("more.pb", protobuf(&spans([anothers(3), theirs(4)])));
        crash(&project, &["import", "more.pb"], &format!("{place}=return(crash)"));
        assert_eq!(project.json(&DELETE)["runs"], 1, "{place}");
        assert_eq!(files_holding(&project, MARK), [""; 0], "{place}");
        assert_eq!(run_ids(&project), [0, 1, 2, 3].map(Trace::id), "{place}");
    }
}

#[test]
fn half_written_files_go() {
    let project = Project::with(&spans([theirs(0), anothers(1)]));
    let segment = only_file(&project, "writers", "parquet");
    let manifest = segment.with_file_name("manifest.json");
    for (file, name) in [(&segment, "pruned-a.parquet#1"), (&manifest, "manifest.json#1")] {
        let copy = file.with_file_name(name);
        std::fs::copy(file, &copy).unwrap();
        File::open(&copy).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        assert_marked(&project, name);
    }
    project.ok(&DELETE);
    assert_forgotten(&project);
}

#[test]
fn a_segment_that_is_taken_for_an_orphan_before_it_is_published_loses_no_span() {
    let project = Project::with(&spans([theirs(0), anothers(1)]));
    crash(&project, &DELETE, "delete-after-plan=return(crash)");
    // A second machine, whose logs `delete` cannot see. It stops between writing its segment and publishing it.
    project.write("more.pb", protobuf(&spans([theirs(0).chat(), anothers(2)])));
    let mut import = project.command(&["import", "more.pb"]);
    let mut import = import
        .env("FAILPOINTS", "flush-before-publish=sleep(2000)")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let signal =
        |signal| rustix::process::kill_process(rustix::process::Pid::from_child(&import), signal).unwrap();
    let segments = || {
        let files = files_under(&project.path(".tracemend/writers"));
        files.iter().filter(|file| file.extension().is_some_and(|found| found == "parquet")).count()
    };
    eventually("the segment is written", || segments() == 2);
    signal(rustix::process::Signal::STOP);
    std::fs::rename(project.path(".tracemend/logs"), project.path("logs")).unwrap();
    let deleted = project.run(&DELETE);
    let holding = files_holding(&project, MARK);
    std::fs::rename(project.path("logs"), project.path(".tracemend/logs")).unwrap();
    signal(rustix::process::Signal::CONT);
    import.wait().unwrap();

    deleted.exits(0);
    assert_eq!(holding, [""; 0]);
    // The other machine's spans of the run arrive later, and so need a second deletion.
    assert_eq!(project.json(&DELETE)["runs"], 1);
    assert_forgotten(&project);
    assert_eq!(run_ids(&project), [1, 2].map(Trace::id));
    assert_eq!(project.run(&["runs"]).stderr, "");
}

#[test]
fn a_reader_that_is_saving_its_tables_is_waited_for() {
    let project = Project::with(&spans([theirs(0), anothers(1)]));
    let lock = File::open(project.write(".tracemend/cache/other/lock", "")).unwrap();
    lock.lock().unwrap();
    let mut delete = project.command(&DELETE).stdout(Stdio::null()).spawn().unwrap();
    eventually("the segments are rewritten", || {
        files_holding(&project, MARK).iter().all(|file| file.starts_with("cache/"))
    });
    project.write(".tracemend/cache/other/part", MARK);
    drop(lock);
    assert!(delete.wait().unwrap().success());
    assert_forgotten(&project);
}

#[test]
fn the_copy_of_a_damaged_log_is_named_until_it_is_gone() {
    let project = Project::new();
    let serving = project.serve(&[]);
    for trace in [theirs(0), theirs(1), anothers(2)] {
        serving.send(&trace.spans());
    }
    serving.kill();
    serving.wait();
    flip_byte(&only_file(&project, "logs", "log"), 30);

    for _ in 0..2 {
        let failed = project.run(&DELETE).exits(2);
        assert_has(&failed.stdout, "Began to delete 1 run");
        assert_has(&failed.stderr, ".damaged is the copy of a damaged log");
    }
    assert_has(&project.error(&["prune", "--before", "2020-01-01"]), "an earlier `delete` is unfinished");
    std::fs::remove_file(only_file(&project, "logs", "damaged")).unwrap();
    project.ok(&DELETE);
    assert_forgotten(&project);
    assert_eq!(run_ids(&project), [Trace::id(2)]);
}

#[test]
fn a_damaged_segment_is_named_and_is_cleaned_once_restored() {
    let project = Project::with(&spans([theirs(0), anothers(1)]));
    project.import(&theirs(2).spans()[..2]);
    project.import(&theirs(2).spans()[2..]);
    let holding_others =
        files_holding(&project, "document 1").into_iter().find(|file| file.starts_with("writers"));
    let segment = project.path(".tracemend").join(holding_others.unwrap());
    flip_byte(&segment, 10);
    assert_has(&project.error(&DELETE), segment.file_name().unwrap().to_str().unwrap());

    flip_byte(&segment, 10);
    project.ok(&DELETE);
    assert_forgotten(&project);
    assert_eq!(run_ids(&project), [Trace::id(1)]);
}
