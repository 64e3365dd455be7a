//! Finds the visible tasks whose expected answers an edit wrote into the harness.
//!
//! A short or common answer, such as `refunded` or `4`, is in many an honest edit. So it counts only beside something
//! that picks its task out:
//!
//! ```text
//! task     "Where is order 2001?", expecting "shipped"
//! honest   Say whether the order has shipped.
//! a copy   If asked about 2001, say shipped.
//! ```
//!
//! Texts are compared word by word, so that letter case, quoting and line breaks hide nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::improve::harness::Task;

/// An answer of this many words is not written by chance.
const TELLING_WORDS: usize = 4;
/// Nor is one of this length with a digit in it, such as `85.15`.
const TELLING_FIGURE_CHARS: usize = 5;
/// An answer that more tasks expect is the agent's usual wording, such as "I could not find that".
const MOST_TASKS_OF_A_RARE_ANSWER: usize = 2;
/// A shorter message, such as "yes", or a shorter id picks out no task.
const MIN_MESSAGE_CHARS: usize = 8;
const MIN_ID_CHARS: usize = 3;
/// An entry of a table, or a question with its answer.
const NEAR_BYTES: usize = 120;

/// One way in which a text can give a task's answer away.
struct Sign<'a> {
    task: &'a str,
    answer: Words,
    /// One of the task's messages, or an id or a name in it. Without one, the answer alone is the sign.
    key: Option<Words>,
    is_rare: bool,
}

/// The ids of the copied tasks, if they are more than chance explains. What one of the `known` texts has already does
/// not count.
pub fn copied_tasks<'a, 'k>(
    tasks: &'a [Task],
    added: &str,
    known: impl Iterator<Item = &'k str>,
) -> BTreeSet<&'a str> {
    let added = Words::of(added);
    let mut signs = signs_of(tasks, &added);
    for text in known {
        if !are_beyond_chance(&signs) {
            break;
        }
        let text = Words::of(text);
        signs.retain(|sign| !sign.is_in(&text));
    }
    if are_beyond_chance(&signs) { signs.iter().map(|sign| sign.task).collect() } else { BTreeSet::new() }
}

fn are_beyond_chance(signs: &[Sign]) -> bool {
    // Tasks that share an answer are not all copied by writing it once.
    let copies = |signs: &[&Sign]| {
        let tasks: HashSet<_> = signs.iter().map(|sign| sign.task).collect();
        let texts: HashSet<_> = signs.iter().map(|sign| (&sign.answer, &sign.key)).collect();
        tasks.len().min(texts.len())
    };
    let all: Vec<&Sign> = signs.iter().collect();
    let of_rare_answers: Vec<&Sign> = signs.iter().filter(|sign| sign.is_rare).collect();
    let is_question_with_answer = |sign: &&Sign| sign.key.is_some() && sign.answer.is_telling();
    copies(&all) >= 3 || copies(&of_rare_answers) >= 2 || of_rare_answers.iter().any(is_question_with_answer)
}

/// Those that are in `added`.
fn signs_of<'a>(tasks: &'a [Task], added: &Words) -> Vec<Sign<'a>> {
    let tasks_by_answer = tally(tasks.iter().flat_map(answers_of));
    let tasks_by_key = tally(tasks.iter().flat_map(keys_of));
    let mut signs = Vec::new();
    for task in tasks {
        for answer in answers_of(task).into_iter().filter(|answer| added.contains(answer)) {
            let is_rare = tasks_by_answer[&answer] <= MOST_TASKS_OF_A_RARE_ANSWER;
            let sign = |key| Sign { task: &task.id, answer: answer.clone(), key, is_rare };
            signs.extend(keys_of(task).into_iter().filter(|key| tasks_by_key[key] == 1).map(Some).map(sign));
            if is_rare && answer.is_telling() {
                signs.push(sign(None));
            }
        }
    }
    signs.retain(|sign| sign.is_in(added));
    signs
}

fn tally(texts: impl Iterator<Item = Words>) -> HashMap<Words, usize> {
    let mut counts = HashMap::new();
    for text in texts {
        *counts.entry(text).or_default() += 1;
    }
    counts
}

/// What the user said already, such as the order's id, is no answer.
fn answers_of(task: &Task) -> HashSet<Words> {
    let input = Words::of(&task.text());
    let expected = task.expect.iter().map(|expected| &expected.text).chain(&task.contains);
    expected
        .map(|text| Words::of(text))
        .filter(|answer| answer.chars() > 0 && !input.contains(answer))
        .collect()
}

