//! `tracemend report`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{Local, Utc};
use clap::ValueEnum;
use url::Url;

use super::exit::Exit;
use super::options::{FilterOptions, Locations};
use super::output;
use super::post::post;
use crate::render::escape::escape_controls_in_json;
use crate::render::{document, report};
use crate::service::{MIN_RUNS, Period, Report, ReportQuestion};

const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(15);

/// Report on a week: what is new, what came back, what was fixed and what to do next
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend report --out report.html\n  \
    tracemend report --week 2026-W52 --format md")]
pub struct Args {
    /// An ISO week such as 2026-W52, or `last` [default: the last 7 days]
    #[arg(long, value_parser = week, conflicts_with_all = ["since", "until"])]
    week: Option<Period>,
    /// [default: by the extension of --out, else html; text without --out]
    #[arg(long, value_enum)]
    format: Option<ReportFormat>,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also post a summary here, in Slack's format
    #[arg(long, env = "TRACEMEND_WEBHOOK", hide_env_values = true, value_name = "URL")]
    webhook: Option<String>,
    /// List only findings that have been seen in this many runs or more, at any time
    #[arg(long, value_name = "N", default_value_t = MIN_RUNS)]
    min_runs: u64,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReportFormat {
    Html,
    #[value(alias = "markdown")]
    Md,
    Json,
    #[value(alias = "txt", alias = "table")]
    Text,
}

fn week(text: &str) -> Result<Period> {
    Period::week(text, Local::now())
}

pub fn run(args: Args) -> Result<Exit> {
    let webhook = match args.webhook.as_deref() {
        None | Some("") => None,
        Some(text) => Some(webhook_url(text)?),
    };
    let filter = args.selection.filter()?;
    let period = match args.week {
        Some(week) => week,
        None => Period::between(filter.since, filter.until, Utc::now())?,
    };
    let report =
        args.locations.service()?.report(&ReportQuestion { filter, period, min_runs: args.min_runs })?;
    let out = args.out.filter(|path| path != "-");
    let text = match args.format.or(out.as_deref().map(format_of)).unwrap_or(ReportFormat::Text) {
        ReportFormat::Html => report::page(&report),
        ReportFormat::Md => report::markdown(&report),
        ReportFormat::Json if out.is_none() => {
            escape_controls_in_json(&serde_json::to_string_pretty(&document(&report))?) + "\n"
        }
        ReportFormat::Json => serde_json::to_string_pretty(&document(&report))? + "\n",
        ReportFormat::Text if out.is_some() => {
            anstream::adapter::strip_str(&report::text(&report)).to_string()
        }
        ReportFormat::Text => report::text(&report),
    };
    match out {
        None => output::print(&text)?,
        Some(path) => {
            write(&path, &text).with_context(|| format!("cannot write the report to {}", path.display()))?;
            tracing::info!("Wrote {}. {}", path.display(), report::summary(&report));
        }
    }
    if let Some(url) = webhook {
        let host = url.host_str().unwrap_or_default().to_string();
        post_summary(&url, &report)
            .with_context(|| format!("the report is made, but its summary did not reach {host}"))?;
        tracing::info!("Posted the summary to {host}.");
    }
    Ok(Exit::Success)
}

fn format_of(path: &Path) -> ReportFormat {
    let named = path
        .extension()
        .and_then(|extension| ReportFormat::from_str(&extension.to_string_lossy(), true).ok());
    named.unwrap_or(ReportFormat::Html)
}

fn write(path: &Path, text: &str) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::write(path, text)
}

/// A webhook's URL is its password, so no message repeats it.
fn webhook_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.context("--webhook needs a whole URL that starts with https:// or http://")
}

fn post_summary(url: &Url, report: &Report) -> Result<()> {
    let reply = post(WEBHOOK_TIMEOUT, |client| client.post(url.clone()).json(&report::slack(report)))?;
    // Slack's reasons are such as `no_service`. Other servers repeat the path, which is the secret.
    let is_reason = reply.body.len() < 60 && reply.body.iter().all(|c| c.is_ascii_lowercase() || *c == b'_');
    let reason = if is_reason { String::from_utf8_lossy(&reply.body) } else { "".into() };
    ensure!(
        reply.status.is_success(),
        "it answered {}; {}",
        format!("{} {reason}", reply.status).trim(),
        reply.advice("check the webhook's URL")
    );
    Ok(())
}
