//! What counts as an event, and what its message says.

use serde_json::json;

use super::*;

#[test]
fn a_new_problem_is_one_message_whatever_its_symptoms() {
    let (webhook, quoting) = (Webhook::start(), Webhook::start());
    let project = project_with(&format!(
        "page_url = \"https://traces.example/ops\"\n{}{}",
        alert("new", &webhook, "on = \"new-finding\""),
        alert("quoting", &quoting, "on = \"new-finding\"\nquote_requests = true").replace("json", "slack")
    ));
    let serving = serve(&project);
    let request = json!([{"role": "user", "content": "Where is my invoice, <!channel>?"}]);
    let of_enterprise =
        |trace| failing(trace).root("tier", "enterprise").root("gen_ai.input.messages", request.clone());
    let others = runs(60, 5 * MINUTE, "v1", |trace| working(trace).root("tier", "free"));
    serving.send(&[others, runs(20, 5 * MINUTE - 20, "v1", of_enterprise)].concat());

    let message = webhook.message(1);
    assert_eq!(
        (&message["event"], &message["finding"]["kind"]),
        (&json!("new-finding"), &json!("tool-error"))
    );
    assert!(message["symptoms"].as_array().unwrap().len() >= 2, "{message:#}");
    assert_eq!(message["concentration"][0]["where"], "attr.tier:enterprise");
    assert_has(message["text"].as_str().unwrap(), "billing is down");
    let link =
        format!("https://traces.example/ops/finding?id={}", message["finding"]["id"].as_str().unwrap());
    assert_eq!(message["link"], link);
    assert!(!message.to_string().contains("Where is my"));

    let slack = quoting.message(1).to_string();
    assert_has(&slack, "Where is my invoice, &lt;!channel&gt;?");
    assert_has(&slack, &format!("<{link}|"));
    await_look(&serving);
    assert_eq!(deliveries(&project), ["sent"]);
    assert_has(&project.ok(&["alerts"]), "helpdesk has a new problem");
}

#[test]
fn history_old_imports_and_muted_findings_send_nothing() {
    let webhook = Webhook::start();
    let mute = "[[mute]]\nkind = \"tool-error\"\nsubject = \"refund*\"\nreason = \"known\"\n";
    let both =
        alert("new", &webhook, "on = \"new-finding\"") + &alert("more", &webhook, "on = \"regression\"");
    let project = project_with(&(both + mute));
    let outage_of = |tool: &str, seconds_ago| {
        let calm = runs(100, seconds_ago, "v1", |trace| trace.turn(tool, "{}", "[1]").chat());
        [calm, runs(12, seconds_ago - 100, "v1", |trace| trace.turn(tool, "{}", "").failing("down").chat())]
            .concat()
    };
    project.import(&outage_of("search", 9 * MINUTE));
    let serving = serve(&project);
    await_look(&serving);
    project.import(&outage_of("get_order", 3 * DAY));
    serving.send(&outage_of("refund", 6 * MINUTE));
    await_look(&serving);
    assert_eq!(deliveries(&project), ["before-alert"]);

    serving.send(&outage_of("get_invoice", 3 * MINUTE));
    webhook.message(2);
    await_look(&serving);
    let subjects: Vec<Value> =
        webhook.messages().iter().map(|message| message["finding"]["subject"].clone()).collect();
    assert_eq!(subjects, ["get_invoice: down"; 2]);
}

