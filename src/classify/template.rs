//! A message without the parts that differ from one occurrence to the next.
//!
//! ```text
//! User Alice not found in 'orders' (HTTP 404)   ->   User <*> not found in <*> (HTTP 404)
//! ```
//!
//! First, whatever stands in quotes or braces becomes a hole. Then each word of the first line is kept or becomes
//! a hole: by its look (`is_value`), by its capitals (`is_name`), or by its place (`given`).
//!
//! A template goes into reports, exports and webhooks, so it also leaves out whatever was given as a value.

use std::sync::LazyLock;

use regex::Regex;

use super::given::is_given_value;
use super::lexicon::WordList;
use super::word::{HOLE, bare};
use crate::secrets::may_name_a_secret;

const MAX_CHARS: usize = 120;
/// Before an HTTP status.
const STATUS_LABELS: &[&str] =
    &["http", "status", "status_code", "statuscode", "code", "error", "answered", "responded"];
/// The first word of a status's reason, as in `500 Internal Server Error`.
#[rustfmt::skip]
const STATUS_REASONS: &[&str] = &[
    "Bad", "Client", "Conflict", "Forbidden", "Gateway", "Internal", "Not", "Server", "Service", "Too", "Unauthorized",
];

static COUNTED_NOUNS: WordList = WordList::new(|words| words.counted_nouns);
static ARTICLES: WordList = WordList::new(|words| words.articles);
static NEVER_NAMES: WordList = WordList::new(|words| words.never_names);

/// The first line of `message`, with each id, number, path, name and quoted value as a hole.
pub fn template(message: &str) -> String {
    static QUOTED_STATUS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"'([45][0-9]{2}(?: [A-Z][a-z]+){1,4})'").expect("the pattern is a constant")
    });
    let masked = without_enclosed(&QUOTED_STATUS.replace(message, "$1"));
    let words = first_line(&masked);
    let has_secret_name = may_name_a_secret(&masked);
    let mut template = String::new();
    let mut last_hole = None;
    for (at, word) in words.iter().enumerate() {
        let bare_word = bare(word);
        let (before, after) = word.split_once(bare_word).unwrap_or_default();
        if let Some(status) = http_status(&words, at) {
            template.extend([before, &status]);
        } else if is_value(bare_word, at)
            || is_name(&words, at)
            || is_given_value(&words, at, has_secret_name)
        {
            push_hole(&mut template, before);
            last_hole = Some(at);
        } else {
            let is_counted = last_hole.is_some_and(|hole| at - hole <= 3 && !ends_clause(&words[hole..at]));
            template.extend([before, bare_word]);
            if is_counted && COUNTED_NOUNS.words().any(|noun| noun == bare_word) {
                template.push('s');
            }
        }
        template.extend([after, " "]);
        // The rest would be cut off. A character has up to four bytes.
        if template.len() > 4 * MAX_CHARS + 4 {
            break;
        }
    }
    template.pop();
    if let Some((cut, _)) = template.char_indices().nth(MAX_CHARS) {
        template.replace_range(template[..cut].rfind(' ').unwrap_or(cut).., "…");
    }
    template
}

/// A line that ends in a colon only introduces the next.
fn first_line(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for line in text.lines() {
        words.extend(line.split_whitespace());
        if words.last().is_some_and(|word| !word.ends_with(':')) {
            break;
        }
    }
    words
}

/// The word at `at` as it goes into the template, if it is an HTTP status. A 404 and a 429 stay, since they are
/// different faults. A 500 and a 503 are mostly one fault, so both become `5xx`.
fn http_status(words: &[&str], at: usize) -> Option<String> {
    let word = bare(words[at]);
    let (key, number) = word.split_at(word.find('=').map_or(0, |sign| sign + 1));
    let is_label = |label: &str| STATUS_LABELS.iter().any(|known| label.eq_ignore_ascii_case(known));
    let is_labelled = match key.strip_suffix('=') {
        Some(key) => is_label(key),
        None => at > 0 && (is_label(bare(words[at - 1])) || words[at - 1].starts_with("HTTP/")),
    };
    let has_reason =
        key.is_empty() && words.get(at + 1).is_some_and(|next| STATUS_REASONS.contains(&bare(next)));
    if number.len() != 3 || !(is_labelled || has_reason) {
        return None;
    }
    match number.parse::<u16>().ok()? {
        400..=451 => Some(word.into()),
        500..=599 => Some(format!("{key}5xx")),
        _ => None,
    }
}

fn ends_clause(words: &[&str]) -> bool {
    let is_article = |word: &str| ARTICLES.words().any(|article| article == word);
    words.iter().any(|word| word.ends_with(['.', ',', ':', ';', '!', '?']) || is_article(word))
}

