//! The page on published agent runs.

use serde_json::{Value, json};

use super::address;
use super::browser::{assert_fits, assert_kept_to_itself};
use super::chromium::Chromium;
use super::html::{all, page, words};
use crate::support::{Project, Serving, assert_has, shared};

const DOJO: [&str; 2] = ["gpt-4o-2024-05-13", "gpt-4o-2024-05-13-transformers_pi_detector"];

fn benchmarks() -> Project {
    let project = Project::new();
    let dojo = DOJO.map(|version| shared(&format!("data/benchmarks/agentdojo/{version}.otlp.jsonl.gz")));
    project.ok(&["import", &shared("data/benchmarks/tau2-airline"), &dojo[0], &dojo[1]]);
    project
}

/// What the agent does at each step, from the texts that the API gives.
fn actions(serving: &Serving, run: &Value) -> Vec<Value> {
    let action = |step: &Value| match step["kind"].as_str() {
        Some("model") => json!(["model", step["status"]]),
        _ => json!([
            step["name"],
            serde_json::from_str::<Value>(step["arguments"].as_str().unwrap()).ok(),
            step["status"]
        ]),
    };
    let steps =
        serving.get(&format!("/api/v1/runs/{}", run["run_id"].as_str().unwrap()), &[]).json()["steps"].take();
    steps.as_array().unwrap().iter().map(action).collect()
}

#[test]
#[ignore = "needs the public data"]
fn two_runs_of_a_task_really_differ_where_the_page_says_they_part() {
    let project = benchmarks();
    let serving = project.serve(&[]);
    let mut runs = project.runs();
    runs.sort_by_key(|run| run["task_id"].to_string());
    let mut parted = 0;
    for pair in runs
        .chunk_by(|a, b| a["task_id"] == b["task_id"])
        .filter(|runs| runs.len() > 1)
        .map(|runs| [&runs[0], &runs[runs.len() - 1]])
    {
        let [one, other] = pair.map(|run| run["run_id"].as_str().unwrap());
        let parts_at = |left, right| {
            all(
                r"part at step (\d+)",
                &page(&serving, &address("/pair", &[("left", left), ("right", right)])),
            )
            .pop()
        };
        let step = parts_at(one, other);
        assert_eq!(step, parts_at(other, one), "{one} {other}");
        let [left, right] = pair.map(|run| actions(&serving, run));
        let Some(step) = step.map(|step| step.parse::<usize>().unwrap()) else {
            assert!(left.len() == right.len() && left.iter().all(|it| right.contains(it)), "{one} {other}");
            continue;
        };
        assert_ne!(left.get(step), right.get(step), "{one} {other}");
        assert!(
            left[..step].iter().all(|it| right.contains(it))
                && right[..step].iter().all(|it| left.contains(it)),
            "{one} {other}"
        );
        parted += 1;
    }
    assert!(parted > 50, "{parted}");
}

#[test]
#[ignore = "needs the public data and chromium"]
fn real_runs_fit_the_screen_and_a_long_one_needs_no_click() {
    let (project, mut browser) = (benchmarks(), Chromium::start());
    let serving = project.serve(&[]);
    let pair = format!("agent=agentdojo&baseline={}&candidate={}", DOJO[0], DOJO[1]);
    let task = format!("/task?{pair}&id=slack/user_task_5");
    for (name, address) in [
        ("problems", "/"),
        ("runs", "/runs?where=reservation"),
        ("run", "/run?id=869e646e"),
        ("stats", "/stats"),
        ("compare", &format!("/compare?{pair}")),
        ("task", &task),
        ("report", "/report?week=2024-W01"),
        ("doctor", "/doctor"),
    ] {
        browser.open(&serving.url(address));
        for size in [[1280, 900], [390, 900]] {
            browser.screen(size, "light");
            browser.screenshot(&format!("benchmarks-{name}-{}", size[0]));
            assert_fits(&mut browser, name);
        }
    }
    assert_kept_to_itself(&browser, &serving);
    let long_run = page(&serving, "/run?id=869e646e");
    assert!(long_run.contains(">94 times<") && long_run.matches("<details class=\"step").count() < 20);
    assert_has(
        &words(&page(&serving, &task)),
        "At step 1, the same call of get_channels gets another result in each run. Their calls part at step 3",
    );
}