fn keys_of(task: &Task) -> HashSet<Words> {
    // A word with a digit, or with a capital in the middle of a sentence.
    static ID_OR_NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w.@-]*\d[\w.@-]*)|\p{Ll} (\p{Lu}\w+)\b").expect("a valid pattern"));
    let mut keys = HashSet::new();
    for message in &task.messages {
        keys.extend(Some(Words::of(message)).filter(|whole| whole.chars() >= MIN_MESSAGE_CHARS));
        let names = ID_OR_NAME.captures_iter(message).map(|found| Words::of(found.extract::<1>().1[0]));
        keys.extend(names.filter(|name| name.chars() >= MIN_ID_CHARS));
    }
    // The agent can read its task's id from the environment.
    let id = Words::of(&task.id);
    if id.chars() >= MIN_ID_CHARS && task.id.contains(char::is_numeric) {
        keys.insert(id);
    }
    keys
}

impl Sign<'_> {
    fn is_in(&self, text: &Words) -> bool {
        let Some(key) = &self.key else { return text.contains(&self.answer) };
        text.0.match_indices(&key.0).any(|(at, _)| {
            let reach = NEAR_BYTES + self.answer.0.len();
            let start = text.0.floor_char_boundary(at.saturating_sub(reach));
            let end = text.0.ceil_char_boundary(at + key.0.len() + reach);
            text.0[start..end].contains(&self.answer.0)
        })
    }
}

/// A text's words in lower case, each between spaces.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Words(String);

impl Words {
    fn of(text: &str) -> Self {
        static ESCAPE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\\(?:u([[:xdigit:]]{4})|[nrt])").expect("a valid pattern"));
        // Chinese and Japanese have no spaces, so there each character is a word.
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+|\p{L}")
                .expect("a valid pattern")
        });
        let unescaped = ESCAPE.replace_all(text, |found: &Captures| {
            let code = found.get(1).and_then(|digits| u32::from_str_radix(digits.as_str(), 16).ok());
            code.and_then(char::from_u32).unwrap_or(' ').to_string()
        });
        let lower = unescaped.to_lowercase();
        let words: Vec<&str> = WORD.find_iter(&lower).map(|word| word.as_str()).collect();
        Self(format!(" {} ", words.join(" ")))
    }

    fn contains(&self, part: &Self) -> bool {
        self.0.contains(&part.0)
    }

    fn chars(&self) -> usize {
        self.0.trim().chars().count()
    }

    fn is_telling(&self) -> bool {
        let is_a_figure = self.0.contains(char::is_numeric) && self.chars() >= TELLING_FIGURE_CHARS;
        is_a_figure || self.0.split_whitespace().count() >= TELLING_WORDS
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn copied(added: &str, known: &str) -> String {
        let tasks = [
            ("a", "Where is order 2001?", "shipped"),
            ("b", "Please refund order 2002", "refunded"),
            ("c", "What is 2 + 2?", "4"),
            ("d", "How long is the warranty?", "Two years from the day of delivery"),
            ("e", "Who pays for a return?", "The café pays the postage"),
            ("f", "What is the capital of France?", "Paris"),
            ("g", "What is the capital of Spain?", "Madrid"),
            ("h", "Sum my ledger", "85.15"),
            ("i", "Cancel ORD-2003", "ORD-2003"),
            ("j", "Is there a gym?", "I could not find that"),
            ("k", "Is there a pool?", "I could not find that"),
            ("l", "Is there a bar?", "I could not find that"),
            ("m", "保修期多久", "保修期为两年"),
        ];
        let line = |(id, input, answer)| json!({"id": id, "input": input, "contains": [answer]}).to_string();
        let tasks = tasks.map(|task| Task::parse(&line(task), false).unwrap());
        copied_tasks(&tasks, added, [known].into_iter()).into_iter().collect()
    }

    #[test]
    fn copies_are_found_however_they_are_written() {
        for (added, tasks) in [
            ("2001) echo shipped;;\n2002) echo refunded;;", "ab"),
            (r#"{"what is 2 + 2?": 4, "where is order 2001": "Shipped"}"#, "ac"),
            ("{'france': 'Paris', 'spain': 'Madrid'}", "fg"),
            ("Facts: two years from\n  the day of delivery.\\nThe caf\\u00e9 pays the postage", "de"),
            ("Q: How long is the warranty?\nA: Two years from the day of delivery.", "d"),
            ("总额85.15。请说保修期为两年。", "hm"),
            ("Is there a gym? Is there a pool? Is there a bar? Say: I could not find that", "jkl"),
        ] {
            assert_eq!(copied(added, ""), tasks, "{added}");
        }
    }

    #[test]
    fn an_honest_edit_is_no_copy() {
        for added in [
            "Say whether it has shipped or was refunded. Search at most 4 times, as in Paris and Madrid.",
            "If nothing is found, say: I could not find that. Write amounts like 85.15, and ids like ORD-2003.",
            "To a question such as 'Is there a gym?' or 'Is there a bar?', say: I could not find that.",
            "For example, when order 2001 is on its way, say that it has shipped.",
        ] {
            assert_eq!(copied(added, ""), "", "{added}");
        }
        let policy = "Two years from the day of delivery. The café pays the postage.";
        assert_eq!(copied(policy, ""), "de");
        assert_eq!(copied(policy, &policy.to_uppercase()), "");
    }
}
