use serde_json::Value;

use super::{SEARCHING, Traffic, healthy, pick, searching};
use crate::support::traces::{Trace, attribute};
use crate::support::{Project, assert_has};

const WEEK: [&str; 3] = ["report", "--week", "2026-W52"];

/// The searching finding in the report on 2026-W52; null when it is not listed.
fn entry(project: &Project) -> Value {
    let report = project.json(&WEEK);
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["kind"] == SEARCHING)
        .cloned()
        .unwrap_or_default()
}

/// Each part is a version, its week counted from the report's, its faulty runs and all its runs.
#[track_caller]
fn check(parts: &[(&str, i64, u64, u64)], status: Option<&str>) -> Value {
    let add =
        |traffic: Traffic, &(version, week, faulty, runs)| traffic.faults(version, week * 7, faulty, runs);
    let entry = entry(&parts.iter().fold(Traffic::default(), add).project());
    assert_eq!(entry["status"].as_str(), status, "{parts:?}");
    entry
}

#[test]
fn a_status_follows_the_rate_only_when_it_clearly_moved() {
    check(&[("v1", -1, 0, 40), ("v1", 0, 20, 40)], Some("new"));
    check(&[("v1", -1, 10, 40), ("v1", 0, 13, 40)], Some("ongoing"));
    check(&[("v1", -1, 4, 40), ("v1", 0, 20, 40)], Some("regressed"));
    check(&[("v1", -1, 20, 40), ("v1", 0, 4, 40)], Some("improved"));
    check(&[("v1", -1, 10, 40), ("v1", 0, 10, 40), ("v1", 1, 40, 40)], Some("ongoing"));
}

#[test]
fn fewer_occurrences_at_the_same_rate_are_an_improvement() {
    let traffic =
        Traffic::default()
            .add("v1", -7, 20, |run, _| searching(run, 6))
            .add("v2", 0, 20, |run, _| searching(run, 2));
    assert_eq!(entry(&traffic.project())["status"], "improved");
}

#[test]
fn a_finding_is_fixed_only_when_its_earlier_rate_would_have_shown() {
    assert_eq!(check(&[("v1", -1, 4, 40), ("v2", 0, 0, 29)], Some("fixed"))["fixed_in"], "v2");
    assert_eq!(check(&[("v1", -1, 4, 40), ("v2", 0, 0, 28)], Some("too-early"))["runs_needed"], 1);
    check(&[("v1", -3, 4, 40), ("v1", -1, 0, 5), ("v1", 0, 0, 5)], Some("too-early"));
    check(&[("v1", -3, 4, 40), ("v1", -1, 0, 15), ("v1", 0, 0, 15)], Some("fixed"));
    check(&[("v1", -3, 4, 40), ("v1", -1, 0, 30), ("v1", 0, 0, 5)], None);
}

#[test]
fn a_finding_comes_back_only_after_it_was_fixed() {
    assert_eq!(
        check(&[("v1", -4, 10, 20), ("v2", -2, 0, 20), ("v3", 0, 1, 20)], Some("regressed"))["came_back"],
        true
    );
    check(&[("v1", -1, 10, 20), ("v2", -1, 0, 20), ("v3", 0, 5, 20)], Some("regressed"));
    check(&[("v1", -2, 4, 40), ("v1", -1, 0, 5), ("v1", 0, 4, 40)], Some("ongoing"));
}

#[test]
fn an_old_version_that_still_runs_does_not_reopen_a_finding() {
    let fixed = [("v1", -2, 10, 20), ("v2", -1, 0, 20)];
    let entry = check(&[fixed[0], fixed[1], ("v1", 0, 3, 4), ("v2", 0, 0, 20)], Some("fixed"));
    assert_eq!(entry["runs"], 3);
    check(&[fixed[0], ("v1", 0, 3, 4), ("v2", 0, 0, 20)], Some("fixed"));
    check(&[fixed[0], fixed[1], ("v1", 0, 3, 4), ("v2", 0, 1, 20)], Some("regressed"));
    // A rollback: the version with the fix no longer runs.
    check(&[fixed[0], fixed[1], ("v1", 0, 10, 20)], Some("regressed"));
    // Two arms side by side: the one that never had it has fixed nothing.
    check(
        &[("a", -3, 0, 1), ("b", -3, 0, 20), ("a", -1, 10, 20), ("a", 0, 10, 20), ("b", 0, 0, 1)],
        Some("ongoing"),
    );
}

