//! `doctor` names each gap, with the setting of the framework at hand.

use serde_json::{Value, json};

use super::sketch::{Sketch, assert_fields};
use crate::support::assert_has;

fn run(sketch: Sketch) -> Sketch {
    sketch.agent(1, 0, 0..50, "clerk").tool(2, 1, 0..9, "get", "x").chat(3, 1, 10..19)
}

fn checkup(sketch: &Sketch) -> Value {
    sketch.project().json(&["doctor"])["agents"][0].clone()
}

#[track_caller]
fn assert_only_problem(sketch: &Sketch, name: &str, fix: &str) {
    let problems = checkup(sketch)["problems"].clone();
    assert_eq!(problems.as_array().unwrap().len(), 1, "{problems:#}");
    assert_eq!(problems[0]["problem"], name);
    assert_has(problems[0]["fixes"][0].as_str().unwrap(), fix);
}

#[test]
fn whole_traces_have_nothing_to_mend() {
    let sketch = run(Sketch::new().scope("pydantic-ai", "2.0.0"));
    assert_fields(
        &checkup(&sketch),
        &json!({"conventions": ["GenAI"], "frameworks": ["Pydantic AI"], "problems": []}),
    );
    assert_has(&sketch.project().ok(&["doctor"]), "Nothing to mend");
}

#[test]
fn missing_content_gets_its_frameworks_own_setting_and_blinds_the_loop_detector() {
    for (scope, setting) in [
        ("pydantic-ai", "include_content=True"),
        ("agent_framework", "ENABLE_SENSITIVE_DATA=true"),
        ("gcp.vertex.agent", "CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        ("my.own.tracer", "gen_ai.tool.call.result"),
    ] {
        let sketch = Sketch::new().scope(scope, "").agent(1, 0, 0..50, "clerk").chat(2, 1, 0..9);
        let sketch = sketch.tool(3, 1, 10..19, "get", "__REDACTED__");
        assert_only_problem(&sketch, "no-content", setting);
        let blind = json!({"kind": "call-loop", "eligible_runs": 0});
        assert!(checkup(&sketch)["detectors"].as_array().unwrap().contains(&blind));
    }
}

#[test]
fn a_version_that_is_missing_or_the_frameworks_own_is_named() {
    let released = || Sketch::new().resource(json!({"service.version": "1.26.0"}));
    assert_only_problem(&run(Sketch::new().resource(json!({}))), "no-version", "harness.version=");
    assert_only_problem(
        &run(released().scope("agent_framework", "1.26.0")),
        "framework-version",
        "harness.version=",
    );
    assert_only_problem(
        &run(released().scope("strands.telemetry.tracer", "")),
        "framework-version",
        "harness.version=",
    );
    assert_eq!(checkup(&run(released().scope("my.own.tracer", "1.26.0")))["problems"], json!([]));
}

#[test]
fn missing_tokens_and_roots_and_double_instrumentation_are_named() {
    let langchain = || run(Sketch::new().scope("opentelemetry.instrumentation.langchain", ""));
    assert_only_problem(
        &langchain().with(json!({"gen_ai.usage.input_tokens": null})),
        "no-tokens",
        "stream_usage=True",
    );

    let doubled = langchain().scope("openinference.instrumentation.openai", "").chat(4, 3, 11..18);
    assert_only_problem(&doubled, "double-instrumentation", "OpenAIInstrumentor");

    let mut rootless = langchain();
    rootless.spans.remove(0);
    assert_only_problem(&rootless, "no-root", "force_flush");
}

#[test]
fn spans_that_make_no_run_point_to_the_mapping() {
    let project = Sketch::new().span(1, 0, 0..9, "think", json!({"acme.step": "llm"})).project();
    assert_has(&project.error(&["doctor"]), "[attributes]");
}
