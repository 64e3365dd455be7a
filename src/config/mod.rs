//! `tracemend.toml` as typed settings.

mod attributes;
mod comparison;
mod detectors;
mod harness;
mod privacy;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::{attributes::*, comparison::*, detectors::*, harness::*, privacy::*};

pub const FILE_NAME: &str = "tracemend.toml";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The file that these settings came from, if any.
    #[serde(skip)]
    pub path: Option<PathBuf>,

    pub agent: Option<String>,
    pub run: Vec<String>,
    pub editable: Vec<String>,
    pub link: Vec<PathBuf>,
    pub tasks: Option<PathBuf>,
    pub gate: Option<PathBuf>,
    pub timeout_seconds: Option<f64>,
    pub surfaces: Surfaces,

    pub attributes: Attributes,
    pub detectors: Thresholds,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    #[serde(rename = "mute")]
    pub mutes: Vec<Mute>,
    pub prices: Prices,
    pub compare: Margins,
    pub privacy: Privacy,
}

impl Config {
    /// Reads `explicit`, or else the file in `folder` or the current folder, or else gives the defaults.
    pub fn load(explicit: Option<&Path>, folder: Option<&Path>) -> Result<Self> {
        let usual = folder.map(|folder| folder.join(FILE_NAME)).into_iter().chain([FILE_NAME.into()]);
        let Some(path) = explicit.map(Path::to_owned).or(usual.into_iter().find(|path| path.exists())) else {
            return Ok(Self::default());
        };
        Ok(Self { path: Some(path.clone()), ..read_toml(&path)? })
    }

    /// `improve` finds an execution's traces by the `harness.run.id` that it sets, so no other key may outrank that.
    pub fn for_executions(mut self) -> Self {
        self.attributes.run_id = None;
        self
    }
}

/// Reads a TOML file; an error names the key and its line.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    toml::from_str(&crate::text::read_file(path)?).with_context(|| format!("cannot use {}", path.display()))
}
