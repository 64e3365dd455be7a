//! Marking runs good or bad on the page.

use reqwest::redirect::Policy;
use serde_json::{Value, json};

use super::html::{all, link, listed_runs, open_run, page, words};
use super::sample;
use crate::support::traces::Trace;
use crate::support::{Project, Reply, Serving, assert_has, client};

/// Sends the review form of a run's view, as the page's own browser would.
fn review(serving: &Serving, html: &str, form: &str) -> String {
    let action = all(r#"action="(/review[^"]*)""#, html).remove(0);
    let reply = serving.post(&action, &[("origin", &serving.url(""))], form.to_owned());
    assert_eq!(reply.status, 200, "{}", reply.text());
    reply.text()
}

fn first_run(serving: &Serving, list: &str) -> String {
    page(serving, &all(r#"class="request" href="([^"]*)""#, list)[0])
}

#[test]
fn reviews_go_through_a_selection_that_each_leaves_and_can_be_changed_and_removed() {
    let project = Project::with(&Vec::from_iter((0..3).flat_map(|n| Trace::new(n, "v1").chat().spans())));
    let serving = project.serve(&[]);
    let mut html = first_run(&serving, &page(&serving, &link(&page(&serving, "/runs"), "Not reviewed")));
    for (number, form) in
        [(2, "value=bad&comment=wrong%0D%0Aorder&author=Ann"), (1, "value=good"), (0, "value=good")]
    {
        assert_eq!(open_run(&html), Trace::id(number));
        html = review(&serving, &html, form);
    }
    assert_has(&html, "That was the last run of the list.");
    let score = || project.json(&["show", &Trace::id(2)])["score_details"][0].clone();
    let given = ["name", "value", "source", "comment", "author"].map(|field| score()[field].clone());
    assert_eq!(json!(given), json!(["review", "bad", "human", "wrong\norder", "Ann"]));

    let reviewed = page(&serving, &format!("/run?id={}", Trace::id(2)));
    project.write("tracemend.toml", words(&all(r"(?s)<pre>(\[scores.*?)</pre>", &reviewed)[0]));
    assert_eq!(project.runs()[2]["passed"], false);
    for (form, value) in
        [("value=good", json!("good")), ("value=bad", json!("bad")), ("value=none", Value::Null)]
    {
        review(&serving, &reviewed, form);
        assert_eq!(score()["value"], value);
    }
}

#[test]
fn the_order_by_risk_holds_still_while_reviews_and_runs_come() {
    let project = sample();
    project.write("tracemend.toml", "[scores.review]\nfails_on = [\"bad\"]\n");
    let serving = project.serve(&[]);
    let list = page(&serving, "/runs?sort=risk");
    let riskiest = project.json(&["runs", "--sort", "risk"])["runs"].take();
    let riskiest =
        Vec::from_iter(riskiest.as_array().unwrap().iter().map(|run| run["run_id"].as_str().unwrap()));
    assert_eq!(listed_runs(&list), riskiest[..50]);

    let mut html = first_run(&serving, &list);
    for (id, number) in riskiest[..4].iter().zip(0..) {
        assert_eq!(open_run(&html), *id);
        serving.send(&Trace::new(number, "v3").turn("pay", "{}", "").failing("declined").spans());
        html = review(&serving, &html, "value=good");
    }
    let second_page = page(&serving, &link(&list, "Next"));
    assert_eq!(listed_runs(&second_page), riskiest[50..100]);
    assert_has(&page(&serving, &link(&second_page, "Rank again")), "<h1>120 runs</h1>");
}

#[test]
fn only_the_page_itself_can_send_a_review() {
    let project = Project::with(&Trace::new(0, "v1").chat().spans());
    let serving = project.serve(&[]);
    let (action, own) = (format!("/review?id={}", Trace::id(0)), serving.url(""));
    for headers in [
        &[][..],
        &[("origin", "http://other.example")],
        &[("origin", "null")],
        &[("origin", "http://127.0.0.1:1"), ("sec-fetch-site", "same-site")],
        &[("sec-fetch-site", "cross-site"), ("sec-fetch-mode", "navigate")],
        &[("origin", "http://rebound.example"), ("host", "rebound.example")],
    ] {
        assert_eq!(serving.post(&action, headers, "value=bad").status, 403, "{headers:?}");
    }
    assert_eq!(serving.get(&format!("{action}&value=bad"), &[]).status, 405);
    assert_eq!(serving.post(&action, &[("origin", &own)], "value=maybe").status, 400);
    assert_eq!(serving.post("/review?id=nothing", &[("origin", &own)], "value=bad").status, 404);
    assert_eq!(project.runs()[0]["scores"], json!({}));
}

#[test]
fn a_reader_needs_the_sending_token_and_its_pass_opens_nothing_else() {
    let project = Project::with(&Trace::new(0, "v1").chat().spans());
    let serving =
        project.serve_with_env(&[], &[("TRACEMEND_TOKEN", "to-send"), ("TRACEMEND_READ_TOKEN", "to-read")]);
    let post = |path: &str, token: &str, cookie: &str, form: &'static str| {
        let request = client()
            .redirect(Policy::none())
            .build()
            .unwrap()
            .post(serving.url(&format!("{path}?id={}", Trace::id(0))));
        Reply::to(
            request.bearer_auth(token).header("origin", serving.url("")).header("cookie", cookie).body(form),
        )
        .unwrap()
    };
    let form_shown = |cookie: &str| {
        let html = serving
            .get(
                &format!("/run?id={}", Trace::id(0)),
                &[("authorization", "Bearer to-read"), ("cookie", cookie)],
            )
            .text();
        all(r#"method="post" action="(/\w+)"#, &html)
    };
    assert_eq!(form_shown("a=b"), ["/unlock"]);
    assert_eq!(post("/review", "to-read", "tracemend_review=to-send", "value=bad").status, 403);
    assert_eq!(post("/unlock", "to-read", "", "token=to-read").header("set-cookie"), None);
    let unlocked = post("/unlock", "to-read", "", "token=to-send");
    let (cookie, attributes) = unlocked.header("set-cookie").unwrap().split_once("; ").unwrap();
    assert_has(attributes, "HttpOnly; SameSite=Strict");

    let pass = cookie.split_once('=').unwrap().1;
    assert_eq!(post("/api/v1/scores", pass, cookie, "{}").status, 401);
    assert_eq!(post("/review", "wrong", cookie, "value=bad").status, 401);
    assert_eq!(project.runs()[0]["scores"], json!({}));
    assert_eq!(form_shown(&format!("a=b; {cookie}")), ["/review"]);
    assert_eq!(post("/review", "to-read", cookie, "value=bad").status, 303);
    assert_eq!(project.runs()[0]["scores"], json!({"review": "bad"}));
}
