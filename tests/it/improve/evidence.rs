//! The evidence folder, and `verify`.

use sha2::{Digest, Sha256};

use super::*;

fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// What a forger would do after changing a file.
fn reseal(bench: &Bench) {
    let sealed = files(&bench.path("out"))
        .into_iter()
        .filter(|(name, _)| name != "SHA256SUMS" && !name.contains("/cache/"));
    bench.write(
        "out/SHA256SUMS",
        sealed.map(|(name, content)| format!("{}  {name}\n", sha256(content))).collect::<String>(),
    );
}

/// Checks that `verify` objects after `tamper`, and puts the evidence back.
#[track_caller]
fn notices(bench: &Bench, message: &str, tamper: impl FnOnce()) {
    let before = files(&bench.path("out"));
    tamper();
    assert_has(&bench.run(&["verify", "out"]).exits(1).stdout, message);
    std::fs::remove_dir_all(bench.path("out")).unwrap();
    for (name, content) in &before {
        bench.write(&format!("out/{name}"), content);
    }
}

#[test]
fn the_evidence_records_what_was_tested_and_its_page_keeps_text_as_text() {
    let bench = Bench::doubler();
    bench.prepend("agent/gate/gate.toml", "owner = 'support team'");
    bench.replace("agent/gate/holdout.jsonl", "t101", "<img src=x>");
    bench.judges(&format!("{FIX}; echo '</pre><script>' | tee notes/a.md"), "accepted", "");
    let decision = bench.decision();
    assert_eq!(decision["owner"], "support team");
    assert_eq!(decision["gate"]["digest"], sha256(bench.read("agent/gate/gate.toml")));
    assert_ne!(decision["visible_tasks"]["digest"], decision["holdout_tasks"]["digest"]);
    assert_ne!(decision["baseline"]["digest"], decision["candidate"]["digest"]);
    let page = bench.read("out/report.html");
    for part in
        ["What was changed?", "Which unseen tasks got better?", "Which got worse?", "How do I restore"]
    {
        assert_has(&page, part);
    }
    assert_has(&page, "&lt;img src=x&gt;");
    assert!(!page.contains("<script") && !page.contains("<img"));
}

#[test]
fn each_changed_task_shows_its_input_and_both_answers_without_secrets() {
    let bench = Bench::doubler();
    bench.write("agent/.env", "API_KEY=sesame-1234\n");
    bench.replace("agent/gate/holdout.jsonl", "double 101", "<b>sesame-1234 101");
    bench.write("agent/answer.sh", "[ $n = 103 ] && yes | head -n 9999\necho $word $((n * 2 - n % 2))\n");
    for tasks in ["agent/tasks.jsonl", "agent/gate/holdout.jsonl"] {
        bench.replace(tasks, "\"expect\"", "\"contains\"");
    }
    let editor = "echo '[ $n = 104 ] && echo out of paper >&2 && exit 3; echo $((n * 2))' > answer.sh";
    bench.judges(editor, "accepted", "");
    let tasks = bench.decision()["changed_tasks"].clone();
    assert_eq!(tasks.as_array().unwrap().len(), 11);
    assert_eq!([&tasks[0]["id"], &tasks[1]["id"]], ["t104", "t101"]);
    assert_has(&tasks[0]["candidate"]["example"]["failure"].to_string(), "out of paper");
    assert_eq!(tasks[1]["input"], "<b>[secret] 101");
    assert_eq!(tasks[1]["baseline"]["example"]["answer"], "<b>[secret] 201");
    assert_eq!(tasks[1]["candidate"]["example"]["answer"], "202");
    let long = tasks[2]["baseline"]["example"]["answer"].as_str().unwrap();
    assert!(long.starts_with('…') && long.ends_with("double 205") && long.chars().count() == 2000, "{long}");
    for part in ["&lt;b&gt;[secret] 101", "&lt;b&gt;[secret] 201", "out of paper"] {
        assert_has(&bench.read("out/report.html"), part);
    }
    bench.ok(&["verify", "out"]);

    bench.write("agent/tracemend.toml", bench.read("agent/tracemend.toml") + "[privacy]\ncontent = 'none'\n");
    bench.judges(editor, "accepted", "");
    for file in ["out/report.html", "out/decision.json"] {
        assert_has(&bench.read(file), "Inputs and answers are left out");
    }
    for (name, content) in files(&bench.path("out")) {
        assert!(!String::from_utf8_lossy(&content).contains("double 10"), "{name}");
    }
}

