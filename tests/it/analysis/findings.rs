use serde_json::json;

use super::{SEARCHING, Traffic, assert_near, healthy, pick, searching};
use crate::support::traces::attribute;
use crate::support::{Project, assert_has};

#[test]
fn a_finding_has_its_rate_by_version_its_history_and_its_waste() {
    let project =
        Traffic::default().faults("v1", -2, 0, 10).faults("v2", -1, 4, 10).faults("v3", 0, 1, 20).project();
    let found = project.json(&["findings"]);
    let finding = pick(&found["findings"], "kind", SEARCHING);
    let facts = ["subject", "runs", "eligible_runs", "occurrences", "began_in", "first_seen", "last_seen"];
    let expected = json!(["search", 5, 40, 10, "v2", "2026-12-20T00:00:11Z", "2026-12-21T00:00:21Z"]);
    assert_eq!(json!(facts.map(|key| &finding[key])), expected);
    assert_eq!(pick(&finding["versions"], "harness_version", "v1")["runs"], 0);
    let v2 = pick(&finding["versions"], "harness_version", "v2");
    assert_near(&v2["rate"], 0.4, 1e-12);
    assert_near(&v2["ci_low"], 0.168_18, 1e-5);
    let waste = json!({
        "calls": 10, "tokens": 550, "duration_ms": 10_000.0, "runs_without_tokens": 0, "runs_without_duration": 0,
        "cost": null, "runs_without_cost": 5,
    });
    assert_eq!(finding["waste"], waste);
    assert!(finding["failure_rate"].is_null());

    let example = finding["examples"][0].as_str().unwrap();
    assert_eq!(pick(&project.json(&["runs"])["runs"], "run_id", example)["harness_version"], "v3");
    let full = project.ok(&["findings", &finding["id"].as_str().unwrap()[..5]]);
    for part in ["5 of 40 runs", "16.8% to 68.7%", "Suggested edit", example] {
        assert_has(&full, part);
    }
    let recent = project.json(&["findings", "--since", "2026-12-21", "--min-runs", "1"]);
    assert_eq!(pick(&recent["findings"], "kind", SEARCHING)["began_in"], "v2");
}

#[test]
fn an_id_depends_on_kind_agent_and_subject_alone() {
    let id = |traffic: Traffic| {
        pick(&traffic.project().json(&["findings"])["findings"], "kind", SEARCHING)["id"].clone()
    };
    assert_eq!(id(Traffic::default().faults("v1", 0, 2, 2)), "06e218d46e");
    assert_eq!(id(Traffic::default().faults("v9", -30, 3, 9)), "06e218d46e");
    assert_ne!(
        id(Traffic::default().add("v1", 0, 2, |run, _| searching(run.root("gen_ai.agent.name", "other"), 2))),
        "06e218d46e"
    );
}

#[test]
fn the_costliest_comes_first_and_a_single_hit_is_left_out() {
    let project = Traffic::default()
        .add("v1", 0, 6, |run, _| healthy(run.turn("read", "{}", "").failing("no such page")))
        .add("v1", 0, 2, |run, _| searching(run, 12))
        .add("v1", 0, 1, |run, _| healthy(run.turn("read", "{}", "").failing("disk is full")))
        .project();
    let kinds = |args: &[&str]| {
        project.json(args)["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["kind"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(kinds(&["findings"]), [SEARCHING, "tool-error"]);
    assert_eq!(kinds(&["findings", "--min-runs", "1"]), [SEARCHING, "tool-error", "tool-error"]);
    assert_eq!(kinds(&["findings", "--min-runs", "3"]), ["tool-error"]);
}

#[test]
fn kinds_on_the_same_steps_read_as_one_problem() {
    let project = Traffic::default()
        .add("v1", 0, 3, |run, _| run.turn("pay", "{}", "").failing("card declined").chat())
        .project();
    let found = project.json(&["findings"]);
    let findings = found["findings"].as_array().unwrap();
    assert!(findings.len() >= 3, "{found:#}");
    assert!(findings[1..].iter().all(|finding| finding["shown_with"] == findings[0]["id"]));
    assert_has(&project.ok(&["findings"]), "1 problem in 3 runs");
}

#[test]
fn failure_rates_count_only_runs_with_an_outcome() {
    let project = Traffic::default()
        .add("v1", 0, 4, |run, at| searching(run.task("a", at == 0), 2))
        .add("v1", 0, 10, |run, at| healthy(run.task("b", at > 0)))
        .faults("v1", 0, 3, 6)
        .project();
    let found = project.json(&["findings"]);
    let rates = &pick(&found["findings"], "kind", SEARCHING)["failure_rate"];
    assert_eq!([&rates["with"]["rate"], &rates["without"]["rate"]], [0.75, 0.1]);
}

#[test]
fn a_muted_finding_is_set_aside_with_its_reason_until_its_date() {
    let project = Traffic::default().faults("v1", 0, 3, 5).project();
    let reason = |keys: &str| {
        project.write("tracemend.toml", format!("[[mute]]\nreason = \"by design\"\n{keys}"));
        pick(&project.json(&["findings"])["findings"], "kind", SEARCHING)["muted"].clone()
    };
    assert_eq!(reason("id = \"06e218d46e\"\nuntil = 2999-01-01"), "by design");
    assert_has(&project.ok(&["findings"]), "by design");
    assert_eq!(reason(&format!("kind = \"{SEARCHING}\"\nsubject = \"sea*\"")), "by design");
    assert!(reason(&format!("kind = \"{SEARCHING}\"\nagent = \"other\"")).is_null());
    assert!(reason("id = \"06e218d46e\"\nuntil = \"2020-01-01\"").is_null());
    for (mute, cause) in [
        ("kind = \"call-loop\"", "reason"),
        ("reason = \"x\"", "`id`"),
        ("id = \"06e2\"\nreason = \"x\"", "10 hex digits"),
        ("kind = \"loop\"\nreason = \"x\"", "\"loop\""),
    ] {
        project.write("tracemend.toml", format!("[[mute]]\n{mute}"));
        assert_has(&project.error(&["findings"]), cause);
    }
}

#[test]
fn traces_without_content_get_no_clean_bill() {
    let tool =
        || vec![attribute("gen_ai.operation.name", "execute_tool"), attribute("gen_ai.tool.name", "search")];
    let project = Traffic::default()
        .add("v1", 0, 50, |run, _| run.chat().step("execute_tool search", tool()).chat())
        .project();
    let text = project.ok(&["findings"]);
    assert_has(&text, "too little to go on");
    assert_has(&text, "tracemend doctor");
    assert_has(&project.run(&["findings", "--format", "json"]).exits(0).stderr, "tracemend doctor");
    assert_has(
        &Traffic::default().faults("v1", 0, 0, 50).project().ok(&["findings"]),
        "Nothing recurs in 50 runs",
    );
}

#[test]
fn a_selection_without_runs_says_why() {
    let project = Traffic::default().faults("v1", 0, 2, 2).project();
    for command in ["findings", "runs", "report"] {
        assert_has(&Project::new().error(&[command]), "tracemend import");
        assert_has(&project.error(&[command, "--agent", "nobody"]), "helpdesk");
        assert_has(&project.error(&[command, "--harness-version", "v7"]), "v1");
    }
    let later = project.run(&["findings", "--since", "2027-01-01", "--format", "json"]).exits(0);
    assert_has(&later.stderr, "the newest run started at 2026-12-21");
    assert_has(&later.stdout, "\"findings\": []");
    assert_has(&project.error(&["findings", "nothing"]), "tracemend findings");
}
