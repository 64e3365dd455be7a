//! A tool's result to its shape. Only the start of a long result is read.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::template::template;
use super::{Failure, Outcome, ResultShape, head, pattern};
use crate::json::Json;

/// Past this length a result is a document, whatever its first words are.
const SHORT_BYTES: usize = 240;

pub fn judge(payload: &str) -> Outcome {
    let text = payload.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(payload, str::trim);
    match text {
        "" | "None" | "null" | "nil" | "undefined" | "''" => ResultShape::Blank.into(),
        _ if starts_like_error(text) => {
            Outcome { failure: Some(Failure::new("", text)), ..ResultShape::Value.into() }
        }
        _ if is_empty(text) => ResultShape::Empty.into(),
        _ if is_list(text) => ResultShape::List.into(),
        _ => Outcome {
            sentence: is_sentence(text).then(|| template(text).into()),
            ..ResultShape::Value.into()
        },
    }
}

/// Whether an object says that the call failed, in whichever field and order. `{"success": 0, "skipped": 3}`
/// counts things, and `{"job": 7, "error": "out of memory"}` tells of something else that failed.
pub fn reports_failure(result: &Json) -> bool {
    let is_blank = |value: &Json| match value {
        Json::Null => true,
        Json::Text(text) => ["", "none", "null", "ok"].iter().any(|word| text.eq_ignore_ascii_case(word)),
        Json::List(items) => items.is_empty(),
        Json::Map(fields) => fields.is_empty(),
        Json::Bool(flag) => !flag,
        Json::Number(_) => false,
    };
    let is_message = |value: &Json| matches!(value, Json::Text(_) | Json::Map(_)) && !is_blank(value);
    let is_error_key = |key: &str| matches!(key, "error" | "error_message" | "errorMessage");
    let has_error = result.fields().iter().any(|(key, value)| is_error_key(key) && is_message(value));
    let has_message = has_error || result.any(&["message", "msg", "reason"]).is_some_and(is_message);
    match result.any(&["success", "ok", "succeeded", "successful", "is_success", "isSuccess"]) {
        Some(Json::Bool(flag)) => !flag,
        Some(Json::Text(word)) if word.eq_ignore_ascii_case("false") => true,
        Some(number) => number.as_number() == Some(0.0) && has_message,
        None if result.str("status") == Some("error") => has_message,
        None => has_error && result.fields().iter().all(|(key, value)| is_error_key(key) || is_blank(value)),
    }
}