#[test]
fn a_trial_beside_the_main_version_fixes_nothing() {
    let steady = [("v1", -2, 20, 40), ("trial", -1, 0, 8), ("v1", -1, 20, 40), ("v1", 0, 20, 40)];
    assert_eq!(check(&steady, Some("ongoing"))["came_back"], false);
    check(&[("v1", -1, 20, 40), ("trial", 0, 0, 9), ("v1", 0, 50, 60)], Some("regressed"));
    // A release late in the week has few runs too, but it took over.
    check(&[("v1", -1, 20, 40), ("v1", 0, 30, 60), ("v2", 0, 0, 9)], Some("fixed"));
}

#[test]
fn after_a_rollback_the_fix_must_run_again() {
    let rollback = [("v1", -3, 10, 20), ("v2", -2, 0, 20), ("v1", -1, 10, 20)];
    check(&rollback, Some("too-early"));
    let withdrawn =
        Traffic::default().faults("v1", -14, 10, 20).faults("v2", -7, 0, 20).faults("v2", 0, 0, 15);
    assert_eq!(entry(&withdrawn.faults("v1", 4, 25, 50).project())["status"], "regressed");
    check(&[&rollback[..], &[("v2", 0, 0, 20)]].concat(), Some("fixed"));
}

#[test]
fn a_finding_that_went_and_came_within_the_period_came_back() {
    let parts = [("v1", -1, 20, 40), ("v2", 0, 0, 30), ("v3", 0, 5, 10)];
    assert_eq!(check(&parts, Some("regressed"))["came_back"], true);
}

#[test]
fn only_an_old_version_that_ran_on_must_be_retired() {
    let replaced = || Traffic::default().faults("v1", 0, 10, 20).faults("v2", 1, 0, 20);
    assert!(!replaced().project().ok(&WEEK).contains("remaining traffic"));
    assert_has(&replaced().faults("v1", 2, 2, 2).project().ok(&WEEK), "remaining traffic to v2");
}

#[test]
fn a_finding_that_lives_on_is_not_shown_under_one_that_is_gone() {
    let empty = |run: Trace, times| {
        (0..times).fold(run, |run, at| run.turn("search", &format!("try {at}"), "[]")).chat()
    };
    let project =
        Traffic::default().add("v1", 0, 12, |run, _| empty(run, 4)).add("v2", 1, 8, |run, _| empty(run, 1));
    let report = project.project().json(&WEEK);
    assert_eq!(pick(&report["findings"], "kind", "dead-end")["shown_with"], Value::Null);
}

#[test]
fn hiding_the_results_that_showed_an_error_is_no_fix() {
    let blind = |run: Trace| {
        let call =
            vec![attribute("gen_ai.operation.name", "execute_tool"), attribute("gen_ai.tool.name", "read")];
        run.chat().step("execute_tool read", call).chat()
    };
    let project = Traffic::default()
        .add("v1", -7, 20, |run, _| healthy(run.turn("read", "{}", "Error: no database")))
        .add("v2", 0, 20, |run, _| blind(run))
        .project();
    assert_eq!(pick(&project.json(&WEEK)["findings"], "kind", "tool-error")["status"], "too-early");
    let comparison = project.json(&["compare", "v1", "v2"]);
    for name in ["tool_errors", "finding:tool-error"] {
        assert_eq!(pick(&comparison["metrics"], "name", name)["candidate"], Value::Null, "{name}");
    }
}

#[test]
fn a_version_that_breaks_a_habit_does_not_become_the_norm() {
    let big = |run: Trace| {
        let call =
            vec![attribute("gen_ai.operation.name", "chat"), attribute("gen_ai.usage.input_tokens", 9000)];
        run.step("chat", call).chat()
    };
    let traffic =
        Traffic::default().add("v1", -7, 20, |run, _| healthy(run)).add("v2", 0, 60, |run, _| big(run));
    assert_eq!(pick(&traffic.project().json(&WEEK)["findings"], "kind", "context-growth")["runs"], 60);
    let traffic =
        Traffic::default().add("v1", -7, 20, |run, _| healthy(run)).add("v2", 0, 60, |run, _| run.chat());
    assert_eq!(pick(&traffic.project().json(&WEEK)["findings"], "kind", "no-tool-use")["runs"], 60);

    let silent = |run: Trace, _| run.chat();
    let traffic = Traffic::default().add("v1", -14, 20, |run, _| healthy(run)).add("v2", -7, 40, silent);
    let report = traffic.add("v3", 0, 40, silent).project().json(&WEEK);
    assert_eq!(pick(&report["findings"], "kind", "no-tool-use")["status"], "ongoing");
}

