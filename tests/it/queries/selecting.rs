use serde_json::json;

use super::*;
use crate::support::assert_has;
use crate::support::traces::{DAY_NS, MONDAY_NS};

fn desk() -> Project {
    let project = project_with([
        call(Trace::new(0, "v1"), "gpt-4o")
            .tool("search_docs", "{}", "a gift card")
            .task("t1", true)
            .root("customer.tier", "gold"),
        Trace::new(1, "v1")
            .turn("refund", "{\"id\":8841}", "")
            .failing("Order not found")
            .task("t2", false)
            .root("user.id", "u7"),
        Trace::new(2, "v2").turn("search_web", "{}", "[]").turn("refund", "{}", "done").root("seats", 12),
        // Its traces show no call at all, so its counts are unknown.
        Trace::new(3, "v2").root("customer.tier", "free").starting(MONDAY_NS + DAY_NS),
    ]);
    post(
        &project,
        [
            json!({"trace_id": Trace::id(0), "name": "thumbs", "value": true}),
            json!({"run_id": Trace::id(2), "name": "thumbs", "value": 0}),
        ],
    );
    project
}

#[test]
fn each_kind_of_term_selects_its_runs_and_a_minus_exactly_the_others() {
    let project = desk();
    let error_id =
        project.json(&["findings", "tool-error"])["findings"][0]["id"].as_str().unwrap().to_owned();
    for (query, expected) in [
        ("version:v2", &[2, 3][..]),
        ("harness_version:v1 task_id:t2", &[1]),
        ("user:u7", &[1]),
        ("run:*03", &[2]),
        ("tool:search_*", &[0, 2]),
        ("model:gpt-4o*", &[0]),
        ("finding:tool-error", &[1]),
        (&format!("finding:{}", &error_id[..6]), &[1]),
        ("error:\"not found\"", &[1]),
        ("passed:false", &[1]),
        ("passed:*", &[0, 1]),
        ("llm_calls:<2", &[0, 1]),
        ("duration_ms:>=4000", &[2]),
        ("cost:>0.003", &[0]),
        ("attr.customer.tier:gold OR attr.seats:>9", &[0, 2]),
        ("score.thumbs:<1", &[2]),
        ("score.thumbs:*", &[0, 2]),
        ("day:2026-12-22", &[3]),
        ("started_at:<2026-12-22 NOT (tool:refund AND passed:false)", &[0, 2]),
        ("tool:refund 8841 OR result:\"GIFT card\"", &[0, 1]),
    ] {
        assert_eq!(selected(&project, query), expected, "{query}");
        let others: Vec<u64> = (0..4).filter(|run| !expected.contains(run)).collect();
        assert_eq!(selected(&project, &format!("-({query})")), others, "-({query})");
    }
    assert_eq!(project.json(&["runs", "--where", "failed:true"]), project.json(&["runs", "--failed"]));
}

#[test]
fn every_reading_command_counts_only_the_selected_runs() {
    let project = sample();
    let ask = |command: &str| {
        project.json(
            &[&Vec::from_iter(command.split(' '))[..], &["--where", "attr.customer.tier:enterprise"]]
                .concat(),
        )
    };
    let runs = ask("runs")["runs"].as_array().unwrap().clone();
    assert_eq!(runs.len(), 24);
    assert_eq!(
        project.json(&["runs", "--where", "error:\"did not answer\""]),
        project.json(&["runs", "--finding", "tool-timeout"])
    );
    assert_eq!(ask("findings")["runs"], 24);
    assert_eq!(ask("findings tool-timeout")["findings"][0]["eligible_runs"], 24);
    assert_eq!(ask("stats")["groups"][0]["runs"], 24);
    assert_eq!(ask("compare v1 v2")["candidate"]["runs"], 12);
    assert_eq!(ask("report --week 2026-W52")["runs"], 24);
    assert_eq!(named(&ask("metrics")["metrics"], "name", "tracemend_runs")["series"][0]["value"], 12.0);
    assert_eq!(ask("doctor")["agents"][0]["runs"], 24);
    assert_eq!(ask("export --out tables")["runs"], 24);
    assert_eq!(project.json(&["runs", "--store", "tables"])["runs"].as_array().unwrap().len(), 24);

    let id = runs[0]["run_id"].as_str().unwrap();
    assert_eq!(ask(&format!("show {id}"))["run_id"], id);
    assert_has(&project.error(&["show", id, "--where", "attr.customer.tier:free"]), "outside the selection");
    assert_has(
        &project.ok(&["report", "--week", "2026-W52", "--where", "user:u7"]),
        "Only runs that match user:u7",
    );
}

