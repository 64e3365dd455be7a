//! `tracemend report`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{Local, Utc};
use clap::ValueEnum;
use serde_json::Value;
use url::Url;

use super::exit::Exit;
use super::options::{FilterOptions, Locations};
use super::output;
use crate::alert::{post, refusal};
use crate::config::webhook_url;
use crate::render::escape::escape_controls_in_json;
use crate::render::layout::LinkTarget;
use crate::render::page::{Address, report_link};
use crate::render::{document, report};
use crate::service::{MIN_RUNS, Period, ReportQuestion};

const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(15);

/// Report on a week: what went wrong and for whom, what was released, and what was fixed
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
    /// Let the posted summary quote one user's request for each problem
    #[arg(long)]
    quote_requests: bool,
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
        Some(text) => Some(webhook_url(text, "--webhook")?),
    };
    let filter = args.selection.filter()?;
    let period = match args.week {
        Some(week) => week,
        None => Period::between(filter.since, filter.until, Utc::now())?,
    };
    let service = args.locations.service()?;
    let report =
        service.report(&ReportQuestion { filter: filter.clone(), period, min_runs: args.min_runs })?;
    let page_url = service.config().page_url.as_ref();
    let selection = Address::of("/")
        .with_optional("where", filter.query.as_ref())
        .with_optional("agent", filter.agent.as_ref())
        .with_optional("harness_version", filter.harness_version.as_ref());
    let address =
        page_url.map(|page| |target: &LinkTarget| page.link(&report_link(&selection, &report, target)));
    let links = address.as_ref().map(|address| address as &dyn Fn(&LinkTarget) -> String);
    let out = args.out.filter(|path| path != "-");
    let text = match args.format.or(out.as_deref().map(format_of)).unwrap_or(ReportFormat::Text) {
        ReportFormat::Html => report::page(&report, links),
        ReportFormat::Md => report::markdown(&report, links),
        ReportFormat::Json if out.is_none() => {
            escape_controls_in_json(&serde_json::to_string_pretty(&document(&report))?) + "\n"
        }
        ReportFormat::Json => serde_json::to_string_pretty(&document(&report))? + "\n",
        ReportFormat::Text if out.is_some() => {
            anstream::adapter::strip_str(&report::text(&report, links)).to_string()
        }
        ReportFormat::Text => report::text(&report, links),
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
        post_summary(&url, &report::slack(&report, links, args.quote_requests))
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

fn post_summary(url: &Url, message: &Value) -> Result<()> {
    let reply = post(WEBHOOK_TIMEOUT, |client| client.post(url.clone()).json(message))?;
    ensure!(
        reply.status.is_success(),
        "it answered {}; {}",
        refusal(&reply),
        reply.advice("check the webhook's URL")
    );
    Ok(())
}
