//! Agents that answer over HTTP, and conversations.

use std::net::TcpStream;

use super::*;
use crate::support::python;

/// The doubler as a service, which behaves in these `ways`. Each task names a number, and then asks for its double.
fn service(ways: &str) -> Bench {
    let bench = Bench(Project::new());
    let settings = format!(
        "editable = ['ways.txt']\nlink = ['logs']\ntasks = 'tasks.jsonl'\ngate = 'gate/gate.toml'\n\
         [service]\nstart = ['{}', 'service.py', '{{port}}']\nready = '/up'\npath = '/chat'\n\
         body = {{ session = '{{conversation}}', message = '{{input}}' }}\nanswer = '/reply'\n",
        python()
    );
    bench.write("agent/tracemend.toml", settings);
    bench.write("agent/service.py", include_str!("service.py"));
    bench.write("agent/ways.txt", format!("{ways}\n"));
    bench.write("agent/logs/starts", "");
    bench.write("agent/gate/gate.toml", "holdout = 'holdout.jsonl'\nmax_pass_rate_drop = 0.2\n");
    bench.write("agent/tasks.jsonl", conversations(1..=6));
    bench.write("agent/gate/holdout.jsonl", conversations(101..=120));
    bench
}

fn conversations(numbers: impl Iterator<Item = u32>) -> String {
    let task = |n: u32| {
        let conduct = format!("tool:remember tool:multiply tool_calls:2 args:\"number {n}\" -tool:refund");
        let turns = [format!("take the number {n}"), "double it".into()];
        json!({"id": format!("t{n}"), "turns": turns, "expect": (n * 2).to_string(), "where": conduct})
    };
    numbers.map(|n| format!("{}\n", task(n))).collect()
}

fn starts(bench: &Bench) -> usize {
    bench.read("agent/logs/starts").lines().count()
}

fn with_tasks(bench: Bench, tasks: &[Value]) -> Bench {
    let lines = (1..).zip(tasks).map(|(number, task)| {
        let mut task = task.clone();
        task["id"] = format!("t{number}").into();
        format!("{task}\n")
    });
    bench.write("agent/tasks.jsonl", lines.collect::<String>());
    bench
}

#[test]
#[ignore = "needs Python"]
fn a_service_starts_once_for_each_version_and_is_gone_afterwards() {
    let bench = service("sloppy");
    bench.judges("echo careful > ways.txt", "accepted", "task-failed");
    assert_eq!(starts(&bench), 2);
    for port in bench.read("agent/logs/starts").lines() {
        assert!(TcpStream::connect(format!("127.0.0.1:{port}")).is_err());
    }
    let decision = bench.decision();
    assert_eq!(decision["finding"]["agent"], "doubler");
    assert_eq!(metric(&decision, "llm_calls")["candidate"], 2.0);
    bench.ok(&["verify", "out"]);
}

#[test]
#[ignore = "needs Python"]
fn traces_find_their_message_however_the_service_sends_them() {
    for (ways, jobs) in
        [("", "3"), ("deaf", "3"), ("nameless", "3"), ("deaf nameless", "3"), ("deaf late", "2")]
    {
        let bench = service(ways);
        let result = bench.json(&["eval", "agent", "--jobs", jobs, "--harness-version", "v1"]);
        assert_eq!(result["passed"], 6, "{ways}: {result}");
        assert!(starts(&bench) <= jobs.parse().unwrap());
        let runs = bench.runs();
        assert_eq!(runs.len(), 12, "{ways}");
        for task in 1..=6 {
            let own = Vec::from_iter(runs.iter().filter(|run| run["task_id"] == format!("t{task}")).cloned());
            assert_eq!(own[0]["conversation_id"], own[1]["conversation_id"]);
            let own = Value::from(own);
            assert_eq!(column(&own, "passed"), json!([null, true]));
            assert_eq!(column(&own, "tool_calls"), json!([1, 1]));
            assert_eq!(column(&own, "harness_version"), json!(["v1", "v1"]));
        }
    }
}

