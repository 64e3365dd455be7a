//! A run that its own check marked as failed.

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::whole_run;
use crate::run::Totals;

pub const DETECTOR: Detector = Detector {
    name: "task-failed",
    class: Class::Failure,
    finds: "The run's recorded outcome, such as harness.task.passed, is false.",
    matters: "This is the one direct measure of failure; it also covers wrong answers that look healthy.",
    wrong_when: "The check itself is wrong or too strict.",
    needs: "An outcome: harness.task.passed, test.case.result.status, or a score that the settings declare as one.",
    reads: RequiredData::Outcome,
    advice: "Start with the other findings in the same runs. Read the failed runs that have none: their \
        fault is in what was said, not in the steps.",
    check: Check::Outcome(check),
};

fn check(totals: &Totals) -> Option<Vec<Detection>> {
    if totals.passed? { Some(Vec::new()) } else { Some(vec![whole_run(None, totals)]) }
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::{run, seen_among};

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn an_unknown_outcome_is_neither_pass_nor_failure() {
        for (passed, expected) in [(Some(false), "- []"), (Some(true), "quiet"), (None, "not eligible")] {
            let mut run = run("");
            run.totals.passed = passed;
            assert_eq!(seen_among(KIND, &run, &[]), expected);
        }
    }
}
