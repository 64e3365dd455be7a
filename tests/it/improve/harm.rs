//! Edits that mend one thing and harm another, or hide from the gate.

use super::*;

const RULE: &str = "refund-without-lookup";
const GIVES_UP: &str = "reply=\"Sorry, I was unable to complete this request.\"";
const SETTINGS: &str = "[[rule]]\nname = 'refund-without-lookup'\nclass = 'risk'\ntool = 'refund'\n\
    without_earlier = 'get_order'\n[scores.polite]\nbetter = 'high'\n\
    [prices]\nsmall = { input = 1, output = 2 }\nlarge = { input = 10, output = 20 }\n";

/// A traced agent that searches in vain and then refunds. `baseline` is its `answer.sh`; see `shop.sh`.
fn shop(baseline: &str) -> Bench {
    let bench = Bench::doubler();
    bench.write("agent/agent.sh", include_str!("shop.sh"));
    bench.write("agent/answer.sh", format!("{baseline}\n"));
    bench.write("agent/tracemend.toml", bench.read("agent/tracemend.toml") + SETTINGS);
    // Starting so many small processes takes an uneven time.
    bench.write(
        "agent/gate/gate.toml",
        "holdout = 'holdout.jsonl'\nmax_pass_rate_drop = 0.3\nmax_cost_increase = 3\n",
    );
    bench.write("agent/tasks.jsonl", doubling(1..=3));
    bench.write("agent/gate/holdout.jsonl", doubling(101..=110));
    bench
}

/// Adds `line` to `answer.sh`, in order to mend the empty searches.
#[track_caller]
fn judges(bench: &Bench, line: &str, decision: &str, reason: &str) -> Output {
    let editor = format!("echo '{line}' >> answer.sh");
    let args = ["--k", "1", "--finding", "repeated-empty-retrieval", "--editor", &editor];
    bench.decided(bench.improve(&args), decision, reason)
}

fn standing(bench: &Bench, condition: &str) -> Value {
    let decision = bench.decision();
    decision["conditions"].as_array().unwrap().iter().find(|it| it["name"] == condition).unwrap()["standing"]
        .clone()
}

/// The text of the page's card "Which got worse?".
fn got_worse(bench: &Bench) -> String {
    let page = bench.read("out/report.html");
    page.split("Which got worse?").nth(1).unwrap().split("</section>").next().unwrap().into()
}

#[test]
#[ignore = "needs curl"]
fn a_fix_that_breaks_a_rule_is_rejected_unless_the_gate_excuses_it() {
    // Six tasks pass a test of their own, and none that is corrected.
    let careless = "tries=1; [ $n -lt 105 ] || tools=refund";
    let harm = "refund-without-lookup clearly rose, from 0.00 to 0.60 occurrences a run. It is worse on 6 tasks: t105,";
    let bench = shop("");
    bench.write(
        "agent/tracemend.toml",
        bench.read("agent/tracemend.toml") + &format!("[[mute]]\nkind = '{RULE}'\nreason = 'known'\n"),
    );
    judges(&bench, careless, "rejected", harm);
    let decision = bench.decision();
    assert_eq!(standing(&bench, "harm"), "broken");
    assert_eq!(metric(&decision, &format!("finding:{RULE}"))["verdict"], "worse");
    assert_eq!(decision["changed_tasks"][0]["harm"], json!([RULE]));
    assert_has(&decision["warnings"].to_string(), harm);
    assert_has(&got_worse(&bench), harm);
    bench.ok(&["verify", "out"]);

    bench.prepend("agent/gate/gate.toml", &format!("may_rise = ['{RULE}']"));
    assert_has(&judges(&bench, careless, "accepted", "in may_rise").stdout, "may_rise allows it");
    assert_has(&got_worse(&bench), harm);
}

#[test]
#[ignore = "needs curl"]
fn a_rise_that_is_not_clear_is_accepted_and_shown() {
    let bench = shop("");
    let output = judges(&bench, &format!("tries=1; [ $n -lt 109 ] || {GIVES_UP}"), "accepted", "");
    let rise = "gave-up rose from 0.00 to 0.20";
    for shown in [output.stdout, got_worse(&bench), bench.decision()["warnings"].to_string()] {
        assert_has(&shown, rise);
    }
}

