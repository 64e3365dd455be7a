//! Stores of every released format open, and newer ones are refused untouched.

use super::*;
use crate::support::{assert_has, repository};

#[test]
fn a_store_of_format_1_opens_whole_and_takes_more() {
    let project = Project::new();
    project.copy_in("tests/fixtures/store-format-1", ".tracemend");
    let check = || {
        let runs = project.run(&["runs", "--format", "json"]).exits(0);
        assert_eq!(runs.stderr, "");
        assert_eq!(stored(&project)[..3], [1, 2, 3].map(|number| (Trace::id(number), 6)));
        for run in &project.runs()[..3] {
            assert_eq!([&run["llm_calls"], &run["tool_calls"], &run["input_tokens"]], [3, 2, 300]);
            assert!(run["findings"].as_array().unwrap().contains(&"repeated-empty-retrieval".into()));
        }
        assert_has(&project.ok(&["show", &Trace::id(1)]), "{\"q\":2}");
        assert_has(&project.ok(&["show", &Trace::id(3)]), "{\"q\":2}");
        for number in [10, 14] {
            assert_has(
                &project.ok(&["show", &Trace::id(number), "--full"]),
                &format!("the end of {number}."),
            );
        }
        assert_has(
            &project.ok(&["metrics"]),
            "tracemend_runs{agent=\"helpdesk\",harness_version=\"v1\"} 12\n",
        );
    };
    check();
    project.import(&healthy(9).resource("harness.version", "v2").spans());
    check();
    assert_eq!(stored(&project).len(), 12);
}

/// Writes the fixture for a new format: `NEW_FIXTURE=tests/fixtures/NAME cargo test a_fixture`.
#[test]
fn a_fixture_has_a_history_segments_and_a_log() {
    let project = Project::with(&spans([fruitless(0), fruitless(1)]));
    project.ok(&["prune", "--before", "2026-12-21T00:00:06Z"]);
    project.write("bare.pb", crate::support::traces::protobuf(&fruitless(2).spans()));
    project.ok(&["import", "bare.pb", "--content", "none"]);
    project.write("wordy.pb", crate::support::traces::protobuf(&spans((10..14).map(wordy))));
    project.ok(&["import", "wordy.pb", "--weaken-privacy"]);
    let serving = project.serve(&[]);
    serving.send(&fruitless(3).spans());
    serving.send(&spans((14..18).map(wordy)));
    serving.kill();
    serving.wait();
    assert_eq!(["json", "parquet", "log"].map(|extension| files(&project, extension).len()), [4, 3, 1]);
    if let Ok(fixture) = std::env::var("NEW_FIXTURE") {
        for path in ["json", "parquet", "log"].iter().flat_map(|extension| files(&project, extension)) {
            let copy =
                Path::new(&repository(&fixture)).join(path.strip_prefix(project.path(".tracemend")).unwrap());
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            std::fs::copy(path, copy).unwrap();
        }
    }
}

#[test]
fn a_store_from_a_newer_release_is_refused_untouched() {
    let project = Project::with(&healthy(0).spans());
    project.write(".tracemend/tracemend-store.json", r#"{"format": 3, "keys": ["of another shape"]}"#);
    let before = contents(&project.path(".tracemend"));
    let serve = ["serve", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"];
    for command in [&["runs"][..], &["import", "spans.pb"], &["prune", "--retain", "1s"], &serve] {
        assert_has(&project.error(command), "format 3, from a newer tracemend");
    }
    assert_eq!(contents(&project.path(".tracemend")), before);
}

#[test]
fn facts_that_an_older_release_derived_are_derived_again() {
    // Under a mapping the stored facts differ from what the spans give without one, which shows whose are used.
    let project = Project::new();
    project.write("tracemend.toml", "[attributes]\nversion = 'app.release'");
    project.import(&healthy(0).root("app.release", "r7").spans());
    project.write("tracemend.toml", "");
    assert_eq!(project.runs()[0]["harness_version"], "r7");

    let path = files(&project, "parquet")[0].with_file_name("manifest.json");
    let mut sealed: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let stamp = &mut sealed["manifest"]["segments"][0]["normaliser"];
    *stamp = (stamp.as_u64().unwrap() - (1 << 20)).into();
    sealed["crc"] = crc32fast::hash(sealed["manifest"].to_string().as_bytes()).into();
    std::fs::write(path, sealed.to_string()).unwrap();
    // Another release has a cache of its own.
    forget_cache(&project);
    assert_eq!(project.runs()[0]["harness_version"], "v1");
}