#[test]
fn an_outage_with_an_old_error_is_one_event_and_its_return_another() {
    let webhook = Webhook::start();
    let project = project_with(&alert("more", &webhook, "on = \"regression\""));
    for days_ago in 1..=5 {
        project.import(
            &[runs(1, days_ago * DAY, "v1", failing), runs(30, days_ago * DAY - 10, "v1", working)].concat(),
        );
    }
    let serving = serve(&project);
    serving.send(&runs(10, 20 * MINUTE, "v1", failing));
    let message = webhook.message(1);
    assert_eq!(message["title"], "helpdesk's tool get_invoice is failing");
    assert_eq!(message["before"], json!({"runs": 5, "eligible_runs": 155}));

    serving.send(&runs(30, 19 * MINUTE, "v1", failing));
    await_look(&serving);
    serving.stop();
    let serving = serve(&project);
    await_look(&serving);
    assert_eq!(deliveries(&project), ["sent"]);

    serving.send(&[runs(60, 10 * MINUTE, "v1", working), runs(10, 5 * MINUTE, "v1", failing)].concat());
    assert_ne!(webhook.message(2)["id"], message["id"]);
    await_look(&serving);
    assert_eq!(webhook.messages().len(), 2);
}

#[test]
fn a_version_that_costs_more_is_worse() {
    let webhook = Webhook::start();
    let prices =
        "[prices]\nsmall-model = { input = 1, output = 1 }\nlarge-model = { input = 13, output = 13 }\n";
    let top = "page_url = \"http://traces\"\ncurrency = \"USD\"\n";
    let project =
        project_with(&format!("{top}{prices}{}", alert("releases", &webhook, "on = \"worse-version\"")));
    let serving = serve(&project);
    serving.send(&[runs(200, 10 * MINUTE, "v1", working), runs(40, 8 * MINUTE, "v2", working)].concat());
    await_look(&serving);
    assert_eq!(events(&project).len(), 0);

    let mut dearer = runs(40, 2 * MINUTE, "v3", working);
    for model in dearer
        .iter_mut()
        .flat_map(|span| &mut span.span.attributes)
        .filter(|it| it.key == "gen_ai.request.model")
    {
        *model = crate::support::traces::attribute("gen_ai.request.model", "large-model");
    }
    serving.send(&dearer);
    let message = webhook.message(1);
    assert_eq!(message["worse"].as_array().unwrap().len(), 1, "{message:#}");
    assert_has(message["text"].as_str().unwrap(), "cost per run: $0.0029 in v3 (40 runs)");
    assert_has(message["text"].as_str().unwrap(), "; 13 times as much");
    let link = message["link"].as_str().unwrap();
    assert_eq!(link, "http://traces/compare?agent=helpdesk&baseline=v1&candidate=v3");
    assert_eq!(serving.get(link.trim_start_matches("http://traces"), &[]).status, 200);
}

#[test]
fn a_where_alert_counts_only_the_runs_for_which_its_query_is_known() {
    let webhook = Webhook::start();
    let watching = |name, query: &str| {
        alert(name, &webhook, &format!("where = {query:?}\nabove = 0.3\nwindow = \"1h\""))
    };
    let project =
        project_with(&(watching("failed", "-passed:true tool:get_*") + &watching("text", "input:refund")));
    let serving = serve(&project);
    let asking = |words: &str, trace: Trace| {
        trace.root("gen_ai.input.messages", json!([{"role": "user", "content": words}]))
    };
    let batches = [
        runs(50, 90 * MINUTE, "v1", failing),
        runs(100, 10 * MINUTE, "v1", working),
        runs(6, 5 * MINUTE, "v1", |trace| asking("Hello", working(trace).root("harness.task.passed", true))),
        runs(5, 4 * MINUTE, "v1", |trace| asking("A refund, please", failing(trace))),
    ];
    serving.send(&batches.concat());
    for number in [1, 2] {
        assert_eq!(webhook.message(number)["recent"], json!({"runs": 5, "eligible_runs": 11}));
    }
    await_look(&serving);
    assert_eq!(deliveries(&project), ["sent"]);
}

#[test]
fn each_silence_is_told_once() {
    let webhook = Webhook::start();
    let project = project_with(&alert("quiet", &webhook, "on = \"silence\"\nwindow = \"3s\""));
    let serving = serve(&project);
    for number in [1, 2] {
        serving.send(&runs(1, 3, "v1", working));
        assert_eq!(webhook.message(number)["title"], "helpdesk has gone silent");
        await_look(&serving);
        assert_eq!(events(&project).len(), number);
    }
}
