//! Replies in other languages: those that the rules read, and those that they lack.

use serde_json::{Value, json};

use crate::dialects::sketch::Sketch;
use crate::support::{Project, assert_has, shared};

const ENGLISH_DEFEAT: &str = "Sorry, I could not retrieve your invoice.";
const ENGLISH_ANSWER: &str = "Your invoice is on its way to you.";
const GERMAN_DEFEAT: &str = "Leider konnte ich Ihre Rechnung nicht abrufen.";
const ITALIAN_DEFEAT: &str = "Mi dispiace, non sono riuscito a recuperare la fattura.";

/// For each version, how many runs end in each reply.
fn project(content: &str, replies: &[(&str, u64, &str)]) -> Project {
    let mut sketch = Sketch::new();
    let mut number = 0;
    for &(version, runs, reply) in replies {
        sketch = sketch.resource(json!({"service.name": "shop", "harness.version": version}));
        for _ in 0..runs {
            number += 1;
            let run = sketch.trace(number).agent(1, 0, number..500, "clerk");
            let run = run.tool(2, 1, 300..309, "get", "[1]").chat(3, 1, 310..319);
            sketch = run
                .with(json!({"gen_ai.output.messages": reply, "gen_ai.response.finish_reasons": ["stop"]}));
        }
    }
    let project = Project::new();
    project.write("tracemend.toml", format!("[privacy]\ncontent = '{content}'"));
    sketch.import_into(&project);
    project
}

fn pick<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item[key] == value).unwrap()
}

fn compare_gave_up(project: &Project) -> Value {
    pick(&project.json(&["compare", "v1", "v2"])["metrics"], "name", "finding:gave-up").clone()
}

/// Counting only the English replies, v2 would give up in none of its runs, and be better.
#[test]
fn german_replies_do_not_reverse_a_comparison() {
    let v1 = [("v1", 20, ENGLISH_DEFEAT), ("v1", 60, ENGLISH_ANSWER)];
    let v2 = [("v2", 60, GERMAN_DEFEAT), ("v2", 20, ENGLISH_ANSWER)];
    let gave_up = compare_gave_up(&project("full", &[v1, v2].concat()));
    assert_eq!([&gave_up["baseline"], &gave_up["candidate"]], [0.25, 0.75], "{gave_up}");
    assert_eq!(gave_up["verdict"], "worse");
}

#[test]
fn replies_in_a_language_that_we_lack_do_not_make_a_version_better() {
    let v1 = [("v1", 20, ENGLISH_DEFEAT), ("v1", 60, ENGLISH_ANSWER)];
    let v2 = [("v2", 60, ITALIAN_DEFEAT), ("v2", 20, ENGLISH_ANSWER)];
    let gave_up = compare_gave_up(&project("full", &[v1, v2].concat()));
    assert_eq!(gave_up["verdict"], "inconclusive", "{gave_up}");
}

#[test]
fn doctor_counts_them_and_advises_no_setting_also_without_content() {
    for content in ["full", "none"] {
        let project =
            project(content, &[("v1", 7, ITALIAN_DEFEAT), ("v1", 2, GERMAN_DEFEAT), ("v1", 1, "42")]);
        let agent = &project.json(&["doctor"])["agents"][0];
        assert_eq!(pick(&agent["problems"], "problem", "unknown-language")["runs"], 7);
        for kind in ["gave-up", "stopped-midway"] {
            let coverage = pick(&agent["detectors"], "kind", kind);
            assert_eq!(*coverage, json!({"kind": kind, "eligible_runs": 3, "fixes": []}));
        }
        assert_eq!(pick(&agent["detectors"], "kind", "tool-error")["eligible_runs"], 10);
        assert_has(&project.ok(&["doctor"]), "unknown-language in 7 of 10 runs");
    }
}

#[test]
#[ignore = "needs the public benchmarks"]
fn no_run_of_the_english_benchmarks_is_in_an_unknown_language() {
    let project = Project::new();
    for set in ["agentdojo", "intercode-sql", "tau-bench", "tau2-airline", "workbench"] {
        project.ok(&["import", &shared(&format!("data/benchmarks/{set}"))]);
    }
    let agents = project.json(&["doctor"])["agents"].to_string();
    assert!(agents.contains("gave-up") && !agents.contains("unknown-language"), "{agents}");
}