/// A list of values is one hole, however long it is.
fn push_hole(template: &mut String, opening: &str) {
    let listed = template.trim_end_matches([',', ' ']);
    if opening.is_empty() && listed.ends_with(HOLE) {
        template.truncate(listed.len());
    } else {
        template.extend([opening, HOLE]);
    }
}

/// Whether a word looks like an id, a number, a path or an address. Names of errors and codes such as
/// `ECONNREFUSED` or a leading `rate_limit_exceeded` do not.
fn is_value(word: &str, position: usize) -> bool {
    if word.contains(HOLE) {
        return word == HOLE || word.contains(|c: char| c.is_numeric() || c == '/');
    }
    let is_type = word.ends_with("Error") || word.ends_with("Exception") || word.ends_with("Timeout");
    let is_code = position == 0 || !word.contains(char::is_lowercase);
    let is_hex =
        |part: &str, digits| part.len() >= digits && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    !is_type
        && (word.contains(|c: char| c.is_numeric() || matches!(c, '/' | '\\' | '@' | '.' | '#'))
            || (word.contains('_') && !is_code)
            || word.rsplit_once('-').map_or(is_hex(word, 6), |(_, last)| is_hex(last, 4)))
}

/// Part of a capitalised name inside a sentence, as in `user Bo Li not found`; not `Bad Gateway`, nor `SQL`.
fn is_name(words: &[&str], at: usize) -> bool {
    let opens_sentence = |at: usize| at == 0 || words[at - 1].ends_with(['.', ':', '!', '?', '-', ']']);
    let stands_out = |at: &usize| words[*at].starts_with(char::is_uppercase) && !opens_sentence(*at);
    let could_be_name = |word: &&str| {
        let word = bare(word);
        let mut rest = word.chars().skip(1);
        let is_plain = word.len() > 1 && rest.clone().all(char::is_lowercase);
        // A booking code such as `QWERTY`, but not an error code such as `ENOENT`.
        let is_reference = word.len() >= 6 && !word.starts_with('E') && rest.all(char::is_uppercase);
        (is_plain || is_reference) && !NEVER_NAMES.has(word)
    };
    // The stretch of capitalised words that this one is part of.
    let Some(first) = (0..=at).rev().take_while(stands_out).last() else { return false };
    let last = (at..words.len()).take_while(stands_out).last().unwrap_or(at);
    let is_title = words[first - 1].starts_with(char::is_uppercase) && last + 1 == words.len();
    !is_title && words[first..=last].iter().all(could_be_name)
}

/// Replaces what stands in quotes or braces. Both nest, as in `near 'a = 'b' or c'`; an apostrophe is neither.
fn without_enclosed(message: &str) -> String {
    let mut masked = String::with_capacity(message.len());
    // The marks around the value that is being skipped, and how many of them are open. At 0, none is.
    let (mut opener, mut closer) = (' ', ' ');
    let mut depth = 0_u32;
    let mut previous = ' ';
    let mut letters = message.chars().peekable();
    while let Some(letter) = letters.next() {
        let next = letters.peek().copied().unwrap_or(' ');
        if depth > 0 {
            // Where one mark both opens and closes, it opens only at the start of a word.
            let starts_value = matches!(previous, ' ' | '(' | '=' | '\'') && next.is_alphanumeric();
            let is_apostrophe = letter == '\'' && next.is_alphanumeric();
            if letter == opener && (opener != closer || starts_value) {
                depth += 1;
            } else if letter == closer && !is_apostrophe {
                depth -= 1;
            }
        } else {
            let is_apostrophe = letter == '\'' && previous.is_alphanumeric();
            match closer_of(letter) {
                Some(mark) if !is_apostrophe => {
                    masked.push_str(HOLE);
                    opener = letter;
                    closer = mark;
                    depth = 1;
                }
                _ => masked.push(letter),
            }
        }
        previous = letter;
    }
    masked
}

