//! The environment that points an agent's exporters at the runner's collector, and nowhere else.

use std::env;
use std::process::Command;

use crate::improve::harness::assignments;

/// The SDKs' default of 128 strips the token counts from long runs, which would then look cheap.
const ATTRIBUTE_LIMIT: &str = "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT";
const MIN_ATTRIBUTE_LIMIT: u64 = 10_000;
const RESOURCE_ATTRIBUTES: &str = "OTEL_RESOURCE_ATTRIBUTES";

/// Each gets the collector's address. The vendors' SDKs ignore OpenTelemetry's variable, and most default to a cloud.
const ADDRESSES: [&str; 10] = [
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "LANGFUSE_BASE_URL",
    "LANGFUSE_BASEURL",
    "LANGFUSE_HOST",
    "LANGSMITH_ENDPOINT",
    "LANGCHAIN_ENDPOINT",
    "GEMINI_TELEMETRY_OTLP_ENDPOINT",
    "LOGFIRE_BASE_URL",
    "PHOENIX_COLLECTOR_ENDPOINT",
    "TRACELOOP_BASE_URL",
];
/// For gRPC, Phoenix puts this in place of the address's own port.
const PHOENIX_PORT: &str = "PHOENIX_GRPC_PORT";

const SETTINGS: [(&str, &str); 3] = [
    // A service never exits between tasks, and by default keeps its spans for five seconds. These are milliseconds.
    ("OTEL_BSP_SCHEDULE_DELAY", "50"),
    ("OTEL_BLRP_SCHEDULE_DELAY", "50"),
    // Logfire then sends to OpenTelemetry's address alone.
    ("LOGFIRE_SEND_TO_LOGFIRE", "false"),
];

/// These send traces elsewhere, drop or delay them, or join them to another trace.
const CLEARED: [&str; 14] = [
    "OTEL_SDK_DISABLED",
    "OTEL_CONFIG_FILE",
    "OTEL_EXPERIMENTAL_CONFIG_FILE",
    "TRACEPARENT",
    "TRACESTATE",
    "LANGFUSE_FLUSH_INTERVAL",
    "LANGFUSE_OTEL_TRACES_EXPORT_PATH",
    "LANGFUSE_SAMPLE_RATE",
    "LANGSMITH_RUNS_ENDPOINTS",
    "LANGCHAIN_RUNS_ENDPOINTS",
    "LANGSMITH_TRACING_SAMPLING_RATE",
    "LOGFIRE_TRACE_SAMPLE_RATE",
    "TRACELOOP_LOGGING_ENDPOINT",
    "TRACELOOP_METRICS_ENDPOINT",
];

/// Makes an agent's exporter send everything to `endpoint`, whatever it inherited. `attributes` go on its resource.
pub fn redirect(command: &mut Command, endpoint: &str, attributes: &[(&str, &str)]) {
    for (name, value) in env::vars_os() {
        // Claude Code has no exporter by default, so a choice of the one that the runner needs has to stay.
        let chooses_otlp =
            (name == "OTEL_TRACES_EXPORTER" || name == "OTEL_LOGS_EXPORTER") && value == "otlp";
        if is_the_runners(&name.to_string_lossy()) && !chooses_otlp {
            command.env_remove(name);
        }
    }
    command.envs(ADDRESSES.map(|name| (name, endpoint))).envs(SETTINGS);
    if let Some((_, port)) = endpoint.rsplit_once(':') {
        command.env(PHOENIX_PORT, port);
    }
    command.env(RESOURCE_ATTRIBUTES, resource_attributes(attributes));
    let limit = env::var(ATTRIBUTE_LIMIT).ok().and_then(|limit| limit.trim().parse().ok());
    command.env(ATTRIBUTE_LIMIT, limit.unwrap_or(0).max(MIN_ATTRIBUTE_LIMIT).to_string());

    // A proxy could not reach the collector.
    let unproxied = env::var("no_proxy").or_else(|_| env::var("NO_PROXY")).unwrap_or_default();
    if unproxied != "*" {
        let hosts = format!("{unproxied},127.0.0.1");
        let hosts = hosts.trim_start_matches(',');
        command.env("no_proxy", hosts).env("NO_PROXY", hosts);
    }
}

/// The text of a `.env` file without the variables that [`redirect`] sets or clears, so that loading it cannot undo
/// that. `None` when it has none of them.
pub fn without_exporter_settings(env_file: &str) -> Option<String> {
    let mut kept = String::new();
    let mut position = 0;
    // Some loaders take no notice of case.
    for assignment in assignments(env_file).filter(|it| is_the_runners(&it.name.to_uppercase())) {
        kept += &env_file[position..assignment.bytes.start];
        position = assignment.bytes.end;
    }
    (position > 0).then(|| kept + &env_file[position..])
}

/// The inherited `OTEL_RESOURCE_ATTRIBUTES`, with the runner's `harness.*` in place of any that it has.
fn resource_attributes(attributes: &[(&str, &str)]) -> String {
    let inherited = env::var(RESOURCE_ATTRIBUTES).unwrap_or_default();
    let mut pairs: Vec<String> = inherited
        .split(',')
        .filter(|pair| pair.contains('=') && !pair.trim().starts_with("harness."))
        .map(str::to_owned)
        .collect();
    pairs.extend(attributes.iter().map(|(key, value)| format!("{key}={}", percent_encoded(value))));
    pairs.join(",")
}

pub fn percent_encoded(value: &str) -> String {
    let as_in_a_form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    as_in_a_form.replace('+', "%20")
}

/// Whether the runner decides this variable. The protocol may stay, since the collector speaks them all.
fn is_the_runners(name: &str) -> bool {
    let configures_exporter = name.starts_with("OTEL_EXPORTER_") && !name.ends_with("_PROTOCOL");
    let chooses_exporter = name.starts_with("OTEL_") && name.ends_with("_EXPORTER");
    configures_exporter
        || chooses_exporter
        || name.starts_with("OTEL_TRACES_SAMPLER")
        || [RESOURCE_ATTRIBUTES, ATTRIBUTE_LIMIT, PHOENIX_PORT].contains(&name)
        || ADDRESSES.contains(&name)
        || CLEARED.contains(&name)
        || SETTINGS.iter().any(|(setting, _)| *setting == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_env_file_loses_its_exporter_settings_in_every_spelling_and_nothing_else() {
        let file = "KEY=\"a\nLANGFUSE_HOST=part of the key\"\nexport OTEL_EXPORTER_OTLP_TRACES_ENDPOINT = 'x' # mine\n\
                    langfuse_host=y\r\n  OTEL_EXPORTER_OTLP_HEADERS=\"a=b,\nc=d\"\nOTEL_EXPORTER_OTLP_PROTOCOL=grpc";
        let kept = "KEY=\"a\nLANGFUSE_HOST=part of the key\"\n # mine\n\n\nOTEL_EXPORTER_OTLP_PROTOCOL=grpc";
        assert_eq!(without_exporter_settings(file).as_deref(), Some(kept));
        assert_eq!(without_exporter_settings(kept), None);
    }
}
