//! A tool that failed and never worked again in the run.

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{IndexedStep, RunScan};

pub const DETECTOR: Detector = Detector {
    name: "unrecovered-error",
    class: Class::Failure,
    finds: "A tool fails and never succeeds afterwards in that run.",
    matters: "Whatever the agent needed that tool for was probably left undone.",
    wrong_when: "The agent reached its goal with another tool, or the error was itself the answer.",
    needs: "Tool calls, and a run that has ended.",
    reads: RequiredData::Calls,
    advice: "Make the error say what to try next, and tell the agent when to retry, when to use another \
        tool and when to report the failure.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    (scan.has_ended() && scan.shows_calls())
        .then(|| scan.tools().filter_map(|calls| check_tool(scan, calls)).collect())
}

fn check_tool(scan: &RunScan, calls: &[IndexedStep]) -> Option<Detection> {
    let success = calls.iter().rfind(|call| !call.failed());
    // A success beside the failure, in the same turn, mends it only if it is a retry of that call.
    let mended = |failed: &IndexedStep| {
        success.is_some_and(|success| {
            success.turn > failed.turn || (success.at > failed.at && success.arguments == failed.arguments)
        })
    };
    let left: Vec<IndexedStep> =
        calls.iter().filter(|call| call.failed() && !mended(call)).copied().collect();
    (!left.is_empty()).then(|| scan.detection(calls[0].label(), &left, &left))
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::{check, run, seen};
    use crate::run::RunState;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn fires_on_the_failures_after_the_last_success() {
        check(KIND, "get(1) Error: a; get(2) fine; get(3) Error: b; other() fine", "get [5]");
        check(KIND, "get(1) Error: a & get(2) fine", "get [1]");
    }

    #[test]
    fn a_later_success_is_a_recovery() {
        check(KIND, "get(1) Error: a; get(2) fine", "quiet");
        check(KIND, "get(1) Error: a & get(1) fine", "quiet");
    }

    #[test]
    fn waits_for_the_end_of_the_run() {
        let mut run = run("get(1) Error: a");
        run.totals.state = RunState::Open { until_s: 1 };
        assert_eq!(seen(KIND, &run), "not eligible");
    }
}
