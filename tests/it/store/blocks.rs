//! The content of large requests, which is compressed before it reaches the log.

use super::*;
use crate::support::assert_has;

#[track_caller]
fn assert_shown(project: &Project, numbers: impl IntoIterator<Item = u64>) {
    for number in numbers {
        assert_has(&project.ok(&["show", &Trace::id(number), "--full"]), &format!("the end of {number}."));
    }
}

fn bytes_in(project: &Project, extension: &str) -> u64 {
    files(project, extension).iter().map(|file| file.metadata().unwrap().len()).sum()
}

#[test]
fn it_is_read_from_the_log_from_a_segment_and_after_a_crash() {
    let project = Project::new();
    let serving = project.serve(&[]);
    // A whole block and a plain rest, a small request, and a retry of a large one.
    for numbers in [0..15, 15..16, 16..22, 16..22] {
        serving.send(&spans(numbers.map(wordy)));
    }
    assert!(bytes_in(&project, "log") < 400_000);
    let samples = [0, 13, 14, 15, 16, 21];
    assert_shown(&project, samples);
    serving.kill();
    serving.wait();
    project.serve(&[]).stop();
    assert_eq!((bytes_in(&project, "log"), stored(&project)), (0, whole(0..22)));
    assert_shown(&project, samples);
}

#[test]
fn it_outlasts_merging_and_goes_with_its_run() {
    let project = Project::new();
    for first in [0, 5, 10, 15] {
        project.import(&spans((first..first + 5).map(wordy)));
    }
    assert_eq!(files(&project, "parquet").len(), 1);
    assert_shown(&project, [0, 7, 19]);

    let project = Project::with(&spans((0..5).map(wordy)));
    project.ok(&["prune", "--before", "2026-12-21T00:00:05Z"]);
    assert_eq!(stored(&project), whole(2..5));
    assert_shown(&project, 2..5);
}

#[test]
fn it_is_read_again_under_a_new_mapping() {
    let project = Project::with(&spans((0..5).map(|number| wordy(number).root("app.release", "r7"))));
    project.write("tracemend.toml", "[attributes]\nversion = 'app.release'");
    assert!(project.runs().iter().all(|run| run["harness_version"] == "r7"));
}

#[test]
fn damage_to_it_is_named_and_leaves_the_counts() {
    let project = Project::with(&spans((0..5).map(wordy)));
    let file = files(&project, "parquet").remove(0);
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(file.with_file_name("manifest.json")).unwrap()).unwrap();
    let end_of_block = manifest["manifest"]["segments"][0]["tail_start"].as_u64().unwrap() as usize;
    change_file(&file, |content| content[end_of_block - 5] ^= 1);
    assert_eq!(stored(&project), whole(0..5));
    assert_has(&project.error(&["show", &Trace::id(0)]), "the content at byte");
    assert_has(&project.error(&["show", &Trace::id(0)]), "the content of run");
    assert_has(
        &project.run(&["prune", "--before", "2026-12-21T00:00:05Z"]).exits(2).stdout,
        "Deleted 0 runs",
    );
    let doctor = project.run(&["doctor"]).exits(1);
    assert_has(&(doctor.stdout + &doctor.stderr), "the content at byte");
}
