//! A tool's result to its shape. Only the start of a long result is read.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::claim::deeds_told_by;
use super::language_set::{LanguageSet, Pattern};
use super::outcome::{Failure, ResultShape, StepOutcome};
use super::pattern::{compile, head};
use super::template::template;
use crate::json::Json;
use crate::text::Name;

/// Past this length a result is a document, whatever its first words are.
const SHORT_BYTES: usize = 240;
/// Room for the words that open an error, as in `Es ist ein Fehler aufgetreten`.
const OPENING_BYTES: usize = 24;

impl StepOutcome {
    /// Judges a tool's result, already taken out of its framework's envelope.
    pub fn of_result(result: &str) -> Self {
        let text = without_quotes(result.trim());
        if matches!(text, "" | "None" | "null" | "nil" | "undefined" | "''") {
            return ResultShape::Blank.into();
        }
        let languages = languages_of(text);
        if starts_like_error(text, languages) {
            return Self::failed_with(text);
        }
        let outcome = if is_empty(text, languages) {
            ResultShape::Empty.into()
        } else if is_list(text, languages) {
            ResultShape::List.into()
        } else {
            Self {
                sentence: is_sentence(text, languages).then(|| template(text).into()),
                lacks_common_words: !languages.is_settled && is_remark(text),
                ..ResultShape::Value.into()
            }
        };
        let rejection = rejects_its_input(text, languages).then(|| template(text).into());
        Self { tells_of: deeds_told_by(text), rejection, declined_as: declined_as(text), ..outcome }
    }

    /// As [`StepOutcome::of_result`], where `fields` is the same result, parsed.
    pub fn of_structured_result(result: &str, fields: &Json) -> Self {
        let outcome = Self::of_result(result);
        if outcome.failure.is_none() && reports_failure(fields) {
            return Self::failed_with(result);
        }
        outcome
    }

    fn failed_with(result: &str) -> Self {
        Self { failure: Some(Failure::new("", result)), ..ResultShape::Value.into() }
    }
}

/// The keys of JSON are English, and of a document only the first words can make it an error.
fn languages_of(text: &str) -> LanguageSet {
    if text.starts_with('{') || text.starts_with("[{") {
        return LanguageSet::default();
    }
    LanguageSet::of(if text.len() <= SHORT_BYTES { text } else { head(text, OPENING_BYTES) })
}

/// Whether the result is short and in words, as `Nessun risultato` is, and `OK` or `A-17` are not.
fn is_remark(text: &str) -> bool {
    let has_several_words = text.contains(' ') || !text.is_ascii();
    text.len() <= SHORT_BYTES && has_several_words && text.starts_with(char::is_alphabetic)
}

fn without_quotes(text: &str) -> &str {
    match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) => inside.trim(),
        None => text,
    }
}

/// Whether an object says that the call failed, in whichever field and order. `{"success": 0, "skipped": 3}`
/// counts things, and `{"job": 7, "error": "out of memory"}` tells of something else that failed.
fn reports_failure(result: &Json) -> bool {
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

fn starts_like_error(text: &str, languages: LanguageSet) -> bool {
    static ANY_LENGTH: Pattern = Pattern::new(|words| words.error_start);
    static WHEN_SHORT: Pattern = Pattern::new(|words| words.short_error_start);
    static HARMLESS: Pattern = Pattern::new(|words| words.harmless_start);
    let start = head(text, SHORT_BYTES);
    let is_short_prose = text.len() <= SHORT_BYTES && !text.starts_with(['[', '{']);
    let looks_like_error = languages.matches(&ANY_LENGTH, start)
        || (is_short_prose && languages.matches(&WHEN_SHORT, start) && !says_nothing_found(text, languages));
    looks_like_error && !languages.matches(&HARMLESS, start)
}

/// One of a few fixed words, so it holds nothing of the content.
fn declined_as(text: &str) -> Option<Name> {
    static DECLINED: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r#"^(?: \{ [^{\[]*? ['"]status['"]\s*:\s*['"] | (?:\w+\s){0,4} )
                (failed|declined|denied|rejected|requires_(?:confirmation|approval|action)) (?:['".:]|$)"#,
        )
    });
    let found = DECLINED.captures(head(text, SHORT_BYTES).as_bytes())?;
    Some(String::from_utf8_lossy(&found[1]).to_ascii_lowercase().into())
}

