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
    /// A JSON pointer into the response, or into each event of a stream. Without it, the whole response is the answer.
    pub answer: Option<String>,
    /// A JSON pointer to the conversation's id, where the service chooses that.
    pub conversation: Option<String>,
    /// Whether to send its cookies back, within a conversation.
    #[serde(default)]
    pub cookies: bool,
}

impl AgentService {
    pub(super) fn validate(&self) -> Result<()> {
        ensure!(!self.start.is_empty(), "`start` is empty; give the program and its arguments");
        for (key, path) in [("path", Some(&self.path)), ("ready", self.ready.as_ref())] {
            if let Some(path) = path.filter(|path| !path.starts_with('/')) {
                bail!("`{key}` is {path:?}; give a path that starts with /, without a host");
            }
        }
        for (key, pointer) in [("answer", &self.answer), ("conversation", &self.conversation)] {
            if let Some(pointer) = pointer.as_ref().filter(|it| !it.is_empty() && !it.starts_with('/')) {
                bail!(
                    "`{key}` is {pointer:?}; give a JSON pointer, such as \"/{}\"",
                    pointer.trim_start_matches(['$', '.']).replace('.', "/")
                );
            }
        }
        ensure!(
            !self.body.as_str().is_some_and(|text| text.replace(' ', "").starts_with("{\"")),
            "`body` is JSON in quotes, and would be sent as one string; write it as in body = {{ message = \"{{input}}\" }}"
        );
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
        ensure!(
            self.conversation.is_none() || self.request_has("{conversation}"),
            "`conversation` is set, but no request would send that id back; put {{conversation}} in `body`"
        );
        Ok(())
    }

    /// Whether a request can tell the service which messages came before.
    pub fn can_converse(&self) -> bool {
        self.cookies || self.request_has("{conversation}") || self.request_has("{messages}")
    }

    fn request_has(&self, placeholder: &str) -> bool {
        format!("{} {} {:?}", self.path, self.body, self.headers).contains(placeholder)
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
        ensure!(
            !text.contains(&format!("{{{}}}", &found[0])),
            "`{key}` has {{{0}}}, which would be sent with braces around it; write {0}",
            &found[0]
        );
    }
    Ok(())
}
