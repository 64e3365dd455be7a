//! No run is paid for twice.

use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::eventually;

#[test]
fn a_killed_command_has_stored_what_came_and_an_interrupted_one_waits_for_the_rest() {
    for (signal, stored) in [(Signal::KILL, 3), (Signal::INT, 4)] {
        let gate = Arc::new(Mutex::new(()));
        let (closed, at_gate) = (gate.lock(), gate.clone());
        let model = Model::start(move |request| {
            if request.number == 3 {
                drop(at_gate.lock());
            }
            sound_verdict(request)
        });
        let project = project_of(6, &model, "");
        let log = std::fs::File::create(project.path("log")).unwrap();
        let mut command = project.command(&["judge", "supported", "--jobs", "1"]);
        let mut child = command.stdout(Stdio::null()).stderr(log).spawn().unwrap();
        eventually("the fourth request has come", || model.requests().len() == 4);
        assert_has(&project.error(&JUDGE), "another `tracemend judge supported` is at work");
        kill_process(Pid::from_child(&child), signal).unwrap();
        eventually("it has noticed", || {
            child.try_wait().unwrap().is_some() || project.read("log").contains("Stopping")
        });
        drop(closed);
        assert!(!child.wait().unwrap().success());

        assert_eq!(judge(&project, &[], 0)["asked_before"], stored);
        assert_eq!(model.requests().len(), 4 + 6 - stored);
        assert_eq!(scores(&project), json!([0, 1, 1, 1, 0, 1]));
    }
}

#[test]
fn an_unreadable_answer_is_unknown_and_asked_again_only_on_request() {
    let model = Model::start(|request| if request.number == 0 { says("Hard to say.") } else { says("No.") });
    let project = project_of(1, &model, "");
    assert_has(
        &project.run(&JUDGE).exits(0).stderr,
        "no yes or no could be read in the reply \"Hard to say.\"",
    );
    assert_eq!(scores(&project), json!([null]));
    let report = judge(&project, &[], 0);
    assert_eq!((&report["unknown"], &report["failure_rate"]["rate"]), (&json!(1), &Value::Null));
    assert_eq!(model.requests().len(), 1);
    judge(&project, &["--retry-unknown"], 0);
    assert_eq!(scores(&project), json!([0]));
}

#[test]
fn a_model_that_never_answers_is_not_paid_for_long() {
    let model = Model::start(|_| says("As an AI model…"));
    let report = judge(&project_of(30, &model, ""), &["--jobs", "1"], 2);
    assert_eq!((&report["unknown"], &report["asked"]["left"]), (&json!(25), &json!(5)));
}

#[test]
fn another_question_replaces_the_old_answers_even_with_unknown() {
    let model = Model::start(|request| says(["Yes", "Yes", "No", "Hm"][request.number]));
    let ask = |question: &str| format!("[judges.supported]\nquestion = '''{question}'''");
    let project = project_of(2, &model, &ask("Is it right?"));
    judge(&project, &[], 0);
    use_model(&project, &model, &ask("\nIs it\n  right?\n"));
    assert_eq!(judge(&project, &[], 0)["to_ask"], 0);
    use_model(&project, &model, &ask("Is it kind?"));
    assert_eq!(judge(&project, &["--jobs", "1"], 0)["to_replace"], 2);
    assert_eq!(scores(&project), json!([null, 0]));
    assert_has(model.requests()[3].prompt(), "Is it kind?");
}
