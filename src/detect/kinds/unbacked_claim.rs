//! A last reply that says something was done, in a run that did not do it.

use crate::classify::{Claim, Effect};
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::RunScan;

pub const DETECTOR: Detector = Detector {
    name: "unbacked-claim",
    class: Class::Failure,
    finds: "The last reply says that something was sent, booked, paid or changed, and no such call succeeded.",
    matters: "The user believes that it is done, and so does not try again.",
    wrong_when: "The harness makes the change without a traced call, or a tool with a reading name makes it: then \
        list that under `changes` in `[tools]`.",
    needs: "The text of the last reply, in English, German, French or Spanish, and a run that has ended.",
    reads: RequiredData::Replies,
    advice: "Tell the agent to report a change only after its call has succeeded, and to say so when it failed. \
        Check that the tool is on offer and that its errors reach the model.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let actions = &scan.run.actions;
    if !actions.can_read_reply || !scan.shows_calls() || !scan.has_ended() {
        return None;
    }
    let Some(claim) = actions.claim else { return Some(Vec::new()) };
    if scan.calls.iter().any(|call| call.effect == Effect::Unknown && !call.failed()) {
        return None;
    }
    let is_unbacked = all_tries_failed(scan, claim) || !actions.may_back(claim);
    Some(if is_unbacked { vec![scan.on_last_reply()] } else { Vec::new() })
}

/// A note that was saved does not back the refund that failed.
fn all_tries_failed(scan: &RunScan, claim: Claim) -> bool {
    let mut tries = scan.calls.iter().filter(|call| call.effect == Effect::Changes(claim.deed)).peekable();
    let may_be_a_report = !claim.is_own && scan.run.actions.deeds_told.contains(claim.deed);
    tries.peek().is_some() && !tries.any(|call| call.made_a_change()) && !may_be_a_report
}
