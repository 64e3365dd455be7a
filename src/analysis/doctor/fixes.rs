//! The setting that mends each gap, in each framework.

use anyhow::Result;
use polars::prelude::{Expr, LazyFrame, UniqueKeepStrategy, col};

use crate::dialect::Convention::{self, LangSmith, Langfuse, Mapped, OpenInference, OpenLlmetry};
use crate::dialect::Framework::{
    self, ClaudeCode, Client, Codex, GeminiCli, LangChain, LlamaIndex, Microsoft, OpenAiAgents,
};
use crate::dialect::Origin;
use crate::tables::{Row, columns};
use crate::text::Name;

/// One way in which some of an agent's runs are traced, which decides the fix.
#[derive(Default)]
pub struct TracingSetup {
    pub agent: Name,
    pub origin: Origin,
    /// A second instrumentation that recorded the same calls.
    pub doubled: Option<Origin>,
}

columns!(TracingSetup { "agent" => agent, "convention" => origin.0, "framework" => origin.1, "doubled" => doubled });

impl TracingSetup {
    /// The distinct ways among these rows of `runs`.
    pub fn among(runs: LazyFrame) -> Result<Vec<Self>> {
        let columns: Vec<Expr> = Self::column_names().iter().map(col).collect();
        Self::from_frame(&runs.select(columns).unique(None, UniqueKeepStrategy::Any).collect()?)
    }
}

pub fn version(origin: Origin) -> &'static str {
    match origin {
        Origin(LangSmith, _) => {
            "Set `OTEL_RESOURCE_ATTRIBUTES=harness.version=$(git rev-parse --short HEAD)`, and install a \
             `TracerProvider` before LangSmith starts: its own ignores that variable."
        }
        Origin(_, ClaudeCode) => {
            "Start it with `OTEL_RESOURCE_ATTRIBUTES=harness.version=$(git log -1 --format=%h -- CLAUDE.md .claude) claude`. \
             Its own version is not the harness's."
        }
        Origin(_, Codex) => {
            "Start it with `OTEL_RESOURCE_ATTRIBUTES=harness.version=$(git log -1 --format=%h -- AGENTS.md .codex) codex`. \
             Its own version is not the harness's."
        }
        Origin(_, GeminiCli) => {
            "Start it with `OTEL_RESOURCE_ATTRIBUTES=harness.version=$(git log -1 --format=%h -- GEMINI.md .gemini) gemini`. \
             The version that it sends is Node's."
        }
        Origin(_, Microsoft) => {
            "Set `OTEL_RESOURCE_ATTRIBUTES=harness.version=$(git rev-parse --short HEAD)`, or \
             `OTEL_SERVICE_VERSION`."
        }
        _ => "Set `OTEL_RESOURCE_ATTRIBUTES=harness.version=$(git rev-parse --short HEAD)`.",
    }
}

pub fn content(origin: Origin) -> &'static str {
    content_switch(origin).unwrap_or(
        "Set `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY`. On tool spans of your own, set \
         `gen_ai.tool.call.arguments` and `gen_ai.tool.call.result`.",
    )
}

/// `None` for Codex, which never sends them.
pub fn replies(origin: Origin) -> Option<&'static str> {
    let of_own_spans = "Set `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY`. On model spans of your own, set \
         `gen_ai.output.messages`.";
    (origin.framework() != Codex).then(|| content_switch(origin).unwrap_or(of_own_spans))
}

pub fn requests(origin: Origin) -> &'static str {
    content_switch(origin).unwrap_or(
        "Set `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY`. On model spans of your own, set \
         `gen_ai.input.messages` and `gen_ai.system_instructions`.",
    )
}

