//! Tool calls that fail, grouped by their message.

use crate::classify::FailureCause;
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{RunScan, if_eligible};

pub const DETECTOR: Detector = Detector {
    name: "tool-error",
    class: Class::Waste,
    finds: "A tool call fails, other than by timeout: its span says so, or its result starts like an \
        error.",
    matters: "The agent spends a turn on the failure, and another on working around it.",
    wrong_when: "The error is an expected answer, as when the agent probes whether something exists.",
    needs: "Tool calls. Errors that show only as text also need the results.",
    reads: RequiredData::Calls,
    advice: "If the arguments are at fault, state the rule in the tool's description or schema, and make \
        the error say how to put it right. If the tool is at fault, fix it or retry inside it.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    if !scan.shows_calls() {
        return None;
    }
    let errors = scan.calls.iter().filter(|call| call.cause() != Some(FailureCause::Timeout));
    let found = scan.by_subject(errors.filter_map(|call| Some((call.fault()?, *call))));
    if_eligible(scan.calls.iter().all(|call| !call.outcome.hides_exit_code), found)
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::check;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn errors_group_by_tool_and_template() {
        check(
            KIND,
            "get(1) Error: no order 1; get(2) Error: no order B-22; get(3) Error: locked",
            "get: Error: locked [5], get: Error: no order <*> [1, 3]",
        );
    }

    #[test]
    fn timeouts_and_documents_about_errors_are_not_counted() {
        check(KIND, "get(1) Error: timed out; read(2) On error, call support", "quiet");
    }
}
