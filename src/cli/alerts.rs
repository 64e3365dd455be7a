//! `tracemend alerts`

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::exit::Exit;
use super::options::{Format, Locations};
use super::output;
use crate::alert::send;
use crate::config::{Alert, Config, FILE_NAME};
use crate::render::escape::escape_controls;
use crate::render::{alert, layout};
use crate::service::{Attempt, Service};

/// List the alerts that `serve` sends and what became of their messages, or try their webhooks
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend alerts\n  tracemend alerts --test\n\n\
    An alert, in tracemend.toml:\n  [[alert]]\n  name = \"new problems\"\n  webhook_env = \"SLACK_URL\"\n  \
    on = \"new-finding\"   # or \"regression\", \"worse-version\", \"silence\"")]
pub struct Args {
    /// Post a test message to each alert's webhook; exit 1 if one does not arrive
    #[arg(long)]
    test: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    locations: Locations,
}

#[derive(Serialize)]
struct TestResult<'a> {
    name: &'a str,
    delivered: bool,
    failure: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let config = args.locations.config()?;
    if args.test {
        return test(&config, args.format);
    }
    if config.alerts.0.is_empty() {
        tracing::warn!("{}", no_alerts(&config));
    }
    let list = Service::open(&args.locations.store, config)?.alerts()?;
    match args.format {
        Format::Json => output::print_json(list)?,
        Format::Text => output::print(&layout::text(&alert::list(&list)))?,
    }
    Ok(Exit::Success)
}

fn no_alerts(config: &Config) -> String {
    let file = config.path.as_deref().unwrap_or(FILE_NAME.as_ref()).display();
    format!("there is no alert; add an [[alert]] to {file}, as `tracemend alerts --help` shows")
}

fn test(config: &Config, format: Format) -> Result<Exit> {
    ensure!(!config.alerts.0.is_empty(), no_alerts(config));
    let results: Vec<TestResult> = config.alerts.0.iter().map(|alert| test_one(alert, config)).collect();
    match format {
        Format::Json => output::print_json(json!({ "alerts": results }))?,
        Format::Text => {
            for TestResult { name, failure, .. } in &results {
                let outcome =
                    failure.as_ref().map_or("delivered".into(), |reason| format!("not delivered: {reason}"));
                output::print(&format!("{}\n", escape_controls(&format!("{name}: {outcome}"))))?;
            }
        }
    }
    Ok(if results.iter().all(|result| result.delivered) { Exit::Success } else { Exit::CheckFailed })
}

fn test_one<'a>(alert: &'a Alert, config: &Config) -> TestResult<'a> {
    let failure = match send(alert, &alert::test_message(alert, config.page_url.as_ref())) {
        Attempt::Failed { reason, .. } => Some(reason),
        Attempt::Sent | Attempt::Withdrawn => None,
    };
    TestResult { name: &alert.name, delivered: failure.is_none(), failure }
}
