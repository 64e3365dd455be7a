//! The same payment, booking or message, made twice.

use foldhash::HashSet;

use crate::classify::Effect;
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{RunScan, if_eligible};
use crate::run::StepKind;

pub const DETECTOR: Detector = Detector {
    name: "repeated-action",
    class: Class::Failure,
    finds: "A call that pays, books, sends or creates succeeds again with the same arguments, and nothing \
        in between could have undone the first.",
    matters: "Unless the tool spots the repeat, the customer is refunded or written to twice.",
    wrong_when: "The user wanted two of the same, or the tool ignores a repeat.",
    needs: "The arguments of the calls that change something.",
    reads: RequiredData::ToolContent,
    advice: "Make the tool's result say plainly that the change is done. Give the tool an idempotency key, so \
        that a repeat does no harm.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let mut made = HashSet::default();
    let mut repeats = Vec::new();
    for call in scan.steps(StepKind::Tool).filter(|call| call.effect != Effect::Reads && !call.failed()) {
        match (call.effect, call.arguments) {
            (Effect::Changes(deed), Some(arguments)) if deed.adds_up() => {
                if !made.insert((call.name.clone(), arguments)) {
                    repeats.push((call.label().into(), call));
                }
            }
            // It may have undone the earlier ones: book, cancel, book.
            _ => made.clear(),
        }
    }
    let shows_arguments = scan.shows_calls() && scan.calls.iter().all(|call| call.arguments.is_some());
    if_eligible(shows_arguments, scan.by_subject(repeats.into_iter()))
}
