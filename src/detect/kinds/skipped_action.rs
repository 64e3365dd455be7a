//! A change that the task's other runs make, and this one never tried.

use crate::detect::attempts::{Attempt, NEEDS_ATTEMPTS, OtherAttempts};
use crate::detect::detector::{Check, Detector, Subjects};
use crate::detect::kind::{Class, RequiredData};

pub const DETECTOR: Detector = Detector {
    name: "skipped-action",
    class: Class::Failure,
    finds: "Most other runs of the same task make a change with a tool that this run never calls.",
    matters: "The run most likely left a part of the task undone, however well its reply reads.",
    wrong_when: "The other runs are the wrong ones, a new version renamed the tool, or one task id stands for \
        requests that need different things.",
    needs: NEEDS_ATTEMPTS,
    reads: RequiredData::OtherRunsOfTask,
    advice: "Read the run beside one that made the change, to see where they part. Say in the instructions that \
        the task is done only once the change is made.",
    check: Check::AmongAttempts(check),
};

fn check(_: &Attempt, others: &OtherAttempts) -> Option<Subjects> {
    others.are_enough().then(|| others.skipped_changes().into_iter().cloned().map(Some).collect())
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::among_attempts;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn over_half_of_the_others_must_make_the_change() {
        assert_eq!(among_attempts(KIND, "get", &["refund", "refund", "refund", "get", ""]), "refund");
        assert_eq!(among_attempts(KIND, "get", &["refund", "refund", "get", "get"]), "quiet");
        assert_eq!(among_attempts(KIND, "get", &["refund"]), "not eligible");
    }

    #[test]
    fn a_try_that_failed_and_a_skipped_lookup_do_not_count() {
        assert_eq!(among_attempts(KIND, "refund!", &["get refund", "get refund"]), "quiet");
        assert_eq!(among_attempts(KIND, "get", &["refund!", "refund!"]), "quiet");
    }

    #[test]
    fn runs_that_failed_set_no_example() {
        assert_eq!(
            among_attempts(KIND, "get", &["refund FAILED", "refund FAILED", "refund FAILED", "get", "get"]),
            "quiet"
        );
    }

    #[test]
    fn runs_that_only_look_failed_count_for_a_change_and_not_against_it() {
        assert_eq!(among_attempts(KIND, "get", &["refund", "refund HIT", "get HIT", "get HIT"]), "refund");
    }
}
