//! Whose run it is, of which version, and whether it passed.

use serde_json::{Value, json};

use super::sketch::Sketch;

fn run_with(resource: Value) -> Sketch {
    Sketch::new().resource(resource).agent(1, 0, 0..50, "clerk").chat(2, 1, 0..9)
}

#[test]
fn the_version_comes_from_the_best_attribute() {
    let mut resource = json!({});
    run_with(resource.clone()).gives(json!({"harness_version": "unversioned"}));
    for key in ["vcs.ref.head.revision", "service.version", "gen_ai.agent.version", "harness.version"] {
        resource[key] = json!(key);
        run_with(resource.clone()).gives(json!({"harness_version": key}));
    }
    run_with(json!({"service.version": "1"}))
        .with(json!({"harness.version": 7}))
        .gives(json!({"harness_version": "7"}));
}

#[test]
fn the_resource_names_the_agent_before_its_span_does() {
    run_with(json!({"gen_ai.agent.name": "desk", "service.name": "shop"})).gives(json!({"agent": "desk"}));
    run_with(json!({"service.name": "shop"})).gives(json!({"agent": "clerk"}));
}

#[test]
fn a_gateways_failure_and_version_are_not_the_agents() {
    let gateway = Sketch::new().resource(json!({"service.name": "edge", "harness.version": "9"}));
    let gateway = gateway.span(9, 0, 0..500, "POST /chat", json!({})).failing("client hung up");
    (gateway.resource(json!({"service.name": "shop"})).agent(1, 9, 100..150, "clerk").chat(2, 1, 100..109))
        .gives(
            json!({"agent": "clerk", "harness_version": "unversioned", "duration_ms": 50.0, "findings": []}),
        );
}

#[test]
fn traces_that_share_a_run_id_are_one_run_and_a_plain_trace_is_none() {
    let both =
        run_with(json!({"harness.run.id": "r1"})).trace(2).agent(1, 0, 60..90, "clerk").chat(2, 1, 60..69);
    (both.resource(json!({})).trace(3).span(1, 0, 0..5, "GET /health", json!({})))
        .gives(json!({"run_id": "r1", "llm_calls": 2, "duration_ms": 90.0, "spans": 4}));
}

#[test]
fn an_outcome_may_sit_on_any_span_in_any_usual_spelling() {
    for (attributes, passed) in [
        (json!({"harness.task.passed": "False"}), json!(false)),
        (json!({"harness.task.passed": 1}), json!(true)),
        (json!({"test.case.result.status": "pass"}), json!(true)),
        (json!({"test.case.result.status": "skipped"}), json!(null)),
    ] {
        let checked =
            run_with(json!({})).span(3, 1, 40..45, "check", attributes).with(json!({"test.case.name": 12}));
        checked.gives(json!({"task_id": "12", "passed": passed}));
    }
}

#[test]
fn the_runners_record_outranks_the_agent() {
    let record = json!({"harness.runner": true, "harness.task.id": "t1", "harness.task.passed": false, "harness.version": "abc"});
    let runner = Sketch::new().resource(json!({"harness.run.id": "r1"})).trace(2).span(
        1,
        0,
        0..80,
        "execution",
        record,
    );
    runner.gives(json!({"state": "complete", "llm_calls": null, "tool_calls": null, "input_tokens": null}));

    let claims = json!({"harness.task.id": "t2", "harness.task.passed": true, "harness.version": "mine"});
    let agent = runner.trace(1).chat(2, 1, 10..19).with(claims.clone());
    agent.span(3, 1, 0..99, "forged", claims).with(json!({"harness.runner": true})).gives(json!({
        "task_id": "t1", "passed": false, "harness_version": "abc", "duration_ms": 80.0, "state": "complete", "llm_calls": 1,
    }));
}

#[test]
fn langfuses_release_is_a_version() {
    run_with(json!({})).with(json!({"langfuse.release": "r1"})).gives(json!({"harness_version": "r1"}));
    run_with(json!({"langfuse.release": "r1", "harness.version": "v1"}))
        .gives(json!({"harness_version": "v1"}));
}
