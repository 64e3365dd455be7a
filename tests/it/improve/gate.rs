//! The four decisions, and what stops the work before it starts.

use super::*;

#[test]
fn a_real_fix_is_accepted_without_traces_and_the_users_files_stay() {
    let bench = Bench::doubler();
    let before = files(&bench.path("agent"));
    let output = bench.judges(FIX, "accepted", "task-failed clearly fell, from 0.50 to 0.00");
    assert_has(&output.stderr, "Planning up to 58 executions");
    assert_has(&output.stderr, "tools will really run");
    assert_eq!(files(&bench.path("agent")), before);
    let decision = bench.decision();
    assert_eq!(decision["schema"], 1);
    assert_eq!(decision["holdout"]["design"], "paired");
    assert_eq!(decision["holdout"]["tasks"]["better"].as_array().unwrap().len(), 10);
    assert_eq!(decision["failures"].as_array().unwrap().len(), 2 * 3 + 10);
    assert_eq!(decision["baseline"]["tool_schemas"], Value::Null);
}

#[test]
fn a_must_pass_task_that_the_baseline_fails_too_is_named() {
    let bench = Bench::doubler();
    bench.prepend(
        "agent/gate/holdout.jsonl",
        r#"{"id": "hard", "input": "x 0", "expect": "?", "must_pass": true}"#,
    );
    let output = bench.judges(FIX, "rejected", "The baseline fails hard too");
    assert_has(&output.stderr, "fails held-out must_pass tasks: hard");
}

#[test]
fn the_versions_take_turns_on_the_held_out_tasks_and_only_the_chosen_edit_meets_them() {
    let bench = Bench::doubler();
    bench.prepend("agent/answer.sh", "echo old $n >> \"$PROJECT/log\"");
    let editor = "echo \"echo new \\$n >> $PROJECT/log; echo \\$((n * 2)) # $$\" > answer.sh";
    bench.decided(
        bench.improve(&["--unconfined", "--k", "2", "--trials", "2", "--editor", editor]),
        "accepted",
        "",
    );
    let log = bench.read("log");
    let held_out: Vec<&str> = log.lines().skip(3 * 6 * 2).collect();
    assert_eq!(held_out.len(), 2 * 20 * 2);
    assert_eq!(held_out[..4], ["old 101", "new 101", "new 102", "old 102"]);
    assert_eq!(held_out[40..42], ["new 101", "old 101"]);
}

#[test]
fn it_never_runs_more_than_max_executions() {
    for (limit, decision, executions) in
        [(64, "accepted", 64), (55, "accepted", 55), (52, "accepted", 52), (51, "inconclusive", 0)]
    {
        let bench = Bench::doubler();
        bench.prepend("agent/gate/gate.toml", &format!("max_executions = {limit}"));
        bench.prepend("agent/agent.sh", "echo >> \"$PROJECT/log\"");
        bench.write("log", "");
        let output =
            bench.improve(&["--unconfined", "--editor", &format!("{FIX}; echo \"# $$\" >> answer.sh")]);
        let output = bench.decided(output, decision, "");
        assert_has(&(output.stderr + &output.stdout), "max_executions");
        assert_eq!(bench.read("log").len(), executions);
        assert_eq!(bench.decision()["counts"]["execution_count"], executions);
    }
}

#[test]
fn a_held_out_set_wears_out_even_when_a_task_is_added() {
    let bench = Bench::doubler();
    for uses in 0..3 {
        bench.write("agent/gate/holdout.jsonl", doubling(101..=120 + uses));
        assert_eq!(bench.judges(FIX, "accepted", "").stderr.contains("wearing out"), uses == 2);
        assert_eq!(bench.decision()["holdout_earlier_uses"], uses);
    }
    bench.write("agent/gate/holdout.jsonl", doubling(201..=220));
    assert!(!bench.judges(FIX, "accepted", "").stderr.contains("wearing out"));
}

