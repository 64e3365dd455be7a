//! The detectors on published agent runs, on recorded frameworks and on the planted workload.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::has;
use crate::support::{Output, Project, python, shared};

const IN_DOCS: &str = "docs/detectors.md and the README give these figures";

const COMPARE_TASKS: [&str; 3] = ["skipped-action", "unusual-action", "needless-question"];

/// A run, judged with its outcome hidden.
struct Judged {
    failed: bool,
    /// Its kinds of class `failure`.
    kinds: BTreeSet<String>,
    /// Half of the tasks, whose runs were not read while the rules were written.
    held_out: bool,
}

fn list(value: &mut Value) -> &mut Vec<Value> {
    value.as_array_mut().unwrap()
}

/// Takes the outcomes out of one request, and gives them by trace id.
fn hide_outcomes(request: &mut Value) -> Vec<(String, bool)> {
    let scopes =
        list(&mut request["resourceSpans"]).iter_mut().flat_map(|group| list(&mut group["scopeSpans"]));
    let take = |span: &mut Value| {
        let attributes = list(&mut span["attributes"]);
        let outcome = attributes.remove(attributes.iter().position(|it| it["key"] == "harness.task.passed")?);
        Some((span["traceId"].as_str().unwrap().into(), outcome["value"]["boolValue"].as_bool().unwrap()))
    };
    scopes.flat_map(|scope| list(&mut scope["spans"])).filter_map(take).collect()
}

fn judge(set: &str, versions: &[&str]) -> Vec<Judged> {
    let (project, mut passed, mut lines) = (Project::new(), BTreeMap::new(), String::new());
    for entry in std::fs::read_dir(shared(&format!("data/benchmarks/{set}"))).unwrap() {
        let path = entry.unwrap().path();
        if versions
            .iter()
            .any(|version| path.to_str().unwrap().ends_with(&format!("{version}.otlp.jsonl.gz")))
        {
            for line in BufReader::new(flate2::read::MultiGzDecoder::new(File::open(path).unwrap())).lines() {
                let mut request = serde_json::from_str(&line.unwrap()).unwrap();
                passed.extend(hide_outcomes(&mut request));
                lines += &format!("{request}\n");
            }
        }
    }
    project.write("blind.jsonl", lines);
    project.ok(&["import", "blind.jsonl"]);
    let mut kinds = project.json(&["explain"])["kinds"].take();
    list(&mut kinds).retain(|kind| kind["class"] == "failure");
    let kinds: Vec<&str> = list(&mut kinds).iter().map(|kind| kind["kind"].as_str().unwrap()).collect();
    let runs = project.runs();
    assert!(runs.len() == passed.len() && runs.iter().all(|run| run["passed"].is_null()));
    let judged = |run: &Value| Judged {
        failed: !passed[run["run_id"].as_str().unwrap()],
        kinds: kinds.iter().filter(|kind| has(run, kind)).map(ToString::to_string).collect(),
        held_out: Sha256::digest(run["task_id"].as_str().unwrap())[31] % 2 == 1,
    };
    runs.iter().map(judged).collect()
}

/// Prints precision and recall, and gives the runs that failed, were flagged, and were both.
fn score<'a>(
    title: &str,
    runs: impl Iterator<Item = &'a Judged> + Clone,
    flags: impl Fn(&Judged) -> bool,
) -> [usize; 3] {
    let (failed, flagged) =
        (runs.clone().filter(|run| run.failed).count(), runs.clone().filter(|run| flags(run)).count());
    let right = runs.clone().filter(|run| run.failed && flags(run)).count();
    let (precision, recall) = (100.0 * right as f64 / flagged as f64, 100.0 * right as f64 / failed as f64);
    let all = runs.count();
    println!(
        "{title}: {all} runs, {failed} failed, {flagged} flagged, {right} rightly: precision {precision:.1}%, recall {recall:.1}%"
    );
    [failed, flagged, right]
}

fn measure(set: &str, versions: &[&str]) -> [usize; 3] {
    let runs = judge(set, versions);
    for kind in runs.iter().flat_map(|run| &run.kinds).collect::<BTreeSet<_>>() {
        score(&format!("{set}, {kind}"), runs.iter(), |run| run.kinds.contains(kind));
    }
    score(&format!("{set}, held-out tasks"), runs.iter().filter(|run| run.held_out), |run| {
        !run.kinds.is_empty()
    });
    score(&format!("{set}, without comparing tasks"), runs.iter(), |run| {
        run.kinds.iter().any(|kind| !COMPARE_TASKS.contains(&kind.as_str()))
    });
    score(set, runs.iter(), |run| !run.kinds.is_empty())
}

