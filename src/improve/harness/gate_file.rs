//! The gate file: the acceptance rule and the held-out tasks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::NaiveDate;
use serde::{Deserialize, Deserializer, Serialize};

use super::encode::digest;
use super::paths::locate;
use super::task_set::TaskSet;
use crate::analysis::compare::SCORE_PREFIX;
use crate::detect::Detectors;
use crate::query::nearest;

pub const SET_APART_EXTENSION: &str = "writes.jsonl";

pub struct Gate {
    pub rule: GateRule,
    pub holdout: TaskSet,
    pub rule_file: WatchedFile,
    pub holdout_file: WatchedFile,
    /// The files that `check` names.
    check_files: Vec<WatchedFile>,
}

/// A file as it was when `improve` started.
pub struct WatchedFile {
    pub path: PathBuf,
    pub content: Vec<u8>,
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
    /// The kinds, and scores as `score:NAME`, that the condition `harm` lets get worse.
    #[serde(default)]
    pub may_rise: Vec<String>,
    /// The owner accepts a decision on answers and duration alone, if the agent sends no traces.
    #[serde(default)]
    pub untraced: bool,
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
    // A time of day after the date is ignored.
    let day = text.split(['T', ' ']).next().unwrap_or_default();
    day.parse().map(Some).map_err(|_| serde::de::Error::custom("write a date as 2027-06-30"))
}

impl Gate {
    pub fn read(path: &Path) -> Result<Self> {
        let rule: GateRule = crate::config::read_toml(path)?;
        rule.validate().with_context(|| format!("cannot use {}", path.display()))?;
        let folder = path.parent().unwrap_or(path);
        let holdout = TaskSet::read(&locate(folder, &rule.holdout), rule.check.is_some())?;
        let rule_file = WatchedFile::read(path)?;
        let holdout_file = WatchedFile::read(&holdout.path)?;
        let mut check_files = Vec::new();
        if let Some(check) = &rule.check {
            for path in check.named_files(folder) {
                check_files.push(WatchedFile::read(&path)?);
            }
        }
        Ok(Self { rule, holdout, rule_file, holdout_file, check_files })
    }

    /// The gate file, the held-out tasks and the files that `check` names.
    pub fn files(&self) -> impl Iterator<Item = &WatchedFile> {
        [&self.rule_file, &self.holdout_file].into_iter().chain(&self.check_files)
    }

    /// Whether the text is in the `check` command, or in a file that it names.
    pub fn check_mentions(&self, text: &str) -> bool {
        let command = self.rule.check.iter().flat_map(CheckCommand::command);
        let files = self.check_files.iter().map(|file| String::from_utf8_lossy(&file.content).into_owned());
        command.chain(files).any(|code| code.contains(text))
    }

    /// Where `init --seed` puts the held-out tasks that may write. It need not exist.
    pub fn set_apart_file(&self) -> PathBuf {
        self.holdout_file.path.with_extension(SET_APART_EXTENSION)
    }

    pub fn folder(&self) -> &Path {
        let path = &self.rule_file.path;
        path.parent().unwrap_or(path)
    }

    /// Whether `folder` holds the gate file or the held-out tasks.
    pub fn lies_under(&self, folder: &Path) -> bool {
        self.rule_file.path.starts_with(folder) || self.holdout_file.path.starts_with(folder)
    }

    /// The digest of the gate file alone, as `sha256sum` gives it.
    pub fn digest(&self) -> String {
        digest(&self.rule_file.content)
    }
}

impl WatchedFile {
    pub fn read(path: &Path) -> Result<Self> {
        let content = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path: path.into(), content })
    }

    pub fn has_changed(&self) -> bool {
        !std::fs::read(&self.path).is_ok_and(|content| content == self.content)
    }
}

impl GateRule {
    /// A misspelt name in `may_rise` would excuse nothing, and show only in the decision.
    pub fn check_names(&self, detectors: &Detectors) -> Result<()> {
        let kinds = detectors.kinds().iter().map(|about| about.name.clone());
        let scores = detectors.scores.0.keys().map(|name| format!("{SCORE_PREFIX}{name}"));
        let known: Vec<String> = kinds.chain(scores).collect();
        let Some(name) = self.may_rise.iter().find(|name| !known.contains(name)) else { return Ok(()) };
        let score = format!("{SCORE_PREFIX}{name}");
        let meant = if known.contains(&score) {
            Some(&*score)
        } else {
            nearest(name, known.iter().map(String::as_str))
        };
        let advice = match meant {
            Some(meant) => format!("did you mean {meant}?"),
            None => "`tracemend explain` lists the kinds".into(),
        };
        bail!("may_rise names {name:?}, which is no kind, rule or declared score; {advice}")
    }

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

    /// The words of the command that are files, seen from the gate's `folder`. Of `python3 grade.py > log.txt` it gives
    /// `grade.py`. What follows a `>` is left out, since the command itself changes it.
    fn named_files(&self, folder: &Path) -> Vec<PathBuf> {
        let line = self.command().join(" ");
        let before_redirection = line.split('>').next().unwrap_or_default();
        before_redirection
            .split([' ', '"', '\'', ';', '<', '|', '&'])
            .map(Path::new)
            .filter(|word| word.is_relative() || word.starts_with(folder))
            .map(|word| locate(folder, word))
            .filter(|path| path.is_file())
            .collect()
    }
}
