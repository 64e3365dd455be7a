//! Claude Code, Codex and Gemini CLI: their events and spans to runs.

mod claude_code;
mod codex;
mod gemini_cli;
mod instructions;
mod public_data;
mod sessions;

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use serde_json::{Value, json};

use crate::dialects::sketch::{pairs, steps};
use crate::support::Project;
use crate::support::traces::MONDAY_NS;

/// The made-up events of one session. Each comes 100 ms after the one before it.
#[derive(Clone)]
struct Session {
    service: &'static str,
    prefix: &'static str,
    /// On every event.
    common: Value,
    harness_version: Option<&'static str>,
    now_ms: u64,
    events: Vec<LogRecord>,
}

impl Session {
    fn new(service: &'static str, prefix: &'static str, common: Value) -> Self {
        Self { service, prefix, common, harness_version: None, now_ms: 0, events: Vec::new() }
    }

    fn event(mut self, name: &str, attributes: Value) -> Self {
        self.now_ms += 100;
        let name = json!({"event.name": format!("{}.{name}", self.prefix)});
        self.events.push(LogRecord {
            time_unix_nano: MONDAY_NS + self.now_ms * 1_000_000,
            attributes: [&name, &self.common, &attributes].into_iter().flat_map(pairs).collect(),
            ..Default::default()
        });
        self
    }

    fn after_ms(mut self, ms: u64) -> Self {
        self.now_ms += ms;
        self
    }

    fn encoded(&self) -> Vec<u8> {
        let resource = json!({"service.name": self.service, "service.version": "9.9.9", "harness.version": self.harness_version});
        let scope = InstrumentationScope { name: self.service.into(), ..Default::default() };
        let resource_logs = vec![ResourceLogs {
            resource: Some(Resource { attributes: pairs(&resource), ..Default::default() }),
            scope_logs: vec![ScopeLogs {
                scope: Some(scope),
                log_records: self.events.clone(),
                ..Default::default()
            }],
            ..Default::default()
        }];
        ExportLogsServiceRequest { resource_logs }.encode_to_vec()
    }

    fn import_into(&self, project: &Project) {
        project.write("events.pb", self.encoded());
        project.ok(&["import", "events.pb"]);
    }

    fn project(&self) -> Project {
        let project = Project::new();
        self.import_into(&project);
        project
    }
}

/// Each tool call's status, in order.
fn statuses(project: &Project, run: &Value) -> Value {
    let tools = steps(project, run).into_iter().filter(|step| step["kind"] == "tool");
    tools.map(|step| step["status"].clone()).collect()
}

fn has_finding(run: &Value, kind: &str) -> bool {
    run["findings"].as_array().unwrap().iter().any(|found| found == kind)
}
