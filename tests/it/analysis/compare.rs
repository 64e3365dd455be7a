use serde_json::{Value, json};

use super::{SEARCHING, Traffic, assert_near, healthy, pick, searching};
use crate::support::traces::{Trace, attribute};
use crate::support::{Output, Project, assert_has};

const COMPARE: [&str; 3] = ["compare", "v1", "v2"];

fn task(run: Trace, number: u64, passed: bool) -> Trace {
    run.task(&format!("t{number:03}"), passed)
}

fn metric<'a>(comparison: &'a Value, name: &str) -> &'a Value {
    pick(&comparison["metrics"], "name", name)
}

fn warnings(comparison: &Value) -> String {
    comparison["warnings"].to_string()
}

#[test]
fn tasks_are_paired_and_a_worse_version_fails_the_gate() {
    let project = Traffic::default()
        .add("v1", 0, 30, |run, at| searching(task(run, at, at > 0), 3))
        .add("v2", 1, 30, |run, at| healthy(task(run, at, at < 20)))
        .project();
    let comparison = project.json(&COMPARE);
    assert_eq!(comparison["design"], "paired");
    assert_eq!(comparison["tasks"]["better"], json!(["t000"]));
    assert_eq!(comparison["tasks"]["worse"].as_array().unwrap().len(), 10);
    assert_near(&metric(&comparison, "pass_rate")["p_value"], 24.0 / 2048.0, 1e-12);
    let searches = format!("finding:{SEARCHING}");
    for (name, difference, verdict) in [
        ("pass_rate", -0.3, "worse"),
        ("tool_calls", -3.0, "better"),
        ("input_tokens", -300.0, "better"),
        ("duration_p50_ms", -6000.0, "better"),
        (&searches, -3.0, "better"),
        ("tool_errors", 0.0, "inconclusive"),
    ] {
        assert_near(&metric(&comparison, name)["difference"], difference, 1e-9);
        assert_eq!(metric(&comparison, name)["verdict"], verdict, "{name}");
    }
    assert_eq!(pick(&comparison["findings"]["lost"], "kind", SEARCHING)["clear"], true);
    let search = pick(&comparison["tools"], "tool", "search");
    assert_eq!([&search["baseline"]["calls"], &search["candidate"]["calls"]], [90, 0]);
    assert_eq!(search["baseline"]["ms_per_call"], 1000.0);

    let failed = project.run(&["compare", "v1", "v2", "--fail-on-worse", "--format", "md"]).exits(1);
    assert_has(&failed.stdout, "| pass rate | 96.7% | 66.7% | -30.0 pts |");
    assert_has(&failed.stderr, "pass_rate");
}

#[test]
fn one_shared_task_does_not_hide_a_fall_in_all_the_other_runs() {
    let build = |passes: u64| {
        move |run: Trace, at: u64| match at {
            0 => run.task("smoke", true).chat(),
            _ => run.root("harness.task.passed", at < passes).chat(),
        }
    };
    let comparison =
        Traffic::default().add("v1", 0, 40, build(40)).add("v2", 1, 40, build(8)).project().json(&COMPARE);
    assert_eq!([&comparison["design"], &metric(&comparison, "pass_rate")["verdict"]], ["unpaired", "worse"]);
}

#[test]
fn a_paired_quantile_claims_no_more_than_its_tasks_can_show() {
    let traffic = Traffic::default().add("v1", 0, 8, |run, at| healthy(task(run, at, true)));
    let comparison =
        traffic.add("v2", 1, 8, |run, at| searching(task(run, at, true), 1)).project().json(&COMPARE);
    let median = metric(&comparison, "duration_p50_ms");
    assert_near(&median["p_value"], 2.0 / 256.0, 1e-12);
    assert!(median["ci_high"].as_f64().unwrap() - median["ci_low"].as_f64().unwrap() > 100.0, "{median}");
}

#[test]
fn equal_versions_are_the_same_only_over_enough_tasks() {
    let pass_rate = |tasks: u64| {
        let build = |run, at| task(run, at, true).chat();
        let project = Traffic::default().add("v1", 0, tasks, build).add("v2", 0, tasks, build).project();
        metric(&project.json(&["compare", "v1", "v2", "--fail-on-worse"]), "pass_rate").clone()
    };
    let few = pass_rate(20);
    assert_eq!(few["verdict"], "inconclusive");
    assert_eq!(pass_rate(few["tasks_needed"].as_u64().unwrap())["verdict"], "same");
}

