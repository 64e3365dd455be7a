//! Missing data never makes a version look good.

use serde_json::{Value, json};

use super::{Traffic, healthy, pick, searching};
use crate::support::assert_has;
use crate::support::traces::{Trace, attribute};

const COMPARE: [&str; 3] = ["compare", "v1", "v2"];

fn metric<'a>(comparison: &'a Value, name: &str) -> &'a Value {
    pick(&comparison["metrics"], "name", name)
}

/// A run whose model spans lost their token counts.
fn unmetered(run: Trace, calls: u64) -> Trace {
    (0..calls).fold(run, |run, _| run.step("chat", vec![attribute("gen_ai.operation.name", "chat")]))
}

fn metered(run: Trace, calls: u64) -> Trace {
    (0..calls).fold(run, |run, _| run.chat())
}

fn task(run: Trace, number: u64, passed: bool) -> Trace {
    run.task(&format!("t{number}"), passed)
}

#[test]
fn long_runs_without_tokens_leave_the_verdict_open_and_say_why() {
    for (runs, long_runs) in [(20, 4), (200, 1)] {
        let project = Traffic::default()
            .add("v1", 0, runs, |run, _| metered(run, 2))
            .add("v2", 0, runs, |run, at| if at < long_runs { unmetered(run, 19) } else { metered(run, 2) })
            .project();
        let comparison = project.json(&COMPARE);
        let tokens = metric(&comparison, "input_tokens");
        assert_eq!([&tokens["verdict"], &tokens["tasks_needed"]], [&json!("inconclusive"), &Value::Null]);
        assert_eq!(tokens["missing_runs"], json!({"baseline": 0, "candidate": long_runs}));
        let reason = format!("unknown in {long_runs} of the candidate's runs");
        assert_has(tokens["reason"].as_str().unwrap(), &reason);
        assert_has(&project.ok(&COMPARE), &reason);
        assert_has(&project.ok(&["report", "--week", "2026-W52"]), "Some runs do not show this figure");
    }
}

#[test]
fn a_verdict_stands_where_the_missing_runs_cannot_change_it() {
    let tokens = |calls: [u64; 2], without: [u64; 2]| {
        let side = |side: usize| {
            move |run, at| {
                if at < without[side] { unmetered(run, calls[side]) } else { metered(run, calls[side]) }
            }
        };
        let project = Traffic::default().add("v1", 0, 100, side(0)).add("v2", 0, 100, side(1)).project();
        metric(&project.json(&COMPARE), "input_tokens")["verdict"].clone()
    };
    assert_eq!(tokens([2, 2], [0, 1]), "same");
    assert_eq!(tokens([4, 2], [2, 2]), "better");
    assert_eq!(tokens([4, 3], [0, 40]), "inconclusive");
    assert_eq!(tokens([3, 4], [40, 0]), "inconclusive");
    // Gaps that both sides share excuse nothing.
    assert_eq!(tokens([3, 4], [50, 50]), "worse");
}

#[test]
fn failures_that_lose_their_outcome_are_no_gain() {
    let project = Traffic::default()
        .add("v1", 0, 100, |run, at| run.root("harness.task.passed", at < 70).chat())
        .add("v2", 0, 100, |run, at| if at < 60 { run.root("harness.task.passed", true) } else { run }.chat())
        .project();
    let comparison = project.json(&COMPARE);
    assert_eq!(metric(&comparison, "pass_rate")["candidate"], 1.0);
    assert_eq!(metric(&comparison, "pass_rate")["verdict"], "inconclusive");
}

#[test]
fn runs_that_never_ended_count_as_missing() {
    let mut traffic = Traffic::default().faults("v1", 0, 30, 30).faults("v2", 0, 0, 30);
    for number in 100..130 {
        traffic.spans.push(Trace::new(number, "v2").chat().spans().remove(0));
    }
    let comparison = traffic.project().json(&COMPARE);
    for name in ["llm_calls", "duration_ms", "duration_p95_ms"] {
        assert_eq!(metric(&comparison, name)["verdict"], "inconclusive", "{name}");
    }
}

#[test]
fn a_candidate_that_clearly_lost_tasks_is_worse() {
    let gate = |tasks: std::ops::Range<u64>, status: i32| {
        let project = Traffic::default()
            .add("v1", 0, 100, |run, at| task(run, at, true).chat())
            .add("v2", 0, tasks.end - tasks.start, |run, at| task(run, tasks.start + at, true).chat())
            .project();
        project.run(&["compare", "v1", "v2", "--fail-on-worse"]).exits(status).stdout
    };
    assert_has(&gate(0..20, 1), "worse on tasks run");
    assert_has(&gate(0..98, 0), "tasks run");
    // Another draw from the same pool.
    assert!(!gate(30..130, 0).contains("tasks run"));
}

