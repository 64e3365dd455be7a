//! Traces as production gives them, recorded by `recordings/record.py`.

use serde_json::{Value, json};

use super::sketch::{assert_fields, only_run, steps};
use crate::support::{Project, repository};

fn import(project: &Project, recordings: &[&str]) {
    for name in recordings {
        project.ok(&["import", &repository(&format!("tests/it/dialects/recordings/{name}.pb.gz"))]);
    }
}

#[test]
fn a_gateway_adds_its_span_to_a_run_and_changes_nothing_else() {
    let project = Project::new();
    import(&project, &["agent"]);
    let mut without_root = only_run(&project);
    assert_fields(
        &without_root,
        &json!({
            "agent": "stock_clerk", "harness_version": "2.0.0", "state": "complete", "spans": 12,
            "llm_calls": 4, "tool_calls": 3, "tool_errors": 0, "input_tokens": 400,
        }),
    );
    assert!(without_root["findings"].as_array().unwrap().contains(&json!("repeated-empty-retrieval")));

    import(&project, &["gateway"]);
    without_root["spans"] = json!(13);
    assert_eq!(only_run(&project), without_root);
}

#[test]
fn the_history_of_a_long_conversation_counts_only_in_the_run_that_made_it() {
    for recordings in [&["conversation"][..], &["client", "client-logs"], &["client-logs", "client"]] {
        let project = Project::new();
        import(&project, recordings);
        let runs = project.runs();
        let column = |field: &str| Value::from_iter(runs.iter().map(|run| run[field].clone()));
        assert_eq!(column("tool_calls"), json!([1, 3, 1, 0, 1, 1, 0, 1, 1, 1]), "{recordings:?}");
        assert_eq!(column("llm_calls"), json!([2, 4, 2, 1, 2, 2, 1, 2, 2, 2]), "{recordings:?}");
        let loops = project.json(&["runs", "--finding", "repeated-empty-retrieval"]);
        assert_eq!(loops["runs"], json!([runs[1]]), "{recordings:?}");
        assert_eq!(project.json(&["runs", "--finding", "call-loop"])["runs"], json!([]));
    }
}

#[test]
fn a_bare_client_shows_its_tool_calls_only_through_its_logs() {
    let project = Project::new();
    import(&project, &["client"]);
    assert_fields(&project.runs()[0], &json!({"llm_calls": 2, "tool_calls": null, "tool_errors": null}));

    import(&project, &["client-logs"]);
    let call = &steps(&project, &project.runs()[2])[1];
    assert_fields(
        call,
        &json!({"name": "find_stock", "arguments": r#"{"item": "lamp"}"#, "result": r#"[["lamp", 11]]"#}),
    );
}
