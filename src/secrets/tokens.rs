//! Secrets that show by their own first letters: API keys, JWTs, bearer tokens, private keys.

use base64::prelude::{BASE64_STANDARD, Engine};
use regex_automata::util::prefilter::Prefilter;

use super::scan::{prefilters_for, run_length, skip_back_while};
use super::secret::Secret;
use super::values::is_placeholder;
use super::words::is_stock_word;

/// Each issuer's prefix. `sk-` covers OpenAI, Anthropic, OpenRouter, DeepSeek and Langfuse.
/// With the lists below, keep to 64 prefixes for each of the two searches: past that, one is no longer vectorised.
#[rustfmt::skip]
const KEY_PREFIXES: &[&str] = &[
    // Models and search.
    "sk-", "AIza", "ABSK", "bedrock-api-key-", "gsk_", "xai-", "hf_", "pplx-", "nvapi-", "r8_", "tvly-", "lsv2_", "pcsk_",
    // Code and packages.
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_", "pypi-", "dckr_pat_",
    // Other services.
    "sk_", "rk_live_", "whsec_", "GOCSPX-", "xox", "xapp-", "ATATT3", "lin_api_", "ntn_", "shpat_", "dop_v1_", "sbp_",
    "glsa_", "hvs.", "AGE-SECRET-KEY-",
];

/// Tokens of several parts, with dots between them: JWTs, Google's OAuth, SendGrid.
const DOTTED_PREFIXES: [&str; 3] = ["eyJ", "ya29.", "SG."];
const AWS_PREFIXES: [&str; 2] = ["AKIA", "ASIA"];
/// These are no part of the secret, which follows them.
#[rustfmt::skip]
const LEADING_TEXTS: &[&str] = &[
    "Bearer ", "bearer ", "Bearer%20", "Basic ", "IDENTIFIED BY '",
    // Signed URLs.
    "sig=", "Signature=", "signature=",
    // Webhooks, whose URL is their password.
    "slack.com/", "discord.com/api/webhooks/", "office.com/webhookb2/", "telegram.org/bot",
];
const PEM_BEGIN: &str = "-----BEGIN ";

/// No token is shorter, prefix included.
const MIN_BYTES: usize = 15;

/// Finds the prefixes by vectorised searches; the rest of a token is then read by hand, so no
/// input can make the search slow.
pub struct TokenFinder([Prefilter; 2]);

impl TokenFinder {
    pub fn new() -> Self {
        let prefixes = [KEY_PREFIXES, &DOTTED_PREFIXES, &AWS_PREFIXES, LEADING_TEXTS, &[PEM_BEGIN]].concat();
        Self(prefilters_for(&prefixes))
    }

    pub fn find(&self, text: &[u8], secrets: &mut Vec<Secret>) {
        for search in &self.0 {
            Self::find_with(search, text, secrets);
        }
    }

    fn find_with(search: &Prefilter, text: &[u8], secrets: &mut Vec<Secret>) {
        // A stretch that was measured and turned down is not measured again for the same prefix.
        // So `sk-sk-sk-…` takes linear time. Each entry is a prefix, and the end of its stretch.
        let mut turned_down = Vec::<(&[u8], usize)>::new();
        let mut from = 0;
        while text.len() - from >= MIN_BYTES
            && let Some(found) = search.find(text, (from..text.len()).into())
        {
            let prefix = &text[found.range()];
            from = found.end;
            turned_down.retain(|(_, end)| *end > found.start);
            let is_glued = !starts_word(&text[..=found.start]) && prefix != PEM_BEGIN.as_bytes();
            if is_glued || turned_down.iter().any(|(known, _)| *known == prefix) {
                continue;
            }
            if prefix == b"slack.com/" {
                let paths = ["services/", "triggers/", "workflows/"];
                let Some(path) = paths.iter().find(|path| text[from..].starts_with(path.as_bytes())) else {
                    continue;
                };
                from += path.len();
            }
            let (length, is_secret) = measure(prefix, &text[from..]);
            if is_secret {
                let start = if is_exactly_among(LEADING_TEXTS, prefix) { from } else { found.start };
                from += length;
                secrets.push((start..from).into());
            } else {
                turned_down.push((prefix, from + length));
            }
        }
    }
}

