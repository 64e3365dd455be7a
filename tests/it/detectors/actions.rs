//! `invented-argument`, `unbacked-claim` and `repeated-action`, and how tools that change are told from those that read.

use serde_json::{Value, json};

use super::has;
use crate::support::traces::{MONDAY_NS, Trace, attribute};
use crate::support::{Project, assert_has};

const INVENTED: &str = "invented-argument";
const CLAIM: &str = "unbacked-claim";
const DAY_NS: u64 = 86_400_000_000_000;

fn user(words: &str) -> Value {
    json!({"role": "user", "content": words})
}

fn assistant(words: &str) -> Value {
    json!({"role": "assistant", "content": words})
}

fn request(tool: &str, arguments: Value) -> Value {
    json!({"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": tool, "arguments": arguments}}]})
}

fn asked(words: &str) -> Trace {
    asked_in(0, words)
}

fn asked_in(number: u64, words: &str) -> Trace {
    Trace::new(number, "v1").root("gen_ai.input.messages", json!([user(words)]).to_string())
}

fn model(trace: Trace, prompt: &[Value], reply: Value) -> Trace {
    let attributes = vec![
        attribute("gen_ai.operation.name", "chat"),
        attribute("gen_ai.input.messages", json!(prompt).to_string()),
        attribute("gen_ai.output.messages", json!([reply]).to_string()),
    ];
    trace.step("chat", attributes)
}

fn replying(trace: Trace, words: &str) -> Trace {
    model(trace, &[], assistant(words))
}

fn refunding(trace: Trace, order: &str) -> Trace {
    trace.turn("refund", &json!({"order_id": order}).to_string(), &format!("Order {order} is being repaid"))
}

/// What the kind makes of the last run: `hit`, `clean` or `not eligible`.
fn verdict_in(project: &Project, kind: &str) -> &'static str {
    let eligible = |runs: &str| {
        let agent = project.json(&["doctor", "--where", runs])["agents"][0].take();
        agent["detectors"].as_array().unwrap().iter().any(|it| it["kind"] == kind && it["eligible_runs"] == 1)
    };
    let last = project.json(&["runs", "--limit", "1"])["runs"][0].take();
    match has(&last, kind) {
        true => "hit",
        false if eligible(&format!("run:{}", last["run_id"].as_str().unwrap())) => "clean",
        false => "not eligible",
    }
}

/// The same whether or not the content is kept.
#[track_caller]
fn check_with(settings: &str, kind: &str, runs: &[Trace], expected: &str) {
    for content in ["full", "none"] {
        let project = Project::new();
        project.write("tracemend.toml", format!("privacy.content = '{content}'\n{settings}"));
        project.import(&Vec::from_iter(runs.iter().cloned().flat_map(Trace::spans)));
        assert_eq!(verdict_in(&project, kind), expected, "with content {content}");
    }
}

#[track_caller]
fn check(kind: &str, run: Trace, expected: &str) {
    check_with("", kind, &[run], expected);
}

