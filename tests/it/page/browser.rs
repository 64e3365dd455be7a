use serde_json::{Value, json};

use super::chromium::Chromium;
use super::{HOSTILE, address, hostile_spans, sample};
use crate::support::{Project, Serving, assert_has};

const WIDE: [u32; 2] = [1280, 900];
const NARROW: [u32; 2] = [360, 900];

/// The brightness of the page and of its text, from 0 to 255.
const BRIGHTNESS: &str = "['backgroundColor', 'color'].map(property =>
    getComputedStyle(document.body)[property].match(/\\d+/g).reduce((sum, part) => sum + part / 3, 0))";

/// A name and an address for each view.
fn views(project: &Project, [baseline, candidate]: [&str; 2]) -> Vec<(&'static str, String)> {
    let finding = project.json(&["findings", "call-loop"])["findings"][0].take();
    let run = project.json(&["show", finding["examples"][0].as_str().unwrap()]);
    let runs = project.runs();
    let in_conversation = runs.iter().rfind(|run| run["conversation_id"].is_string()).unwrap();
    let in_conversation = in_conversation["run_id"].as_str().unwrap();
    let versions = [("baseline", baseline), ("candidate", candidate)];
    vec![
        ("overview", "/".into()),
        ("finding", "/finding?id=call-loop".into()),
        ("runs", "/runs".into()),
        ("run", address("/run", &[("id", run["run_id"].as_str().unwrap()), ("finding", "call-loop")])),
        ("conversation", address("/run", &[("id", in_conversation), ("conversation", "true")])),
        ("stats", "/stats?by=version,model".into()),
        ("compare", address("/compare", &versions)),
        ("task", address("/task", &[&versions[..], &[("id", run["task_id"].as_str().unwrap())]].concat())),
        ("report", "/report?week=2026-W52".into()),
        ("doctor", "/doctor".into()),
    ]
}

#[track_caller]
fn assert_fits(browser: &mut Chromium, name: &str) {
    assert_eq!(
        browser.evaluate("document.documentElement.scrollWidth <= innerWidth"),
        true,
        "{name} scrolls sideways"
    );
}

/// Nothing was asked of another server, and nothing failed or broke the content security policy.
fn assert_kept_to_itself(browser: &Chromium, serving: &Serving) {
    let urls =
        browser.events("Network.requestWillBeSent").map(|event| event["request"]["url"].as_str().unwrap());
    let (own, others): (Vec<&str>, Vec<&str>) = urls.partition(|url| url.starts_with(&serving.url("/")));
    assert!(own.iter().any(|url| url.ends_with("/style.css")) && others.is_empty(), "{others:?}");
    assert_eq!(browser.events("Log.entryAdded").collect::<Vec<_>>(), Vec::<&Value>::new());
}

fn text(browser: &mut Chromium, selector: &str) -> String {
    browser.evaluate(&format!("document.querySelector({selector:?}).textContent")).as_str().unwrap().into()
}

#[test]
#[ignore = "needs chromium"]
fn every_view_works_in_light_and_dark_and_on_a_narrow_screen() {
    let (project, mut browser) = (sample(), Chromium::start());
    let serving = project.serve(&[]);
    for (name, address) in views(&project, ["v1", "v2"]) {
        browser.open(&serving.url(&address));
        for (size, scheme) in [(WIDE, "light"), (WIDE, "dark"), (NARROW, "light")] {
            browser.screen(size, scheme);
            browser.screenshot(&format!("{name}-{}-{scheme}", size[0]));
            let [page, ink]: [f64; 2] = serde_json::from_value(browser.evaluate(BRIGHTNESS)).unwrap();
            assert!(if scheme == "dark" { ink - page } else { page - ink } > 150.0, "{name} in {scheme}");
            assert_fits(&mut browser, name);
        }
    }
    assert_kept_to_itself(&browser, &serving);
}

#[test]
#[ignore = "needs chromium"]
fn the_keyboard_leads_from_a_finding_to_its_guilty_step_and_through_the_filters() {
    let (project, mut browser) = (sample(), Chromium::start());
    let serving = project.serve(&[]);
    browser.screen([1280, 500], "light");
    browser.open(&serving.url("/"));
    browser.tab_to(".skip");
    browser.enter();
    for link in [".problems tr + tr a.kind", ".runs a"] {
        browser.tab_to(link);
        browser.loading(Chromium::enter);
    }
    let focus = "(it => [it.parentNode.matches('.guilty[open]'), it.getBoundingClientRect().bottom < innerHeight])(document.activeElement)";
    assert_eq!(browser.evaluate(focus), json!([true, true]));
    browser.tab_to("details:not([open]) > summary");
    browser.enter();
    assert_eq!(browser.evaluate("document.querySelectorAll('details[open]').length"), 2);

    browser.tab_to("nav a[href='/runs']");
    browser.loading(Chromium::enter);
    browser.tab_to("input[name=task]");
    browser.write(project.runs()[0]["task_id"].as_str().unwrap());
    browser.loading(Chromium::enter);
    assert_eq!(text(&mut browser, "h1"), "2 runs");
    browser.tab_to("input[name=where]");
    browser.write("version:v2");
    browser.loading(Chromium::enter);
    assert_eq!(text(&mut browser, "h1"), "1 run");
    assert_kept_to_itself(&browser, &serving);
}

#[test]
#[ignore = "needs chromium"]
fn hostile_text_stays_text_and_survives_a_form() {
    let (project, mut browser) = (Project::new(), Chromium::start());
    let serving = project.serve(&[]);
    browser.screen(NARROW, "dark");
    browser.open(&serving.url("/"));
    browser.screenshot("empty");
    assert_fits(&mut browser, "the empty page");

    serving.send(&hostile_spans());
    for (name, address) in views(&project, [&format!("{HOSTILE} old"), &format!("{HOSTILE} new")]) {
        browser.open(&serving.url(&address));
        assert_has(&text(&mut browser, "#view"), "<script>document.title");
        assert_eq!(
            browser.evaluate("[document.querySelector('script, #owned'), document.title == 'owned']"),
            json!([null, false])
        );
        assert_fits(&mut browser, name);
    }
    browser.open(&serving.url("/compare"));
    let before = text(&mut browser, "#view");
    browser.tab_to(".filters button");
    browser.loading(Chromium::enter);
    assert_eq!(text(&mut browser, "#view"), before);
    assert_kept_to_itself(&browser, &serving);

    // Were markup to get through after all, the policy would still stop it.
    let inject = "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = true'})); window.ran";
    assert_eq!(browser.evaluate(inject), Value::Null);
}
