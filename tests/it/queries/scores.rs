use serde_json::json;

use super::*;
use crate::support::assert_has;

/// 200 runs of each version. `value` gives a run's thumbs, if any, from its version and its number there.
fn rated(value: impl Fn(u64, u64) -> Option<u64>) -> Project {
    let project =
        project_with((0..400).map(|number| Trace::new(number, ["v1", "v2"][number as usize / 200]).chat()));
    let score = |number| {
        Some(
            json!({"trace_id": Trace::id(number), "name": "thumbs", "value": value(number / 200, number % 200)?}),
        )
    };
    post(&project, (0..400).filter_map(score));
    project
}

fn thumbs_in_comparison(project: &Project) -> Value {
    named(&project.json(&["compare", "v1", "v2"])["metrics"], "name", "score:thumbs").clone()
}

#[test]
fn a_score_gets_a_verdict_once_it_has_a_direction() {
    let project =
        rated(|version, number| (number < 60).then_some(u64::from(number < [18, 54][version as usize])));
    let thumbs = thumbs_in_comparison(&project);
    assert_eq!(
        [&thumbs["baseline"], &thumbs["candidate"], &thumbs["verdict"]],
        [&json!(0.3), &json!(0.9), &json!(null)]
    );
    assert_eq!(thumbs["scored_runs"], json!({"baseline": 60, "candidate": 60}));
    assert_has(&project.ok(&["compare", "v1", "v2"]), "thumbs is on 60 of the baseline's 200 runs");

    project.write("tracemend.toml", "scores.thumbs.better = 'high'");
    assert_eq!(thumbs_in_comparison(&project)["verdict"], "better");
    project.run(&["compare", "v2", "v1", "--fail-on-worse"]).exits(1);
    project.write("tracemend.toml", "[[rule]]\nname = 'disliked'\nwhere = 'score.thumbs:<1'");
    assert_eq!(
        named(&project.json(&["compare", "v1", "v2"])["metrics"], "name", "finding:disliked")["verdict"],
        "better"
    );
}

#[test]
fn losing_the_bad_feedback_does_not_make_a_version_better() {
    let project =
        rated(|version, number| (number < [100, 50][version as usize]).then_some(u64::from(number < 50)));
    project.write("tracemend.toml", "scores.thumbs.better = 'high'");
    let thumbs = thumbs_in_comparison(&project);
    assert_eq!(
        [&thumbs["candidate"], &thumbs["verdict"], &thumbs["missing_runs"]["candidate"]],
        [&json!(1.0), &json!("inconclusive"), &json!(50)]
    );
}

#[test]
fn the_report_and_the_metrics_say_how_many_runs_have_a_score_also_after_a_prune() {
    let project = rated(|_, number| (number < 20).then_some(number % 4 / 3));
    for _ in 0..2 {
        let report = project.json(&["report", "--week", "2026-W52"]);
        assert_eq!(report["agents"][0]["scores"][0]["current"], json!({"runs": 40, "mean": 0.25}));
        assert_has(&project.ok(&["report", "--week", "2026-W52"]), "40 of 400");
        let metrics = project.ok(&["metrics"]);
        assert_has(
            &metrics,
            "tracemend_scored_runs{agent=\"helpdesk\",harness_version=\"v1\",score=\"thumbs\"} 20\n",
        );
        assert_has(
            &metrics,
            "tracemend_score_mean{agent=\"helpdesk\",harness_version=\"v2\",score=\"thumbs\"} 0.25\n",
        );
        project.ok(&["prune", "--before", "2026-12-30"]);
    }
}

#[test]
fn a_declared_score_is_an_outcome_unless_a_span_states_one() {
    let run =
        |number| Trace::new(number, "v1").chat().root("gen_ai.conversation.id", format!("c{}", number / 2));
    let project = project_with([run(0).task("t", true), run(1), run(2), run(3)]);
    post(
        &project,
        [
            json!({"conversation_id": "c0", "name": "thumbs", "value": false, "comment": "wrong\u{1b}[2J order"}),
            json!({"trace_id": Trace::id(2), "name": "thumbs", "value": 1}),
        ],
    );
    let outcomes = || Value::from_iter(project.runs().into_iter().map(|run| run["passed"].clone()));
    assert_eq!(outcomes(), json!([true, null, null, null]));
    let shown = project.ok(&["show", &Trace::id(1)]);
    assert!(shown.contains("thumbs = false (code): wrong") && !shown.contains('\u{1b}'), "{shown}");

    project.ok(&["export", "--out", "shared"]);
    assert!(!project.ok(&["runs", "--store", "shared", "--format", "json"]).contains("wrong"));
    project.ok(&["export", "--out", "tables", "--with-personal"]);

    // The fix that `doctor` gives works as it stands.
    let doctor = project.json(&["doctor"]);
    let fix =
        named(&doctor["agents"][0]["problems"], "problem", "undeclared-score")["fixes"][0].as_str().unwrap();
    project.write("tracemend.toml", fix.split('`').nth(1).unwrap());
    assert_eq!(outcomes(), json!([true, false, true, null]));
    assert_eq!(share_of(&project, "task-failed"), (1, 3));
    assert!(!project.ok(&["doctor"]).contains("thumbs"));
    project.write(
        "tracemend.toml",
        project.read("tracemend.toml") + "\n[[rule]]\nname = 'ours'\nwhere = 'passed:false'",
    );
    assert_eq!(project.runs()[1]["findings"], json!(["task-failed", "ours"]));
    assert_eq!(project.json(&["runs", "--store", "tables"]), project.json(&["runs"]));

    project.ok(&["score", &Trace::id(1), "thumbs", "1"]);
    assert_eq!(outcomes(), json!([true, true, true, null]));
    assert_eq!(project.json(&["findings", "--min-runs", "1"])["findings"], json!([]));
}
