//! The options that commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};

use crate::config::{self, Config, Content};
use crate::ingest::{WeakerPrivacy, remember_privacy};
use crate::query::{Filter, parse_query, parse_time};
use crate::service::Service;
use crate::store::{self, DEFAULT_STORE, Store};

/// Every command takes these.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Where")]
pub struct Locations {
    /// The store: a folder, or s3://bucket/prefix
    #[arg(long, env = "TRACEMEND_STORE", default_value = DEFAULT_STORE, value_name = "DIR")]
    pub store: String,
    /// Settings [default: the nearest tracemend.toml in or above the current folder, else the store's]
    #[arg(long, env = "TRACEMEND_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl Locations {
    pub fn config(&self) -> Result<Config> {
        Config::load(self.config_file()?.as_deref())
    }

    /// A system service starts in `/`, so the store's surroundings are searched too.
    pub fn config_file(&self) -> Result<Option<PathBuf>> {
        match &self.config {
            Some(named) => Ok(Some(named.clone())),
            None if store::is_url(&self.store) => config::find(&[Path::new(".")]),
            None => config::find(&[Path::new("."), Path::new(&self.store)]),
        }
    }

    pub fn service(&self) -> Result<Service> {
        Service::open(&self.store, self.config()?)
    }
}

/// Every command that stores spans takes these.
#[derive(Clone, clap::Args)]
pub struct PrivacyOptions {
    /// Keep prompts and results, or only their hashes and shapes [default: privacy.content, else full]
    #[arg(long, env = "TRACEMEND_CONTENT", value_name = "WHAT")]
    pub content: Option<Content>,
    /// Go on although these privacy settings are weaker than the store's, and make them the store's
    #[arg(long)]
    weaken_privacy: bool,
}

impl PrivacyOptions {
    pub fn config(&self, locations: &Locations) -> Result<Config> {
        self.config_in(locations.config_file()?.as_deref())
    }

    /// The settings in this file, or the defaults, with `--content` applied.
    pub fn config_in(&self, file: Option<&Path>) -> Result<Config> {
        let mut config = Config::load(file)?;
        config.privacy.content = self.content.unwrap_or(config.privacy.content);
        Ok(config)
    }

    pub fn open_store(&self, locations: &Locations, config: &Config) -> Result<Store> {
        let store = Store::open_or_create(&locations.store)?;
        remember_privacy(
            &store,
            config,
            if self.weaken_privacy { WeakerPrivacy::Allow } else { WeakerPrivacy::Refuse },
        )?;
        Ok(store)
    }
}

/// Every command that reads runs takes these.
#[derive(clap::Args)]
#[command(next_help_heading = "Which runs")]
pub struct FilterOptions {
    /// Only the runs that a query selects, such as 'tool:refund attr.customer.tier:gold "gift card"'
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// Only this agent's runs
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this version's runs
    #[arg(long, value_name = "VERSION")]
    harness_version: Option<String>,
    /// Runs that started at or after a date or time (UTC), an age such as 7d, today or yesterday
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<DateTime<Utc>>,
    /// Runs that started before this; a date means its first moment
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<DateTime<Utc>>,
}

pub fn time(text: &str) -> Result<DateTime<Utc>> {
    parse_time(text, Utc::now())
}

/// Older runs are deleted, so `3m` is refused: whoever means three months would keep three minutes.
pub fn retention(text: &str) -> Result<Duration> {
    let unit = text.trim().trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
    ensure!(!unit.eq_ignore_ascii_case("m"), "m could mean minutes or months; write 30d, 3months or 30min");
    let age = humantime::parse_duration(text).ok().filter(|age| !age.is_zero());
    age.context("give an age with its unit, such as 30d or 12h")
}

impl FilterOptions {
    pub fn filter(&self) -> Result<Filter> {
        if let (Some(since), Some(until)) = (self.since, self.until) {
            ensure!(since < until, "--since ({since}) is not before --until ({until}), so no run can match");
        }
        Ok(Filter {
            agent: self.agent.clone(),
            harness_version: self.harness_version.clone(),
            since: self.since,
            until: self.until,
            query: parse_query(self.query.as_deref().unwrap_or_default())?,
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
}
