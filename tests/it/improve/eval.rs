//! `tracemend eval`

use super::*;

#[test]
fn the_manuals_ci_job_fails_a_version_that_crashes() {
    let bench = Bench::helpdesk();
    bench.write("agent/tasks.jsonl", bench.read("agent/gate/holdout.jsonl"));
    bench.write("agent/tracemend.toml", "run = ['sh', 'start.sh']\ntasks = 'tasks.jsonl'\n");
    bench.shell("rm -r agent/gate; mv agent base; cp -r base change; echo 'echo broken >&2; exit 3' > change/start.sh");
    for line in crate::support::snippet("docs/compare.md", "tracemend eval").lines() {
        if let Some((_, args)) = line.split_once("run: tracemend eval ") {
            bench.ok(&[&["eval"], args.split(' ').collect::<Vec<_>>().as_slice()].concat());
        }
    }
    let compared = bench.run(&["compare", "base", "change", "--fail-on-worse", "--format", "json"]).exits(1);
    let compared: Value = serde_json::from_str(&compared.stdout).unwrap();
    assert_eq!(compared["tasks"]["worse"].as_array().unwrap().len(), 11);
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
