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
fn there_is_nothing_to_mend_only_when_no_setting_would_let_a_detector_see() {
    let sketch = run(Sketch::new().scope("pydantic-ai", "2.0.0"));
    assert_fields(
        &checkup(&sketch),
        &json!({"conventions": ["GenAI"], "frameworks": ["Pydantic AI"], "problems": []}),
    );
    let text = sketch.project().ok(&["doctor"]);
    assert_has(
        &text,
        "gave-up, stopped-midway, invented-argument, unbacked-claim: Call `Agent.instrument_all",
    );
    assert!(!text.contains("Nothing to mend"));

    let replying = run(Sketch::new())
        .with(json!({"gen_ai.input.messages": "When do you open?", "gen_ai.output.messages": "At nine."}));
    assert_has(&replying.project().ok(&["doctor"]), "truncated-output: On model spans, set");
    let whole = replying.with(json!({"gen_ai.response.finish_reasons": ["stop"]}));
    assert_has(&whole.project().ok(&["doctor"]), "Nothing to mend");
}

#[test]
fn a_span_that_lost_its_attributes_is_not_blamed_on_streaming() {
    let mut sketch = run(Sketch::new()).with(json!({"gen_ai.usage.input_tokens": null}));
    sketch.spans[2].1.span.dropped_attributes_count = 19;
    assert_only_problem(&sketch, "attribute-limit", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT");
}

#[test]
fn cycles_and_ends_before_starts_are_named() {
    let cycle = Sketch::new().agent(1, 2, 0..50, "clerk").tool(2, 1, 0..9, "get", "x").chat(3, 1, 10..19);
    assert_only_problem(&cycle, "parent-cycle", "no parent");
    let mut backwards = run(Sketch::new());
    backwards.spans[1].1.span.end_time_unix_nano = 0;
    assert_only_problem(&backwards, "end-before-start", "same clock");
}

#[test]
fn one_run_id_on_unrelated_traces_is_named() {
    let traces = |count: u64, apart_ms: u64, task_of: fn(u64) -> u64| {
        (1..=count).fold(
            Sketch::new().resource(json!({"harness.version": "v1", "harness.run.id": "r"})),
            |sketch, number| {
                let start = number * apart_ms;
                let sketch = sketch.trace(number).agent(1, 0, start..start + 50, "clerk");
                let sketch = sketch.with(json!({"harness.task.id": task_of(number)}));
                sketch.tool(2, 1, start..start + 9, "get", "x").chat(3, 1, start + 10..start + 19)
            },
        )
    };
    assert_eq!(checkup(&traces(3, 100, |_| 0))["problems"], json!([]));
    for unrelated in [traces(2, 100, |number| number), traces(2, 3_600_000, |_| 0), traces(10, 100, |_| 0)] {
        assert_only_problem(&unrelated, "shared-run-id", "its own `harness.run.id`");
    }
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
        let is_blind = |it: &Value| it["kind"] == "call-loop" && it["eligible_runs"] == 0;
        assert!(checkup(&sketch)["detectors"].as_array().unwrap().iter().any(is_blind));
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