/// `None` for a framework's spans: they have the reasons always, with their content, or never.
pub fn finish_reasons(origin: Origin) -> Option<&'static str> {
    match origin {
        Origin(Langfuse, _) => None,
        Origin(_, ClaudeCode) => {
            Some("Set `CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1` and `OTEL_TRACES_EXPORTER=otlp`.")
        }
        Origin(_, Framework::Unknown | Client) => {
            Some("On model spans, set `gen_ai.response.finish_reasons`.")
        }
        _ => None,
    }
}

/// How a known framework or convention turns content on.
fn content_switch(origin: Origin) -> Option<&'static str> {
    Some(match origin {
        Origin(_, ClaudeCode) => {
            "Set `OTEL_LOG_USER_PROMPTS=1`, `OTEL_LOG_TOOL_DETAILS=1` and `OTEL_LOG_TOOL_CONTENT=1`. Results come only on \
             spans and answers only on events, so also set `CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1`, \
             `OTEL_TRACES_EXPORTER=otlp` and `OTEL_LOGS_EXPORTER=otlp`."
        }
        Origin(_, Codex) => {
            "Under `[otel]` in ~/.codex/config.toml, set `log_user_prompt = true` and `exporter = { otlp-http = { endpoint = \
             \"http://127.0.0.1:4318/v1/logs\", protocol = \"binary\" } }`. Only its events have content."
        }
        Origin(_, GeminiCli) => {
            "Set `GEMINI_TELEMETRY_LOG_PROMPTS=true` and `GEMINI_TELEMETRY_TRACES_ENABLED=true`. Until then, a shell command that \
             fails looks like one that worked."
        }
        Origin(Convention::SpringAi, _) | Origin(_, Framework::Spring) => {
            "Set `spring.ai.tools.observations.include-content=true`. Spring AI only logs replies: for those, add an \
             `ObservationFilter` that sets `gen_ai.output.messages`."
        }
        Origin(Mapped, _) => {
            "Name `arguments`, `result` and `output` under `[attributes]` in tracemend.toml."
        }
        Origin(OpenInference, OpenAiAgents) => {
            "Unset `OPENINFERENCE_HIDE_INPUTS` and `OPENINFERENCE_HIDE_OUTPUTS`, and run with \
             `RunConfig(trace_include_sensitive_data=True)`."
        }
        Origin(OpenInference, _) => {
            "Set `OPENINFERENCE_HIDE_INPUTS=false` and `OPENINFERENCE_HIDE_OUTPUTS=false`, or the same in \
             `TraceConfig`."
        }
        Origin(OpenLlmetry, _) => "Set `TRACELOOP_TRACE_CONTENT=true`.",
        Origin(LangSmith, _) => "Set `LANGSMITH_HIDE_INPUTS=false` and `LANGSMITH_HIDE_OUTPUTS=false`.",
        Origin(Langfuse, _) => {
            "Set `LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED=true`, and let any `mask` function pass tool \
             results."
        }
        Origin(Convention::Haystack, _) => {
            "Set `HAYSTACK_CONTENT_TRACING_ENABLED=true` before Haystack is imported."
        }
        Origin(Convention::Adk, _) => "Set `ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true`.",
        Origin(_, Framework::Adk) => {
            "Set `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY` and \
             `OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental`."
        }
        Origin(Convention::Vercel, _) | Origin(_, Framework::Vercel) => {
            "Set `recordInputs: true` and `recordOutputs: true` in the call's telemetry settings."
        }
        Origin(_, Framework::PydanticAi) => {
            "Call `Agent.instrument_all(InstrumentationSettings(include_content=True))`."
        }
        Origin(_, Microsoft) => {
            "Set `ENABLE_SENSITIVE_DATA=true`, or call `enable_instrumentation(enable_sensitive_data=True)`."
        }
        Origin(_, Framework::Strands) => {
            "Take `gen_ai_unredacted_attributes=…` out of `OTEL_SEMCONV_STABILITY_OPT_IN`."
        }
        Origin(Convention::GenAiLegacy, _) => {
            "Set `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true`. Content then comes as log records, \
             so export logs too: `OTEL_LOGS_EXPORTER=otlp`."
        }
        _ => return None,
    })
}

