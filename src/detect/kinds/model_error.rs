//! Model calls that fail, grouped by their message.

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{RunScan, if_eligible};
use crate::run::StepKind;

pub const DETECTOR: Detector = Detector {
    name: "model-error",
    class: Class::Risk,
    finds: "A model call fails, or its reply is filtered, refused or malformed.",
    matters: "Rate limits, overlong inputs and outages add delay, and end the run when the retries run \
        out.",
    wrong_when: "The call was cancelled on purpose, or a quick retry hid the failure from the user.",
    needs: "Model calls.",
    reads: RequiredData::Calls,
    advice: "Retry rate limits and outages with backoff, or fall back to another model. Do not retry an \
        input that is too long: shorten it. For a filter or a refusal, find what in the prompt sets it off.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let shows_models = scan.steps(StepKind::Model).next().is_some();
    let errors = scan.steps(StepKind::Model).filter_map(|call| Some((call.fault()?, call)));
    if_eligible(shows_models, scan.by_subject(errors))
}

#[cfg(test)]
mod tests {
    use crate::classify::Failure;
    use crate::detect::testing::{run, seen};

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn fires_on_models_and_not_on_tools() {
        let mut run = run("get(1) Error: down");
        assert_eq!(seen(KIND, &run), "quiet");
        run.steps[2].outcome.failure = Some(Failure::new("RateLimitError", "wait 20s"));
        assert_eq!(seen(KIND, &run), "model: RateLimitError: wait <*> [2]");
    }
}
