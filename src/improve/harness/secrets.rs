//! The values that the agent is trusted with, and that no brief or evidence may hold.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::encode::as_in_json;
use super::paths::is_env_file;
use crate::config::Privacy;
use crate::dialect::DigestKey;
use crate::ingest::TextMasker;

pub struct Secrets {
    /// Longest first, so that a secret which holds another is hidden whole.
    values: Vec<String>,
    /// Knows other secrets by their look.
    masker: TextMasker,
}

/// Shorter values are too likely to be ordinary words and numbers.
const MIN_LENGTH: usize = 6;
/// The same, for a value whose name does not call it a secret.
const MIN_UNNAMED_LENGTH: usize = 8;

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(key|token|secret|passw(or)?d|credentials?|headers|dsn)$").expect("a valid pattern")
});
static HARMLESS_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(^|_)(model|name|version|level|env|environment|region|provider|protocol|dir|path)$")
        .expect("a valid pattern")
});
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^\s*(?:export\s+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*))"#)
        .expect("a valid pattern")
});

impl Secrets {
    /// From the linked `.env` files, and from the variables of this process whose names say so.
    pub fn gather(root: &Path, links: &[PathBuf], privacy: &Privacy) -> Result<Self> {
        let is_env = |link: &&PathBuf| is_env_file(link) || link.extension().is_some_and(|end| end == "env");
        let files = links.iter().filter(is_env).cloned().chain([".env".into()]);
        let texts = files.filter_map(|file| crate::text::read_file(&root.join(file)).ok());
        let inherited = std::env::vars_os()
            .filter(|(name, _)| names_a_secret(&name.to_string_lossy()))
            .filter_map(|(_, value)| value.into_string().ok());
        Self::new(texts.flat_map(|text| values(&text)).chain(inherited), privacy)
    }

    fn new(values: impl Iterator<Item = String>, privacy: &Privacy) -> Result<Self> {
        let lines =
            values.flat_map(|value| value.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>());
        // Logs and traces hold much of their content as JSON.
        let spellings =
            lines.filter(|line| line.len() >= MIN_LENGTH).flat_map(|line| [as_in_json(&line), line]);
        let mut secrets: Vec<String> = spellings.collect();
        secrets.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        secrets.dedup();
        Ok(Self { values: secrets, masker: TextMasker::new(privacy, DigestKey(rand::random()))? })
    }

    pub fn values(&self) -> &[String] {
        &self.values
    }

    pub fn hide(&self, text: &str) -> String {
        let text = self.values.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"));
        self.masker.mask(&text).unwrap_or(text)
    }
}

pub fn names_a_secret(name: &str) -> bool {
    SECRET_NAME.is_match(name)
}

/// In a `.env` file every value is a secret, unless its name says otherwise.
fn values(text: &str) -> Vec<String> {
    let assignments = ASSIGNMENT.captures_iter(text).filter(|parts| !HARMLESS_NAME.is_match(&parts[1]));
    let value = |parts: &regex::Captures<'_>| match parts.get(2).or(parts.get(3)) {
        Some(quoted) => quoted.as_str().replace("\\n", "\n").replace("\\\"", "\""),
        None => parts[4].split(" #").next().unwrap_or_default().to_owned(),
    };
    let secret =
        |parts| Some(value(&parts)).filter(|it| it.len() >= MIN_UNNAMED_LENGTH || names_a_secret(&parts[1]));
    assignments.filter_map(secret).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_assignment_is_hidden_but_plain_settings_are_not() {
        let file = "A=alpha-0001 # note\r\nexport B = 'beta #0002'\nC=\"gamma-0003\\ndelta-0004\"\n\
                    OPENAI_MODEL=small-model\nPORT=8080\nLOG=verbose\nPASSWORD=hunter2\n";
        let secrets = Secrets::new(values(file).into_iter(), &Privacy::default()).unwrap();
        assert_eq!(
            secrets.hide(
                "alpha-0001, beta #0002, gamma-0003, delta-0004, small-model, 8080, note, verbose, hunter2"
            ),
            "[secret], [secret], [secret], [secret], small-model, 8080, note, verbose, [secret]"
        );
    }
}
