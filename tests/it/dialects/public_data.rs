//! Recordings of real frameworks, and published benchmark runs, against what their sources counted.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::sketch::assert_fields;
use crate::support::{Project, shared};

const FIGURES: [&str; 5] = ["llm_calls", "tool_calls", "tool_errors", "input_tokens", "output_tokens"];
const PLANTED: [&str; 4] = ["repeated-empty-retrieval", "call-loop", "tool-error", "tool-timeout"];

#[test]
#[ignore = "needs ../shared"]
fn every_framework_gives_its_true_figures_and_findings() {
    check_frameworks("");
}

#[test]
#[ignore = "needs ../shared"]
fn every_framework_reads_the_same_without_stored_content() {
    check_frameworks("[privacy]\ncontent = 'none'");
}

fn check_frameworks(settings: &str) {
    let project = Project::new();
    project.write("tracemend.toml", settings);
    let sets = ["frameworks", "frameworks-extra"].map(|set| shared(&format!("data/{set}")));
    project.ok(&["import", &sets[0], &sets[1]]);
    let runs = project.runs();

    let (mut faults, mut figures, mut claimed) = (Vec::new(), 0, 0);
    for folder in sets.iter().flat_map(|set| std::fs::read_dir(set).unwrap()) {
        let stack = truth(folder.unwrap().path());
        for expected in stack["runs"].as_array().unwrap() {
            let traces = expected.get("trace_ids").cloned().unwrap_or(json!([expected["trace_id"]]));
            let is_part = |run: &&Value| has(&traces, run["trace_ids"][0].as_str().unwrap());
            let parts: Vec<_> = runs.iter().filter(is_part).collect();
            let found = [wrong_figures(expected, &parts), wrong_findings(&stack, expected, &parts)].concat();
            faults.extend(
                found.iter().map(|fault| format!("{} {}: {fault}", stack["stack"], expected["scenario"])),
            );
            figures += FIGURES.iter().filter(|figure| !has(&expected["unobservable"], figure)).count();
            claimed += parts.len();
        }
    }
    assert_eq!(figures, 1_602, "the README and docs/frameworks.md give this figure");
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    assert!(claimed >= 334 && claimed == runs.len(), "{claimed} of {} runs are recorded ones", runs.len());
}

fn wrong_figures(expected: &Value, parts: &[&Value]) -> Vec<String> {
    let mut faults = Vec::new();
    if parts.len() != 1 {
        faults.push(format!("{} runs", parts.len()));
    }
    let cached: Option<u64> = parts.iter().map(|run| run["cached_input_tokens"].as_u64()).sum();
    if cached.is_some() && cached != expected["cached_input_tokens"].as_u64() {
        faults.push(format!("{cached:?} cached tokens, not {}", expected["cached_input_tokens"]));
    }
    for figure in FIGURES {
        let counted: Option<u64> = parts.iter().map(|run| run[figure].as_u64()).sum();
        let may_be_unknown = has(&expected["unobservable"], figure);
        if counted != expected[figure].as_u64() && !(may_be_unknown && counted.is_none()) {
            faults.push(format!("{figure} is {counted:?}, not {}", expected[figure]));
        }
    }
    faults
}

fn wrong_findings(stack: &Value, expected: &Value, parts: &[&Value]) -> Vec<String> {
    let kinds = parts.iter().flat_map(|run| run["findings"].as_array().unwrap());
    let kinds: BTreeSet<_> = kinds.map(|kind| kind.as_str().unwrap()).collect();
    let shows = |field| !has(&expected["unobservable"], field) || stack["stack"] == "openai-v2";
    let scenario = expected["scenario"].as_str().unwrap();
    let one_of: &[&str] = match scenario {
        "empty_loop" if shows("empty_searches") => &["repeated-empty-retrieval"],
        "same_call_loop" if stack["content_captured"] == true => &["call-loop"],
        "tool_error" => &["tool-error"],
        "tool_timeout" if shows("tool_timeouts") => &["tool-timeout"],
        "tool_timeout" => &["tool-timeout", "tool-error"],
        _ => &[],
    };
    let planted: Vec<_> = PLANTED.into_iter().filter(|kind| kinds.contains(kind)).collect();
    let is_right = match scenario {
        "healthy" | "parallel" | "subagent" | "handoff" | "polling" | "interrupt" => kinds.is_empty(),
        _ => planted.len() == one_of.len().min(1) && planted.iter().all(|kind| one_of.contains(kind)),
    };
    let raised = expected["run_raised"] == true;
    let checks = [
        is_right,
        kinds.contains("model-error") == (scenario == "llm_error"),
        kinds.contains("run-failed") == raised || !shows("run_raised") || stack["stack"] == "openai-v2",
        parts.iter().all(|run| run["harness_version"] == "h1"),
        parts.iter().all(|run| run["agent"] == "helpdesk_agent" || run["agent"] == "helpdesk"),
    ];
    let fault = || format!("{checks:?} with {kinds:?}, agent {:?}", parts.first().map(|run| &run["agent"]));
    Vec::from_iter(checks.contains(&false).then(fault))
}

#[test]
#[ignore = "needs ../shared"]
fn benchmark_runs_add_up_to_their_sources_totals() {
    for benchmark in ["agentdojo", "tau2-airline", "tau-bench"] {
        let (project, folder) = (Project::new(), shared(&format!("data/benchmarks/{benchmark}")));
        project.ok(&["import", &folder]);
        let runs = project.runs();
        for (version, expected) in truth(folder.into())["versions"].as_object().unwrap() {
            let own: Vec<_> = runs.iter().filter(|run| run["harness_version"] == *version).collect();
            let sum = |figure: &str| own.iter().map(|run| run[figure].as_u64()).sum::<Option<u64>>();
            assert_eq!(own.len(), expected["runs"], "{version}");
            assert_eq!(
                own.iter().filter(|run| run["passed"] == true).count(),
                expected["passed"],
                "{version}"
            );
            for figure in ["llm_calls", "tool_calls", "input_tokens", "output_tokens"] {
                assert_eq!(sum(figure), expected[figure].as_u64(), "{figure} of {benchmark} {version}");
            }
            // The sources count only the failures that they flag, not those that a result's text shows.
            assert!(sum("tool_errors") >= expected["tool_errors"].as_u64(), "{version}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn an_agent_among_http_spans_with_three_spans_for_each_model_call_counts_each_once() {
    let project = Project::new();
    project.ok(&["import", &shared("data/exports/agentevals/tempo_export_with_batches.json.gz")]);
    assert_fields(&project.runs()[0], &json!({"llm_calls": 2, "tool_calls": 1, "tool_errors": 0}));
}

fn truth(folder: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join("truth.json")).unwrap()).unwrap()
}

fn has(list: &Value, item: &str) -> bool {
    list.as_array().is_some_and(|items| items.iter().any(|known| known == item))
}
