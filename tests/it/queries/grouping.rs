use serde_json::json;

use super::*;
use crate::support::assert_has;

#[test]
fn groups_have_the_means_of_their_runs_and_one_is_for_no_value() {
    let gold = |number, passed| Trace::new(number, "v1").root("tier", "gold").task("t", passed);
    let project = project_with([
        call(gold(0, true), "gpt-4o").tool("a", "{}", "x").tool("b", "{}", "x"),
        call(call(gold(1, false), "gpt-4o"), "gpt-4o").tool("a", "{}", "x"),
        Trace::new(2, "v2").turn("b", "{}", "x"),
    ]);
    post(&project, [json!({"trace_id": Trace::id(0), "name": "stars", "value": 4})]);
    let stats = project.json(&["stats", "--by", "attr.tier,harness_version"]);
    let [gold, none] = &stats["groups"].as_array().unwrap()[..] else { panic!("{stats:#}") };
    assert_eq!(
        (&gold["key"], &gold["runs"]),
        (&json!({"attr.tier": "gold", "harness_version": "v1"}), &json!(2))
    );
    for (name, value, known) in [
        ("pass_rate", 0.5, 2),
        ("llm_calls", 1.5, 2),
        ("duration_p50_ms", 3_000.0, 2),
        ("finding:task-failed", 0.5, 2),
        ("score:stars", 4.0, 1),
    ] {
        assert_eq!(
            (&gold["metrics"][name], &gold["known_runs"][name]),
            (&json!(value), &json!(known)),
            "{name}"
        );
    }
    assert_eq!(gold["total_cost"], 0.0105);
    assert_eq!([&none["key"]["attr.tier"], &none["metrics"]["cost"], &none["total_cost"]], [&json!(null); 3]);
    assert_eq!(stats["costs"]["unpriced_models"], json!(["small-model"]));

    let by_tool = project.json(&["stats", "--by", "tool"]);
    let runs = by_tool["groups"]
        .as_array()
        .unwrap()
        .iter()
        .map(|group| json!([group["key"]["tool"], group["runs"]]));
    assert_eq!((Value::from_iter(runs), &by_tool["runs"]), (json!([["a", 2], ["b", 2]]), &json!(3)));
    assert_has(&project.error(&["stats", "--by", "vesion"]), "did you mean version?");
    assert_has(&project.run(&["stats", "--by", "attr.teir"]).stderr, "the nearest is \"tier\"");
}

#[test]
fn stats_names_its_metrics_as_compare_does() {
    let project = sample();
    let groups = project.json(&["stats", "--by", "version"])["groups"].clone();
    let metrics = project.json(&["compare", "v1", "v2"])["metrics"].clone();
    assert_eq!(groups[0]["metrics"].as_object().unwrap().len(), metrics.as_array().unwrap().len());
    for metric in metrics.as_array().unwrap().iter().filter(|metric| metric["missing_runs"]["baseline"] == 0)
    {
        let (ours, theirs) = (&groups[0]["metrics"][metric["name"].as_str().unwrap()], &metric["baseline"]);
        assert!(
            (ours.as_f64().unwrap() - theirs.as_f64().unwrap()).abs() < 1e-6,
            "{}: {ours} and {theirs}",
            metric["name"]
        );
    }
}

#[test]
fn two_values_of_any_field_are_compared_without_the_runs_that_have_both() {
    let run = |number: u64| Trace::new(number, ["v1", "v2"][number as usize % 2]);
    let project = project_with((0..41).map(|number| match number {
        0..20 => call(run(number), "gpt-4o-mini"),
        20..40 => call(run(number), "gpt-4o"),
        _ => call(call(run(number), "gpt-4o"), "gpt-4o-mini"),
    }));
    let compare = ["compare", "gpt-4o-mini", "gpt-4o", "--by", "model"];
    let comparison = project.json(&compare);
    assert_eq!([&comparison["baseline"]["runs"], &comparison["candidate"]["runs"]], [20, 20]);
    assert_eq!(
        [&comparison["candidate"]["value"], &comparison["candidate"]["harness_version"]],
        [&json!("gpt-4o"), &json!(null)]
    );
    assert_eq!(named(&comparison["metrics"], "name", "cost")["verdict"], "worse");
    assert_has(&project.ok(&compare), "Left out 1 run with both");
    assert_eq!(project.json(&[&compare[..], &["--harness-version", "v2"]].concat())["baseline"]["runs"], 10);
    assert_has(
        &project.error(&["compare", "gpt-4o", "o3", "--by", "model"]),
        "they have gpt-4o, gpt-4o-mini",
    );
}
