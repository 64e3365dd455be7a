//! Runs each kind of search over a text.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use regex_automata::util::prefilter::Prefilter;

use super::names::{self, ListedNames, Secrecy, SensitiveName, built_in_secrecy};
use super::secret::Secret;
use super::tokens::TokenFinder;
use super::{commands, nearby, pairs, scan, urls};

/// Finds the places worth a look: a fragment of a sensitive name, such as `ecret`, or a flag, such as ` -p`.
static CANDIDATES: LazyLock<[Prefilter; 2]> =
    LazyLock::new(|| scan::prefilters_for(&[names::KEYWORD_FRAGMENTS, commands::FLAG_STARTS].concat()));

pub struct SecretFinder {
    listed_names: ListedNames,
    tokens: TokenFinder,
}

impl SecretFinder {
    /// `listed_names` are the user's own, from `privacy.mask_keys`.
    pub fn new(listed_names: &[String]) -> Result<Self> {
        Ok(Self { listed_names: ListedNames::new(listed_names)?, tokens: TokenFinder::new() })
    }

    /// How surely a value under this name is a secret. `None` for an ordinary name.
    pub fn secrecy(&self, name: &str) -> Option<Secrecy> {
        if self.listed_names.is_listed(name.as_bytes()) {
            Some(Secrecy::Listed)
        } else if may_name_a_secret(name) {
            built_in_secrecy(name)
        } else {
            None
        }
    }

    /// In no order, and they may overlap. No secret includes a quote of JSON that is nested in the text.
    pub fn find(&self, text: &str) -> Vec<Secret> {
        let mut secrets = Vec::new();
        self.tokens.find(text.as_bytes(), &mut secrets);
        // Most short texts are one name or id, which leaves no room for a value beside it.
        if text.len() <= names::MAX_NAME_BYTES && text.bytes().all(names::is_in_name) {
            return secrets;
        }
        urls::find(text.as_bytes(), &mut secrets);
        for candidates in &*CANDIDATES {
            find_at_candidates(candidates, text, &mut secrets);
        }
        self.find_by_listed_name(text, &mut secrets);
        secrets
    }

    /// A listed name may be spelled with any case and separators, so no fragment finds it. This looks before each `:`
    /// and `=` instead.
    fn find_by_listed_name(&self, text: &str, secrets: &mut Vec<Secret>) {
        if !self.listed_names.has_listed() {
            return;
        }
        let bytes = text.as_bytes();
        let mut from = 0;
        for separator in memchr::memchr2_iter(b':', b'=', bytes) {
            let name_end = scan::skip_back_while(bytes, separator, |byte| b" \t\"'\\]*`".contains(&byte));
            if separator >= from && self.listed_names.is_listed(&bytes[..name_end]) {
                let found_before = secrets.len();
                // Only the end of a listed name is known.
                let name = SensitiveName { range: name_end..name_end, secrecy: Secrecy::Listed };
                pairs::values_of(bytes, &name, secrets);
                if let Some(last) = secrets[found_before..].last() {
                    from = last.range.end;
                }
            }
        }
    }
}

fn find_at_candidates(candidates: &Prefilter, text: &str, secrets: &mut Vec<Secret>) {
    let bytes = text.as_bytes();
    let mut from = 0;
    while let Some(found) = candidates.find(bytes, (from..bytes.len()).into()) {
        let found_before = secrets.len();
        if commands::FLAG_STARTS.contains(&&text[found.range()]) {
            // The flag itself starts after the space or the quote.
            from = found.start + 1;
            secrets.extend(commands::secret_after_flag(bytes, from));
        } else {
            let name = names::around(text, found.range());
            if let Some(end) = end_of_base64_around(bytes, &name) {
                // A real name may follow it without a break.
                from = name.end.max(end.saturating_sub(names::MAX_NAME_BYTES));
                continue;
            }
            from = name.end;
            find_by_name(text, name, secrets);
        }
        // Going on after the last secret keeps the search linear.
        if let Some(last) = secrets[found_before..].last() {
            from = from.max(last.range.end);
        }
    }
}

/// An image in base64 spells a name such as `pwd` by chance, and all the rest of it would pass for that name's value.
/// No sentence, not even with `+` for its spaces, runs this long without a mark.
fn end_of_base64_around(text: &[u8], name: &Range<usize>) -> Option<usize> {
    const MIN_BYTES_BEFORE: usize = 64;
    const MIN_BYTES: usize = 1024;
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
    let earlier = &text[name.end.saturating_sub(MIN_BYTES)..name.end];
    let bytes_before = earlier.len() - scan::skip_back_while(earlier, earlier.len(), is_base64);
    if bytes_before < name.len() + MIN_BYTES_BEFORE {
        return None;
    }
    let end = scan::skip_while(text, name.end, is_base64);
    (end > name.end && bytes_before + (end - name.end) >= MIN_BYTES).then_some(end)
}

/// Takes the value that is assigned to the name, or else one that stands near it.
fn find_by_name(text: &str, name: Range<usize>, secrets: &mut Vec<Secret>) {
    let Some(name) = names::sensitive_name(text, name) else { return };
    let bytes = text.as_bytes();
    let found_before = secrets.len();
    pairs::values_of(bytes, &name, secrets);
    if secrets.len() == found_before {
        secrets.extend(nearby::value_before(bytes, &name));
        nearby::value_after(bytes, &name, secrets);
    }
}

/// A quick test that rules out most texts. It is true whenever a word of the text has some [`built_in_secrecy`].
pub fn may_name_a_secret(text: &str) -> bool {
    CANDIDATES.iter().any(|candidates| candidates.find(text.as_bytes(), (0..text.len()).into()).is_some())
}
