//! Writing, editing and trying alerts.

use super::*;
use crate::support::{Output, snippet};

#[test]
fn a_mistake_is_named_and_the_webhook_is_not() {
    const HOOK: &str = "webhook = \"https://hooks.example/SECRET\"";
    for (settings, expected) in [
        (HOOK.to_owned(), "it needs `on`"),
        ("on = \"silence\"".into(), "it needs `webhook_env`"),
        (format!("{HOOK}\non = \"new_finding\""), "`new-finding`"),
        (format!("{HOOK}\non = \"regression\"\nwindow = \"1h\""), "`window` goes only"),
        (format!("{HOOK}\nwhere = \"passed:false\"\nabove = 30\nwindow = \"1h\""), "30% is 0.3"),
        (format!("{HOOK}\nwhere = \"passed:false\"\nabove = 0.3\nwindow = \"1\""), "with its unit"),
        (format!("{HOOK}\nwhere = \"pased:false\"\nabove = 0.3\nwindow = \"1h\""), "passed"),
        (
            format!("{HOOK}\non = \"silence\"\n[[alert]]\nname = \"a\"\n{HOOK}\non = \"silence\""),
            "two alerts are called",
        ),
        ("webhok = \"https://hooks.example/SECRET\"".into(), "unknown field `webhok`"),
        ("webhook = https://hooks.example/SECRET".into(), "line 3"),
        ("webhook = hooks.example/SECRET".into(), "line 3"),
        ("webhook = \"hooks.example/SECRET\"\non = \"silence\"".into(), "https://"),
        (
            "webhook_env = \"https://hooks.example/SECRET\"\non = \"silence\"".into(),
            "a URL goes in `webhook`",
        ),
    ] {
        let error = project_with(&format!("[[alert]]\nname = \"a\"\n{settings}\n")).error(&["alerts"]);
        assert_has(&error, expected);
        assert!(!error.contains("SECRET"), "{error}");
    }
}

#[test]
fn only_sending_needs_the_webhooks_variable() {
    let project = project_with(&snippet("docs/alerts.md", "on = \"new-finding\""));
    project.import(&runs(1, MINUTE, "v1", working));
    assert_has(&project.ok(&["alerts"]), "Not watched yet");
    let mut serve = project.command(&["serve", "--grpc", "0", "--http", "0"]);
    assert_has(&Output::of(serve.env_remove("SLACK_URL")).exits(2).stderr, "SLACK_URL is not set");

    let webhook = Webhook::start();
    let test = || Output::of(project.command(&["alerts", "--test"]).env("SLACK_URL", &webhook.url));
    assert_has(&test().exits(0).stdout, "new problems: delivered");
    assert_has(webhook.message(1)["text"].as_str().unwrap(), "A test of tracemend's alert");
    webhook.answer("404 Not Found");
    let refused = test().exits(1);
    assert_has(&refused.stdout, "new problems: not delivered: the webhook answered 404 Not Found\n");
}

#[test]
fn serve_takes_up_an_added_alert_and_does_nothing_without_one() {
    let webhook = Webhook::start();
    let project = project_with("");
    let serving = serve(&project);
    serving.send(&runs(5, MINUTE, "v1", failing));
    let watching =
        |query| alert("failures", &webhook, &format!("where = \"{query}\"\nabove = 0\nwindow = \"1h\""));

    project.write("tracemend.toml", watching("finding:tool-eror"));
    eventually("the typo is refused", || serving.log().contains("did you mean tool-error?"));
    assert!(!serving.log().contains("looked for") && !project.path(".tracemend/alerts.json").exists());
    project.write("tracemend.toml", watching("finding:tool-error"));
    assert_eq!(webhook.message(1)["title"], "Too many runs match finding:tool-error");
}
