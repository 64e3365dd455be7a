//! A last reply that admits defeat.

use crate::classify::Closing;
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::RunScan;

pub const DETECTOR: Detector = Detector {
    name: "gave-up",
    class: Class::Failure,
    finds: "The run's last reply says that the work could not be done.",
    matters: "The user left without what they came for, though no step need have failed.",
    wrong_when: "Admitting it was right, because no source has the answer, or the reply gives up only on a \
        small part.",
    needs: "The text of the last reply, in English, German, French or Spanish, and a run that has ended.",
    reads: RequiredData::Replies,
    advice: "Read what the replies say was missing, and add that tool, source or permission. Do not tell \
        the agent to stop admitting it.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    scan.closes_as(Closing::GaveUp)
}

#[cfg(test)]
mod tests {
    use crate::classify::StepOutcome;
    use crate::detect::testing::{run, seen};

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn needs_the_words_of_the_last_reply() {
        let mut run = run("get(1) fine");
        assert_eq!(seen(KIND, &run), "not eligible");
        for (reply, expected) in [("I was unable to pay.", "- [2]"), ("I have paid.", "quiet")] {
            run.ending = StepOutcome::of_reply(reply);
            assert_eq!(seen(KIND, &run), expected);
        }
    }

    #[test]
    fn a_reply_in_a_language_that_we_lack_is_not_clean() {
        let mut run = run("get(1) fine");
        run.ending = StepOutcome::of_reply("Mi dispiace, non sono riuscito a pagare il conto.");
        assert_eq!(seen(KIND, &run), "not eligible");
    }
}
