//! The selection follows the reader, and no choice leads to an error.

use super::html::{all, link, listed_runs, own_address, page, submit, words};
use super::sample;
use crate::support::traces::Trace;
use crate::support::{Project, assert_has};

#[test]
fn every_link_keeps_the_selection_unless_it_is_there_to_change_it() {
    let project = sample();
    let serving = project.serve(&[]);
    let kept = ["where=passed%3A*", "agent=support", "from=2026-12-21", "to=2026-12-23"];
    let changes_it = ["Clear", "The last 7 days", "2026-W52", "Compare", "See what else v2 changed"];
    for view in [
        "/?",
        "/finding?id=repeated-empty-retrieval",
        "/runs?",
        "/run?id=8dc23c020bfa",
        "/run?id=8dc23c020bfa&conversation=true",
        "/stats?",
        "/compare?",
        "/task?id=chat-kettle-1&baseline=v1&candidate=v2",
        "/report?",
        "/doctor?",
    ] {
        for link in all(r#"(<a [^>]*href="/.*?</a>)"#, &page(&serving, &format!("{view}&{}", kept.join("&"))))
        {
            assert!(
                kept.iter().all(|part| link.contains(part)) || changes_it.contains(&&*words(&link)),
                "{view}: {link}"
            );
        }
    }
}

#[test]
fn a_finding_opened_from_a_week_or_two_versions_is_counted_in_those() {
    let project = sample();
    let serving = project.serve(&[]);
    let finding_from = |view: &str| all(r#"href="(/finding[^"]*)""#, &page(&serving, view)).remove(0);
    assert_has(&finding_from("/report?week=2026-W52"), "from=2026-12-21&to=2026-12-27");
    assert_has(&finding_from("/compare"), "where=version%3Av1+OR+version%3Av2&");
}

#[test]
fn days_include_both_ends_and_older_addresses_keep_their_meaning() {
    let project = sample();
    let serving = project.serve(&[]);
    let heading = |html: String| all("<h1>(.*?)</h1>", &html).remove(0);
    let on_days = |from, to| heading(submit(&serving, "/runs?since=7d", &[("from", from), ("to", to)]));
    let count = |since, until| {
        format!(
            "{} runs",
            project.json(&["runs", "--since", since, "--until", until])["runs"].as_array().unwrap().len()
        )
    };
    assert_eq!(on_days("2026-12-22", "2026-12-22"), count("2026-12-22", "2026-12-23"));
    assert_eq!(on_days("2026-12-23", "2026-12-21"), count("2026-12-21", "2026-12-24"));
    for (since, until) in
        [("2026-12-21", "2026-12-23"), ("2026-12-21 16:00 UTC", "2026-12-23"), ("2026-12-22", "now")]
    {
        assert_eq!(
            heading(page(&serving, &format!("/runs?since={since}&until={until}"))),
            count(since, until)
        );
    }
    assert_has(&page(&serving, "/runs?until=2026-12-23"), r#"name="to" value="2026-12-22""#);
}

#[test]
fn no_choice_in_the_form_leads_to_an_error() {
    let project = sample();
    project.import(&Trace::new(0, "w1").root("gen_ai.agent.name", "writer").chat().spans());
    let serving = project.serve(&[]);
    let choices: [&[(&str, &str)]; 6] = [
        &[("agent", "writer"), ("harness_version", "v1")],
        &[("agent", ""), ("harness_version", "w1")],
        &[("from", "2026-12-24"), ("to", "2026-12-24")],
        &[("from", "2261-12-31")],
        &[("to", "1970-01-01")],
        &[("where", "user:nobody")],
    ];
    for view in [
        "/",
        "/finding?id=d5603e00ec",
        "/runs?sort=risk",
        "/stats",
        "/compare?baseline=v1&candidate=v2",
        "/compare?by=model",
        "/report",
        "/doctor",
    ] {
        for fields in choices {
            let html = submit(&serving, view, fields);
            page(&serving, &link(&html, "Compare"));
        }
    }
    assert_eq!(own_address(&submit(&serving, "/runs?page=2", choices[0])), "/runs?agent=writer");
    let one_version = page(&serving, "/compare?from=2026-12-24");
    assert_has(&page(&serving, &link(&one_version, "Any dates")), "<h1>v1 → v2</h1>");
}

#[test]
fn paging_repeats_no_run_and_skips_none_while_others_arrive() {
    let at_one_time = |n| Trace::new(n, "v1").starting(crate::support::traces::MONDAY_NS).chat().spans();
    let project = Project::with(&Vec::from_iter((0..120).flat_map(at_one_time)));
    let serving = project.serve(&[]);
    let mut pages = vec![page(&serving, "/runs")];
    for number in [200, 201] {
        serving.send(&Trace::new(number, "v1").chat().spans());
        pages.push(page(&serving, &link(&pages[pages.len() - 1], "Older")));
    }
    let mut listed = Vec::from_iter(pages.iter().flat_map(|html| listed_runs(html)));
    let mut expected = Vec::from_iter((0..120).map(Trace::id));
    listed.sort();
    expected.sort();
    assert_eq!(listed, expected);
    assert_eq!(listed_runs(&page(&serving, &link(&pages[2], "Newer"))), listed_runs(&pages[1]));
}

#[test]
fn a_pruned_weeks_links_still_lead_somewhere() {
    let project = sample();
    project.ok(&["prune", "--before", "2026-12-27"]);
    let serving = project.serve(&[]);
    let report = page(&serving, "/report?week=2026-W52");
    let links = std::collections::BTreeSet::from_iter(all(r#"<a [^>]*href="(/[^"]*)""#, &report));
    for link in &links {
        page(&serving, link);
    }
    let finding = page(&serving, links.iter().find(|link| link.ends_with("9e66f6c8d4")).unwrap());
    assert_has(&finding, "Its runs have been pruned.");
    assert_has(&finding, "<strong>11</strong>");
}
