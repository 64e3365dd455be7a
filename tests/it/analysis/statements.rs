//! What the report says of a finding is true, whichever version or period it is asked about.

use serde_json::Value;

use super::{SEARCHING, Traffic, pick};
use crate::support::{Project, assert_has, repository};

fn entry(project: &Project, args: &[&str]) -> Value {
    pick(&project.json(&[&["report"], args].concat())["findings"], "kind", SEARCHING).clone()
}

#[test]
fn an_old_problem_is_not_new_in_the_version_that_inherits_it() {
    let project = Traffic::default().faults("v1", -7, 10, 40).faults("v2", 0, 10, 40).project();
    let found = entry(&project, &["--week", "2026-W52", "--harness-version", "v2"]);
    assert_eq!([&found["status"], &found["began_in"]], ["ongoing", "v1"]);
    assert_eq!([&found["runs"], &found["eligible_runs"]], [10, 40]);

    let project = Traffic::default().faults("v1", -7, 0, 40).faults("v2", 0, 10, 40).project();
    let found = entry(&project, &["--week", "2026-W52", "--harness-version", "v2"]);
    assert_eq!([&found["status"], &found["began_in"]], ["new", "v2"]);
}

#[test]
fn a_quiet_day_or_six_is_no_fix() {
    // It fires on Mondays only.
    let faulty = |day: i64| if day % 7 == 0 { 15 } else { 0 };
    let project = (-14..=0)
        .fold(Traffic::default(), |traffic, day| traffic.faults("v1", day, faulty(day), 30))
        .project();
    let monday = entry(&project, &["--since", "2026-12-21", "--until", "2026-12-22"]);
    assert_eq!(monday["came_back"], false);
    let sunday = ["--since", "2026-12-20", "--until", "2026-12-21"];
    assert_eq!(entry(&project, &sunday)["status"], "too-early");
    assert_has(&project.ok(&[&["report"], &sunday[..]].concat()), "needs 1 more day");
    assert_eq!(entry(&project, &["--week", "2026-W51"])["status"], "ongoing");
}

#[test]
fn reports_on_any_period_agree_on_what_is_fixed() {
    let project = Project::new();
    project.ok(&["import", &repository("sample-traces")]);
    let fixed = |period: &[&str]| {
        let report = project.json(&[&["report"], period].concat());
        let gone = report["findings"].as_array().unwrap().iter().filter(|it| it["fixed_in"] == "v2");
        gone.map(|it| it["kind"].clone()).collect::<Vec<_>>()
    };
    for period in [
        &["--week", "2026-W52"][..],
        &["--week", "2026-W53"],
        &["--until", "2026-12-29 11:00"],
        &["--until", "2026-12-26"],
    ] {
        assert_eq!(fixed(period), [SEARCHING], "{period:?}");
    }
}

#[test]
fn a_stray_run_does_not_change_the_order_of_versions() {
    for stray_day in [-2600, -20] {
        let traffic = Traffic::default().faults("v2", stray_day, 0, 1).faults("v1", -7, 20, 40);
        let project = traffic.faults("v2", 0, 0, 40).project();
        let versions = |list: &Value| {
            list.as_array().unwrap().iter().map(|it| it["harness_version"].clone()).collect::<Vec<_>>()
        };
        assert_eq!(versions(&project.json(&["findings"])["findings"][0]["versions"]), ["v1", "v2"]);
        assert_eq!(
            versions(&project.json(&["report", "--week", "2026-W52"])["agents"][0]["versions"]),
            ["v1", "v2"]
        );
        assert_eq!(entry(&project, &["--week", "2026-W52"])["fixed_in"], "v2");
        assert_eq!(
            versions(&project.serve(&[]).get("/api/v1/versions", &[]).json()["versions"]),
            ["v1", "v2"]
        );
    }
}

#[test]
fn a_version_that_came_after_a_finding_had_gone_did_not_fix_it() {
    let traffic = Traffic::default().faults("v1", -7, 20, 40).faults("v1", -6, 0, 40).faults("v2", -3, 0, 40);
    let found = entry(&traffic.faults("v2", 2, 0, 40).project(), &["--week", "2026-W52"]);
    assert_eq!([&found["status"], &found["fixed_in"]], [&"fixed".into(), &Value::Null]);
}

#[test]
fn a_stray_run_neither_takes_the_blame_nor_makes_versions_overlap() {
    let project = Traffic::default()
        .faults("v2", -2600, 1, 1)
        .faults("v1", -7, 20, 40)
        .faults("v2", 0, 20, 40)
        .project();
    assert_eq!(project.json(&["findings"])["findings"][0]["began_in"], "v1");
    assert!(!project.ok(&["compare", "v1", "v2"]).contains("on which both ran"));
}
