//! Scores from Langfuse's SDKs.

use std::process::Command;

use super::*;
use crate::support::{python, repository};

#[test]
#[ignore = "needs Python with Langfuse's SDK"]
fn the_python_sdk_scores_unchanged() {
    let project = Project::new();
    let serving = project.serve(&["--token", "sender"]);
    let agent = |args: &[&str]| {
        let mut agent = Command::new(python());
        agent.arg(repository("tests/it/scores/langfuse_agent.py")).args(args).envs([
            ("LANGFUSE_BASE_URL", &*serving.url("")),
            ("LANGFUSE_PUBLIC_KEY", "any"),
            ("LANGFUSE_SECRET_KEY", "sender"),
            ("no_proxy", "127.0.0.1"),
        ]);
        Output::of(&mut agent).exits(0).stdout
    };
    assert_eq!(agent(&[]), "", "the SDK logged a warning");
    assert_has(&agent(&["with-a-bad-one"]), "trace_id must be 32 hex digits");
    let expected = json!({
        "relevance": 0.75, "thumbs": 0, "solved": true, "tone": "polite", "fresh": false, "stars": 4, "grade": 1,
    });
    assert_eq!(shown(&project), json!([expected, expected]));
    let stored = on_disk(&project);
    assert!(stored.contains("\"comment\":\"wrong order\"") && stored.contains("\"span_id\":\""));
}

#[test]
fn an_older_sdks_batch_of_events_gets_an_answer_for_each() {
    let project = two_runs();
    let serving = project.serve(&[]);
    let score = |id: &str, timestamp: &str, value: f64| {
        let body = json!({"id": id, "traceId": Trace::id(1), "name": "solved", "value": value, "dataType": "BOOLEAN"});
        json!({"id": id, "type": "score-create", "timestamp": timestamp, "body": body})
    };
    let batch = json!({"batch": [
        score("later", "2026-12-21T10:00:00Z", 1.0),
        score("earlier", "2026-12-21T09:00:00Z", 0.0),
        score("bad", "2026-12-21T11:00:00Z", 0.5),
        {"id": "other", "type": "trace-create", "body": {}},
    ]});
    let reply = serving.post("/api/public/ingestion", &[], batch.to_string());
    let ids = |list: &str| {
        Value::from_iter(reply.json()[list].as_array().unwrap().iter().map(|it| it["id"].clone()))
    };
    assert_eq!(
        (reply.status, ids("successes"), ids("errors")),
        (207, json!(["later", "earlier"]), json!(["bad", "other"]))
    );
    assert_eq!(shown(&project), json!([{"solved": true}, {}]));
}
