//! `tracemend metrics`

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceResponse;
use prost::Message;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::alert::post;
use crate::render::number::count;
use crate::render::{otlp_metrics, prometheus};
use crate::service::wording::clip;

const PUSH_TIMEOUT: Duration = Duration::from_secs(10);

/// Print figures by agent and version for Prometheus, or push them over OTLP
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend metrics > tracemend.prom\n  \
    tracemend metrics --otlp http://otel-collector:4318")]
pub struct Args {
    /// Push to this OTLP/HTTP endpoint; /v1/metrics is added unless the URL ends with it
    #[arg(long, value_name = "URL", value_parser = endpoint)]
    otlp: Option<Url>,
    /// A header for the push, such as "Authorization=Bearer KEY"; may be repeated
    #[arg(long, env = "TRACEMEND_OTLP_HEADER", hide_env_values = true, value_name = "NAME=VALUE")]
    header: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let service = args.locations.service()?;
    let filter = args.selection.filter()?;
    let list = service.metrics(&filter)?;
    if list.oldest_run_ns.is_none() {
        tracing::warn!("{}", service.explain_no_runs(&filter)?);
    }
    output::warn_of(&list.notes);
    let families = &list.metrics;
    if let Some(url) = &args.otlp {
        let start_ns = list.oldest_run_ns.unwrap_or_default();
        let now_ns = std::time::UNIX_EPOCH.elapsed()?.as_nanos() as u64;
        // The whole URL may hold a password.
        let origin = url.origin().ascii_serialization();
        push(url, &args.header, otlp_metrics::request(families, start_ns, now_ns).encode_to_vec())
            .with_context(|| format!("cannot push the metrics to {origin}"))?;
        let series: usize = families.iter().map(|family| family.series.len()).sum();
        tracing::info!("Pushed {} series to {origin}.", count(series));
    }
    match args.format {
        Format::Json => output::print_json(&list)?,
        Format::Text if args.otlp.is_some() => {}
        Format::Text => output::print_verbatim(&prometheus::text(families))?,
    }
    Ok(Exit::Success)
}

fn endpoint(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.context("give an http or https URL, such as http://localhost:4318")?;
    let base = url.path().trim_end_matches('/').trim_end_matches("/v1/metrics").to_owned();
    url.set_path(&format!("{base}/v1/metrics"));
    Ok(url)
}

fn push(url: &Url, headers: &[String], body: Vec<u8>) -> Result<()> {
    let headers: Option<HeaderMap> = headers.iter().map(|text| header(text)).collect();
    let headers = headers.context("a header must read NAME=VALUE, on one line")?;
    let reply = post(PUSH_TIMEOUT, |client| {
        client
            .post(url.clone())
            .header(CONTENT_TYPE, "application/x-protobuf")
            .headers(headers.clone())
            .body(body.clone())
    });
    let reply = reply
        .context("no answer; check that it listens for OTLP over HTTP (usually on port 4318, not 4317)")?;
    if !reply.status.is_success() {
        let advice = reply.advice("check the URL and --header");
        let words = String::from_utf8_lossy(&reply.body);
        bail!("it answered {}; {advice}. {}", reply.status, clip(words.trim(), 200));
    }
    let refusal = ExportMetricsServiceResponse::decode(&reply.body[..])
        .unwrap_or_default()
        .partial_success
        .unwrap_or_default();
    ensure!(
        refusal.rejected_data_points == 0,
        "it refused {} points: {}",
        refusal.rejected_data_points,
        refusal.error_message
    );
    Ok(())
}

fn header(text: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(['=', ':'])?;
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}
