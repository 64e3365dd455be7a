//! `[service]`: an agent that answers over HTTP.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentService {
    pub start: Vec<String>,
    /// A path that answers with success once the service is up. Without it, an open port is enough.
    pub ready: Option<String>,
    /// How long the service may take to get ready.
    pub ready_seconds: Option<f64>,
    pub path: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    /// A JSON pointer into the response. Without it, the whole response is the answer.
    pub answer: Option<String>,
}

impl AgentService {
    pub(super) fn validate(&self) -> Result<()> {
        ensure!(!self.start.is_empty(), "`start` is empty; give the program and its arguments");
        for (key, path) in [("path", Some(&self.path)), ("ready", self.ready.as_ref())] {
            if let Some(path) = path.filter(|path| !path.starts_with('/')) {
                bail!("`{key}` is {path:?}; give a path that starts with /, without a host");
            }
        }
        if let Some(pointer) = &self.answer {
            ensure!(
                pointer.is_empty() || pointer.starts_with('/'),
                "`answer` is {pointer:?}; give a JSON pointer, such as \"/{}\"",
                pointer.trim_start_matches(['$', '.']).replace('.', "/")
            );
        }
        let body = self.body.to_string();
        check_placeholders("body", &body, &["input", "conversation", "messages"])?;
        check_placeholders("path", &self.path, &["input", "conversation"])?;
        for value in self.headers.values() {
            check_placeholders("headers", value, &["conversation"])?;
        }
        ensure!(
            body.contains("{input}") || body.contains("{messages}") || self.path.contains("{input}"),
            "`body` has no {{input}}, so every task would send the same; write it as in body = {{ message = \"{{input}}\" }}"
        );
        Ok(())
    }

    /// Whether a request can tell the service which messages came before.
    pub fn can_converse(&self) -> bool {
        let request = format!("{} {} {:?}", self.path, self.body, self.headers);
        request.contains("{conversation}") || request.contains("{messages}")
    }
}

/// A misspelt placeholder would be sent as it is, and all tasks would share the session `{session}`.
fn check_placeholders(key: &str, text: &str, known: &[&str]) -> Result<()> {
    let placeholder = Regex::new(r"\{(\w+)\}").expect("a valid pattern");
    for found in placeholder.captures_iter(text) {
        ensure!(
            known.contains(&&found[1]),
            "`{key}` has {}, but can only have {{{}}}",
            &found[0],
            known.join("}, {")
        );
    }
    Ok(())
}