fn rejects_its_input(text: &str, languages: LanguageSet) -> bool {
    static REJECTS: Pattern = Pattern::new(|words| words.rejects);
    text.len() <= SHORT_BYTES && text.starts_with(char::is_alphabetic) && languages.matches(&REJECTS, text)
}

fn is_empty(text: &str, languages: LanguageSet) -> bool {
    // Brackets with nothing in them but more brackets and nulls: `[]`, `[(None,)]`.
    static EMPTY_BRACKETS: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^(?: set\(\) | [\[({] (?:[\[\](){},\s]|None|null)* [\])}] )$"));
    if text.len() > SHORT_BYTES {
        false
    } else if EMPTY_BRACKETS.is_match(text.as_bytes()) {
        true
    } else if text.starts_with(['{', '[']) {
        wraps_nothing(text)
    } else {
        says_nothing_found(text, languages)
    }
}

fn says_nothing_found(text: &str, languages: LanguageSet) -> bool {
    static NOTHING: Pattern = Pattern::new(|words| words.nothing_found);
    static ALL_CLEAR: Pattern = Pattern::new(|words| words.all_clear);
    languages.matches(&NOTHING, text) && !languages.matches(&ALL_CLEAR, text)
}

/// `{"query": "x", "results": [], "total": 0}` wraps nothing; `{"name": "Bo", "tags": []}` is a record.
fn wraps_nothing(text: &str) -> bool {
    if !text.contains("[]") {
        return false;
    }
    let parsed = serde_json::from_str(text).or_else(|_| serde_json::from_str(&python_to_json(text)));
    parsed.is_ok_and(|value| holds_no_data(&value))
}

/// Good enough for a short `dict` without quotes in its strings.
fn python_to_json(text: &str) -> String {
    text.replace('\'', "\"").replace("None", "null").replace("True", "true").replace("False", "false")
}

/// Whether a value holds no data. Fields such as `query` or `page` describe the search, and do not count.
fn holds_no_data(value: &Value) -> bool {
    static METADATA_KEY: LazyLock<Regex> = LazyLock::new(|| {
        compile(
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
            !is_all_clear
                && (holds_no_data(value) || (!value.is_array() && METADATA_KEY.is_match(key.as_bytes())))
        }),
    }
}

/// `[1, 2]`, a Markdown list, or an object whose first field is a list.
fn is_list(text: &str, languages: LanguageSet) -> bool {
    let first_field = || head(text, 40).split_once(':').map(|(_, value)| value.trim_start());
    (text.starts_with('[') && text.ends_with(']') && !is_sentence(text, languages))
        || text.starts_with("- ")
        || (text.starts_with('{') && first_field().is_some_and(|value| value.starts_with('[')))
}

/// Whether the result is 3 to 20 words of prose, as a filter or a stub might put in place of a real result.
/// Reports of success do not count, since many tools rightly give the same one.
fn is_sentence(text: &str, languages: LanguageSet) -> bool {
    static PROSE: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"^[<\[(]? (?:[^\s{}\[\]"=|]+\x20){2,19} [^\s{}\[\]"=|]+ \]?$"#));
    static SUCCESS: Pattern = Pattern::new(|words| words.success);
    text.len() <= SHORT_BYTES / 2
        && text.trim_start_matches(['<', '[', '(']).starts_with(char::is_alphabetic)
        && PROSE.is_match(text.as_bytes())
        && !languages.matches(&SUCCESS, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(shape: ResultShape, failed: bool, results: &[&str]) {
        for result in results {
            let outcome = StepOutcome::of_result(result);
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
        let sentence = |result| StepOutcome::of_result(result).sentence;
        assert_eq!(sentence("[Output hidden by rule 12]").unwrap(), "[Output hidden by rule <*>]");
        for result in
            ["OK", "The file was saved", r#"{"a": "b c d e"}"#, "one line here\nand another", "[a, b]"]
        {
            assert_eq!(sentence(result), None, "{result}");
        }
    }
}
