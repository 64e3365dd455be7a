//! The cache never changes an answer.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use super::*;
use crate::support::eventually;
use crate::support::traces::{DAY_NS, MONDAY_NS, SECOND_NS};

fn answers(project: &Project) -> [String; 3] {
    [
        project.ok(&["runs", "--format", "json"]),
        project.ok(&["findings", "--format", "json"]),
        project.ok(&["metrics"]),
    ]
}

/// The tables' files and manifests, under any settings.
fn table_files(project: &Project) -> Vec<PathBuf> {
    let mut files = files_under(&project.path(".tracemend/cache"));
    files.retain(|path| !path.ends_with("lock"));
    files
}

/// The files of the saved part that has the runs of this day after Monday.
fn part_of_day(project: &Project, day: u64) -> Option<Value> {
    let manifest = table_files(project).into_iter().find(|path| path.ends_with("manifest.json"))?;
    let saved: Value = serde_json::from_slice(&std::fs::read(manifest).unwrap()).unwrap();
    let mut parts = saved["manifest"]["parts"].as_array().unwrap().iter();
    parts.find(|part| part["day"] == MONDAY_NS / DAY_NS + day).map(|part| part["files"].clone())
}

/// Overwrites the segments, but keeps the size and time that the tables know: only reading them would show.
fn wipe_segments(project: &Project) {
    for segment in files(project, "parquet") {
        let modified = segment.metadata().unwrap().modified().unwrap();
        change_file(&segment, |content| content.fill(0));
        std::fs::File::options().write(true).open(&segment).unwrap().set_modified(modified).unwrap();
    }
}

fn on_day(day: u64) -> Vec<Span> {
    fruitless(day).starting(MONDAY_NS + day * DAY_NS).spans()
}

fn shows_empty_retrieval(project: &Project) -> bool {
    project.runs()[0]["findings"].as_array().unwrap().contains(&json!("repeated-empty-retrieval"))
}

#[track_caller]
fn assert_same_without_cache(project: &Project) {
    let cached = answers(project);
    forget_cache(project);
    assert_eq!(cached, answers(project));
}

#[test]
fn a_late_span_reaches_its_run_its_findings_and_the_metrics() {
    let mut late = fruitless(0).spans();
    let second_search = late.remove(3);
    let project = Project::with(&[late, healthy(1).spans()].concat());
    let before = answers(&project);
    assert!(!before[0].contains("repeated-empty-retrieval"));

    project.import(&[second_search]);
    assert!(shows_empty_retrieval(&project));
    assert_ne!(answers(&project)[2], before[2]);
    assert_same_without_cache(&project);
}

#[test]
fn a_run_moves_to_another_day_when_an_earlier_trace_of_it_comes() {
    let part = |number, day| {
        healthy(number).resource("harness.run.id", "r").starting(MONDAY_NS + day * DAY_NS).spans()
    };
    let project = Project::with(&part(0, 3));
    answers(&project);
    project.import(&part(1, 0));
    assert_eq!(stored(&project), [("r".to_owned(), 8)]);
    assert_eq!(project.json(&["runs", "--since", "2026-12-22"])["runs"], json!([]));
    assert_same_without_cache(&project);
}

#[test]
fn a_changed_threshold_is_never_missed() {
    let project = Project::with(&spans([fruitless(0), fruitless(1)]));
    let is_found = || shows_empty_retrieval(&project);
    assert!(is_found());
    project.write("tracemend.toml", "[detectors.repeated-empty-retrieval]\nmin_turns = 3\n");
    assert!(!is_found());
    project.write("tracemend.toml", "");
    assert!(is_found());
}

#[test]
fn a_blank_becomes_empty_once_any_run_shows_that_its_tool_returns_lists() {
    let project = Project::with(
        &Trace::new(0, "v1").turn("orders", "1", "null").turn("orders", "2", "null").chat().spans(),
    );
    let is_found = || shows_empty_retrieval(&project);
    assert!(!is_found());
    project.import(&Trace::new(1, "v1").turn("orders", "3", "[{\"id\": 1}]").chat().spans());
    assert!(is_found());
}