#[test]
fn different_task_mixes_are_compared_on_the_common_tasks() {
    let project = Traffic::default()
        .add("v1", 0, 30, |run, at| healthy(task(run, at, at < 10)))
        .add("v2", 0, 10, |run, at| healthy(task(run, at, at < 8)))
        .project();
    let comparison = project.json(&COMPARE);
    assert_near(&metric(&comparison, "pass_rate")["difference"], -0.2, 1e-12);
    assert_has(&warnings(&comparison), "tell another story for pass_rate");
}

#[test]
fn trials_are_averaged_first_and_give_pass_k() {
    let project = Traffic::default()
        .add("v1", 0, 6, |run, at| task(run, at / 3, at != 0).chat())
        .add("v2", 0, 30, |run, at| task(run, u64::from(at >= 3), at >= 3).chat())
        .project();
    let comparison = project.json(&COMPARE);
    assert_near(&metric(&comparison, "pass_rate")["candidate"], 0.5, 1e-12);
    assert_near(&comparison["pass_k"][1]["baseline"], (1.0 / 3.0 + 1.0) / 2.0, 1e-12);
    assert_eq!(comparison["pass_k"].as_array().unwrap().len(), 3);
}

#[test]
fn the_runs_of_one_conversation_count_as_one_unit() {
    let verdict = |conversations: u64| {
        let talk =
            |run: Trace, at: u64| run.root("gen_ai.conversation.id", format!("c{}", at % conversations));
        let project = Traffic::default()
            .add("v1", 0, 60, |run, at| searching(talk(run, at), at % 3))
            .add("v2", 0, 60, |run, at| searching(talk(run, at), at % 3 + 1))
            .project();
        let comparison = project.json(&COMPARE);
        assert_eq!(comparison["design"], "unpaired");
        assert_has(&warnings(&comparison), "traffic may differ");
        metric(&comparison, "tool_calls")["verdict"].clone()
    };
    assert_eq!([verdict(60), verdict(3)], ["worse", "inconclusive"]);
}

#[test]
fn a_version_that_goes_silent_is_not_better() {
    let bare = |operation: &str| {
        vec![attribute("gen_ai.operation.name", operation), attribute("gen_ai.tool.name", "search")]
    };
    let project = Traffic::default()
        .faults("v1", 0, 20, 20)
        .add("v2", 0, 20, |run, _| {
            run.step("chat", bare("chat")[..1].to_vec()).step("execute_tool", bare("execute_tool"))
        })
        .project();
    let comparison = project.json(&COMPARE);
    for name in ["input_tokens", &format!("finding:{SEARCHING}")] {
        let metric = metric(&comparison, name);
        assert!(
            ["candidate", "difference", "ci_low", "p_value"].iter().all(|key| metric[key].is_null()),
            "{metric}"
        );
        assert_eq!(metric["verdict"], "inconclusive");
        assert_has(&warnings(&comparison), name);
    }
    assert_eq!(comparison["findings"]["lost"], json!([]));
}

#[test]
fn cached_tokens_get_no_verdict_and_a_note_when_only_some_runs_report_them() {
    let cached = |run: Trace, tokens: u64| {
        let attributes = vec![
            attribute("gen_ai.operation.name", "chat"),
            attribute("gen_ai.usage.input_tokens", 100),
            attribute("gen_ai.usage.cache_read.input_tokens", tokens),
            attribute("gen_ai.usage.output_tokens", 10),
        ];
        run.step("chat", attributes)
    };
    let project = Traffic::default()
        .add("v1", 0, 20, |run, _| cached(run, 20))
        .add("v2", 1, 20, |run, _| cached(run, 80))
        .add("v3", 2, 20, |run, at| if at < 5 { cached(run, 80) } else { run.chat() })
        .project();
    let comparison = project.json(&COMPARE);
    let tokens = metric(&comparison, "cached_input_tokens");
    assert_eq!(
        json!([tokens["baseline"], tokens["candidate"], tokens["verdict"]]),
        json!([20.0, 80.0, null])
    );
    assert!(!project.ok(&COMPARE).contains("Only some runs"));
    assert_has(&project.ok(&["compare", "v1", "v3"]), "Only some runs report cached input tokens;");
}

#[test]
fn runs_that_never_ended_are_left_out() {
    let mut traffic = Traffic::default().faults("v1", 0, 10, 10).faults("v2", 0, 10, 10);
    for number in 100..110 {
        traffic.spans.push(Trace::new(number, "v2").chat().spans().remove(0));
    }
    let comparison = traffic.project().json(&COMPARE);
    assert_eq!([&comparison["candidate"]["runs"], &comparison["candidate"]["compared_runs"]], [20, 10]);
    assert_eq!(metric(&comparison, "llm_calls")["difference"], 0.0);
    assert_has(&warnings(&comparison), "Left out 10");
}