#[test]
fn a_check_command_grades_the_answers_and_no_editor_sees_it() {
    let bench = Bench::doubler();
    let unlabelled = |tasks: String| tasks.replace("\"expect\"", "\"twice\"");
    bench.write("agent/tasks.jsonl", unlabelled(doubling(1..=6)));
    bench.write("agent/gate/holdout.jsonl", unlabelled(doubling(101..=120)));
    bench.refuses("nothing says when task");
    bench.write("agent/check.sh", r#"grep -q '"twice":\("[0-9]*"\),"output":\1'"#);
    bench.prepend("agent/gate/gate.toml", "check = 'sh ../check.sh'");
    bench.judges(&format!("test ! -e check.sh && {FIX}"), "accepted", "from 0.50 to 0.00");
    bench.replace("agent/gate/gate.toml", "'sh ../check.sh'", "['./missing']");
    bench.refuses("`check` command");
}

#[test]
fn an_unsound_setup_is_refused_before_anything_runs() {
    let (settings, gate, holdout) =
        ("agent/tracemend.toml", "agent/gate/gate.toml", "agent/gate/holdout.jsonl");
    for (file, old, new, message) in [
        (settings, "notes/*.md", "**/*.toml", "`editable` matches gate/gate.toml"),
        (settings, "notes/*.md", "gate/h*", "`editable` matches gate/holdout.jsonl"),
        (settings, "notes/*.md", "./gate/", "`editable` matches gate/gate.toml"),
        (settings, "notes/*.md", "../x", "leaves the harness's folder"),
        (settings, "tasks =", "link = ['gate']\ntasks =", "would show the agent"),
        (settings, "tasks =", "timeout_seconds = -1\ntasks =", "above 0"),
        (settings, "tasks =", "taks =", "line 3"),
        (settings, "gate = 'gate/gate.toml'", "", "has no `gate`"),
        (gate, "max_pass_rate_drop", "max_pass_drop", "unknown field `max_pass_drop`"),
        (gate, "max_pass_rate_drop", "max_pass_drop", "line 3"),
        (gate, "0.2", "5", "give a share"),
        (gate, "0.2", "0.2\nends = 2020-01-31", "the gate ended on 2020-01-31"),
        (gate, "0.2", "0.2\nends = '2020-01-31'", "the gate ended on 2020-01-31"),
        (gate, "0.2", "0.2\nmax_executions = 5", "max_executions is 5"),
        (holdout, "t105", "t5", "in both the visible and the held-out set"),
        (holdout, "double 105", " double  5", "in both the visible and the held-out set"),
        (holdout, "t105", "t104", "line 5: the id \"t104\" is already on line 4"),
        (holdout, "\"t105\"", "t105", "line 5: not a task (expected ident at column"),
    ] {
        let bench = Bench::doubler();
        bench.prepend("agent/agent.sh", "touch \"$PROJECT/ran\"");
        bench.replace(file, old, new);
        bench.refuses(message);
        assert!(!bench.path("ran").exists());
    }
}

#[test]
fn a_folder_that_is_not_empty_is_never_overwritten() {
    let bench = Bench::doubler();
    bench.write("out/decision.json", "mine");
    assert_has(&bench.error(&["improve", "agent", "--out", "out", "--editor", FIX]), "not empty");
    assert_eq!(bench.read("out/decision.json"), "mine");
}

#[test]
fn task_files_saved_on_windows_with_numeric_ids_work() {
    let bench = Bench::doubler();
    let line = |n: u32| format!("{{\"id\": {n}, \"input\": \"double {n}\", \"expect\": {}}}\r\n\r\n", n * 2);
    bench.write("agent/tasks.jsonl", format!("\u{feff}{}", (1..=6).map(line).collect::<String>()));
    let utf16 = format!("\u{feff}{}", (101..=120).map(line).collect::<String>());
    bench.write(
        "agent/gate/holdout.jsonl",
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    bench.write(
        "agent/gate/gate.toml",
        "\u{feff}holdout = '.\\holdout.jsonl'\r\nuntraced = true\r\nends = 2999-01-01\r\n",
    );
    bench.judges(FIX, "accepted", "from 0.50 to 0.00");
    assert_eq!(bench.decision()["holdout"]["tasks"]["better"][0], "101");
    bench.ok(&["verify", "out"]);
}
