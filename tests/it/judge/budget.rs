//! What may be spent, and how many requests go at once.

use std::sync::Barrier;

use super::*;

/// A reply of the scripted model then costs 0.15, and one at the limit of 100 tokens can cost no more.
const PRICED: &str = "max_tokens = 100\n[prices]\nscripted = { input = 0, output = 1500 }";

#[test]
fn requests_in_parallel_stay_within_the_default_budget_and_the_next_command_goes_on() {
    let model = Model::sound();
    let project = project_of(10, &model, PRICED);
    let report = judge(&project, &["--jobs", "16"], 1);
    assert_eq!((&report["likely_cost"], &report["budget"]), (&json!(1.2), &json!(1.0)));
    let asked = &report["asked"];
    assert_eq!(
        (&asked["cost"], &asked["left"], &asked["stopped"]),
        (&json!(0.9), &json!(4), &json!("budget"))
    );
    assert_eq!(model.requests().len(), 6);

    let output = project.run(&["judge", "supported", "--budget", "0.1"]).exits(1);
    assert_has(&output.stdout, "the next request could take up to 0.15");
    judge(&project, &["--budget", "0.6"], 0);
    assert_eq!(model.requests().len(), 10);
}

#[test]
fn without_a_price_the_cost_is_unknown_and_the_budget_is_in_tokens() {
    let model = Model::start(|_| {
        ("200 OK".into(), json!({"choices": [{"message": {"content": "Yes"}}]}).to_string())
    });
    let project = project_of(6, &model, "");
    assert_has(
        &project.error(&["judge", "supported", "--budget", "5"]),
        "the price of \"scripted\" is unknown",
    );
    let plan = judge(&project, &["--dry-run"], 0);
    assert_eq!((&plan["likely_cost"], &plan["token_budget"]), (&Value::Null, &json!(1_000_000)));
    assert!(model.requests().is_empty());

    // The server counts nothing, so each request counts as its bytes and a reply of full length: some 4,400 tokens.
    let asked = &judge(&project, &["--token-budget", "10000"], 1)["asked"];
    assert_eq!((&asked["cost"], &asked["uncounted_requests"]), (&Value::Null, &json!(2)));
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_server_that_counts_more_than_was_sent_is_allowed_for() {
    let usage = json!({"prompt_tokens": 30_000, "completion_tokens": 1});
    let body = json!({"choices": [{"message": {"content": "Yes"}}], "usage": usage}).to_string();
    let model = Model::start(move |_| ("200 OK".into(), body.clone()));
    let report = judge(&project_of(9, &model, ""), &["--token-budget", "100000", "--jobs", "8"], 1);
    assert_eq!(report["asked"]["tokens"], 90_003);
}

#[test]
fn after_the_first_request_several_go_at_once() {
    let all_four = Barrier::new(4);
    let model = Model::start(move |request| {
        if request.number > 0 {
            all_four.wait();
        }
        sound_verdict(request)
    });
    let project = project_of(5, &model, "timeout_seconds = 20");
    assert_eq!(judge(&project, &[], 0)["asked"]["uncounted_requests"], 0);
    assert_eq!(scores(&project), json!([0, 1, 1, 1, 0]));
}
