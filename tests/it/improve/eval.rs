//! `tracemend eval`

use super::*;

/// Runs the manual's job on the folders `base` and `change`, and gives what its last step printed.
fn ci_job(bench: &Bench) -> Output {
    let job = crate::support::snippet("docs/compare.md", "tracemend eval");
    let steps = job.lines().filter_map(|line| line.split_once("run: tracemend ")?.1.split(" >>").next());
    let mut outputs = Vec::from_iter(steps.map(|step| bench.run(&Vec::from_iter(step.split(' ')))));
    let last = outputs.pop().unwrap();
    assert!(outputs.iter().all(|output| output.status == Some(0)));
    last
}

/// The doubler twice, with its 20 held-out tasks as the visible ones.
fn two_checkouts() -> Bench {
    let bench = Bench::doubler();
    bench.write("agent/tasks.jsonl", bench.read("agent/gate/holdout.jsonl"));
    bench.write("agent/gate/holdout.jsonl", doubling(1..=1));
    bench.shell("mv agent base; cp -r base change");
    bench
}

#[test]
fn the_manuals_ci_job_fails_a_version_that_crashes() {
    let bench = two_checkouts();
    bench.write("change/answer.sh", "exit 3");
    assert_has(&ci_job(&bench).exits(1).stderr, "change is worse on pass_rate");
}

#[test]
fn the_manuals_ci_job_needs_no_gate_and_counts_crashes_that_sent_no_trace() {
    let bench = Bench::helpdesk();
    bench.write("agent/tasks.jsonl", bench.read("agent/gate/holdout.jsonl"));
    bench.write("agent/tracemend.toml", "run = ['sh', 'start.sh']\ntasks = 'tasks.jsonl'\n");
    bench.shell("rm -r agent/gate; mv agent base; cp -r base change; echo 'echo broken >&2; exit 3' > change/start.sh");
    ci_job(&bench).exits(1);
    let compared = bench.json(&["compare", "base", "change"]);
    assert_eq!(compared["tasks"]["worse"].as_array().unwrap().len(), 11);
}

#[test]
fn the_manuals_ci_job_reads_the_settings_and_lets_latency_pass() {
    let bench = two_checkouts();
    bench.prepend("change/answer.sh", "sleep 0.2");
    ci_job(&bench).exits(0);

    let bench = two_checkouts();
    bench.write("change/answer.sh", "sleep 0.2; echo $((n * 2 - n % 2))");
    let rule = "[[rule]]\nname = 'slow'\nwhere = 'duration_ms:>190'\n";
    bench.write("change/tracemend.toml", bench.read("change/tracemend.toml") + rule);
    assert_has(&ci_job(&bench).exits(1).stderr, "finding:slow");
}

#[test]
fn the_manuals_ci_job_is_not_green_when_neither_version_runs() {
    let bench = two_checkouts();
    bench.shell("echo 'exit 3' | tee base/answer.sh change/answer.sh");
    assert_has(&ci_job(&bench).exits(2).stderr, "no run of either side passed");

    bench.replace("base/tracemend.toml", "'sh'", "'.venv/bin/python'");
    assert_has(&bench.run(&["eval", "base"]).exits(2).stderr, "`.venv/bin/python agent.sh` could not start");
}

#[test]
fn a_gain_on_conversations_is_clear_though_only_last_messages_have_outcomes() {
    let bench = two_checkouts();
    let task = |n: u32| json!({"id": n, "turns": ["double 0", format!("double {n}")], "expect": n * 2});
    for version in ["base", "change"] {
        let tasks: String = (1..=12).map(|n| format!("{}\n", task(n))).collect();
        bench.write(&format!("{version}/tasks.jsonl"), tasks);
    }
    // It crashes at the first message, so each of its trials has one run.
    bench.write("base/answer.sh", "exit 3");
    bench.write("change/answer.sh", "echo $((n * 2))");
    ci_job(&bench).exits(0);
    for (sides, verdict) in [(["base", "change"], "better"), (["change", "base"], "worse")] {
        let compared = bench.json(&["compare", sides[0], sides[1]]);
        assert_eq!(compared["metrics"][0]["verdict"], verdict);
        assert_eq!(compared["metrics"][0]["missing_runs"], json!({"baseline": 0, "candidate": 0}));
        assert!(!compared["warnings"].to_string().contains("trials"), "{compared}");
    }
}

#[test]
fn it_quotes_the_check_and_names_a_key_that_nothing_reads() {
    let bench = Bench::doubler();
    bench.prepend("agent/gate/gate.toml", "check = ['sh', 'check.sh']");
    bench.write("agent/gate/check.sh", "echo 'expected more' >&2; exit 1");
    let task = json!({"id": "t", "input": "double 2", "expected": "4", "forbids": "5", "must_pass": true});
    bench.write("agent/tasks.jsonl", task.to_string());
    let output = bench.run(&["eval", "agent"]).exits(0);
    assert_has(&output.stdout, "exited with status 1: expected more");
    assert_has(&output.stdout, "It fails must_pass tasks: t.");
    assert_has(&output.stderr, "did you mean \"forbid\"?");
    assert!(!output.stderr.contains("\"expect"));
}

#[test]
fn it_runs_the_visible_tasks_alone_and_says_which_failed() {
    let bench = Bench::doubler();
    bench.prepend("agent/answer.sh", "[ $n != 6 ] || { echo 'no such number' >&2; exit 3; }");
    let text = bench.ok(&["eval", "agent", "--harness-version", "v 1", "--trials", "2"]);
    assert_has(&text, "exited with status 3: no such number");
    assert_has(&text, "wrong answer");
    assert_has(&text, "Version v 1 passed 2 of 6 tasks in all 2 trials.");
    let runs = Value::from(bench.runs());
    assert_eq!(column(&runs, "task_id"), json!(["t1", "t2", "t3", "t4", "t5", "t6"].repeat(2)));
    assert_eq!(column(&runs, "passed"), json!([false, true, false, true, false, false].repeat(2)));
}

#[test]
fn by_default_the_version_is_the_one_that_improve_gives() {
    let bench = Bench::doubler();
    let result = bench.json(&["eval", "agent"]);
    assert_eq!((&result["tasks"], &result["passed"]), (&json!(6), &json!(3)));
    bench.edit(FIX).exits(0);
    assert_eq!(result["harness_version"], bench.decision()["baseline"]["harness_version"]);
}

#[test]
fn it_keeps_to_the_stores_privacy() {
    let bench = Bench::helpdesk();
    bench.ok(&["eval", "agent", "--content", "none"]);
    assert_eq!(bench.json(&["runs", "--where", "input:e"])["runs"], json!([]));
    assert_has(&bench.error(&["eval", "agent"]), "--weaken-privacy");
}
