//! Compiles `proto/` with protox, so that building needs no `protoc`.

/// The query service's requests are also the JSON API's parameters and the MCP tools' arguments.
const REQUESTS: [&str; 9] = [
    "ListFindings",
    "GetFinding",
    "ListRuns",
    "GetRun",
    "ListVersions",
    "GetStats",
    "Compare",
    "GetReport",
    "Diagnose",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let schemas = protox::compile(["store.proto", "query.proto"], ["proto"])?;
    let mut builder = tonic_prost_build::configure().bytes(".tracemend.store");
    for request in REQUESTS {
        builder = builder.message_attribute(
            format!(".tracemend.query.v1.{request}Request"),
            "#[derive(serde::Deserialize, rmcp::schemars::JsonSchema)] \
             #[schemars(crate = \"rmcp::schemars\")] #[serde(deny_unknown_fields)]",
        );
    }
    builder.compile_fds(schemas)?;
    Ok(())
}
