//! Finds the secrets in a text.
//!
//! A few secrets show by themselves, such as `ghp_…`. Most need two signs together: a telling name or place, and a
//! value that could be a secret there.
//!
//! ```text
//! password: str                   a type        stays
//! password = form["pw"]           code          stays
//! "password": "swordfish"         a literal     is a secret
//! "secret": "my-tls-cert"         plain words   stay, since `secret` has other meanings
//! the key is Zx81Qm4Lp0Vw7Ty2Kd9R random        is a secret, even beside a word as weak as `key`
//! ```
//!
//! Every byte of every span comes through here. So vectorised searches find the few places worth a look, and each
//! look reads a bounded stretch unless it finds a secret.

mod commands;
mod names;
mod nearby;
mod pairs;
mod scan;
mod tokens;
mod urls;
mod values;
mod words;

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use regex_automata::util::prefilter::Prefilter;

use self::names::{ListedNames, Name};
pub use self::names::{Secrecy, built_in_secrecy};
pub use self::scan::run_length;
use self::tokens::Tokens;
pub use self::values::secret_in_literal;
pub use self::words::{is_among, is_stock_word};

pub const MARKER_START: &str = "[masked:";

/// The start, eight hex digits and a bracket.
pub const MARKER_BYTES: usize = MARKER_START.len() + 9;

/// A secret's place in a string.
pub struct Secret {
    pub range: Range<usize>,
    /// For a bare JSON number: its marker needs quotes, each behind this many backslashes.
    pub quote_escapes: Option<usize>,
}

impl From<Range<usize>> for Secret {
    fn from(range: Range<usize>) -> Self {
        Self { range, quote_escapes: None }
    }
}

/// Finds parts of telling names, and the flags of commands.
static CUES: LazyLock<[Prefilter; 2]> =
    LazyLock::new(|| scan::searches_for(&[names::CUES, commands::CUES].concat()));

pub struct Finder {
    names: ListedNames,
    tokens: Tokens,
}

impl Finder {
    /// `listed_names` are the user's own, from `privacy.mask_keys`.
    pub fn new(listed_names: &[String]) -> Result<Self> {
        Ok(Self { names: ListedNames::new(listed_names)?, tokens: Tokens::new() })
    }

    pub fn secrecy(&self, name: &str) -> Option<Secrecy> {
        if self.names.is_listed(name.as_bytes()) {
            return Some(Secrecy::Listed);
        }
        may_name_a_secret(name).then(|| built_in_secrecy(name))?
    }

    /// In no order, and they may overlap. None takes in a quote of JSON that is nested in the text.
    pub fn find(&self, text: &str) -> Vec<Secret> {
        let mut secrets = Vec::new();
        self.tokens.find(text.as_bytes(), &mut secrets);
        // Most short texts are one name or id, which leaves no room for a value beside it.
        if text.len() <= names::MAX_NAME_BYTES && text.bytes().all(names::is_in_name) {
            return secrets;
        }
        urls::find(text.as_bytes(), &mut secrets);
        for cues in &*CUES {
            Self::find_by_cue(cues, text, &mut secrets);
        }
        self.find_by_listed_name(text, &mut secrets);
        secrets
    }

    fn find_by_cue(cues: &Prefilter, text: &str, secrets: &mut Vec<Secret>) {
        let bytes = text.as_bytes();
        let mut from = 0;
        while let Some(cue) = cues.find(bytes, (from..bytes.len()).into()) {
            let known = secrets.len();
            if commands::CUES.contains(&&text[cue.range()]) {
                secrets.extend(commands::secret_after_flag(bytes, cue.start + 1));
                from = cue.start + 1;
            } else {
                let range = names::around(text, cue.range());
                from = range.end;
                if let Some(name) = names::telling_name(text, range) {
                    pairs::values_of(bytes, &name, secrets);
                    if secrets.len() == known {
                        secrets.extend(nearby::value_before(bytes, &name));
                        nearby::value_after(bytes, &name, secrets);
                    }
                }
            }
            from = secrets[known..].last().map_or(from, |secret| secret.range.end.max(from));
        }
    }

    /// A listed name may be spelled with any case and separators, so it has no cue. It stands before a `:` or `=`.
    fn find_by_listed_name(&self, text: &str, secrets: &mut Vec<Secret>) {
        if !self.names.has_listed() {
            return;
        }
        let bytes = text.as_bytes();
        let mut from = 0;
        for separator in memchr::memchr2_iter(b':', b'=', bytes) {
            let end = scan::before(bytes, separator, |byte| b" \t\"'\\]*`".contains(&byte));
            if separator >= from && self.names.is_listed(&bytes[..end]) {
                let known = secrets.len();
                pairs::values_of(bytes, &Name { range: end..end, secrecy: Secrecy::Listed }, secrets);
                from = secrets[known..].last().map_or(from, |secret| secret.range.end);
            }
        }
    }
}

/// A quick test that rules out most texts. It is true whenever a word of the text has some [`built_in_secrecy`].
pub fn may_name_a_secret(text: &str) -> bool {
    CUES.iter().any(|cues| cues.find(text.as_bytes(), (0..text.len()).into()).is_some())
}

/// Whether this is what a secret was replaced with.
pub fn is_marker(bytes: &[u8]) -> bool {
    let digest = bytes.strip_prefix(MARKER_START.as_bytes()).and_then(|rest| rest.strip_suffix(b"]"));
    bytes.len() == MARKER_BYTES && digest.is_some_and(|digest| digest.iter().all(u8::is_ascii_hexdigit))
}
