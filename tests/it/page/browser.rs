use serde_json::{Value, json};

use super::chromium::Chromium;
use super::{HOSTILE, address, hostile_spans, sample};
use crate::support::traces::Trace;
use crate::support::{Project, Serving, assert_has};

const WIDE: [u32; 2] = [1280, 900];
const NARROW: [u32; 2] = [390, 900];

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
        ("waterfall", address("/run", &[("id", run["run_id"].as_str().unwrap()), ("view", "waterfall")])),
        ("pair", address("/pair", &[("left", run["run_id"].as_str().unwrap()), ("right", in_conversation)])),
        ("risk", "/runs?sort=risk".into()),
        ("days", "/stats?by=day,version&chart=pass_rate".into()),
        ("stats", "/stats?by=version,model".into()),
        ("compare", address("/compare", &versions)),
        ("task", address("/task", &[&versions[..], &[("id", run["task_id"].as_str().unwrap())]].concat())),
        ("report", "/report?week=2026-W52".into()),
        ("doctor", "/doctor".into()),
    ]
}

/// Neither the page nor a table in it scrolls sideways.
#[track_caller]
pub fn assert_fits(browser: &mut Chromium, name: &str) {
    let too_wide = "[document.documentElement, ...document.querySelectorAll('.scroll')].filter(it => it.scrollWidth > it.clientWidth + 1)";
    assert_eq!(browser.evaluate(&format!("{too_wide}.length")), 0, "{name} scrolls sideways");
}

