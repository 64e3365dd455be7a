use serde_json::json;

use super::*;
use crate::support::assert_has;
use crate::support::traces::{DAY_NS, MONDAY_NS, SECOND_NS};

const DISLIKED: &str = "[[rule]]\nname = 'disliked'\nclass = 'failure'\nwhere = 'score.thumbs:<1'\n";

fn thumbs(number: u64, value: u64) -> Value {
    json!({"trace_id": Trace::id(number), "name": "thumbs", "value": value})
}

#[test]
fn a_run_in_which_the_query_is_unknown_is_not_eligible() {
    let project = project_with(
        (0..4)
            .map(|number| Trace::new(number, "v1").turn(["refund", "look"][number as usize % 2], "{}", "x")),
    );
    post(&project, [thumbs(0, 0), thumbs(1, 1)]);
    for (query, share) in [
        ("score.thumbs:<1", (1, 2)),
        ("-score.thumbs:<1", (1, 2)),
        ("-score.thumbs:*", (2, 4)),
        ("tool:refund score.thumbs:<1", (1, 3)),
    ] {
        project.write("tracemend.toml", format!("[[rule]]\nname = 'ours'\nwhere = '{query}'"));
        assert_eq!(share_of(&project, "ours"), share, "{query}");
    }
    assert_eq!(project.json(&["show", &Trace::id(0)])["hits"][0]["kind"], "ours");
    assert_eq!(selected(&project, "finding:ours"), [0]);

    project.write("tracemend.toml", "[[rule]]\nname = 'ours'\ntool = '*'\nwhere = 'score.thumbs:1'");
    assert_eq!(share_of(&project, "ours"), (1, 2));
    assert_eq!(project.json(&["show", &Trace::id(1)])["hits"][0]["steps"], json!([1]));
}

#[test]
fn feedback_that_stops_is_no_fix_and_feedback_that_turns_is_one() {
    let start = |number: u64| MONDAY_NS - (1 - number / 100) * 7 * DAY_NS + number % 100 * 3_600 * SECOND_NS;
    let project = project_with((0..200).map(|number| {
        Trace::new(number, ["v1", "v2"][number as usize / 100]).starting(start(number)).chat()
    }));
    project.write("tracemend.toml", DISLIKED);
    post(&project, (0..100).map(|number| thumbs(number, number % 2)));
    let status_and_verdict = || {
        let (report, comparison) =
            (project.json(&["report", "--week", "2026-W52"]), project.json(&["compare", "v1", "v2"]));
        let status = report["findings"].as_array().unwrap().first().map(|finding| finding["status"].clone());
        (
            status == Some(json!("fixed")),
            named(&comparison["metrics"], "name", "finding:disliked")["verdict"].clone(),
        )
    };
    assert_eq!(status_and_verdict(), (false, json!("inconclusive")));
    post(&project, (100..200).map(|number| thumbs(number, 1)));
    assert_eq!(status_and_verdict(), (true, json!("better")));
}

#[test]
fn a_rule_cannot_ask_for_text_or_for_other_findings() {
    let project = project_with([Trace::new(0, "v1").chat()]);
    for (query, why) in [
        ("passed:false refund", "cannot look for text"),
        ("finding:gave-up", "other findings"),
        ("risk:>0.5", "only orders a list"),
        (" ", "empty"),
    ] {
        project.write("tracemend.toml", format!("[[rule]]\nname = 'ours'\nwhere = '{query}'"));
        let error = project.error(&["findings"]);
        assert!(error.contains("rule \"ours\"") && error.contains(why), "{error}");
    }
    project.write("tracemend.toml", DISLIKED);
    assert_has(&project.ok(&["explain", "disliked"]), "where = \"score.thumbs:<1\"");
}

#[test]
fn a_quiet_week_in_which_nobody_gave_feedback_is_no_fix() {
    // Twenty runs a day for two weeks. On Saturday half are disliked, and on Sunday none.
    let start = |number: u64| MONDAY_NS - 7 * DAY_NS + number / 20 * DAY_NS + number * SECOND_NS;
    let project =
        project_with((0..280).map(|number| Trace::new(number, "v1").starting(start(number)).chat()));
    project.write("tracemend.toml", DISLIKED);
    post(&project, (100..140).map(|number| thumbs(number, if number < 120 { number % 2 } else { 1 })));
    let status = || project.json(&["report", "--week", "2026-W52"])["findings"][0]["status"].clone();
    assert_eq!(status(), "too-early");
    post(&project, (140..280).map(|number| thumbs(number, 1)));
    assert_eq!(status(), "fixed");
}
