use super::*;

#[test]
fn the_demo_finds_the_empty_searches_and_accepts_the_lowest_cap_that_loses_no_answer() {
    let project = Bench(Project::new());
    project.write("tracemend-demo-1/taken", "");
    let output = project.run(&["demo"]).exits(0);
    std::fs::rename(project.path("tracemend-demo-2"), project.path("out")).unwrap();
    assert_has(&output.stderr, "model is scripted");
    for part in ["repeated-empty-retrieval", "+max_empty = 2", "pass rate", "model calls", "tool calls"] {
        assert_has(&output.stdout, part);
    }
    for part in ["input tokens", "latency", "Decision: accepted", "Try next"] {
        assert_has(&output.stdout, part);
    }

    let decision = project.decision();
    assert_eq!(
        column(&decision["attempts"], "status"),
        json!(["did_not_help", "chosen", "helped", "helped"])
    );
    // A cap of 1 loses the six questions in everyday words.
    assert_eq!(decision["attempts"][0]["visible"]["pass_rate"], 24.0 / 30.0);
    let ends = |name| ["baseline", "candidate"].map(|side| metric(&decision, name)[side].as_f64().unwrap());
    assert_eq!(ends("pass_rate"), [1.0, 1.0]);
    // No source answers 18 of the 90 held-out questions.
    assert_eq!(ends("finding:repeated-empty-retrieval"), [18.0 * 6.0 / 90.0, 18.0 * 2.0 / 90.0]);
    let counts = json!({"n_tasks": 120, "done": 350, "failed": 0, "execution_count": 350, "editor_calls": 4});
    assert_eq!(decision["counts"], counts);
    assert_eq!(decision["warnings"], json!([]));
    for side in ["baseline", "candidate"] {
        let version = format!("harness_version={}", decision[side]["harness_version"]);
        assert_has(&project.read("out/metrics.prom"), &version);
        assert_eq!(decision[side]["models"], json!(["scripted-model"]));
        assert_eq!(
            column(&decision[side]["tool_schemas"], "name"),
            json!(["search_policies", "read_policy"])
        );
    }
    assert_eq!(decision["candidate"]["settings"]["retrieval.max_empty"], "2");
    assert_eq!(decision["candidate"]["settings"]["retrieval.top_k"], "3");

    assert_has(&project.read("out/harness/harness.toml"), "max_empty = 6");
    let offer = output.stdout.lines().last().unwrap();
    assert!(offer.ends_with(" serve --store tracemend-demo-2/harness/.tracemend"), "{offer}");
    let serving = project.serve(&["--store", "out/harness/.tracemend"]);
    assert_has(&serving.get("/", &[]).text(), "tool-timeout");
    let view = output.stdout.split_whitespace().find_map(|word| word.strip_prefix("http://127.0.0.1:4318"));
    assert_has(&serving.get(view.unwrap(), &[]).text(), "The candidate is");
    let score = json!({"run_id": "any", "name": "review", "value": "bad"}).to_string();
    assert_eq!(serving.post("/api/v1/scores", &[], score).status, 200);
    serving.stop();
    project.replace("out/harness/harness.toml", "max_empty = 6", "max_empty = 2");
    project.ok(&["verify", "out"]);
    assert!(!project.path(".tracemend").exists());
    assert_has(&project.error(&["demo", "--out", "out"]), "not empty");
}