#[test]
fn a_task_that_fails_some_of_its_trials_is_told_as_such() {
    // The candidate has the first trial of task 102, and the fourth.
    let bench = super::noise::flaky("n == 102 && trial == 1");
    bench.replace("agent/gate/holdout.jsonl", r#""id":"t102""#, r#""id":"t102","must_pass":true"#);
    let output = bench.improve(&["--unconfined", "--k", "1", "--trials", "2", "--editor", FIX]);
    bench.decided(output, "rejected", "fails must_pass tasks: t102 (1 of 2 trials).");
    let page = bench.read("out/report.html");
    for part in
        ["passed fewer trials", "(1 of 2 trials, down from 2)", "Candidate: passed 1 of 2 trials", "unlucky"]
    {
        assert_has(&page, part);
    }
    assert!(!page.contains("from passing to failing"));
    assert_has(&page, "the editor and the agent were not confined");
    assert_has(&bench.decision()["warnings"].to_string(), "not confined");
}

#[test]
fn evidence_of_older_rules_keeps_its_verdict_and_is_told_todays() {
    let bench = Bench::doubler();
    bench.judges(FIX, "accepted", "");
    // As release 0.1 wrote it: an agent without traces, and no word of that in the gate.
    let written = bench.read("out/record.json");
    bench.replace("out/record.json", "\"untraced\": true,", "");
    let close_store_anew = |old: &str| {
        let notes = files(&bench.path("out")).into_keys().filter(|name| name.contains("record-digest"));
        for note in notes {
            bench.replace(&format!("out/{note}"), &sha256(old), &sha256(bench.read("out/record.json")));
        }
        reseal(&bench);
    };
    close_store_anew(&written);
    assert_has(&bench.run(&["verify", "out"]).exits(1).stdout, "the evidence gives \"inconclusive\"");

    let written = bench.read("out/record.json");
    bench.replace("out/record.json", "\"rules_edition\": \"0.2\",", "");
    close_store_anew(&written);
    let output = bench.run(&["verify", "out"]).exits(0);
    assert_has(&output.stdout, "the decision accepted");
    assert_has(&output.stderr, "Today's would make it inconclusive");
}

#[test]
fn the_evidence_keeps_the_settings_that_say_which_tools_change_something() {
    let bench = Bench::doubler();
    bench.write("agent/tracemend.toml", bench.read("agent/tracemend.toml") + "[tools]\nchanges = ['ship']\n");
    bench.judges(FIX, "accepted", "");
    assert_has(&bench.decision()["analysis_settings"].to_string(), "ship");
}

#[test]
fn verify_notices_any_changed_added_or_removed_file() {
    let bench = Bench::doubler();
    bench.judges(FIX, "accepted", "");
    for (name, content) in files(&bench.path("out")).into_iter().filter(|(name, _)| !name.contains("/cache/"))
    {
        let path = format!("out/{name}");
        notices(&bench, "was changed", || drop(bench.write(&path, [&content[..], b"\n"].concat())));
        notices(&bench, &format!("{name} was removed"), || std::fs::remove_file(bench.path(&path)).unwrap());
    }
    notices(&bench, "store/extra was added", || drop(bench.write("out/store/extra", "")));
    assert_has(&bench.ok(&["verify", "out"]), "the decision accepted");
    assert_has(&bench.error(&["verify", "agent"]), "holds no evidence");
}

#[test]
fn verify_notices_a_forgery_whose_digests_were_recomputed() {
    let bench = Bench::doubler();
    let output = bench.judges("echo 'echo $((n * 2 - n % 2 * (n > 6)))' > answer.sh", "rejected", "");
    let seal = sha256(bench.read("out/SHA256SUMS"));
    assert_has(&output.stdout, &seal);
    reseal(&bench);
    bench.ok(&["verify", "out", "--seal", &seal]);
    bench.run(&["verify", "out", "--seal", &"0".repeat(64)]).exits(1);
    for (file, old, new, message) in [
        ("out/decision.json", "\"rejected\"", "\"accepted\"", "but the evidence gives \"rejected\""),
        ("out/decision.json", "\"failed\": 0", "\"failed\": 1", "decision.json was changed"),
        ("out/change.patch", "n > 6", "n > 7", "change.patch was changed"),
        ("out/report.html", "rejected", "accepted", "report.html was changed"),
        ("out/metrics.prom", "tracemend_", "other_", "metrics.prom was changed"),
        (
            "out/record.json",
            "\"max_pass_rate_drop\": 0.2",
            "\"max_pass_rate_drop\": 0.9",
            "record.json was changed",
        ),
        ("out/record.json", "\"passed\": false", "\"passed\": true", "the evidence gives \"invalid\""),
        ("out/record.json", "{", "[", "cannot be recomputed"),
    ] {
        notices(&bench, message, || {
            bench.replace(file, old, new);
            reseal(&bench);
        });
    }
}

#[test]
fn evidence_still_holds_when_it_was_read_moved_and_its_harness_is_gone() {
    let bench = Bench::helpdesk();
    bench.write(
        "agent/tracemend.toml",
        bench.read("agent/tracemend.toml") + "[detectors.repeated-empty-retrieval]\nmin_turns = 3\n",
    );
    bench.decided(bench.improve(&["--k", "2"]), "accepted", "to 0.00 occurrences");
    for command in ["runs", "findings", "metrics", "report", "doctor"] {
        bench.run(&[command, "--store", "out/store"]);
    }
    bench.shell("rm -r agent .tracemend; mv out moved");
    assert_eq!(bench.json(&["verify", "moved"])["decision"], "accepted");
}

#[test]
fn the_notes_of_release_0_1_still_count() {
    let bench = Bench::doubler();
    bench.copy_in("tests/fixtures/release-0.1/store", ".tracemend");
    bench.edit(FIX).exits(0);
    assert_eq!(bench.decision()["holdout_earlier_uses"], 1);
}

#[test]
fn the_terminal_and_the_evidence_give_each_row_the_same_verdict() {
    let bench = Bench::helpdesk();
    let printed = bench.improve(&["--k", "2"]).stdout;
    let decision = bench.decision();
    let aim = "finding:repeated-empty-retrieval";
    // Seven changed tasks pass a test of their own, and none that is corrected.
    for (label, name, verdict) in [("tool calls", "tool_calls", "inconclusive"), (aim, aim, "better")] {
        assert_eq!(metric(&decision, name)["verdict"], verdict);
        assert_has(printed.lines().find(|line| line.starts_with(label)).unwrap(), verdict);
    }
}

#[test]
fn executions_get_a_high_limit_on_attributes() {
    let bench = Bench::doubler();
    bench.prepend("agent/agent.sh", r#"[ "$OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" -ge 10000 ] || exit 1"#);
    let mut command = bench.improving(&["--k", "1", "--editor", FIX]);
    bench.decided(Output::of(command.env("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "128")), "accepted", "");
}

#[test]
fn without_content_the_evidence_keeps_no_log_of_the_agent() {
    let bench = Bench::doubler();
    bench.write("agent/tracemend.toml", bench.read("agent/tracemend.toml") + "[privacy]\ncontent = 'none'\n");
    bench.replace(
        "agent/agent.sh",
        "read word n\n",
        "read word n\n[ $n != 101 ] || { echo \"cannot $word $n\" >&2; exit 3; }\n",
    );
    bench.edit(FIX).exits(0);
    assert_has(&bench.read("out/decision.json"), "exited with status 3");
    for (name, content) in files(&bench.path("out")) {
        assert!(!String::from_utf8_lossy(&content).contains("double 101"), "{name}");
    }
}

#[test]
fn held_out_tasks_that_were_set_apart_reach_no_editor() {
    let bench = Bench::doubler();
    bench.shell("mv agent/gate agent/checks");
    bench.replace("agent/tracemend.toml", "gate/gate.toml", "checks/gate.toml");
    bench.write("agent/checks/holdout.writes.jsonl", doubling(200..=202));
    bench.judges(&format!("[ -e checks/holdout.writes.jsonl ] || {FIX}"), "accepted", "clearly fell");
}
