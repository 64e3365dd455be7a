//! LangSmith's runs and feedback, from its SDKs, its API and its command line.

use serde_json::{Value, json};

use super::refund::{self, ANSWER, ERROR, REQUEST, arguments, at, check, lines};
use crate::support::{Project, assert_has};

/// As in UUIDs of version 7, they start alike.
fn id(number: u64) -> String {
    format!("01a2d51b-abb5-727f-a123-{number:012x}")
}

fn runs() -> Vec<Value> {
    let run = |number, name: &str, kind: &str, start, end| {
        json!({
            "id": id(number), "trace_id": id(1), "parent_run_id": (number > 1).then(|| id(1)), "name": name,
            "run_type": kind, "start_time": at(start), "end_time": at(end), "session_id": "the project's id",
            "extra": {"metadata": {"user_id": "u7", "thread_id": "c9", "revision_id": "v7", "tier": "gold", "ls_model_name": "m"}},
            "inputs": {"messages": [{"role": "user", "content": REQUEST}]},
            "outputs": {"choices": [{"message": {"role": "assistant", "content": ANSWER}}]},
            "prompt_tokens": 100, "prompt_token_details": {"cache_read": 40}, "completion_tokens": 20,
            "completion_token_details": {"reasoning": 5}, "total_cost": "0.25",
        })
    };
    let mut tool = run(3, "refund", "tool", 3, 4);
    (tool["inputs"], tool["outputs"]) = (arguments(), Value::Null);
    tool["error"] =
        format!("ValueError('{ERROR}')Traceback (most recent call last):\n  File \"a.py\"").into();
    vec![run(1, "support", "chain", 0, 7), run(2, "model", "llm", 1, 2), tool, run(4, "model", "llm", 5, 6)]
}

fn changed(change: impl Fn(&mut Value)) -> Vec<Value> {
    let mut runs = runs();
    runs.iter_mut().for_each(change);
    runs
}

fn posts() -> Vec<Value> {
    changed(|run| (run["end_time"], run["outputs"], run["error"]) = (Value::Null, json!({}), Value::Null))
}

fn patches() -> Vec<Value> {
    let patch = |run: Value| {
        json!({
            "id": run["id"], "end_time": run["end_time"], "outputs": run["outputs"], "error": run["error"],
            "inputs": null, "extra": {"metadata": {"late": true}},
        })
    };
    runs().into_iter().map(patch).collect()
}

#[test]
fn each_form_gives_the_run() {
    let mut nested = changed(|run| (run["trace_id"], run["parent_run_id"]) = (Value::Null, Value::Null));
    nested[0]["child_runs"] = nested.split_off(1).into();
    let of_second_api = changed(|run| {
        run["metadata"] = run["extra"].take()["metadata"].take();
        run["run_type"] = run["run_type"].as_str().unwrap().to_uppercase().into();
        run["parent_run_ids"] = Vec::from_iter(run["parent_run_id"].take().as_str()).into();
    });
    let of_command_line = changed(|run| {
        run["run_id"] = run["id"].take();
        run["custom_metadata"] = run["extra"].take()["metadata"].take();
        run["costs"] = json!({"total_cost": run["total_cost"].take()});
        run["token_usage"] =
            json!({"prompt_tokens": 1, "completion_tokens": run["completion_tokens"].take()});
        run["prompt_tokens"].take();
        run["custom_metadata"]["usage_metadata"] = json!({
            "input_tokens": 100, "input_token_details": {"cache_read": 40},
            "output_tokens": 20, "output_token_details": {"reasoning": 5},
        });
    });
    let (post, patch) = (json!({"post": posts()}), json!({"patch": patches()}));
    for files in [
        vec![lines(&runs())],
        vec![json!({"runs": runs(), "cursors": {}}).to_string()],
        vec![format!("{:#}", json!(nested))],
        vec![json!({"items": of_second_api}).to_string()],
        vec![lines(&of_command_line)],
        vec![json!({"post": posts(), "patch": patches()}).to_string()],
        vec![patch.to_string(), post.to_string()],
        // A batch that was sent again.
        vec![lines(&[post.clone(), patch.clone(), patch, post])],
    ] {
        check(&files, &id(1));
    }
    refund::check_without_content(&lines(&runs()), &id(1));
}

#[test]
fn feedback_reaches_the_run_and_goes_before_its_summary() {
    let mut runs = runs();
    runs[0]["feedback_stats"] = json!({
        "thumbs": {"n": 2, "avg": 0.5, "values": {}, "sources": [r#"{"type": "app"}"#]},
        "topic": {"n": 3, "avg": null, "values": {"billing": 2, "other": 1}},
    });
    let feedback = |number, run, key: &str, score: Value, value: Value, source: &str| {
        json!({
            "id": id(number), "run_id": id(run), "key": key, "score": score, "value": value, "comment": "too slow",
            "created_at": "2026-12-21T09:30:00.5", "feedback_source": {"type": source},
        })
    };
    let feedback = [
        feedback(10, 1, "thumbs", json!(0), Value::Null, "app"),
        feedback(11, 4, "tone", Value::Null, json!("curt"), "model"),
        feedback(12, 1, "note", Value::Null, Value::Null, "app"),
    ];
    let project = check(&[json!(feedback).to_string(), lines(&runs)], &id(1));
    assert_eq!(project.runs()[0]["scores"], json!({"thumbs": 0, "tone": "curt", "topic": "billing"}));
    assert_has(&project.ok(&["show", &id(1)]), "tone = curt (model): too slow");
    let notes = project.run(&["import", "file-0"]).exits(0).stderr;
    assert_has(&notes, "no trace is named by 2 scores");
    assert_has(&notes, "left out 1 score with only a comment");
}

#[test]
fn half_a_run_is_kept_or_named() {
    let project = Project::new();
    project.write("posts.json", json!({"post": posts()}).to_string());
    project.write("patches.json", json!({"patch": patches()}).to_string());
    assert_has(&project.ok(&["import", "posts.json"]), "4 new");
    assert_eq!(project.runs()[0]["duration_ms"], Value::Null);
    let stderr = project.run(&["import", "patches.json"]).exits(1).stderr;
    assert_has(&stderr, &format!("the patch of run \"{}\": its post is missing", id(3)));
    project.ok(&["import", "posts.json", "patches.json"]);
    assert_eq!(project.runs()[0]["duration_ms"], 7000.0);
}

#[test]
fn a_large_page_is_cut_between_its_runs_and_a_fault_keeps_its_line() {
    let run = |number| {
        let start = if number == 390 { "soon".into() } else { at(0) };
        let inputs = json!({"text": "], {".repeat(2_000)});
        json!({"id": id(number), "run_type": "tool", "start_time": start, "end_time": at(1), "inputs": inputs})
    };
    let runs: Vec<_> = (1..=400).map(|number| run(number).to_string()).collect();
    let project = Project::new();
    // Had it been read whole, the missing end would cost all of it.
    project.write("page.json", format!("{{\"runs\": [\n{},\n", runs.join(",\n")));
    let output = project.run(&["import", "page.json"]).exits(1);
    assert_has(&output.stderr, "cut short");
    assert!(project.json(&["runs", "--limit", "400"])["runs"].as_array().unwrap().len() > 300);

    project.write("page.json", format!("{{\"runs\": [\n{}\n]}}", runs.join(",\n")));
    let output = project.run(&["import", "page.json"]).exits(1);
    assert_has(&output.stderr, &format!("line 391, run \"{}\": its start_time", id(390)));
    assert_eq!(project.json(&["runs", "--limit", "400"])["runs"].as_array().unwrap().len(), 399);
}
