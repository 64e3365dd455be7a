//! How a harness is run as a service, and which of its settings the built-in recipes may change.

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

/// `[service]`: an agent that answers over HTTP.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentService {
    pub start: Vec<String>,
    /// A path that answers with success once the service is up. Without it, an open port is enough.
    pub ready: Option<String>,
    pub path: String,
    pub body: serde_json::Value,
    /// A JSON pointer into the response. Without it, the whole response is the answer.
    pub answer: Option<String>,
}
