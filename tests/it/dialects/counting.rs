//! What is one call, one turn and a control call, and when a count is unknown.

use serde_json::{Value, json};

use super::sketch::Sketch;

fn clerk() -> Sketch {
    Sketch::new().agent(1, 0, 0..100, "clerk")
}

fn tool_turns(sketch: &Sketch) -> Value {
    sketch.steps().iter().filter(|step| step["kind"] == "tool").map(|step| step["turn"].clone()).collect()
}

fn asking(calls: &[(&str, &str)]) -> Value {
    let parts = Value::from_iter(
        calls.iter().map(|(id, name)| json!({"type": "tool_call", "id": id, "name": name, "arguments": {}})),
    );
    json!({"gen_ai.output.messages": [{"role": "assistant", "parts": parts}]})
}

fn told(id: &str, response: &str) -> Value {
    json!({"gen_ai.input.messages": [{"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": response}]}]})
}

#[test]
fn a_count_is_unknown_unless_the_trace_shows_it() {
    clerk().gives(json!({"llm_calls": null, "tool_calls": null, "tool_errors": null, "input_tokens": null}));
    clerk().chat(2, 1, 0..9).gives(json!({"llm_calls": 1, "tool_calls": 0, "tool_errors": 0}));
    clerk().tool(2, 1, 0..9, "get", "x").gives(json!({"llm_calls": null, "tool_calls": 1}));
    Sketch::new().chat(1, 0, 0..9).gives(json!({"llm_calls": 1, "tool_calls": null}));
    (clerk().chat(2, 1, 0..9).with(json!({"gen_ai.response.finish_reasons": "tool_calls"})).chat(
        3,
        1,
        20..29,
    ))
    .gives(json!({"tool_calls": null}));
}

#[test]
fn part_of_the_tokens_is_no_total() {
    let no_usage = json!({"gen_ai.usage.input_tokens": null, "gen_ai.usage.output_tokens": null});
    let gap = |agent: Sketch| agent.chat(2, 1, 0..9).chat(3, 1, 10..19).with(no_usage.clone());
    gap(clerk()).gives(json!({"input_tokens": null}));
    gap(clerk()).failing("overloaded").gives(json!({"input_tokens": 100, "llm_calls": 2}));
    gap(clerk().with(json!({"gen_ai.usage.input_tokens": 250})))
        .gives(json!({"input_tokens": 250, "output_tokens": null}));
}

#[test]
fn an_input_count_that_leaves_out_the_cache_gets_it_added() {
    let cached =
        |tokens: u64| clerk().chat(2, 1, 0..9).with(json!({"gen_ai.usage.cache_read_input_tokens": tokens}));
    cached(60).gives(json!({"input_tokens": 100}));
    cached(4000).gives(json!({"input_tokens": 4100}));
}

#[test]
fn a_model_span_around_one_call_is_that_call_and_around_several_is_none() {
    clerk().chat(2, 1, 0..50).chat(3, 2, 1..49).gives(json!({"llm_calls": 1, "input_tokens": 100}));
    clerk()
        .chat(2, 1, 0..50)
        .chat(3, 2, 1..20)
        .chat(4, 2, 21..49)
        .gives(json!({"llm_calls": 2, "input_tokens": 200}));
}

#[test]
fn a_clients_span_beside_the_frameworks_is_a_copy_but_parallel_calls_are_not() {
    let framework =
        clerk().scope("openinference.instrumentation.langchain", "").chat(2, 1, 0..50).chat(3, 1, 0..50);
    framework.gives(json!({"llm_calls": 2}));
    (framework.scope("opentelemetry.instrumentation.openai", "").chat(4, 1, 1..49).chat(5, 1, 1..49))
        .gives(json!({"llm_calls": 2, "input_tokens": 200}));
}

#[test]
fn a_tool_servers_span_is_the_same_call_but_another_tool_inside_is_not() {
    let outer = clerk().chat(2, 1, 0..9).tool(3, 1, 10..50, "get", "x");
    let served =
        outer.clone().tool(4, 3, 11..49, "get", "x").with(json!({"gen_ai.tool.call.arguments": null}));
    served.gives(json!({"tool_calls": 1}));
    outer.tool(4, 3, 11..49, "read", "x").gives(json!({"tool_calls": 2}));
}

#[test]
fn each_of_two_agents_at_work_has_its_own_turns() {
    let team = clerk().agent(2, 1, 0..90, "left").agent(3, 1, 0..90, "right");
    let team =
        team.chat(4, 2, 0..9).tool(5, 2, 10..19, "a", "x").chat(6, 3, 15..24).tool(7, 2, 20..29, "a", "x");
    assert_eq!(tool_turns(&team.tool(8, 3, 30..39, "b", "x")), json!([0, 0, 1]));
}

