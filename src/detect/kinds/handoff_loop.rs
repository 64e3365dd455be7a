//! Two agents that keep passing the work to each other.

use std::collections::BTreeSet;

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{IndexedStep, RunScan, if_eligible};
use crate::run::StepKind;
use crate::text::Name;

pub const DETECTOR: Detector = Detector {
    name: "handoff-loop",
    class: Class::Failure,
    finds: "Two agents pass the work back and forth.",
    matters: "Each thinks the request belongs to the other, so nobody does it.",
    wrong_when: "The two take turns by design, as a writer and a reviewer do.",
    needs: "In a run with handoffs, the names of the agents that took the steps.",
    reads: RequiredData::AgentNames,
    advice: "Say in both agents' instructions who owns such requests, and forbid handing work back to the \
        agent that it came from.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let agents = &scan.run.agents;
    if agents.is_empty() && scan.run.steps.iter().all(|step| step.agent.is_none()) {
        // Without names, only a run with too few handoffs is known to be free of loops.
        let too_few = scan.steps(StepKind::Control).count() < scan.thresholds.handoff_loop.min_handoffs;
        return if_eligible(scan.shows_calls() && too_few, Vec::new());
    }
    let mut pairs = BTreeSet::new();
    // The handoffs in a row between the same two agents: `a b a b` ends with 3.
    let mut handoffs = 0;
    for at in 1..agents.len() {
        handoffs = if at >= 2 && agents[at] == agents[at - 2] { handoffs + 1 } else { 1 };
        let (from, to) = (&agents[at - 1], &agents[at]);
        if handoffs >= scan.thresholds.handoff_loop.min_handoffs && from != to {
            pairs.insert([from.min(to), from.max(to)]);
        }
    }
    Some(pairs.into_iter().map(|pair| between(scan, pair)).collect())
}

fn between(scan: &RunScan, pair: [&Name; 2]) -> Detection {
    let last_turn = scan.run.steps.last().map(|step| step.turn);
    // A control call in the last turn is the final answer.
    let is_theirs = |call: &IndexedStep| {
        Some(call.turn) != last_turn && call.agent.as_ref().is_none_or(|agent| pair.contains(&agent))
    };
    let handoffs: Vec<IndexedStep> = scan.steps(StepKind::Control).filter(is_theirs).collect();
    scan.detection(format!("{}, {}", pair[0], pair[1]), &handoffs, handoffs.get(1..).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::{run, seen};
    use crate::run::StepKind;

    const KIND: &str = super::DETECTOR.name;

    fn seen_with(agents: &str) -> String {
        let mut run = run("pass() ok; pass() ok; pass() ok");
        for step in run.steps.iter_mut().filter(|step| step.kind == StepKind::Tool) {
            step.kind = StepKind::Control;
        }
        run.agents = agents.split_whitespace().map(Into::into).collect();
        seen(KIND, &run)
    }

    #[test]
    fn fires_on_the_third_handoff_between_two_agents() {
        assert_eq!(seen_with("triage billing triage billing"), "billing, triage [1, 3, 5]");
    }

    #[test]
    fn handing_back_once_or_leading_several_workers_is_no_loop() {
        assert_eq!(seen_with("triage billing triage"), "quiet");
        assert_eq!(seen_with("lead a lead b lead a lead"), "quiet");
        assert_eq!(seen_with(""), "not eligible");
        assert_eq!(seen(KIND, &run("get(1) fine")), "quiet");
    }
}
