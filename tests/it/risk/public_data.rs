//! Risk on published agent runs. docs/risk.md gives the figures that this prints.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use sha2::{Digest, Sha256};

use super::*;
use crate::support::shared;

fn items(list: &mut Value) -> impl Iterator<Item = &mut Value> {
    list.as_array_mut().unwrap().iter_mut()
}

/// Imports the files whose names have `part`, with the outcomes of one task in `one_in`. Gives every true outcome.
fn import(project: &Project, set: &str, part: &[&str], one_in: u8, content: &str) -> BTreeMap<String, bool> {
    let (mut failed, mut lines) = (BTreeMap::new(), String::new());
    for entry in std::fs::read_dir(shared(&format!("data/benchmarks/{set}"))).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if !name.ends_with(".gz") || !part.iter().any(|part| name.contains(part)) {
            continue;
        }
        for line in
            BufReader::new(flate2::read::MultiGzDecoder::new(File::open(entry.path()).unwrap())).lines()
        {
            let mut request: Value = serde_json::from_str(&line.unwrap()).unwrap();
            let scopes =
                items(&mut request["resourceSpans"]).flat_map(|group| items(&mut group["scopeSpans"]));
            for span in scopes.flat_map(|scope| items(&mut scope["spans"])) {
                let run_id = span["traceId"].as_str().unwrap().to_owned();
                let attributes = span["attributes"].as_array_mut().unwrap();
                let place_of = |key: &str| attributes.iter().position(|attribute| attribute["key"] == key);
                let Some((outcome, task)) = place_of("harness.task.passed").zip(place_of("harness.task.id"))
                else {
                    continue;
                };
                failed.insert(run_id, attributes[outcome]["value"]["boolValue"] == false);
                if Sha256::digest(attributes[task]["value"]["stringValue"].as_str().unwrap())[31] % one_in
                    != 0
                {
                    attributes.remove(outcome);
                }
            }
            lines += &format!("{request}\n");
        }
    }
    project.write("runs.jsonl", lines);
    project.ok(&["import", "--content", content, "runs.jsonl"]);
    failed
}

/// The AUC of the listed risks, pair by pair: of all runs, or of the ungraded ones if there are any.
fn measure(set: &str, part: &[&str], one_in: u8, content: &str) -> Option<f64> {
    let project = Project::new();
    let failed = import(&project, set, part, one_in, content);
    let list = by_risk(&project, if one_in == 1 { &[] } else { &["--where", "-passed:*"] });
    let title = format!("{set} {part:?}, one task in {one_in} graded, content {content}");
    for model in list["risk_models"].as_array().unwrap() {
        println!("{title}: {}", model["summary"]);
    }
    let risks_of = |wanted: bool| -> Option<Vec<f64>> {
        let runs = runs_in(&list).iter().filter(|run| failed[run["run_id"].as_str().unwrap()] == wanted);
        runs.map(|run| run["risk"].as_f64()).collect()
    };
    let (of_failed, of_passed) = (risks_of(true)?, risks_of(false)?);
    let wins = |risk: &f64| {
        of_passed.iter().map(|other| f64::from(risk > other) + f64::from(risk == other) / 2.0).sum::<f64>()
    };
    let auc = of_failed.iter().map(wins).sum::<f64>() / (of_failed.len() * of_passed.len()) as f64;
    println!("{title}: the listed risks of {} runs have an AUC of {auc:.3}", runs_in(&list).len());
    if one_in == 1 {
        assert!((auc - list["risk_models"][0]["auc"].as_f64().unwrap()).abs() < 0.001);
    }
    Some(auc)
}

#[track_caller]
fn check(set: &str, part: &[&str], least: f64, least_from_a_fifth: f64) {
    assert!(measure(set, part, 1, "full").unwrap() >= least);
    assert!(measure(set, part, 1, "none").unwrap() >= least - 0.02);
    assert!(measure(set, part, 5, "full").unwrap() >= least_from_a_fifth);
}

#[test]
#[ignore = "needs the public benchmarks"]
fn risk_on_agentdojo() {
    check("agentdojo", &[""], 0.84, 0.80);
}

#[test]
#[ignore = "needs the public benchmarks"]
fn risk_on_workbench() {
    check("workbench", &[""], 0.83, 0.78);
}

#[test]
#[ignore = "needs the public benchmarks"]
fn risk_on_intercode() {
    assert!(measure("intercode-sql", &[""], 1, "full").unwrap() >= 0.90);
    // The other versions stop when an oracle says so, which gives their outcome away.
    check("intercode-sql", &["react", "plan-solve"], 0.83, 0.80);
}

#[test]
#[ignore = "needs the public benchmarks"]
fn risk_on_tau_bench() {
    assert!(measure("tau-bench", &[""], 1, "full").unwrap() >= 0.74);
    assert!(measure("tau2-airline", &[""], 1, "full").unwrap() >= 0.80);
    // These sets are so small that with fewer outcomes there may rightly be no risk.
    for set in ["tau-bench", "tau2-airline"] {
        for (one_in, content) in [(1, "none"), (2, "full"), (5, "full")] {
            assert!(measure(set, &[""], one_in, content).is_none_or(|auc| auc >= 0.65));
        }
    }
}
