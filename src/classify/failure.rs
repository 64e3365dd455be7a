//! An error's type and message to its cause and template.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::language_set::{LanguageSet, Pattern};
use super::outcome::{Failure, FailureCause};
use super::pattern::{compile, head};
use super::template::template;
use crate::json::unescaped;

/// How much of a message is read. Templates are far shorter, but quoted values can be long.
const READ_BYTES: usize = 1000;

impl Failure {
    /// From the error's type and message; either may be empty.
    pub fn new(error_type: &str, message: &str) -> Self {
        let error_type = short_type(error_type);
        let message = unwrapped(&unescaped(head(last_of_traceback(message.trim()), READ_BYTES)));
        let text = template(&message);
        let template = match (error_type, text.as_str()) {
            ("", "") => "no message".into(),
            (_, "") => error_type.into(),
            _ if text.contains(error_type) => text.as_str().into(),
            _ => format!("{error_type}: {text}").into(),
        };
        Self { cause: cause(error_type, &message, &text), template }
    }
}

/// `httpx.ReadTimeout` and `ReadTimeout` are one type, and `Exception` says nothing.
fn short_type(error_type: &str) -> &str {
    let name = error_type.trim().trim_end_matches(['\'', '>']).rsplit('.').next().unwrap_or_default();
    if ["Exception", "Error", "_OTHER"].contains(&name) { "" } else { head(name, 60) }
}

/// Python puts the error after the stack.
fn last_of_traceback(message: &str) -> &str {
    if !message.starts_with("Traceback") {
        return message;
    }
    let after_stack = message.rsplit_once("\n  ").map_or(message, |(_, rest)| rest);
    after_stack.split_once('\n').map_or(message, |(_, error)| error)
}

/// Takes the words out of `RuntimeError('…')` or `400 - {"message": "…"}`, where quotes hold no mere value.
fn unwrapped(message: &str) -> String {
    static REPR: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"^[^'"\n]*? (?:error|exception|timeout) \( ['"] [^'"\s]+ \s"#));
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        compile(r#"['"] (?:message|msg|detail|reason|error|error_?message) ['"] \s*:\s* ['"]"#)
    });
    if let Some(bracket_at) = message.find(['{', '['])
        && let Some(field) = FIELD.find(message.as_bytes())
    {
        return prefix_and_words(&message[..bracket_at], &message[field.end() - 1..]);
    }
    if REPR.is_match(message.as_bytes())
        && let Some(quote_at) = message.find(['\'', '"'])
    {
        return prefix_and_words(&message[..quote_at], &message[quote_at..]);
    }
    message.into()
}

/// `RuntimeError(` and `'no room')` give `RuntimeError: no room`.
fn prefix_and_words(prefix: &str, literal: &str) -> String {
    let prefix = prefix.trim_end_matches(['(', '-', ':', '.', ' ']);
    let words = quoted(literal);
    if prefix.is_empty() { words } else { format!("{prefix}: {words}") }
}

/// The content of the string literal that `text` starts with.
fn quoted(text: &str) -> String {
    let mut letters = text.chars();
    let quote = letters.next();
    let mut words = String::new();
    while let Some(letter) = letters.next() {
        if Some(letter) == quote {
            break;
        }
        if letter != '\\' {
            words.push(letter);
        } else if let Some(escaped) = letters.next() {
            words.push(if escaped == 'n' { '\n' } else { escaped });
        }
    }
    words
}

/// Words are sought in the template, where a quoted `'timeout'` argument cannot mislead.
fn cause(error_type: &str, message: &str, template: &str) -> FailureCause {
    static TIMEOUT: Pattern = Pattern::new(|words| words.timeout);
    static TIMEOUT_SETTING: Pattern = Pattern::new(|words| words.timeout_setting);
    static DENIED: Pattern = Pattern::new(|words| words.denied);
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r#"(?:^|\b(?:http(?:/[\d.]+)?|status|status_code|code|returned|error)['":=\s]+)(40[138]|504)\b"#,
        )
    });
    let status = STATUS.captures(error_type.as_bytes()).or_else(|| STATUS.captures(message.as_bytes()));
    let status = status.as_ref().map(|found| &found[1]);
    let languages = LanguageSet::of(template);
    let says = |words: &Pattern| languages.matches(words, error_type) || languages.matches(words, template);
    if matches!(status, Some(b"408" | b"504")) || (says(&TIMEOUT) && !says(&TIMEOUT_SETTING)) {
        FailureCause::Timeout
    } else if matches!(status, Some(b"401" | b"403")) || says(&DENIED) {
        FailureCause::Denied
    } else {
        FailureCause::Error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_template_keeps_the_type_and_the_words() {
        let traceback =
            "Traceback (most recent call last):\n  File \"a.py\", line 3\n    go()\nOSError: disk 2 is full";
        for (error_type, message, expected) in [
            ("", "", "no message"),
            ("httpx.ReadTimeout", "", "ReadTimeout"),
            ("RuntimeError", "service returned 500", "RuntimeError: service returned <*>"),
            ("RuntimeError", "RuntimeError: service returned 500", "RuntimeError: service returned <*>"),
            (
                "Exception",
                "RuntimeError('service returned 500')Traceback",
                "RuntimeError: service returned <*>",
            ),
            ("", "KeyError('colour')", "KeyError(<*>)"),
            ("", r#"{"error": "no order \"A\" here", "id": 4}"#, "no order <*> here"),
            (
                "",
                "Error code: 400 - {'error': {'message': \"It's too long\"}}",
                "Error code: 400: It's too long",
            ),
            ("", traceback, "OSError: disk <*> is full"),
        ] {
            assert_eq!(Failure::new(error_type, message).template, expected);
        }
    }

    #[test]
    fn timeouts_and_refusals_are_told_from_other_errors() {
        for (error_type, message, expected) in [
            ("TimeoutError", "no answer", FailureCause::Timeout),
            ("Exception", "TimeoutError('no answer came')", FailureCause::Timeout),
            ("", "request timed out after 30s", FailureCause::Timeout),
            ("", "DEADLINE_EXCEEDED", FailureCause::Timeout),
            ("504", "", FailureCause::Timeout),
            ("PermissionError", "salaries.csv", FailureCause::Denied),
            ("", "HTTP 403", FailureCause::Denied),
            ("", "You do not have permission to read this", FailureCause::Denied),
            ("TypeError", "unexpected keyword argument 'timeout'", FailureCause::Error),
            ("", "Unknown option --timeout", FailureCause::Error),
            ("ValueError", "timeout must be positive", FailureCause::Error),
            ("", "ticket T-504 is closed", FailureCause::Error),
            ("", "no order 403", FailureCause::Error),
        ] {
            assert_eq!(Failure::new(error_type, message).cause, expected, "{error_type} {message}");
        }
    }
}
