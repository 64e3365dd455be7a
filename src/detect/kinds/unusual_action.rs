//! A change that the task's other runs do not make.

use std::collections::BTreeSet;

use crate::detect::attempts::{Attempt, NEEDS_ATTEMPTS, OtherAttempts};
use crate::detect::detector::{Check, Detector, Subjects};
use crate::detect::kind::{Class, RequiredData};

pub const DETECTOR: Detector = Detector {
    name: "unusual-action",
    class: Class::Failure,
    finds: "A run makes a change with a tool that hardly any other run of the same task calls, or uses it on \
        another id or address than most of them do.",
    matters: "The run most likely changed something that it should have left alone, or the wrong thing.",
    wrong_when: "The task has several right solutions, this run is the first to find one, or a new version \
        renamed the tool.",
    needs: NEEDS_ATTEMPTS,
    reads: RequiredData::OtherRunsOfTask,
    advice: "Read the run beside another run of its task. Say in the instructions when the tool must not be \
        used, and tell the agent to check which record is meant before it changes one.",
    check: Check::AmongAttempts(check),
};

/// That two runs leave a tool alone says little.
const MIN_OTHERS_WITHOUT_TOOL: u32 = 3;
/// A tool is unusual if at most one in this many of the others calls it.
const OTHERS_PER_CALLER: u32 = 10;

fn check(attempt: &Attempt, others: &OtherAttempts) -> Option<Subjects> {
    if !others.are_enough() {
        return None;
    }
    let mut tools = Vec::new();
    for (tool, ids) in &attempt.changed {
        let is_unusual_tool = others.count() >= MIN_OTHERS_WITHOUT_TOOL
            && others.callers_of(tool) * OTHERS_PER_CALLER <= others.count();
        let usual_ids = BTreeSet::from_iter(others.usual_ids(tool));
        let is_on_another_id = !usual_ids.is_subset(ids) && !ids.is_subset(&usual_ids);
        if is_unusual_tool || is_on_another_id {
            tools.push(Some(tool.clone()));
        }
    }
    Some(tools)
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::among_attempts;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn a_tool_that_the_others_leave_alone() {
        assert_eq!(among_attempts(KIND, "refund", &["get"; 3]), "refund");
        assert_eq!(among_attempts(KIND, "refund", &["get", "get", "get HIT"]), "quiet");
        assert_eq!(among_attempts(KIND, "refund", &["get", "get", "refund!"]), "quiet");
        assert_eq!(among_attempts(KIND, "search", &["get"; 3]), "quiet");
    }

    #[test]
    fn another_id_than_the_others_agree_on() {
        assert_eq!(among_attempts(KIND, "refund:2", &["refund:1", "refund:1", "get"]), "refund");
        assert_eq!(among_attempts(KIND, "refund:1", &["refund:1", "refund:1"]), "quiet");
        assert_eq!(among_attempts(KIND, "refund:3", &["refund:1", "refund:2"]), "quiet");
        assert_eq!(among_attempts(KIND, "refund", &["refund:1", "refund:1"]), "quiet");
    }
}
