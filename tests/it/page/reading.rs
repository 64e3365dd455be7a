//! A run as a transcript and as a waterfall.

use serde_json::json;

use super::html::{all, link, page, words};
use super::{HOSTILE, address, model_call, sample, saying};
use crate::support::traces::Trace;
use crate::support::{Project, assert_has};

fn transcript(trace: Trace) -> String {
    page(&Project::with(&trace.spans()).serve(&[]), &format!("/run?id={}", Trace::id(0)))
}

/// Each message's label and words, and each tool's name.
fn outline(html: &str) -> Vec<String> {
    let parts = r#"(?s)(class="message.*?</div>|class="step tool.*?class="call">.*?</span>)"#;
    let line = |part: String| match all(r#"class="call">(.*?)<"#, &part).pop() {
        Some(tool) => tool,
        None => all("(?s)<(?:span|pre)[^>]*>(.*?)</", &part).join(": "),
    };
    all(parts, html).into_iter().map(line).collect()
}

fn focused_step(html: &str) -> String {
    all(r#"<summary autofocus>.*?"position">(\d+)"#, html).remove(0)
}

#[test]
fn a_run_reads_from_its_request_to_its_answer_with_each_message_once() {
    let image = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}});
    let request = json!([{"role": "user", "content": [{"type": "text", "text": "Refund this."}, image]}]);
    let run = model_call(Trace::new(0, "v1"), request, "Sure?");
    let run = saying(saying(run, "yes", "Really?"), "yes", "One moment.").tool("refund", "{}", "done");
    assert_eq!(
        outline(&transcript(saying(run, "yes", "Refunded."))),
        [
            "Request: Refund this.: [image/png]",
            "Agent: Sure?",
            "User: yes",
            "Agent: Really?",
            "User: yes",
            "Agent: One moment.",
            "refund",
            "Answer: Refunded."
        ]
    );
}

#[test]
fn what_a_framework_says_in_the_users_role_is_not_the_users() {
    let request = "Is my ticket still open?";
    let run =
        saying(Trace::new(0, "v1"), request, "Looking.").tool("ticket", "{}", "It is open, since Monday");
    let run = saying(run, "Observation: It is open, since Monday", "Checking.").tool("owner", "{}", "Ann");
    let run = saying(run, &format!("Task: {request} History: …"), "Again.").tool("owner", "[1]", "Ann");
    let html = transcript(saying(run, "Stop, that will do", "It is open."));
    assert_eq!(all("User</span><pre>(.*?)</pre>", &html), ["Stop, that will do"]);
}

#[test]
fn repeats_fold_and_a_polls_last_result_stays() {
    let looping = (0..94)
        .fold(saying(Trace::new(0, "v1"), "", "On it."), |run, _| run.turn("transfer", "{}", "Transferred"));
    let project = Project::with(&looping.spans());
    let serving = project.serve(&[]);
    let html = page(&serving, &format!("/run?id={}&finding=call-loop", Trace::id(0)));
    assert_eq!(
        (outline(&html), focused_step(&html)),
        (vec!["Agent: On it.".into(), "transfer".into()], "2".into())
    );
    assert_has(&html, ">94 times<");
    let unfolded = page(&serving, &link(&html, "The same call, 93 more times, with the same result"));
    assert_eq!(outline(&unfolded).len(), 95);

    let poll = ["queued", "queued", "busy", "busy", "done"];
    let html = transcript(
        poll.iter()
            .fold(Trace::new(0, "v1"), |run, it| run.turn("status", "{}", it).turn("wait", "{}", "ok")),
    );
    assert_eq!(outline(&html), ["status", "wait", "status", "wait"]);
    assert_has(&html, "The same 4 steps, 3 more times</a>");
    assert_has(&html, r#"result">done<"#);

    let searches = (0..5).fold(Trace::new(0, "v1"), |run, n| run.turn("search", &format!("[{n}]"), "[]"));
    assert_eq!(outline(&transcript(searches)).len(), 5);
}

#[test]
fn a_finding_opens_at_its_step_or_says_that_it_has_none() {
    let project = sample();
    let serving = project.serve(&[]);
    let example = |kind: &str| {
        page(
            &serving,
            &all(r#"class="request" href="([^"]*)""#, &page(&serving, &format!("/finding?id={kind}")))[0],
        )
    };
    let run = project.json(&[
        "show",
        project.json(&["findings", "tool-timeout"])["findings"][0]["examples"][0].as_str().unwrap(),
    ]);
    let hit = run["hits"].as_array().unwrap().iter().find(|hit| hit["kind"] == "tool-timeout").unwrap();
    assert_eq!(focused_step(&example("tool-timeout")), hit["steps"][0].to_string());
    assert_has(&example("task-failed"), "This run failed its check, and a check names no step.");
}

#[test]
fn a_steps_link_outlasts_a_late_span_and_a_position_still_works() {
    let mut spans = Trace::new(0, "v1").tool("first", "{}", "1").tool("second", "{}", "2").spans();
    let late = spans.remove(spans.iter().position(|span| span.span.name.contains("first")).unwrap());
    let project = Project::with(&spans);
    let serving = project.serve(&[]);
    let step = link(&page(&serving, &format!("/run?id={}", Trace::id(0))), "Step 0");
    serving.send(&[late]);
    for address in
        [step.clone(), format!("{step}&view=waterfall"), format!("/run?id={}&step=1", Trace::id(0))]
    {
        assert_eq!(focused_step(&page(&serving, &address)), "1", "{address}");
    }
}

#[test]
fn a_long_run_with_a_large_result_makes_a_small_page() {
    let large = json!({"note": HOSTILE, "rows": vec!["many words"; 100_000]}).to_string();
    let trace = (0..1_000).fold(Trace::new(0, "v1"), |trace, n| trace.turn("read", &n.to_string(), "a page"));
    let project =
        Project::with(&trace.turn("fetch", "{}", &large).turn("pay", "{}", "").failing("declined").spans());
    let serving = project.serve(&[]);
    let html = page(&serving, &address("/run", &[("id", &Trace::id(0)), ("finding", "tool-error")]));
    assert_has(&html, "Entries 2,001 to 2,004 of 2,004");
    assert_has(&words(&html), "\"rows\": [\n    \"many words\",\n");
    assert!(html.len() < 40_000 && page(&serving, &format!("/run?id={}", Trace::id(0))).len() < 300_000);

    let rest = |html: &str| all(r#"<a class="small" href="([^"]*)">All 1,300"#, html).remove(0);
    let whole = serving.get(&rest(&page(&serving, &rest(&html))), &[]);
    assert_eq!(whole.header("content-type"), Some("text/plain; charset=utf-8"));
    assert_eq!(whole.text(), large);
}

#[test]
fn without_content_a_run_still_shows_its_calls_and_their_repeats() {
    let project = Project::new();
    let serving = project.serve(&["--content", "none"]);
    serving.send(
        &(0..5)
            .fold(saying(Trace::new(0, "v1"), "my secret", "Hm."), |run, _| run.turn("read", "{}", "x"))
            .spans(),
    );
    let html = page(&serving, &format!("/run?id={}", Trace::id(0)));
    for shown in ["were not sent, or not kept", ">5 times<", "no comments"] {
        assert_has(&html, shown);
    }
    assert!(!html.contains("my secret") && !html.contains("<textarea"));
}
