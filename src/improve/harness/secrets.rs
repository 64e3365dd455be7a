//! The values that the agent is trusted with, and that no brief or evidence may hold.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::encode::as_in_json;
use super::env_file::{Assignment, assignments};
use crate::config::Privacy;
use crate::dialect::DigestKey;
use crate::ingest::TextMasker;

pub struct Secrets {
    /// Longest first, so that a secret which holds another is hidden whole.
    values: Vec<String>,
    /// Masks other secrets by their form, as it is done for traces.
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

impl Secrets {
    /// From the linked `.env` files, and from the variables of this process whose names say so.
    pub fn gather(root: &Path, env_files: &[PathBuf], privacy: &Privacy) -> Result<Self> {
        let mut values = Vec::new();
        for file in env_files.iter().map(PathBuf::as_path).chain([Path::new(".env")]) {
            if let Ok(text) = crate::text::read_file(&root.join(file)) {
                values.extend(secrets_in_env_file(&text));
            }
        }
        for (name, value) in std::env::vars_os() {
            if names_a_secret(&name.to_string_lossy())
                && let Ok(value) = value.into_string()
            {
                values.push(value);
            }
        }
        Self::new(&values, privacy)
    }

    /// Each line of a value, such as a private key, is a secret of its own.
    fn new(values: &[String], privacy: &Privacy) -> Result<Self> {
        let mut secrets = Vec::new();
        for line in values.iter().flat_map(|value| value.lines()).map(str::trim) {
            if line.len() >= MIN_LENGTH {
                secrets.push(line.to_owned());
                // Logs and traces hold much of their content as JSON.
                secrets.push(as_in_json(line));
            }
        }
        secrets.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        secrets.dedup();
        Ok(Self { values: secrets, masker: TextMasker::new(privacy, DigestKey(rand::random()))? })
    }

    pub fn values(&self) -> &[String] {
        &self.values
    }

    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.values {
            text = text.replace(secret, "[secret]");
        }
        self.masker.mask(&text).unwrap_or(text)
    }
}

pub fn names_a_secret(name: &str) -> bool {
    SECRET_NAME.is_match(name)
}

/// In a `.env` file every value is a secret, unless its name says otherwise.
fn secrets_in_env_file(text: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    for Assignment { name, value, .. } in assignments(text) {
        if HARMLESS_NAME.is_match(name) {
            continue;
        }
        if value.len() >= MIN_UNNAMED_LENGTH || names_a_secret(name) {
            secrets.push(value);
        }
    }
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_assignment_is_hidden_but_plain_settings_are_not() {
        let file = "A=alpha-0001 # note\r\nexport B = 'beta #0002'\nC=\"gamma-0003\\ndelta-0004\"\n\
                    OPENAI_MODEL=small-model\nPORT=8080\nLOG=verbose\nPASSWORD=hunter2\n";
        let secrets = Secrets::new(&secrets_in_env_file(file), &Privacy::default()).unwrap();
        assert_eq!(
            secrets.hide(
                "alpha-0001, beta #0002, gamma-0003, delta-0004, small-model, 8080, note, verbose, hunter2"
            ),
            "[secret], [secret], [secret], [secret], small-model, 8080, note, verbose, [secret]"
        );
    }
}
