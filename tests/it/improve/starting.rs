//! `init`, `propose`, and findings from the user's own store.

use super::*;
use crate::support::traces::{Span, Trace};

/// Stored runs in which `tool` comes back empty three times, or else `lookup` loops.
fn production(tool: &str) -> Vec<Span> {
    let run = |number: u64| {
        let question = json!([{"role": "user", "parts": [{"type": "text", "content": format!("question {}", number % 8)}]}]);
        let trace = Trace::new(number, "v1").root("gen_ai.input.messages", question);
        let step = |trace: Trace, at| match number % 4 {
            0 => trace.turn("lookup", "{}", r#"{"state": "pending"}"#),
            _ => trace.turn(tool, &format!(r#"{{"query": "try {at}"}}"#), "[]"),
        };
        (0..3).fold(trace, step).chat().spans()
    };
    (0..12).flat_map(run).collect()
}

fn id_of(bench: &Bench, kind: &str) -> String {
    let findings = bench.json(&["findings"]);
    let found = findings["findings"].as_array().unwrap().iter().find(|finding| finding["kind"] == kind);
    found.unwrap()["id"].as_str().unwrap().into()
}

#[test]
fn what_init_writes_works_with_every_comment_taken_up() {
    let bench = Bench(Project::new());
    bench.ok(&["init", "agent"]);
    assert_has(&bench.error(&["init", "agent"]), "exists already");
    let uncomment = regex::Regex::new(r"(?m)^# (\w+ = )").unwrap();
    for file in ["agent/tracemend.toml", "agent/gate/gate.toml"] {
        bench.write(file, uncomment.replace_all(&bench.read(file), "$1").replace("2027", "2999"));
    }
    bench.replace("agent/tracemend.toml", r#"["python3", "agent.py"]"#, "['echo', '5']");
    bench.judges("true", "inconclusive", "1 held-out task");
}

#[test]
fn init_seeds_distinct_tasks_from_stored_runs_and_warns() {
    let bench = Bench(Project::with(&production("search")));
    let output = bench.run(&["init", "--seed", "3", "--finding", "call-loop"]).exits(0);
    assert_has(&output.stderr, "real users' words");
    let inputs = |file: &str| {
        let lines =
            bench.read(file).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
        column(&lines, "input")
    };
    assert_eq!(
        [inputs("tasks.jsonl"), inputs("gate/holdout.jsonl")],
        [json!(["question 0"]), json!(["question 4"])]
    );
    bench.ok(&["init", "--seed"]);
    assert_eq!(
        bench.read("tasks.jsonl").lines().count() + bench.read("gate/holdout.jsonl").lines().count(),
        8
    );
    assert_has(&bench.error(&["init", "--seed"]), "tasks already");
}

#[test]
fn propose_prints_a_patch_and_runs_nothing() {
    let bench = Bench(Project::with(&production("search")));
    bench.write(
        "tracemend.toml",
        "run = ['touch', 'ran']\neditable = ['*.yaml', '*.md']\n[surfaces]\ninstructions = { file = 'system.md' }\n\
         max_empty_retrievals = { file = 'a.yaml', key = 'tools.{tool}.tries' }\n",
    );
    bench.write("a.yaml", "tools:\n  search: {tries: 6}  # why\n");
    bench.write("system.md", "Be kind.\r\n");
    let cap = "--- a/a.yaml\n+++ b/a.yaml\n@@ -1,2 +1,2 @@\n tools:\n-  search: {tries: 6}  # why\n+  search: {tries: 2}  # why\n";
    assert_eq!(bench.ok(&["propose"]), cap);
    let rule = bench.ok(&["propose", "--finding", &id_of(&bench, "call-loop")]);
    assert_has(&rule, " Be kind.\r\n+\r\n+Never repeat a call to lookup with the same arguments.");
    assert_has(&bench.ok(&["propose", "--finding", "access-denied-retry"]), "+If a tool refuses access");
    assert_has(&bench.ok(&["propose", "--finding", "tool-error"]), "+If a tool fails twice");
    assert_has(&bench.ok(&["propose", "--finding", "invented-argument"]), "then ask the user for it.");
    let none = bench.json(&["propose", "--finding", "tool-timeout"]);
    assert_eq!(none["patch"], Value::Null);
    assert_has(none["summary"].as_str().unwrap(), "needs `tool_timeout` under [surfaces]");
    assert_has(&bench.error(&["propose", "--finding", "slowness"]), "no kind of finding");
    assert!(!bench.path("ran").exists() && bench.read("a.yaml").contains('6'));

    let settings = bench.read("tracemend.toml");
    let proposal_with_mute = |until: &str| {
        let mute = format!("[[mute]]\nkind = 'repeated-empty-retrieval'\nreason = 'known'\nuntil = {until}");
        bench.write("tracemend.toml", format!("{settings}{mute}"));
        bench.ok(&["propose"])
    };
    assert_ne!(proposal_with_mute("2999-01-01"), cap);
    assert_eq!(proposal_with_mute("2020-01-01"), cap);
}

#[test]
fn a_stored_finding_is_mended_when_the_visible_tasks_reproduce_it() {
    let bench = Bench::helpdesk();
    bench.import(&production("search_policies"));
    let id = id_of(&bench, "repeated-empty-retrieval");
    bench.decided(bench.improve(&["--finding", &id, "--k", "2"]), "accepted", "");
    assert_eq!(bench.decision()["finding"]["id"], id.as_str());

    let looping = ["--finding", &id_of(&bench, "call-loop")];
    assert_has(&bench.improve(&looping).exits(2).stderr, "needs `instructions` under [surfaces]");
    let stderr = bench.improve(&[&looping[..], &["--editor", "true"]].concat()).exits(2).stderr;
    assert_has(&stderr, "the visible tasks do not reproduce call-loop (lookup); add tasks");
}

#[test]
fn a_baseline_without_the_traces_that_a_finding_needs_stops_and_says_what_to_do() {
    for (file, old, new, advice) in [
        (
            "start.sh",
            "agent=",
            "export OTEL_TRACES_SAMPLER=always_off; agent=",
            "export to OTEL_EXPORTER_OTLP_ENDPOINT",
        ),
        ("start.sh", "agent=", "unset OTEL_RESOURCE_ATTRIBUTES; agent=", "include OTEL_RESOURCE_ATTRIBUTES"),
        ("harness.toml", "results = true", "results = false", "capture of content"),
    ] {
        let bench = Bench::helpdesk();
        bench.replace(&format!("agent/{file}"), old, new);
        let stderr = bench.improve(&["--finding", "repeated-empty-retrieval"]).exits(2).stderr;
        assert_has(&stderr, "sends none of the traces that repeated-empty-retrieval needs");
        assert_has(&stderr, advice);
    }
}

#[test]
fn without_a_finding_that_a_recipe_addresses_it_says_what_to_do() {
    let bench = Bench::doubler();
    assert_has(
        &bench.improve(&[]).exits(2).stderr,
        "no built-in recipe addresses task-failed; name a script",
    );
    bench.write("agent/answer.sh", "echo $((n * 2))");
    bench.refuses("nothing to improve");
    assert_has(&bench.error(&["improve", "--out", "out"]), "tracemend init");
}
