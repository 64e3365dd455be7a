//! Evaluation events as scores.

use serde_json::{Value, json};

use super::run;
use crate::dialects::sketch::{Sketch, assert_fields, import_log, only_run};
use crate::support::{Project, assert_has};

pub const EVALUATION: &str = "gen_ai.evaluation.result";

/// An event's attributes, with `more` added.
pub fn scoring(name: &str, value: Value, more: Value) -> Value {
    let mut event = json!({"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value});
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

fn scores(project: &Project) -> Value {
    project.runs().iter().map(|run| run["scores"].clone()).collect()
}

#[test]
fn any_name_and_value_is_a_score_and_no_outcome() {
    let label = |label: &str| json!({"gen_ai.evaluation.score.label": label});
    let project = run()
        .event(EVALUATION, scoring("stars", json!(4), label("good")))
        .event(EVALUATION, scoring("relevance", json!("0.5"), json!({})))
        .event(EVALUATION, scoring("tone", Value::Null, label("a bit rude")))
        .event(
            EVALUATION,
            scoring("pinned", json!(true), json!({"gen_ai.evaluation.explanation": "wrong order"})),
        )
        .event(EVALUATION, scoring("broken", Value::Null, json!({"error.type": "timeout"})))
        .project();
    let run = only_run(&project);
    let scores = json!({"pinned": true, "relevance": 0.5, "stars": 4, "tone": "a bit rude"});
    assert_fields(&run, &json!({"scores": scores, "passed": null}));
    assert_has(&project.ok(&["show", run["run_id"].as_str().unwrap(), "--format", "json"]), "wrong order");
}

#[test]
fn a_log_record_reaches_the_run_by_trace_or_by_reply_and_the_latest_stands() {
    let project = run().chat(3, 1, 10..19).with(json!({"gen_ai.response.id": "reply-1"})).project();
    let by_reply = || json!({"gen_ai.response.id": "reply-1"});
    import_log(&project, (1, 0), 1000, EVALUATION, scoring("thumbs", json!(1), json!({})));
    assert_eq!(scores(&project), json!([{"thumbs": 1}]));
    import_log(&project, (0, 0), 3000, EVALUATION, scoring("thumbs", json!(0), by_reply()));
    import_log(&project, (0, 0), 2000, EVALUATION, scoring("thumbs", json!(1), by_reply()));
    import_log(&project, (0, 0), 2000, EVALUATION, scoring("tone", Value::from("calm"), by_reply()));
    assert_eq!(scores(&project), json!([{"thumbs": 0, "tone": "calm"}]));
}

#[test]
fn a_score_that_names_only_a_conversation_reaches_each_run_without_its_own() {
    let of = |conversation: &str| json!({"gen_ai.conversation.id": conversation});
    let in_conversation = |sketch: Sketch, number, conversation| {
        sketch.trace(number).agent(1, 0, number..50, "clerk").with(of(conversation))
    };
    let first =
        in_conversation(Sketch::new(), 1, "c1").event(EVALUATION, scoring("stars", json!(1), of("c1")));
    let project = in_conversation(in_conversation(first, 2, "c1"), 3, "c2").project();
    assert_eq!(scores(&project), json!([{"stars": 1}, {}, {}]));

    import_log(&project, (0, 0), 2000, EVALUATION, scoring("stars", json!(5), of("c1")));
    import_log(&project, (0, 0), 1000, EVALUATION, scoring("stars", json!(4), of("c1")));
    assert_eq!(scores(&project), json!([{"stars": 1}, {"stars": 5}, {}]));

    let feedback = Sketch::new().trace(9).span(1, 0, 900..901, "POST /feedback", json!({"session.id": "c2"}));
    feedback.event(EVALUATION, scoring("stars", json!(2), json!({}))).import_into(&project);
    in_conversation(Sketch::new(), 4, "c1").import_into(&project);
    assert_eq!(scores(&project), json!([{"stars": 1}, {"stars": 5}, {"stars": 2}, {"stars": 5}]));
}

#[test]
fn an_evaluators_scores_go_to_the_run_that_it_judges() {
    let project = run().chat(3, 1, 10..19).with(json!({"gen_ai.response.id": "reply-1"})).project();
    let judge = Sketch::new().trace(9).agent(1, 0, 5000..6000, "judge");
    let judge = judge.event(EVALUATION, scoring("tone", json!(3), json!({"gen_ai.response.id": "reply-1"})));
    judge.event(EVALUATION, scoring("own", json!(1), json!({}))).import_into(&project);
    assert_eq!(scores(&project), json!([{"tone": 3}, {"own": 1}]));
}
