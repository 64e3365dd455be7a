//! An error's type and message to its cause and template.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::template::template;
use super::{Failure, FailureCause, head, pattern};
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
        LazyLock::new(|| pattern(r#"^[^'"\n]*? (?:error|exception|timeout) \( ['"] [^'"\s]+ \s"#));
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"['"] (?:message|msg|detail|reason|error|error_?message) ['"] \s*:\s* ['"]"#)
    });
    let field = || Some((message.find(['{', '['])?, FIELD.find(message.as_bytes())?.end() - 1));
    let repr = || REPR.is_match(message.as_bytes()).then(|| message.find(['\'', '"']).map(|at| (at, at)))?;
    let Some((before, quote)) = field().or_else(repr) else { return message.into() };
    let (prefix, words) =
        (message[..before].trim_end_matches(['(', '-', ':', '.', ' ']), quoted(&message[quote..]));
    if prefix.is_empty() { words } else { format!("{prefix}: {words}") }
}

/// The content of the string literal that `text` starts with.
fn quoted(text: &str) -> String {
    let mut chars = text.chars();
    let (quote, mut words) = (chars.next(), String::new());
    while let Some(c) = chars.next().filter(|&c| Some(c) != quote) {
        words.extend(if c == '\\' { chars.next().map(|c| if c == 'n' { '\n' } else { c }) } else { Some(c) });
    }
    words
}

/// Words are sought in the template, where a quoted `'timeout'` argument cannot mislead.
fn cause(error_type: &str, message: &str, template: &str) -> FailureCause {
    static TIMEOUT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"timed?[\s_-]?out | deadline[\s_]?(?:has\s)?(?:exceeded|elapsed)"));
    static TIMEOUT_SETTING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:invalid|unknown|missing|argument|parameter|option|field|flag):?\s-*timeout\b
            | \btimeout\s(?:must|should|is\s(?:not|required)|value|argument|parameter)",
        )
    });
    static DENIED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:permission|access|authori[sz]ation)[\s_]?(?:is\s|was\s)?(?:denied|error|refused)
            | forbidden | unauthori[sz]ed | unauthenticated | authentication[\s_]?(?:error|failed|required)
            | \bnot\s(?:authori[sz]ed|permitted) | \b(?:EACCES|EPERM)\b
            | \bnot\sallowed\sto\s(?:access|read|view|see|open) | \bmay\snot\s(?:access|read|view|see|open)
            | (?:\bno|insufficient|missing|lacks?|not\shave|n't\shave)\s(?:the\s)?(?:permission|privilege|access\b)",
        )
    });
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?:^|\b(?:http(?:/[\d.]+)?|status|status_code|code|returned|error)['":=\s]+)(40[138]|504)\b"#,
        )
    });
    let status = [error_type, message].into_iter().find_map(|text| STATUS.captures(text.as_bytes()));
    let says = |words: &Regex| words.is_match(error_type.as_bytes()) || words.is_match(template.as_bytes());
    match status.as_ref().map(|found| &found[1]) {
        Some(b"408" | b"504") => FailureCause::Timeout,
        _ if says(&TIMEOUT) && !says(&TIMEOUT_SETTING) => FailureCause::Timeout,
        Some(_) => FailureCause::Denied,
        None if says(&DENIED) => FailureCause::Denied,
        None => FailureCause::Error,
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