#[test]
fn without_model_spans_calls_that_overlap_are_a_turn() {
    let calls = clerk().tool(2, 1, 0..20, "a", "x").tool(3, 1, 10..30, "a", "x").tool(4, 1, 30..40, "a", "x");
    assert_eq!(tool_turns(&calls), json!([0, 0, 1]));
}

#[test]
fn a_transfer_is_a_control_call_only_if_another_agent_takes_over() {
    let then = |tool, next| {
        let first = Sketch::new().span(9, 0, 0..99, "request", json!({})).agent(1, 9, 0..20, "clerk").chat(
            2,
            1,
            0..9,
        );
        first.tool(3, 1, 10..19, tool, "ok").agent(4, 9, 20..50, next).chat(5, 4, 21..29)
    };
    then("transfer_to_billing", "billing")
        .gives(json!({"tool_calls": 0, "agent": "clerk", "duration_ms": 50.0}));
    then("transfer_to_savings", "clerk").gives(json!({"tool_calls": 1}));
    then("transfer_to_human_agents", "grader").gives(json!({"tool_calls": 1}));
    then("transfer_money", "billing").gives(json!({"tool_calls": 1}));
}

#[test]
fn a_call_that_waits_for_approval_is_neither_work_nor_failure() {
    for exception in ["langgraph.errors.GraphInterrupt", "pydantic_ai.exceptions.ApprovalRequired"] {
        let call = clerk().chat(2, 1, 0..9).tool(3, 1, 10..19, "refund", "").failing("");
        call.event("exception", json!({"exception.type": exception}))
            .gives(json!({"tool_calls": 0, "tool_errors": 0, "findings": []}));
    }
}

#[test]
fn an_exception_that_the_tool_got_over_is_no_failure() {
    let call = clerk()
        .tool(2, 1, 0..9, "get", "found it")
        .event("exception", json!({"exception.type": "ConnectionError"}));
    call.gives(json!({"tool_errors": 0}));
    call.with(json!({"gen_ai.tool.call.result": null})).gives(json!({"tool_errors": 1}));
}

#[test]
fn a_requested_call_without_a_span_counts_if_it_was_answered() {
    let asked = clerk().chat(2, 1, 0..9).with(asking(&[("a", "get"), ("b", "made_up")])).tool(
        3,
        1,
        10..19,
        "get",
        "x",
    );
    asked.gives(json!({"tool_calls": 1}));
    asked
        .chat(4, 1, 20..29)
        .with(told("b", "Error: no such tool"))
        .gives(json!({"tool_calls": 2, "tool_errors": 1}));
}

#[test]
fn structured_output_that_is_asked_for_as_a_call_is_no_tool_call() {
    let question = json!({"gen_ai.input.messages": [{"role": "user", "content": "a lamp, please"}]});
    let routed = clerk().chat(2, 1, 0..9).with(asking(&[("r", "Route")])).chat(3, 1, 10..19).with(question);
    routed.gives(json!({"tool_calls": 0}));
    routed.with(asking(&[("a", "get")])).tool(4, 1, 20..29, "get", "x").gives(json!({"tool_calls": 1}));
}

#[test]
fn a_reused_call_id_gets_the_answer_of_its_own_turn() {
    let first =
        clerk().chat(2, 1, 0..9).with(told("0", "Error: an earlier run's")).with(asking(&[("0", "get")]));
    let second = first.chat(3, 1, 10..19).with(told("0", "one")).with(asking(&[("0", "get")]));
    let steps = second.chat(4, 1, 20..29).with(told("0", "two")).steps();
    assert_eq!([&steps[1]["result"], &steps[3]["result"]], ["one", "two"]);
}

#[test]
fn arguments_are_equal_whatever_their_spacing_and_order() {
    let spellings = [r#"{"a":1,"b":"é"}"#, r#"{"b": "\u00e9", "a": 1}"#, r#"{"kwargs": {"a": 1, "b": "é"}}"#];
    let run = (1..).zip(spellings).fold(clerk(), |run, (turn, arguments)| {
        let run = run.chat(turn * 2, 1, turn * 20..turn * 20 + 9);
        run.tool(turn * 2 + 1, 1, turn * 20 + 10..turn * 20 + 19, "get", "open")
            .with(json!({"gen_ai.tool.call.arguments": arguments}))
    });
    run.gives(json!({"findings": ["call-loop"]}));
}

#[test]
fn a_failed_model_call_takes_its_name_from_the_others_only_if_they_agree() {
    let named = |name: &str| json!({"gen_ai.response.model": name});
    let failed = clerk().chat(2, 1, 0..9).failing("overloaded").chat(3, 1, 10..19).with(named("small"));
    assert_eq!(failed.steps()[0]["name"], "small");
    assert_eq!(failed.chat(4, 1, 20..29).with(named("large")).steps()[0]["name"], Value::Null);
}
