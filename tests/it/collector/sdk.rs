//! The stock Python SDK, set up by the environment alone.

use std::process::Command;

use super::*;
use crate::support::{Output, python, repository};

#[test]
#[ignore = "needs Python with the OpenTelemetry SDK"]
fn the_python_sdk_sends_traces_logs_and_metrics_without_an_error() {
    let project = Project::new();
    let serving = project.serve(&["--token", "sender"]);
    let cases = [("grpc", "none"), ("grpc", "gzip"), ("http", "gzip"), ("http", "deflate")];
    for (protocol, compression) in cases {
        let mut agent = Command::new(python());
        agent.args([&repository("tests/it/collector/sdk_agent.py"), protocol]).envs([
            ("OTEL_EXPORTER_OTLP_ENDPOINT", &*serving.url("")),
            ("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20sender"),
            ("OTEL_RESOURCE_ATTRIBUTES", &format!("harness.version={protocol}-{compression}")),
            ("no_proxy", "127.0.0.1"),
        ]);
        agent.envs((compression != "none").then_some(("OTEL_EXPORTER_OTLP_COMPRESSION", compression)));
        assert_eq!(Output::of(&mut agent).exits(0).stdout, "", "the SDK logged a warning");
    }
    let summary = |run: &serde_json::Value| {
        serde_json::json!([run["harness_version"], run["spans"], run["input_tokens"], run["passed"]])
    };
    let stored: Vec<_> = project.runs().iter().map(summary).collect();
    for (protocol, compression) in cases {
        assert!(
            stored.contains(&serde_json::json!([format!("{protocol}-{compression}"), 3, 120, true])),
            "{stored:?}"
        );
    }
    assert_eq!(stored.len(), cases.len());
}
