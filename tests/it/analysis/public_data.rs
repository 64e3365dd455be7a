//! Published agent runs, against the figures counted on their sources.

use super::{assert_near, pick};
use crate::support::{Project, shared};

fn imported(files: &[&str]) -> Project {
    let project = Project::new();
    for file in files {
        project.ok(&["import", &shared(&format!("data/benchmarks/{file}.otlp.jsonl.gz"))]);
    }
    project
}

#[test]
#[ignore = "needs ../shared"]
fn agentdojo_defences_are_told_apart_from_noise() {
    const PLAIN: &str = "gpt-4o-2024-05-13";
    for (defence, passes, better, worse, p_value, verdict) in [
        ("transformers_pi_detector", 19.0, 2, 18, 0.000_402, "worse"),
        ("repeat_user_prompt", 40.0, 6, 1, 0.125, "inconclusive"),
    ] {
        let candidate = format!("{PLAIN}-{defence}");
        let project = imported(&[&format!("agentdojo/{PLAIN}"), &format!("agentdojo/{candidate}")]);
        let comparison = project.json(&["compare", PLAIN, &candidate]);
        assert_eq!(comparison["design"], "paired");
        let changed = ["better", "worse"].map(|key| comparison["tasks"][key].as_array().unwrap().len());
        assert_eq!(changed, [better, worse]);
        let pass_rate = pick(&comparison["metrics"], "name", "pass_rate");
        assert_near(&pass_rate["baseline"], 35.0 / 49.0, 1e-12);
        assert_near(&pass_rate["candidate"], passes / 49.0, 1e-12);
        assert_near(&pass_rate["p_value"], p_value, 5e-7);
        assert_eq!(pass_rate["verdict"], verdict);
        assert!(pick(&comparison["metrics"], "name", "input_tokens")["baseline"].is_null());
    }
}

#[test]
#[ignore = "needs ../shared"]
fn tau_bench_gives_its_pass_k() {
    let comparison =
        imported(&["tau-bench/gpt-4o-airline"]).json(&["compare", "gpt-4o-airline", "gpt-4o-airline"]);
    assert_eq!(comparison["pass_k"].as_array().unwrap().len(), 4);
    for (at, expected) in [0.38, 0.2267, 0.17, 0.16].into_iter().enumerate() {
        assert_near(&comparison["pass_k"][at]["baseline"], expected, 5e-5);
    }
}