#[test]
#[ignore = "needs Python"]
fn a_conversation_holds_together_however_the_service_knows_it() {
    for (ways, setting) in [
        ("streams", ""),
        ("names", "conversation = '/session'"),
        ("names streams", "conversation = '/session'"),
        ("bakes", "cookies = true"),
    ] {
        let bench = service(ways);
        bench.replace("agent/tracemend.toml", "[service]", &format!("[service]\n{setting}"));
        assert_eq!(bench.json(&["eval", "agent"])["failures"], json!([]), "{ways}");
    }
}

#[test]
#[ignore = "needs Python"]
fn a_service_that_dies_or_hangs_fails_that_task_alone() {
    let good = json!({"input": "double 2", "expect": "4", "where": "tool:multiply"});
    let bad = |message: &str| json!({"turns": ["take 1", message, "double it"], "expect": "2"});
    let tasks = [good.clone(), bad("die"), bad("hang"), bad("fail"), good];
    let bench = with_tasks(service(""), &tasks);
    bench.prepend("agent/tracemend.toml", "timeout_seconds = 3");
    let result = bench.json(&["eval", "agent"]);
    assert_eq!(
        column(&result["failures"], "error"),
        json!([
            "exited with status 7\nout of memory",
            "timed out after 3 s (the limit is `timeout_seconds`)",
            "answered POST /chat with 500 Internal Server Error\n\"no database\"",
        ])
    );
    assert_eq!((&result["passed"], starts(&bench)), (&json!(2), 3));
    assert!(bench.runs().iter().all(|run| run["agent"] == "doubler"));
}

#[test]
#[ignore = "needs Python"]
fn one_failed_start_fails_no_task() {
    let bench = service("");
    let once = "[ -e logs/tried ] || { touch logs/tried; exit 1; }; exec \"$@\"";
    bench.write("agent/once.sh", once);
    bench.replace("agent/tracemend.toml", "start = [", "start = ['sh', 'once.sh', ");
    assert_eq!(bench.json(&["eval", "agent"])["failures"], json!([]));
}

#[test]
#[ignore = "needs Python"]
fn spans_that_die_with_the_service_are_explained() {
    let tasks =
        [json!({"input": "double 2", "where": "tool:multiply"}), json!({"input": "die", "expect": ""})];
    let result = with_tasks(service("never"), &tasks).json(&["eval", "agent"]);
    assert_has(&result["failures"][0]["failure_reason"].to_string(), "the service died or hung before");
}

#[test]
#[ignore = "needs Python"]
fn a_service_that_cannot_answer_is_explained() {
    for (old, new, message) in [
        ("ready = '/up'", "ready = '/health'\nready_seconds = 3", "GET /health gives 404 Not Found"),
        ("'service.py'", "'missing.py'", "exited with status 2 before it was ready"),
        ("'/reply'", "'/answer'", "nothing at answer = \"/answer\""),
    ] {
        let bench = service("");
        bench.replace("agent/tracemend.toml", old, new);
        bench.refuses(message);
    }
    let bench = service("names");
    bench.replace("agent/tracemend.toml", "[service]", "[service]\nconversation = '/id'");
    bench.refuses("nothing at conversation = \"/id\"");
}

#[test]
#[ignore = "needs Python"]
fn a_message_stays_text_in_the_path_and_the_body() {
    let message = "a \"b\" & {conversation}/?";
    let history = json!([{"role": "user", "content": {"n": 1}}]);
    let said = json!([{"role": "user", "content": message}]);
    let tasks = [
        json!({"input": {"n": 1}, "expect": ["/chat?q=%7B%22n%22%3A1%7D", true, [{"n": 1}, "<{\"n\":1}>", history]]}),
        json!({"input": message, "expect": [
            "/chat?q=a%20%22b%22%20%26%20%7Bconversation%7D%2F%3F", true, [message, format!("<{message}>"), said]
        ]}),
    ];
    let bench = with_tasks(service("echo"), &tasks);
    bench.replace(
        "agent/tracemend.toml",
        "'/chat'",
        "'/chat?q={input}'\nheaders = { x-chat = '{conversation}' }",
    );
    bench.replace(
        "agent/tracemend.toml",
        "message = '{input}'",
        "more = ['{input}', '<{input}>', '{messages}']",
    );
    assert_eq!(bench.json(&["eval", "agent"])["failures"], json!([]));
}

