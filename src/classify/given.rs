//! The words of a message that were given as a value: to a key, to a flag, or as a password.
//!
//! In `login failed with password violet`, `violet` is a secret that looks like any other word. So only its place
//! in the message can tell that it must stay out of the template.

use super::lexicon::WordList;
use super::word::{HOLE, bare};
use crate::secrets::{MARKER_START, Secrecy, built_in_secrecy, is_stock_word};

/// `has_secret_name` is false where no word can name a secret, which saves looking at each.
pub fn is_given_value(words: &[&str], at: usize, has_secret_name: bool) -> bool {
    let word = words[at];
    let previous = if at >= 1 { words[at - 1] } else { "" };
    let key = if at >= 2 && previous == "=" { words[at - 2] } else { "" };
    let follows_sign = previous.ends_with('=') && !previous.ends_with("==") && !names_cause(key);
    let follows_flag = is_flag(previous) && !previous.ends_with([':', ',', '.', ';', ')']) && !is_flag(word);
    let follows_lead =
        previous.eq_ignore_ascii_case("bearer") || (at >= 2 && words[at - 2..at] == ["IDENTIFIED", "BY"]);
    let is_given = holds_value(word)
        || ((follows_sign || follows_flag || follows_lead) && !is_message_word(word))
        || goes_on_with_value(previous, word)
        || ends_pair(words, at)
        || (has_secret_name && follows_secret_name(words, at));
    is_given && !["", "="].contains(&bare(word))
}

/// `key=value`, `user:password`, `-pvalue` and a marker. A key whose value is a hole already may stay.
fn holds_value(spelled: &str) -> bool {
    if !spelled.contains(['=', ':', '：', '-']) {
        return false;
    }
    let word = bare(spelled);
    let is_value = |value: &str| value.replace(HOLE, "").contains(char::is_alphanumeric);
    let has_glued_value = word.starts_with('-') && !word.starts_with("--") && word.len() > 3;
    if spelled.contains(MARKER_START) || has_glued_value {
        return true;
    }
    if let Some((key, value)) = word.split_once('=') {
        // `error=timeout` says what went wrong.
        let is_cause = names_cause(key) && is_message_word(value);
        if is_value(value) && !is_cause {
            return true;
        }
    }
    // The colons in `std::io` part no key from a value.
    match word.replace("::", "").split_once([':', '：']) {
        Some((key, value)) => is_value(value) && !key.ends_with("Error"),
        None => false,
    }
}

fn is_flag(word: &str) -> bool {
    let name = word.trim_start_matches(['(', '[']).strip_prefix('-').map(|name| name.trim_start_matches('-'));
    name.is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains('='))
}

/// A value may have a space in it: `Server=db;Password=two words;` and `auth=(bob, secret)`.
fn goes_on_with_value(previous: &str, word: &str) -> bool {
    let Some((_, value)) = previous.split_once('=') else { return false };
    let is_in_connection_string = previous.contains(';') && !previous.ends_with(';') && word.contains(';');
    is_in_connection_string || (value.starts_with(['(', '[']) && !value.contains([')', ']']))
}

/// `user: bob` at the end of a clause. What follows `failed:` or `reason:` is the cause, and stays.
fn ends_pair(words: &[&str], at: usize) -> bool {
    let Some(key) = at.checked_sub(1).and_then(|key| words[key].strip_suffix(':')) else { return false };
    let ends_clause = at + 1 == words.len() || words[at].ends_with([',', ';', ')', '.']);
    ends_clause && !names_cause(key) && !is_message_word(words[at])
}

fn names_cause(key: &str) -> bool {
    static CAUSE_KEYS: WordList = WordList::new(|words| words.cause_keys);
    let key = bare(key).to_ascii_lowercase();
    CAUSE_KEYS.words().any(|known| key.ends_with(known))
}

/// `token: …` and `password is …`, but not `password is too short`.
fn follows_secret_name(words: &[&str], at: usize) -> bool {
    if is_message_word(words[at]) {
        return false;
    }
    // Looks back up to three words for the name. After a colon, a passphrase may have several words.
    let mut has_colon = false;
    // Only linking words stand between the name and this word.
    let mut is_next = true;
    for name_at in (at.saturating_sub(3)..at).rev() {
        let name = words[name_at];
        if name.ends_with([',', '.', ';']) {
            return false;
        }
        has_colon |= name.ends_with(':');
        // The word before it counts too, as in `API key`.
        let whole_name = || words[name_at.saturating_sub(1)..=name_at].join(" ");
        match built_in_secrecy(name).and_then(|_| built_in_secrecy(&whole_name())) {
            Some(Secrecy::Certain) => return is_next || has_colon,
            Some(_) if has_colon => return is_next,
            _ if is_linking_word(bare(name)) => {}
            _ if is_message_word(name) || has_colon => return false,
            _ => is_next = false,
        }
    }
    false
}

/// Whether the word is known to belong to the message, and so is not a value.
fn is_message_word(word: &str) -> bool {
    static SENTENCE_WORDS: WordList = WordList::new(|words| words.sentence_words);
    let word = bare(word);
    is_stock_word(word.as_bytes()) || SENTENCE_WORDS.has(word) || is_linking_word(word)
}

fn is_linking_word(word: &str) -> bool {
    static LINKING_WORDS: WordList = WordList::new(|words| words.linking_words);
    LINKING_WORDS.has(word)
}
