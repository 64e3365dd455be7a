use serde_json::json;

use super::*;
use crate::support::assert_has;

#[test]
fn fewer_tokens_on_a_dearer_model_are_worse_on_cost() {
    let project = sample();
    let metrics = project.json(&["compare", "v1", "v2"])["metrics"].clone();
    let verdicts = ["input_tokens", "cost"].map(|name| named(&metrics, "name", name)["verdict"].clone());
    assert_eq!(verdicts, ["better", "worse"]);
    for command in [
        &["runs"][..],
        &["show", "8dc23c020bfa"],
        &["findings"],
        &["stats"],
        &["compare", "v1", "v2"],
        &["report", "--week", "2026-W52"],
    ] {
        let text = project.ok(command);
        assert!(text.contains("$0.0") && text.contains("shipped on 2026-"), "{text}");
    }
}

#[test]
fn a_runs_cost_is_its_calls_and_a_finding_wastes_those_that_were_in_vain() {
    let in_vain = |run: Trace| call(run, "gpt-4o").tool("search", "{}", "").failing("no room");
    let project = project_with((0..2).map(|number| call(in_vain(Trace::new(number, "v1")), "gpt-4o-mini")));
    // gpt-4o takes $2.50 and $10 for a million tokens, and gpt-4o-mini $0.15 and $0.60.
    let run = project.json(&["show", &Trace::id(0)]);
    assert_eq!(
        [&run["cost"], &run["steps"][0]["cost"], &run["steps"][2]["cost"]],
        [0.00371, 0.0035, 0.00021]
    );
    assert_eq!(project.json(&["findings", "tool-error"])["findings"][0]["waste"]["cost"], 0.007);
    assert_has(
        &project.ok(&["metrics"]),
        "tracemend_cost{agent=\"helpdesk\",harness_version=\"v1\",currency=\"USD\"} 0.00742\n",
    );
}

#[test]
fn an_unknown_model_is_named_and_never_free() {
    let project = project_with((0..20).map(|number| {
        let run = call(
            Trace::new(number, ["v1", "v2"][number as usize / 10]),
            if number < 10 { "gpt-4o" } else { "gpt-4o-mini" },
        );
        if number < 10 { run } else { call(run, "our-model") }
    }));
    assert_eq!(project.runs()[19]["cost"], json!(null));
    assert_eq!(
        named(&project.json(&["compare", "v1", "v2"])["metrics"], "name", "cost")["verdict"],
        "inconclusive"
    );
    for command in [
        &["runs"][..],
        &["show", &Trace::id(19)],
        &["stats"],
        &["compare", "v1", "v2"],
        &["report", "--week", "2026-W52"],
        &["doctor"],
    ] {
        assert_has(&project.ok(command), "o price for our-model");
    }
}

#[test]
fn own_prices_meet_dollars_only_when_the_settings_say_that_they_are_dollars() {
    let project = project_with([call(Trace::new(0, "v1"), "gpt-4o"), call(Trace::new(1, "v1"), "our-model")]);
    project.ok(&["export", "--out", "tables"]);
    let prices = "[prices]\nour-model = { input = 1, output = 10 }";
    for (currency, costs, shown) in [
        ("", json!([null, 0.002]), " 0.0020 "),
        ("currency = 'EUR'", json!([null, 0.002]), "0.0020 EUR"),
        ("currency = 'USD'", json!([0.0035, 0.002]), "$0.0020"),
    ] {
        project.write("tracemend.toml", format!("{currency}\n{prices}"));
        for store in [".tracemend", "tables"] {
            let runs = project.json(&["runs", "--store", store])["runs"].clone();
            assert_eq!(json!([runs[0]["cost"], runs[1]["cost"]]), costs, "{currency} in {store}");
        }
        assert_has(&project.ok(&["runs"]), shown);
    }

    project.ok(&["prune", "--before", "2026-12-30"]);
    let mean_cost =
        || project.json(&["report", "--week", "2026-W52"])["agents"][0]["current"]["cost"].clone();
    assert_eq!(mean_cost(), 0.00275);
    project.write("tracemend.toml", format!("currency = 'EUR'\n{prices}"));
    assert_eq!(mean_cost(), json!(null));
}

#[test]
fn a_call_has_the_list_price_of_whoever_answered_it() {
    let run = |(number, (asked, key, value)): (u64, (&str, &str, &str))| {
        let mut spans = call(Trace::new(number, "v1"), asked).spans();
        spans[0].span.attributes.push(attribute(key, value));
        spans
    };
    let calls = [
        ("gpt-4o", "gen_ai.response.model", "gpt-4o-mini-2024-07-18"),
        ("support-prod", "gen_ai.response.model", "gpt-4o-2024-08-06"),
        ("gpt-4o", "gen_ai.response.model", "deployment-7"),
        ("deepseek-r1", "gen_ai.provider.name", "ollama"),
    ];
    let project = Project::with(&Vec::from_iter((0..).zip(calls).flat_map(run)));
    project.ok(&["export", "--out", "tables"]);
    for store in [".tracemend", "tables"] {
        let runs = project.json(&["runs", "--store", store])["runs"].clone();
        let costs = runs.as_array().unwrap().iter().map(|run| run["cost"].clone());
        assert_eq!(Value::from_iter(costs), json!([0.00021, 0.0035, 0.0035, null]), "{store}");
    }
}
