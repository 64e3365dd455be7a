//! `tracemend.toml` as typed settings.

mod agent_service;
mod alerts;
mod attributes;
mod detectors;
mod harness;
mod judges;
mod llm;
mod margins;
mod mutes;
mod page_url;
mod prices;
mod privacy;
mod scores;
mod tools;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::agent_service::AgentService;
pub use self::alerts::{Alert, AlertFormat, Alerts, LONGEST_WINDOW, ShareLimit, Trigger, webhook_url};
pub use self::attributes::Attributes;
pub use self::detectors::{CallResult, Rule, RuleClass, Thresholds};
pub use self::harness::{Surface, Surfaces};
pub use self::judges::Judges;
pub use self::llm::Llm;
pub use self::margins::Margins;
pub use self::mutes::{Mute, Mutes};
pub use self::page_url::PageUrl;
pub use self::prices::{Price, Prices};
pub use self::privacy::{Content, Privacy};
pub use self::scores::{Better, DeclaredScores};
pub use self::tools::Tools;
use crate::text::Name;

pub const FILE_NAME: &str = "tracemend.toml";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The file that these settings came from, if any.
    #[serde(skip)]
    pub path: Option<PathBuf>,

    pub agent: Option<String>,
    pub run: Vec<String>,
    pub service: Option<AgentService>,
    pub editable: Vec<String>,
    pub link: Vec<PathBuf>,
    pub tasks: Option<PathBuf>,
    pub gate: Option<PathBuf>,
    pub timeout_seconds: Option<f64>,
    pub surfaces: Surfaces,

    pub attributes: Attributes,
    pub detectors: Thresholds,
    pub tools: Tools,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    #[serde(rename = "mute")]
    pub mutes: Mutes,
    pub scores: DeclaredScores,
    pub prices: Prices,
    /// That of `prices`.
    pub currency: Option<Name>,
    pub compare: Margins,
    pub privacy: Privacy,
    #[serde(rename = "alert")]
    pub alerts: Alerts,
    /// Where readers reach the page. Without it, reports and alerts have no links.
    pub page_url: Option<PageUrl>,
    pub llm: Option<Llm>,
    pub judges: Judges,
}

impl Config {
    /// Reads the file, or gives the defaults if there is none.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        Ok(Self { path: Some(path.to_owned()), ..read_toml(path)? })
    }

    /// The program and arguments that start the agent: `start` under `[service]`, or else `run`.
    pub fn agent_command(&self) -> &[String] {
        self.service.as_ref().map_or(&self.run, |service| &service.start)
    }

    pub fn check_runnable(&self) -> Result<()> {
        let Some(service) = &self.service else {
            ensure!(
                !self.run.is_empty(),
                "the settings have no `run`; add a line such as run = [\"python3\", \"agent.py\"], or a [service]"
            );
            return Ok(());
        };
        ensure!(self.run.is_empty(), "the settings have both `run` and [service]; keep one");
        service.validate().context("cannot use [service]")
    }

    /// `improve` finds an execution's traces by the `harness.run.id` that it sets, so no other key may outrank that.
    pub fn for_executions(mut self) -> Self {
        self.attributes.run_id = None;
        self
    }
}

/// The nearest `tracemend.toml` in or above the first of these folders that has one. A folder need not exist.
pub fn find(folders: &[&Path]) -> Result<Option<PathBuf>> {
    const STICKY_AND_WORLD_WRITABLE: u32 = 0o1002;
    for folder in folders {
        let folder = std::path::absolute(folder)?;
        // Resolved, so that the parents of `../store` are its own and not the current folder.
        let Some(start) = folder.ancestors().find_map(|folder| folder.canonicalize().ok()) else { continue };
        for folder in start.ancestors() {
            let path = folder.join(FILE_NAME);
            let Ok(file) = path.metadata() else { continue };
            // The settings name commands to run, and in a folder such as /tmp anyone can leave a file.
            let is_shared =
                folder.metadata()?.mode() & STICKY_AND_WORLD_WRITABLE == STICKY_AND_WORLD_WRITABLE;
            let is_roots_or_ours = file.uid() == 0 || file.uid() == rustix::process::geteuid().as_raw();
            ensure!(
                !is_shared || is_roots_or_ours,
                "{} belongs to another user, in a folder where anyone may write; to use it, name it with --config",
                path.display()
            );
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Reads a TOML file; an error names the key and its line.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = crate::text::read_file(path)?;
    let read = toml::from_str(&text).map_err(|error| anyhow!(without_secrets(error.to_string(), &text)));
    read.with_context(|| format!("cannot use {}", path.display()))
}

/// An error about a TOML file quotes the line at fault. This takes out of it whatever may be a webhook or a key in `file`.
fn without_secrets(error: String, file: &str) -> String {
    let secret = Regex::new(
        r#"(?ix) (\w+://[^\s"']+) | hook\w*\s*[=:]?\s*["']*([^\s"']*/[^\s"']+)
        | \b(?:api_key|key|token)\s*[=:]\s*["']*([^\s"']{8,}) | \bkey_env\s*[=:]\s*["']*([^\s"']{30,})"#,
    );
    let secret = secret.expect("the pattern is valid");
    let found = secret.captures_iter(file).filter_map(|found| found.iter().skip(1).flatten().next());
    let mut secrets = Vec::from_iter(found.map(|secret| secret.as_str()));
    // One URL may be the start of another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.iter().fold(error, |error, secret| error.replace(secret, "…"))
}
