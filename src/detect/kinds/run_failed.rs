//! A run that ends in an error.

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{RunScan, if_eligible, whole_run};

pub const DETECTOR: Detector = Detector {
    name: "run-failed",
    class: Class::Failure,
    finds: "The run itself ends in an error.",
    matters: "The user got an error instead of an answer, and all that the run spent is lost.",
    wrong_when: "The caller cancelled the run, or retried it with success. A pause for approval is not \
        counted.",
    needs: "A run that has ended.",
    reads: RequiredData::Calls,
    advice: "Catch this error where it arises. Hand a failed tool call back to the model as a result, and \
        retry what is transient.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let failure = scan.run.ending.failure.as_ref();
    let found = failure.map(|failure| whole_run(Some(failure.template.clone()), &scan.run.totals));
    if_eligible(scan.has_ended(), Vec::from_iter(found))
}

#[cfg(test)]
mod tests {
    use crate::classify::Failure;
    use crate::detect::testing::{run, seen};

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn fires_on_the_runs_own_error_only() {
        let mut run = run("get(1) Error: down");
        assert_eq!(seen(KIND, &run), "quiet");
        run.ending.failure = Some(Failure::new("RecursionError", "limit of 25 reached"));
        assert_eq!(seen(KIND, &run), "RecursionError: limit of <*> reached []");
    }
}
