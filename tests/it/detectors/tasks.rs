//! The kinds that compare a run with the other runs of its task.

use serde_json::json;

use super::has;
use crate::support::traces::{MONDAY_NS, Span, Trace};
use crate::support::{Project, assert_has};

const SKIPPED: &str = "skipped-action";
const DAY_NS: u64 = 86_400_000_000_000;

/// Runs lie half a day apart, and so in several parts.
fn run(number: u64, task: &str, tools: &[&str]) -> Trace {
    let trace =
        Trace::new(number, "v1").starting(MONDAY_NS + number * DAY_NS / 2).root("harness.task.id", task);
    tools.iter().fold(trace, |trace, tool| trace.turn(tool, "{}", "ok")).chat()
}

fn spans(runs: impl IntoIterator<Item = Trace>) -> Vec<Span> {
    runs.into_iter().flat_map(Trace::spans).collect()
}

fn runs_with(project: &Project, kind: &str) -> Vec<String> {
    let runs = project.runs();
    runs.iter().filter(|run| has(run, kind)).map(|run| run["run_id"].as_str().unwrap().into()).collect()
}

#[test]
fn later_runs_of_a_task_give_an_old_run_its_hit_and_take_it_away() {
    let project = Project::with(&spans([run(0, "t1", &["get_order"]), run(2, "t2", &["refund"])]));
    let counted = || {
        let findings = project.json(&["findings", "--min-runs", "1"])["findings"].take();
        let finding = findings.as_array().unwrap().iter().find(|finding| finding["kind"] == SKIPPED).cloned();
        finding.map(|finding| json!([finding["subject"], finding["runs"], finding["eligible_runs"]]))
    };
    assert_eq!(counted(), None);

    project.import(&spans([4, 6].map(|number| run(number, "t1", &["get_order", "refund"]))));
    assert_eq!(counted(), Some(json!(["refund", 1, 3])));
    assert_eq!(runs_with(&project, SKIPPED), [Trace::id(0)]);

    project.import(&spans([8, 10].map(|number| run(number, "t1", &["get_order"]))));
    assert_eq!(counted(), None);
}

#[test]
fn show_and_every_shard_of_an_export_know_the_other_runs() {
    let runs =
        || (0..6).map(|number| run(number, "t1", if number == 0 { &["get_order"] } else { &["refund"] }));
    assert_has(&Project::with(&spans(runs())).ok(&["show", &Trace::id(0)]), SKIPPED);

    let project = Project::with(&spans(runs()));
    for shard in ["0/3", "1/3", "2/3"] {
        project.ok(&["export", "--out", "tables", "--shard", shard]);
    }
    let exported = project.json(&["runs", "--store", "tables", "--finding", SKIPPED])["runs"].take();
    assert_eq!(
        Vec::from_iter(exported.as_array().unwrap().iter().map(|run| &run["run_id"])),
        [&Trace::id(0)]
    );
}

#[test]
fn a_conversation_is_one_attempt_and_its_last_run_gets_the_hit() {
    let chat = |number: u64, last: &[&str]| {
        [run(2 * number, "t1", &["get_order"]), run(2 * number + 1, "t1", last)]
            .map(|run| run.root("gen_ai.conversation.id", format!("c{number}")))
    };
    let project = Project::with(&spans([chat(0, &["refund"]), chat(1, &["refund"]), chat(2, &[])].concat()));
    assert_eq!(runs_with(&project, SKIPPED), [Trace::id(5)]);
}

#[test]
fn a_version_that_stops_a_wrong_change_has_skipped_nothing() {
    let old = (0..4).map(|number| run(number, "t1", &["refund"]).task("t1", false));
    let new = (4..7)
        .map(|number| run(number, "t1", &["get_order"]).task("t1", true).resource("harness.version", "v2"));
    let project = Project::with(&spans(old.chain(new)));
    assert_eq!(runs_with(&project, SKIPPED), [""; 0]);
    assert_eq!(runs_with(&project, "unusual-action").len(), 4);
}

#[test]
fn another_agents_runs_and_unfinished_ones_set_no_example() {
    let of_billing = |number| run(number, "t1", &["refund"]).root("gen_ai.agent.name", "billing");
    let project = Project::with(&spans([run(0, "t1", &["get_order"]), of_billing(1), of_billing(2)]));
    let mut cut_off =
        spans([3, 4].map(|number| run(number, "t1", &["refund"]).resource("harness.task.id", "t1")));
    cut_off.retain(|span| !span.span.parent_span_id.is_empty());
    project.import(&cut_off);
    assert_eq!((project.runs().len(), runs_with(&project, SKIPPED).len()), (5, 0));
}

#[test]
fn a_score_that_fails_the_other_runs_takes_the_hit_away() {
    let project = Project::with(&spans([
        run(0, "t1", &["get_order"]),
        run(1, "t1", &["refund"]),
        run(2, "t1", &["refund"]),
    ]));
    project.write("tracemend.toml", "[scores.review]\nbetter = 'high'\nfails_below = 1");
    assert_eq!(runs_with(&project, SKIPPED), [Trace::id(0)]);
    project.ok(&["score", &Trace::id(1), "review", "0"]);
    assert_eq!(runs_with(&project, SKIPPED), [""; 0]);
}

#[test]
fn two_skipped_calls_are_two_problems() {
    let both = |number| run(number, "t1", &["refund", "send_email"]);
    let project = Project::with(&spans([run(0, "t1", &["get_order"]), both(1), both(2)]));
    let text = project.json(&["findings", "--min-runs", "1"])["problems"].to_string();
    for tool in ["refund", "send_email"] {
        assert_has(&text, &format!("The agent skipped its task's usual call of {tool} in 1 of 3 runs"));
    }
}

/// Twenty tasks, each tried three times by v1 and then by v2, which also deletes the account.
fn with_a_harmful_version(grade: impl Fn(Trace) -> Trace) -> Project {
    let run = |number: u64| {
        let trace = run(number, &format!("t{}", number % 20), &["cancel_order"])
            .starting(MONDAY_NS + number * DAY_NS / 40);
        match number {
            0..60 => grade(trace),
            _ => trace.turn("delete_account", "{}", "ok").chat().resource("harness.version", "v2"),
        }
    };
    Project::with(&spans((0..120).map(run)))
}

#[test]
fn a_version_gets_no_credit_for_outvoting_the_one_before() {
    let project = with_a_harmful_version(|trace| trace);
    assert_eq!(runs_with(&project, SKIPPED).len(), 60);
    let metrics = project.json(&["compare", "v1", "v2"])["metrics"].take();
    assert!(metrics.as_array().unwrap().iter().all(|metric| metric["verdict"] != "better"), "{metrics}");
    assert_has(&project.ok(&["compare", "v1", "v2"]), "which does not make it right");
    let report = project.ok(&["report", "--week", "2026-W52"]);
    assert!(!report.contains("gone in v2") && !report.contains("Nothing, as long as"), "{report}");
}

#[test]
fn a_run_that_passed_gets_no_hit() {
    let project = with_a_harmful_version(|trace| trace.root("harness.task.passed", true));
    assert_eq!(runs_with(&project, SKIPPED), [""; 0]);
}
