//! The gate file: the acceptance rule and the held-out tasks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use chrono::NaiveDate;
use serde::{Deserialize, Deserializer, Serialize};

use super::encode::digest;
use super::paths::locate;
use super::tasks::TaskSet;

pub struct Gate {
    pub path: PathBuf,
    pub rule: GateRule,
    pub holdout: TaskSet,
    /// The gate file, the held-out tasks and the files that `check` names, as they were when they were read.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GateRule {
    pub holdout: PathBuf,
    #[serde(default = "default_pass_rate_drop")]
    pub max_pass_rate_drop: f64,
    #[serde(default = "default_cost_increase")]
    pub max_cost_increase: f64,
    #[serde(default = "default_executions")]
    pub max_executions: usize,
    pub check: Option<CheckCommand>,
    pub owner: Option<String>,
    #[serde(default, deserialize_with = "date")]
    pub ends: Option<NaiveDate>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a shell command, or a list of a program and its arguments")]
pub enum CheckCommand {
    Shell(String),
    Program(Vec<String>),
}

fn default_pass_rate_drop() -> f64 {
    0.05
}

fn default_cost_increase() -> f64 {
    0.10
}

fn default_executions() -> usize {
    5000
}

/// Reads a TOML date, or the same in quotes.
fn date<'de, D: Deserializer<'de>>(input: D) -> Result<Option<NaiveDate>, D::Error> {
    let text = match Option::<toml::Value>::deserialize(input)? {
        None => return Ok(None),
        Some(toml::Value::String(text)) => text,
        Some(other) => other.to_string(),
    };
    let day = text.split(['T', ' ']).next().unwrap_or_default();
    day.parse().map(Some).map_err(|_| serde::de::Error::custom("write a date as 2027-06-30"))
}

impl Gate {
    pub fn read(path: &Path) -> Result<Self> {
        let rule: GateRule = crate::config::read_toml(path)?;
        rule.validate().with_context(|| format!("cannot use {}", path.display()))?;
        let folder = path.parent().unwrap_or(path);
        let holdout = TaskSet::read(&locate(folder, &rule.holdout), rule.check.is_some())?;
        let words = rule.check.iter().flat_map(CheckCommand::command).collect::<Vec<_>>().join(" ");
        // What follows a `>` is written to, and so is bound to change.
        let words = words
            .split('>')
            .next()
            .unwrap_or_default()
            .split([' ', '"', '\'', ';', '<', '|', '&'])
            .map(Path::new);
        let scripts = words
            .filter(|word| word.is_relative() || word.starts_with(folder))
            .map(|word| locate(folder, word))
            .filter(|script| script.is_file());
        let files = [path.to_owned(), holdout.path.clone()].into_iter().chain(scripts).map(|path| {
            let content = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            Ok((path, content))
        });
        Ok(Self { files: files.collect::<Result<_>>()?, path: path.into(), rule, holdout })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Whether `folder` holds the gate file or the held-out tasks.
    pub fn lies_under(&self, folder: &Path) -> bool {
        self.path.starts_with(folder) || self.holdout.path.starts_with(folder)
    }

    /// Of the gate file alone, as `sha256sum` gives it.
    pub fn digest(&self) -> String {
        digest(&self.files[0].1)
    }
}

impl GateRule {
    fn validate(&self) -> Result<()> {
        ensure!(
            (0.0..1.0).contains(&self.max_pass_rate_drop),
            "max_pass_rate_drop is {}; give a share from 0 to below 1, such as 0.05 for five points",
            self.max_pass_rate_drop
        );
        ensure!(
            self.max_cost_increase.is_finite() && self.max_cost_increase >= 0.0,
            "max_cost_increase is {}; give a share of 0 or more, such as 0.10 for 10%",
            self.max_cost_increase
        );
        let blank = |check: &CheckCommand| check.command().last().is_none_or(|word| word.trim().is_empty());
        ensure!(!self.check.as_ref().is_some_and(blank), "`check` is empty; give a command, or leave it out");
        Ok(())
    }
}

impl CheckCommand {
    pub fn command(&self) -> Vec<String> {
        match self {
            Self::Shell(line) => vec!["sh".into(), "-c".into(), line.clone()],
            Self::Program(words) => words.clone(),
        }
    }
}
