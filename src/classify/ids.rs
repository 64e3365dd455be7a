//! The ids and addresses in a text, and the arguments that hold one.
//!
//! People and programs write one id in many ways. So an id is compared by its *parts*: the runs of letters and digits
//! that have a digit, and email addresses whole.
//!
//! ```text
//! ORD-2001   #ord2001   order 2001             2001
//! ZFA04Y                                       zfa04y
//! 4471 2290 1800                               447122901800, and also each group
//! Mail Bo@Shop.de.                             bo@shop.de
//! ```

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::tool_name::words_of;
use crate::secrets::MARKER_START;

/// A shorter part, such as `17`, turns up by chance in any text.
const MIN_PART_BYTES: usize = 3;
const MAX_PART_BYTES: usize = 128;
/// A date, with its dashes, is one byte shorter.
const MIN_GROUPED_BYTES: usize = 11;

/// Calls `found` with each part that the text gives, in lower case. An id that is printed in groups, or a UUID that is
/// not, also gives the parts of its other form.
pub fn given_id_parts(text: &str, found: impl FnMut(&[u8])) {
    find_parts(text, true, found);
}

/// The same for an id that is used, in the one form that it has.
pub fn id_parts(text: &str, found: impl FnMut(&[u8])) {
    find_parts(text, false, found);
}

fn find_parts(text: &str, with_other_forms: bool, mut found: impl FnMut(&[u8])) {
    let text = text.as_bytes();
    let mut lower = [0; MAX_PART_BYTES];
    let mut give = |part: &[u8]| {
        if (MIN_PART_BYTES..=MAX_PART_BYTES).contains(&part.len()) {
            let lower = &mut lower[..part.len()];
            lower.copy_from_slice(part);
            lower.make_ascii_lowercase();
            found(lower);
        }
    };
    let mut from = 0;
    let mut groups_end = 0;
    while let Some(at) = next_digit_or_at_sign(text, from) {
        if text[at] == b'@' {
            give(address_around(text, at));
            from = at + 1;
            continue;
        }
        let (start, end) = run_around(text, at, u8::is_ascii_alphanumeric);
        let is_fraction = matches!(text[..start], [.., b'0'..=b'9', b'.']);
        if !is_fraction {
            give(without_prefix(&text[start..end]));
        }
        if with_other_forms && start >= groups_end {
            let groups = in_groups(&text[start..], end - start);
            groups_end = start + groups.len();
            if groups.len() >= MIN_GROUPED_BYTES && groups_end > end {
                give(without_prefix(&Vec::from_iter(
                    groups.iter().copied().filter(u8::is_ascii_alphanumeric),
                )));
            }
        }
        // A UUID without its dashes.
        if with_other_forms && end - start == 32 {
            for group in [0..8, 8..12, 12..16, 16..20, 20..32] {
                give(without_prefix(&text[start..end][group]));
            }
        }
        from = end;
    }
}

fn next_digit_or_at_sign(text: &[u8], from: usize) -> Option<usize> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[0-9@]").expect("the pattern is a constant"));
    START.shortest_match_at(text, from).map(|end| end - 1)
}

/// The start and end of the bytes around `at` that belong together. An escape before them, such as `\n` in JSON that
/// lies in JSON, is left out.
fn run_around(text: &[u8], at: usize, belongs: impl Fn(&u8) -> bool) -> (usize, usize) {
    let start = at - text[..at].iter().rev().take_while(|byte| belongs(byte)).count();
    let end = at + text[at..].iter().take_while(|byte| belongs(byte)).count();
    let escape_bytes = match (&text[..start], &text[start..end]) {
        ([.., b'\\'], [b'n' | b'r' | b't', ..]) => 1,
        ([.., b'\\'], [b'u', _, _, _, _, ..]) => 5,
        _ => 0,
    };
    (start + escape_bytes, end)
}

/// Empty if either side of the `@` is.
fn address_around(text: &[u8], at: usize) -> &[u8] {
    let (start, _) = run_around(text, at, |byte| byte.is_ascii_alphanumeric() || b"._%+-".contains(byte));
    let domain =
        text[at + 1..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte));
    let end = at + 1 + domain.count();
    let first = (start..at).find(|at| text[*at].is_ascii_alphanumeric());
    let last = (at + 1..end).rfind(|at| text[*at].is_ascii_alphanumeric());
    first.zip(last).map_or(&[], |(first, last)| &text[first..=last])
}

/// `2001` of `ORD2001`, so that it equals `ORD-2001`.
fn without_prefix(part: &[u8]) -> &[u8] {
    let number = &part[part.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()..];
    if number.len() >= MIN_PART_BYTES && number.iter().all(u8::is_ascii_digit) { number } else { part }
}

/// The start of the text that is printed in groups, as an IBAN or a long number is. One mark parts them all, and all but
/// the first are of digits and capitals.
fn in_groups(text: &[u8], first_group_bytes: usize) -> &[u8] {
    let mut end = first_group_bytes;
    let mark = text.get(end).filter(|mark| b" -".contains(mark));
    while mark.is_some() && text.get(end) == mark {
        let group = &text[end + 1..];
        let group = &group[..group.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()];
        if group.is_empty() || group.iter().any(u8::is_ascii_lowercase) {
            break;
        }
        end += 1 + group.len();
    }
    &text[..end]
}