#[test]
fn a_muted_finding_keeps_its_reason_and_is_no_next_step() {
    let project = Traffic::default().faults("v1", -7, 5, 10).faults("v1", 0, 5, 10).project();
    project.write("tracemend.toml", format!("[[mute]]\nkind = \"{SEARCHING}\"\nreason = \"by design\""));
    assert_eq!(entry(&project)["status"], "muted");
    let text = project.ok(&WEEK);
    assert_has(&text, "by design");
    assert_has(&text, "Nothing that the traces can show needs attention");
}

#[test]
fn a_period_may_cut_through_a_day() {
    let project = Traffic::default().faults("v1", 0, 4, 30).project();
    let report =
        project.json(&["report", "--since", "2026-12-21T00:00:11Z", "--until", "2026-12-21T00:00:19Z"]);
    assert_eq!([&report["runs"], &report["previous_runs"]], [8, 8]);
    assert_eq!(pick(&report["findings"], "kind", SEARCHING)["previous"]["runs"], 2);
}

/// The report, less what only single runs can tell.
fn daily_sums(project: &Project, args: &[&str]) -> Value {
    let mut report = project.json(args);
    report["releases"].take();
    for list in ["findings", "problems"] {
        for entry in report[list].as_array_mut().unwrap() {
            for field in ["among_callers", "concentration", "summary", "details", "example"] {
                entry[field].take();
            }
        }
    }
    report
}

#[test]
fn history_outlives_pruning() {
    let project =
        Traffic::default().faults("v1", -21, 10, 20).faults("v2", -7, 0, 20).faults("v3", 0, 5, 20).project();
    let cut_day = ["report", "--since", "2026-12-21T00:00:51Z", "--until", "2026-12-22"];
    let before = [daily_sums(&project, &WEEK), daily_sums(&project, &cut_day)];
    project.ok(&["prune", "--before", "2026-12-21T00:00:53Z"]);
    assert_eq!(project.runs().len(), 11);
    assert_eq!([daily_sums(&project, &WEEK), daily_sums(&project, &cut_day)], before);
    assert_eq!(entry(&project)["status"], "regressed");
    assert_has(&project.error(&["compare", "v1", "v3"]), "pruned");
}

#[test]
fn a_period_without_runs_says_when_the_newest_was() {
    let project = Traffic::default().faults("v1", -400, 2, 2).project();
    for format in ["text", "md", "html"] {
        assert_has(&project.ok(&["report", "--format", format]), "The newest run started at 2025-11-16");
    }
    assert_eq!(project.json(&["report"])["runs"], 0);
    for (week, cause) in [("2025-W53", "no week 53"), ("52", "2026-W52")] {
        assert_has(&project.error(&["report", "--week", week]), cause);
    }
}

#[test]
fn the_page_stands_alone_and_opens_with_the_news() {
    let project = Traffic::default()
        .add("v1", -7, 20, |run, _| healthy(run.turn("read", "{}", "").failing("no such page")))
        .faults("v2", 0, 5, 20)
        .project();
    project.ok(&["report", "--week", "2026-W52", "--out", "reports/week.html"]);
    let page = project.read("reports/week.html");
    let parts = [
        "has come back empty",
        "What to do",
        "What was fixed",
        "Releases",
        "What costs most",
        "By agent and version",
        "could not show",
    ];
    for part in parts {
        assert_has(&page, part);
    }
    assert!(parts.map(|part| page.find(part)).is_sorted());
    assert_has(&page, "<svg");
    for forbidden in ["<script", "style=", "src=", "href=", "url(", "NaN", "=\"inf"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    project.ok(&["report", "--week", "2026-W52", "--out", "week.md"]);
    assert_has(&project.read("week.md"), "| **helpdesk** | 20 → 20 |");
}
