//! A run that ends on a step that was announced and never taken.

use crate::classify::Closing;
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::RunScan;
use crate::run::StepKind;

pub const DETECTOR: Detector = Detector {
    name: "stopped-midway",
    class: Class::Failure,
    finds: "The run's last reply announces a next step, or writes a tool call out as text.",
    matters: "The harness took the reply for the final answer, so the step never ran.",
    wrong_when: "The step is carried out in a later run, or the user asked to see such a call.",
    needs: "The text of the last reply, in English, German, French or Spanish, and a run that has ended.",
    reads: RequiredData::Replies,
    advice: "Check that the model's way of writing calls matches what the harness parses, and that no \
        step limit cut the run. Ask the model to go on when a reply has neither a call nor an \
        answer.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let found = scan.closes_as(Closing::Unfinished)?;
    // A call that follows the reply is the step that it announced.
    let ends_with_reply = scan.run.steps.last().is_some_and(|step| step.kind == StepKind::Model);
    if ends_with_reply { Some(found) } else { Some(Vec::new()) }
}

#[cfg(test)]
mod tests {
    use crate::classify::StepOutcome;
    use crate::detect::testing::{run, seen};
    use crate::run::RunState;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn a_step_that_was_taken_is_no_stop() {
        let mut run = run("pay(1) paid");
        run.ending = StepOutcome::of_reply("Now I will pay the bill.");
        run.steps.pop();
        assert_eq!(seen(KIND, &run), "quiet");
    }

    #[test]
    fn fires_only_once_the_run_has_ended() {
        let mut run = run("get(1) fine");
        run.ending = StepOutcome::of_reply("Now I will pay the bill.");
        assert_eq!(seen(KIND, &run), "- [2]");
        run.totals.state = RunState::Open { until_s: 1 };
        assert_eq!(seen(KIND, &run), "not eligible");
    }

    #[test]
    fn in_a_language_that_we_lack_only_a_written_call_is_found() {
        let mut run = run("get(1) fine");
        let reply = "Adesso provo a pagare il conto con la tua carta.";
        run.ending = StepOutcome::of_reply(reply);
        assert_eq!(seen(KIND, &run), "not eligible");
        run.ending = StepOutcome::of_reply(&format!("{reply}\n<tool_call>pay</tool_call>"));
        assert!(run.ending.unknown_language);
        assert_eq!(seen(KIND, &run), "- [2]");
    }
}
