//! The same call with the same result, turn after turn.
//!
//! Repeating a call is fine if the agent learned something in between. So calls are counted in streaks, and all
//! streaks end at a turn that brings a result which the run has not seen before:
//!
//! ```text
//! get(1) open;  get(1) open;  get(1) open                        a loop
//! test() red;  edit(a) ok;  test() red;  edit(b) ok;  …          none: each edit ends the streak
//! get(1) queued;  get(1) queued;  get(1) queued;  get(1) done    none: it was polling, since the answer changed
//! ```

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{IndexedStep, RunScan, if_eligible};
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

/// What makes two calls the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CallSignature<'a> {
    /// One subagent does not know what another has tried.
    works_for: Option<u32>,
    tool: &'a str,
    arguments: Digest,
    response: ToolResponse<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ToolResponse<'a> {
    Value(Digest),
    Error { template: &'a str },
}

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let min_turns = scan.thresholds.call_loop.min_turns;
    let may_loop = scan.tools().any(|calls| repeats_arguments(calls, min_turns));
    let found = if may_loop { loops(scan, min_turns) } else { Vec::new() };
    if_eligible(scan.shows_calls() && scan.calls.iter().all(|call| signature(call).is_some()), found)
}

/// Whether so many of one tool's calls have the same arguments. This quick test clears most runs.
fn repeats_arguments(calls: &[IndexedStep], times: usize) -> bool {
    if calls.len() < times {
        return false;
    }
    let mut arguments: Vec<Digest> = calls.iter().filter_map(|call| call.arguments).collect();
    arguments.sort_unstable();
    arguments.chunk_by(|a, b| a == b).any(|same| same.len() >= times)
}

fn loops(scan: &RunScan, min_turns: usize) -> Vec<Detection> {
    let mut tools = BTreeMap::<&str, (Vec<IndexedStep>, Vec<IndexedStep>)>::new();
    let mut calls = scan.calls.clone();
    calls.sort_unstable_by_key(|call| (call.turn, call.at));
    for (signature, repeats) in streaks(&calls) {
        if repeats.chunk_by(|a, b| a.turn == b.turn).count() >= min_turns {
            let (shown, wasted) = tools.entry(signature.tool).or_default();
            wasted.extend(&repeats[1..]);
            shown.extend(repeats);
        }
    }
    tools.into_iter().map(|(tool, (shown, wasted))| scan.detection(tool, &shown, &wasted)).collect()
}

/// Groups equal calls, and starts afresh in each turn that may have taught the agent something.
fn streaks<'a>(calls: &'a [IndexedStep<'a>]) -> Vec<(CallSignature<'a>, Vec<IndexedStep<'a>>)> {
    let mut seen = HashSet::default();
    let mut open = HashMap::<CallSignature, Vec<IndexedStep>>::default();
    let mut ended = Vec::new();
    for turn in calls.chunk_by(|a, b| a.turn == b.turn) {
        let mut has_news = false;
        let mut newly_answered = HashSet::default();
        for call in turn.iter().filter(|call| !call.gave_nothing()) {
            match signature(call) {
                // A result that the trace hides may have been new.
                None => has_news = true,
                Some(signature) => {
                    if seen.insert(signature) {
                        has_news = true;
                        newly_answered.insert((signature.tool, signature.arguments));
                    }
                }
            }
        }
        if has_news {
            for (signature, repeats) in std::mem::take(&mut open) {
                let was_polling = matches!(signature.response, ToolResponse::Value(_))
                    && newly_answered.contains(&(signature.tool, signature.arguments));
                if !was_polling {
                    ended.push((signature, repeats));
                }
            }
        }
        for call in turn {
            if let Some(signature) = signature(call) {
                open.entry(signature).or_default().push(*call);
            }
        }
    }
    ended.extend(open);
    ended
}

fn signature<'a>(call: &'a IndexedStep) -> Option<CallSignature<'a>> {
    let response = match &call.outcome.failure {
        Some(failure) => ToolResponse::Error { template: &failure.template },
        None => ToolResponse::Value(call.result?),
    };
    Some(CallSignature {
        works_for: call.works_for,
        tool: call.label(),
        arguments: call.arguments?,
        response,
    })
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
