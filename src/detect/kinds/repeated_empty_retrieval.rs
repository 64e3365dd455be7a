//! Searching again and again after finding nothing.

use crate::classify::ResultShape;
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{IndexedStep, RunScan, if_eligible};

pub const DETECTOR: Detector = Detector {
    name: "repeated-empty-retrieval",
    class: Class::Waste,
    finds: "One tool comes back empty in several turns, and gives nothing useful in between.",
    matters: "Each further try costs a model call and a search, and seldom finds what the first ones \
        missed.",
    wrong_when: "The agent looks up separate things that are each rightly absent, or a later rewording does \
        find the answer.",
    needs: "Tool results, or a retrieval's document count.",
    reads: RequiredData::ToolContent,
    advice: "Cap the empty searches in a run, and tell the agent what to do at the cap: say that nothing \
        was found, or ask.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let found = scan.tools().filter_map(|calls| check_tool(scan, calls)).collect();
    let shows_a_retrieval = || {
        scan.calls
            .iter()
            .any(|call| matches!(call.outcome.shape, Some(ResultShape::Empty | ResultShape::List)))
    };
    // One result that cannot be read is no repeat, whatever it says.
    let may_hide_a_repeat = |calls: &[IndexedStep]| {
        let is_unread = |call: &&IndexedStep| call.is_known() && !scan.can_read(call);
        let unread = calls.iter().filter(is_unread).count();
        let empty = calls.iter().filter(|call| call.is_empty()).count();
        unread > 0 && unread + empty >= scan.thresholds.repeated_empty_retrieval.min_turns
    };
    let shows_enough = scan.shows_results() || shows_a_retrieval();
    if_eligible(shows_enough && !scan.tools().any(may_hide_a_repeat), found)
}

fn check_tool(scan: &RunScan, calls: &[IndexedStep]) -> Option<Detection> {
    let min_turns = scan.thresholds.repeated_empty_retrieval.min_turns;
    if calls.iter().filter(|call| call.is_empty()).count() < min_turns {
        return None;
    }
    let turns: Vec<&[IndexedStep]> = calls.chunk_by(|a, b| a.turn == b.turn).collect();
    let mut shown = Vec::new();
    let mut wasted = Vec::new();
    // A streak ends at any turn in which the tool gave something.
    for streak in turns.split(|turn| !turn.iter().all(IndexedStep::gave_nothing)) {
        let empty: Vec<IndexedStep> = streak.concat().into_iter().filter(IndexedStep::is_empty).collect();
        if empty.chunk_by(|a, b| a.turn == b.turn).count() >= min_turns {
            // The first try was a fair one.
            wasted.extend(empty.iter().filter(|call| call.turn != empty[0].turn));
            shown.extend(empty);
        }
    }
    (!shown.is_empty()).then(|| scan.detection(calls[0].label(), &shown, &wasted))
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::{check, hits, run, seen};

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn fires_on_empty_turns_with_nothing_useful_from_that_tool_between() {
        check(KIND, "search(a) []; search(b) No results", "search [1, 3]");
        check(KIND, "search(a) []; clock() 12:00; search(b) Error: busy; search(c) []", "search [1, 7]");
        check(KIND, "search(a) []; search(b) []; search(c) [1]; search(d) []", "search [1, 3]");
    }

    #[test]
    fn parallel_searches_and_a_find_between_are_no_repeat() {
        check(KIND, "search(a) [] & search(b) []", "quiet");
        check(KIND, "search(a) []; search(b) [1]; search(c) []", "quiet");
        check(KIND, "search(a) []; search(b) [] & search(c) [1]", "quiet");
        check(KIND, "search(a) []; lookup(a) []", "quiet");
        check(KIND, "mail(a) None; mail(b) None", "quiet");
    }

    #[test]
    fn unknown_results_are_not_empty() {
        check(KIND, "search(a) ?; search(b) ?; clock() 12:00", "not eligible");
        check(KIND, "search(a) []; search(b) ?; search(c) []", "quiet");
    }

    #[test]
    fn the_first_try_is_not_waste() {
        let waste = hits(KIND, &run("search(a) []; search(b) []; search(c) []"))[0].waste;
        assert_eq!((waste.calls, waste.tokens, waste.duration_ms), (4, Some(220), Some(4000.0)));
    }

    #[test]
    fn words_in_a_language_that_we_lack_may_hide_a_repeat() {
        let beside_italian = |script| {
            let mut run = run(script);
            run.ending.unknown_language = true;
            seen(KIND, &run)
        };
        assert_eq!(beside_italian("find(a) Nessun risultato; find(b) Nessun risultato"), "not eligible");
        assert_eq!(beside_italian("find(a) Nessun risultato; get(b) Ordine spedito"), "quiet");
    }
}
