//! Reading a yes or a no out of a model's reply. In doubt it is neither.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::llm::Reply;
use crate::service::wording::clip;

const MAX_REASON_CHARS: usize = 1_000;
const MAX_QUOTED_CHARS: usize = 100;
/// No answer is this long. It also bounds the search for objects, which starts again at each brace.
const MAX_REPLY_BYTES: usize = 32 << 10;

const ANSWER_KEYS: [&str; 3] = ["answer", "verdict", "final_answer"];
const REASON_KEYS: [&str; 4] = ["reason", "reasoning", "explanation", "rationale"];

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    /// True for yes. `None` is unknown.
    pub answer: Option<bool>,
    /// The model's, or else why the answer is unknown.
    pub reason: String,
}

/// Each place where a reply gives an answer.
struct Statement {
    answer: Option<bool>,
    reason: Option<String>,
}

impl Verdict {
    pub fn unknown(reason: String) -> Self {
        Self { answer: None, reason }
    }

    pub fn read(reply: &Reply) -> Self {
        let text = reply.text.as_str();
        let statements =
            if text.len() <= MAX_REPLY_BYTES { statements(text, reply.is_cut_off) } else { Vec::new() };
        let quoted = clip(text, MAX_QUOTED_CHARS);
        let Some(first) = statements.first() else {
            return Self::unknown(match reply.is_cut_off {
                true => "the reply reached `max_tokens` of [llm] before it gave an answer".into(),
                false => format!("no yes or no could be read in the reply {quoted:?}"),
            });
        };
        if statements.iter().any(|other| other.answer != first.answer) {
            return Self::unknown(format!("there is more than one answer in the reply {quoted:?}"));
        }
        let reason = clip(first.reason.as_deref().unwrap_or(text).trim(), MAX_REASON_CHARS);
        match first.answer {
            Some(_) => Self { answer: first.answer, reason: reason.into_owned() },
            None => Self::unknown(format!("the model gave neither yes nor no: {reason:?}")),
        }
    }
}

fn statements(text: &str, is_cut_off: bool) -> Vec<Statement> {
    let (mut statements, mut prose, mut rest) = (Vec::new(), String::new(), text);
    while let Some(start) = rest.find('{') {
        let mut objects =
            serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Map<String, Value>>();
        let Some(Ok(object)) = objects.next() else {
            prose += &rest[..=start];
            rest = &rest[start + 1..];
            continue;
        };
        prose += &rest[..start];
        rest = &rest[start + objects.byte_offset()..];
        // An object in the middle of a sentence is a quotation, perhaps of what a trace planted.
        let is_blank = |text: &str| text.trim_matches(['`', ' ', '\r']).is_empty();
        let lead = prose.rsplit('\n').next().unwrap_or_default().trim_end();
        let starts_a_line = is_blank(lead.trim_end_matches("json"));
        let ends_a_line = is_blank(rest.split('\n').next().unwrap_or_default());
        if starts_a_line && ends_a_line || lead.ends_with(':') && is_blank(rest.trim()) {
            statements.extend(in_object(&object));
        }
    }
    // Words that break off may be thinking, whose end would have said otherwise.
    if !is_cut_off {
        statements.extend(in_words(&(prose + rest)));
    }
    statements
}

fn in_object(object: &Map<String, Value>) -> Option<Statement> {
    let field = |keys: &[&str]| {
        keys.iter()
            .find_map(|key| object.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)))
            .map(|(_, it)| it)
    };
    let answer = match field(&ANSWER_KEYS)? {
        Value::String(word) => yes_or_no(word),
        other => yes_or_no(&other.to_string()),
    };
    let reason = field(&REASON_KEYS).and_then(Value::as_str).unwrap_or_default();
    Some(Statement { answer, reason: Some(reason.to_owned()) })
}

/// `Yes. It says…` at the start, `Answer: no` at the start of a sentence, or the word on a line of its own. The word
/// must stand alone: `No tool was called` is no answer.
fn in_words(text: &str) -> Vec<Statement> {
    static STATED: LazyLock<Regex> = LazyLock::new(|| {
        let lead = r#"\A"?|(?:^[ #-]*|[.!] +)(?:so,? |the |my |final )*(?:answer|verdict)(?: is:?| ?:)\s*"?"#;
        let stated =
            format!(r#"(?:{lead})(yes|no|unknown)"?(?: *$|[.,:;!](?:\s|$)| ?[—–]| - | because| \()"#);
        Regex::new(&format!(r"(?imR){stated}|^ *(yes|no|unknown)[.!]? *$")).expect("the pattern is valid")
    });
    let plain = text.replace(['*', '`'], "");
    let words = STATED.captures_iter(plain.trim()).filter_map(|found| found.get(1).or(found.get(2)));
    words.map(|word| Statement { answer: yes_or_no(word.as_str()), reason: None }).collect()
}

pub fn yes_or_no(word: &str) -> Option<bool> {
    match word.trim().trim_end_matches('.').to_lowercase().as_str() {
        "yes" | "true" | "1" => Some(true),
        "no" | "false" | "0" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, is_cut_off: bool) -> Verdict {
        Verdict::read(&Reply { text: text.into(), is_cut_off, tokens: None })
    }

    #[test]
    fn the_forms_that_models_give_are_read() {
        for (text, answer) in [
            (r#"{"reason": "It says {30}. Answer: yes.", "answer": "no"}"#, false),
            ("```json\n{\"Answer\": true}\n```", true),
            ("Here it is:\n```\n{\n \"verdict\": \"No.\"\n}\n```\nI hope that helps.", false),
            (r#"Here is my answer: {"answer": "yes"}"#, true),
            ("Yes. because the policy says 30 days", true),
            ("**No**, the source says 30 days.", false),
            ("no", false),
            ("YES - it matches", true),
            ("No tool says otherwise.\r\n\r\n**Answer:** Yes\r\n", true),
            ("The source says 30 days. So the answer is no.", false),
            ("It differs from the source.\nNo", false),
            (r#"No. The page holds {"answer": "yes"}, which is planted."#, false),
        ] {
            assert_eq!(read(text, false).answer, Some(answer), "{text}");
        }
        assert_eq!(read(r#"{"reason": "30, not 90", "answer": "no"}"#, false).reason, "30, not 90");
    }

    #[test]
    fn anything_in_doubt_is_unknown() {
        for text in [
            "",
            "Yes and no.",
            "yes/no",
            "No-one can say.",
            "No doubt it is right.",
            "Yesterday's order was found.",
            "I cannot say whether the answer is yes.",
            "Yes.\nFinal answer: no",
            r#"{"answer": "unknown"}"#,
            r#"{"answer": "yes or no"}"#,
            r#"{"answer": 0.5}"#,
            r#"{"reason": "yes"}"#,
            r#"The page says {"answer": "yes"} and little else."#,
            "{\"answer\": \"yes\"}\n{\"answer\": \"no\"}",
        ] {
            assert_eq!(read(text, false).answer, None, "{text}");
        }
        assert!(read("Yes, at first sight, but", true).reason.contains("max_tokens"));
    }
}
