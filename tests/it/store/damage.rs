//! A damaged file is named, and the rest stays readable.

use super::*;
use crate::support::assert_has;

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// Two segments of one run each, already cached.
fn two_segments() -> (Project, PathBuf) {
    let project = Project::with(&healthy(0).spans());
    let first = files(&project, "parquet").remove(0);
    project.import(&healthy(1).spans());
    assert_eq!(stored(&project), whole(0..2));
    (project, first)
}

#[test]
fn a_damaged_or_missing_segment_is_named_every_time_and_costs_only_its_runs() {
    let harms: [fn(&Path); 5] = [
        |file| change_file(file, |content| content[40] ^= 1),
        |file| change_file(file, |content| *content.iter_mut().nth_back(20).unwrap() ^= 1),
        |file| change_file(file, |content| content.truncate(100)),
        |file| change_file(file, Vec::clear),
        |file| std::fs::remove_file(file).unwrap(),
    ];
    for harm in harms {
        let (project, file) = two_segments();
        harm(&file);
        for _ in 0..2 {
            assert_has(&project.run(&["runs"]).exits(0).stderr, name(&file));
            assert_eq!(stored(&project), whole(1..2));
        }
    }
}

#[test]
fn what_must_be_whole_refuses_a_damaged_store_and_the_server_shows_it() {
    let (project, file) = two_segments();
    change_file(&file, |content| content[40] ^= 1);
    assert_has(&project.error(&["export", "--out", "tables"]), name(&file));
    assert_eq!(std::fs::read_dir(project.path("tables/runs")).unwrap().count(), 0);
    let serving = project.serve(&[]);
    assert_has(&serving.get("/", &[]).text(), name(&file));
    assert_has(&serving.get("/metrics", &[]).text(), "tracemend_collector_store_damage 1\n");
    serving.stop();
    assert_has(&project.run(&["prune", "--before", "2030-01-01"]).exits(2).stderr, name(&file));
}

#[test]
fn a_deleted_log_costs_only_what_it_held() {
    let project = Project::new();
    let serving = project.serve(&[]);
    serving.send(&healthy(0).spans());
    std::fs::remove_file(files(&project, "log").remove(0)).unwrap();
    serving.send(&healthy(1).spans());
    assert_has(&serving.stop().stderr, "was deleted before it was flushed");
    assert_eq!(stored(&project), whole(1..2));
}

#[test]
fn a_restored_segment_counts_again_and_the_warning_stops() {
    let (project, file) = two_segments();
    change_file(&file, |content| content[40] ^= 1);
    assert_eq!(stored(&project), whole(1..2));
    change_file(&file, |content| content[40] ^= 1);
    assert_eq!(project.run(&["runs"]).exits(0).stderr, "");
    assert_eq!(stored(&project), whole(0..2));
}

#[test]
fn damage_to_content_alone_leaves_the_counts_and_is_named_by_show_and_doctor() {
    let (project, file) = two_segments();
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(file.with_file_name("manifest.json")).unwrap()).unwrap();
    let end_of_content = manifest["manifest"]["segments"][0]["tail_start"].as_u64().unwrap() as usize;
    change_file(&file, |content| content[end_of_content - 5] ^= 1);
    assert_eq!(stored(&project), whole(0..2));
    assert_has(&project.error(&["show", &Trace::id(0)]), name(&file));
    let doctor = project.run(&["doctor"]);
    assert_has(&(doctor.stdout + &doctor.stderr), name(&file));
}

#[test]
fn compaction_leaves_a_damaged_segment_as_it_is_and_merges_the_others() {
    let (project, file) = two_segments();
    change_file(&file, |content| content[40] ^= 1);
    let damaged = std::fs::read(&file).unwrap();
    (2..5).for_each(|number| drop(project.import(&healthy(number).spans())));
    assert_eq!(std::fs::read(&file).unwrap(), damaged);
    assert_eq!((files(&project, "parquet").len(), stored(&project)), (2, whole(1..5)));
}

#[test]
fn a_damaged_or_deleted_manifest_loses_no_run() {
    let harms: [fn(&Path); 3] = [
        |file| change_file(file, |content| content.truncate(30)),
        |file| {
            std::fs::write(file, std::fs::read_to_string(file).unwrap().replacen(".parquet", ".parquex", 1))
                .unwrap()
        },
        |file| std::fs::remove_file(file).unwrap(),
    ];
    for harm in harms {
        let (project, file) = two_segments();
        let manifest = file.with_file_name("manifest.json");
        harm(&manifest);
        assert_eq!(project.run(&["runs"]).exits(0).stderr.contains("manifest.json"), manifest.exists());
        assert_eq!(stored(&project), whole(0..2));
        project.import(&healthy(2).spans());
        assert_eq!(project.run(&["runs"]).exits(0).stderr, "");
        assert_eq!(stored(&project), whole(0..3));
    }
}

#[test]
fn damage_in_the_middle_of_a_log_costs_one_request_and_a_torn_tail_is_dropped_quietly() {
    let project = Project::new();
    let serving = project.serve(&[]);
    (0..4).for_each(|number| serving.send(&healthy(number).spans()));
    serving.kill();
    serving.wait();
    let log = files(&project, "log").remove(0);

    change_file(&log, |content| content.truncate(content.len() - 9));
    assert_eq!(project.run(&["runs"]).exits(0).stderr, "");
    assert_eq!(stored(&project), whole(0..3));

    change_file(&log, |content| content[100] ^= 1);
    assert_has(&project.run(&["runs"]).exits(0).stderr, name(&log));
    assert_eq!(stored(&project), whole(1..3));
    assert_has(&project.serve(&[]).stop().stderr, name(&log));
    assert_eq!((stored(&project), files(&project, "damaged").len()), (whole(1..3), 1));
}

#[test]
fn a_damaged_identity_stops_writers_and_not_readers() {
    let (project, _) = two_segments();
    project.write(".tracemend/tracemend-store.json", "\0\0\0");
    assert_has(&project.run(&["runs"]).exits(0).stderr, "tracemend-store.json");
    assert_eq!(stored(&project), whole(0..2));
    assert_has(&project.error(&["import", "spans.pb"]), "restore it");
}