#[test]
fn norms_follow_the_runs_that_come_later_also_past_the_size_of_their_sample() {
    let project = Project::with(&spans((0..3).map(|number| Trace::new(number, "v1").chat())));
    assert!(!answers(&project)[0].contains("no-tool-use"));
    project.import(&spans((3..1_300).map(healthy)));
    assert_eq!(project.runs()[0]["findings"], json!(["no-tool-use"]));
    // These move out of the sample of their agent, and leave gaps in it.
    project.import(&spans((3..400).map(|number| {
        healthy(number).resource("gen_ai.agent.name", "another").resource("harness.version", "v0")
    })));
    assert_same_without_cache(&project);
    forget_cache(&project);
    assert!(project.ok(&["show", &Trace::id(0)]).contains("no-tool-use"));
}

#[test]
fn a_damaged_or_unwritable_cache_changes_nothing() {
    let project = Project::with(&spans([fruitless(0), fruitless(1), healthy(2)]));
    let sound = answers(&project);
    // Each answer that meets damage builds the tables anew, so each round has other files.
    for nth in 0..table_files(&project).len() {
        change_file(&table_files(&project)[nth], |content| content[20] ^= 1);
        assert_eq!(answers(&project), sound);
    }
    std::fs::remove_file(&table_files(&project)[0]).unwrap();
    assert_eq!(answers(&project), sound);
    forget_cache(&project);
    project.write(".tracemend/cache", "a file where the folder should be");
    assert_eq!(answers(&project), sound);
}

#[test]
fn a_save_that_fails_leaves_no_files_behind() {
    let project = Project::with(&on_day(0));
    let sound = answers(&project);
    let manifest = table_files(&project).into_iter().find(|path| path.ends_with("manifest.json")).unwrap();
    std::fs::remove_file(&manifest).unwrap();
    std::fs::create_dir(&manifest).unwrap();
    assert_eq!(answers(&project), sound);
    assert_eq!(table_files(&project), Vec::<PathBuf>::new());
}

