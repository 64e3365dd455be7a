use super::*;
use crate::support::assert_has;

fn told_by_words(number: u64) -> Trace {
    run(
        number,
        "get_policy",
        if goes_wrong(number) { "You have perhaps a month." } else { "You have exactly a month." },
    )
}

fn alike(number: u64) -> Trace {
    run(number, "get_policy", "You have 30 days.")
}

/// Scores the graded runs, and declares the score as an outcome.
fn score(project: &Project, rules: &str) {
    project.write("tracemend.toml", format!("[scores.right]\nbetter = 'high'\nfails_below = 1\n{rules}"));
    let row = |number| format!("{},right,{}\n", Trace::id(number), u8::from(!goes_wrong(number)));
    project.write("scores.csv", format!("run_id,name,value\n{}", String::from_iter((0..GRADED).map(row))));
    project.ok(&["score", "--file", "scores.csv"]);
}

#[test]
fn runs_without_an_outcome_are_ranked_with_reasons_under_any_filter() {
    let project = Project::with(&with_outcomes(|number| told_by_tool(number, "get_blog")));
    let all = by_risk(&project, &[]);
    assert_ranked(&all);
    let model = &all["risk_models"][0];
    assert_eq!(
        (&model["auc"], &model["hits_auc"], &model["runs"]),
        (&json!(1.0), &json!(0.5), &json!(GRADED))
    );
    assert_has(&all["runs"][0]["risk_reasons"].to_string(), "called get_blog");
    assert_eq!(all["runs"][RUNS as usize - 1]["risk_reasons"], json!([]));

    let ungraded: Vec<Value> = runs_in(&all).iter().filter(|run| run["passed"].is_null()).cloned().collect();
    assert_eq!(ungraded.len() as u64, RUNS - GRADED);
    assert_eq!(runs_in(&by_risk(&project, &["--where", "-passed:*"])), ungraded);
    assert_eq!(
        runs_in(&by_risk(&project, &["--since", "2026-12-21T00:01:20Z", "--limit", "3"])),
        &ungraded[..3]
    );
    assert_eq!(runs_in(&by_risk(&project, &["--where", "days", "--limit", "2"])), &runs_in(&all)[..2]);

    let text = project.ok(&["runs", "--sort", "risk", "--limit", "2"]);
    assert_has(&text, "\n    called get_blog\n");
    assert_has(&text, "learned from 80 graded runs of 80 tasks: cross-validated AUC 1.00, against 0.50");
    assert_has(&text, "The riskiest 2 of 120 runs");
    assert!(project.runs().iter().all(|run| run.get("risk").is_none()));
}

#[test]
fn declared_scores_teach_and_the_last_reply_counts() {
    let project = Project::with(&Vec::from_iter((0..RUNS).flat_map(|number| told_by_words(number).spans())));
    let before = by_risk(&project, &[]);
    assert_no_risk(&before, "too_few_outcomes");
    assert_has(before["risk_models"][0]["summary"].as_str().unwrap(), "so far 0 failed and 0 passed");

    score(&project, "");
    let after = by_risk(&project, &[]);
    assert_ranked(&after);
    assert_has(&after["runs"][0]["risk_reasons"].to_string(), "its last reply says “perhaps”");
}

#[test]
fn without_content_it_learns_from_the_calls_and_not_from_words() {
    let without_content = |spans: Vec<Span>| {
        let project = Project::new();
        project.write("spans.pb", crate::support::traces::protobuf(&spans));
        project.ok(&["import", "--content", "none", "spans.pb"]);
        by_risk(&project, &[])
    };
    assert_ranked(&without_content(with_outcomes(|number| told_by_tool(number, "get_blog"))));
    assert_no_risk(&without_content(with_outcomes(told_by_words)), "no_better_than_chance");
}

#[test]
fn a_run_that_differs_from_the_others_of_its_task_is_found() {
    let trial = |number: u64| {
        let (task, is_wrong) = (number / 4, goes_wrong(number));
        let arguments = format!(r#"{{"page": {}}}"#, if is_wrong { 1_000 + number } else { task });
        let trace = Trace::new(number, "v1").root("harness.task.id", format!("t{task}"));
        trace.turn("get_policy", &arguments, r#"{"days": 30}"#).chat()
    };
    let list = by_risk(&Project::with(&with_outcomes(trial)), &["--where", "-passed:*", "--limit", "5"]);
    assert!(runs_in(&list).iter().all(|run| goes_wrong(number_of(run))));
    assert_has(
        &list["runs"][0]["risk_reasons"].to_string(),
        "arguments that 3 other runs of its task did not use",
    );
}

#[test]
fn no_rule_can_give_the_outcome_away() {
    let graded = |number| alike(number).root("verdict", goes_wrong(number)).spans();
    let project = Project::with(&Vec::from_iter((0..RUNS).flat_map(graded)));
    let queries = ["score.right:<1", "passed:false", "failed:true", "attr.verdict:true"];
    let rule = |(at, query)| format!("[[rule]]\nname = 'r{at}'\nclass = 'failure'\nwhere = '{query}'\n");
    score(&project, &String::from_iter(queries.iter().enumerate().map(rule)));
    let list = by_risk(&project, &[]);
    assert!(
        runs_in(&list).iter().any(|run| run["findings"] == json!(["task-failed", "r0", "r1", "r2", "r3"]))
    );
    assert_no_risk(&list, "no_better_than_chance");
    assert_eq!(list["risk_models"][0]["hits_auc"], 0.5);
}

#[test]
fn where_the_hits_say_it_all_they_order_the_list_and_there_is_no_risk() {
    let trace = |number| match goes_wrong(number) {
        true => Trace::new(number, "v1").turn("get_policy", "{}", "").failing("HTTP 500").chat(),
        false => alike(number),
    };
    let project = Project::with(&with_outcomes(trace));
    let list = by_risk(&project, &[]);
    assert_no_risk(&list, "no_better_than_hits");
    assert!(runs_in(&list).is_sorted_by_key(|run| !goes_wrong(number_of(run))));
    assert_has(&project.ok(&["runs", "--sort", "risk"]), "does not clearly beat the hits");
}

#[test]
fn risk_is_no_field_of_a_query_or_a_rule() {
    let project = Project::with(&alike(0).spans());
    assert_has(&project.error(&["runs", "--where", "risk:>0.5"]), "runs --sort risk");
    assert_has(&project.error(&["stats", "--by", "risk"]), "runs --sort risk");
    assert_eq!(by_risk(&project, &["--where", "tool:none"])["risk_models"], json!([]));
    project.write("tracemend.toml", "[[rule]]\nname = 'risky'\nwhere = 'risk:>0.5'");
    assert_has(&project.error(&["findings"]), "no query, rule or group can use it");
}