fn starts_like_error(text: &str) -> bool {
    static ANY_LENGTH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"^(?:
              (?:tool\s|mcp\s|api\s|http\s|internal\s|unexpected\s)? (?:error|exception|fatal|panic|failed)
                \s* (?: [:!] | -\s | $ | \(\w+\): | \[\w+\]: | (?:code:?\s)? -?\d+ \s* (?:[:(-]|$) )
            | error\s (?: occurred | (?:while|when|during|from|in|on|at|[a-z]+ing) \b [^\n:.]{0,80} : )
            | (?-i: [\w.]*[a-zA-Z](?:Error|Exception) ) \s? (?: [:(] | $ )
            | traceback\s\(most | an?\s(?:\w+\s)?(?:error|exception)\s(?:has\s)?occurred
            | \[error\] | <(?:tool_use_)?error>
            | (?:http(?:/[\d.]+)?|status(?:\scode)?:?) \s [45]\d\d \b
            | \{\s*['"] (?:
                  error(?:_?message)? ['"]\s*:\s* (?: ['"][^'"] | \{\s*['"] | true )
                | errors ['"]\s*:\s* \[\s*[{'"]
                | (?:status|type) ['"]\s*:\s* ['"]error['"]
                | status_?(?:code)? ['"]\s*:\s* [45]\d\d \b
                | (?:ok|success) ['"]\s*:\s* false
                | is_?error ['"]\s*:\s* true )
            )"#,
        )
    });
    static WHEN_SHORT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:
              (?:failed|unable)\sto\s | (?:could\snot|couldn't|cannot)\s(?:connect|open|read|parse|reach)\b
            | error\s(?:while|when|[a-z]+ing)\s
            | (?:the\s)?(?:\w+\s){0,2} (?:timed\sout) \b
            | (?:the\s)?(?:request|call|command|query|tool|tool\scall|operation|execution|connection)\s(?:failed|refused)\b
            | (?: (?:permission|access)\sdenied | rate\slimit\sexceeded ) (?: \s*(?:[-:;,.!(]|$) | \s(?:for|to|on|by|when|while)\b )
            | (?: forbidden | unauthori[sz]ed | timeout\s(?:after\s.*|exceeded) | internal\sserver\serror | service\sunavailable )
                \s* (?:[:.!(]|$)
            | you\s(?:do\snot|don't)\shave\s(?:permission|access) | you\sare\snot\sauthori[sz]ed
            | [45]\d\d:?\s(?:bad\s|unauthori|forbidden|not\sfound|too\smany|internal|service\sun|gateway|(?:client|server)\serror)
            | \S+:\s(?:\S+:\s)?(?:command\snot\sfound|no\ssuch\sfile|permission\sdenied)
            )",
        )
    });
    // Titles of documents, counts of nothing, and prose about what has timed out.
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"^(?:
              error\s(?:handling|reporting|logging|tracking|monitoring)\b
            | (?:error|failed):\s* (?: 0 \s* (?:[,;\n]|$) | (?:none|null) \s*$ )
            | \{\s*['"] error(?:_?message)? ['"]\s*:\s* ['"] (?:none|null|false|0|ok|no\serrors?) ['"]
            | timed\sout\s\w+s\s(?:are|were|get|will|must|can)\b
            )"#,
        )
    });
    let start = head(text, SHORT_BYTES).as_bytes();
    let is_short_prose = text.len() <= SHORT_BYTES && !text.starts_with(['[', '{']);
    (ANY_LENGTH.is_match(start)
        || (is_short_prose && WHEN_SHORT.is_match(start) && !says_nothing_found(text)))
        && !HARMLESS.is_match(start)
}

fn is_empty(text: &str) -> bool {
    static HOLLOW: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?: set\(\) | [\[({] (?:[\[\](){},\s]|None|null)* [\])}] )$"));
    text.len() <= SHORT_BYTES
        && (HOLLOW.is_match(text.as_bytes())
            || if text.starts_with(['{', '[']) { wraps_nothing(text) } else { says_nothing_found(text) })
}

fn says_nothing_found(text: &str) -> bool {
    static NOTHING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^[(<]? (?:sorry,?\s)? (?:there\s(?:are|were|is|was)\s)? (?:
              (?:no|0|zero)\s(?:[\w'-]+\s){0,6} (?:found|matched|match|matches|matching)\b
            | (?:no|0|zero)\s(?:\w+\s)?(?:results?|hits|documents?|records?|rows|entries|items|data|information)
                (?: \s*[.!)>]?$ | \s(?:for|available|returned)\b )
            | nothing\s(?:\w+\s)?(?:found|matched|matches)\b | empty\s(?:set|result)
            | (?:(?:i|we|the|your)\s)?(?:(?:search|query)\s)?(?:found|returned)\s(?:no|0|zero|nothing)\b
            | (?:(?:i|we|the|your)\s)?(?:(?:search|query)\s)?(?:could\snot|couldn't|did\snot|didn't|unable\sto)\s(?:find|match)\b
            | (?:[^\s:]+\s){0,3} not\sfound [.!]?$
            )",
        )
    });
    // From a linter or a scanner, finding nothing is the good news.
    static ALL_CLEAR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b(?:no|0|zero)\s(?:\w+\s)?(?:errors?|issues|problems|warnings|conflicts|violations|vulnerabilities)\b",
        )
    });
    NOTHING.is_match(text.as_bytes()) && !ALL_CLEAR.is_match(text.as_bytes())
}

/// `{"query": "x", "results": [], "total": 0}` wraps nothing; `{"name": "Bo", "tags": []}` is a record.
fn wraps_nothing(text: &str) -> bool {
    let python =
        || text.replace('\'', "\"").replace("None", "null").replace("True", "true").replace("False", "false");
    text.contains("[]")
        && serde_json::from_str(text)
            .or_else(|_| serde_json::from_str(&python()))
            .is_ok_and(|value| is_hollow(&value))
}

fn is_hollow(value: &Value) -> bool {
    static BOOKKEEPING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:q|query|search_?\w*|ok|success|message|note|page\w*|per_page|limit|offset|took|\w*(?:time|_ms)
            | request_?id|object|url|_shards|relation|namespace|usage|response_?header)$",
        )
    });
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => {
            ["", "ok", "success", "empty", "no_results", "not_found"].contains(&text.as_str())
        }
        Value::Array(items) => items.iter().all(|item| item.as_array().is_some_and(Vec::is_empty)),
        Value::Object(fields) => fields.iter().all(|(key, value)| {
            let is_all_clear = ["errors", "warnings"].contains(&key.as_str());
            !is_all_clear && (is_hollow(value) || (!value.is_array() && BOOKKEEPING.is_match(key.as_bytes())))
        }),
    }
}

fn is_list(text: &str) -> bool {
    let first_field = || head(text, 40).split_once(':').map(|(_, value)| value.trim_start());
    (text.starts_with('[') && text.ends_with(']') && !is_sentence(text))
        || text.starts_with("- ")
        || (text.starts_with('{') && first_field().is_some_and(|value| value.starts_with('[')))
}

