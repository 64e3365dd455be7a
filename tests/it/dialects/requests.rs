//! Several requests in one trace, and one request in several.

use serde_json::{Value, json};

use super::sketch::{Sketch, assert_fields, only_run};
use crate::delete::files_holding;
use crate::support::traces::{MONDAY_NS, Trace};
use crate::support::{Project, assert_has};

fn first_trace() -> String {
    format!("{:032x}", 1)
}

fn under(root: &str) -> Sketch {
    Sketch::new().span(1, 0, 0..700_000, root, json!({"customer.tier": "gold"}))
}

impl Sketch {
    /// An agent's span of one second under the root, with a model call and a tool call that gives its name.
    fn request(self, id: u64, start_ms: u64, agent: &str) -> Self {
        self.agent(id, 1, start_ms..start_ms + 1_000, agent).chat(id + 1, id, start_ms..start_ms + 100).tool(
            id + 2,
            id,
            start_ms + 100..start_ms + 200,
            "get",
            &format!("parcel-{id}"),
        )
    }

    fn paused(self, id: u64, parent: u64, start_ms: u64) -> Self {
        self.tool(id, parent, start_ms..start_ms + 10, "refund", "")
            .failing("")
            .event("exception", json!({"exception.type": "langgraph.errors.GraphInterrupt"}))
    }
}

fn column(project: &Project, field: &str) -> Value {
    project.runs().iter().map(|run| run[field].clone()).collect()
}

fn socket() -> Project {
    under("GET /ws").request(10, 1_000, "clerk").request(20, 600_000, "clerk").project()
}

