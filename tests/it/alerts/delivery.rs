//! Each message arrives once, whatever happens to the webhook or the collector.

use std::net::TcpListener;
use std::time::Duration;

use super::*;

const NEW: &str = "on = \"new-finding\"";

#[test]
fn a_refused_message_waits_as_asked_and_outlives_the_collector() {
    let webhook = Webhook::start();
    webhook.answer("429 Too Many Requests\r\nretry-after: 8");
    let project = project_with(&alert("new", &webhook, NEW));
    let serving = serve(&project);
    serving.send(&runs(3, MINUTE, "v1", failing));
    eventually("the refusal is logged", || serving.log().contains("not delivered"));
    serving.kill();
    let shown = serving.wait().stderr + &project.ok(&["alerts"]) + &project.read(".tracemend/alerts.json");
    assert_has(&shown, "Waiting after");
    assert!(!shown.contains("SECRET"), "{shown}");

    webhook.answer("200 OK");
    std::fs::remove_dir_all(project.path(".tracemend/cache")).unwrap();
    let serving = serve(&project);
    let message = webhook.message(1);
    let requests = webhook.requests();
    assert!(requests[requests.len() - 1].at - requests[requests.len() - 2].at >= Duration::from_secs(8));
    assert_eq!(message["id"], requests[0].body["id"]);
    await_look(&serving);
    assert_eq!((webhook.messages().len(), deliveries(&project)), (1, vec!["sent".to_owned()]));
}

#[test]
fn two_collectors_send_each_message_once_beside_a_webhook_that_hangs() {
    let never_answers = TcpListener::bind("127.0.0.1:0").unwrap();
    let webhook = Webhook::start();
    let hanging = format!(
        "[[alert]]\nname = \"a\"\nwebhook = \"http://{}/\"\n{NEW}\n",
        never_answers.local_addr().unwrap()
    );
    let project = project_with(&(hanging + &alert("b", &webhook, NEW)));
    let collectors = [serve(&project), serve(&project)];
    for (tool, serving) in ["search", "refund", "ship", "bill"].iter().zip(collectors.iter().cycle()) {
        serving.send(&runs(2, MINUTE, "v1", |trace| trace.turn(tool, "{}", "").failing("down").chat()));
    }
    webhook.message(4);
    collectors.iter().for_each(await_look);
    assert_eq!(webhook.messages().len(), 4);
    assert_eq!(deliveries(&project), ["waiting"; 4]);
}

#[test]
fn nothing_of_deleted_runs_is_kept_or_sent() {
    let webhook = Webhook::start();
    webhook.answer("500 Internal Server Error");
    let project = project_with(&alert("new", &webhook, &format!("{NEW}\nquote_requests = true")));
    let serving = serve(&project);
    let theirs = |trace: Trace| {
        trace.root("user.id", "u7").turn("zebrafinch", "{}", "").failing("no zebrafinch").chat()
    };
    serving.send(&runs(3, MINUTE, "v1", theirs));
    eventually("it has been tried", || !webhook.requests().is_empty());
    assert_has(&webhook.requests()[0].body.to_string(), "zebrafinch");
    serving.stop();

    project.ok(&["delete", "--where", "user:u7", "--yes"]);
    webhook.answer("200 OK");
    let _serving = serve(&project);
    eventually("it is withdrawn", || deliveries(&project) == ["withdrawn"]);
    assert_eq!(webhook.messages().len(), 0);
    assert!(!(project.read(".tracemend/alerts.json") + &project.ok(&["alerts"])).contains("zebrafinch"));
}
