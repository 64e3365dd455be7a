//! Names under which a value is a secret. Only a name's end counts, without case or separators,
//! so `x-api-key`, `OPENAI_API_KEY` and `apiKey` are one, and `input_tokens` is none.

use anyhow::{Result, ensure};

use super::text::is_marker;

const SECRET_ENDINGS: [&str; 22] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "secretkey",
    "apikey",
    "apikeys",
    "accesskey",
    "privatekey",
    "accountkey",
    "signingkey",
    "encryptionkey",
    "masterkey",
    "subscriptionkey",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "accesstoken",
    "authtoken",
    "apitoken",
    "refreshtoken",
];

/// Tokens of a model or of a list's pages.
const HARMLESS_TOKENS: [&str; 10] =
    ["page", "next", "continuation", "pagination", "first", "per", "output", "stop", "eos", "bos"];

/// No name's end is read further than this.
const MAX_ENDING_BYTES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Secrecy {
    Certain,
    /// Some other `…token`, which may as well be a word of a model's output.
    IfLong,
}

impl Secrecy {
    pub fn covers(self, value: &[u8]) -> bool {
        let is_word =
            || value.len() < 16 && value.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b' ');
        !value.is_empty() && !is_marker(value) && (self == Self::Certain || (value.len() >= 8 && !is_word()))
    }
}

pub struct SecretKeys {
    endings: Vec<Vec<u8>>,
    /// One bit for each pair of letters that an ending ends in. Most names fail this at once.
    last_pairs: [u32; 32],
}

impl SecretKeys {
    pub fn new(own: &[String]) -> Result<Self> {
        let mut keys = Self { endings: Vec::new(), last_pairs: [0; 32] };
        keys.note_last_pair(b"token");
        for name in SECRET_ENDINGS.into_iter().chain(own.iter().map(String::as_str)) {
            let ending: Vec<u8> = letters(name.as_bytes()).collect();
            ensure!(
                (2..=MAX_ENDING_BYTES).contains(&ending.len()) && !name.contains('*'),
                "privacy.mask_keys: {name:?} must be a name of 2 to {MAX_ENDING_BYTES} letters or digits, with no wildcard"
            );
            keys.note_last_pair(name.as_bytes());
            keys.note_last_pair(&ending);
            keys.endings.push(ending);
        }
        Ok(keys)
    }

    fn note_last_pair(&mut self, name: &[u8]) {
        if let [.., first, last] = name {
            self.last_pairs[usize::from(first & 31)] |= 1 << (last & 31);
        }
    }

    /// False if no secret name ends as this text does.
    pub fn may_end(&self, text: &[u8]) -> bool {
        matches!(text, [.., first, last] if self.last_pairs[usize::from(first & 31)] & (1 << (last & 31)) != 0)
    }

    pub fn secrecy(&self, name: &[u8]) -> Option<Secrecy> {
        let (mut buffer, mut start) = ([0; MAX_ENDING_BYTES], MAX_ENDING_BYTES);
        for letter in letters(name).rev().take(MAX_ENDING_BYTES) {
            start -= 1;
            buffer[start] = letter;
        }
        let name = &buffer[start..];
        if self.endings.iter().any(|ending| name.ends_with(ending)) {
            return Some(Secrecy::Certain);
        }
        let kind = name.strip_suffix(b"token")?;
        (!HARMLESS_TOKENS.iter().any(|harmless| kind.ends_with(harmless.as_bytes())))
            .then_some(Secrecy::IfLong)
    }
}

fn letters(name: &[u8]) -> impl DoubleEndedIterator<Item = u8> {
    name.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).map(u8::to_ascii_lowercase)
}
