//! What a store without runs shows.

use maud::html;

use super::view::View;
use super::widgets::{command, short};
use crate::render::number::count;
use crate::service::Arrivals;

/// `origin` is this server's address, and `store` the folder or URL that it shows.
pub fn welcome(origin: &str, store: &str, arrivals: &Arrivals) -> View {
    let body = html! {
        @if arrivals.records == 0 {
            h1 { "Connect an agent" }
            p.dim { "Nothing has arrived yet. Any agent that sends OpenTelemetry traces will do." }
        } @else {
            h1 { "Traces have come, but no agent's" }
            div.warning {
                p {
                    "Spans and log records so far: " (count(arrivals.records)) "."
                    @for (label, names) in [(" From", &arrivals.services), (" Named", &arrivals.span_names)] {
                        @if !names.is_empty() { (label) ":" @for name in names { " " code { (short(name)) } } "." }
                    }
                }
                p {
                    "So the connection works. But none of them is an agent's, a model's or a tool's, and so they make no run. "
                    "Turn on the instrumentation of your agent's framework or model client, or set "
                    code { "gen_ai.operation.name" } " on spans of your own."
                }
            }
        }
        div.card {
            h2 { "1. Send its traces here" }
            pre tabindex="0" {
                "export OTEL_EXPORTER_OTLP_ENDPOINT=" (origin) "\n"
                "export OTEL_RESOURCE_ATTRIBUTES=harness.version=v1\n"
                "export OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000"
            }
            p {
                "This address takes both gRPC and HTTP. Change " code { "harness.version" }
                " with each edit, so that versions can be compared."
            }
            p.dim {
                "If the server has a sending token, also set "
                code { "OTEL_EXPORTER_OTLP_HEADERS=\"authorization=Bearer%20$TRACEMEND_TOKEN\"" } "."
            }
        }
        div.card {
            h2 { "2. Run it" }
            p { "Its runs show here" noscript { " when you reload" } ". A fault that comes in two runs becomes a finding." }
        }
        div.card {
            h2 { "No agent at hand?" }
            p { "This reads a file into the store that you see here: OTLP, or an export of Jaeger, Langfuse and others." }
            (command("import", &["traces.json"], &[("store", store)]))
            p { "This runs the whole loop on a built-in agent, and ends with the command for a page of its own." }
            (command("demo", &[], &[]))
        }
    };
    View::new("Connect an agent", body).live()
}
