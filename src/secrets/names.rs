//! How surely a name tells of a secret. `x-api-key`, `OPENAI_API_KEY` and `apiKey` are one name.
//!
//! A name is cut into words. Its last keyword decides, together with the word before it and the words after it:
//!
//! ```text
//! password          Certain     the keyword alone leaves no doubt
//! key               Possible    a weak keyword
//! api_key           Certain     the word before it leaves no doubt
//! primary_key       none        the word before it gives it another meaning
//! API_KEY_PROD      Likely      another word follows, which lowers it by one step
//! api_key_name      none        the last word names something about the secret
//! ```

use std::ops::Range;

use anyhow::{Result, ensure};

use super::scan::{skip_back_while, skip_while};
use super::words::lowercase_words;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// `key`: only a random-looking value is a secret.
    Possible,
    /// `token`, `secret`: anything but plain words is.
    Likely,
    /// `password`, `api_key`: a literal is one even if it is a plain word.
    Certain,
    /// The user listed the name: every value is one.
    Listed,
}

impl Secrecy {
    fn one_step_lower(self) -> Option<Self> {
        match self {
            Self::Listed => Some(Self::Certain),
            Self::Certain => Some(Self::Likely),
            Self::Likely => Some(Self::Possible),
            Self::Possible => None,
        }
    }
}

/// A sensitive name in a text.
pub struct SensitiveName {
    pub range: Range<usize>,
    pub secrecy: Secrecy,
}

/// A part of each keyword, in lower case, with a capital and in capitals.
#[rustfmt::skip]
pub const KEYWORD_FRAGMENTS: &[&str] = &[
    "pass", "Pass", "PASS", "pwd", "Pwd", "PWD", "ecret", "ECRET", "oken", "OKEN", "key", "Key", "KEY",
    "auth", "Auth", "AUTH", "ookie", "OOKIE", "edential", "EDENTIAL", "sionid", "SIONID", "SESSID",
    "login", "_PAT",
    "ennwort", "eña", "enha", "ароль", "密码", "密钥", "パスワード", "비밀번호",
];

#[rustfmt::skip]
const PASSWORD_WORDS: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "pwd",
    "passwort", "kennwort", "contraseña", "senha", "пароль", "密码", "密钥", "パスワード", "비밀번호",
];

/// These are likely to name a secret, but have everyday meanings too.
const LIKELY_WORDS: &[&str] =
    &["secret", "token", "authorization", "auth", "cookie", "credential", "sessionid", "sessid"];

/// Before `key`, `token`, `secret` or `pass`, these leave no doubt.
#[rustfmt::skip]
const SECRET_QUALIFIERS: &[&str] = &[
    "access", "account", "admin", "api", "app", "auth", "bearer", "client", "consumer", "db", "encryption", "jwt",
    "license", "master", "private", "refresh", "require", "secret", "shared", "signing", "smtp", "subscription", "webhook",
];

/// Before a keyword, these mean something else: a model's tokens, a list's pages, a table's keys.
#[rustfmt::skip]
const HARMLESS_QUALIFIERS: &[&str] = &[
    "bos", "eos", "first", "last", "max", "min", "output", "pad", "per", "stop", "unexpected", "unk",
    "continuation", "cursor", "next", "page", "pagination", "resume", "sync",
    "cache", "dedup", "foreign", "hash", "host", "idempotency", "issue", "object", "partition", "primary", "project",
    "pub", "public", "publishable", "routing", "row", "site", "socket", "sort",
    "boarding", "pre", "prior",
];

/// After a keyword, these name something about the secret: `token_count`, `secret_name`.
#[rustfmt::skip]
const ABOUT_WORDS: &[&str] = &[
    "address", "algorithm", "arn", "at", "checksum", "commit", "count", "cursor", "digest", "dir", "endpoint", "env", "etag", "expires", "expiry", "field", "file",
    "fingerprint", "hint", "id", "ids", "label", "length", "limit", "method", "mode", "name", "path", "policy",
    "prefix", "provider", "ref", "scheme", "request", "scope", "sha", "signature", "status", "type", "uri", "url", "usage", "user", "username",
    "version",
];

/// A name is read no further than this on either side of the fragment that was found.
pub const MAX_NAME_BYTES: usize = 64;

/// The names of `privacy.mask_keys`.
pub struct ListedNames {
    /// The user's endings, as lower-case letters and digits.
    listed: Vec<Vec<u8>>,
}

impl ListedNames {
    pub fn new(listed: &[String]) -> Result<Self> {
        let ending = |name: &String| {
            let ending: Vec<u8> = letters(name.as_bytes()).collect();
            ensure!(
                (2..=MAX_NAME_BYTES).contains(&ending.len()) && !name.contains('*'),
                "privacy.mask_keys: {name:?} must be a name of 2 to {MAX_NAME_BYTES} letters or digits, with no wildcard"
            );
            Ok(ending)
        };
        Ok(Self { listed: listed.iter().map(ending).collect::<Result<_>>()? })
    }

    pub fn has_listed(&self) -> bool {
        !self.listed.is_empty()
    }

