//! A change that was made with an id which nobody gave the model.

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::RunScan;
use crate::run::RunState;

pub const DETECTOR: Detector = Detector {
    name: "invented-argument",
    class: Class::Failure,
    finds: "A call that changes something succeeds with an id or an email address that is in no instruction, \
        user's message or earlier result of the conversation.",
    matters: "The model made the value up or miscopied it, and the tool took it. So the change went to the wrong \
        thing or person, and nothing reported an error.",
    wrong_when: "The value came from something that the traces lack, such as the instructions or an earlier run, \
        or the model worked it out rightly. Or the tool only reads: then list it under `reads` in `[tools]`.",
    needs: "Model calls, the user's words, the arguments of changes, and every result in full.",
    reads: RequiredData::Requests,
    advice: "Tell the agent to look ids and addresses up, or to ask for them, and never to guess. Make the tool \
        refuse a value that it does not know.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let actions = &scan.run.actions;
    // The span that gave the id may be one that has not come.
    if !actions.shows_ids || scan.run.totals.state != RunState::Complete {
        return None;
    }
    let invented = actions.changes.iter().filter(|change| !change.ungiven_ids.is_empty());
    Some(scan.by_subject(invented.map(|change| (change.tool.clone(), scan.step_at(change.step)))))
}
