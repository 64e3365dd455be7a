//! `tracemend judge`, against a scripted server.

mod budget;
pub mod model;
mod people;
mod prompts;
mod protocol;
mod resuming;

use serde_json::{Value, json};

use self::model::{Model, refuses, says, sound_verdict};
use crate::support::traces::{Span, Trace};
use crate::support::{Output, Project, assert_has};

const JUDGE: [&str; 2] = ["judge", "supported"];

fn asked(number: u64, request: &str) -> Trace {
    let messages = json!([{"role": "user", "parts": [{"type": "text", "content": request}]}]);
    Trace::new(number, "v1").root("gen_ai.input.messages", messages)
}

fn answered(trace: Trace, answer: &str) -> Vec<Span> {
    let messages = json!([{"role": "assistant", "parts": [{"type": "text", "content": answer}]}]);
    trace.chat().root("gen_ai.output.messages", messages).spans()
}

/// The source says 30 days. The answer says 90 in each fourth run, from the first on.
fn refund_runs(runs: u64) -> Vec<Span> {
    let run = |number| {
        let trace =
            asked(number, &format!("Can I return order {number}?")).turn("policy", "{}", "Returns: 30 days.");
        answered(trace, if number % 4 == 0 { "You have 90 days." } else { "You have 30 days." })
    };
    (0..runs).flat_map(run).collect()
}

/// `more` goes on in the table `[llm]`.
fn use_model(project: &Project, model: &Model, more: &str) {
    project.write("tracemend.toml", format!("[llm]\nurl = '{}'\nmodel = 'scripted'\n{more}", model.url));
}

fn project_of(runs: u64, model: &Model, more: &str) -> Project {
    let project = Project::with(&refund_runs(runs));
    use_model(&project, model, more);
    project
}

#[track_caller]
fn judge(project: &Project, options: &[&str], status: i32) -> Value {
    let output = project.run(&[&JUDGE[..], options, &["--format", "json"]].concat()).exits(status);
    serde_json::from_str(&output.stdout).unwrap()
}

/// The oldest run's first.
fn scores(project: &Project) -> Value {
    project.runs().iter().map(|run| run["scores"]["supported"].clone()).collect()
}

#[test]
fn answers_become_scores_with_their_reasons_and_may_be_outcomes() {
    let model = Model::sound();
    let project = project_of(5, &model, "[scores.supported]\nbetter = 'high'\nfails_below = 1");
    let output = project.run(&JUDGE).exits(0);
    assert_has(&output.stdout, "5 runs selected: 5 to ask about.");
    assert_has(&output.stdout, "Likely cost: unknown");
    assert_has(&output.stdout, "supported, on 5 runs: 3 yes, 2 no, 0 unknown");
    assert_has(&output.stderr, "Asked about 1 of 5 runs.");
    assert_eq!(scores(&project), json!([0, 1, 1, 1, 0]));
    let score = &project.json(&["show", &Trace::id(0)])["score_details"][0];
    assert_eq!((&score["source"], &score["comment"]), (&json!("model"), &json!("The source says 30 days.")));
    for query in ["score.supported:0", "score.supported:<1", "passed:false"] {
        assert_eq!(project.json(&["runs", "--where", query])["runs"].as_array().unwrap().len(), 2, "{query}");
    }
    assert!(!model.requests()[0].head.contains("authorization"));
}

#[test]
fn nothing_is_sent_without_a_model_a_known_judge_or_the_key() {
    let model = Model::sound();
    let project = Project::with(&refund_runs(1));
    assert_has(&project.error(&JUDGE), "no model is set");
    use_model(&project, &model, "key_env = 'JUDGE_TEST_UNSET'\n[judges.polite]\nquestion = 'Is it polite?'");
    assert_has(&project.error(&["judge", "rude"]), "the judges are fulfilled, polite and supported");
    assert_has(&project.error(&JUDGE), "JUDGE_TEST_UNSET is empty or not set");
    assert_eq!(judge(&project, &["--dry-run"], 0)["to_ask"], 1);
    assert!(model.requests().is_empty());
}

#[test]
fn a_key_in_the_settings_is_refused_and_not_repeated() {
    let (model, project) = (Model::sound(), Project::with(&refund_runs(1)));
    for line in [
        "api_key = 'sk-4f9Qz'",
        "key_env = 'sk-4f9Qz'",
        "key_env = 'gsk_4f9Qz4f9Qz4f9Qz4f9Qz'",
        "apikey = '4f9Qz'",
    ] {
        use_model(&project, &model, line);
        let error = project.error(&JUDGE);
        assert!(error.contains("key_env") && !error.contains("4f9Qz"), "{error}");
    }
}

#[test]
fn runs_that_cannot_be_judged_are_counted_and_use_up_no_limit() {
    let model = Model::sound();
    let project = project_of(3, &model, "");
    project.import(&asked(10, "Hello?").chat().spans());
    project.write("bare.pb", crate::support::traces::protobuf(&answered(asked(11, "Hi"), "Hello")));
    let serving = project.serve(&[]);
    let unfinished = answered(asked(12, "Still there?").turn("policy", "{}", "30 days"), "Yes");
    serving.send(&unfinished[..unfinished.len() - 1]);
    project.ok(&["import", "bare.pb", "--content", "none"]);

    let report = judge(&project, &["--limit", "2"], 0);
    assert_eq!(report["skipped"], json!({"no_content": 1, "open": 1, "no_reply": 1}));
    assert_eq!((&report["to_ask"], &report["over_limit"]), (&json!(2), &json!(1)));
    assert_eq!(scores(&project), json!([null, 1, 1, null, null, null]));
    // The store now keeps no content, and a reason may quote it.
    assert_eq!(project.json(&["show", &Trace::id(1)])["score_details"][0]["comment"], Value::Null);
    assert_eq!(judge(&project, &[], 0)["asked_before"], 2);
    assert_has(&serving.get("/api/v1/runs?where=score.supported:0", &[]).text(), &Trace::id(0));
}
