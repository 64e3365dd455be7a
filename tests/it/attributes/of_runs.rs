//! Which attributes a run has.

use serde_json::{Map, Value, json};

use super::run;
use crate::dialects::sketch::{Sketch, only_run};
use crate::support::Project;
use crate::support::traces::Trace;

#[test]
fn the_agents_span_goes_before_the_spans_above_it_and_those_before_the_resource() {
    Sketch::new()
        .resource(json!({"service.name": "shop", "region": "eu", "tier": "resource", "route": "resource"}))
        .span(1, 0, 0..60, "POST /chat", json!({"tier": "outer", "route": "/chat", "retries": 2}))
        .span(5, 1, 0..1, "SELECT", json!({"beside": true}))
        .agent(2, 1, 1..50, "clerk")
        .with(json!({"tier": "gold", "trial": false, "temperature": 0.5}))
        .agent(3, 2, 2..40, "helper")
        .with(json!({"below": true}))
        .chat(4, 3, 3..9)
        .with(json!({"of_step": true}))
        .gives(json!({"attributes": {
            "region": "eu", "retries": 2, "route": "/chat", "temperature": 0.5, "tier": "gold", "trial": false,
        }}));
}

#[test]
fn a_model_call_that_is_a_run_by_itself_gives_its_own() {
    Sketch::new()
        .chat(1, 0, 0..9)
        .with(json!({"tier": "gold"}))
        .gives(json!({"attributes": {"tier": "gold"}}));
}

#[test]
fn metadata_has_its_own_name_under_every_framework() {
    run()
        .with(json!({
            "metadata": {"plan": "pro", "customer": {"seats": 5}, "tags": ["a"], "langgraph_step": 1},
            "langfuse.trace.metadata.region": "\"eu\"",
            "langsmith.metadata.channel": "mail",
            "langsmith.metadata.LANGSMITH_TRACING": "true",
            "traceloop.association.properties.shop": "oslo",
            "traceloop.association.properties.ls_provider": "openai",
            "ai.telemetry.metadata.beta": true,
        }))
        .gives(json!({"attributes": {
            "beta": true, "channel": "mail", "customer.seats": 5, "plan": "pro", "region": "eu", "shop": "oslo",
        }}));
}

#[test]
fn content_and_keys_that_are_read_or_mapped_are_no_attributes() {
    let project = run()
        .with(json!({
            "input.value": "words", "gen_ai.task.input": "words", "ai.prompt": "words", "final_result": "words",
            "traceloop.entity.input": "words", "acme.state": {"question": "words"}, "session.id": "c1",
            "harness.task.id": "t1", "user.id": "u7", "acme.build": "b9", "agent.variant": "b",
        }))
        .project();
    assert_eq!(only_run(&project)["attributes"], json!({"acme.build": "b9", "agent.variant": "b"}));
    project.write("tracemend.toml", "[attributes]\nversion = 'acme.build'");
    assert_eq!(only_run(&project)["attributes"], json!({"agent.variant": "b"}));
}

#[test]
fn attributes_are_masked_and_bounded() {
    let mut resource: Map<_, _> = (0..80).map(|number| (format!("process.n{number}"), json!(1))).collect();
    resource.insert("zone".into(), json!("z"));
    let long_key = "k".repeat(129);
    let sketch = Sketch::new().resource(resource.into()).agent(1, 0, 0..50, "clerk");
    let own = json!({"api_key": "hunter2hunter2", "note": "é".repeat(500), &long_key: 1});
    let run = only_run(&sketch.with(own).project());
    let attributes = run["attributes"].as_object().unwrap();
    assert_eq!(attributes.len(), 64);
    assert_eq!(attributes["zone"], "z");
    assert_eq!(attributes["note"], "é".repeat(126) + "…");
    assert!(!attributes["api_key"].as_str().unwrap().contains("hunter2"));
    assert!(!attributes.contains_key(&long_key));
}

#[test]
fn each_run_has_its_own_resources_attributes_in_the_log_and_in_a_segment() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let traces = [
        Trace::new(1, "v1").resource("region", "eu").root("tier", "gold").root("user.id", "u1"),
        Trace::new(2, "v1"),
        Trace::new(3, "v1").resource("region", "us"),
    ];
    serving.send(&traces.into_iter().flat_map(|trace| trace.chat().spans()).collect::<Vec<_>>());
    let seen =
        || project.runs().iter().map(|run| json!([run["attributes"], run["user_id"]])).collect::<Value>();
    let expected = json!([[{"region": "eu", "tier": "gold"}, "u1"], [{}, null], [{"region": "us"}, null]]);
    assert_eq!(seen(), expected);
    serving.stop();
    std::fs::remove_dir_all(project.path(".tracemend/cache")).ok();
    assert_eq!(seen(), expected);
}