/// The length of what follows a prefix, and whether it makes a secret.
fn measure(prefix: &[u8], rest: &[u8]) -> (usize, bool) {
    let run = |extra: &[u8]| {
        let length = run_length(rest, |byte| byte.is_ascii_alphanumeric() || extra.contains(&byte));
        // A full stop ends the sentence, not the token.
        &rest[..rest[..length].iter().rposition(|&byte| byte != b'.').map_or(0, |last| last + 1)]
    };
    if prefix == PEM_BEGIN.as_bytes() {
        private_key(rest).map_or((0, false), |length| (length, true))
    } else if is_exactly_among(&AWS_PREFIXES, prefix) {
        let id = run(b"");
        (id.len(), (16..=20).contains(&id.len()) && !id.iter().any(u8::is_ascii_lowercase))
    } else if is_exactly_among(&DOTTED_PREFIXES, prefix) {
        let token = run(b"-_.=");
        (
            token.len(),
            token.len() >= 20 && (prefix == b"ya29." || token.contains(&b'.')) && looks_random(token),
        )
    } else if is_exactly_among(LEADING_TEXTS, prefix) {
        // A URL may escape its signature, and the addresses of Teams and Telegram have `@` and `:` in them.
        let token = run(b"-_.~+/=%@:");
        let is_secret = match prefix {
            b"Basic " => token.len() >= 8 && is_user_and_password(token),
            b"IDENTIFIED BY '" => !token.is_empty() && !is_placeholder(token) && !is_stock_word(token),
            _ => token.len() >= 8 && looks_random(token),
        };
        (token.len(), is_secret)
    } else if prefix == b"xox" && !matches!(rest, [_, b'-' | b'.', ..]) {
        // Slack's tokens start like `xoxb-`. A random id of letters may start with `xox` too.
        (0, false)
    } else {
        let key = run(b"-_");
        (key.len(), key.len() >= 12 && looks_random(key))
    }
}

fn is_exactly_among(prefixes: &[&str], prefix: &[u8]) -> bool {
    prefixes.iter().any(|known| known.as_bytes() == prefix)
}

/// Whether the last byte starts a word. `task-…` holds no key, but `\nsk-…` in JSON and `%20sk-…` in a URL do.
fn starts_word(text: &[u8]) -> bool {
    match text {
        [.., b'\\', b'n' | b't' | b'r'] => false,
        [.., b'\\', b'n' | b't' | b'r', _] | [.., b'\\', b'u', _, _, _, _, _] | [.., b'%', _, _, _] => true,
        [.., before, _] => !before.is_ascii_alphanumeric(),
        _ => true,
    }
}

/// Tells a key from words with hyphens, such as `sk-learn-compatible`.
fn looks_random(token: &[u8]) -> bool {
    let has_digit = |bytes: &[u8]| bytes.iter().any(u8::is_ascii_digit);
    let mut pieces = token.split(|byte| !byte.is_ascii_alphanumeric());
    let is_example = [b"xxxx", b"XXXX"].iter().any(|filler| memchr::memmem::find(token, *filler).is_some());
    let is_mixed = (has_digit(token) && token.iter().any(u8::is_ascii_uppercase))
        || pieces.any(|piece| piece.len() >= 16 || (piece.len() >= 6 && has_digit(piece)));
    is_mixed && !is_example
}

fn is_user_and_password(token: &[u8]) -> bool {
    BASE64_STANDARD.decode(token).is_ok_and(|pair| pair.contains(&b':') && str::from_utf8(&pair).is_ok())
}

/// The length of a PEM private key after `-----BEGIN `: to its end line, or as far as it goes.
fn private_key(rest: &[u8]) -> Option<usize> {
    let label = run_length(rest, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ');
    memchr::memmem::find(&rest[..label], b"PRIVATE KEY")?;
    let mut at = label;
    while let Some(&byte) = rest.get(at).filter(|byte| byte.is_ascii() && !b"\"'".contains(byte)) {
        at += 1;
        if byte == b'-' && rest[at..].starts_with(b"----END ") {
            at += 8 + run_length(&rest[at + 8..], |byte| byte.is_ascii_uppercase() || byte == b' ');
            return Some(at + run_length(&rest[at..], |byte| byte == b'-'));
        }
    }
    // Backslashes before a quote belong to it.
    Some(skip_back_while(rest, at, |byte| byte == b'\\'))
}