const ID_WORDS: [&str; 7] = ["guid", "iban", "id", "ids", "sku", "uuid", "uuids"];
/// A key that is one of these, or one of these and a `number`, holds an id too.
#[rustfmt::skip]
const THINGS: [&str; 17] = [
    "account", "booking", "case", "confirmation", "contract", "customer", "flight", "invoice", "issue", "order",
    "payment", "policy", "recipient", "reservation", "subscription", "ticket", "tracking",
];
const NUMBER_WORDS: [&str; 8] = ["code", "key", "no", "nr", "num", "number", "ref", "reference"];
/// Their names look like ids: `SHA-256`.
const STANDARDS: [&str; 5] = ["AES", "ISO", "RFC", "RSA", "SHA"];
/// The caller is meant to make these up.
const FRESH_WORDS: [&str; 8] =
    ["call", "correlation", "external", "idempotency", "new", "nonce", "request", "trace"];

/// Whether an argument names something that must exist already. `key` is empty where it has none.
pub fn is_id_argument(tool: &str, key: &str, value: &str) -> bool {
    // Addresses, with or without names; `ORD-2001`; an IBAN.
    static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
        let address = r"[\w.%+-]+@[\w.-]+\.[A-Za-z]+";
        let shapes = format!(
            r"(?x-u)^(?: (?: (?:{address} | [A-Za-z.\x20]*<{address}>) [,;]?\x20? )+
                | \#?[A-Z]{{1,5}}[-_]\d{{3,}} | [A-Z]{{2}}\d\d[A-Z\d]{{11,30}} )$"
        );
        Regex::new(&shapes).expect("the pattern is a constant")
    });
    // A value that was masked by its key is not masked where the user typed it.
    let may_be_id = value.len() <= 8 * MAX_PART_BYTES && next_digit_or_at_sign(value.as_bytes(), 0).is_some();
    if !may_be_id || value.contains(MARKER_START) {
        return false;
    }
    let words = Vec::from_iter(words_of(key));
    let is_named = match words[..] {
        [.., last] if is_one_of(last, &ID_WORDS) => true,
        [only] => is_one_of(only, &THINGS),
        [.., thing, last] => is_one_of(thing, &THINGS) && is_one_of(last, &NUMBER_WORDS),
        [] => false,
    };
    if is_named && !value.contains(['@', ' ']) {
        return !words.iter().any(|word| is_one_of(word, &FRESH_WORDS)) && !names_what_is_made(tool, &words);
    }
    SHAPES.is_match(value.as_bytes()) && !STANDARDS.iter().any(|standard| value.starts_with(standard))
}

/// The `id` or `ticket_id` of `create_ticket` is that of the new ticket.
fn names_what_is_made(tool: &str, key: &[&str]) -> bool {
    let mut after_verb =
        words_of(tool).skip_while(|word| !is_one_of(word, &["create", "insert", "register"]));
    if after_verb.next().is_none() {
        return false;
    }
    match key {
        [word] => is_one_of(word, &["id", "guid", "uuid"]),
        [thing, ..] => after_verb.last().is_some_and(|made| made.eq_ignore_ascii_case(thing)),
        [] => false,
    }
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> String {
        let mut parts = Vec::new();
        id_parts(text, |part| parts.push(String::from_utf8_lossy(part).into_owned()));
        parts.join(" ")
    }

    #[test]
    fn an_id_has_the_same_parts_however_it_is_written() {
        for text in
            ["ORD-2001", "#ord2001", "order 2001.", r#"{\"id\":\n2001}"#, r"Nr.\u00a02001", "注文2001です"]
        {
            assert_eq!(parts(text), "2001", "{text}");
        }
        assert_eq!(parts(r"Mail Bo.Li@Shop.de, or\nal@shop.de."), "bo.li@shop.de al@shop.de");
    }

    #[test]
    fn a_text_gives_an_id_with_and_without_its_groups() {
        let gives = |text: &str, id: &str| {
            let mut given = Vec::new();
            given_id_parts(text, |part| given.push(part.to_vec()));
            parts(id).split(' ').all(|part| given.contains(&part.as_bytes().to_vec()))
        };
        assert!(gives("to GB29 NWBK 6016 1331 9268 19 now", "GB29NWBK60161331926819"));
        assert!(gives("to DE89 3704 0044 0532 0130 00.", "DE89370400440532013000"));
        assert!(gives("account 4471 2290 18, please", "4471229018"));
        assert!(gives("/Plan-1429989fe8ac4effbc8f57f56486db54", "1429989f-e8ac-4eff-bc8f-57f56486db54"));
        assert!(!gives("account 4471 2290 18", "4471229081"));
    }

    #[test]
    fn short_numbers_fractions_and_lone_signs_are_no_parts() {
        assert_eq!(parts("17 items at 0.8234 @ 5, @bo, bo@ and ZFA04Y"), "zfa04y");
    }

    #[test]
    fn an_argument_is_an_id_by_its_key_or_its_shape() {
        let ids = [
            ("order_id", "2001"),
            ("itemIds", "a7f3"),
            ("invoice_number", "77/2024"),
            ("order", "2001"),
            ("new_value", "bo@shop.de"),
            ("to", "Bo Li <bo@shop.de>, al@shop.de"),
            ("", "ORD-2001"),
        ];
        for (key, value) in ids {
            assert!(is_id_argument("refund", key, value), "{key}");
        }
        let others = [
            ("amount", "2001"),
            ("date", "2024-05-19"),
            ("page_number", "120"),
            ("filename", "report_2024.txt"),
            ("body", "Write to bo@shop.de"),
            ("hash", "SHA-256"),
            ("idempotency_id", "a7f3"),
            ("user_id", "[masked:3fa9c210]"),
        ];
        for (key, value) in others {
            assert!(!is_id_argument("refund", key, value), "{key}");
        }
    }

    #[test]
    fn the_id_of_a_new_thing_may_be_made_up() {
        let is_id = |key| is_id_argument("create_support_ticket", key, "T-1001");
        assert_eq!([is_id("id"), is_id("ticket_id"), is_id("order_id")], [false, false, true]);
    }
}
