//! The brief as lines of JSON for the model: masked, escaped, and with as much detail as there is room for.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::improve::edit::brief::{Brief, Example, ExampleStep};
use crate::improve::harness::Secrets;
use crate::service::wording::{clip, counted, listed};

/// The most that is shown.
#[derive(Clone, Copy)]
pub struct Detail {
    examples: usize,
    /// Of one example.
    steps: usize,
    attempts: usize,
    text_chars: usize,
    pub patch_chars: usize,
}

/// Long texts give way first: the start of a result says more than one example less would.
pub const DETAILS: [Detail; 7] = [
    Detail {
        examples: usize::MAX,
        steps: usize::MAX,
        attempts: usize::MAX,
        text_chars: 2000,
        patch_chars: 6000,
    },
    Detail { examples: 5, steps: 60, attempts: 12, text_chars: 600, patch_chars: 2000 },
    Detail { examples: 5, steps: 24, attempts: 8, text_chars: 300, patch_chars: 1200 },
    Detail { examples: 3, steps: 16, attempts: 6, text_chars: 200, patch_chars: 800 },
    Detail { examples: 2, steps: 10, attempts: 4, text_chars: 150, patch_chars: 500 },
    Detail { examples: 1, steps: 6, attempts: 2, text_chars: 100, patch_chars: 300 },
    Detail { examples: 0, steps: 0, attempts: 1, text_chars: 100, patch_chars: 200 },
];

pub fn write_records(brief: &Brief, secrets: &Secrets, detail: Detail) -> String {
    let writer = RecordWriter { secrets, detail };
    let finding = brief.finding;
    let mut records = vec![json!({"finding": {
        "kind": finding.kind,
        "subject": writer.text(finding.subject.as_deref()),
        "description": writer.long_text(&finding.description),
        "advice": writer.long_text(&finding.suggested_edit),
        "now": brief.current,
    }})];
    for example in brief.examples.iter().take(detail.examples) {
        records.extend(writer.example(example));
    }
    for attempt in &brief.attempts[brief.attempts.len().saturating_sub(detail.attempts)..] {
        records.push(json!({"attempt": {
            "number": attempt.number,
            "summary": writer.text(Some(&attempt.summary)),
            "result": writer.long_text(&attempt.result),
            "patch": writer.long_text(&attempt.patch),
        }}));
    }
    records.iter().map(|record| as_data(record) + "\n").collect()
}

/// `None` when this detail takes nothing from the brief.
pub fn describe_cuts(brief: &Brief, detail: Detail) -> Option<String> {
    let shown = &brief.examples[..brief.examples.len().min(detail.examples)];
    let steps: usize = shown.iter().map(|example| example.steps.len().saturating_sub(detail.steps)).sum();
    let left_out = [
        (brief.examples.len() - shown.len(), "example"),
        (steps, "step"),
        (brief.attempts.len().saturating_sub(detail.attempts), "older attempt"),
    ];
    let left_out: Vec<String> = left_out
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| counted(number, noun))
        .collect();
    let mut cuts = Vec::new();
    if detail.text_chars < DETAILS[0].text_chars {
        cuts.push(format!("the examples' texts are cut at {} characters", detail.text_chars));
    }
    if !left_out.is_empty() {
        cuts.push(format!("the records leave out {}", listed(left_out)));
    }
    (!cuts.is_empty()).then(|| cuts.join(", and "))
}

/// One line of JSON. Without `<` it can neither close its tag nor spell a chat template's own tokens, such as
/// `<|im_start|>`, which some servers would obey. Mistral's tokens are in square brackets.
pub fn as_data(value: &Value) -> String {
    static BRACKETED_TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[(/?[A-Z_]+\])").expect("a valid pattern"));
    BRACKETED_TOKEN.replace_all(&value.to_string().replace('<', r"\u003c"), r"\u005b$1").into_owned()
}

struct RecordWriter<'a> {
    secrets: &'a Secrets,
    detail: Detail,
}

impl RecordWriter<'_> {
    fn example(&self, example: &Example) -> Vec<Value> {
        let heading = without_nulls(json!({
            "task": self.task(&example.task),
            "output": self.text(Some(example.output)),
            "passed": example.passed,
            "failure_reason": self.text(example.failure_reason),
            "error": self.text(example.error),
        }));
        let mut records = vec![json!({"example": heading})];
        let mut next = 0;
        for position in telling_steps(&example.steps, self.detail.steps) {
            if position > next {
                records.push(json!({"steps_left_out": position - next}));
            }
            records.push(self.step(&example.steps[position], position == 0));
            next = position + 1;
        }
        let rest = example.steps.len() - next + example.steps_left_out;
        if rest > 0 {
            records.push(json!({"steps_left_out": rest}));
        }
        records
    }

    fn step(&self, step: &ExampleStep, is_first: bool) -> Value {
        // A later model call's input only repeats the steps before it.
        let arguments = step.arguments.as_deref().filter(|_| is_first || step.kind != "model");
        without_nulls(json!({
            "step": step.kind,
            "name": self.text(step.name.as_deref()),
            "text": self.text(step.text.as_deref()),
            "arguments": self.text(arguments),
            "result": self.text(step.result.as_deref()),
            "error": self.text(step.error.as_deref()),
            "shows_finding": step.shows_finding.then_some(true),
        }))
    }

    /// It is masked as a whole, since a key such as `password` is what gives its value away. Then each field is cut on
    /// its own, so that a long input does not push out what was expected.
    fn task(&self, task: &Value) -> Value {
        let masked = self.secrets.hide(&task.to_string());
        let Ok(Value::Object(mut fields)) = serde_json::from_str(&masked) else {
            return self.long_text(&masked).into();
        };
        for value in fields.values_mut() {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let shown = self.text(Some(&text));
            if shown != Some(text) {
                *value = shown.into();
            }
        }
        fields.into()
    }

    /// Masking comes before cutting, which could leave half a secret that nothing recognises.
    fn text(&self, text: Option<&str>) -> Option<String> {
        Some(clip(&self.secrets.hide(text?), self.detail.text_chars).into_owned())
    }

    fn long_text(&self, text: &str) -> String {
        clip(&self.secrets.hide(text), self.detail.patch_chars).into_owned()
    }
}

/// The positions of the steps nearest to those that show the finding, or else nearest to the end.
fn telling_steps(steps: &[ExampleStep], most: usize) -> BTreeSet<usize> {
    let mut positions: Vec<usize> = (0..steps.len()).collect();
    let at_fault: Vec<usize> = positions.iter().copied().filter(|at| steps[*at].shows_finding).collect();
    positions.sort_by_cached_key(|at| {
        at_fault.iter().map(|fault| fault.abs_diff(*at)).min().unwrap_or(steps.len() - at)
    });
    positions.into_iter().take(most).collect()
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
