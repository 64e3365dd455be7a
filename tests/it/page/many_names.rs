//! Agent names that hold an id, a version for each commit, and error texts that all differ: what people and models
//! read stays short, and says what it leaves out.

use serde_json::{Value, json};

use super::mcp::Session;
use crate::support::traces::Trace;
use crate::support::{Project, assert_has};

/// Enough to overflow every list. Nothing that is checked here grows with it.
const NAMES: u64 = 400;
const WEEK: &str = "2026-W52";

/// Three runs for each name, each with a tool error. `describe` gives a name's agent, version and error.
fn project(describe: fn(&str) -> [String; 3]) -> Project {
    let run = |number: u64| {
        // Digits would not do, since errors that differ only in a number count as one.
        let name: String =
            format!("{:03}", number / 3).bytes().map(|digit| char::from(digit - b'0' + b'k')).collect();
        let [agent, version, error] = describe(&name);
        let trace = Trace::new(number, &version).root("gen_ai.agent.name", agent);
        trace.turn("pay", "{}", "").failing(&error).chat().spans()
    };
    Project::with(&(0..3 * NAMES).flat_map(run).collect::<Vec<_>>())
}

/// Checks that every view and default answer is short. Gives each MCP tool's answer by the tool's name.
fn assert_all_is_short(project: &Project, versions: [&str; 2], agent: &str) -> Value {
    for command in [
        &["findings"][..],
        &["findings", "tool-error"],
        &["runs"],
        &["stats", "--by", "agent,version,error"],
        &["doctor"],
        &["report", "--week", WEEK],
        &["report", "--week", WEEK, "--format", "md"],
    ] {
        let text = project.ok(command);
        assert!(text.len() < 60_000, "{command:?} printed {} bytes", text.len());
    }
    let serving = project.serve(&[]);
    for path in [
        "/",
        "/finding?id=tool-error",
        "/runs",
        "/stats?by=agent,version,error",
        "/doctor",
        "/report?week=2026-W52",
    ] {
        let reply = serving.get(path, &[]);
        assert_eq!(reply.status, 200, "{path}");
        assert!(reply.body.len() < 300_000, "{path} has {} bytes", reply.body.len());
    }

    let mut session = Session::open(project);
    let mut answers = json!({});
    for (tool, arguments) in [
        ("list_findings", json!({})),
        ("get_finding", json!({"id": "tool-error"})),
        ("list_runs", json!({})),
        ("list_versions", json!({})),
        ("get_stats", json!({"by": "agent,version,error"})),
        ("compare_versions", json!({"baseline": versions[0], "candidate": versions[1], "agent": agent})),
        ("get_report", json!({"week": WEEK})),
        ("doctor", json!({})),
    ] {
        let mut result = session.call(tool, arguments);
        assert!(result.to_string().len() < 100_000, "{tool} gave {} bytes", result.to_string().len());
        assert_eq!(result["structuredContent"]["schema"], 1, "{result}");
        answers[tool] = result["structuredContent"].take();
    }
    session.close();
    answers
}

/// How many items a list has, with those that were left out.
fn whole_length(answer: &Value, list: &str) -> u64 {
    answer[list].as_array().unwrap().len() as u64 + answer[format!("{list}_left_out")].as_u64().unwrap()
}

#[test]
fn many_agents() {
    let project = project(|name| [format!("agent-{name}"), "v1".into(), "declined".into()]);
    let answers = assert_all_is_short(&project, ["v1", "v1"], "agent-kkk");
    assert_eq!(whole_length(&answers["doctor"], "agents"), NAMES);
    assert_eq!(answers["get_stats"]["left_out"], NAMES - 20);
    assert_has(answers["doctor"]["note"].as_str().unwrap(), "narrow the question");

    let mut session = Session::open(&project);
    let limited = session.call("list_findings", json!({"limit": 5}));
    assert!(limited.to_string().len() < 100_000);
    session.close();

    assert_has(&project.ok(&["doctor"]), "Not shown: 370 other agents.");
    assert_has(&project.ok(&["report", "--week", WEEK]), "Not shown: 370 other agents.");
    assert_has(&project.serve(&[]).get("/", &[]).text(), "200 more: search for them");
    assert_eq!(project.json(&["doctor"])["agents"].as_array().unwrap().len() as u64, NAMES);
}

#[test]
fn many_versions() {
    let project = project(|name| ["helpdesk".into(), format!("commit-{name}"), "declined".into()]);
    let answers = assert_all_is_short(&project, ["commit-kkk", "commit-kkl"], "helpdesk");
    let finding = &answers["list_findings"]["findings"][0];
    assert_eq!(whole_length(finding, "versions"), NAMES);
    let newest = finding["versions"].as_array().unwrap().last().unwrap();
    assert_eq!(newest["harness_version"], "commit-ntt");

    assert_has(&project.ok(&["findings", "tool-error"]), "Not shown: 370 older versions.");
    let report = project.ok(&["report", "--week", WEEK]);
    assert_has(&report, "Not shown: 380 older versions.");
}

#[test]
fn many_error_texts() {
    let project = project(|name| ["helpdesk".into(), "v1".into(), format!("the {name} was declined")]);
    let answers = assert_all_is_short(&project, ["v1", "v1"], "helpdesk");
    let all = project.json(&["findings"])["findings"].as_array().unwrap().len();
    assert!(all as u64 >= NAMES);
    let report = &answers["get_report"];
    assert_eq!(whole_length(report, "findings"), all as u64);
    let length = |list: &Value| list.as_array().unwrap().len();
    assert_eq!([length(&report["days"]), length(&report["findings"][0]["daily_rates"])], [7, 7]);

    let table = project.ok(&["findings"]);
    let ids = table.lines().filter(|line| line.contains('%')).filter_map(|line| line.split(' ').next());
    let rows = std::collections::BTreeSet::from_iter(ids).len();
    assert_has(&table, &format!("Not shown: {} other findings.", all - rows));
}

#[test]
fn a_run_of_long_texts_is_shortened_for_a_model_unless_it_names_a_size() {
    let text = "語\"".repeat(400);
    let trace = (0..40).fold(Trace::new(0, "v1"), |trace, _| trace.tool("read", &text, &text));
    let project = Project::with(&trace.spans());
    let mut session = Session::open(&project);
    let result = session.call("get_run", json!({"id": Trace::id(0)}));
    assert!(result.to_string().len() < 100_000);
    assert_has(result["structuredContent"]["note"].as_str().unwrap(), "max_chars");

    let whole = session.call("get_run", json!({"id": Trace::id(0), "max_chars": 1_000}));
    assert_eq!(whole["structuredContent"]["steps"][39]["result"], text);
    session.close();
}

#[test]
fn a_long_conversation_is_cut_to_the_runs_around_the_one_that_was_asked_for() {
    let run = |number| Trace::new(number, "v1").root("gen_ai.conversation.id", "c1").chat().spans();
    let project = Project::with(&Vec::from_iter((0..150).flat_map(run)));
    let mut session = Session::open(&project);
    let result = session.call("get_run", json!({"id": Trace::id(70), "conversation": true}));
    assert!(result.to_string().len() < 100_000);
    let conversation = &result["structuredContent"]["conversation"];
    assert_eq!(whole_length(conversation, "exchanges"), 150);
    let exchanges = conversation["exchanges"].as_array().unwrap();
    assert_eq!(exchanges[exchanges.len() / 2]["run_id"], Trace::id(70));
    session.close();
}