/// Nothing was asked of another server, and nothing failed or broke the content security policy. The browser draws
/// a date field's icon from a `data:` address of its own.
pub fn assert_kept_to_itself(browser: &Chromium, serving: &Serving) {
    let urls =
        browser.events("Network.requestWillBeSent").map(|event| event["request"]["url"].as_str().unwrap());
    let (own, others): (Vec<&str>, Vec<&str>) =
        urls.filter(|url| !url.starts_with("data:")).partition(|url| url.starts_with(&serving.url("/")));
    assert!(own.iter().any(|url| url.ends_with("/style.css")) && others.is_empty(), "{others:?}");
    assert_eq!(browser.events("Log.entryAdded").collect::<Vec<_>>(), Vec::<&Value>::new());
    assert_eq!(browser.events("Runtime.exceptionThrown").collect::<Vec<_>>(), Vec::<&Value>::new());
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
fn the_keyboard_leads_from_a_problem_to_its_step_and_the_way_back_finds_the_steps_open() {
    let (project, mut browser) = (sample(), Chromium::start());
    let serving = project.serve(&[]);
    browser.screen([1280, 400], "light");
    browser.open(&serving.url("/"));
    for link in [".problem h2 a", ".runs .request"] {
        browser.tab_to(link);
        browser.loading(Chromium::enter);
    }
    browser.wait_until("document.activeElement.matches('.flagged[open] > summary')");
    assert_eq!(browser.evaluate("document.activeElement.getBoundingClientRect().bottom < innerHeight"), true);
    browser.tab_to(".step:not([open]) > summary");
    browser.enter();
    let open_steps = "[...document.querySelectorAll('.step[open]')].map(it => it.dataset.step)";
    let opened = browser.evaluate(open_steps);
    assert_eq!(opened.as_array().unwrap().len(), 2);

    browser.loading(|it| it.key("j"));
    browser.loading(|it| drop(it.evaluate("history.back()")));
    assert_eq!(browser.evaluate(open_steps), opened);
    browser.loading(|it| drop(it.evaluate("location.reload()")));
    assert_eq!(browser.evaluate(open_steps), opened);
    assert_kept_to_itself(&browser, &serving);
}

#[test]
#[ignore = "needs chromium"]
fn the_box_suggests_a_field_and_its_value_and_shows_what_applies_after_going_back() {
    let (project, mut browser) = (sample(), Chromium::start());
    let serving = project.serve(&[]);
    browser.open(&serving.url("/runs"));
    browser.key("/");
    for (typed, suggested) in
        [("refund -tier", "attr.customer.tier:"), ("ent", "attr.customer.tier:enterprise")]
    {
        browser.write(typed);
        browser.wait_until(&format!(
            "document.querySelector('.suggestions code')?.textContent == {suggested:?}"
        ));
        browser.screenshot("suggestions");
        browser.key("ArrowDown");
        browser.enter();
    }
    browser.loading(Chromium::enter);
    let query = "refund -attr.customer.tier:enterprise";
    assert_eq!(browser.evaluate("document.getElementById('query').value"), query);
    let runs = project.json(&["runs", "--where", query])["runs"].as_array().unwrap().len();
    assert_eq!(text(&mut browser, "h1"), format!("{runs} runs"));

    browser.loading(|it| drop(it.evaluate("history.back()")));
    assert_eq!(browser.evaluate("document.getElementById('query').value"), "");
}

#[test]
#[ignore = "needs chromium"]
fn one_key_reviews_a_run_and_opens_the_next_and_a_comment_waits_for_its_run() {
    let (project, mut browser) = (sample(), Chromium::start());
    let serving = project.serve(&[]);
    browser.open(&serving.url("/runs?where=finding:call-loop"));
    browser.key("j");
    browser.loading(Chromium::enter);
    browser.key("c");
    browser.write("goes round, badly");
    browser.key("Escape");
    for key in ["j", "k", "b", "g"] {
        browser.loading(|it| it.key(key));
    }
    // Enter in the field for a name passes no verdict.
    browser.tab_to("[name=author]");
    browser.enter();
    assert_has(&text(&mut browser, ".pager"), "3 of 3");
    let runs = project.json(&["runs", "--finding", "call-loop"])["runs"].take();
    let reviews = [2, 1, 0].map(|at| json!([runs[at]["scores"]["review"], runs[at]["comments"]["review"]]));
    assert_eq!(json!(reviews), json!([["bad", "goes round, badly"], ["good", null], [null, null]]));
    assert_kept_to_itself(&browser, &serving);
}

#[test]
#[ignore = "needs chromium"]
fn a_form_on_another_site_cannot_review() {
    let (project, mut browser) = (sample(), Chromium::start());
    let elsewhere = Project::new();
    let (serving, other_site) = (project.serve(&[]), elsewhere.serve(&[]));
    // This answer has no content policy that would stop the form on its own side.
    browser.open(&other_site.url("/api/v1/versions"));
    let action = serving.url(&format!("/review?id={}", project.runs()[0]["run_id"].as_str().unwrap()));
    let form = format!("<form method=post action='{action}'><input name=value value=bad></form>");
    browser.loading(|it| {
        drop(it.evaluate(&format!("document.body.innerHTML = {form:?}; document.forms[0].submit()")))
    });
    assert_has(&text(&mut browser, "body"), "other web sites may not");
    assert_eq!(project.runs()[0]["scores"]["review"], Value::Null);
}

#[test]
#[ignore = "needs chromium"]
fn new_runs_appear_unless_the_reader_is_busy() {
    let (project, mut browser) = (Project::new(), Chromium::start());
    let serving = project.serve(&[]);
    browser.open(&serving.url("/runs"));
    browser.loading(|_| serving.send(&Trace::new(0, "v1").chat().spans()));
    browser.evaluate("window.isSamePage = true");
    serving.send(&Trace::new(1, "v1").chat().spans());
    browser.wait_until("document.querySelector('h1').textContent == '2 runs' && window.isSamePage");

    browser.key("j");
    serving.send(&Trace::new(2, "v1").chat().spans());
    browser.wait_until("document.querySelector('.update')");
    assert_eq!(text(&mut browser, "h1"), "2 runs");
    browser.tab_to(".update");
    browser.enter();
    assert_eq!(text(&mut browser, "h1"), "3 runs");
}

#[test]
#[ignore = "needs chromium"]
fn searching_reading_and_reviewing_need_no_script() {
    let (project, mut browser) = (sample(), Chromium::start());
    let serving = project.serve(&[]);
    browser.stop_scripts();
    browser.open(&serving.url("/"));
    browser.tab_to("#query");
    browser.write("8841");
    browser.loading(Chromium::enter);
    assert_eq!(browser.evaluate("document.querySelector('.suggestions')"), Value::Null);
    browser.tab_to(".runs .request");
    browser.loading(Chromium::enter);
    assert_eq!(text(&mut browser, ".reading mark"), "8841");
    browser.tab_to("button.good");
    browser.loading(Chromium::enter);
    assert_eq!(project.json(&["runs", "--where", "score.review:good"])["runs"].as_array().unwrap().len(), 1);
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
        assert_has(&text(&mut browser, "#view"), "<script>");
        assert_eq!(
            browser
                .evaluate("[document.querySelector('script:not([src]), #owned'), document.title == 'owned']"),
            json!([null, false])
        );
        assert_fits(&mut browser, name);
    }
    browser.open(&serving.url("/compare"));
    let before = text(&mut browser, "#view");
    browser.tab_to(".box button");
    browser.loading(Chromium::enter);
    assert_eq!(text(&mut browser, "#view"), before);
    assert_kept_to_itself(&browser, &serving);

    // Were markup to get through after all, the policy would still stop it.
    let inject = "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = true'})); window.ran";
    assert_eq!(browser.evaluate(inject), Value::Null);
}
