//! The parts of a tool's result that are new in every call, whatever the call did.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pattern::compile;

/// Tools put them before or after what they have to say, so only this much of each end of a result is searched.
const END_BYTES: usize = 200;

/// The result without its process ids, wall times and clock times. `\xff` ends a key in a result's canonical form.
pub fn without_volatile_parts(result: &[u8]) -> Cow<'_, [u8]> {
    static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r#"(?: \b p g? id s? | \b process (?:[\s_]?id)? | (?:chunk|request|trace) [\s_-]? id )
                [\s:="'\#\xff]+ [a-z_-]* \d [\w-]*
            | (?: (?:wall|real|cpu|run|exec|execution|response|processing|query) [\s_]? time | elapsed | took | latency
                | duration[\s_]?(?:ms|s|sec|seconds)\b | time[\s_]?ms | timestamp )
                [a-z_]* [\s:="'\xff]+ \d [\d.:tz+-]* (?:e-?\d+)?
            | (?: \b in | \b after | \b time: | \b duration:? | \b real | \( ) \s* (?:\d+m\s?)? [\d.]+ \s? (?:ms|s|secs?|seconds) \b
            | (?: (?m:^) | \[ | \b (?:time|ts|now|at|checked_at|as\sof) [\s:="'\xff]+ )
                (?: \d{4}-\d\d-\d\d [t\s] )? \d\d : \d\d : \d\d (?:[.,]\d+)?
            | \( node: \d+ | \d\d t \d\d _ \d\d _ \d\d _ \d+ z"#,
        )
    });
    let (head, rest) =
        result.split_at(if result.len() > 2 * END_BYTES { word_end(result) } else { result.len() });
    let (middle, tail) = rest.split_at(rest.len().saturating_sub(END_BYTES));
    let (plain_head, plain_tail) = (VOLATILE.replace_all(head, b""), VOLATILE.replace_all(tail, b""));
    if plain_head.len() + plain_tail.len() == head.len() + tail.len() {
        return Cow::Borrowed(result);
    }
    [&plain_head, middle, &plain_tail].concat().into()
}

/// The end of the word at [`END_BYTES`], so that no number is cut in two.
fn word_end(result: &[u8]) -> usize {
    END_BYTES + result[END_BYTES..2 * END_BYTES].iter().take_while(|byte| byte.is_ascii_graphic()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_alike(pattern: &str) -> bool {
        let [a, b] = ["7", "1342"].map(|number| pattern.replace('#', number));
        without_volatile_parts(a.as_bytes()) == without_volatile_parts(b.as_bytes())
    }

    #[test]
    fn results_that_differ_only_in_a_process_id_or_a_time_are_alike() {
        let patterns = [
            "Chunk ID: e4#d\nWall time: 0.# seconds\nOutput:\nport = 8150",
            "Output: none\nProcess Group PGID: #",
            "{'pid': #, 'status': 'stuck', 'elapsed_ms': #}",
            "started process #; 3 passed in 0.#s",
            "[2026-01-02T10:11:12.#Z] still locked (# ms)",
            "(node:#) Warning: slow",
            "request_id=req_#a: nothing changed",
        ];
        let long = "the same line of a long file\n".repeat(40);
        for pattern in patterns {
            assert!(are_alike(pattern), "{pattern}");
            assert!(are_alike(&format!("{pattern}\n{long}{pattern}")), "{pattern}");
        }
    }

    #[test]
    fn other_numbers_are_news() {
        for pattern in [
            "#% done",
            "order_id: #",
            "Transcoded up to 00:20:00.#",
            "# passed in 0.3s",
            "arrives in # days",
            "rapid # times",
            "duration: # nights",
        ] {
            assert!(!are_alike(pattern), "{pattern}");
        }
    }
}