#[test]
fn a_few_new_tasks_do_not_hide_many_lost_ones() {
    let project = Traffic::default()
        .add("v1", 0, 100, |run, at| task(run, at, true).chat())
        .add("v2", 0, 40, |run, at| task(run, 80 + at, true).chat())
        .project();
    assert_has(
        &project.run(&["compare", "v1", "v2", "--fail-on-worse"]).exits(1).stdout,
        "worse on tasks run",
    );
}

#[test]
fn failing_trials_that_send_nothing_are_no_gain() {
    // Of a task's four trials, the last none, one, two or three fail.
    let passes = |at: u64| at % 4 + at / 4 % 4 < 4;
    let baseline = || Traffic::default().add("v1", 0, 160, |run, at| task(run, at / 4, passes(at)).chat());
    let sent: Vec<u64> = (0..160).filter(|at| passes(*at)).collect();
    let lossy = baseline().add("v2", 0, 100, |run, at| task(run, sent[at as usize] / 4, true).chat());
    let comparison = lossy.project().json(&COMPARE);
    assert_eq!(metric(&comparison, "pass_rate")["verdict"], "inconclusive");
    assert_eq!(metric(&comparison, "pass_rate")["missing_runs"]["candidate"], 60);

    // One trial of every task may well be the plan.
    let comparison =
        baseline().add("v2", 0, 40, |run, at| task(run, at, true).chat()).project().json(&COMPARE);
    assert_eq!(metric(&comparison, "pass_rate")["verdict"], "better");
    assert_has(&comparison["warnings"].to_string(), "4 trials of a task and the candidate 1");
}

#[test]
fn a_finding_or_an_error_that_can_no_longer_be_seen_is_not_lost() {
    let hidden = |run: Trace| {
        let call =
            vec![attribute("gen_ai.operation.name", "execute_tool"), attribute("gen_ai.tool.name", "search")];
        (0..2).fold(run, |run, _| run.chat().step("execute_tool search", call.clone())).chat()
    };
    let project = Traffic::default()
        .faults("v1", 0, 20, 40)
        .add("v2", 0, 40, |run, at| if at < 20 { hidden(run) } else { healthy(run) })
        .project();
    assert_eq!(project.json(&COMPARE)["findings"]["lost"], json!([]));

    let project = Traffic::default()
        .add("v1", 0, 10, |run, _| run.turn("search", "{}", "Error: no such index").chat())
        .add("v2", 0, 10, |run, _| hidden(run))
        .project();
    let search = project.json(&COMPARE)["tools"][0].clone();
    assert_eq!(
        [&search["baseline"]["errors_per_run"], &search["candidate"]["errors_per_run"]],
        [&json!(1.0), &Value::Null]
    );
}

#[test]
fn each_side_has_its_dates_and_unequal_stretches_are_warned_of() {
    let days = |traffic: Traffic, version, days: std::ops::Range<i64>| {
        days.fold(traffic, |traffic, day| traffic.faults(version, day, 0, 2))
    };
    let project = days(days(Traffic::default(), "v1", -14..7), "v2", 0..7).project();
    let comparison = project.json(&COMPARE);
    assert_has(comparison["baseline"]["since"].as_str().unwrap(), "2026-12-07T");
    assert_has(comparison["candidate"]["until"].as_str().unwrap(), "2026-12-27T");
    assert_has(&comparison["warnings"].to_string(), "span 21 days and the candidate's 7 days");
    assert_has(&comparison["warnings"].to_string(), "--since 2026-12-21");
    let like_with_like = project.ok(&["compare", "v1", "v2", "--since", "2026-12-21"]);
    assert_has(&like_with_like, "(2026-12-21 to 2026-12-27)");
    assert!(!like_with_like.contains("runs span"));
}

#[test]
fn a_total_over_only_some_runs_says_at_least() {
    let blind = |run: Trace| {
        let search = |run, at: u64| unmetered(run, 1).tool("search", &at.to_string(), "[]");
        healthy((0..2).fold(run, search))
    };
    let whole = || Traffic::default().add("v1", 0, 3, |run, _| searching(run, 2));
    assert!(!whole().project().ok(&["findings"]).contains("at least"));

    let project = whole().add("v1", 0, 2, |run, _| blind(run)).project();
    assert_eq!(project.json(&["findings"])["findings"][0]["waste"]["runs_without_tokens"], 2);
    assert_has(&project.ok(&["findings", super::SEARCHING]), "at least 330 tokens (unknown in 2 runs)");
    for command in [&["findings"][..], &["report", "--week", "2026-W52"]] {
        assert_has(&project.ok(command), "at least 330");
    }
}
