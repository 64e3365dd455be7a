//! Tool calls that run out of time.

use crate::classify::FailureCause;
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::RunScan;

pub const DETECTOR: Detector = Detector {
    name: "tool-timeout",
    class: Class::Waste,
    finds: "A tool call times out.",
    matters: "The user waits for the whole timeout and gets nothing for it.",
    wrong_when: "The tool waits on purpose, as a long poll does. A timeout whose type and message do not say \
        so is counted as tool-error.",
    needs: "Tool calls, with the error's type or message.",
    reads: RequiredData::Calls,
    advice: "Compare the limit with the tool's usual time: raise it if good calls come close, or lower it \
        and fall back sooner if they do not.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let timeouts = scan.calls.iter().filter(|call| call.cause() == Some(FailureCause::Timeout));
    scan.shows_calls().then(|| scan.by_subject(timeouts.map(|call| (call.label().into(), *call))))
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::check;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn timeouts_group_by_tool_whatever_their_message() {
        check(
            KIND,
            "get(1) TimeoutError: slow; get(2) Request timed out; get(3) Error: locked",
            "get [1, 3]",
        );
        check(KIND, "get(1) Error: locked", "quiet");
    }
}
