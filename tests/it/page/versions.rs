//! Two versions, and two runs side by side.

use serde_json::json;

use super::html::{all, link, page, submit, words};
use super::sample;
use crate::support::traces::{Trace, attribute};
use crate::support::{Project, assert_has};

fn with_harness(number: u64, version: &str, instructions: &str, description: &str) -> Trace {
    let call = vec![
        attribute("gen_ai.operation.name", "chat"),
        attribute("gen_ai.system_instructions", json!([{"type": "text", "content": instructions}])),
        attribute(
            "gen_ai.tool.definitions",
            json!([{"type": "function", "name": "refund", "description": description}]),
        ),
    ];
    Trace::new(number, version).step("chat", call)
}

#[test]
fn the_instructions_and_tool_schemas_come_as_diffs_after_the_verdicts() {
    let old = (0..3).map(|n| with_harness(n, "v1", "Be kind.\nAlways search.", "Pays back"));
    let new = (3..6).map(|n| with_harness(n, "v2", "Be kind.\nNever search.", "Pays back ```once"));
    let spans = Vec::from_iter(old.chain(new).flat_map(Trace::spans));
    let project = Project::with(&spans);
    let serving = project.serve(&[]);
    let html = page(&serving, "/compare");
    assert_eq!(all("<del>(.*?)</del>", &html)[0], "Always");
    assert_eq!(all("<ins>(.*?)</ins>", &html)[0], "Never");
    assert!(html.find("<table").unwrap() < html.find("The tool schemas changed").unwrap());

    let compared = project.json(&["compare", "v1", "v2", "--diff"]);
    assert_has(
        compared["diffs"][0]["patch"].as_str().unwrap(),
        " Be kind.\n-Always search.\n+Never search.\n",
    );
    assert_eq!(serving.get("/api/v1/compare?baseline=v1&candidate=v2&diff=true", &[]).json(), compared);
    assert_has(&project.ok(&["compare", "v1", "v2", "--diff", "--format", "md"]), "````diff\n");
    assert!(!project.ok(&["compare", "v1", "v2"]).contains("Never search"));

    let private = Project::new();
    let serving = private.serve(&["--content", "none"]);
    serving.send(&spans);
    assert_has(&page(&serving, "/compare"), "The instructions differ, but their text was not kept.");
}

fn trial(number: u64, version: &str, tools: &[&str], passed: bool) -> Trace {
    let start = Trace::new(number, version).task("t", passed).turn("search", "{}", "[1]").chat();
    tools.iter().fold(start, |run, tool| run.tool(tool, "{}", "done")).chat()
}

#[test]
fn a_task_shows_the_step_where_the_trials_that_disagree_part() {
    let trials = [
        trial(0, "v1", &["refund", "note"], true),
        trial(1, "v2", &["escalate", "note"], false),
        trial(2, "v2", &["note", "refund"], true),
        trial(3, "v2", &["note", "audit", "refund"], true),
    ];
    let project = Project::with(&Vec::from_iter(trials.into_iter().flat_map(Trace::spans)));
    let serving = project.serve(&[]);
    let task = page(&serving, &all(r#"href="(/task[^"]*)""#, &page(&serving, "/compare"))[0]);
    assert_has(&words(&task), "They part at step 3: v1 calls refund, and v2 calls escalate.");
    assert_has(&page(&serving, &link(&task, "2 passed")), "take the same steps");
    assert_has(
        &words(&page(&serving, &link(&task, "3 passed"))),
        "They part at step 4: v2 also calls audit.",
    );
    assert_has(&page(&serving, "/task?id=t+&baseline=v1&candidate=v2"), "They part");
}

#[test]
fn unrelated_runs_are_no_trials() {
    let of_agent = |n, agent, version| trial(n, version, &[], true).root("gen_ai.agent.name", agent);
    let other_task = Trace::new(4, "v1").task("other", true).root("gen_ai.agent.name", "a").chat();
    let runs = [of_agent(0, "a", "v1"), of_agent(1, "b", "v2"), of_agent(2, "a", "v3"), other_task];
    let project = Project::with(&Vec::from_iter(runs.into_iter().flat_map(Trace::spans)));
    let serving = project.serve(&[]);
    assert_eq!(serving.get("/task?id=t&baseline=v1&candidate=v2", &[]).status, 400);
    let with_stranger = format!("/task?id=t&baseline=v1&candidate=v3&baseline_run={}", Trace::id(4));
    assert_eq!(serving.get(&with_stranger, &[]).status, 400);

    let beside = |number| {
        page(
            &serving,
            &link(&page(&serving, &format!("/run?id={}", Trace::id(number))), "Beside another version"),
        )
    };
    assert_has(&beside(0), "<code>v3</code>");
    assert_has(&beside(4), "No other version of a has run the task");
}

#[test]
fn any_two_runs_can_be_set_side_by_side() {
    let project = sample();
    let serving = project.serve(&[]);
    let choosing = link(&page(&serving, "/run?id=8dc23c020bfa"), "Beside another run…");
    let found = submit(&serving, &choosing, &[("where", "pet sitting")]);
    let pair = words(&page(&serving, &link(&found, "Do you offer pet sitting?")));
    assert_has(&pair, "They part at step 1: the left run calls refund, and the right run calls search_help.");
    assert_has(&submit(&serving, &choosing, &[("where", "eef4d71712ab")]), "<h1>Two runs</h1>");
}
