//! The words of a message that were given as a value: to a key, to a flag, or as a password.
//!
//! Such a word may be a secret of letters only, which no look can tell from a word. So its place alone decides.

use super::template::{HOLE, core};
use crate::secrets::{MARKER_START, Secrecy, built_in_secrecy, is_stock_word};

/// These may stand between a secret's name and its value.
const LINKING_WORDS: &[&str] = &["is", "was", "=", "basic", "bearer", "token", "provided", "given"];

/// After a secret's name, these go on with the sentence. So do the stock words, and words that end in `ed`.
#[rustfmt::skip]
const SENTENCE_WORDS: &[&str] = &[
    "a", "an", "and", "are", "at", "bad", "but", "can", "connection", "correct", "could", "did", "does", "doesn't", "for",
    "format", "from", "has", "header", "in", "isn't", "length", "limit", "login", "may", "needs", "of", "or",
    "permission", "please", "policy", "request", "the", "timeout", "to", "unable", "user", "weak", "will", "with",
];

pub fn is_given_value(words: &[&str], at: usize) -> bool {
    let word = core(words[at]);
    if word.is_empty() || word == "=" {
        return false;
    }
    let previous = at.checked_sub(1).map_or("", |previous| words[previous]);
    let follows_sign = previous.ends_with('=') && !previous.ends_with("==");
    holds_value(words[at])
        || follows_sign
        || (is_flag(previous)
            && !holds_value(previous)
            && !is_flag(word)
            && !previous.ends_with([':', ',', '.', ';', ')']))
        || ends_setting(previous, words[at])
        || is_in_list_of_pairs(words, at)
        || follows_secret_name(words, at)
}

/// `key=value`, `user:password`, `-pvalue` and a marker. A key whose value is a hole already may stay.
fn holds_value(spelled: &str) -> bool {
    let word = core(spelled);
    let is_value = |value: &str| value.replace(HOLE, "").contains(char::is_alphanumeric);
    let has_glued_value = word.starts_with('-') && !word.starts_with("--") && word.len() > 3;
    spelled.contains(MARKER_START)
        || has_glued_value
        || word.split_once('=').is_some_and(|(_, value)| is_value(value))
        || word
            .replace("::", "")
            .split_once(':')
            .is_some_and(|(key, value)| is_value(value) && !key.ends_with("Error"))
}

fn is_flag(word: &str) -> bool {
    let name = word.trim_start_matches(['(', '[']).strip_prefix('-').map(|name| name.trim_start_matches('-'));
    name.is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains('='))
}

/// A value in a connection string may have a space in it: `Server=db;Password=two words;`.
fn ends_setting(previous: &str, word: &str) -> bool {
    previous.contains('=') && previous.contains(';') && !previous.ends_with(';') && word.contains(';')
}

/// `host: db, user: bob`. One pair alone is more often a cause, as in `login failed: timeout`.
fn is_in_list_of_pairs(words: &[&str], at: usize) -> bool {
    let is_pair = |value: usize| {
        let is_last = value + 1 == words.len();
        let ends = words.get(value).is_some_and(|word| is_last || word.ends_with([',', ';', ')']));
        value > 0 && ends && words[value - 1].ends_with(':')
    };
    is_pair(at) && (is_pair(at + 2) || is_pair(at.saturating_sub(2)))
}

/// `token: …` and `password is …`, unless the word says what is wrong, as in `password is too short`.
fn follows_secret_name(words: &[&str], at: usize) -> bool {
    let is_among =
        |known: &[&str], word: &str| known.iter().any(|known| core(word).eq_ignore_ascii_case(known));
    let word = core(words[at]);
    let goes_on =
        is_stock_word(word.as_bytes()) || is_among(SENTENCE_WORDS, word) || is_among(LINKING_WORDS, word);
    if goes_on || (word.ends_with("ed") && word.len() <= 10) {
        return false;
    }
    let mut has_colon = false;
    for name_at in (at.saturating_sub(3)..at).rev() {
        if words[name_at].ends_with([',', '.', ';']) {
            return false;
        }
        has_colon |= words[name_at].ends_with(':');
        let name = words[name_at.saturating_sub(1)..=name_at].join(" ");
        let is_telling = built_in_secrecy(core(words[name_at])).is_some();
        match built_in_secrecy(&name).filter(|_| is_telling) {
            Some(Secrecy::Certain) => return true,
            // With a colon, a sentence may follow too: `invalid token: signature differs`.
            Some(Secrecy::Likely) if has_colon => {
                return at + 1 == words.len() || word != words[at] || name_at + 1 < at;
            }
            _ if core(words[name_at]).eq_ignore_ascii_case("bearer") => return true,
            _ if !is_among(LINKING_WORDS, words[name_at]) => return false,
            _ => {}
        }
    }
    false
}