    /// Whether the text ends in one of the user's names.
    pub fn is_listed(&self, text: &[u8]) -> bool {
        if !self.has_listed() {
            return false;
        }
        let tail = &text[text.len().saturating_sub(2 * MAX_NAME_BYTES)..];
        let name = &tail[skip_back_while(tail, tail.len(), |byte| {
            is_in_name(byte) || byte == b' ' || !byte.is_ascii()
        })..];
        self.listed
            .iter()
            .any(|ending| letters(name).rev().take(ending.len()).eq(ending.iter().rev().copied()))
    }
}

/// The name at `range`, if it is a sensitive one. The word before it counts too, as in `API key`.
pub fn sensitive_name(text: &str, range: Range<usize>) -> Option<SensitiveName> {
    let bytes = text.as_bytes();
    let mut start = range.start;
    if bytes[..start].ends_with(b" ") && bytes[range.clone()].iter().all(u8::is_ascii_alphabetic) {
        start = skip_back_while(bytes, start - 1, |byte| byte.is_ascii_alphabetic());
    }
    let mut secrecy = built_in_secrecy(&text[start..range.end])?;
    let is_url_parameter = matches!(bytes[..range.start], [.., b'?' | b'&']);
    if is_url_parameter && &text[range.clone()] == "key" {
        secrecy = Secrecy::Likely;
    }
    Some(SensitiveName { range, secrecy })
}

/// The whole name around a fragment of a keyword.
pub fn around(text: &str, fragment: Range<usize>) -> Range<usize> {
    let bytes = text.as_bytes();
    let first = text.ceil_char_boundary(fragment.start.saturating_sub(MAX_NAME_BYTES));
    let mut start = first
        + skip_back_while(&bytes[first..], fragment.start - first, |byte| {
            is_in_name(byte) || !byte.is_ascii()
        });
    // The `n` of an escaped line break belongs to no name.
    if bytes[..start].ends_with(b"\\") && start < fragment.start && b"nrt".contains(&bytes[start]) {
        start += 1;
    }
    let end = skip_while(&bytes[..bytes.len().min(fragment.end + MAX_NAME_BYTES)], fragment.end, is_in_name);
    start..skip_back_while(bytes, end, |byte| byte == b'.')
}

/// By the name's last keyword, and by the words beside that.
pub fn built_in_secrecy(name: &str) -> Option<Secrecy> {
    // These are nearly always counts, and most spans have several.
    if name.contains("okens") || name.contains("OKENS") {
        return None;
    }
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(3 * MAX_NAME_BYTES))..];
    let words = lowercase_words(name);
    let mut words = words.rsplit(' ').peekable();
    let mut is_last_word = true;
    while let Some(word) = words.next() {
        let Some((glued, keyword)) = split_keyword(word) else {
            if is_last_word && is_about_word(word) {
                return None;
            }
            is_last_word = false;
            continue;
        };
        let qualifier = if glued.is_empty() { words.peek().copied().unwrap_or_default() } else { glued };
        let secrecy = of_keyword(qualifier, keyword)?;
        if !is_last_word {
            // As in `API_KEY_PROD`, `SecretString` and `password_confirmation`.
            return secrecy.one_step_lower();
        }
        // Environment variables such as `GITHUB_TOKEN` and `AZURE_OPENAI_KEY` seldom mean anything else.
        return Some(match secrecy {
            Secrecy::Likely if is_environment_variable(name) => Secrecy::Certain,
            Secrecy::Possible if is_environment_variable(name) && keyword != "login" => Secrecy::Likely,
            _ => secrecy,
        });
    }
    None
}

/// What is glued before a keyword, and that word: `pgpassword` gives `pg` and `password`.
fn split_keyword(word: &str) -> Option<(&str, &'static str)> {
    let singular = if word.ends_with("ss") { word } else { word.trim_end_matches('s') };
    for keyword in PASSWORD_WORDS.iter().chain(LIKELY_WORDS) {
        if let Some(glued) = singular.strip_suffix(keyword) {
            return Some((glued, keyword));
        }
    }
    // These short ones also end words that tell nothing, such as `monkey` and `bypass`.
    for keyword in ["key", "pass", "passe", "pat", "login"] {
        if let Some(glued) = singular.strip_suffix(keyword)
            && (glued.is_empty() || is_secret_qualifier(glued))
        {
            return Some((glued, keyword));
        }
    }
    None
}

fn of_keyword(qualifier: &str, keyword: &str) -> Option<Secrecy> {
    match keyword {
        _ if PASSWORD_WORDS.contains(&keyword) => Some(Secrecy::Certain),
        // The French `mot de passe`.
        "passe" => (qualifier == "de").then_some(Secrecy::Certain),
        _ if HARMLESS_QUALIFIERS.contains(&qualifier) => None,
        "key" | "pass" | "secret" | "token" if is_secret_qualifier(qualifier) => Some(Secrecy::Certain),
        "key" | "login" | "pat" => Some(Secrecy::Possible),
        _ => Some(Secrecy::Likely),
    }
}

pub fn is_about_word(word: &str) -> bool {
    ABOUT_WORDS.contains(&word)
}

fn is_secret_qualifier(word: &str) -> bool {
    SECRET_QUALIFIERS.iter().any(|qualifier| word.ends_with(qualifier))
}

fn is_environment_variable(name: &str) -> bool {
    name.rsplit_once('_').is_some_and(|(_, last)| !last.contains(char::is_lowercase))
}

pub fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

fn letters(name: &[u8]) -> impl DoubleEndedIterator<Item = u8> {
    name.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).map(u8::to_ascii_lowercase)
}
