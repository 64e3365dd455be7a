use std::collections::BTreeMap;

use regex::Regex;

use super::{HOSTILE, address, hostile_spans, sample};
use crate::support::traces::{MONDAY_NS, Trace};
use crate::support::{Project, Serving, assert_has};

#[track_caller]
pub fn page(serving: &Serving, address: &str) -> String {
    let reply = serving.get(address, &[]);
    assert_eq!(reply.status, 200, "{address}: {}", reply.text());
    reply.text()
}

/// What the first group of `pattern` matches, each time.
pub fn all(pattern: &str, html: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(html).map(|found| found[1].replace("&amp;", "&")).collect()
}

pub fn words(html: &str) -> String {
    Regex::new("<[^>]*>").unwrap().replace_all(html, "").into_owned()
}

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
    for path in ["/", "/finding", "/runs", "/run", "/stats", "/compare", "/task", "/report", "/doctor"] {
        let mut views = pages.iter().filter(|(shape, _)| shape.split(' ').next() == Some(path));
        assert!(views.any(|(_, html)| html.contains("&lt;script&gt;")), "{path} in {:?}", pages.keys());
    }
    for (shape, html) in &pages {
        assert!(
            !["<script", "<img src=x", "<style", " style="].iter().any(|it| html.contains(it)),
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
    assert_has(&page(&serving, "/compare"), "Nothing to compare yet");
}

#[test]
fn problems_come_by_harm_and_an_example_opens_at_its_guilty_step() {
    let project = sample();
    let serving = project.serve(&[]);
    let problems = project.json(&["findings"])["problems"].take();
    let overview = page(&serving, "/");
    let listed = all(r#"class="kind" href="/finding\?id=(\w+)"#, &overview);
    assert_eq!(
        listed,
        Vec::from_iter(
            problems.as_array().unwrap().iter().map(|problem| problem["finding"].as_str().unwrap())
        )
    );
    assert_has(&overview, ">v2</text>");

    let finding = page(&serving, "/finding?id=call-loop");
    let expected = project.json(&["findings", "call-loop"])["findings"][0].take();
    assert_has(&finding, expected["suggested_edit"].as_str().unwrap().split(['"', '<', '`']).next().unwrap());
    let run = project.json(&["show", expected["examples"][0].as_str().unwrap()]);
    let hit = run["hits"].as_array().unwrap().iter().find(|hit| hit["kind"] == "call-loop").unwrap();
    let html = page(&serving, &all(r#"href="(/run\?[^"]*)#focus""#, &finding)[0]);
    let opened = all(r#" open><summary[^>]*id="focus".*?"position">(\d+)"#, &html);
    assert_eq!(opened, [hit["steps"][0].to_string()]);
    assert_eq!(html.matches("guilty").count(), hit["steps"].as_array().unwrap().len());
}

#[test]
fn runs_are_filtered_and_paged_newest_first() {
    let project = sample();
    let serving = project.serve(&[]);
    let listed = |address: &str| all(r#"<td><a href="/run\?id=(\w+)[^>]*><code>"#, &page(&serving, address));
    let expected = |options: &[&str]| {
        let runs = project.json(&[&["runs"], options].concat())["runs"].take();
        Vec::from_iter(
            runs.as_array().unwrap().iter().rev().map(|run| run["run_id"].as_str().unwrap().to_owned()),
        )
    };
    let pages = project.runs().len().div_ceil(50);
    assert_eq!(
        Vec::from_iter((1..=pages).flat_map(|page| listed(&format!("/runs?page={page}")))),
        expected(&[])
    );
    assert_eq!(listed("/runs?page=18446744073709551615"), listed(&format!("/runs?page={pages}")));
    let from_form =
        "/runs?where=&agent=&harness_version=v1&since=&finding=&task=&failed=true&utm_source=chat";
    assert_eq!(listed(from_form), expected(&["--harness-version", "v1", "--failed"]));
}

#[test]
fn a_task_shows_the_step_where_the_trials_that_disagree_part() {
    let trial = |number, version, tool, passed| {
        Trace::new(number, version)
            .task("t", passed)
            .turn("search", "{}", "[1]")
            .turn(tool, "{}", "done")
            .spans()
    };
    let trials =
        [trial(0, "v1", "refund", true), trial(1, "v2", "escalate", false), trial(2, "v2", "refund", true)];
    let project = Project::with(&trials.concat());
    let serving = project.serve(&[]);
    let task = all(r#"href="(/task[^"]*)""#, &page(&serving, "/compare")).remove(0);
    assert_has(
        &words(&page(&serving, &task)),
        "They part at step 3: v1 calls refund, and v2 calls escalate.",
    );
    assert_has(&page(&serving, &format!("{task}&candidate_run={}", Trace::id(2))), "take the same steps");
}

#[test]
fn a_long_run_with_a_large_result_makes_a_small_page() {
    let large = format!("{HOSTILE} {}", "many words ".repeat(100_000));
    let trace = (0..1_000).fold(Trace::new(0, "v1"), |trace, n| trace.turn("read", &n.to_string(), "a page"));
    let project =
        Project::with(&trace.turn("fetch", "{}", &large).turn("pay", "{}", "").failing("declined").spans());
    let serving = project.serve(&[]);
    let html = page(&serving, &address("/run", &[("id", &Trace::id(0)), ("finding", "tool-error")]));
    assert_has(&html, "Spans 2,001 to 2,005 of 2,005");
    assert!(html.len() < 20_000 && page(&serving, &format!("/run?id={}", Trace::id(0))).len() < 150_000);
    let whole = serving.get(&all(r#"href="(/text[^"]*)""#, &html)[0], &[]);
    assert_eq!(whole.header("content-type"), Some("text/plain; charset=utf-8"));
    assert_eq!(whole.text().trim_end(), large.trim_end());
}

#[test]
fn wrong_clocks_leave_the_charts_on_the_real_days() {
    let runs = [1, MONDAY_NS - 400 * 86_400_000_000_000, u64::MAX / 4].into_iter().zip(0..);
    let project = Project::with(&Vec::from_iter(
        runs.flat_map(|(ns, n)| Trace::new(n, "v1").starting(ns).chat().spans()),
    ));
    let serving = project.serve(&[]);
    assert_has(&page(&serving, "/"), "2025-11-16: 1");
    for address in ["/?since=2100-01-01", "/?until=1971-01-01", "/?since=0001-01-01&until=9999-12-31"] {
        assert_has(&page(&serving, address), "Day by day");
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
        assert!(
            policy.starts_with("default-src 'none';")
                && !policy.contains("unsafe")
                && !policy.contains("script")
        );
    }
}
