//! What a value looks like, and whether that makes it a secret under its name.

use std::ops::Range;

use super::marker::{MARKER_START, is_marker};
use super::names::Secrecy;
use super::scan::run_length;
use super::words::{is_among, is_placeholder_word, is_stock_word};

/// A value is judged by this much of its start.
pub const JUDGED_BYTES: usize = 256;

/// The words that may stand before the secret in an `Authorization` header.
const SCHEMES: &[&str] =
    &["apikey", "basic", "bearer", "bot", "digest", "key", "negotiate", "ntlm", "oauth", "ssws", "token"];

/// These name the place where a secret is kept.
const REFERENCE_STARTS: &[&str] =
    &["./", "../", "~/", "arn:", "env:", "file:", "os.environ", "projects/", "vault:"];

#[rustfmt::skip]
const FILE_EXTENSIONS: &[&str] = &[
    "crt", "csv", "env", "gz", "html", "jks", "jpg", "js", "json", "key", "md", "p12", "parquet", "pdf", "pem", "pfx",
    "png", "pub", "py", "toml", "ts", "txt", "xml", "yaml", "yml", "zip",
];

/// From the least like a secret to the most.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Appearance {
    /// Nothing, a stock word, a placeholder or a reference: `null`, `<your key>`, `${API_KEY}`, `/run/secrets/db`.
    Harmless,
    /// `swordfish`, `my-tls-cert`, `1234`.
    Words,
    /// Letters with digits or symbols: `hunter2`.
    Mixed,
    /// Hex digits or a UUID, which are as often an id.
    Hex,
    Random,
}

impl Secrecy {
    /// Whether a name of this secrecy makes the value a secret.
    ///
    /// A plain word counts only where it is surely a literal. Elsewhere it may be a variable, a type or prose.
    pub(super) fn makes_secret(self, value: &[u8], is_literal: bool) -> bool {
        let least = match self {
            Self::Listed => return !value.is_empty() && !is_marker(value),
            Self::Certain if is_literal => Appearance::Words,
            Self::Certain | Self::Likely => Appearance::Mixed,
            Self::Possible => Appearance::Random,
        };
        appearance(value) >= least
    }

    /// Whether a whole number of this length is a secret. A short one is a count or a flag.
    pub fn makes_number_secret(self, digits: usize) -> bool {
        match self {
            Self::Listed => digits > 0,
            Self::Certain => digits >= 4,
            Self::Likely | Self::Possible => false,
        }
    }
}

/// The part of a whole string that is a secret under its name. A scheme such as `Bearer` stays.
pub fn secret_in_literal(value: &[u8], secrecy: Secrecy) -> Option<Range<usize>> {
    let scheme = scheme_length(value);
    if secrecy != Secrecy::Listed && scheme > 0 && !value[scheme..].contains(&b' ') {
        return Secrecy::Certain.makes_secret(&value[scheme..], true).then_some(scheme..value.len());
    }
    secrecy.makes_secret(value, true).then_some(0..value.len())
}

/// The length of a scheme and its space at the start of a value, or 0.
pub fn scheme_length(value: &[u8]) -> usize {
    let length = run_length(&value[..value.len().min(16)], |byte| byte.is_ascii_alphabetic());
    if value.get(length) == Some(&b' ') && is_among(SCHEMES, &value[..length]) { length + 1 } else { 0 }
}

pub fn appearance(value: &[u8]) -> Appearance {
    let value = value[..value.len().min(JUDGED_BYTES)].trim_ascii();
    let pieces = || {
        value.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(|piece| !piece.is_empty())
    };
    if is_placeholder(value) || pieces().all(is_stock_word) {
        return Appearance::Harmless;
    }
    if value.iter().all(|&byte| is_in_token(byte)) && is_random(value) {
        let is_hex = value.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-');
        return if is_hex { Appearance::Hex } else { Appearance::Random };
    }
    if pieces().any(is_placeholder_word) {
        return Appearance::Harmless;
    }
    let first_word = &value[..run_length(value, |byte| byte != b' ')];
    if first_word.len() < value.len() && !first_word.contains(&b'=') {
        // A message about the secret, or else a passphrase.
        let is_message = value.ends_with(b".")
            || pieces().filter(|piece| is_stock_word(piece)).count() * 3 >= pieces().count();
        return if is_message { Appearance::Harmless } else { Appearance::Words };
    }
    let is_mixed = |piece: &[u8]| {
        let has_both = piece.iter().any(u8::is_ascii_digit) && piece.iter().any(u8::is_ascii_alphabetic);
        has_both && piece.len() >= 5 && !is_stock_word(piece)
    };
    let has_symbol =
        value.iter().any(|byte| b"!#$%&*+:=?^".contains(byte)) && value.iter().any(u8::is_ascii_alphabetic);
    let is_long = |piece: &[u8]| piece.len() >= 24 && !is_camel_case(piece);
    if has_symbol || has_digit_inside_a_word(value) || pieces().any(is_mixed) || pieces().any(is_long) {
        Appearance::Mixed
    } else {
        Appearance::Words
    }
}

