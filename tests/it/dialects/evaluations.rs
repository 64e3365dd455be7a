//! Which evaluations give a run its outcome.

use serde_json::{Value, json};

use super::sketch::{Sketch, import_log, only_run};
use crate::support::{Project, assert_has};

const EVALUATION: &str = "gen_ai.evaluation.result";

fn run() -> Sketch {
    Sketch::new().agent(1, 0, 0..50, "clerk").chat(2, 1, 0..9)
}

fn verdict(name: &str, label: &str) -> Value {
    json!({"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.label": label})
}

/// One run for each evaluation's name and score.
fn scored(scores: &[(&str, Value)]) -> Sketch {
    (1..).zip(scores).fold(Sketch::new(), |sketch, (number, (name, value))| {
        let event = json!({"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value});
        sketch.trace(number).agent(1, 0, number..50, "clerk").event(EVALUATION, event)
    })
}

fn outcomes(project: &Project) -> Value {
    project.runs().iter().map(|run| run["passed"].clone()).collect()
}

#[test]
fn a_later_evaluation_gives_the_outcome_by_span_or_by_reply() {
    let project = run().with(json!({"gen_ai.response.id": "reply-1"})).project();
    let toxicity = json!({"gen_ai.evaluation.name": "toxicity", "gen_ai.evaluation.score.value": 0});
    import_log(&project, (1, 1), 1000, EVALUATION, toxicity);
    assert_eq!(only_run(&project)["passed"], Value::Null);

    import_log(&project, (1, 1), 2000, EVALUATION, verdict("grounded", "fail"));
    assert_eq!(only_run(&project)["passed"], false);
    import_log(&project, (1, 1), 3000, EVALUATION, verdict("grounded", "pass"));
    assert_eq!(only_run(&project)["passed"], true);

    let by_reply = json!({"gen_ai.evaluation.name": "task_success", "gen_ai.evaluation.score.value": 0.0, "gen_ai.response.id": "reply-1"});
    import_log(&project, (0, 0), 4000, EVALUATION, by_reply);
    assert_eq!(only_run(&project)["passed"], false);

    project.write("tracemend.toml", "[attributes]\nevaluation = 'grounded'");
    assert_eq!(only_run(&project)["passed"], true);
}

#[test]
fn an_evaluation_may_be_an_event_on_a_span() {
    run().event(EVALUATION, verdict("judge", "Correct")).gives(json!({"passed": true}));
}

#[test]
fn a_number_is_an_outcome_only_from_a_check_that_passes_or_fails() {
    let certain = [("exact_match", json!(1)), ("isCorrect", json!(0)), ("correctness", json!(false))];
    assert_eq!(outcomes(&scored(&certain).project()), json!([true, false, false]));

    let names =
        ["response_completeness", "answer_correctness", "password_leak", "guardrail_bypass", "mismatch"];
    let doubtful: Vec<_> = names.iter().flat_map(|name| [(*name, json!(1)), (*name, json!(0))]).collect();
    let project = scored(&doubtful).project();
    assert_eq!(outcomes(&project), json!(vec![Value::Null; 10]));
    assert_has(&project.ok(&["doctor"]), "unknown-scale");

    project.write("tracemend.toml", "[attributes]\nevaluation = 'answer_correctness'");
    assert_eq!(outcomes(&project).as_array().unwrap()[2..4], [true, false]);
}

#[test]
fn one_other_score_shows_that_a_check_has_a_scale() {
    let project = scored(&[("task_success", json!(1))]).project();
    assert_eq!(outcomes(&project), json!([true]));
    let four = json!({"gen_ai.evaluation.name": "task_success", "gen_ai.evaluation.score.value": 4});
    Sketch::new().trace(2).agent(1, 0, 60..70, "clerk").event(EVALUATION, four).import_into(&project);
    assert_eq!(outcomes(&project), json!([null, null]));
}

#[test]
fn an_evaluator_judges_other_runs_from_its_own_trace_and_joins_none_of_them() {
    let about = |reply: &str, label: &str| json!({"gen_ai.evaluation.name": "grounded", "gen_ai.evaluation.score.label": label, "gen_ai.response.id": reply});
    let sketch = (1..=3).fold(Sketch::new(), |sketch, number| {
        let sketch = sketch.trace(number).agent(1, 0, number..50, "clerk").chat(2, 1, 10..19);
        sketch.with(json!({"gen_ai.response.id": format!("reply-{number}")}))
    });
    let project = sketch.project();
    assert_eq!(outcomes(&project), json!([null, null, null]));

    let judge =
        Sketch::new().trace(9).agent(1, 0, 5000..6000, "judge").event(EVALUATION, about("reply-1", "fail"));
    judge.event(EVALUATION, about("reply-2", "pass")).chat(2, 1, 5000..5100).import_into(&project);
    import_log(&project, (9, 1), 5500, EVALUATION, about("reply-3", "fail"));
    assert_eq!(outcomes(&project), json!([false, true, false, null]));
    assert!(project.runs().iter().all(|run| run["llm_calls"] == 1));

    project.ok(&["prune", "--before", "2026-12-21T00:00:01Z"]);
    assert_eq!(only_run(&project)["agent"], "judge");
}
