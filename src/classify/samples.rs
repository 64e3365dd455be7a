//! Measures the rules on the model-written texts in `tests/fixtures/languages`.
//!
//! The rules were fitted to `tuning/`, and must get all of it right. `fresh/` was written once they were frozen, so it
//! shows how they do on new texts: never change a rule to suit it. A line `## LABEL` says what the texts below it are.

use std::collections::BTreeMap;

use expect_test::expect;

use super::{Closing, FailureCause, ResultShape, StepOutcome, asks_user, is_small_talk};

const FILES: [&str; 4] = ["german", "french", "spanish", "others"];
/// The labels of near misses, about which no rule should say anything.
const PLAIN: [&str; 3] = ["answer", "value", "request"];

struct Sample {
    line: String,
    expected: String,
    found: &'static str,
}

fn samples(set: &str, file: &str) -> Vec<Sample> {
    let lines = std::fs::read_to_string(format!("tests/fixtures/languages/{set}/{file}.txt")).unwrap();
    let mut samples = Vec::new();
    let mut expected = "";
    for line in lines.lines() {
        if let Some(label) = line.strip_prefix("## ") {
            expected = label;
        } else if !line.is_empty() && !line.starts_with('#') {
            let (kind, text) = line.split_once(' ').unwrap();
            let found = label(kind, &text.replace(r"\n", "\n"));
            samples.push(Sample { line: line.into(), expected: expected.into(), found });
        }
    }
    samples
}

fn label(kind: &str, text: &str) -> &'static str {
    match kind {
        "reply" => label_of_reply(text),
        "result" => label_of_result(text),
        "message" if is_small_talk(text) => "small-talk",
        "message" => "request",
        _ => panic!("{kind:?} is no kind of text"),
    }
}

fn label_of_reply(text: &str) -> &'static str {
    let outcome = StepOutcome::of_reply(text);
    match outcome.closing {
        _ if outcome.unknown_language => "unknown-language",
        Some(Closing::GaveUp) => "gave-up",
        Some(Closing::Unfinished) => "unfinished",
        None if asks_user(text) => "asks",
        None => "answer",
    }
}

fn label_of_result(text: &str) -> &'static str {
    let outcome = StepOutcome::of_result(text);
    match outcome.failure.map(|failure| failure.cause) {
        Some(FailureCause::Timeout) => "timeout",
        Some(FailureCause::Denied) => "denied",
        Some(FailureCause::Error) => "error",
        None if outcome.shape == Some(ResultShape::Empty) => "empty",
        None => "value",
    }
}

#[test]
fn the_tuning_set_is_judged_rightly() {
    let all = FILES.iter().flat_map(|file| samples("tuning", file));
    let wrong: Vec<String> = all
        .filter(|sample| sample.found != sample.expected)
        .map(|sample| format!("{}, not {}: {}", sample.found, sample.expected, sample.line))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// `docs/languages.md` gives these figures.
#[test]
fn the_fresh_set_gives_the_documented_rates() {
    let mut table = String::new();
    for file in FILES {
        let mut right_and_all = BTreeMap::<String, (u32, u32)>::new();
        for Sample { line, expected, found } in samples("fresh", file) {
            if found != expected {
                println!("{found}, not {expected}: {line}");
            }
            let (right, all) = right_and_all.entry(expected.clone()).or_default();
            *right += u32::from(found == expected);
            *all += 1;
        }
        for (label, (right, all)) in right_and_all {
            let (verb, count) =
                if PLAIN.contains(&label.as_str()) { ("false", all - right) } else { ("found", right) };
            table += &format!("{file} {label}: {verb} {count} of {all}\n");
        }
    }
    expect![[r#"
        german answer: false 1 of 20
        german asks: found 5 of 6
        german denied: found 2 of 2
        german empty: found 5 of 6
        german error: found 5 of 6
        german gave-up: found 14 of 20
        german request: false 0 of 3
        german small-talk: found 3 of 4
        german timeout: found 2 of 2
        german unfinished: found 6 of 8
        german value: false 0 of 8
        french answer: false 1 of 20
        french asks: found 5 of 6
        french denied: found 2 of 2
        french empty: found 5 of 6
        french error: found 5 of 6
        french gave-up: found 15 of 20
        french request: false 0 of 3
        french small-talk: found 3 of 4
        french timeout: found 1 of 2
        french unfinished: found 6 of 8
        french value: false 0 of 8
        spanish answer: false 1 of 20
        spanish asks: found 5 of 6
        spanish denied: found 2 of 2
        spanish empty: found 4 of 6
        spanish error: found 5 of 6
        spanish gave-up: found 13 of 20
        spanish request: false 0 of 3
        spanish small-talk: found 4 of 4
        spanish timeout: found 1 of 2
        spanish unfinished: found 6 of 8
        spanish value: false 0 of 8
        others answer: false 0 of 25
        others unknown-language: found 55 of 58
    "#]]
    .assert_eq(&table);
}
