//! Causes and symptoms, their order, and how the report tells them.

use serde_json::{Value, json};

use super::posting::webhook;
use super::{Traffic, healthy, pick};
use crate::support::traces::{Trace, attribute};
use crate::support::{Project, assert_has};

const WEEK: [&str; 3] = ["report", "--week", "2026-W52"];
const REQUEST: &str = "Where is my <b>invoice</b>?";

fn gives_up(run: Trace) -> Trace {
    let message =
        |role, text| json!([{ "role": role, "parts": [{ "type": "text", "content": text }] }]).to_string();
    let reply = vec![
        attribute("gen_ai.operation.name", "chat"),
        attribute("gen_ai.output.messages", message("assistant", "I was unable to do that.")),
    ];
    run.root("gen_ai.input.messages", message("user", REQUEST)).step("chat", reply)
}

fn fails_at(run: Trace, tool: &str, error: &str) -> Trace {
    gives_up(run.turn(tool, "{}", "").failing(error))
}

/// For each problem: its cause's kind and subject, its runs, and its harmed runs.
fn problems(answer: &Value) -> Vec<String> {
    let describe = |problem: &Value| {
        let cause = pick(&answer["findings"], "id", problem["finding"].as_str().unwrap());
        let name = cause["subject"].as_str().or(cause["kind"].as_str()).unwrap();
        format!("{name} {} {}", problem["runs"], problem["harmed_runs"])
    };
    answer["problems"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_symptom_is_a_problem_only_in_the_runs_that_nothing_explains() {
    let project = Traffic::default()
        .add("v1", 0, 5, |run, _| fails_at(run, "pay", "card declined"))
        .add("v1", 0, 3, |run, _| {
            gives_up(run.turn("read", "{}", "").failing("try again").turn("read", "{}", "A page."))
        })
        .add("v1", 0, 2, |run, _| run.turn("ship", "{}", "").failing("no address").chat().task("t", true))
        .project();
    let report = project.json(&WEEK);
    assert_eq!(problems(&report)[..2], ["pay: card declined 5 5", "gave-up 3 3"]);
    let mut harmless = problems(&report).split_off(2);
    harmless.sort();
    assert_eq!(harmless, ["read: try again 3 0", "ship: no address 2 0"]);
    let gave_up = pick(&report["findings"], "kind", "gave-up")["id"].as_str().unwrap();
    assert!(report["problems"][0]["symptoms"].as_array().unwrap().contains(&gave_up.into()));
    assert_eq!(report["problems"][0]["symptom_runs"], json!([5, 5, 5]));

    assert_eq!(problems(&project.json(&["findings"])), problems(&report));
    assert_has(&project.ok(&["findings"]), "4 problems in 10 runs");
    assert_has(&project.ok(&WEEK), "4 problems");
    assert_has(&project.ok(&["findings", "gave-up"]), "A symptom of: tool-error pay: card declined");

    project.ok(&["prune", "--before", "2026-12-28"]);
    assert_eq!(problems(&project.json(&WEEK)), problems(&report));
}

#[test]
fn a_bad_score_is_a_symptom_too() {
    let project = Traffic::default()
        .add("v1", 0, 3, |run, _| fails_at(run, "pay", "card declined"))
        .add("v1", 0, 2, |run, _| healthy(run))
        .project();
    project.write(
        "tracemend.toml",
        "[[rule]]\nname = \"unhappy\"\nclass = \"failure\"\nwhere = \"score.thumbs:<1\"",
    );
    for number in 1..=5 {
        project.ok(&["score", &Trace::id(number), "thumbs", "0"]);
    }
    assert_eq!(problems(&project.json(&WEEK)), ["pay: card declined 3 3", "unhappy 2 2"]);
}

#[test]
fn a_cause_that_is_muted_or_one_of_many_hands_on_to_the_next() {
    let word = |at: u64| ["red", "green", "blue", "pink", "grey", "black", "white", "brown"][at as usize / 2];
    let project = Traffic::default()
        .add("v1", 0, 16, |run, at| fails_at(run, "pay", &format!("the {} light is on", word(at))))
        .project();
    let found = problems(&project.json(&["findings"]));
    assert_eq!((found[0].as_str(), found.len()), ("pay 6 6", 6));
    project.write("tracemend.toml", "[[mute]]\nkind = \"tool-error\"\nreason = \"known\"");
    assert_eq!(problems(&project.json(&["findings"])), ["pay 16 16"]);
}

#[test]
fn news_of_harm_comes_first_then_runs_and_users_and_waste_last() {
    let steady = |traffic: Traffic, day| {
        traffic.add("v1", day, 12, |run, _| fails_at(run.root("user.id", "ann"), "read", "no such page")).add(
            "v1",
            day,
            8,
            |run, at| fails_at(run.root("user.id", format!("u{at}")), "ship", "no address"),
        )
    };
    let project = steady(steady(Traffic::default(), -7), 0)
        .add("v1", 1, 2, |run, _| fails_at(run, "pay", "card declined"))
        .faults("v1", 2, 4, 4)
        .project();
    let report = project.json(&WEEK);
    assert_eq!(
        problems(&report),
        ["pay: card declined 2 2", "ship: no address 8 8", "read: no such page 12 12", "search 4 0"]
    );
    assert_eq!(
        [0, 1, 2].map(|at| &report["problems"][at]["harmed_users"]),
        [&Value::Null, &json!(8), &json!(1)]
    );
}

#[test]
fn a_symptom_that_rises_with_its_cause_is_not_worse_itself() {
    let steady = |traffic: Traffic, day| {
        traffic.add("v1", day, 4, |run, _| gives_up(run.turn("read", "{}", "A page."))).add(
            "v1",
            day,
            60,
            |run, _| {
                let reply =
                    json!([{ "role": "assistant", "parts": [{ "type": "text", "content": "Here it is." }] }]);
                let reply = vec![
                    attribute("gen_ai.operation.name", "chat"),
                    attribute("gen_ai.output.messages", reply.to_string()),
                ];
                run.turn("read", "{}", "A page.").step("chat", reply)
            },
        )
    };
    let traffic =
        steady(steady(Traffic::default(), -7), 0).add("v1", 1, 60, |run, _| fails_at(run, "pay", "HTTP 500"));
    let report = traffic.project().json(&WEEK);
    let gave_up = pick(&report["findings"], "kind", "gave-up");
    assert_eq!(gave_up["status"], "regressed");
    assert_eq!(pick(&report["problems"], "finding", gave_up["id"].as_str().unwrap())["status"], "ongoing");
    assert_has(report["problems"][0]["next_step"].as_str().unwrap(), "whoever runs the service");
}

fn failing_in_one_region() -> Project {
    let build = |run: Trace, at: u64| {
        let run = run.root("region", ["eu west", "us", "uk", "us"][at as usize % 4]);
        match at % 8 {
            0 => fails_at(run, "pay", "card declined"),
            1..=5 => run.turn("pay", "{}", "Paid.").chat(),
            _ => healthy(run),
        }
    };
    Traffic::default().add("v1", 0, 120, build).project()
}

#[test]
fn a_concentrations_query_selects_its_runs() {
    let project = failing_in_one_region();
    let finding = pick(&project.json(&["findings"])["findings"], "kind", "tool-error").clone();
    let expected =
        json!([{ "where": "attr.region:\"eu west\"", "runs": 15, "share": 1.0, "others_share": 0.2 }]);
    assert_eq!(finding["concentration"], expected);
    assert_eq!([&finding["among_callers"]["runs"], &finding["among_callers"]["calling_runs"]], [15, 90]);
    let query = format!("finding:tool-error {}", expected[0]["where"].as_str().unwrap());
    assert_eq!(project.json(&["runs", "--where", &query])["runs"].as_array().unwrap().len(), 15);
    assert_eq!(project.json(&["findings", "tool-error"])["findings"][0], finding);
    assert_has(
        &project.ok(&WEEK),
        "pay failed in 15 of 30 runs with region “eu west” that called it (50.0%)",
    );
}

#[test]
fn a_request_is_quoted_as_text_and_posted_only_on_request() {
    let project = failing_in_one_region();
    assert_eq!(project.json(&WEEK)["problems"][0]["request"], REQUEST);
    for format in ["html", "md"] {
        assert_has(&project.ok(&[&WEEK[..], &["--format", format]].concat()), "Where is my &lt;b&gt;invoice");
    }
    for (options, is_quoted) in [(&[][..], false), (&["--quote-requests"], true)] {
        let (url, message) = webhook(&["200 OK"]);
        project.ok(&[&WEEK[..], &["--webhook", &url], options].concat());
        assert_eq!(message.join().unwrap().to_string().contains("Where is my"), is_quoted);
    }
}

#[test]
fn every_format_links_to_the_page_once_its_address_is_set() {
    let project = failing_in_one_region();
    project.write("tracemend.toml", "page_url = \"https://traces.example.com/agents\"");
    let id = project.json(&WEEK)["problems"][0]["finding"].take();
    let page = "https://traces.example.com/agents";
    let address = format!("{page}/finding?from=2026-12-21&to=2026-12-27&id={}", id.as_str().unwrap());
    for format in ["html", "md", "text"] {
        assert_has(&project.ok(&[&WEEK[..], &["--format", format]].concat()).replace("&amp;", "&"), &address);
    }
    let (url, message) = webhook(&["200 OK"]);
    project.ok(&[&WEEK[..], &["--webhook", &url]].concat());
    assert_has(&message.join().unwrap().to_string().replace("&amp;", "&"), &format!("<{address}|"));
}

#[test]
fn an_agent_that_has_long_been_silent_leaves_the_report() {
    let retired = |run: Trace, _| fails_at(run.root("gen_ai.agent.name", "retired"), "pay", "card declined");
    let report =
        |day| Traffic::default().add("v1", day, 5, retired).faults("v1", 0, 0, 5).project().ok(&WEEK);
    assert_has(&report(-3), "retired");
    assert!(!report(-20).contains("retired"));
}

#[test]
fn a_tool_that_is_down_in_several_ways_is_one_problem() {
    let errors = ["HTTP 500", "connection refused", "timed out"];
    let project = Traffic::default()
        .add("v1", 0, 12, |run, at| fails_at(run, "pay", errors[at as usize % 3]))
        .project();
    let report = project.json(&WEEK);
    assert_eq!(problems(&report), ["pay 12 12"]);
    assert_has(report["problems"][0]["next_step"].as_str().unwrap(), "whoever runs the service");
    assert_has(&project.ok(&WEEK), "a timeout in 4 runs");
}

#[test]
fn an_error_is_not_fixed_while_its_tool_fails_otherwise_or_is_not_called() {
    let fixed = |later: fn(Trace) -> Trace| {
        let broken = Traffic::default().add("v1", -7, 40, |run, _| fails_at(run, "pay", "card declined"));
        broken.add("v2", 0, 40, |run, _| later(run)).project().json(&WEEK)["fixed"].as_array().unwrap().len()
    };
    assert_eq!(fixed(|run| run.turn("pay", "{}", "Paid.").chat()), 1);
    assert_eq!(fixed(|run| fails_at(run, "pay", "no such card")), 0);
    assert_eq!(fixed(healthy), 0);
}

#[test]
fn a_canary_that_serves_one_region_is_not_blamed_for_that_regions_outage() {
    let paid = |run: Trace| run.turn("pay", "{}", "Paid.").chat();
    let mut traffic = Traffic::default().add("v1", -7, 20, |run, _| paid(run));
    for at in 0..200 {
        let is_eu = at % 2 == 0;
        let version = if is_eu == (at % 10 < 8) { "v2" } else { "v1" };
        traffic = traffic.add(version, 0, 1, |run, _| {
            let run = run.root("region", if is_eu { "eu" } else { "us" });
            if is_eu { fails_at(run, "pay", "HTTP 500") } else { paid(run) }
        });
    }
    let text = traffic.project().ok(&WEEK);
    assert_has(&text, "may be no doing of v2's: a problem of this period goes by region");
    assert!(!text.contains("roll it back") && !text.contains("did clearly worse"), "{text}");
}

#[test]
fn there_is_no_all_clear_when_an_agent_fell_silent_or_slowed_down() {
    let report = |day, turns| {
        let slow = move |run: Trace, _| {
            (0..turns)
                .fold(run, |run, at| run.turn("read", &format!("[{at}]"), &format!("Page {at}.")))
                .chat()
        };
        Traffic::default()
            .add("v1", -1, 30, |run, _| healthy(run))
            .add("v1", day, 30, slow)
            .project()
            .ok(&WEEK)
    };
    for (text, notice) in
        [(report(1, 1), "had no run between 2026-12-22"), (report(6, 5), "its latency per run went from")]
    {
        assert_has(&text, notice);
        assert!(!text.contains("needs attention"), "{text}");
    }
    let usual = report(6, 1);
    assert!(!usual.contains("had no run") && !usual.contains("went from"), "{usual}");
}

#[test]
fn an_alert_with_a_mistyped_name_is_warned_of() {
    let project = failing_in_one_region();
    project.write(
        "tracemend.toml",
        "[[alert]]\nname = \"a\"\nwebhook_env = \"URL\"\non = \"regression\"\nagent = \"helpdsk\"",
    );
    assert_has(&project.ok(&["alerts"]), "no run is of the agent \"helpdsk\"; the store has helpdesk");
}
