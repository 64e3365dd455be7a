//! The sample agent's loop, instrumented as any Rust agent would be: `tracing` spans in the GenAI conventions,
//! exported over gRPC to wherever `OTEL_EXPORTER_OTLP_ENDPOINT` says.

use std::time::Duration;

use anyhow::{Context, Result};
use opentelemetry::trace::{Status, TracerProvider};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use serde::Deserialize;
use serde_json::json;
use tracing::{Level, Span, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::config::HelpdeskConfig;
use super::library::{Library, ReadError};
use super::model::{self, Observation, Reply};
use crate::config::read_toml;

const MAX_TURNS: usize = 50;
const TOOLS: &str = r#"[
{"type": "function", "name": "search_policies", "description": "Find policies that hold every word of a query",
 "parameters": {"type": "object", "properties": {"query": {"type": "string"}}}},
{"type": "function", "name": "read_policy", "description": "Read one policy, if the asker may",
 "parameters": {"type": "object", "properties": {"id": {"type": "string"}}}}]"#;

#[derive(Deserialize)]
struct Request {
    team: String,
    question: String,
}

struct Helpdesk {
    settings: HelpdeskConfig,
    library: Library,
    request: Request,
    /// All that the model has been sent, which it is sent again on every call.
    transcript: String,
}

/// Reads one request from standard input, in a harness's folder, and gives the answer.
pub fn answer_one_task() -> Result<String> {
    let settings: HelpdeskConfig = read_toml("harness.toml".as_ref())?;
    let request: Request = serde_json::from_reader(std::io::stdin().lock()).context(
        r#"expected a request such as {"team": "staff", "question": "What is the meal allowance?"}"#,
    )?;
    let transcript = [&settings.instructions, TOOLS, &request.question].concat();
    let mut agent =
        Helpdesk { library: read_toml(&settings.retrieval.documents)?, settings, request, transcript };

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let _inside = runtime.enter();
    let provider = SdkTracerProvider::builder()
        .with_batch_exporter(opentelemetry_otlp::SpanExporter::builder().with_tonic().build()?)
        .with_resource(Resource::builder().with_service_name("helpdesk").build())
        .build();
    let spans = tracing_opentelemetry::layer()
        .with_tracer(provider.tracer("helpdesk"))
        .with_location(false)
        .with_threads(false)
        .with_tracked_inactivity(false);
    tracing_subscriber::registry()
        .with(spans)
        .with(Targets::new().with_target(module_path!(), Level::INFO))
        .init();

    let answer = agent.run();
    provider.shutdown().context("cannot export the traces")?;
    answer
}

impl Helpdesk {
    fn run(&mut self) -> Result<String> {
        let span = info_span!(
            "invoke_agent helpdesk",
            gen_ai.operation.name = "invoke_agent",
            gen_ai.agent.name = "helpdesk",
            gen_ai.input.messages = message("user", &self.request.question),
        );
        let _inside = span.enter();
        let mut seen = Vec::new();
        for _ in 0..MAX_TURNS {
            match self.chat(&seen) {
                Reply::Search { query } => seen.push(self.search(&query)),
                Reply::Read { id } => seen.push(self.read(id)?),
                Reply::Answer(answer) => {
                    span.set_attribute("gen_ai.output.messages", message("assistant", &answer));
                    return Ok(answer);
                }
            }
        }
        span.set_status(Status::error("too many turns"));
        anyhow::bail!("no answer after {MAX_TURNS} turns")
    }

    fn chat(&mut self, seen: &[Observation]) -> Reply {
        let span = info_span!(
            "chat scripted-model",
            gen_ai.operation.name = "chat",
            gen_ai.request.model = "scripted-model",
            gen_ai.system_instructions =
                json!([{"type": "text", "content": self.settings.instructions}]).to_string(),
            gen_ai.tool.definitions = TOOLS,
            gen_ai.usage.input_tokens = tokens(&self.transcript),
        );
        let _inside = span.enter();
        std::thread::sleep(Duration::from_millis(self.settings.model.latency_ms));
        let empty =
            seen.iter().filter(|seen| matches!(seen, Observation::Matches(found) if found.is_empty()));
        let may_search = empty.count() < self.settings.retrieval.max_empty;
        let reply = model::reply(&self.settings.model, &self.request.question, seen, may_search);
        let said = match &reply {
            Reply::Search { query } => query,
            Reply::Read { id } => id,
            Reply::Answer(answer) => answer,
        };
        span.set_attribute("gen_ai.usage.output_tokens", tokens(said));
        self.transcript.push_str(said);
        reply
    }

    fn search(&mut self, query: &str) -> Observation {
        let span = tool_span("search_policies", &json!({"query": query}));
        let matches = span.in_scope(|| self.library.search(query, self.settings.retrieval.top_k));
        self.note_result(&span, json!(matches).to_string());
        Observation::Matches(matches)
    }

    fn read(&mut self, id: String) -> Result<Observation> {
        let timeout = Duration::try_from_secs_f64(self.settings.tools.timeout_seconds)?;
        let span = tool_span("read_policy", &json!({"id": id}));
        let text = span.in_scope(|| self.library.read(&id, &self.request.team, timeout));
        match &text {
            Ok(text) => self.note_result(&span, text.clone()),
            Err(error) => {
                let kind = match error {
                    ReadError::Missing => "not_found",
                    ReadError::Denied => "permission_denied",
                    ReadError::Timeout => "timeout",
                };
                span.set_attribute("error.type", kind);
                span.set_status(Status::error(error.to_string()));
                self.transcript.push_str(&error.to_string());
            }
        }
        Ok(Observation::Document { id, text })
    }

    fn note_result(&mut self, span: &Span, result: String) {
        self.transcript.push_str(&result);
        if self.settings.trace_results {
            span.set_attribute("gen_ai.tool.call.result", result);
        }
    }
}

fn tool_span(tool: &str, arguments: &serde_json::Value) -> Span {
    info_span!(
        "execute_tool",
        otel.name = format!("execute_tool {tool}"),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = tool,
        gen_ai.tool.call.arguments = arguments.to_string(),
    )
}

fn message(role: &str, text: &str) -> String {
    json!([{"role": role, "parts": [{"type": "text", "content": text}]}]).to_string()
}

/// The usual rule of thumb: four characters to a token.
fn tokens(text: &str) -> i64 {
    text.len().div_ceil(4) as i64
}