/// A few words of prose that could stand in for a result. "Saved successfully" from two tools is no stand-in.
fn is_sentence(text: &str) -> bool {
    static PROSE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^[<\[(]? (?:[^\s{}\[\]"=|]+\x20){2,19} [^\s{}\[\]"=|]+ \]?$"#));
    static SUCCESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\b(?:success\w*|succeeded|done|completed?|ok|saved|sent|updated|created)\b")
    });
    text.len() <= SHORT_BYTES / 2
        && text.trim_start_matches(['<', '[', '(']).starts_with(char::is_alphabetic)
        && PROSE.is_match(text.as_bytes())
        && !SUCCESS.is_match(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(shape: ResultShape, failed: bool, results: &[&str]) {
        for result in results {
            let outcome = Outcome::of_result(result);
            assert_eq!((outcome.shape, outcome.failure.is_some()), (Some(shape), failed), "{result}");
        }
    }

    #[test]
    fn blanks_are_not_yet_empty() {
        check(ResultShape::Blank, false, &["", " \n", "None", "null", "\"\""]);
    }

    #[test]
    fn empty_collections_and_nothing_found_sentences_are_empty() {
        check(
            ResultShape::Empty,
            false,
            &["[]", "[ ]", "{}", "()", "[(None,)]", "\"[]\"", "{'hits': [], 'more': False}"],
        );
        check(
            ResultShape::Empty,
            false,
            &[r#"{"query": "leave", "results": [], "total": 0}"#, r#"{"data": {"rows": []}}"#],
        );
        check(
            ResultShape::Empty,
            false,
            &["No documents found", "No results.", "0 results for 'x'", "Ticket T-9 not found"],
        );
        check(
            ResultShape::Empty,
            false,
            &["Your search returned no hits", "Unable to find anything", "Nothing was found."],
        );
    }

    #[test]
    fn a_search_services_reply_without_matches_is_empty() {
        let replies = [
            r#"{"took":3,"timed_out":false,"_shards":{"total":1},"hits":{"total":{"value":0,"relation":"eq"},"hits":[]}}"#,
            r#"{"object":"list","data":[],"has_more":false,"url":"/v1/charges"}"#,
            r#"{"matches":[],"namespace":"faq","usage":{"readUnits":5}}"#,
            "No good Wikipedia Search Result was found",
        ];
        check(ResultShape::Empty, false, &replies);
        let others = [
            r#"{"answer":"Paris","results":[]}"#,
            r#"{"order_id":"A0","total":59.9,"documents":[]}"#,
            r#"{"status":"clean","files_scanned":120,"matches":[]}"#,
        ];
        check(ResultShape::Value, false, &others);
    }

    #[test]
    fn the_absence_of_an_error_is_no_failure() {
        let results =
            ["Failed: 0, Passed: 12", r#"{"error":"none"}"#, "Timed out sessions are purged nightly."];
        check(ResultShape::Value, false, &results);
        check(
            ResultShape::Value,
            true,
            &["Failed: 2, Passed: 10", "Error: 0 rows updated", "Timed out after 30s"],
        );
    }

    #[test]
    fn records_and_good_news_are_not_empty() {
        check(
            ResultShape::Value,
            false,
            &[r#"{"name": "Bo", "tags": []}"#, r#"{"ok": true, "errors": []}"#, "0", "false"],
        );
        check(ResultShape::Value, false, &["No errors found", "No refunds are available after 30 days."]);
        check(
            ResultShape::List,
            false,
            &["[0]", r#"[{"id": 1, "tags": []}]"#, "- a\n- b", r#"{"hits": [1], "rest": []}"#],
        );
    }

    #[test]
    fn a_result_that_starts_like_an_error_failed() {
        check(
            ResultShape::Value,
            true,
            &["Error: no seats", "ERROR 1064 (42000): syntax", "Error running query: no table"],
        );
        check(
            ResultShape::Value,
            true,
            &["ValueError: bad", "java.io.IOException: closed", "Failed to send", "403 Forbidden"],
        );
        check(
            ResultShape::Value,
            true,
            &["Request timed out", "Permission denied", "sh: jq: command not found", "HTTP 502"],
        );
        check(
            ResultShape::Value,
            true,
            &[
                r#"{"error": "down"}"#,
                "{'success': False}",
                r#"{"status": 503}"#,
                r#"{"status":"error","code":3}"#,
            ],
        );
    }

    #[test]
    fn the_word_error_in_a_document_is_no_failure() {
        check(
            ResultShape::Value,
            false,
            &[
                "Error handling: a guide",
                "Error budgets reset monthly",
                "Errors: 0",
                "Access denied pages list an owner",
            ],
        );
        check(
            ResultShape::Value,
            false,
            &["If you see Error: 5, restart", "Unauthorized absence is unpaid", "Timeout: 30"],
        );
        check(
            ResultShape::Value,
            false,
            &[r#"{"error": null, "rows": 4}"#, r#"{"error": ""}"#, r#"{"status": "failed"}"#],
        );
    }

    #[test]
    fn only_short_prose_is_kept_as_a_sentence() {
        let sentence = |result| Outcome::of_result(result).sentence;
        assert_eq!(sentence("[Output hidden by rule 12]").unwrap(), "[Output hidden by rule <*>]");
        for result in
            ["OK", "The file was saved", r#"{"a": "b c d e"}"#, "one line here\nand another", "[a, b]"]
        {
            assert_eq!(sentence(result), None, "{result}");
        }
    }
}