#[test]
fn each_request_on_a_socket_is_a_run_with_its_own_end() {
    let project = under("GET /chat")
        .agent(10, 1, 1_000..3_000, "clerk")
        .failing("no route")
        .span(15, 1, 3_000..599_000, "websocket receive", json!({}))
        .span(16, 1, 599_500..599_900, "SELECT user", json!({}))
        .request(20, 600_000, "clerk")
        .request(30, 601_000, "billing")
        .project();
    assert_eq!(column(&project, "duration_ms"), json!([2_000.0, 2_000.0]));
    assert_eq!(column(&project, "findings"), json!([["run-failed"], []]));
    assert_eq!(column(&project, "trace_ids"), json!([[first_trace()], [first_trace()]]));
    assert_eq!(project.runs()[1]["attributes"]["customer.tier"], "gold");
    assert_has(&project.error(&["show", &first_trace()]), "holds 2 runs");
    assert_eq!(
        project.json(&["runs", "--where", &format!("run:{}", first_trace())])["runs"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn requests_without_a_silence_are_told_apart_by_a_socket_or_by_their_ids() {
    let twice = |root| under(root).request(10, 0, "clerk").request(20, 1_000, "clerk");
    assert_eq!(twice("GET /ws").project().runs().len(), 2);
    let task =
        |sketch: Sketch, id: u64| sketch.agent(id, 1, 0..900, "clerk").with(json!({"harness.task.id": id}));
    assert_eq!(column(&task(task(under("evaluation"), 10), 20).project(), "task_id"), json!(["10", "20"]));
}

#[test]
fn each_message_on_a_socket_may_go_through_a_pipeline_or_to_another_agent() {
    let pipeline = |sketch: Sketch, id: u64| {
        sketch.request(id, id * 2_000, "planner").request(id + 5, id * 2_000 + 1_000, "doer")
    };
    assert_eq!(
        column(&[10, 20, 30].into_iter().fold(under("GET /ws"), pipeline).project(), "llm_calls"),
        json!([2, 2, 2])
    );
    assert_eq!(
        under("GET /ws").request(10, 0, "sales").request(20, 30_000, "billing").project().runs().len(),
        2
    );
}

#[test]
fn a_pipeline_within_one_request_stays_one_run_under_its_trace_id() {
    let one_run = json!({"run_id": first_trace()});
    under("POST /draft").request(10, 0, "writer").request(20, 9_000, "writer").gives(one_run.clone());
    under("GET /ws")
        .request(10, 0, "writer")
        .request(20, 1_000, "critic")
        .request(30, 2_000, "writer")
        .gives(one_run.clone());
    under("POST /draft").request(10, 0, "writer").request(20, 60_000, "mailer").gives(one_run.clone());
    let rendering = under("job").request(10, 0, "writer").span(15, 1, 1_000..60_000, "render", json!({}));
    rendering.request(20, 60_000, "writer").gives(one_run);
}

#[test]
fn a_score_that_names_a_sockets_trace_goes_by_its_span_or_its_time() {
    let project = socket();
    let at =
        |ms: u64| chrono::DateTime::from_timestamp_nanos((MONDAY_NS + ms * 1_000_000) as i64).to_rfc3339();
    let scores = [
        json!({"trace_id": first_trace(), "name": "early", "value": 1, "at": at(5_000)}),
        json!({"trace_id": first_trace(), "name": "late", "value": 1, "at": at(650_000)}),
        json!({"trace_id": first_trace(), "name": "step", "value": 1, "span_id": format!("{:016x}", 11)}),
    ];
    project.write("scores.jsonl", scores.map(|score| score.to_string()).join("\n"));
    project.ok(&["score", "--file", "scores.jsonl"]);
    let names =
        |run: &Value| run["scores"].as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    assert_eq!(Vec::from_iter(project.runs().iter().map(names)), ["early step", "late"]);

    project.ok(&["score", project.runs()[1]["run_id"].as_str().unwrap(), "own", "1"]);
    assert_eq!(project.json(&["delete", "--where", "result:parcel-10", "--yes"])["scores"], 2);
    let run = only_run(&project);
    assert_eq!(names(&run), "late own");
    assert_fields(&run, &json!({"state": "complete", "attributes": {"customer.tier": "gold"}}));
    assert_eq!(files_holding(&project, "parcel-10"), [""; 0]);
}

#[test]
fn deleting_or_pruning_all_requests_takes_the_socket_too() {
    for command in [&["delete", "--where", "agent:clerk", "--yes"][..], &["prune", "--before", "2100-01-01"]]
    {
        let project = socket();
        assert_eq!(project.json(command)["runs"], 2);
        assert_eq!(files_holding(&project, "GET /ws"), [""; 0]);
    }
}

fn pausing() -> Sketch {
    let in_chat = json!({"gen_ai.conversation.id": "c1"});
    Sketch::new()
        .agent(1, 0, 0..1_000, "clerk")
        .with(in_chat)
        .chat(2, 1, 0..9)
        .paused(3, 1, 10)
        .with(json!({"gen_ai.tool.call.id": "k1"}))
}

fn resuming(sketch: Sketch, attributes: Value) -> Sketch {
    sketch.trace(2).agent(1, 0, 3_600_000..3_602_000, "clerk").with(attributes)
}

#[test]
fn a_pause_and_its_resumption_are_one_run_that_leaves_the_wait_out() {
    let in_chat = json!({"gen_ai.conversation.id": "c1"});
    let refund = |sketch: Sketch| sketch.tool(2, 1, 3_600_000..3_600_010, "refund", "done");
    let by_call_id = refund(resuming(pausing(), in_chat.clone())).with(json!({"gen_ai.tool.call.id": "k1"}));
    let by_link = refund(resuming(pausing(), json!({})).linked_to(1));
    let command = json!({"gen_ai.input.messages": r#"{"graph": null, "update": null, "resume": "yes"}"#});
    let by_command = refund(resuming(pausing(), in_chat.clone()).with(command));
    for sketch in [by_call_id, by_link, by_command] {
        sketch.gives(json!({"run_id": first_trace(), "tool_calls": 1, "duration_ms": 3_000.0}));
    }

    let next_message = refund(resuming(pausing(), in_chat)).with(json!({"gen_ai.tool.call.id": "k2"}));
    assert_eq!(next_message.project().runs().len(), 2);
    let never_paused = resuming(Sketch::new().agent(1, 0, 0..9, "clerk"), json!({})).linked_to(1);
    assert_eq!(never_paused.project().runs().len(), 2);
}

#[test]
fn a_resumption_on_the_same_socket_is_no_new_request() {
    let paused = under("GET /ws").agent(10, 1, 0..1_000, "clerk").paused(11, 10, 10);
    paused.request(20, 60_000, "clerk").gives(json!({"duration_ms": 2_000.0}));
}

#[test]
fn any_agents_loop_is_found_although_each_result_has_a_new_process_id() {
    let has_loop = |result: fn(u64) -> Value| {
        let turn = |trace: Trace, turn| trace.turn("status", "{}", &result(turn).to_string());
        let project = Project::with(&(1..=4).fold(Trace::new(1, "v1"), turn).chat().spans());
        only_run(&project)["findings"].as_array().unwrap().contains(&json!("call-loop"))
    };
    assert!(has_loop(|turn| json!({"state": "stuck", "pid": 700 + turn, "elapsed_s": turn as f64 / 7.0})));
    assert!(!has_loop(|turn| json!({"state": "busy", "pid": 700 + turn, "percent": turn})));
}

#[test]
fn a_call_known_only_from_messages_shows_its_own_process_id() {
    let chat = |sketch: Sketch, turn: u64| {
        let answer = json!({"role": "tool", "tool_call_id": format!("c{}", turn - 1), "content": format!("stuck, pid {turn}")});
        let request = json!({"role": "assistant", "tool_calls": [{"id": format!("c{turn}"), "name": "status", "args": {}}]});
        sketch
            .chat(turn + 1, 1, turn * 10..turn * 10 + 5)
            .with(json!({"gen_ai.input.messages": [answer], "gen_ai.output.messages": [request]}))
    };
    let steps = (1..=3).fold(Sketch::new().agent(1, 0, 0..99, "clerk"), chat).steps();
    assert_eq!([&steps[1]["result"], &steps[3]["result"]], ["stuck, pid 2", "stuck, pid 3"]);
}
