//! What lies in other traces: evaluations of the runs, and requests that are no run.

use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::trace::v1::span::Event;
use prost::Message;

use super::*;
use crate::support::encodings::evaluation;
use crate::support::traces::attribute;

/// Ends the run with a reply that has this id.
fn replying(trace: Trace, response_id: &str) -> Trace {
    let attributes =
        vec![attribute("gen_ai.operation.name", "chat"), attribute("gen_ai.response.id", response_id)];
    trace.step("chat", attributes)
}

fn verdict(response_id: &str, explanation: &str) -> Vec<KeyValue> {
    vec![
        attribute("gen_ai.evaluation.name", "correctness"),
        attribute("gen_ai.evaluation.score.label", "fail"),
        attribute("gen_ai.evaluation.explanation", explanation),
        attribute("gen_ai.response.id", response_id),
    ]
}

/// A log record in the trace with this number, at that trace's start.
fn import_verdict(project: &Project, number: u64, verdict: Vec<KeyValue>) {
    let mut request = evaluation(number, "");
    let log = &mut request.resource_logs[0].scope_logs[0].log_records[0];
    log.time_unix_nano = Trace::new(number, "").spans()[0].span.start_time_unix_nano;
    log.attributes = verdict;
    project.write("logs.pb", request.encode_to_vec());
    project.ok(&["import", "logs.pb"]);
}

/// A trace of one span that is no run, with an event for each verdict.
fn request(number: u64, attributes: &[(&str, &str)], verdicts: Vec<Vec<KeyValue>>) -> Vec<Span> {
    let mut spans = Trace::new(number, "v1").spans();
    let event =
        |attributes| Event { name: "gen_ai.evaluation.result".into(), attributes, ..Event::default() };
    spans[0].span.name = "POST /feedback".into();
    spans[0].span.attributes = attributes.iter().map(|(key, value)| attribute(key, *value)).collect();
    spans[0].span.events = verdicts.into_iter().map(event).collect();
    spans
}

fn is_stored(project: &Project, text: &str) -> bool {
    files_holding(project, text).iter().any(|file| file.starts_with("writers/"))
}

#[test]
fn evaluations_of_the_run_go_from_other_traces_and_those_of_other_runs_stay() {
    let project =
        Project::with(&spans([replying(theirs(0), "r0"), replying(anothers(1), "r1"), anothers(2)]));
    // Alone in a trace, beside one of another run, and inside another run.
    for number in [5, 6, 2] {
        import_verdict(&project, number, verdict("r0", MARK));
    }
    import_verdict(&project, 6, verdict("r1", "in a log"));
    project.import(&request(7, &[], vec![verdict("r0", MARK), verdict("r1", "in an event")]));
    project.import(&request(8, &[("comment", MARK)], vec![verdict("r0", "")]));
    let others = shown(&project, &[1]);

    let deleted = project.json(&DELETE);
    assert_eq!([&deleted["runs"], &deleted["other_traces"], &deleted["evaluations"]], [1, 2, 3]);
    assert_forgotten(&project);
    assert!(is_stored(&project, "in a log") && is_stored(&project, "in an event"));
    assert_eq!(shown(&project, &[1]), others);
    assert_eq!(
        project.runs().iter().map(|run| run["passed"].clone()).collect::<Value>(),
        json!([false, null])
    );
}

#[test]
fn without_content_a_graders_span_loses_the_evaluation_too() {
    let project = Project::new();
    project.write("tracemend.toml", "[privacy]\ncontent = 'none'\nkeep_attributes = ['user.id']");
    let mut of_theirs = verdict("r0", "");
    of_theirs[0] = attribute("gen_ai.evaluation.name", MARK);
    of_theirs[1] = attribute("gen_ai.evaluation.score.value", 3);
    project.import(&spans([replying(theirs(0), "r0"), replying(anothers(1), "r1")]));
    project.import(&request(7, &[], vec![of_theirs, verdict("r1", "")]));
    assert_eq!(project.json(&DELETE)["evaluations"], 1);
    assert_forgotten(&project);
    assert_eq!(project.runs()[0]["passed"], false);
}

#[test]
fn of_replies_with_one_id_an_evaluation_goes_with_the_nearest() {
    let project = Project::with(&spans([replying(theirs(0), "same"), replying(anothers(100), "same")]));
    import_verdict(&project, 10, verdict("same", MARK));
    import_verdict(&project, 110, verdict("same", "of the other"));
    project.ok(&DELETE);
    assert_forgotten(&project);
    assert_eq!(project.runs()[0]["passed"], false);
}

#[test]
fn an_evaluation_of_a_conversation_goes_with_its_last_run() {
    let of_chat = |chat: &str, explanation: &str| {
        let mut verdict = verdict("", explanation);
        verdict[3] = attribute("gen_ai.conversation.id", chat);
        verdict
    };
    let in_shared_chat = theirs(1).root("gen_ai.conversation.id", "chat-8");
    let project = Project::with(&spans([theirs(0), in_shared_chat, anothers(2)]));
    let their_chat = format!("chat-{MARK}");
    import_verdict(&project, 5, of_chat(&their_chat, ""));
    project.import(&request(
        6,
        &[],
        vec![of_chat(&their_chat, ""), of_chat("chat-8", "of a chat that stays")],
    ));
    project.ok(&DELETE);
    assert_forgotten(&project);
    assert!(is_stored(&project, "of a chat that stays"));
}

#[test]
fn a_trace_that_is_no_run_goes_with_the_last_run_of_its_user_or_conversation() {
    let in_shared_chat = theirs(1).root("gen_ai.conversation.id", "chat-8");
    let project = Project::with(&spans([theirs(0), in_shared_chat, replying(anothers(2), "r2")]));
    let their_chat = format!("chat-{MARK}");
    project.import(
        &[
            request(5, &[("user.id", "u7"), ("comment", MARK)], vec![]),
            request(6, &[("gen_ai.conversation.id", &their_chat)], vec![]),
            request(7, &[("gen_ai.conversation.id", "chat-8"), ("comment", "of a chat that stays")], vec![]),
            request(8, &[("user.id", "u8"), ("comment", "of another user")], vec![]),
            request(9, &[("user.id", "u7")], vec![verdict("r2", "of another run")]),
        ]
        .concat(),
    );
    assert_eq!(project.json(&DELETE)["other_traces"], 2);
    assert_forgotten(&project);
    for text in ["of a chat that stays", "of another user", "of another run"] {
        assert!(is_stored(&project, text), "{text}");
    }
}
