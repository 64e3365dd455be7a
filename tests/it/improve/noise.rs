//! Agents that vary, and tasks that cannot decide.

use super::*;

/// A doubler that also fails whenever `when` holds of its number `n` and of `trial`, which counts from 1 how often any
/// version has run that task. To count, it must run unconfined.
pub(super) fn flaky(when: &str) -> Bench {
    let bench = Bench::doubler();
    let agent = format!(
        "read word n\necho >> \"$PROJECT/trials-$n\"\ntrial=$(wc -l < \"$PROJECT/trials-$n\")\n\
         if [ $(({when})) = 1 ]; then echo unlucky; else . ./answer.sh; fi\n"
    );
    bench.write("agent/agent.sh", agent);
    bench
}

fn improve(bench: &Bench, editor: &str) -> Output {
    bench.improve(&["--unconfined", "--k", "1", "--editor", editor])
}

#[test]
fn a_steady_agent_repeats_only_a_few_tasks() {
    let bench = Bench::doubler();
    bench.write("agent/tasks.jsonl", doubling(1..=30));
    let output = bench.judges(FIX, "accepted", "");
    assert_has(&output.stderr, "Planning up to 130 executions");
    assert_has(&output.stderr, "did the same again on 20 tasks");
    assert_eq!(bench.decision()["counts"]["execution_count"], 30 + 20 + 30 + 40);
}

#[test]
fn an_agent_that_varies_is_measured_and_given_sizes_that_would_do() {
    let bench = flaky("trial == 2 && n % 6 == 0");
    bench.write("agent/tasks.jsonl", doubling(1..=30));
    bench.replace("agent/gate/gate.toml", "0.2", "0.05\nmax_executions = 1000");
    let output = improve(&bench, FIX);
    assert_has(&output.stderr, "of 30 tasks that it repeated, it acted differently on 5");
    assert_has(&output.stderr, "Use --trials 10 with 128 held-out tasks, and raise max_executions to 3160.");
    assert_eq!(bench.decision()["counts"]["execution_count"], 130);
    assert_eq!(bench.decision()["noise"]["pass_variance"], 2.5 / 30.0);
}

#[test]
fn bad_luck_on_the_visible_tasks_does_not_cost_a_good_edit() {
    // The edit mends the odd numbers. Its trial of task 2 is the third.
    let with_luck = |when: &str| {
        let bench = flaky(when);
        bench.write("agent/tasks.jsonl", doubling(1..=20));
        bench.replace("agent/tasks.jsonl", r#""id":"t2""#, r#""id":"t2","must_pass":true"#);
        bench
    };
    let noisy = with_luck("n < 100 && (trial == 2 && n % 10 == 0 || trial == 3 && n == 2)");
    noisy.decided(improve(&noisy, FIX), "accepted", "");
    let steady = with_luck("trial == 3 && n == 2");
    steady.decided(improve(&steady, FIX), "rejected", "it fails must_pass tasks: t2");
}

#[test]
fn fewer_than_six_held_out_tasks_stop_it_before_anything_runs() {
    let bench = Bench::doubler();
    bench.write("agent/gate/holdout.jsonl", doubling(101..=105));
    bench.judges(
        FIX,
        "inconclusive",
        "It takes 6 that show the finding, and 16 to rule out a drop of 20 points",
    );
    assert_eq!(bench.decision()["counts"]["execution_count"], 0);
    assert_has(&bench.read("out/report.html"), "Nothing was run");
    bench.ok(&["verify", "out"]);
}

#[test]
fn a_finding_that_too_few_held_out_tasks_show_stops_it_before_the_editor() {
    let bench = Bench::doubler();
    bench.write("agent/gate/holdout.jsonl", doubling(101..=108));
    bench.judges(FIX, "inconclusive", "on 4 of the 8 held-out tasks, and it takes 6");
    assert_has(&bench.decision()["reasons"].to_string(), "about 12 in all");
    assert_eq!(bench.decision()["counts"]["editor_calls"], 0);

    // The visible tasks suggest the same of these, but they are of another mix.
    bench.write("agent/gate/holdout.jsonl", doubling((101..=115).step_by(2)));
    bench.judges(FIX, "accepted", "");
    assert_eq!(bench.decision()["counts"]["execution_count"], 3 * 6 + 2 * 8);
    assert_eq!(bench.decision()["holdout_earlier_uses"], 0);
}

#[test]
fn tasks_too_few_for_the_margin_stop_it_when_no_edit_could_gain_any() {
    let bench = Bench::helpdesk();
    bench.write("agent/gate/gate.toml", "holdout = 'holdout.jsonl'\n");
    let output = bench.decided(bench.improve(&[]), "inconclusive", "That takes 73 held-out tasks");
    assert_has(&output.stderr, "11 held-out tasks are too few");
    assert_eq!(bench.decision()["counts"]["editor_calls"], 0);
}
