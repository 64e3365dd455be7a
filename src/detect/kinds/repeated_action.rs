//! The same payment, booking or message, made twice.

use crate::classify::Effect;
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{IndexedStep, RunScan, if_eligible};

pub const DETECTOR: Detector = Detector {
    name: "repeated-action",
    class: Class::Failure,
    finds: "A call that pays, books, sends or creates succeeds again with the same arguments, with no other \
        change in between.",
    matters: "Unless the tool spots the repeat, the customer is refunded or written to twice.",
    wrong_when: "The user wanted two of the same, or the tool ignores a repeat.",
    needs: "The arguments of the calls that change something.",
    reads: RequiredData::ToolContent,
    advice: "Make the tool's result say plainly that the change is done. Give the tool an idempotency key, so \
        that a repeat does no harm.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let changes = Vec::from_iter(scan.run.actions.changes.iter().map(|change| scan.step_at(change.step)));
    let is_repeat = |pair: &&[IndexedStep]| {
        let (first, second) = (pair[0], pair[1]);
        let adds_up = matches!(first.effect, Effect::Changes(deed) if deed.adds_up());
        adds_up
            && first.name == second.name
            && first.arguments.is_some()
            && first.arguments == second.arguments
    };
    let repeats = changes.windows(2).filter(is_repeat).map(|pair| (pair[1].label().into(), pair[1]));
    let shows_arguments = scan.shows_calls() && scan.calls.iter().all(|call| call.arguments.is_some());
    if_eligible(shows_arguments, scan.by_subject(repeats))
}
