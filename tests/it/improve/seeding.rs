//! `init --seed` on conversations.

use super::*;
use crate::support::traces::{Span, Trace};

fn words(role: &str, text: &str) -> Value {
    json!({"role": role, "parts": [{"type": "text", "content": text}]})
}

/// One run of a conversation. The agent answers `re: MESSAGE`.
fn said(number: u64, conversation: &str, message: &str) -> Trace {
    Trace::new(number, "v1")
        .root("gen_ai.conversation.id", conversation)
        .root("gen_ai.input.messages", json!([words("user", message)]))
        .root("gen_ai.output.messages", json!([words("assistant", &format!("re: {message}"))]))
}

/// The same, where the model's prompt repeats an earlier reply.
fn said_after(number: u64, conversation: &str, reply: &str, message: &str) -> Trace {
    let prompt = json!([words("assistant", reply), words("user", message)]);
    let attributes = [("gen_ai.operation.name", json!("chat")), ("gen_ai.input.messages", prompt)];
    let attributes = attributes.map(|(key, value)| crate::support::traces::attribute(key, value));
    said(number, conversation, message).step("chat", attributes.into())
}

fn store(runs: impl IntoIterator<Item = Trace>) -> Bench {
    let spans: Vec<Span> = runs.into_iter().flat_map(|run| run.chat().spans()).collect();
    Bench(Project::with(&spans))
}

/// The messages of each seeded task in these files, sorted.
fn seeded(bench: &Bench, files: [&str; 2]) -> Value {
    let text: String =
        files.iter().filter(|file| bench.path(file).exists()).map(|file| bench.read(file)).collect();
    let tasks =
        text.lines().filter(|line| line.contains("run-")).map(|line| serde_json::from_str(line).unwrap());
    let mut messages =
        Vec::from_iter(tasks.map(|task: Value| task.get("turns").unwrap_or(&task["input"]).clone()));
    messages.sort_by_key(Value::to_string);
    messages.into()
}

const RUN: [&str; 2] = ["tasks.jsonl", "gate/holdout.jsonl"];
const SET_APART: [&str; 2] = ["tasks.writes.jsonl", "gate/holdout.writes.jsonl"];

fn small_store() -> Bench {
    store([
        said(1, "a", "Hello"),
        said(2, "b", "Do you ship to Peru?"),
        said(3, "a", "Where is order 2001?").turn("get_order", "{}", "late"),
        said(4, "c", "Hi!"),
        said(5, "a", "Why is it late?"),
        said(6, "a", "Thanks!"),
        said(7, "b", "Thank you, bye"),
    ])
}

#[test]
fn a_conversation_is_one_task_without_its_closing_small_talk() {
    let bench = small_store();
    let output = bench.run(&["init", "--seed"]).exits(0);
    let first = json!(["Hello", "Where is order 2001?", "Why is it late?"]);
    assert_eq!(seeded(&bench, RUN), json!(["Do you ship to Peru?", first]));
    assert_has(&output.stderr, "Left out for being only small talk: 1 conversation.");

    bench.import(&said(8, "a", "One more question").chat().spans());
    assert_has(&bench.error(&["init", "--seed"]), "Left out as tasks already: 2 conversations.");
}

#[test]
fn a_query_selects_whole_conversations() {
    for query in ["tool:get_order", "input:\"it late\"", "input:thanks"] {
        let bench = small_store();
        bench.ok(&["init", "--seed", "--where", query]);
        assert_eq!(
            seeded(&bench, RUN),
            json!([["Hello", "Where is order 2001?", "Why is it late?"]]),
            "{query}"
        );
    }
    let bench = small_store();
    assert_has(&bench.error(&["init", "--seed", "--where", "tool:refund"]), "no run");
    assert!(!bench.path("tracemend.toml").exists());
}

#[test]
fn a_task_ends_where_a_message_is_missing_or_the_conversation_gets_too_long() {
    let long = (100..130).map(|number| said(number, "long", &format!("step {number}")));
    let runs = [
        said_after(1, "pruned", "It is on its way.", "Please hurry it up"),
        said(2, "unsampled", "one"),
        said_after(3, "unsampled", "re: one", "two"),
        said_after(4, "unsampled", "re: three", "four"),
        said(5, "blank", "first"),
        Trace::new(6, "v1").root("gen_ai.conversation.id", "blank"),
        said(7, "blank", "third"),
    ];
    let bench = store(runs.into_iter().chain(long));
    assert_has(&bench.error(&["init", "--seed", "--where", "input:third"]), "a message that the store lacks");
    let stderr = bench.run(&["init", "--seed"]).exits(0).stderr;
    let start = Vec::from_iter((100..120).map(|number| format!("step {number}")));
    assert_eq!(seeded(&bench, RUN), json!(["first", ["one", "two"], start]));
    assert_has(&stderr, "Left out for a message that the store lacks: 1 conversation.");
    assert_has(&stderr, "Cut short for a message that the store lacks: 2 conversations.");
    assert_has(&stderr, "Cut short for having over 20 messages: 1 conversation.");
}

#[test]
fn a_greeting_that_opens_most_prompts_is_no_missing_message() {
    let opened =
        |number: u64| said_after(number, &format!("c{number}"), "How can I help?", &format!("q{number}"));
    let bench = store([opened(1), opened(2), said_after(3, "pruned", "It is late.", "Why?")]);
    bench.ok(&["init", "--seed"]);
    assert_eq!(seeded(&bench, RUN), json!(["q1", "q2"]));
}

#[test]
fn tasks_that_may_write_are_set_apart_in_both_sets() {
    let runs = [
        said(1, "a", "Refund 2001").turn("issue_refund", "{}", "").failing("declined"),
        said(2, "a", "Is it done?"),
        said(3, "b", "Count my orders").turn("run_sql", "{}", "3"),
        said(4, "c", "Where is 2002?").turn("get_order", "{}", "late"),
        said(5, "d", "I want out").turn("cancel_order", "{}", "ok"),
        said(6, "e", "I want out"),
    ];
    let bench = store(runs.clone());
    let stderr = bench.run(&["init", "--seed"]).exits(0).stderr;
    assert_eq!(seeded(&bench, RUN), json!(["Where is 2002?"]));
    assert_eq!(
        seeded(&bench, SET_APART),
        json!(["Count my orders", "I want out", ["Refund 2001", "Is it done?"]])
    );
    assert_eq!(SET_APART.map(|file| bench.read(file).lines().count()), [1, 2]);
    assert_has(&bench.read(SET_APART[0]), r#""may_write":["cancel_order"]"#);
    assert_has(&stderr, "a tool that writes (cancel_order and issue_refund): 2 tasks.");
    assert_has(&stderr, "a tool of unknown effect (run_sql): 1 task.");
    assert_has(&stderr, "`improve` does not run the tasks that are set apart");
    assert_has(&bench.error(&["init", "--seed"]), "tasks already");

    let bench = store(runs);
    bench.write("tracemend.toml", "[tools]\nreads = ['run_sql']\n");
    bench.ok(&["init", "--seed"]);
    assert_eq!(seeded(&bench, RUN), json!(["Count my orders", "Where is 2002?"]));
}

#[test]
fn many_repeats_do_not_hide_an_older_conversation() {
    let repeats = (1..200).map(|number| said(number, &format!("c{number}"), "Opening hours?"));
    let bench = store(repeats.chain([said(0, "old", "Do you ship to Peru?")]));
    bench.ok(&["init", "--seed", "2"]);
    assert_eq!(seeded(&bench, RUN), json!(["Do you ship to Peru?", "Opening hours?"]));
}