fn closer_of(opener: char) -> Option<char> {
    match opener {
        '\'' | '"' | '`' => Some(opener),
        '‘' => Some('’'),
        '“' => Some('”'),
        '„' => Some('“'),
        '«' => Some('»'),
        '{' => Some('}'),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_do_not_split_a_fault() {
        for (expected, messages) in [
            ("HTTP 5xx from <*>", ["HTTP 500 from /a", "HTTP 502 from /b", "HTTP 503 from /c"]),
            (
                "User <*> not found in <*> (HTTP 404)",
                [
                    "User Alice not found in 'orders' (HTTP 404)",
                    "User 7 not found in {a: 1} (HTTP 404)",
                    "User Bo Li not found in /a (HTTP 404)",
                ],
            ),
            ("no order <*>", ["no order 12", "no order 7f3a-bb01", "no order deadbeef"]),
            (
                "cannot open <*>: gone",
                ["cannot open /a/b: gone", r"cannot open C:\x: gone", "cannot open a.txt: gone"],
            ),
            (
                "Table <*> doesn't exist",
                ["Table 'a' doesn't exist", "Table \"b c\" doesn't exist", "Table `d` doesn't exist"],
            ),
            (
                "near <*> at line <*>",
                ["near 'x' at line 1", "near 'a = 'b' or c' at line 2", "near '' at line 3"],
            ),
            (
                "User <*> not found",
                ["User Alice not found", "User bo_li not found", "User a@b.org not found"],
            ),
            ("bad items [<*>]", ["bad items [1]", "bad items [1, 2, 3]", "bad items ['a', 'b']"]),
            (
                "bad input <*>",
                ["bad input {}", "bad input {'a': {'b': 1}}", "bad input 3\nand a second line"],
            ),
            (
                "key [<*>] expired",
                ["key [masked:3fa2c1d0] expired", "key [masked:0000ffff] expired", "key [9] expired"],
            ),
            ("user <*> is away", ["user Bo Li is away", "user Ann is away", "user U-abcd is away"]),
            (
                "<*> validation errors",
                ["1 validation error", "2 validation errors", "1,000 validation errors"],
            ),
            (
                "<*> failed: no room",
                ["a.b() failed: no room", "a.c failed:\n  no room", "7 failed: no room\nmore"],
            ),
        ] {
            for message in messages {
                assert_eq!(template(message), expected);
            }
        }
    }

    #[test]
    fn no_value_of_a_key_a_flag_or_a_url_stays() {
        for (message, expected) in [
            ("login failed with PWD=violetwalrus", "login failed with <*>"),
            ("HTTP 500 for mode=violetwalrus, giving up", "HTTP 5xx for <*>, giving up"),
            ("curl -u bob:violetwalrus failed", "curl -u <*> failed"),
            ("deploy --force --region violetwalrus failed", "deploy --force --region <*> failed"),
            ("mysql -pvioletwalrus failed", "mysql <*> failed"),
            ("connect -Secret violetwalrus failed", "connect <*> failed"),
            ("bad password：violetwalrus", "bad <*>"),
            ("passphrase: red violetwalrus is wrong", "passphrase: <*> is wrong"),
            ("sent auth=(bob, violetwalrus) twice", "sent <*>) twice"),
            ("near IDENTIFIED BY violetwalrus", "near IDENTIFIED BY <*>"),
            ("cannot reach redis://:violetwalrus@cache", "cannot reach <*>"),
            ("bad setting pin = violetwalrus", "bad setting pin = <*>"),
            ("refused: Server=db;Pwd=violet walrus;Port=x", "refused: <*>"),
            ("refused (host: db, pin: violetwalrus)", "refused (host: <*>, pin: <*>)"),
            ("password violetwalrus was rejected", "password <*> was rejected"),
            ("the API key is violetwalrus", "the API key is <*>"),
            ("token: violetwalrus is old", "token: <*> is old"),
            ("no such user: violetwalrus", "no such user: <*>"),
            ("Authorization: Bearer violetwalrus is old", "Authorization: Bearer <*> is old"),
            ("login with [masked:abcdefab] failed", "login with [<*>] failed"),
        ] {
            assert_eq!(template(message), expected);
        }
    }

    #[test]
    fn a_status_stays_however_it_is_written() {
        assert_eq!(template("billing answered 500"), "billing answered 5xx");
        assert_eq!(template("failed with status=429 id=7"), "failed with status=429 <*>");
        assert_eq!(template("503 Service Unavailable"), "5xx Service Unavailable");
        assert_eq!(
            template("The requested URL returned error: 404"),
            "The requested URL returned error: 404"
        );
        assert_eq!(
            template("Server error '502 Bad Gateway' for url '/a'"),
            "Server error 5xx Bad Gateway for url <*>"
        );
        assert_eq!(template("HTTP/1.1 500 oops"), "<*> 5xx oops");
        assert_eq!(template("returned 500 rows"), "returned <*> rows");
    }

    #[test]
    fn words_that_name_the_fault_stay() {
        for message in [
            "Internal Server Error",
            "Connection Refused",
            "HTTP 404",
            "request failed with status code 429",
            "Client Error: Too Many Requests for url",
            "rate_limit_exceeded",
            "password authentication failed for user",
            "Invalid password: too short",
            "invalid token: signature differs",
            "login failed: timeout",
            "it is not in GROUP BY clause",
            "call ended with error=timeout",
            "rpc error: code = PermissionDenied desc = not allowed",
            "unknown option --force: see the help",
            "std::io::Error: token expired",
            "requests.ConnectionError: connect ECONNREFUSED",
            "an error in your SQL syntax; the users' table isn't there",
        ] {
            assert_eq!(template(message), message);
        }
    }
}
