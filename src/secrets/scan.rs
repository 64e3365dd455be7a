//! Moving through bytes: searches, runs of a kind, and quotes.
//!
//! JSON may be nested in JSON strings to any depth, so a quote comes with its count of backslashes: 0, 1, 3, 7 and so
//! on. A string ends at the first quote of its own depth or an outer one.
//!
//! ```text
//! "{\"password\": \"a\\\"b\"}"      the string that `\"` opened takes in `\\\"`, and ends at the next `\"`
//! ```

use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;

/// Two vectorised searches that together find the needles. A search compares only as many bytes as its shortest needle
/// has, so one needle of three bytes makes it stop at many wrong places. With the short needles in a search of their own,
/// the two together take under half the time of one.
pub fn prefilters_for(needles: &[&str]) -> [Prefilter; 2] {
    let (short, long): (Vec<&str>, Vec<&str>) = needles.iter().partition(|needle| needle.len() < 4);
    let prefilter =
        |needles: &[&str]| Prefilter::new(MatchKind::LeftmostFirst, needles).expect("no needle is empty");
    [prefilter(&short), prefilter(&long)]
}

/// How many bytes from the start pass the test.
pub fn run_length(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}

/// The place after the run of bytes that starts at `at` and passes the test.
pub fn skip_while(text: &[u8], at: usize, test: impl Fn(u8) -> bool) -> usize {
    at + run_length(&text[at..], test)
}

/// The start of the run of bytes that ends at `at` and passes the test.
pub fn skip_back_while(text: &[u8], at: usize, test: impl Fn(u8) -> bool) -> usize {
    text[..at].iter().rposition(|&byte| !test(byte)).map_or(0, |last| last + 1)
}

pub fn skip_spaces(text: &[u8], at: usize) -> usize {
    skip_while(text, at, |byte| byte == b' ' || byte == b'\t')
}

/// Whether the byte ends a value that has no quotes.
pub fn ends_bare_value(byte: u8) -> bool {
    byte <= b' ' || b"\"'`\\<>".contains(&byte)
}

#[derive(Clone, Copy, PartialEq)]
pub struct Quote {
    pub mark: u8,
    pub escapes: usize,
}

impl Quote {
    /// The quote that starts here, with its backslashes.
    pub fn at(text: &[u8], at: usize) -> Option<Self> {
        let escapes = run_length(text.get(at..)?, |byte| byte == b'\\');
        let mark = *text.get(at + escapes)?;
        matches!(mark, b'"' | b'\'').then_some(Self { mark, escapes })
    }

    pub fn length(self) -> usize {
        self.escapes + 1
    }

    /// Where the string ends that this quote has opened before `start`.
    pub fn end_of_string(self, text: &[u8], start: usize) -> usize {
        let rest = &text[start..];
        for at in memchr::memchr2_iter(b'"', self.mark, rest) {
            let escapes = at - skip_back_while(rest, at, |byte| byte == b'\\');
            // At this string's depth, a backslash is spelled with twice as many bytes as a quote.
            let is_inner = rest[at] == self.mark && (escapes + 1).is_multiple_of(2 * self.length());
            if !is_inner {
                return start + at - escapes;
            }
        }
        text.len()
    }
}
