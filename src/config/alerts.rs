//! `[[alert]]`: what `serve` watches for, and where it says so.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::query::{Query, parse_query};

/// Alerts look no further back.
pub const LONGEST_WINDOW: Duration = Duration::from_secs(28 * 86_400);
const DEFAULT_MIN_RUNS: u64 = 10;

/// All the alerts of the settings. No two have one name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<AlertAsWritten>")]
pub struct Alerts(pub Vec<Alert>);

#[derive(Debug, Clone)]
pub struct Alert {
    pub name: String,
    pub trigger: Trigger,
    /// Only this agent's runs are watched.
    pub agent: Option<String>,
    pub webhook: Webhook,
    pub format: AlertFormat,
    pub quote_requests: bool,
}

#[derive(Debug, Clone)]
pub enum Trigger {
    NewFinding,
    Regression,
    WorseVersion,
    /// Without a window, an agent's own pauses tell how long is too long.
    Silence {
        window: Option<Duration>,
    },
    Where(ShareLimit),
}

/// At most this share of a window's runs should match the query.
#[derive(Debug, Clone)]
pub struct ShareLimit {
    pub query: Query,
    pub above: f64,
    pub window: Duration,
    /// A window with fewer runs is taken to have this many, so that one run of one is not 100%.
    pub min_runs: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertFormat {
    #[default]
    Slack,
    Json,
}

/// A webhook's URL is its password, so nothing prints it.
#[derive(Clone)]
pub enum Webhook {
    Url(Url),
    /// The name of an environment variable. Only the commands that send need it set.
    Variable(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AlertAsWritten {
    name: String,
    webhook: Option<String>,
    webhook_env: Option<String>,
    #[serde(default)]
    format: AlertFormat,
    on: Option<On>,
    #[serde(rename = "where")]
    query: Option<String>,
    above: Option<f64>,
    window: Option<String>,
    min_runs: Option<u64>,
    agent: Option<String>,
    #[serde(default)]
    quote_requests: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum On {
    NewFinding,
    Regression,
    WorseVersion,
    Silence,
}

impl TryFrom<Vec<AlertAsWritten>> for Alerts {
    type Error = String;

    fn try_from(all_written: Vec<AlertAsWritten>) -> Result<Self, String> {
        let mut alerts = Vec::<Alert>::new();
        for written in all_written {
            let alert =
                written.checked().map_err(|error| format!("the alert {:?}: {error:#}", written.name))?;
            if alerts.iter().any(|other| other.name == alert.name) {
                return Err(format!("two alerts are called {:?}; give each its own `name`", alert.name));
            }
            alerts.push(alert);
        }
        Ok(Self(alerts))
    }
}

impl AlertAsWritten {
    fn checked(&self) -> Result<Alert> {
        ensure!(!self.name.trim().is_empty(), "it needs a `name`, for whoever reads its messages");
        ensure!(self.agent.as_deref() != Some(""), "`agent` is empty; leave it out to watch every agent");
        Ok(Alert {
            name: self.name.trim().to_owned(),
            trigger: self.trigger()?,
            agent: self.agent.clone(),
            webhook: self.webhook()?,
            format: self.format,
            quote_requests: self.quote_requests,
        })
    }

    fn trigger(&self) -> Result<Trigger> {
        let window = self.window.as_deref().map(window).transpose()?;
        let on = match (self.on, &self.query) {
            (Some(on), None) => on,
            (None, Some(query)) => return self.share_limit(query, window).map(Trigger::Where),
            (Some(_), Some(_)) => bail!("it has both `on` and `where`; make two alerts of it"),
            (None, None) => bail!(
                "it needs `on` (\"new-finding\", \"regression\", \"worse-version\" or \"silence\"), \
                 or `where` with `above` and `window`"
            ),
        };
        ensure!(
            self.above.is_none() && self.min_runs.is_none(),
            "`above` and `min_runs` go only with `where`"
        );
        Ok(match on {
            On::Silence => Trigger::Silence { window },
            _ if window.is_some() => bail!("`window` goes only with `where`, or with on = \"silence\""),
            On::NewFinding => Trigger::NewFinding,
            On::Regression => Trigger::Regression,
            On::WorseVersion => Trigger::WorseVersion,
        })
    }

    fn share_limit(&self, query: &str, window: Option<Duration>) -> Result<ShareLimit> {
        let query =
            parse_query(query)?.context("`where` is empty; give a query such as \"score.thumbs:<1\"")?;
        let above =
            self.above.context("`where` needs `above`, the share of runs that may match, such as 0.3")?;
        ensure!((0.0..1.0).contains(&above), "`above` is a share from 0 to below 1; 30% is 0.3");
        let window = window.context("`where` needs a `window`, such as \"1h\"")?;
        Ok(ShareLimit { query, above, window, min_runs: self.min_runs.unwrap_or(DEFAULT_MIN_RUNS) })
    }

    fn webhook(&self) -> Result<Webhook> {
        match (&self.webhook, &self.webhook_env) {
            (Some(url), None) => webhook_url(url, "`webhook`").map(Webhook::Url),
            (None, Some(name)) => {
                let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                ensure!(
                    is_name,
                    "`webhook_env` names an environment variable, such as \"SLACK_URL\"; a URL goes in `webhook`"
                );
                Ok(Webhook::Variable(name.clone()))
            }
            (Some(_), Some(_)) => bail!("it has both `webhook` and `webhook_env`; keep one"),
            (None, None) => {
                bail!("it needs `webhook_env`, the environment variable that holds its URL, or `webhook`")
            }
        }
    }
}

fn window(text: &str) -> Result<Duration> {
    let window = humantime::parse_duration(text).ok();
    let window = window.filter(|window| (Duration::from_secs(1)..=LONGEST_WINDOW).contains(window));
    window.with_context(|| {
        format!("`window` is a time of up to 28 days with its unit, such as \"1h\", not {text:?}")
    })
}

/// `source` is where the text came from. No message repeats the text.
pub fn webhook_url(text: &str, source: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.with_context(|| format!("{source} needs a whole URL that starts with https:// or http://"))
}

impl Alert {
    pub fn url(&self) -> Result<Url> {
        let name = match &self.webhook {
            Webhook::Url(url) => return Ok(url.clone()),
            Webhook::Variable(name) => name,
        };
        let text = std::env::var(name).ok().filter(|text| !text.trim().is_empty());
        let text = text.with_context(|| {
            format!("the environment variable {name} is not set; set it to the webhook's URL")
        })?;
        webhook_url(&text, &format!("the environment variable {name}"))
    }
}

/// As in the settings: `regression`, or `score.thumbs:<1 above 0.3 in 1h`.
impl fmt::Display for Trigger {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NewFinding => write!(out, "new-finding"),
            Self::Regression => write!(out, "regression"),
            Self::WorseVersion => write!(out, "worse-version"),
            Self::Silence { window: None } => write!(out, "silence"),
            Self::Silence { window: Some(window) } => {
                write!(out, "silence for {}", humantime::format_duration(*window))
            }
            Self::Where(ShareLimit { query, above, window, .. }) => {
                write!(out, "{query} above {above} in {}", humantime::format_duration(*window))
            }
        }
    }
}

impl fmt::Debug for Webhook {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Webhook")
    }
}
