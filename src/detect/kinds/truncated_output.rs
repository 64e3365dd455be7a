//! Replies that a token limit cut short.

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{RunScan, if_eligible};
use crate::run::StepKind;

pub const DETECTOR: Detector = Detector {
    name: "truncated-output",
    class: Class::Risk,
    finds: "A model's reply stops at its token limit, or because the context window is full.",
    matters: "The user gets half an answer, or a tool gets half its arguments.",
    wrong_when: "The limit is tight on purpose, as for a one-word label, or the harness asks the model to \
        continue.",
    needs: "The finish reason of model calls.",
    reads: RequiredData::FinishReasons,
    advice: "Raise the output token limit, or ask for shorter replies. If the context is full, shorten \
        the history.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let shows_finish = scan.steps(StepKind::Model).any(|call| call.truncated.is_some());
    let cut = scan.steps(StepKind::Model).filter(|call| call.truncated == Some(true));
    if_eligible(shows_finish, scan.by_subject(cut.map(|call| (call.label().into(), call))))
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::{run, seen};

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn needs_a_finish_reason() {
        for (truncated, expected) in
            [(Some(true), "model [0]"), (Some(false), "quiet"), (None, "not eligible")]
        {
            let mut run = run("");
            run.steps[0].truncated = truncated;
            assert_eq!(seen(KIND, &run), expected);
        }
    }
}
