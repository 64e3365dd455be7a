//! Agents and editors that crash, hang or flood.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::linger::{LINGER, Lingering};
use super::*;
use crate::support::eventually;

#[test]
fn an_agent_that_crashes_hangs_or_floods_fails_that_execution_alone() {
    let bench = Bench::doubler();
    let lingering = Lingering::watch(&bench);
    bench.prepend("agent/tracemend.toml", "timeout_seconds = 3");
    let faults = format!(
        "case $n in 1) echo broke >&2; exit 3;; 3) {LINGER}; wait;; 5) {LINGER}; yes;; 101) yes >&2;; 103) kill -9 $$;;
         105) {LINGER};; 107) kill -PIPE $$;; esac"
    );
    bench.prepend("agent/answer.sh", &faults);
    bench.judges(FIX, "accepted", "");
    let decision = bench.decision();
    let error = |task: &str| {
        let failure =
            decision["failures"].as_array().unwrap().iter().find(|failure| failure["task_id"] == task);
        failure.unwrap()["error"].as_str().unwrap_or("none")
    };
    assert_eq!(error("t1"), "exited with status 3\nbroke");
    assert_has(error("t3"), "timed out after 3 s");
    assert_eq!(error("t5"), "wrote more than 16 MiB of output");
    assert_has(error("t101"), "wrote more than 16 MiB");
    assert_eq!(error("t103"), "was ended by signal 9");
    assert_eq!(error("t105"), "none");
    assert_eq!(error("t107"), "was ended by signal 13");
    // The baseline meets the visible tasks twice.
    assert_eq!(decision["counts"]["failed"], 2 * 3 + 3);
    lingering.assert_all_end();
}

#[test]
fn an_editor_that_crashes_hangs_or_floods_costs_one_attempt() {
    let bench = Bench::doubler();
    let lingering = Lingering::watch(&bench);
    let editor = format!(
        "echo >> \"$PROJECT/calls\"; {FIX}; case $(($(wc -l < \"$PROJECT/calls\"))) in 1) echo oops >&2; exit 1;; \
         2) {LINGER}; wait;; 3) yes;; 4) printf '\\377' > notes/a.md;; 5) mkfifo notes/b.md;; esac"
    );
    bench.decided(bench.improve(&["--k", "6", "--editor-timeout", "3", "--editor", &editor]), "accepted", "");
    let results = column(&bench.decision()["attempts"], "result");
    let expected = ["status 1\noops", "timed out", "16 MiB", "UTF-8", "other than a file", "100% pass"];
    for (at, part) in expected.into_iter().enumerate() {
        assert_has(results[at].as_str().unwrap(), part);
    }
    lingering.assert_all_end();
}

#[test]
fn a_baseline_that_cannot_run_stops_at_once_with_its_error() {
    let bench = Bench::doubler();
    bench.write("agent/agent.sh", "echo >> \"$PROJECT/log\"; echo 'No module named yaml' >&2; exit 1");
    bench.refuses("No module named yaml");
    assert_eq!(bench.read("log").len(), 3);
    bench.replace("agent/tracemend.toml", "'sh'", "'./no-such-program'");
    bench.refuses("could not start: No such file");
    assert!(!bench.edit(FIX).stderr.contains("status 127"));
}

#[test]
fn an_interrupt_leaves_no_process_copy_or_half_evidence() {
    let hang = format!("trap '' INT TERM; {LINGER}; wait");
    for (signal, in_editor) in [(Signal::INT, false), (Signal::TERM, false), (Signal::INT, true)] {
        let bench = Bench::doubler();
        let lingering = Lingering::watch(&bench);
        if !in_editor {
            bench.prepend("agent/answer.sh", &format!("[ $n = 1 ] || {{ {hang}; }}"));
        }
        std::fs::create_dir(bench.path("tmp")).unwrap();
        let mut command = bench.improving(&["--jobs", "3", "--editor", &hang]);
        let child = command.env("TMPDIR", bench.path("tmp")).stderr(Stdio::piped()).spawn().unwrap();
        eventually("all hang", || lingering.started() == if in_editor { 1 } else { 3 });
        kill_process(Pid::from_child(&child), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert_has(&String::from_utf8_lossy(&output.stderr), "interrupted");
        lingering.assert_all_end();
        assert_eq!(bench.shell("ls tmp"), "");
        assert!(!bench.path("out").exists());
    }
}

#[test]
fn a_large_input_reaches_an_agent_that_reads_it_and_blocks_none_that_does_not() {
    let bench = Bench::doubler();
    let input = format!("double 8\n{}", "x".repeat(1 << 20));
    bench.prepend("agent/tasks.jsonl", &json!({"id": "large", "input": input, "expect": "16"}).to_string());
    bench.judges(FIX, "accepted", "");
    assert_eq!(bench.decision()["candidate"]["visible"]["pass_rate"], 1.0);
}