pub fn tokens(origin: Origin) -> &'static str {
    match origin {
        Origin(_, GeminiCli) => {
            "Let its log events through, which have the tokens, or set `GEMINI_TELEMETRY_TRACES_ENABLED=true`."
        }
        Origin(Mapped, _) => {
            "Name `input_tokens` and `output_tokens` under `[attributes]` in tracemend.toml."
        }
        Origin(_, LangChain) | Origin(Langfuse, _) => {
            "In LangChain, pass `stream_usage=True` to the chat model, as in `ChatOpenAI(stream_usage=True)`."
        }
        Origin(_, LlamaIndex) => {
            "Pass `additional_kwargs={\"stream_options\": {\"include_usage\": True}}` to the model, or \
             `streaming=False` to the agent."
        }
        Origin(_, OpenAiAgents) => "Give the agent `ModelSettings(include_usage=True)`.",
        Origin(_, Framework::Haystack) => {
            "Pass `generation_kwargs={\"stream_options\": {\"include_usage\": True}}` to the generator."
        }
        Origin(_, Framework::Vercel) => "Pass `includeUsage: true` to `createOpenAICompatible`.",
        _ => {
            "When streaming, pass `stream_options={\"include_usage\": True}`. On model spans of your own, set \
             `gen_ai.usage.input_tokens` and `gen_ai.usage.output_tokens`."
        }
    }
}

pub fn tool_spans(origin: Origin) -> &'static str {
    match origin {
        Origin(Mapped, _) => {
            "Name `tool`, and `kinds.tool` if you use kinds, under `[attributes]` in tracemend.toml."
        }
        _ => {
            "Instrument the agent's framework, not only its model client; or put each tool call in a span with \
             `gen_ai.operation.name=execute_tool` and `gen_ai.tool.name`."
        }
    }
}

pub fn model_spans(origin: Origin) -> &'static str {
    match origin {
        Origin(Mapped, _) => {
            "Name `model`, and `kinds.model` if you use kinds, under `[attributes]` in tracemend.toml."
        }
        Origin(OpenInference, _) => {
            "Instrument the model's client too, as with `OpenAIInstrumentor().instrument()` from \
             openinference-instrumentation-openai."
        }
        _ => {
            "Instrument the model's client, as with opentelemetry-instrumentation-openai-v2; or put each call in \
             a span with `gen_ai.operation.name=chat`."
        }
    }
}

pub fn flush(origin: Origin) -> &'static str {
    match origin {
        Origin(Convention::CodingAgent, _) => {
            "The prompt's own record is missing. Start `serve` before the agent, and end the agent with its own command \
             rather than killing it."
        }
        Origin(Langfuse, _) => "Call `get_client().flush()` before the process ends, also after an error.",
        Origin(_, Framework::Vercel) => {
            "Call `await sdk.shutdown()` before the process ends, and read every stream to its end."
        }
        Origin(_, Framework::Smolagents) => {
            "smolagents can leave its root open when a run raises. Put `agent.run(…)` in a span of your own, \
             and call `provider.force_flush()` before the process ends."
        }
        _ => {
            "The root leaves last: call `provider.force_flush()` before the process ends, also on SIGTERM. If \
             another service starts the trace, put the agent's work in a span with \
             `gen_ai.operation.name=invoke_agent`."
        }
    }
}

pub fn one_instrumentation(second: Origin) -> &'static str {
    match second {
        Origin(_, Client) => {
            "Keep the framework's instrumentation and remove the model client's, such as the line \
             `OpenAIInstrumentor().instrument()`. Under `opentelemetry-instrument`, set \
             `OTEL_PYTHON_DISABLED_INSTRUMENTATIONS=openai`."
        }
        _ => {
            "Keep the instrumentation that also traces tools, and remove the other's `instrument()` call or callback."
        }
    }
}
