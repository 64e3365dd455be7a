//! What the judge is shown of one run: masked, and escaped so that no text can be taken for markup.

use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use regex::Regex;

use super::report::Skip;
use crate::ingest::TextMasker;
use crate::run::{RunState, Step, StepKind, StepText};
use crate::service::RunWithText;

/// A run, and what came before it in its conversation.
pub struct Case {
    pub own: Arc<Exchange>,
    /// The oldest first.
    pub earlier: Vec<Arc<Exchange>>,
    /// How many more came before those, or cannot be read.
    pub earlier_left_out: usize,
}

#[derive(Default)]
pub struct Exchange {
    /// `None` if the trace does not show that the agent had any.
    pub instructions: Option<Part>,
    /// It stands in for earlier runs that the store does not have.
    pub earlier_answer: Option<String>,
    pub request: Option<String>,
    /// A call with its result is one step, which is kept or left out whole.
    pub steps: Vec<Vec<Part>>,
    pub answer: Option<String>,
    /// The trace may lack some of its steps.
    pub is_incomplete: bool,
}

pub struct Part {
    pub tag: &'static str,
    /// `None` when the trace does not have it.
    pub text: Option<String>,
}

pub fn why_skipped(stored: &RunWithText) -> Option<Skip> {
    if stored.lacks_content {
        return Some(Skip::NoContent);
    }
    stored.text.answer.as_ref().is_none_or(|answer| answer.trim().is_empty()).then_some(Skip::NoReply)
}

impl Exchange {
    /// The text is masked again, since a rule may be newer than the spans.
    pub fn of(stored: &RunWithText, masker: &TextMasker) -> Self {
        let RunWithText { run, text, .. } = stored;
        let safe = |text: &str| escape(masker.mask(text).as_deref().unwrap_or(text).trim());
        let mut exchange = Self {
            instructions: (text.instructions.is_some() || run.totals.system.instructions.is_some())
                .then(|| Part { tag: "instructions", text: text.instructions.as_deref().map(safe) }),
            earlier_answer: stored.earlier_answer.as_deref().map(safe),
            request: text.input.as_deref().map(safe),
            steps: Vec::new(),
            answer: text.answer.as_deref().map(safe),
            is_incomplete: run.totals.state == RunState::Partial || run.totals.tool_calls.is_none(),
        };
        let tools: HashSet<String> = run.steps.iter().map(|step| safe(step.label())).collect();
        // A model's input repeats the request, or the results since its last call. Those are shown only once.
        let mut shown = lines_of(&exchange.request);
        for (step, text) in run.steps.iter().zip(&text.steps) {
            if step.kind != StepKind::Model {
                let parts = call(step, text, safe);
                shown.extend(parts.iter().flat_map(|part| lines_of(&part.text)));
                exchange.steps.push(parts);
                continue;
            }
            let given = lines_besides(text.input.as_deref().map(safe), |line| shown.contains(line));
            let is_a_call = |line: &str| line.split_once('(').is_some_and(|(tool, _)| tools.contains(tool));
            let said = lines_besides(text.output.as_deref().map(safe), is_a_call);
            exchange.steps.extend(given.map(|text| vec![Part { tag: "given", text: Some(text) }]));
            exchange.steps.extend(said.map(|text| vec![Part { tag: "said", text: Some(text) }]));
            shown.clear();
        }
        exchange.steps.pop_if(|last| last[0].tag == "said" && last[0].text == exchange.answer);
        if let Some(error) = &text.error {
            exchange.steps.push(vec![Part { tag: "error", text: Some(safe(error)) }]);
        }
        exchange
    }
}

fn call(step: &Step, text: &StepText, safe: impl Fn(&str) -> String) -> Vec<Part> {
    let arguments = text.input.as_deref().map(&safe).unwrap_or_default();
    let mut parts = vec![Part { tag: "call", text: Some(format!("{} {arguments}", safe(step.label()))) }];
    if text.output.is_some() || text.error.is_none() {
        parts.push(Part { tag: "result", text: text.output.as_deref().map(&safe) });
    }
    if text.error.is_some() && text.error != text.output {
        parts.push(Part { tag: "error", text: text.error.as_deref().map(&safe) });
    }
    parts
}

fn lines_of(text: &Option<String>) -> HashSet<String> {
    text.iter().flat_map(|text| text.lines()).map(|line| line.trim().to_owned()).collect()
}

/// `None` if nothing is left.
fn lines_besides(text: Option<String>, is_left_out: impl Fn(&str) -> bool) -> Option<String> {
    let kept = Vec::from_iter(text.as_deref()?.lines().filter(|line| !is_left_out(line.trim()))).join("\n");
    (!kept.trim().is_empty()).then(|| kept.trim().to_owned())
}

/// Without `<`, a text can neither close its tag nor spell a chat template's own tokens, such as `<|im_start|>`, which
/// some servers would obey. Mistral's tokens are in square brackets.
fn escape(text: &str) -> String {
    static BRACKETED_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[(/?(?:INST|SYSTEM_PROMPT|THINK|AVAILABLE_TOOLS|TOOL_[A-Z]+)\])")
            .expect("the pattern is valid")
    });
    BRACKETED_TOKEN.replace_all(&text.replace('<', "&lt;"), "&#91;$1").into_owned()
}
