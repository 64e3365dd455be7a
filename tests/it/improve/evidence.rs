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
