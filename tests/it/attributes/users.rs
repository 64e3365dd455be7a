//! Whose run it is.

use serde_json::{Value, json};

use super::run;
use crate::dialects::sketch::{Sketch, assert_fields, only_run};

#[test]
fn each_frameworks_key_names_the_user() {
    let spellings = [
        json!({"user.id": "7"}),
        json!({"enduser.id": 7}),
        json!({"langfuse.user.id": "7"}),
        json!({"langfuse.trace.metadata.langfuse_user_id": "\"7\""}),
        json!({"langsmith.metadata.user_id": "7"}),
        json!({"traceloop.association.properties.user_id": "7"}),
        json!({"ai.telemetry.metadata.userId": "7"}),
        json!({"metadata": {"user_id": "7"}}),
    ];
    let sketch = (1..).zip(&spellings).fold(Sketch::new(), |sketch, (number, spelling)| {
        sketch.trace(number).agent(1, 0, number..50, "clerk").with(spelling.clone())
    });
    let seen: Value =
        sketch.project().runs().iter().map(|run| json!([run["user_id"], run["attributes"]])).collect();
    assert_eq!(seen, json!(vec![json!(["7", {}]); spellings.len()]));
}

#[test]
fn a_step_or_the_resource_may_name_the_user() {
    run().chat(3, 1, 10..19).with(json!({"user.id": "u7"})).gives(json!({"user_id": "u7"}));
    Sketch::new()
        .resource(json!({"enduser.id": "u7"}))
        .agent(1, 0, 0..9, "clerk")
        .gives(json!({"user_id": "u7"}));
    run().with(json!({"llm.user": "None"})).gives(json!({"user_id": null}));
}

#[test]
fn a_mapped_key_on_any_span_outranks_the_built_in_ones() {
    let project = run()
        .with(json!({"user.id": "built-in", "metadata": {"account": {"id": "a1"}}}))
        .chat(3, 1, 10..19)
        .with(json!({"acme.customer": "c1"}))
        .project();
    project.write("tracemend.toml", "[attributes]\nuser_id = 'acme.customer'");
    assert_fields(&only_run(&project), &json!({"user_id": "c1", "attributes": {"account.id": "a1"}}));
    project.write("tracemend.toml", "[attributes]\nuser_id = 'account.id'");
    assert_fields(&only_run(&project), &json!({"user_id": "a1", "attributes": {}}));
}