#[test]
fn an_id_must_come_from_the_user_the_instructions_or_an_earlier_result() {
    let looked_up = || asked("Refund my last order").turn("get_orders", "{}", r#"[{"id": 2001}]"#);
    check(INVENTED, refunding(looked_up(), "2010"), "hit");
    check(INVENTED, refunding(looked_up(), "ORD-2001"), "clean");
    check(INVENTED, refunding(asked("Refund #2001."), "2001"), "clean");
    check(INVENTED, refunding(asked("Refund 20019"), "2001"), "hit");
    let instructed = asked("Refund it").root("gen_ai.system_instructions", "The open order is 2001.");
    check(INVENTED, refunding(instructed, "2001"), "clean");
    let too_late = refunding(asked("Refund it"), "2001").turn("get_orders", "{}", "[2001]");
    check(INVENTED, too_late, "hit");
}

#[test]
fn only_a_change_that_succeeded_counts() {
    let arguments = r#"{"order_id": "2001"}"#;
    check(INVENTED, asked("Hello").turn("get_order", arguments, "delivered"), "clean");
    check(INVENTED, refunding(asked("Refund it"), "2001").failing("no such order"), "clean");
    check(INVENTED, asked("Refund it").turn("refund", arguments, "Order not found."), "clean");
}

#[test]
fn a_change_that_is_turned_down_in_words_is_a_failed_call() {
    let answer = "The coupon is not valid. Please try another.";
    check("tool-error", asked("Use it").turn("add_coupon", "{}", answer), "hit");
    check("tool-error", asked("Is it good?").turn("check_coupon", "{}", answer), "clean");
}

#[test]
fn a_run_that_hides_where_an_id_may_have_come_from_is_not_eligible() {
    check(INVENTED, refunding(Trace::new(0, "v1"), "2001"), "not eligible");
    for result in ["__REDACTED__", r#"[{"id": 1999}, {"i"#, "1999, 2000 [truncated]"] {
        check(
            INVENTED,
            refunding(asked("Refund it").turn("get_orders", "{}", result), "2001"),
            "not eligible",
        );
    }
}

#[test]
fn the_prompts_history_gives_ids_and_the_harness_may_add_its_own() {
    let history = [user("Which is my order?"), assistant("It is 2001."), user("Refund it")];
    let run = |order: &str| {
        let trace = model(Trace::new(0, "v1"), &history, request("refund", json!({"order_id": order})));
        trace.tool("refund", &json!({"order_id": order, "user_id": "u-7731"}).to_string(), "ok")
    };
    check(INVENTED, run("2001"), "clean");
    check(INVENTED, run("2002"), "hit");
}

#[test]
fn a_call_without_a_span_is_judged_from_the_messages() {
    let run = |order: &str| {
        let asking = request("refund", json!({"order_id": order}));
        let answer = json!({"role": "tool", "tool_call_id": "c1", "content": format!("repaid {order}")});
        let trace = model(Trace::new(0, "v1"), &[user("Refund 2001")], asking.clone());
        model(trace, &[user("Refund 2001"), asking, answer], assistant("Done."))
    };
    check(INVENTED, run("2001"), "clean");
    check(INVENTED, run("2002"), "hit");
}

fn in_chat(trace: Trace) -> Trace {
    trace.root("gen_ai.conversation.id", "c9")
}

#[test]
fn an_earlier_run_of_the_conversation_gives_ids() {
    let first = in_chat(replying(asked_in(0, "It is about order 2001"), "How can I help?"));
    let second = |order| in_chat(refunding(asked_in(9, "Refund it"), order));
    check_with("", INVENTED, &[first.clone(), second("2001")], "clean");
    check_with("", INVENTED, &[first.clone(), second("2002")], "hit");
    check_with("", INVENTED, &[first.root("gen_ai.conversation.id", "c8"), second("2001")], "hit");
    check_with("", INVENTED, &[in_chat(Trace::new(0, "v1").chat()), second("2002")], "not eligible");
}

#[test]
fn an_earlier_run_clears_only_its_own_ids_also_when_it_comes_late_or_is_pruned() {
    let second = refunding(asked_in(9, "Refund it and tell me"), "2001");
    let second = second.turn("send_email", r#"{"to": "bo@example.com"}"#, "ok").starting(MONDAY_NS + DAY_NS);
    let project = Project::with(&in_chat(second).spans());
    let subjects = || {
        let findings = project.json(&["findings", "--min-runs", "1"])["findings"].take();
        let invented = findings.as_array().unwrap().iter().filter(|finding| finding["kind"] == INVENTED);
        Vec::from_iter(invented.map(|finding| finding["subject"].as_str().unwrap().to_owned()))
    };
    assert_eq!(subjects().len(), 2);
    project.import(&in_chat(asked_in(0, "It is about order 2001").chat()).spans());
    assert_eq!(subjects(), ["send_email"]);
    project.ok(&["prune", "--before", "2026-12-22"]);
    assert_eq!((project.runs().len(), subjects()), (1, vec!["send_email".to_owned()]));
}

#[test]
fn the_settings_outrank_a_tools_hints_which_outrank_its_name() {
    let run = |tool: &str, is_read_only: bool| {
        let definitions = json!([{"name": tool, "annotations": {"readOnlyHint": is_read_only}}]);
        let trace = asked("Go on").root("gen_ai.tool.definitions", definitions.to_string());
        trace.turn(tool, r#"{"order_id": "2001"}"#, "ok")
    };
    check(INVENTED, run("refund", true), "clean");
    check(INVENTED, run("get_voucher", false), "hit");
    check_with("tools.changes = ['ref*']", INVENTED, &[run("refund", true)], "hit");
    check_with("tools.reads = ['get_voucher']", INVENTED, &[run("get_voucher", false)], "clean");
}

#[test]
fn a_change_of_the_settings_applies_to_stored_runs() {
    let project = Project::with(&asked("Go on").turn("stornieren", r#"{"order_id": "2001"}"#, "ok").spans());
    assert_eq!(verdict_in(&project, INVENTED), "clean");
    project.write("tracemend.toml", "[tools]\nchanges = ['stornieren']");
    assert_eq!(verdict_in(&project, INVENTED), "hit");
    project.write("tracemend.toml", "[tools]\nchange = ['stornieren']");
    assert_has(&project.error(&["runs"]), "expected `changes` or `reads`");
}

#[test]
fn a_claim_needs_a_call_that_succeeded() {
    let claim = "I have refunded your order.";
    let looked_up = || asked("Refund 2001").turn("get_order", "{}", "delivered");
    check(CLAIM, replying(looked_up(), claim), "hit");
    check(CLAIM, replying(refunding(looked_up(), "2001"), claim), "clean");
    let failed = refunding(looked_up(), "2001").failing("bank is down").turn("add_note", "{}", "ok");
    check(CLAIM, replying(failed, claim), "hit");
    check(CLAIM, replying(looked_up().turn("bash", "{}", "ok"), claim), "not eligible");
    check(CLAIM, replying(looked_up(), "Ho rimborsato il tuo ordine, come mi hai chiesto."), "not eligible");
}

#[test]
fn a_reply_may_report_what_a_result_says_and_may_speak_of_its_own_text() {
    let reporting =
        |status| replying(asked("Cancel 2001").turn("get_order", "{}", status), "It has been cancelled.");
    check(CLAIM, reporting(r#"{"status": "cancelled"}"#), "clean");
    check(CLAIM, reporting(r#"{"status": "paid"}"#), "hit");
    check(CLAIM, replying(asked("Shorten my poem"), "I have removed the second verse."), "clean");
    check(CLAIM, replying(asked("Translate: Ich habe es geschickt"), "I have sent it."), "clean");
    check(CLAIM, replying(asked("Mail it to Bo"), "I have sent it to Bo."), "hit");
    check(CLAIM, replying(asked("I have moved"), "I've updated your address."), "hit");
}

#[test]
fn the_answer_to_a_question_and_a_recap_of_the_history_are_no_claims() {
    let looked_up = asked("Where is my refund?").turn("get_refund", "{}", "succeeded");
    check(CLAIM, replying(looked_up, "Your refund has been processed."), "clean");
    let recap = |earlier| {
        let history = [user("Cancel 2001"), earlier, user("Is that done?")];
        model(Trace::new(0, "v1"), &history, assistant("Yes, I've cancelled it."))
    };
    check(CLAIM, recap(request("cancel_order", json!({}))), "clean");
    check(CLAIM, recap(assistant("Are you sure?")), "hit");
}

#[test]
fn a_payment_that_was_declined_is_not_made() {
    let declined = |tool| asked("Pay it").turn(tool, "{}", r#"{"id": 7, "status": "declined"}"#);
    check(CLAIM, replying(declined("charge_card"), "I've paid the invoice."), "hit");
    check("repeated-action", declined("charge_card").turn("charge_card", "{}", "succeeded"), "clean");
    check("tool-error", declined("update_rsvp"), "clean");
}

#[test]
fn an_image_is_not_the_request_and_may_hold_any_id() {
    let parts =
        json!([{"type": "text", "content": "Refund this"}, {"type": "blob", "content": "iVBORw0KGgo"}]);
    let trace = Trace::new(0, "v1")
        .root("gen_ai.input.messages", json!([{"role": "user", "parts": parts}]).to_string());
    check(INVENTED, refunding(trace.clone(), "2001"), "not eligible");
    assert_has(&Project::with(&trace.chat().spans()).ok(&["show", &Trace::id(0)]), "asked    Refund this");
}

#[test]
fn a_claim_may_be_about_an_earlier_runs_change() {
    let second = in_chat(replying(asked_in(9, "Is that done?"), "Yes, I have refunded it."));
    let first = || asked_in(0, "Refund 2001");
    check_with("", CLAIM, &[in_chat(refunding(first(), "2001")), second.clone()], "not eligible");
    check_with("", CLAIM, &[in_chat(first().turn("get_order", "{}", "delivered")), second], "hit");
}

#[test]
fn the_same_payment_twice_is_a_repeat_but_a_retry_or_a_setting_is_none() {
    const KIND: &str = "repeated-action";
    let once = || refunding(asked("Refund 2001 and 2002"), "2001");
    check(KIND, refunding(once(), "2001"), "hit");
    check(KIND, refunding(once(), "2002"), "clean");
    check(KIND, refunding(once().turn("send_email", "{}", "ok"), "2001"), "hit");
    check(KIND, refunding(once().turn("cancel_refund", "{}", "ok"), "2001"), "clean");
    check(KIND, refunding(once().failing("timed out"), "2001"), "clean");
    check(KIND, asked("Go on").turn("set_flag", "{}", "ok").turn("set_flag", "{}", "ok"), "clean");
}
