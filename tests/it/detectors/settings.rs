//! Thresholds and a team's own rules in `tracemend.toml`.

use super::{has, searching};
use crate::support::{Project, assert_has, repository};

#[test]
fn a_changed_threshold_applies_to_runs_that_were_read_before() {
    let project = Project::with(&[searching(1, "v1", 2), searching(2, "v1", 3)].concat());
    let found = || project.runs().iter().map(|run| has(run, "repeated-empty-retrieval")).collect::<Vec<_>>();
    assert_eq!(found(), [true, true]);
    project.write("tracemend.toml", "[detectors.repeated-empty-retrieval]\nmin_turns = 3");
    assert_eq!(found(), [false, true]);
}

#[test]
fn an_own_rule_is_a_kind_like_any_other() {
    let project =
        Project::with(&[searching(1, "v1", 1), searching(2, "v1", 3), searching(3, "v1", 4)].concat());
    project.write(
        "tracemend.toml",
        "[[rule]]\nname = 'busy'\nclass = 'waste'\ntool = 'sea*'\nmin_calls = 3\nadvice = 'Slow down.'",
    );
    let findings = project.json(&["findings"])["findings"].take();
    let busy = findings.as_array().unwrap().iter().find(|finding| finding["kind"] == "busy").unwrap();
    assert_eq!([&busy["runs"], &busy["eligible_runs"], &busy["occurrences"]], [2, 3, 7]);
    assert_eq!([&busy["class"], &busy["subject"]], ["waste", "search"]);
    assert_has(&project.ok(&["explain", "busy"]), "Slow down.");
    assert_has(&project.ok(&["metrics"]), "harness_version=\"v1\",kind=\"busy\"} 2\n");
}

#[test]
fn two_hundred_rules_work_in_the_store_and_in_its_export() {
    let project = Project::with(&[searching(1, "v1", 1), searching(2, "v1", 3)].concat());
    // Of each three rules, one fires in both runs, one in the second run, and one is for another agent.
    let conditions = ["min_calls = 1", "min_calls = 3", "min_calls = 1\nagent = 'other'"];
    let rules = (0..200).map(|at| format!("[[rule]]\nname = 'r{at}'\n{}\n", conditions[at % 3]));
    project.write("tracemend.toml", rules.collect::<String>());

    let findings = project.json(&["findings", "--min-runs", "1"])["findings"].take();
    for at in 0..200 {
        let finding = findings.as_array().unwrap().iter().find(|finding| finding["kind"] == format!("r{at}"));
        let counts = finding.map(|finding| (finding["runs"].as_u64(), finding["eligible_runs"].as_u64()));
        assert_eq!(counts, [Some((Some(2), Some(2))), Some((Some(1), Some(2))), None][at % 3], "r{at}");
    }
    project.ok(&["export", "--out", "tables"]);
    assert_eq!(project.json(&["findings", "--min-runs", "1", "--store", "tables"])["findings"], findings);
}

#[test]
fn the_settings_in_the_docs_work() {
    let (project, docs) = (Project::new(), std::fs::read_to_string(repository("docs/detectors.md")).unwrap());
    let blocks: Vec<&str> =
        docs.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    project.write("tracemend.toml", blocks.concat());
    assert_has(&project.ok(&["explain"]), "refund-without-lookup");
}

#[test]
fn a_bad_setting_is_named() {
    for (settings, complaint) in [
        ("detectors.call-loop.min_turns = 1", "detectors.call-loop.min_turns is 1"),
        ("detectors.call-lop.min_turns = 4", "expected one of `repeated-empty-retrieval`"),
        ("detectors.no-tool-use.min_share = 80", "such as 0.8"),
        ("detectors.context-growth.factor = nan", "above 1"),
        ("rule = [{name = 'mine'}]", "rule \"mine\": it has no condition"),
        ("rule = [{name = 'call-loop', tool = 'a'}]", "exists already"),
        ("rule = [{name = 'my rule', tool = 'a'}]", "letters, digits"),
        ("rule = [{name = 'mine', error_matches = '('}]", "error_matches"),
        ("rule = [{name = 'mine', result = 'bad'}]", "`timeout`"),
    ] {
        let project = Project::new();
        project.write("tracemend.toml", settings);
        let error = project.error(&["explain"]);
        assert_has(&error, "tracemend.toml");
        assert_has(&error, complaint);
    }
}

#[test]
fn an_error_in_the_settings_does_not_repeat_a_key() {
    let project = Project::new();
    for line in ["llm = { model = 'm', api_key = 'hunter2hunter2' }", "[llm]\nkey = hunter2hunter2"] {
        project.write("tracemend.toml", line);
        let error = project.error(&["explain"]);
        assert!(error.contains("tracemend.toml") && !error.contains("hunter2"), "{error}");
    }
}
