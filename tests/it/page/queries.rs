//! Queries, groups, conversations, scores and money in the JSON API, in MCP and on the page.

use serde_json::{Value, json};

use super::api::get;
use super::html::{all, link, listed_runs, page, words};
use super::mcp::Session;
use super::{HOSTILE, QUERY_ERROR, address, hostile_spans};
use crate::support::traces::{Trace, attribute};
use crate::support::{Project, assert_has};

const GOLD: &str = "attr.tier:gold";

/// A run with a tool error, and one model call that costs $3.
fn run(number: u64, version: &str, request: &str) -> Trace {
    let messages = json!([{"role": "user", "parts": [{"type": "text", "content": request}]}]);
    let call = vec![
        attribute("gen_ai.operation.name", "chat"),
        attribute("gen_ai.request.model", "house-model"),
        attribute("gen_ai.input.messages", messages),
        attribute("gen_ai.usage.input_tokens", 1_000_000),
        attribute("gen_ai.usage.output_tokens", 0),
    ];
    Trace::new(number, version).step("chat", call).tool("pay", "{}", "").failing("declined")
}

/// Runs 0 to 2 are one conversation of the gold user u7, and run 1 has a thumbs-down. Runs 3 to 7 are of the free tier.
fn desk() -> Project {
    let chat =
        ["Where is order 8841?", "Refund it", "Thanks!"].into_iter().zip(0..).map(|(request, number)| {
            let trace = run(number, ["v1", "v1", "v2"][number as usize], request);
            trace.root("gen_ai.conversation.id", "c1").root("user.id", "u7").root("tier", "gold")
        });
    let others =
        (3..8).map(|number| run(number, ["v1", "v3"][number as usize % 2], "Hello").root("tier", "free"));
    let project = Project::with(&Vec::from_iter(chat.chain(others).flat_map(Trace::spans)));
    project
        .write("tracemend.toml", "currency = \"USD\"\n[prices]\nhouse-model = { input = 3, output = 9 }\n");
    project.ok(&["score", &Trace::id(1), "thumbs", "0", "--comment", "wrong <b>order</b>"]);
    project
}

#[test]
fn every_route_takes_a_query_and_answers_as_its_command_does() {
    let project = desk();
    let serving = project.serve(&[]);
    let id = Trace::id(1);
    for (path, command) in [
        ("findings?", "findings"),
        ("findings/tool-error?", "findings tool-error"),
        (&format!("runs/{id}?conversation=true"), &format!("show {id} --conversation")),
        ("stats?by=version,user", "stats --by version,user"),
        ("compare?baseline=v1&candidate=v2", "compare v1 v2"),
        ("report?week=2026-W52", "report --week 2026-W52"),
    ] {
        let answer = get(&serving, &format!("{path}&where={GOLD}"));
        let command = format!("{command} --where {GOLD}");
        assert_eq!(answer, project.json(&Vec::from_iter(command.split(' '))), "{path}");

        let refusal = serving.get(&format!("/api/v1/{path}&where=passed:false+toool:x"), &[]);
        assert_eq!((refusal.status, &refusal.json()["error"]), (400, &json!(QUERY_ERROR)), "{path}");
    }
    let gold = |path: &str| get(&serving, &format!("{path}?where={GOLD}"));
    assert_eq!([&gold("runs")["total"], &gold("doctor")["agents"][0]["runs"]], [3, 3]);
    assert_eq!(gold("versions")["versions"].as_array().unwrap().len(), 2);
    assert_eq!(serving.get(&format!("/api/v1/runs/{id}?where=attr.tier:free"), &[]).status, 400);
    assert_eq!([&get(&serving, "runs?where=")["total"], &get(&serving, "runs?where=+")["total"]], [8, 8]);

    assert_eq!(get(&serving, "runs?where=8841")["runs"][0]["request"], Value::Null);
    assert_eq!(get(&serving, "runs?where=8841&requests=true")["runs"][0]["request"], "Where is order 8841?");
    assert_eq!(
        get(&serving, "compare?by=attr.tier&baseline=free&candidate=gold"),
        project.json(&["compare", "free", "gold", "--by", "attr.tier"])
    );
}

#[test]
fn a_model_can_search_group_and_read_a_conversation() {
    let project = desk();
    let mut session = Session::open(&project);
    let mut answer = |tool, arguments| session.call(tool, arguments)["structuredContent"].take();
    let found = answer("list_runs", json!({"where": "score.thumbs:<1"}))["runs"].take();
    assert_eq!(json!([found[0]["request"], found[0]["cost"], found[1]]), json!(["Refund it", 3.0, null]));
    let run = answer("get_run", json!({"id": "c1", "conversation": true}));
    assert_eq!(run["conversation"]["exchanges"][1]["score_details"][0]["comment"], "wrong <b>order</b>");
    let groups = answer("get_stats", json!({"by": "attr.tier"}))["groups"].take();
    assert_eq!([&groups[0]["total_cost"], &groups[1]["total_cost"]], [15.0, 9.0]);

    let refusal = session.call("get_stats", json!({"where": "passed:false toool:x"}));
    assert_eq!((&refusal["isError"], &refusal["content"][0]["text"]), (&json!(true), &json!(QUERY_ERROR)));
    session.close();
}

