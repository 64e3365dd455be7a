//! The words of a name, and the words that are no secret wherever they stand.

/// Types, states, and what messages and help texts say of a secret.
#[rustfmt::skip]
const STOCK_WORDS: &[&str] = &[
    // Types and empty values.
    "any", "bool", "boolean", "bytes", "empty", "false", "int", "integer", "nil", "no", "none", "null", "number",
    "object", "off", "on", "optional", "str", "string", "text", "true", "undefined", "unknown", "unset", "value",
    "varchar", "yes",
    // States.
    "accepted", "changed", "configured", "denied", "disabled", "enabled", "encrypted", "error", "expired",
    "failed", "failure", "found", "hashed", "hidden", "incorrect", "invalid", "malformed", "masked", "mismatch",
    "missing", "not", "ok", "passed", "present", "provided", "rejected", "removed", "required", "reset", "revoked",
    "set", "skipped", "unauthorized", "unavailable", "unchanged", "updated", "valid", "wrong",
    // Messages and help texts.
    "access", "api", "argument", "authentication", "cannot", "characters", "enter", "field", "flag", "instead", "key",
    "must", "option", "options", "parameter", "password", "should", "token", "too",
    // Names of methods, which mix letters and digits as passwords do.
    "aes128", "aes256", "argon2", "argon2id", "base32", "base64", "ed25519", "es256", "hs256", "oauth1", "oauth2",
    "pbkdf2", "rs256", "sha256", "sha512", "uuid4",
];

/// One of these makes a value an example to fill in: `your-api-key`.
const PLACEHOLDER_WORDS: &[&str] = &["here", "placeholder", "redacted", "replace", "todo", "your"];

pub fn is_stock_word(word: &[u8]) -> bool {
    is_among(STOCK_WORDS, word)
}

pub fn is_placeholder_word(word: &[u8]) -> bool {
    is_among(PLACEHOLDER_WORDS, word)
}

/// In any letter case.
pub fn is_among(words: &[&str], word: &[u8]) -> bool {
    words.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(word))
}

/// The words of a name in lower case, with a space between them: `x-APIKey_2` gives `x api key`.
pub fn lowercase_words(name: &str) -> String {
    let mut words = String::with_capacity(name.len() + 4);
    let mut letters = name.chars().peekable();
    let mut previous = ' ';
    while let Some(letter) = letters.next() {
        if letter.is_alphabetic() {
            let starts_word = !previous.is_alphabetic()
                || (letter.is_uppercase()
                    && (previous.is_lowercase() || letters.peek().is_some_and(|next| next.is_lowercase())));
            if starts_word && !words.is_empty() {
                words.push(' ');
            }
            // Far quicker, and nearly every name is ASCII.
            if letter.is_ascii() {
                words.push(letter.to_ascii_lowercase());
            } else {
                words.extend(letter.to_lowercase());
            }
        }
        previous = letter;
    }
    words
}
