//! The problems, a finding, and what all views have in common.

use std::collections::BTreeMap;

use super::html::{all, link, page, words};
use super::{hostile_spans, sample};
use crate::support::traces::{MONDAY_NS, Trace, attribute};
use crate::support::{Project, Serving, assert_has, eventually};

const DAY_NS: u64 = 86_400_000_000_000;

/// Follows links from the overview. Of the addresses with one path and the same parameter names, it takes one.
fn crawl(serving: &Serving) -> BTreeMap<String, String> {
    let (mut waiting, mut pages) = (vec!["/".to_string()], BTreeMap::new());
    while let Some(address) = waiting.pop() {
        let shape = address.split(['?', '&']).map(|part| part.split('=').next().unwrap());
        pages.entry(shape.collect::<Vec<_>>().join(" ")).or_insert_with(|| {
            let html = page(serving, &address);
            waiting.extend(all(r##"<a [^>]*href="([^"#]+)"##, &html));
            html
        });
    }
    pages
}

#[test]
fn every_link_leads_somewhere_and_hostile_names_stay_text() {
    let project = Project::with(&hostile_spans());
    let pages = crawl(&project.serve(&[]));
    for path in
        ["/", "/finding", "/runs", "/run", "/stats", "/compare", "/task", "/pair", "/report", "/doctor"]
    {
        let mut views = pages.iter().filter(|(shape, _)| shape.split(' ').next() == Some(path));
        assert!(views.any(|(_, html)| html.contains("&lt;script&gt;")), "{path} in {:?}", pages.keys());
    }
    for (shape, html) in pages.iter().filter(|(_, html)| html.starts_with("<!DOCTYPE")) {
        assert!(
            !["<script>", "<img src=x", "<style", " style="].iter().any(|it| html.contains(it)),
            "{shape}"
        );
    }
}

#[test]
fn an_empty_store_shows_how_to_connect_until_a_run_comes() {
    let project = Project::new();
    let serving = project.serve(&[]);
    for path in ["/", "/runs", "/compare", "/report", "/doctor"] {
        assert_has(&page(&serving, path), &format!("OTEL_EXPORTER_OTLP_ENDPOINT=http://{}", serving.http));
    }
    serving.send(&Trace::new(0, "v1").chat().spans());
    assert_has(&page(&serving, "/"), "too little to go on");
    assert_has(&page(&serving, "/compare"), "needs two versions of one agent");
}

#[test]
fn the_welcome_says_what_came_and_its_command_fills_the_store_that_it_shows() {
    let project = Project::new();
    let serving = project.serve(&["--store", "my store"]);
    let mut request = Trace::new(0, "v1").spans().remove(0);
    (request.span.name, request.span.attributes) =
        ("GET /health".into(), vec![attribute("http.request.method", "GET")]);
    serving.send(&[request]);
    let welcome = page(&serving, "/");
    assert_has(&words(&welcome), "Spans and log records so far: 1.");
    assert_has(&welcome, "<code>GET /health</code>");

    let command = shlex::split(&words(&all("<pre class=\"command\">(.*?)</pre>", &welcome)[0])).unwrap();
    let elsewhere = Project::new();
    elsewhere
        .write("traces.json", std::fs::read(crate::support::repository("sample-traces/v1.jsonl")).unwrap());
    elsewhere.ok(&Vec::from_iter(command[1..].iter().map(String::as_str)));
    assert_has(&page(&serving, "/runs"), "<h1>58 runs</h1>");
}

#[test]
fn the_front_page_has_each_problems_sentence_and_failures_without_a_cause_follow() {
    let project = sample();
    let serving = project.serve(&[]);
    let problems = project.json(&["findings"])["problems"].take();
    let overview = page(&serving, "/");
    let mut expected =
        Vec::from_iter(problems.as_array().unwrap().iter().map(|it| it["summary"].as_str().unwrap()));
    // The failed checks are third by harm, and the last two problems did none.
    expected[2..6].rotate_left(1);
    assert_eq!(all(r#"<h2 class="lead">.*?<a [^>]*>(.*?)</a>"#, &overview), expected);
    for fact in [
        "a failure in 10 of its 11 runs, for 7 users",
        "54 calls, 31.3k tokens",
        "runs with customer.tier “enterprise”",
        "gave-up in 6",
    ] {
        assert_has(&words(&overview), fact);
    }
    assert_has(&overview, ">gone since v2<");
}

#[test]
fn a_finding_says_whether_it_has_been_fixed_on_the_page_and_in_the_command() {
    let project = sample();
    let serving = project.serve(&[]);
    for (kind, status, says, command) in [
        (
            "repeated-empty-retrieval",
            "fixed",
            "in none of 58 runs, against 11 of 58 (19.0%)",
            "tracemend compare v1 v2 --diff",
        ),
        (
            "call-loop",
            "too-early",
            "From v2 on, it was seen in none of 58 runs",
            "tracemend improve --finding",
        ),
        ("tool-timeout", "open", "v2 shows it in 3 of 58 runs (5.2%)", "tracemend improve --finding"),
    ] {
        let fix = project.json(&["findings", kind])["fix"].take();
        assert_eq!(fix["status"], status, "{fix}");
        let html = words(&page(&serving, &format!("/finding?id={kind}")));
        for text in [&html, &project.ok(&["findings", kind])] {
            assert_has(text, says);
        }
        assert_has(&html, command);
    }
    let in_v2 = page(&serving, "/finding?id=repeated-empty-retrieval&harness_version=v2");
    assert_has(&in_v2, "<strong>0</strong><span class=\"dim\">of 58 eligible");
    assert_has(&in_v2, "2026-12-23: 0%");
}

#[test]
fn a_tools_error_is_not_fixed_by_not_calling_it_or_by_another_error() {
    let status_after = |new_run: fn(Trace) -> Trace| {
        let old = (0..40).map(|n| Trace::new(n, "v1").turn("pay", "{}", "").failing("declined"));
        let new = (40..80).map(|n| new_run(Trace::new(n, "v2").starting(MONDAY_NS + DAY_NS + n)));
        let project = Project::with(&Vec::from_iter(old.chain(new).flat_map(|run| run.chat().spans())));
        let id =
            project.json(&["findings", "tool-error", "--harness-version", "v1"])["findings"][0]["id"].take();
        project.json(&["findings", id.as_str().unwrap()])["fix"]["status"].take()
    };
    assert_eq!(status_after(|run| run.turn("pay", "{}", "paid")), "fixed");
    assert_eq!(status_after(|run| run.turn("search", "{}", "found")), "unknown");
    assert_eq!(status_after(|run| run.turn("pay", "{}", "").failing("no such account")), "open");
}

#[test]
fn the_mute_that_a_finding_offers_holds_without_a_restart() {
    let project = sample();
    let serving = project.serve(&[]);
    let mute = all(r"(?s)<pre>(\[\[mute.*?)</pre>", &page(&serving, "/finding?id=call-loop")).remove(0);
    project.write("tracemend.toml", words(&mute));
    eventually("it is muted", || page(&serving, "/").contains("Muted: 1"));
}

#[test]
fn the_charts_hold_every_run_that_the_heading_counts_and_no_other_day() {
    let days = [1, 3, 403, 404, 404].map(|days_ago| MONDAY_NS - days_ago * DAY_NS);
    let runs = [1, u64::MAX / 4].into_iter().chain(days).zip(0..);
    let project = Project::with(&Vec::from_iter(
        runs.flat_map(|(ns, n)| Trace::new(n, "v1").starting(ns).chat().spans()),
    ));
    let serving = project.serve(&[]);
    let bars = |address: &str| all(r#"<rect class="bar[^>]*><title>(.*?)</title>"#, &page(&serving, address));
    let runs_in = |bar: &String| bar.rsplit(' ').next().unwrap().parse::<u32>().unwrap();
    assert_eq!(bars("/").iter().map(runs_in).sum::<u32>(), 7);
    assert_eq!(bars("/?from=2026-12-18&to=2026-12-20"), ["2026-12-18: 1", "2026-12-19: 0", "2026-12-20: 1"]);
    assert_has(&page(&serving, "/"), ">2025</text>");
}

#[test]
fn the_report_leads_to_the_weeks_that_have_runs_and_no_view_speaks_of_options() {
    let old = Trace::new(900, "v0").starting(MONDAY_NS - 100 * DAY_NS).chat().spans();
    let project = sample();
    project.import(&old);
    let serving = project.serve(&[]);
    let earlier = link(&page(&serving, "/report?week=2026-W52"), "← 2026-W37");
    assert_has(&words(&page(&serving, &earlier)), "1 run, against 0");
    for address in
        ["/", "/report?week=2026-W52", "/report?week=2020-W01", "/compare", "/stats?by=run", "/doctor"]
    {
        let text = words(&page(&serving, address));
        assert!(!text.contains(" --") && !text.contains('`'), "{address}: {text}");
    }
}

#[test]
fn a_bad_address_gets_its_status_and_its_cause_under_the_same_policy() {
    let project = sample();
    let serving = project.serve(&[]);
    for (address, status, cause) in [
        ("/", 200, "What keeps going wrong"),
        ("/?since=2030-01-01", 200, "No stored run started in the selected time"),
        ("/?since=soon", 400, "is not a time"),
        ("/?agent=%3Cscript%3E", 404, "&lt;script&gt;"),
        ("/runs?page=two", 400, "whole number"),
        ("/?from=soon", 400, "is not a time"),
        ("/runs?after=7", 400, "no place in a list"),
        ("/run", 400, "must be given"),
        ("/run?id=nothing", 404, "There is no run"),
        ("/finding?id=ffffffffff", 404, "No finding"),
        ("/compare?baseline=v1&candidate=v9", 404, "give one of v"),
        ("/task?id=nothing&baseline=v1&candidate=v2", 404, "no run of the task"),
        ("/report?week=52", 400, "is not a week"),
        ("/no/such/page", 404, "no page"),
    ] {
        let reply = serving.get(address, &[]);
        assert_eq!(reply.status, status, "{address}");
        assert_has(&reply.text(), cause);
        let policy = reply.header("content-security-policy").unwrap();
        assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"));
    }
}
