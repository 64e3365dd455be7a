//! The environment that points an agent's exporter at the runner's collector.

use std::env;
use std::process::Command;

/// The SDKs' default of 128 strips the token counts from long runs, which would then look cheap.
const ATTRIBUTE_LIMIT: &str = "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT";
const MIN_ATTRIBUTE_LIMIT: u64 = 10_000;

/// Makes an agent's exporter send everything to `endpoint`, whatever it inherited. `attributes` go on its resource.
pub fn redirect(command: &mut Command, endpoint: &str, attributes: &[(&str, &str)]) {
    for (name, _) in env::vars_os() {
        if diverts_traces(&name.to_string_lossy()) {
            command.env_remove(name);
        }
    }
    command.env("OTEL_RESOURCE_ATTRIBUTES", resource_attributes(attributes));
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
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

/// The inherited `OTEL_RESOURCE_ATTRIBUTES`, with the runner's `harness.*` in place of any that it has.
fn resource_attributes(attributes: &[(&str, &str)]) -> String {
    let inherited = env::var("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let mut pairs: Vec<String> = inherited
        .split(',')
        .filter(|pair| pair.contains('=') && !pair.trim().starts_with("harness."))
        .map(str::to_owned)
        .collect();
    pairs.extend(attributes.iter().map(|(key, value)| format!("{key}={}", percent_encoded(value))));
    pairs.join(",")
}

fn percent_encoded(value: &str) -> String {
    let as_in_a_form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    as_in_a_form.replace('+', "%20")
}

/// Whether this environment variable could send spans elsewhere, drop them, or join them to another trace. The
/// protocol may stay, since the collector speaks them all.
fn diverts_traces(name: &str) -> bool {
    let configures_exporter = name.starts_with("OTEL_EXPORTER_") && !name.ends_with("_PROTOCOL");
    let chooses_exporter = name.starts_with("OTEL_") && name.ends_with("_EXPORTER");
    configures_exporter
        || chooses_exporter
        || name.starts_with("OTEL_TRACES_SAMPLER")
        || ["OTEL_SDK_DISABLED", "OTEL_CONFIG_FILE", "TRACEPARENT", "TRACESTATE"].contains(&name)
}