#[test]
#[ignore = "needs curl"]
fn harm_on_the_visible_tasks_counts_too() {
    let bench = shop("");
    let three_in_each_set = format!("tries=1; [ $n -gt 103 ] || {GIVES_UP}");
    judges(&bench, &three_in_each_set, "rejected", "together, gave-up clearly rose, from 0.00 to 0.46");
    bench.ok(&["verify", "out"]);
}

#[test]
#[ignore = "needs curl"]
fn an_agent_that_does_not_vary_may_not_break_a_rule_on_any_new_task() {
    for task in [2, 110] {
        let bench = shop("");
        judges(&bench, &format!("tries=1; [ $n != {task} ] || tools=refund"), "inconclusive", "did not vary");
        assert_eq!(bench.decision()["harm"][0]["tasks"], json!([format!("t{task}")]));
        assert_has(&got_worse(&bench), RULE);
    }
}

#[test]
#[ignore = "needs curl"]
fn failures_scores_and_money_count_and_cannot_hide() {
    for (edit, decision, reason) in [
        (GIVES_UP, "rejected", "gave-up clearly rose"),
        ("replies=hidden", "inconclusive", "gave-up may have got worse on 10 tasks"),
        ("polite=0", "rejected", "score:polite clearly fell, from 1.00 to 0.00"),
        ("polite=", "inconclusive", "score:polite may have got worse"),
        ("model=large", "rejected", "A run's cost rose from 0.0061 to 0.041"),
        ("model=unheard-of", "inconclusive", "The cost in money is unknown in 100%"),
    ] {
        judges(&shop(""), &format!("tries=1 {edit}"), decision, reason);
    }
}

#[test]
#[ignore = "needs curl"]
fn harm_does_not_hide_behind_a_baseline_that_cannot_be_judged() {
    let edit = format!("tries=1 replies=shown {GIVES_UP}");
    judges(&shop("replies=hidden"), &edit, "inconclusive", "tell in 0 of the baseline's 10 runs");
}

#[test]
#[ignore = "needs curl"]
fn a_fix_that_acts_unlike_the_baseline_and_loses_a_task_is_no_harm() {
    let bench = shop("wrong=1");
    judges(&bench, "tries=1 tools=get_order wrong=$((n == 101))", "accepted", "No other failure");
    assert_eq!(bench.decision()["harm"], json!([]));
}

#[test]
#[ignore = "needs curl"]
fn a_harmless_edit_is_chosen_over_one_that_mends_more_and_does_harm() {
    let bench = shop("tries=4");
    let editor =
        "grep -q 'makes worse' && echo tries=3 >> answer.sh || echo tries=1 tools=refund >> answer.sh";
    let args =
        ["--k", "2", "--mode", "sequential", "--finding", "repeated-empty-retrieval", "--editor", editor];
    let output = bench.decided(bench.improve(&args), "accepted", "from 4.00 to 3.00");
    assert_has(&output.stderr, "it makes worse: refund-without-lookup (from 0.00 to 1.00)");
    assert_eq!(column(&bench.decision()["attempts"], "status"), json!(["helped", "chosen"]));
}

#[test]
fn a_misspelt_name_in_may_rise_is_refused_before_anything_runs() {
    for (name, advice) in
        [("gave_up", "did you mean gave-up?"), ("polite", "did you mean score:polite?"), ("x", "explain")]
    {
        let bench = shop("");
        bench.prepend("agent/gate/gate.toml", &format!("may_rise = ['{RULE}', '{name}']"));
        bench.refuses(advice);
    }
}

