//! The judge beside people's scores.

use super::*;

fn give(project: &Project, name: &str, source: &str, values: &[(u64, &str)]) {
    let rows = values.iter().map(|(run, value)| format!("{},{name},{value},{source}\n", Trace::id(*run)));
    project.write("scores.csv", format!("run_id,name,value,source\n{}", String::from_iter(rows)));
    project.ok(&["score", "--file", "scores.csv"]);
}

#[test]
fn people_outrank_the_judge_and_correct_its_rate_for_free() {
    let model = Model::sound();
    let project = project_of(20, &model, "");
    // The judge fails 0, 4, 8, 12 and 16. People look at those first.
    give(&project, "supported", "human", &[(0, "0"), (4, "false"), (8, "no"), (12, "1")]);
    let output = project.run(&JUDGE).exits(0);
    assert_has(&output.stdout, "people have scored no run that the judge passed");
    assert_eq!(scores(&project)[12], 1);

    give(&project, "supported", "human", &[(1, "1"), (2, "yes"), (3, "0"), (5, "meh")]);
    give(&project, "supported", "code", &[(6, "0")]);
    let report = judge(&project, &[], 0);
    assert_eq!(model.requests().len(), 20);
    assert_eq!(report["failure_rate"]["rate"], 0.25);
    let counts = ["both_failed", "only_judge_failed", "only_people_failed", "both_passed"];
    assert_eq!(json!(counts.map(|count| &report["agreement"][count])), json!([3, 1, 1, 2]));
    assert_eq!(report["agreement"]["beats_chance"], false);
    // 5 runs at 3 of 4, and 15 at 1 of 3.
    let corrected = report["corrected_failure_rate"]["rate"].as_f64().unwrap();
    assert!((corrected - 8.75 / 20.0).abs() < 1e-9, "{corrected}");
    assert_has(&report["notes"].to_string(), "add --against supported");
    assert_has(&report["notes"].to_string(), "On 1 run, people's supported is not 1, 0, yes or no");
    assert_eq!(judge(&project, &["--against", "supported"], 0)["agreement"]["only_people_failed"], 2);
}

#[test]
fn the_settings_say_which_answer_and_which_of_another_scores_values_fail() {
    let model = Model::sound();
    let project = project_of(4, &model, "[scores]\nsupported.better = 'low'\nstars.fails_below = 3");
    give(&project, "stars", "code", &[(0, "5"), (1, "1"), (2, "2")]);
    let report = judge(&project, &["--against", "stars"], 0);
    assert_eq!((&report["fails_on"], &report["failure_rate"]["rate"]), (&json!("yes"), &json!(0.75)));
    assert_eq!((&report["agreement"]["both_failed"], &report["agreement"]["rate"]), (&json!(2), &json!(1.0)));
}
