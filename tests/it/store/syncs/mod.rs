//! What a power cut would keep. `kill -9` spares the page cache, so only the order of system calls can show it.

use std::process::Command;

use regex::Regex;

use super::*;
use crate::support::{Output, repository};

/// Each pattern must match the end of a line, after the line of the one before.
#[track_caller]
fn assert_in_order(journal: &str, patterns: &[&str]) {
    let mut lines = journal.lines();
    for pattern in patterns {
        let line = Regex::new(&format!("^{pattern}$")).unwrap();
        assert!(lines.any(|it| line.is_match(it)), "no {pattern} in its place:\n{journal}");
    }
}

#[test]
fn spans_are_synced_before_the_answer_and_their_segment_before_the_log_goes() {
    let project = Project::new();
    let (library, journal) = (project.path("journal.so"), project.write("journal", ""));
    let mut build = Command::new("rustc");
    build.args([
        "--edition=2024",
        "--crate-type=cdylib",
        &repository("tests/it/store/syncs/journal.rs"),
        "-o",
    ]);
    Output::of(build.arg(&library)).exits(0);
    let variables = [("LD_PRELOAD", library.to_str().unwrap()), ("JOURNAL", journal.to_str().unwrap())];
    let serving = project.serve_with_env(&[], &variables);

    serving.send(&healthy(0).spans());
    // A new file lasts only once the folder that names it is synced, and so on upwards.
    let folders = [r"sync .*/\.tracemend", r"sync .*/logs", r"sync .*/logs/\w+"];
    assert_in_order(&project.read("journal"), &[&folders[..], &[r"write .*\.log", r"sync .*\.log"]].concat());

    project.write("journal", "");
    serving.send(&healthy(1).spans());
    assert_in_order(&project.read("journal"), &[r"write .*\.log", r"sync .*\.log"]);

    serving.stop();
    let segment = [r"sync .*\.parquet#\d+", r"rename .*\.parquet", r"sync .*/writers/\w+"];
    let manifest = [r"sync .*/manifest\.json#\d+", r"rename .*/manifest\.json", r"sync .*/writers/\w+"];
    assert_in_order(&project.read("journal"), &[&segment[..], &manifest, &[r"delete .*\.log"]].concat());
}