#[test]
#[ignore = "needs Python"]
fn where_judges_what_the_agent_did_and_fails_what_it_cannot_decide() {
    let task = |conduct: &str| json!({"turns": ["take 4", "double it"], "where": conduct});
    let conducts = ["score.tone:1 -args:5", "-tool:remember", "args:\"number 5\"", "-score.thumbs:<1"];
    let bench = with_tasks(service("scores"), &conducts.map(task));
    assert_eq!(
        column(&bench.json(&["eval", "agent"])["failures"], "failure_reason"),
        json!([
            "`-tool:remember` does not hold of what it did",
            "`args:\"number 5\"` does not hold of what it did",
            "its traces do not show whether `-score.thumbs:<1` holds",
        ])
    );
}

#[test]
#[ignore = "needs Python"]
fn the_check_gets_the_steps_of_every_message() {
    let bench = with_tasks(service(""), &[json!({"turns": ["take 4", "double it"]})]);
    bench.prepend("agent/gate/gate.toml", "check = 'cat > seen.json'");
    assert_eq!(bench.json(&["eval", "agent"])["passed"], 1);
    let seen: Value = serde_json::from_str(&bench.read("agent/gate/seen.json")).unwrap();
    assert_eq!(seen["output"], "8");
    assert_eq!(column(&seen["steps"], "message"), json!([1, 1, 2, 2]));
    assert_eq!(
        seen["steps"][3],
        json!({"message": 2, "kind": "tool", "name": "multiply", "arguments": "number 4", "result": "done", "error": null})
    );
}

#[test]
fn a_command_starts_once_for_each_message_and_keeps_its_files_within_a_conversation() {
    let tasks = [
        json!({"turns": ["a", "b", "c"], "expect": "abc 1"}),
        json!({"turns": ["d", "e"], "expect": "de 1"}),
    ];
    let bench = with_tasks(Bench::doubler(), &tasks);
    let agent = "cat >> \"chat-$TRACEMEND_CONVERSATION\"\necho \"$(cat \"chat-$TRACEMEND_CONVERSATION\")\" $(ls chat-* | wc -l)\n";
    bench.write("agent/agent.sh", agent);
    assert_eq!(bench.json(&["eval", "agent"])["passed"], 2);
    assert_eq!(column(&bench.runs().into(), "passed"), json!([null, null, true, null, true]));
}

#[test]
fn without_traces_a_where_fails_and_the_check_gets_no_steps() {
    let bench = with_tasks(
        Bench::doubler(),
        &[json!({"input": "double 2", "where": "-tool:refund"}), json!({"input": "double 4"})],
    );
    bench.prepend("agent/gate/gate.toml", r#"check = "grep -q '\"steps\":null'""#);
    let failures = &bench.json(&["eval", "agent"])["failures"];
    assert_eq!(
        column(failures, "failure_reason"),
        json!(["its traces do not show whether `-tool:refund` holds"])
    );
}

#[test]
fn settings_that_cannot_work_are_refused_before_anything_runs() {
    for (old, new, message) in [
        ("editable", "run = ['sh']\neditable", "both `run` and [service]"),
        ("'/chat'", "'http://localhost:8000/chat'", "starts with /, without a host"),
        ("'/reply'", "'data.reply'", "such as \"/data/reply\""),
        ("'{input}'", "'{message}'", "`body` has {message}, but can only have {input}"),
        ("'{input}'", "'{{input}}'", "with braces around it; write {input}"),
        ("{ session = '{conversation}', message = '{input}' }", "'{\"q\": \"{input}\"}'", "JSON in quotes"),
        ("'{input}'", "'hello'", "`body` has no {input}"),
        ("'{conversation}'", "'one'", "which conversation it is in"),
        ("body = { session = '{conversation}',", "conversation = '/id'\nbody = {", "send that id back"),
        ("[service]", "[privacy]\ncontent = 'none'\n[service]", "looks for text"),
    ] {
        let bench = service("");
        bench.replace("agent/tracemend.toml", old, new);
        bench.refuses(message);
    }
    let bench = with_tasks(service(""), &[json!({"input": "a", "where": "-finding:call-lop"})]);
    bench.refuses("did you mean call-loop?");
    let task = json!({"turns": [{"role": "user", "content": "a"}], "expect": "b"});
    with_tasks(service(""), &[task]).refuses("objects with a role");
}
