//! An agent's traces reach the runner, and not the place where they go every day.

use std::net::TcpListener;

use super::*;
use crate::support::python;

/// Stands for the everyday collector, and notes whether anyone called.
struct Everyday(TcpListener);

impl Everyday {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    fn was_called(&self) -> bool {
        self.0.accept().is_ok()
    }
}

/// Runs `eval` on one task, and gives the model calls of the stored run.
fn traced_model_calls(bench: &Bench, variables: &[(&str, &str)]) -> Value {
    bench.write("agent/tasks.jsonl", bench.read("agent/tasks.jsonl").lines().next().unwrap());
    Output::of(bench.command(&["eval", "agent"]).envs(variables.iter().copied())).exits(0);
    let runs = bench.runs();
    assert_eq!(runs.len(), 1);
    runs[0]["llm_calls"].clone()
}

#[test]
fn an_env_file_cannot_send_traces_elsewhere_and_keeps_its_other_values() {
    for file in [".env", "config/production.env", "linked/deep/.env"] {
        let everyday = Everyday::start();
        let url = everyday.url();
        let bench = Bench::helpdesk();
        let text = format!(
            "OTEL_EXPORTER_OTLP_ENDPOINT={url}\nexport OTEL_EXPORTER_OTLP_TRACES_ENDPOINT='{url}'\n\
             OTEL_RESOURCE_ATTRIBUTES=team=a\nLEVEL=kept\n"
        );
        bench.write(&format!("agent/{file}"), &text);
        bench.write("agent/linked/deep/log", "");
        bench.prepend("agent/tracemend.toml", "link = ['linked']");
        bench.prepend("agent/start.sh", "echo ran >> linked/deep/log");
        bench.prepend("agent/start.sh", &format!("set -a; . ./{file}; [ $LEVEL = kept ] || exit 1"));
        assert!(traced_model_calls(&bench, &[]).as_u64() > Some(0), "{file}");
        assert!(!everyday.was_called());
        assert_eq!(bench.read(&format!("agent/{file}")), text);
        assert_eq!(bench.read("agent/linked/deep/log"), "ran\n");
    }
}

#[test]
#[ignore = "needs Python with Langfuse"]
fn langfuses_sdk_sends_to_the_runner() {
    let everyday = Everyday::start();
    let bench = Bench::doubler();
    let agent = "from langfuse import get_client\n\
        with get_client().start_as_current_observation(name='answer', as_type='generation', model='m'):\n    \
        print(int(input().split()[1]) * 2)\n";
    bench.write("agent/agent.py", agent);
    bench.replace("agent/tracemend.toml", "['sh', 'agent.sh']", &format!("['{}', 'agent.py']", python()));
    let url = everyday.url();
    let variables =
        [("LANGFUSE_BASE_URL", &*url), ("LANGFUSE_PUBLIC_KEY", "any"), ("LANGFUSE_SECRET_KEY", "any")];
    assert_eq!(traced_model_calls(&bench, &variables), 1);
    assert!(!everyday.was_called());
}

#[test]
#[ignore = "needs curl"]
fn a_coding_agent_keeps_its_exporter_and_its_events_alone_are_a_whole_run() {
    let text = |key: &str, value: &str| json!({"key": key, "value": {"stringValue": value}});
    let event = |name: &str| {
        let attributes = [text("event.name", name), text("session.id", "s1"), text("tool_name", "Bash")];
        json!({"timeUnixNano": "NOW", "attributes": attributes})
    };
    let resource =
        json!({"attributes": [text("service.name", "claude-code"), text("harness.run.id", "RUN")]});
    let events = ["claude_code.user_prompt", "claude_code.tool_result", "claude_code.api_request"].map(event);
    let bench = Bench::doubler();
    bench.write(
        "agent/events.json",
        json!({"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": events}]}]}).to_string(),
    );
    bench.write(
        "agent/agent.sh",
        r#"run=$(echo "$OTEL_RESOURCE_ATTRIBUTES" | sed 's/.*harness.run.id=//; s/,.*//')
        sed "s/RUN/$run/; s/NOW/$(date +%s%N)/g" events.json |
            curl -sf -o /dev/null -H 'content-type: application/json' -d @- "$OTEL_EXPORTER_OTLP_ENDPOINT/v1/logs"
        echo "$OTEL_LOGS_EXPORTER""#,
    );
    bench.write(
        "agent/tasks.jsonl",
        json!({"id": "t", "input": "x", "expect": "otlp", "where": "tool:Bash"}).to_string(),
    );
    let output = Output::of(bench.command(&["eval", "agent"]).env("OTEL_LOGS_EXPORTER", "otlp")).exits(0);
    assert_has(&output.stdout, "passed 1 of 1");
}