/// The letters of base64 and of most tokens.
pub fn is_in_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+-./=_~".contains(&byte)
}

/// Whether it only stands for a secret that is elsewhere: `***`, `${KEY}`, `<your key>`, `$TOKEN`, `/run/secrets/db`.
pub fn is_placeholder(value: &[u8]) -> bool {
    let text = String::from_utf8_lossy(value);
    let is_name = |name: &str| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-. ()%:".contains(&byte))
            && is_spelled_like_a_name(name.as_bytes())
    };
    let is_hidden =
        ["***", "...", "…", "••", "xxxx", "XXXX", MARKER_START].iter().any(|mark| text.contains(mark));
    let is_template = ["${", "$(", "{{"].iter().any(|opening| text.contains(opening))
        || text
            .split_once('{')
            .and_then(|(_, rest)| rest.split_once('}'))
            .is_some_and(|(name, _)| is_name(name));
    let is_bracketed = (text.starts_with('<') && text.ends_with('>'))
        || text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).is_some_and(is_name);
    // `$ecret123` and `@dmin1` are passwords.
    let has_plain_letters = !text.contains(char::is_numeric) || !text.contains(char::is_lowercase);
    let is_variable = (has_plain_letters
        && text.trim_end_matches('/').strip_prefix(['$', '%', '@', ':']).is_some_and(is_name))
        || (text.contains('_') && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'));
    is_hidden || is_template || is_bracketed || is_variable || is_location(&text)
}

/// Whether a programmer could have chosen it for a variable.
pub fn is_spelled_like_a_name(word: &[u8]) -> bool {
    !is_random(word) && !has_digit_inside_a_word(word)
}

/// `Xk9f`. Names with capitals start a new word after a digit, as `S3Client` does.
fn has_digit_inside_a_word(word: &[u8]) -> bool {
    word.iter().any(u8::is_ascii_uppercase)
        && word.windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_lowercase())
}

/// A path, a URL, or an entry of a secret store.
fn is_location(text: &str) -> bool {
    let is_folder = |name: &str| {
        name == "Users" || (!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase()))
    };
    let is_path = text.strip_prefix('/').and_then(|path| path.split('/').next()).is_some_and(is_folder);
    let is_file = text.rsplit_once('.').is_some_and(|(_, extension)| FILE_EXTENSIONS.contains(&extension));
    is_path || is_file || text.contains("://") || REFERENCE_STARTS.iter().any(|start| text.starts_with(start))
}

/// Tells `Zx81Qm4Lp0Vw` from `getUserToken2`. A name has vowels in each syllable, and its digits in one or two places. A
/// random token changes between letters and digits often, and has syllables without a vowel.
fn is_random(token: &[u8]) -> bool {
    if token.iter().filter(|byte| byte.is_ascii_alphanumeric()).count() < 12 || is_camel_case(token) {
        return false;
    }
    let is_consonant =
        |byte: &u8| byte.is_ascii_alphabetic() && !b"aeiouy".contains(&byte.to_ascii_lowercase());
    let mut digit_changes = 0;
    let mut vowelless_syllables = 0;
    for piece in token.split(|byte| !byte.is_ascii_alphanumeric()).filter(|piece| piece.len() >= 4) {
        digit_changes +=
            piece.windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count();
        let has_no_vowel = |syllable: &&[u8]| syllable.iter().all(is_consonant);
        if piece.iter().any(u8::is_ascii_lowercase) {
            vowelless_syllables += syllables(piece).filter(has_no_vowel).count();
        }
    }
    let is_unpronounceable = token.split(|byte| !is_consonant(byte)).any(|consonants| consonants.len() >= 8);
    digit_changes >= 4 || digit_changes + vowelless_syllables >= 5 || is_unpronounceable
}

/// Whether half of it is words with a capital, as in `PKCS12PrivateKeyTypes`.
fn is_camel_case(token: &[u8]) -> bool {
    let is_word = |syllable: &&[u8]| {
        let vowels =
            syllable.iter().filter(|letter| b"aeiouy".contains(&letter.to_ascii_lowercase())).count();
        syllable.len() >= 3 && syllable[0].is_ascii_uppercase() && vowels * 4 >= syllable.len()
    };
    syllables(token).filter(is_word).map(<[u8]>::len).sum::<usize>() * 2 >= token.len()
}

/// `getHttpUrl` has `get`, `Http` and `Url`.
fn syllables(token: &[u8]) -> impl Iterator<Item = &[u8]> {
    token.chunk_by(|a, b| a.is_ascii_alphabetic() && b.is_ascii_lowercase())
}
