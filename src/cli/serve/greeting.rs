//! What `serve` prints at its start.

use std::net::SocketAddr;

use super::args::Args;
use crate::config::{Config, Content, FILE_NAME};
use crate::render::escape::escape_controls;
use crate::render::number::counted;
use crate::render::terminal::BOLD;
use crate::server::Access;

const DAY_SECONDS: u64 = 86_400;

pub fn greeting(args: &Args, grpc: SocketAddr, http: SocketAddr, access: &Access, config: &Config) -> String {
    let scheme = if args.access.tls_cert.is_some() { "https" } else { "http" };
    let url = match access.hosts.first() {
        Some(host) => format!("{scheme}://{host}:{}", http.port()),
        None if http.ip().is_unspecified() => format!("{scheme}://localhost:{}", http.port()),
        None => format!("{scheme}://{http}"),
    };
    let page =
        if access.allows_reading() { format!("{url}/") } else { "off; set TRACEMEND_READ_TOKEN".into() };
    let what =
        if config.privacy.content == Content::None { "no content" } else { "content with secrets masked" };
    let until = match args.retain {
        None => "until pruned".into(),
        Some(age) if age.as_secs() >= DAY_SECONDS => {
            format!("for {}", counted(age.as_secs() / DAY_SECONDS, "day"))
        }
        Some(age) => format!("for {}", humantime::format_duration(age)),
    };
    let token = match access.send_token {
        Some(_) => "  export OTEL_EXPORTER_OTLP_HEADERS=\"authorization=Bearer%20$TRACEMEND_TOKEN\"\n",
        None => "",
    };
    let settings = match &config.path {
        Some(path) => escape_controls(&path.to_string_lossy()).into_owned(),
        None => format!("the defaults, since there is no {FILE_NAME} in or above this folder or the store"),
    };
    let alerts = match config.alerts.0.len() {
        0 => String::new(),
        alerts => format!(", with {}", counted(alerts, "alert")),
    };
    format!(
        "{BOLD}Collecting into {}{BOLD:#} ({what}, kept {until})\n  \
           gRPC  {grpc}\n  HTTP  {http}\n  Page  {page}\n\
         Settings: {settings}{alerts}\n\n\
         Set these for your agent, whichever protocol it uses:\n  \
           export OTEL_EXPORTER_OTLP_ENDPOINT={url}\n{token}  \
           export OTEL_RESOURCE_ATTRIBUTES=harness.version=v1   # change it with each edit\n  \
           export OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000         # or long runs lose their token counts\n\n\
         Then run `tracemend findings`. Ctrl-C stops collecting.\n",
        escape_controls(&args.locations.store),
    )
}
