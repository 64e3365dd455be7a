//! `tracemend score`

use std::fs::File;

use super::*;
use crate::support::snippet;

#[test]
fn a_person_can_change_their_mind_and_withdraw() {
    let project = two_runs();
    for (typed, value) in [
        ("0", json!(0)),
        ("1", json!(1)),
        ("0", json!(0)),
        ("-0.5", json!(-0.5)),
        ("true", json!(true)),
        ("too long", json!("too long")),
    ] {
        assert_eq!(
            project.ok(&["score", "ticket-1", "tone", typed]),
            format!("Scored ticket-1: tone = {value}\n").replace('"', "")
        );
        assert_eq!(shown(&project), json!([{"tone": value}, {}]));
    }
    assert_has(&project.ok(&["score", &Trace::id(1), "tone", "null"]), "Withdrew tone from ticket-1");
    assert_eq!(shown(&project), json!([{}, {}]));
    assert_has(&project.error(&["score", "ticket-1", "tone", "NaN"]), "not a finite number");
}

#[test]
fn a_run_is_named_by_the_start_of_its_id_or_before_it_comes() {
    let named = Trace::new(1, "v1").root("harness.run.id", "ticket-1").chat().spans();
    let project = Project::with(&named);
    assert_eq!(project.json(&["score", "tick", "thumbs", "1"])["run_id"], "ticket-1");
    let early = project.run(&["score", &Trace::id(0xa9).to_uppercase(), "thumbs", "2"]).exits(0);
    assert_has(&early.stderr, "will show when it comes");
    project.ok(&["score", "ticket-3", "thumbs", "3"]);
    assert_has(&project.error(&["score", "4bf92f35", "thumbs", "1"]), "give its whole trace id");

    project.import(&Trace::new(0xa9, "v1").chat().spans());
    project.import(&Trace::new(200, "v1").root("harness.run.id", "ticket-3").chat().spans());
    assert_eq!(shown(&project), json!([{"thumbs": 1}, {"thumbs": 2}, {"thumbs": 3}]));
    assert_has(&project.error(&["score", "tick", "thumbs", "1"]), "2 runs start with tick");
}

#[test]
fn a_file_keeps_its_good_rows_and_may_be_read_again() {
    let project = two_runs();
    let file = "Run ID;Name;Value;Team\r\nticket-1;tone;0,5;a\r\n1,2E+31;tone;1;a\r\nticket-9;tone;1;b\r\n";
    project.write("reviews.csv", file);
    let first = project.run(&["score", "--file", "reviews.csv"]).exits(1);
    assert_has(&first.stdout, "Scores: 2 new, 0 repeated, 1 refused");
    assert_has(&first.stderr, "reviews.csv, line 3: run_id is 1,2E+31");
    assert_has(&first.stderr, "left out \"Team\"");
    assert_has(&first.stderr, "no run is stored yet for 1 score, such as the one for \"ticket-9\"");
    assert_eq!(shown(&project), json!([{"tone": 0.5}, {}]));

    let mut again = project.command(&["score", "--file", "-", "--format", "json"]);
    let again = Output::of(again.stdin(File::open(project.path("reviews.csv")).unwrap())).exits(1);
    let again: Value = serde_json::from_str(&again.stdout).unwrap();
    assert_eq!(json!([again["new"], again["repeated"], again["problems"][0]["line"]]), json!([0, 2, 3]));
}

#[test]
fn the_manuals_files_are_read() {
    for part in ["run_id,name,value", "{\"conversation_id\""] {
        let project = Project::new();
        project.write("scores", snippet("docs/scores.md", part));
        assert_has(&project.ok(&["score", "--file", "scores"]), "2 new");
    }
}

#[test]
fn a_file_that_gives_no_score_is_an_error_and_starts_no_store() {
    let project = Project::new();
    project.write("bad.jsonl", "{\"name\": \"tone\", \"value\": 1}\n");
    assert_has(&project.error(&["score", "--file", "bad.jsonl"]), "line 1: it names no run");
    assert_has(&project.error(&["score", "--file", "absent.csv"]), "no scores were read from absent.csv");
    assert!(!project.path(".tracemend").exists());
}

#[test]
fn it_holds_to_the_stores_privacy_settings() {
    let project = Project::new();
    let score = ["score", "ticket-1", "thumbs", "0", "--comment", "my flight to Oslo"];
    let said = project.run(&[&score[..], &["--content", "none"]].concat()).exits(0).stderr;
    assert_has(&said, "the comment was not stored");
    assert_has(&project.error(&score), "--weaken-privacy");
    assert!(!on_disk(&project).contains("Oslo"));
    project.ok(&[&score[..], &["--weaken-privacy"]].concat());
    assert!(on_disk(&project).contains("Oslo"));
}

#[test]
fn damage_is_named_and_costs_one_score() {
    let project = two_runs();
    project.write("scores.csv", "run_id,name,value\nticket-1,tone,1\nticket-2,tone,2\n");
    project.ok(&["score", "--file", "scores.csv"]);
    let file = std::fs::read_dir(project.path(".tracemend/scores/new")).unwrap().next().unwrap().unwrap();
    let text = std::fs::read_to_string(file.path()).unwrap();
    std::fs::write(file.path(), text.replace("\"value\":1", "\"value\":7")).unwrap();
    let said = project.run(&["runs"]).exits(0).stderr;
    assert_has(&said, &format!("{} is damaged: 1 of its 2 scores", file.file_name().display()));
    assert_eq!(shown(&project), json!([{}, {"tone": 2}]));
    assert_has(&project.ok(&["score", "--file", "scores.csv"]), "1 new, 1 repeated");
}