#[test]
fn a_mistake_is_named_with_what_was_probably_meant() {
    let project = desk();
    assert_has(
        &project.error(&["runs", "--where", "passed:false toool:x"]),
        "did you mean tool?\n  passed:false toool:x\n               ^^^^^",
    );
    assert_has(&project.error(&["findings", "--where", "finding:call-loops"]), "did you mean call-loop?");
    assert_has(
        &project.run(&["runs", "--where", "attr.tier:gold"]).exits(0).stderr,
        "the nearest is \"customer.tier\"",
    );
    project.ok(&["export", "--out", "tables"]);
    assert_has(&project.error(&["runs", "--store", "tables", "--where", "refund"]), "hold no text");
}

#[test]
fn an_answer_says_what_could_not_be_searched() {
    let project = desk();
    project.ok(&["prune", "--before", "2026-12-22"]);
    let note = json!(["The pruned runs of 2026-12-21 could not be searched, and are left out."]);
    for command in [&["runs"][..], &["findings"], &["stats"], &["metrics"], &["report", "--week", "2026-W52"]]
    {
        assert_eq!(project.json(&[command, &["--where", "agent:*"]].concat())["notes"], note, "{command:?}");
        assert_eq!(project.json(command).get("notes"), None);
    }
    assert_eq!(project.json(&["runs", "--where", "agent:*", "--since", "2026-12-22"]).get("notes"), None);
    assert_has(
        &project.run(&["runs", "--where", "refund"]).stderr,
        "The text of 1 run could not be searched",
    );
}

#[test]
fn a_search_stops_at_a_full_page_and_gives_the_same_runs() {
    let word = |number: u64| if number == 5 { "needle" } else { "hay" };
    let project =
        project_with((0..4_100).map(|number| Trace::new(number, "v1").tool("look", "{}", word(number))));
    let table = project.ok(&["runs", "--where", "hay", "--limit", "2"]);
    assert_has(&table, "The newest 2 that match");
    assert!(table.contains(&Trace::id(4_098)) && table.contains(&Trace::id(4_099)));
    assert_has(&project.ok(&["runs", "--where", "needle"]), &Trace::id(5));
    let ids = |limit: &str| {
        let list = project.json(&["runs", "--where", "hay", "--limit", limit]);
        Vec::from_iter(list["runs"].as_array().unwrap().iter().map(|run| run["run_id"].clone()))
    };
    assert_eq!(ids("2050"), Vec::from_iter((2_050..4_100).map(Trace::id)));
}

#[test]
fn an_export_has_personal_data_only_on_request() {
    let project = sample();
    let run_in = |folder: &str| {
        project.json(&["runs", "--store", folder, "--where", "run:8dc23c020bfa"])["runs"][0].clone()
    };
    assert_eq!(project.json(&["export", "--out", "plain"])["scores"], 32);
    let plain = run_in("plain");
    assert_eq!(
        [&plain["user_id"], &plain["attributes"], &plain["scores"]],
        [&json!(null), &json!({}), &json!({"thumbs": 1.0})]
    );
    assert_has(&project.run(&["runs", "--store", "plain", "--where", "user:u7"]).stderr, "--with-personal");
    project.ok(&["export", "--out", "personal", "--with-personal"]);
    assert_eq!(run_in("personal"), run_in(".tracemend"));

    let holds = |folder: &str, text: &str| {
        ["runs", "scores"]
            .iter()
            .flat_map(|table| std::fs::read_dir(project.path(folder).join(table)).unwrap())
            .any(|file| {
                let file = std::fs::File::open(file.unwrap().path()).unwrap();
                let mut rows = parquet::file::reader::SerializedFileReader::new(file).unwrap().into_iter();
                rows.any(|row| row.unwrap().to_string().contains(text))
            })
    };
    for text in ["Sorted in minutes", "enterprise", "\"u7\""] {
        assert_eq!((holds("plain", text), holds("personal", text)), (false, true), "{text}");
    }
}

#[test]
fn a_deletion_is_refused_where_a_slip_would_select_all_and_says_what_it_leaves() {
    let project = sample();
    assert_has(
        &project.error(&["delete", "--where", "-attr.customer.teir:gold", "--yes"]),
        "the nearest is \"customer.tier\"",
    );
    assert_has(
        project.json(&["findings", "--where", "-score.thums:*"])["notes"][0].as_str().unwrap(),
        "\"thumbs\"",
    );
    assert_eq!(project.json(&["delete", "--where", "-attr.customer.tier:gold"])["runs"], 72);
    let deleted = project.json(&["delete", "--where", "run:8dc23c020bfa", "--yes"]);
    assert_has(deleted["warnings"][0].as_str().unwrap(), "leaves 3 other runs of the same conversations");
    assert_eq!(project.runs().len(), 115);
}
