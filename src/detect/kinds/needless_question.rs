//! A run that hands the task back with a question, where the task's other runs finish it.

use crate::detect::attempts::{Attempt, NEEDS_ATTEMPTS, OtherAttempts};
use crate::detect::detector::{Check, Detector, Subjects};
use crate::detect::kind::{Class, RequiredData};

pub const DETECTOR: Detector = Detector {
    name: "needless-question",
    class: Class::Failure,
    finds: "A run changes nothing and ends by asking the user for something, while most other runs of the same \
        task end without a question.",
    matters: "What it asks for could be looked up or was not needed, and the task stays undone.",
    wrong_when: "Asking was right, and the other runs guessed.",
    needs: NEEDS_ATTEMPTS,
    reads: RequiredData::OtherRunsOfTask,
    advice: "Tell the agent to try its tools before it asks, and name the tool that has what it asks for.",
    check: Check::AmongAttempts(check),
};

fn check(attempt: &Attempt, others: &OtherAttempts) -> Option<Subjects> {
    let asks_user = attempt.asks_user?;
    let others_finish = others.mostly_end_without_asking()?;
    Some(if asks_user && attempt.changed.is_empty() && others_finish { vec![None] } else { Vec::new() })
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::among_attempts;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn fires_where_the_others_do_not_ask() {
        assert_eq!(among_attempts(KIND, "ASKS", &["get"; 3]), "-");
        assert_eq!(among_attempts(KIND, "ASKS", &["get", "get", "ASKS", "ASKS"]), "quiet");
        assert_eq!(among_attempts(KIND, "refund ASKS", &["refund"; 3]), "quiet");
        assert_eq!(among_attempts(KIND, "ASKS", &["get"; 2]), "not eligible");
    }
}