#[test]
fn a_query_follows_the_reader_from_view_to_view() {
    let project = desk();
    let serving = project.serve(&[]);
    let overview = page(&serving, &address("/", &[("where", GOLD)]));
    let view = |name| page(&serving, &link(&overview, name));
    assert_eq!(listed_runs(&view("Runs")), [2, 1, 0].map(Trace::id));
    assert_has(&words(&view("Stats")), "3 runs. Figures are per run");
    let finding = page(&serving, &all(r#"href="(/finding[^"]*)""#, &overview)[0]);
    assert_has(&words(&finding), "Wasted money");
    assert_has(&finding, "All 3 runs");
    assert_has(&view("Doctor"), "3 runs");
    assert_has(&overview, "Cost per run, in USD");

    let report = page(&serving, &format!("{}&week=2026-W52", link(&overview, "Report")));
    assert_has(&words(&report), "Only runs that match attr.tier:gold are counted.");
    assert_has(&link(&report, "2026-W52"), "where=attr.tier%3Agold");
    // The newest version has no gold run.
    assert_has(&view("Compare"), "<h1>v1 → v2</h1>");
}

#[test]
fn a_mistyped_query_stays_in_its_box_above_the_marked_place() {
    let project = desk();
    let serving = project.serve(&[]);
    for path in ["/", "/runs", "/stats", "/compare", "/report", "/doctor"] {
        let reply = serving.get(&address(path, &[("where", "passed:false toool:x")]), &[]);
        assert_eq!(reply.status, 400, "{path}");
        assert_has(&reply.text(), r#"name="where" value="passed:false toool:x""#);
        let block = all("(?s)(<pre.*</pre>)", &reply.text()).remove(0);
        assert_eq!(words(&block).replace("&quot;", "\""), QUERY_ERROR);
    }
    let reply = serving.get(&address("/runs", &[("where", "<script>:x")]), &[]);
    assert!(reply.status == 400 && !reply.text().contains("<script>"));
}

#[test]
fn a_view_says_what_its_query_could_not_search() {
    let project = Project::with(&Trace::new(0, "v1").chat().spans());
    let serving = project.serve(&[]);
    for path in ["/", "/runs", "/stats", "/report", "/doctor"] {
        assert_has(
            &page(&serving, &format!("{path}?where=refund")),
            "The text of 1 run could not be searched",
        );
    }
}

#[test]
fn a_run_shows_its_scores_and_cost_and_leads_through_its_conversation() {
    let project = desk();
    let serving = project.serve(&[]);
    let row = words(&page(&serving, "/runs?where=score.thumbs:*"));
    for shown in ["Refund it", "u7", "$3.00", "thumbs 0"] {
        assert_has(&row, shown);
    }
    let html = page(&serving, &format!("/run?id={}", Trace::id(1)));
    for shown in ["Conversation (2 of 3)", "wrong &lt;b&gt;order", "· $3.00", "prices"] {
        assert_has(&html, shown);
    }
    for name in ["u7", "gold", "c1"] {
        assert_eq!(listed_runs(&page(&serving, &link(&html, name))), [2, 1, 0].map(Trace::id), "{name}");
    }
    let whole = page(&serving, &link(&html, "Conversation (2 of 3)"));
    assert_eq!(
        all("Request</span><pre>(.*?)</pre>", &whole),
        ["Where is order 8841?", "Refund it", "Thanks!"]
    );
    assert_eq!(whole.matches(r#"<span class="preview error">"#).count(), 3);
}

#[test]
fn a_link_selects_by_a_name_whatever_its_characters() {
    let other = Trace::new(9, "v1").root("user.id", "other").root("gen_ai.conversation.id", "other").chat();
    let project = Project::with(&[hostile_spans(), other.spans()].concat());
    let serving = project.serve(&[]);
    let html = page(&serving, &address("/run", &[("id", &format!("{HOSTILE} 0"))]));
    let links = all(r#"href="(/runs\?where=[^"]*)""#, &html);
    for (field, runs) in [
        ("agent", 4),
        ("version", 2),
        ("task", 2),
        ("user", 4),
        ("conversation", 4),
        ("tool", 4),
        ("%22attr", 4),
    ] {
        let link = links.iter().find(|link| link.contains(&format!("where={field}"))).unwrap();
        assert_eq!(listed_runs(&page(&serving, link)).len(), runs, "{link}");
    }
}

#[test]
fn a_comparison_by_a_field_keeps_that_field() {
    let project = desk();
    let serving = project.serve(&[]);
    let html = page(&serving, &link(&page(&serving, "/compare"), "attr.tier"));
    assert_has(&html, "<h1>attr.tier: free → gold</h1>");
    assert_has(&html, r#"<option value="free" selected>"#);
    let swapped = page(&serving, &link(&html, "Swap"));
    assert_has(&swapped, "<h1>attr.tier: gold → free</h1>");
    assert_has(&swapped, "<title>attr.tier: gold → free");
}

#[test]
fn a_search_that_stops_at_a_full_page_still_leads_to_the_next() {
    let project = Project::with(&Vec::from_iter((0..4_000).flat_map(|n| run(n, "v1", "Hello").spans())));
    let serving = project.serve(&[]);
    assert_eq!(get(&serving, "runs?where=hello&limit=1")["total"], Value::Null);
    let first = page(&serving, "/runs?where=hello");
    assert_has(&first, "<h1>More than 50 runs</h1>");
    let second = page(&serving, &link(&first, "Older"));
    assert_eq!(listed_runs(&second), Vec::from_iter((3_900..3_950).rev().map(Trace::id)));
    assert_has(&page(&serving, "/runs?where=hello&page=999"), "Runs 3,951 to 4,000 of 4,000");
}
