//! A run whose last look at the world gave nothing.

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{IndexedStep, RunScan, if_eligible};

pub const DETECTOR: Detector = Detector {
    name: "dead-end",
    class: Class::Failure,
    finds: "The last turn with tool calls gave only errors or empty results.",
    matters: "The final answer rests on nothing: the agent either gave up or made something up.",
    wrong_when: "\"There is none\" is the right answer, or the last call was only a check after the work was \
        done.",
    needs: "Tool results, and a run that has ended.",
    reads: RequiredData::ToolContent,
    advice: "Give the agent a way forward after an empty result or an error: a wider search, another \
        source, or a question to the user.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    if !scan.has_ended() || !scan.shows_calls() {
        return None;
    }
    let last_turn = scan.calls.iter().map(|call| call.turn).max();
    let last = || scan.calls.iter().filter(|call| Some(call.turn) == last_turn);
    if last().all(IndexedStep::gave_nothing) {
        return Some(scan.by_subject(last().map(|call| (call.label().into(), *call))));
    }
    let found_something = last().any(|call| scan.can_read(call) && !call.gave_nothing());
    if_eligible(found_something, Vec::new())
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::{check, run, seen};
    use crate::run::RunState;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn fires_when_the_whole_last_turn_gave_nothing() {
        check(KIND, "find(a) [1]; find(b) [] & get(1) Error: gone", "find [3], get [4]");
        check(KIND, "find(a) []; find(b) [] & get(1) fine", "quiet");
        check(KIND, "mail(a) None", "quiet");
        check(KIND, "", "quiet");
    }

    #[test]
    fn needs_the_last_results_and_the_end_of_the_run() {
        check(KIND, "find(a) [] & find(b) ?", "not eligible");
        let mut run = run("find(a) []");
        run.totals.state = RunState::Partial;
        assert_eq!(seen(KIND, &run), "not eligible");
    }

    #[test]
    fn words_in_a_language_that_we_lack_are_no_find() {
        let beside_italian = |script| {
            let mut run = run(script);
            run.ending.unknown_language = true;
            seen(KIND, &run)
        };
        assert_eq!(beside_italian("find(a) Nessun risultato"), "not eligible");
        assert_eq!(beside_italian("find(a) [1]"), "quiet");
        assert_eq!(beside_italian("find(a) []"), "find [1]");
    }
}
