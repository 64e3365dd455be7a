//! `POST /api/v1/scores`

use std::io::Cursor;

use super::*;
use crate::support::eventually;

#[test]
fn one_score_or_a_list_is_taken_and_a_retry_undoes_nothing() {
    let project = two_runs();
    let serving = project.serve(&[]);
    let first = json!({"trace_id": Trace::id(1), "name": "thumbs", "value": 0, "comment": "wrong order"});
    assert_eq!(post(&serving, &first).json()["accepted"], 1);
    let list = json!([
        {"trace_id": Trace::id(1), "name": "thumbs", "value": 1},
        {"conversation_id": "chat", "name": "solved", "value": true, "source": "human"},
        {"run_id": "ticket-2", "name": "tone", "value": "rude", "at": "2026-12-21T09:00:00Z", "id": 7},
    ]);
    assert_eq!(post(&serving, &list).json()["accepted"], 3);
    assert_eq!(post(&serving, &first).status, 200);
    assert_eq!(shown(&project), json!([{"thumbs": 1, "solved": true}, {"tone": "rude", "solved": true}]));
}

#[test]
fn a_bad_request_names_the_score_and_the_cause_and_stores_nothing() {
    let project = two_runs();
    let serving = project.serve(&[]);
    let after_a_good_one = |bad: &str| format!("[{}, {bad}]", numbered(1));
    for (body, status, cause) in [
        (after_a_good_one(r#"{"run_id": "r", "name": "a"}"#), 400, "score 2: value is missing"),
        (after_a_good_one(r#"{"run_id": "r", "name": "a", "value": 1, "sorce": "human"}"#), 400, "\"sorce\""),
        (after_a_good_one(r#"{"run_id": "r", "name": "a", "value": 1e999}"#), 400, "out of range"),
        (after_a_good_one("7"), 400, "score 2: it is not a JSON object"),
        ("run_id=r&name=a".into(), 400, "not JSON"),
        ("[".repeat(100_000), 400, "not JSON"),
        (json!(vec![numbered(1); 10_001]).to_string(), 413, "10000 scores"),
    ] {
        let reply = serving.post(ROUTE, &[], body);
        assert_eq!(reply.status, status, "{}", reply.text());
        assert_has(reply.json()["error"].as_str().unwrap(), cause);
    }
    let padded = |bytes: usize| format!("[{}]", " ".repeat(bytes - 2));
    assert_eq!(serving.post(ROUTE, &[], padded(1 << 20)).status, 200);
    assert_eq!(serving.post(ROUTE, &[], padded((1 << 20) + 1)).status, 413);
    let chunked = reqwest::blocking::Body::new(Cursor::new(padded(5 << 20)));
    assert_has(&serving.post(ROUTE, &[], chunked).text(), "1 MiB");
    assert!(!on_disk(&project).contains("check-1"));
}

#[test]
fn it_needs_the_sending_token_and_takes_nothing_from_another_site() {
    let project = two_runs();
    let serving = project.serve(&["--token", "sender", "--read-token", "reader"]);
    let sender = ("authorization", "Bearer sender");
    for path in [ROUTE, "/api/public/scores", "/api/public/ingestion"] {
        for (headers, status) in [
            (vec![], 401),
            (vec![("authorization", "Bearer reader")], 401),
            (vec![sender, ("origin", "https://other.example"), ("content-type", "text/plain")], 403),
            (vec![sender, ("origin", "null")], 403),
            (vec![sender, ("sec-fetch-site", "cross-site")], 403),
            (vec![sender, ("host", "other.example")], 403),
        ] {
            assert_eq!(serving.post(path, &headers, numbered(1).to_string()).status, status, "{headers:?}");
        }
    }
    assert!(!on_disk(&project).contains("check-1"));
    assert_eq!(serving.post(ROUTE, &[sender], numbered(1).to_string()).status, 200);
    assert!(on_disk(&project).contains("check-1"));
}

#[test]
fn a_new_masking_rule_holds_without_a_restart() {
    let project = two_runs();
    let serving = project.serve(&[]);
    project.write("tracemend.toml", "[privacy]\nmask = ['acct-\\d+']\n");
    eventually("the settings are taken up", || serving.log().contains("took up the settings"));
    let score = json!({"run_id": "ticket-1", "name": "thumbs", "value": 0, "comment": "about acct-77"});
    assert_eq!(post(&serving, &score).status, 200);
    let stored = on_disk(&project);
    assert!(stored.contains("about [masked:") && !stored.contains("acct-77"));
}

#[test]
fn a_masked_conversation_id_still_meets_its_runs() {
    let project = Project::new();
    project.write("tracemend.toml", "[privacy]\nmask = ['acct-\\d+']\n");
    project.import(&Trace::new(1, "v1").root("gen_ai.conversation.id", "acct-77/3").chat().spans());
    let serving = project.serve(&[]);
    post(&serving, &json!({"conversation_id": "acct-77/3", "name": "thumbs", "value": 1}));
    assert_eq!(shown(&project), json!([{"thumbs": 1}]));
}
