//! The settings of a harness that the built-in recipes may change.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Surfaces {
    pub max_empty_retrievals: Option<Surface>,
    pub tool_timeout: Option<Surface>,
    pub instructions: Option<Surface>,
}

/// Where one setting lives.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Surface {
    pub file: PathBuf,
    /// A dotted path in TOML, YAML or JSON, or a name in any other text. `{tool}` stands for the finding's tool.
    pub key: Option<String>,
}

impl Surface {
    pub fn key_for(&self, tool: Option<&str>) -> Option<String> {
        self.key.as_ref().map(|key| key.replace("{tool}", tool.unwrap_or("{tool}")))
    }
}
