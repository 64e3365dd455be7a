//! `[llm]`: the user's chat model. Without it, nothing is sent to any model.

use std::num::NonZeroU64;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use url::Url;

const CHAT_PATH: &str = "/chat/completions";
/// Enough for a model that thinks before it answers.
const DEFAULT_MAX_TOKENS: u64 = 2_000;
/// About 8,000 tokens.
const DEFAULT_MAX_PROMPT_BYTES: usize = 32_000;
/// An edit is longer than a verdict, and takes more thought.
const DEFAULT_MAX_TOKENS_FOR_EDITS: u64 = 8_000;
/// Its prompt holds the editable files too.
const DEFAULT_MAX_PROMPT_BYTES_FOR_EDITS: usize = 100_000;
/// About a page. Instructions that only grow make each run dearer, and are harder to review.
const DEFAULT_MAX_EDIT_BYTES: usize = 4_000;
const LEAST_PROMPT_BYTES: usize = 4_000;
const DEFAULT_TIMEOUT_SECONDS: u64 = 300;

/// It is checked as a whole table. An error about a single key would quote that key's line, which may hold a secret.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "toml::Table")]
pub struct Llm {
    /// The whole address of the chat completions.
    pub url: Url,
    pub model: String,
    /// The environment variable that holds the key. A server on the user's own machine needs none.
    pub key_env: Option<String>,
    /// For one reply, with the model's thinking.
    pub max_tokens: u64,
    pub max_prompt_bytes: usize,
    /// For one request.
    pub timeout_seconds: u64,
    /// How much one edit by `--editor llm` may add.
    pub max_edit_bytes: usize,
    has_own_max_tokens: bool,
    has_own_max_prompt_bytes: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Typed {
    url: String,
    model: String,
    key_env: Option<String>,
    max_tokens: Option<NonZeroU64>,
    max_prompt_bytes: Option<usize>,
    timeout_seconds: Option<NonZeroU64>,
    max_edit_bytes: Option<usize>,
}

impl TryFrom<toml::Table> for Llm {
    type Error = anyhow::Error;

    fn try_from(table: toml::Table) -> Result<Self> {
        ensure!(
            !["key", "api_key", "token"].iter().any(|name| table.contains_key(*name)),
            "the key does not belong in this file; put it in an environment variable, and name that in `key_env`"
        );
        let typed: Typed = table.try_into().map_err(|error| anyhow!(error.to_string().trim().to_owned()))?;
        let model = typed.model.trim().to_owned();
        ensure!(!model.is_empty(), "`model` is empty; give the name that the server knows the model by");
        let key_env = typed.key_env.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        ensure!(
            key_env.as_deref().is_none_or(is_variable_name),
            "`key_env` takes the bare name of an environment variable, such as \"OPENAI_API_KEY\", and not the key"
        );
        let max_prompt_bytes = typed.max_prompt_bytes.unwrap_or(DEFAULT_MAX_PROMPT_BYTES);
        ensure!(
            max_prompt_bytes >= LEAST_PROMPT_BYTES,
            "`max_prompt_bytes` is at least {LEAST_PROMPT_BYTES}"
        );
        let max_tokens = typed.max_tokens.map_or(DEFAULT_MAX_TOKENS, NonZeroU64::get);
        ensure!(max_tokens <= 1_000_000, "`max_tokens` is for one reply, and at most 1000000");
        let timeout_seconds = typed.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, NonZeroU64::get);
        ensure!(timeout_seconds <= 86_400, "`timeout_seconds` is at most 86400");
        Ok(Self {
            url: chat_url(&typed.url)?,
            model,
            key_env,
            max_tokens,
            max_prompt_bytes,
            timeout_seconds,
            max_edit_bytes: typed.max_edit_bytes.unwrap_or(DEFAULT_MAX_EDIT_BYTES),
            has_own_max_tokens: typed.max_tokens.is_some(),
            has_own_max_prompt_bytes: typed.max_prompt_bytes.is_some(),
        })
    }
}

impl Llm {
    /// With the larger defaults of `--editor llm`. A limit that the user set stays.
    pub fn for_edits(&self) -> Self {
        let mut settings = self.clone();
        if !self.has_own_max_tokens {
            settings.max_tokens = DEFAULT_MAX_TOKENS_FOR_EDITS;
        }
        if !self.has_own_max_prompt_bytes {
            settings.max_prompt_bytes = DEFAULT_MAX_PROMPT_BYTES_FOR_EDITS;
        }
        settings
    }

    /// For messages. It leaves out the query, where some services take a key.
    pub fn address(&self) -> &str {
        &self.url[..url::Position::AfterPath]
    }
}

/// From a bare host, an API's base, or the whole address.
fn chat_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.context(
        "`url` is an address that starts with http:// or https://, such as \"https://api.openai.com/v1\"",
    )?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "`url` may hold no user name or password; name the key's variable in `key_env`"
    );
    let path = match url.path().trim_end_matches('/') {
        "" => format!("/v1{CHAT_PATH}"),
        path if path.ends_with(CHAT_PATH) => path.to_owned(),
        path => format!("{path}{CHAT_PATH}"),
    };
    url.set_path(&path);
    url.set_fragment(None);
    Ok(url)
}

/// Messages repeat the name. So a key that was pasted here must not pass, though its characters may be a name's.
fn is_variable_name(name: &str) -> bool {
    let is_random = |word: &str| word.len() >= 20 && word.contains(|c: char| c.is_ascii_digit());
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.split('_').any(is_random)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_taken_as_people_type_it() {
        for (typed, whole) in [
            ("http://localhost:8080", "http://localhost:8080/v1/chat/completions"),
            (" http://localhost:8080/v1/ ", "http://localhost:8080/v1/chat/completions"),
            ("https://a.example/v1/chat/completions/", "https://a.example/v1/chat/completions"),
            ("https://a.example/v1beta/openai", "https://a.example/v1beta/openai/chat/completions"),
            ("https://a.example/d/x?api-version=1", "https://a.example/d/x/chat/completions?api-version=1"),
        ] {
            assert_eq!(chat_url(typed).unwrap().as_str(), whole);
        }
        for typed in ["", "localhost:8080", "a.example/v1", "https://me:pw@a.example"] {
            assert!(chat_url(typed).is_err(), "{typed}");
        }
    }
}