#[test]
fn the_next_prune_erases_from_all_tables_what_an_interrupted_one_left() {
    let project = Project::with(&[on_day(0), on_day(1)].concat());
    project.write("other.toml", "[[rule]]\nname = 'long'\nmax_tool_calls = 1");
    project.ok(&["findings", "--config", "other.toml"]);
    answers(&project);
    let before = contents(&project.path(".tracemend/cache"));
    let prune = ["prune", "--before", "2026-12-22"];
    project.ok(&prune);
    forget_cache(&project);
    for (path, content) in before {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    assert_eq!(project.json(&prune)["runs"], 0);
    let manifests = || table_files(&project).iter().filter(|path| path.ends_with("manifest.json")).count();
    assert_eq!((manifests(), part_of_day(&project, 0)), (1, None));
    assert!(part_of_day(&project, 1).is_some());

    project.ok(&["findings", "--config", "other.toml"]);
    project.ok(&prune);
    assert_eq!(manifests(), 2);

    project.write(".tracemend/cache/first-build/lock", "");
    let builder = std::fs::File::open(project.path(".tracemend/cache/first-build/lock")).unwrap();
    builder.lock().unwrap();
    project.ok(&prune);
    assert!(project.path(".tracemend/cache/first-build").exists());
}

#[test]
fn tables_made_from_a_new_writers_log_notice_a_prune_from_elsewhere() {
    let project = Project::new();
    let killed = project.serve(&[]);
    killed.send(&[on_day(0), on_day(1)].concat());
    killed.kill();
    killed.wait();
    forget_cache(&project);
    assert_eq!(project.runs().len(), 2);
    let (cache, aside) = (project.path(".tracemend/cache"), project.path("aside"));
    std::fs::rename(&cache, &aside).unwrap();
    project.ok(&["prune", "--before", "2026-12-22"]);
    forget_cache(&project);
    std::fs::rename(&aside, &cache).unwrap();
    assert_eq!(project.runs().len(), 1);
}

#[test]
fn a_restored_backup_shows_only_what_it_holds() {
    let project = Project::with(&healthy(0).spans());
    let backup = contents(&project.path(".tracemend/writers"));
    project.import(&healthy(1).spans());
    assert_eq!(stored(&project), whole(0..2));
    backup.into_iter().for_each(|(path, content)| std::fs::write(path, content).unwrap());
    assert_eq!(stored(&project), whole(0..1));
}

#[test]
fn once_cached_a_report_and_a_scrape_read_no_segment() {
    let project =
        Project::with(&spans((0..4).map(|week| fruitless(week).starting(MONDAY_NS - week * 7 * DAY_NS))));
    let ask = || {
        [project.run(&["report", "--week", "2026-W52", "--format", "json"]), project.run(&["metrics"])]
            .map(|output| (output.stdout, output.stderr))
    };
    let before = ask();
    wipe_segments(&project);
    assert_eq!(ask(), before);
}

#[test]
fn serve_leaves_the_tables_current() {
    let project = Project::new();
    let serving = project.serve(&[]);
    serving.send(&spans([fruitless(0), fruitless(1)]));
    serving.stop();
    wipe_segments(&project);
    assert_eq!(project.json(&["findings"])["findings"][0]["runs"], 2);
}

#[test]
fn a_merge_of_segments_has_no_run_resolved_again() {
    let project = Project::with(&on_day(0));
    for day in 1..3 {
        project.import(&on_day(day));
    }
    let killed = project.serve(&[]);
    killed.send(&on_day(3));
    killed.kill();
    killed.wait();
    answers(&project);
    let before = part_of_day(&project, 0).unwrap();
    // The next collector flushes the log to a fourth segment, and then merges the four.
    let serving = project.serve(&[]);
    eventually("the merge", || {
        assert_eq!(project.runs().len(), 4);
        serving.get("/metrics", &[]).text().contains("\ntracemend_collector_segments 1\n")
    });
    serving.stop();
    assert_eq!(part_of_day(&project, 0), Some(before));
    assert_same_without_cache(&project);
}

#[test]
fn a_late_span_and_a_prune_leave_the_other_days_parts_as_they_are() {
    let project = Project::with(&on_day(0));
    let mut late = on_day(1);
    let last_span = late.split_off(late.len() - 1);
    project.import(&[late, on_day(2)].concat());
    answers(&project);
    let before = [0, 1, 2].map(|day| part_of_day(&project, day).unwrap());

    project.import(&last_span);
    answers(&project);
    let after = [0, 1, 2].map(|day| part_of_day(&project, day).unwrap());
    assert_eq!([0, 1, 2].map(|day| before[day] == after[day]), [true, false, true]);

    project.ok(&["prune", "--before", "2026-12-22"]);
    assert_eq!(
        [0, 1, 2].map(|day| part_of_day(&project, day)),
        [None, Some(after[1].clone()), Some(after[2].clone())]
    );
    let gone = after[0]["runs"]["name"].as_str().unwrap();
    assert!(!table_files(&project).iter().any(|path| path.ends_with(gone)));
    assert_same_without_cache(&project);
}

#[test]
fn a_new_score_and_an_edited_query_write_no_part_again() {
    let project = Project::with(&on_day(0));
    answers(&project);
    let before = part_of_day(&project, 0).unwrap();
    project.ok(&["score", &Trace::id(0), "thumbs", "0"]);
    for (query, fires) in [("score.thumbs:0", true), ("score.thumbs:1", false)] {
        project.write("tracemend.toml", format!("[[rule]]\nname = 'rated'\nwhere = '{query}'"));
        assert_eq!(project.ok(&["findings", "--min-runs", "1"]).contains("rated"), fires);
        assert_eq!(table_files(&project).iter().filter(|path| path.ends_with("manifest.json")).count(), 1);
        assert_eq!(part_of_day(&project, 0).unwrap(), before);
    }
}

#[test]
fn a_reader_needs_no_lock_and_still_sees_every_span() {
    let project = Project::with(&on_day(0));
    answers(&project);
    let lock = files_under(&project.path(".tracemend/cache")).into_iter().find(|path| path.ends_with("lock"));
    let lock = std::fs::File::open(lock.unwrap()).unwrap();
    lock.lock().unwrap();

    let serving = project.serve(&[]);
    serving.send(&on_day(1));
    assert_eq!(project.runs().len(), 2);
    assert_eq!(part_of_day(&project, 1), None);
}

/// A run with some of the faults and links that make rows depend on other runs. Several share a run id, on any day.
fn varied(number: u64) -> Vec<Span> {
    let version = ["v1", "v2"][number as usize % 2];
    let run = Trace::new(number, version).starting(MONDAY_NS + number % 5 * DAY_NS + number * SECOND_NS);
    let run = run.root("harness.task.id", format!("t{}", number / 4)).root("app.release", "v2");
    let run = if number % 8 < 5 { run.root("harness.task.passed", !number.is_multiple_of(3)) } else { run };
    let run = if number.is_multiple_of(4) {
        run.resource("harness.run.id", format!("r{}", number / 12))
    } else {
        run
    };
    let run = run.root("gen_ai.conversation.id", format!("c{}", number % 7));
    if number % 6 == 1 {
        return run.chat().spans();
    }
    let run = if number.is_multiple_of(9) { run.turn("log_in", "{}", "fine") } else { run };
    let result = ["null", "[]", "[{\"id\": 1}]", "null", "[]", "fine", "null"][number as usize % 7];
    let run = run.turn("search", "{\"q\":1}", result).turn("search", "{\"q\":2}", result);
    if number.is_multiple_of(5) { run.failing("no room") } else { run }.chat().spans()
}

#[test]
fn after_any_late_spans_links_merges_prunes_scores_and_settings_every_answer_is_as_from_nothing() {
    const QUESTIONS: [&[&str]; 9] = [
        &["stats", "--by", "version", "--where", "finding:cold OR score.thumbs:*"],
        &["findings", "--since", "2026-12-22T00:00:20"],
        &["report", "--since", "2026-12-23T00:00:15", "--until", "2026-12-25T00:00:15"],
        &["runs"],
        &["findings"],
        &["compare", "v1", "v2"],
        &["report", "--week", "2026-W52"],
        &["metrics"],
        &["doctor"],
    ];
    const RULE: &str = "[[rule]]\nname = 'cold'\ntool = 'search'\nwithout_earlier = 'log_in'\n";
    const SETTINGS: [&str; 5] = [
        "",
        "[detectors.repeated-empty-retrieval]\nmin_turns = 3",
        "[attributes]\nversion = 'app.release'",
        "[scores.thumbs]\nfails_below = 1",
        "[[rule]]\nname = 'disliked'\nwhere = 'score.thumbs:0'",
    ];
    let answers = |project: &Project| {
        QUESTIONS
            .map(|question| project.run(&[question, &["--format", "json"]].concat()))
            .map(|it| (it.status, it.stdout))
    };
    for seed in 0..2 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut unsent: Vec<Span> = (2..40).flat_map(varied).collect();
        unsent.shuffle(&mut random);
        let project = Project::with(&[varied(0), varied(1)].concat());
        project.write("tracemend.toml", RULE);
        for step in 0..14 {
            match random.random_range(0..8) {
                0 => drop(project.ok(&["prune", "--before", ["2026-12-22", "2026-12-23"][step % 2]])),
                1 | 2 => drop(
                    project.write("tracemend.toml", [RULE, SETTINGS.choose(&mut random).unwrap()].concat()),
                ),
                3 => {
                    let score = json!({"conversation_id": format!("c{}", step % 7), "name": "thumbs", "value": step % 2});
                    project.write("scores.jsonl", score.to_string());
                    project.ok(&["score", "--file", "scores.jsonl"]);
                }
                // Every fourth import merges segments.
                _ if !unsent.is_empty() => {
                    drop(project.import(&unsent.split_off(unsent.len().saturating_sub(30))))
                }
                _ => {}
            }
            // The cache is set aside and put back, so that it lives through all the steps.
            let (cached, cache) = (answers(&project), project.path(".tracemend/cache"));
            assert_eq!(cached[0].0, Some(0));
            std::fs::rename(&cache, project.path("aside")).unwrap();
            assert_eq!(cached, answers(&project), "seed {seed}, step {step}");
            forget_cache(&project);
            std::fs::rename(project.path("aside"), cache).unwrap();
        }
    }
}