#[test]
#[ignore = "needs the public benchmarks"]
fn precision_and_recall_on_agentdojo() {
    assert_eq!(measure("agentdojo", &[""]), [537, 372, 310], "{IN_DOCS}");
}

#[test]
#[ignore = "needs the public benchmarks"]
fn precision_and_recall_on_workbench() {
    assert_eq!(measure("workbench", &[""]), [921, 803, 692], "{IN_DOCS}");
}

#[test]
#[ignore = "needs the public benchmarks"]
fn precision_and_recall_on_intercode() {
    assert_eq!(measure("intercode-sql", &["react", "plan-solve"]), [475, 296, 219], "{IN_DOCS}");
}

#[test]
#[ignore = "needs the public benchmarks"]
fn precision_and_recall_on_tau_bench() {
    assert_eq!(measure("tau-bench", &[""]), [74, 56, 36], "{IN_DOCS}");
    assert_eq!(measure("tau2-airline", &[""]), [29, 25, 20], "{IN_DOCS}");
}

#[test]
#[ignore = "needs the recorded frameworks"]
fn recorded_scenarios_raise_their_own_kind_and_no_other() {
    let planted = [
        ("empty_loop", "repeated-empty-retrieval"),
        ("same_call_loop", "call-loop"),
        ("tool_error", "tool-error"),
        ("llm_error", "model-error"),
    ];
    let (mut wrong, mut seen) = (Vec::new(), 0);
    let stacks = ["frameworks", "frameworks-extra"]
        .map(|set| std::fs::read_dir(shared(&format!("data/{set}"))).unwrap());
    for stack in stacks.into_iter().flatten().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
    {
        let project = Project::new();
        project.ok(&["import", stack.to_str().unwrap()]);
        let (runs, mut truth): (_, Value) =
            (project.runs(), serde_json::from_reader(File::open(stack.join("truth.json")).unwrap()).unwrap());
        let has_content = truth["content_captured"] == true;
        for real in list(&mut truth["runs"]) {
            let scenario = real["scenario"].as_str().unwrap();
            let run = runs
                .iter()
                .find(|run| run["trace_ids"].as_array().unwrap().contains(&real["trace_id"]))
                .unwrap();
            let is_healthy =
                ["healthy", "parallel", "subagent", "handoff", "polling", "interrupt"].contains(&scenario);
            let is_right = |&(own, kind): &(&str, &str)| match scenario {
                "tool_timeout" if kind == "tool-error" => {
                    !has_content || has(run, kind) != has(run, "tool-timeout")
                }
                _ if own == scenario => has(run, kind) || !has_content,
                _ => !has(run, kind),
            };
            if !planted.iter().all(is_right) || (is_healthy && run["findings"] != Value::Array(Vec::new())) {
                wrong.push(format!("{} {scenario}: {}", stack.display(), run["findings"]));
            }
            seen += 1;
        }
    }
    assert!(wrong.is_empty() && seen == 334, "{seen} runs\n{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs Python and the workload generator"]
fn the_workload_gives_exactly_its_planted_runs() {
    let project = Project::new();
    let made = Output::of(Command::new(python()).arg(shared("bench/workload.py")).arg(project.path("load")))
        .exits(0);
    let planted: Value = serde_json::from_str(&made.stdout).unwrap();
    project.ok(&["import", "load"]);
    let runs = project.runs();
    assert_eq!(runs.len(), 10_000);
    for version in ["h1", "h2"] {
        let count =
            |kind| runs.iter().filter(|run| run["harness_version"] == version && has(run, kind)).count();
        assert_eq!(planted[version]["planted_runs"], count("repeated-empty-retrieval"));
        assert_eq!([count("call-loop"), count("tool-error"), count("placeholder-result")], [0; 3]);
    }
    let mut findings = project.json(&["findings"])["findings"].take();
    let timeouts = list(&mut findings).iter().filter(|finding| finding["kind"] == "tool-timeout");
    let errors = |version: &str| planted[version]["tool_errors"].as_u64().unwrap();
    assert_eq!(
        timeouts.map(|finding| finding["occurrences"].as_u64().unwrap()).sum::<u64>(),
        errors("h1") + errors("h2")
    );
}