#[test]
fn cost_comes_from_the_prices_given() {
    let project = Traffic::default().faults("v1", 0, 0, 8).faults("v2", 0, 8, 8).project();
    project.write(
        "tracemend.toml",
        "[prices]\n\"small*\" = { input = 2, output = 10.0 }\n\"s*\" = { input = 99, output = 99 }",
    );
    let comparison = project.json(&COMPARE);
    assert_near(&metric(&comparison, "cost")["baseline"], 2.0 * (100.0 * 2.0 + 10.0 * 10.0) / 1e6, 1e-12);
    assert_eq!(metric(&comparison, "cost")["verdict"], "worse");

    project.write("tracemend.toml", "[prices.small]\ninput = 2\noutput = 10");
    let comparison = project.json(&COMPARE);
    assert!(metric(&comparison, "cost")["baseline"].is_null());
    assert_has(&warnings(&comparison), "no price for small-model");
    project.write("tracemend.toml", "[compare]\nmean_margin = 5");
    assert_has(&project.error(&COMPARE), "5% is 0.05");
}

#[test]
fn what_else_differs_is_named_and_a_mixed_label_is_warned_of() {
    let system = |run: Trace, model: &str, revision: &str| {
        let chat = vec![attribute("gen_ai.operation.name", "chat"), attribute("gen_ai.request.model", model)];
        run.resource("vcs.ref.head.revision", revision).step("chat", chat)
    };
    let project = Traffic::default()
        .add("v1", 0, 4, |run, _| system(run, "small", "abc"))
        .add("v2", 0, 4, |run, at| system(run, if at == 0 { "small" } else { "large" }, "def"))
        .project();
    let comparison = project.json(&COMPARE);
    assert_eq!(pick(&comparison["changes"], "what", "model")["candidate"], json!(["large", "small"]));
    assert_eq!(pick(&comparison["changes"], "what", "code revision")["baseline"], json!(["abc"]));
    assert_has(&warnings(&comparison), "The label v2 covers several different systems");
    assert!(!warnings(&comparison).contains("label v1"));
}

#[test]
fn agents_that_share_labels_are_never_mixed() {
    let other = |run: Trace, _| healthy(run.root("gen_ai.agent.name", "billing"));
    let project = Traffic::default()
        .faults("v1", 0, 0, 3)
        .faults("v2", 0, 0, 3)
        .add("v1", 0, 5, other)
        .add("v2", 0, 5, other)
        .project();
    assert_has(&project.error(&COMPARE), "billing, helpdesk; choose one with --agent");
    assert_eq!(project.json(&["compare", "v1", "v2", "--agent", "billing"])["baseline"]["runs"], 5);
    project.write("tracemend.toml", "agent = \"helpdesk\"");
    assert_eq!(project.json(&COMPARE)["baseline"]["runs"], 3);
}

#[test]
fn a_version_without_runs_is_an_error_and_not_a_verdict() {
    let project = Traffic::default().faults("v1", 0, 0, 2).faults("v2", 1, 0, 2).project();
    assert_has(&project.error(&["compare", "v1", "v3", "--fail-on-worse"]), "\"v3\"; give one of v2, v1");
    assert_has(
        &project.error(&["compare", "v1", "v2", "--since", "2026-12-22"]),
        "newest run started at 2026-12-21",
    );
    assert_has(&Project::new().error(&COMPARE), "tracemend import");
}

#[test]
fn the_output_does_not_depend_on_the_number_of_cores() {
    // Many batches of rows, and durations whose sum depends on its order.
    let mut traffic = Traffic::default();
    for version in ["v1", "v2"] {
        traffic = traffic.add(version, 0, 25_000, |run, at| task(run, at % 4_000, at % 7 < 4));
    }
    for (span, number) in traffic.spans.iter_mut().zip(1_u64..) {
        span.span.end_time_unix_nano += number.pow(3) % 9_999_999_967;
    }
    let project = traffic.project();
    let with_threads = |threads: &str| {
        let _ = std::fs::remove_dir_all(project.path(".tracemend/cache"));
        [&["compare", "v1", "v2"][..], &["report", "--week", "2026-W52"]].map(|question| {
            let mut command = project.command(&[question, &["--format", "json"]].concat());
            command.env("POLARS_MAX_THREADS", threads).env("RAYON_NUM_THREADS", threads);
            Output::of(&mut command).exits(0).stdout
        })
    };
    assert_eq!(with_threads("1"), with_threads("7"));
}
