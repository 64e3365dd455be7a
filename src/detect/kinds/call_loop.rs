//! The same call with the same result, turn after turn.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::detect::scan::{IndexedStep, RunScan, if_eligible};
use crate::detect::{Check, Class, Detection, Detector, RequiredData};
use crate::dialect::Digest;

pub const DETECTOR: Detector = Detector {
    name: "call-loop",
    class: Class::Failure,
    finds: "The same tool, arguments and result come in several turns, with nothing new learned in \
        between.",
    matters: "The agent is stuck, and usually goes on until a limit stops it.",
    wrong_when: "The agent polls a job whose status stays the same to the run's end. Polling whose result \
        changes is not counted.",
    needs: "Tool arguments and results.",
    reads: RequiredData::ToolContent,
    advice: "Have the harness answer a repeated call with a note that the result will not change, and \
        stop after a few repeats. For polling, give the tool a way to wait.",
    check: Check::Run(check),
};

/// The tool, its arguments, and its result or else its error.
type Signature<'a> = (&'a str, Digest, Result<Digest, &'a str>);

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let min_turns = scan.thresholds.call_loop.min_turns;
    let may_loop = scan.tools().any(|calls| calls.len() >= min_turns);
    let found = if may_loop { loops(scan, min_turns) } else { Vec::new() };
    if_eligible(scan.shows_calls() && scan.calls.iter().all(|call| signature(call).is_some()), found)
}

fn loops(scan: &RunScan, min_turns: usize) -> Vec<Detection> {
    let mut tools = BTreeMap::<&str, (Vec<IndexedStep>, Vec<IndexedStep>)>::new();
    let mut calls = scan.calls.clone();
    calls.sort_unstable_by_key(|call| (call.turn, call.at));
    for ((tool, ..), repeats) in streaks(&calls) {
        if repeats.chunk_by(|a, b| a.turn == b.turn).count() >= min_turns {
            let (shown, wasted) = tools.entry(tool).or_default();
            wasted.extend(&repeats[1..]);
            shown.extend(repeats);
        }
    }
    tools.into_iter().map(|(tool, (shown, wasted))| scan.detection(tool, &shown, &wasted)).collect()
}

/// Groups equal calls, and starts afresh in each turn that may have taught the agent something.
fn streaks<'a>(calls: &'a [IndexedStep<'a>]) -> Vec<(Signature<'a>, Vec<IndexedStep<'a>>)> {
    let (mut seen, mut open, mut ended) =
        (HashSet::default(), HashMap::<Signature, Vec<IndexedStep>>::default(), Vec::new());
    for turn in calls.chunk_by(|a, b| a.turn == b.turn) {
        let is_news =
            |call: &&'a IndexedStep| !call.gave_nothing() && signature(call).is_none_or(|it| seen.insert(it));
        let news: Vec<&IndexedStep> = turn.iter().filter(is_news).collect();
        if !news.is_empty() {
            // Asking again until the answer changed was polling.
            let answered: HashSet<_> = news
                .into_iter()
                .filter_map(signature)
                .map(|(tool, arguments, _)| (tool, arguments))
                .collect();
            open.retain(|(tool, arguments, result), _| {
                result.is_err() || !answered.contains(&(tool, *arguments))
            });
            ended.extend(std::mem::take(&mut open));
        }
        for (signature, call) in turn.iter().filter_map(|call| Some((signature(call)?, *call))) {
            open.entry(signature).or_default().push(call);
        }
    }
    ended.extend(open);
    ended
}

fn signature<'a>(call: &'a IndexedStep) -> Option<Signature<'a>> {
    let result = match &call.outcome.failure {
        Some(failure) => Err(failure.template.as_str()),
        None => Ok(call.result?),
    };
    Some((call.label(), call.arguments?, result))
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::check;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn fires_on_three_equal_turns() {
        check(KIND, "get(1) open; get(1) open; get(1) open", "get [1, 3, 5]");
        check(
            KIND,
            "get(1) Error: down; get(1) Error: down; find(x) []; get(1) Error: down",
            "get [1, 3, 7]",
        );
        check(KIND, "get(1) open; get(1) open; get(1) open; get(2) done", "get [1, 3, 5]");
        check(KIND, "get(1) Error: down; get(1) Error: down; get(1) Error: down; get(1) up", "get [1, 3, 5]");
        check(KIND, "a(1) x; b(1) y; a(1) x; b(1) y; a(1) x; b(1) y", "b [3, 7, 11]");
    }

    #[test]
    fn progress_and_parallel_calls_are_no_loop() {
        check(KIND, "get(1) open; get(1) open", "quiet");
        check(KIND, "get(1) queued; get(1) running; get(1) done", "quiet");
        check(KIND, "get(1) queued; get(1) queued; get(1) queued; get(1) done", "quiet");
        check(KIND, "get(1) open; get(2) open; get(3) open", "quiet");
        check(KIND, "get(1) open & get(1) open & get(1) open", "quiet");
        check(KIND, "test() red; edit(a) ok; test() red; edit(b) ok; test() red", "quiet");
    }

    #[test]
    fn unknown_content_is_not_equal() {
        check(KIND, "get(?) open; get(?) open; get(?) open", "not eligible");
        check(KIND, "get(1) ?; get(1) ?; get(1) ?", "not eligible");
    }
}
