//! `tracemend metrics`

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceResponse;
use prost::Message;
use reqwest::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use serde_json::json;
use url::Url;

use super::options::{Format, Place, Selection};
use super::{Answer, output};
use crate::analysis::day::{Figures, tally};
use crate::analysis::metrics;
use crate::query::Query;
use crate::render::terminal::{clip, count};
use crate::render::{otlp_metrics, prometheus};

const PUSH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 64 << 10;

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
    selection: Selection,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<Answer> {
    let figures = selected(&args.selection, &args.place.query()?)?;
    let families = metrics::families(&figures);
    if let Some(url) = &args.otlp {
        let start_ns = figures.iter().map(|it| it.first_start_ns).min().unwrap_or_default();
        let now_ns = std::time::UNIX_EPOCH.elapsed()?.as_nanos() as u64;
        // The whole URL may hold a password.
        let origin = url.origin().ascii_serialization();
        push(url, &args.header, otlp_metrics::request(&families, start_ns, now_ns).encode_to_vec())
            .with_context(|| format!("cannot push the metrics to {origin}"))?;
        let series: usize = families.iter().map(|family| family.series.len()).sum();
        tracing::info!("Pushed {} series to {origin}.", count(series));
    }
    match args.format {
        Format::Json => output::print_json(json!({ "metrics": families }))?,
        Format::Text if args.otlp.is_some() => {}
        Format::Text => output::print_verbatim(&prometheus::text(&families))?,
    }
    Ok(Answer::Fine)
}

/// The daily summaries are cheap and outlive pruning, but cannot be cut at a time of day.
fn selected(selection: &Selection, query: &Query) -> Result<Vec<Figures>> {
    let filter = selection.filter()?;
    if filter.since.is_none() && filter.until.is_none() {
        let mut figures: Vec<Figures> = query.days()?.into_iter().flat_map(|day| day.versions).collect();
        figures.retain(|it| {
            filter.agent.as_ref().is_none_or(|agent| it.agent == agent)
                && filter.harness_version.as_ref().is_none_or(|version| it.harness_version == version)
        });
        if !figures.is_empty() {
            return Ok(figures);
        }
    }
    Ok(tally(&selection.runs(query)?, &query.detectors))
}

fn endpoint(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.context("give an http or https URL, such as http://localhost:4318")?;
    let base = url.path().trim_end_matches('/').trim_end_matches("/v1/metrics").to_owned();
    url.set_path(&format!("{base}/v1/metrics"));
    Ok(url)
}

fn push(url: &Url, headers: &[String], body: Vec<u8>) -> Result<()> {
    // A redirect would turn the POST into a GET, whose 200 stores nothing.
    let client = reqwest::blocking::Client::builder()
        .timeout(PUSH_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    let mut request =
        client.build()?.post(url.clone()).header(CONTENT_TYPE, "application/x-protobuf").body(body);
    for text in headers {
        let (name, value) = header(text).context("a header must read NAME=VALUE, on one line")?;
        request = request.header(name, value);
    }
    let response = request
        .send()
        .map_err(reqwest::Error::without_url)
        .context("no answer; check that it listens for OTLP over HTTP (usually on port 4318, not 4317)")?;
    let (status, mut answer) = (response.status(), Vec::new());
    response.take(MAX_ANSWER_BYTES).read_to_end(&mut answer)?;
    if !status.is_success() {
        bail!(
            "it answered {status}; check the URL and --header. {}",
            clip(String::from_utf8_lossy(&answer).trim(), 200)
        );
    }
    let refusal = ExportMetricsServiceResponse::decode(&answer[..])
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