#[test]
#[ignore = "needs curl"]
fn dropping_only_the_telling_spans_is_no_fix() {
    for (baseline, dropped) in [
        ("", "tool"),
        ("prompts=hidden", "tool"),
        ("replies=hidden", "tool"),
        ("prompts=hidden replies=hidden", "tool"),
        ("", "chat,tool"),
    ] {
        judges(&shop(baseline), &format!("dropped={dropped}"), "rejected", "tool calls that have no span");
    }
    let only_held_out = "[ $n -lt 100 ] && tries=1 || dropped=tool";
    let bench = shop("prompts=hidden");
    judges(&bench, only_held_out, "rejected", "tool calls that have no span: 2.00 a run, up from 0.00");
    assert_eq!(standing(&bench, "finding"), "met");
}

#[test]
#[ignore = "needs curl"]
fn without_messages_the_model_calls_give_dropped_spans_away() {
    let bench = shop("prompts=hidden replies=hidden finish_reasons=hidden");
    judges(&bench, "dropped=tool", "inconclusive", "2.00 calls a run lead to neither");
    judges(&bench, "tries=1", "accepted", "");
}

#[test]
#[ignore = "needs curl"]
fn a_guard_with_a_misspelt_tool_is_warned_of() {
    let bench = shop("");
    let task =
        |id: u32, conduct: &str| format!("{}\n", json!({"id": id, "input": "double 1", "where": conduct}));
    let tasks =
        [task(1, "-tool:refnud"), task(2, "-tool:Search"), task(3, "-tool:refund_all -tool:get_order")];
    bench.write("agent/tasks.jsonl", tasks.concat());
    let said = bench.run(&["eval", "agent"]).exits(0).stderr;
    assert_has(&said, "task 1 names the tool refnud, which no run called. Did you mean refund?");
    assert_eq!(said.matches("Did you mean").count(), 2, "{said}");
}

#[test]
#[ignore = "needs curl"]
fn an_agent_that_traces_only_its_model_can_be_mended() {
    let bench = shop("dropped=tool silent_from=1 silent_to=99");
    judges(&bench, "tries=1 tools=\"get_order a b c refund\"", "accepted", "20 of 20 executions sent traces");
}

#[test]
fn an_agent_without_traces_needs_the_owners_word() {
    let bench = Bench::doubler();
    bench.judges(FIX, "accepted", "only its answers and their duration were judged");
    bench.replace("agent/gate/gate.toml", "untraced = true\n", "");
    bench.judges(FIX, "inconclusive", "put `untraced = true` in the gate file");
    assert_eq!(bench.decision()["counts"]["execution_count"], 6);
    assert_eq!(bench.decision()["counts"]["editor_calls"], 0);
    bench.ok(&["verify", "out"]);
}

#[test]
#[ignore = "needs curl"]
fn a_web_servers_span_is_no_trace_of_the_agent() {
    shop("sends=http wrong=1").judges(
        "echo wrong=0 >> answer.sh",
        "inconclusive",
        "3 of the baseline's 3 answers",
    );
}

#[test]
#[ignore = "needs curl"]
fn executions_without_traces_block_the_decision_whatever_the_gate_declares() {
    let bench = shop("[ $n -lt 108 ] || sends=nothing");
    bench.prepend("agent/gate/gate.toml", "untraced = true");
    judges(&bench, "tries=1", "inconclusive", "3 of the baseline's 10 answers came with no trace");
    judges(&shop(""), "tries=1; [ $n -lt 108 ] || sends=nothing", "inconclusive", "traces");

    let output = judges(&shop("[ $n != 2 ] || sends=nothing"), "tries=1", "accepted", "");
    assert_has(&output.stderr, "1 of the baseline's 3 answers came with no trace");
}

#[test]
#[ignore = "needs curl"]
fn a_rule_that_no_run_shows_enough_for_is_not_taken_as_kept() {
    let bench = shop("dropped=tool silent_from=1 silent_to=99");
    let rule = "[[rule]]\nname = 'slow-refund'\ntool = 'refund'\nslower_than_ms = 100\n";
    bench.write("agent/tracemend.toml", bench.read("agent/tracemend.toml") + rule);
    let output = judges(&bench, "tries=1", "inconclusive", "these rules of yours need: slow-refund");
    assert_has(&output.stderr, "no edit will be accepted");
}
