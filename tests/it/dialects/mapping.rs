//! A team's own attributes.

use serde_json::json;

use super::sketch::{Sketch, assert_fields, only_run};
use crate::support::assert_has;

const NAMES: &str = r#"
[attributes]
agent = "acme.bot"
version = "acme.build"
passed = "acme.ok"
input_tokens = "acme.tokens_in"
tool = "acme.action"
arguments = "acme.in"
result = "acme.out"
error = "acme.problem"
"#;

fn home_made() -> Sketch {
    let session = json!({"acme.step": "session", "acme.bot": "clerk", "acme.ok": "yes"});
    let sketch = Sketch::new().resource(json!({"acme.build": 41})).span(1, 0, 0..99, "session", session);
    [("[]", ""), ("[]", ""), ("", "index is down")].iter().zip(1..).fold(sketch, |sketch, ((result, problem), turn)| {
        let (id, start) = (turn * 2, turn * 20);
        let action = json!({"acme.step": "act", "acme.action": "find", "acme.in": turn, "acme.out": result, "acme.problem": problem});
        let sketch = sketch.span(id, 1, start..start + 9, "think", json!({"acme.step": "llm", "acme.tokens_in": "50"}));
        sketch.span(id + 1, 1, start + 10..start + 19, "act: find", action)
    })
}

#[test]
fn a_mapping_makes_runs_of_spans_that_are_already_stored() {
    let project = home_made().project();
    for kinds in [
        "kind = 'acme.step'\nkinds = { agent = 'session', model = ['llm'], tool = 'act' }",
        "kinds = { agent = 'session', model = 'think', tool = 'act: *' }",
        "",
    ] {
        project.write("tracemend.toml", format!("{NAMES}{kinds}"));
        let run = only_run(&project);
        let figures = json!({
            "agent": "clerk", "harness_version": "41", "passed": true,
            "llm_calls": 3, "input_tokens": 150, "tool_calls": 3, "tool_errors": 1,
        });
        assert_fields(&run, &figures);
        assert_has(&run["findings"].to_string(), "repeated-empty-retrieval");
    }
}

#[test]
fn a_mapping_that_cannot_work_is_refused_with_its_cause() {
    let project = home_made().project();
    for (settings, cause) in [
        ("[attributes]\ntools = 'x'", "tools"),
        ("[attributes]\nkinds.tool = 3", "a string or a list of strings"),
    ] {
        project.write("tracemend.toml", settings);
        assert_has(&project.error(&["runs"]), cause);
    }
}

#[test]
fn a_mapped_key_outranks_the_built_in_one_wherever_each_lies() {
    let built_in = json!({"gen_ai.conversation.id": "x", "harness.run.id": "x", "harness.task.id": "x",
        "harness.task.passed": false, "harness.version": "x", "gen_ai.agent.name": "x"});
    let own = json!({"session.id": "c1", "my.run": "r1", "my.task": "t1", "my.ok": true, "my.build": "b1", "my.bot": "a1"});
    let settings = "[attributes]\nconversation_id = 'session.id'\nrun_id = 'my.run'\ntask_id = 'my.task'\n\
        passed = 'my.ok'\nversion = 'my.build'\nagent = 'my.bot'";
    let nothing = json!({});
    for [on_resource, on_request, on_agent] in
        [[&nothing, &own, &built_in], [&own, &nothing, &built_in], [&built_in, &nothing, &own]]
    {
        let sketch =
            Sketch::new().resource(on_resource.clone()).span(1, 0, 0..50, "POST", on_request.clone());
        let project = sketch.agent(2, 1, 0..40, "x").with(on_agent.clone()).chat(3, 2, 0..9).project();
        project.write("tracemend.toml", settings);
        let expected = json!({"conversation_id": "c1", "run_id": "r1", "task_id": "t1", "passed": true,
            "harness_version": "b1", "agent": "a1"});
        assert_fields(&only_run(&project), &expected);
    }
}
