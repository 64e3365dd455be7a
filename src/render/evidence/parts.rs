//! What the terminal and `report.html` both show of a decision.

use crate::analysis::compare::Comparison;
use crate::improve::evidence::{Decision, GateOutcome};
use crate::improve::gate::TargetFinding;
use crate::render::findings;
use crate::render::layout::{Block, Line, Look, Tone};
use crate::render::number::counted;
use crate::service::wording::clip;

pub fn finding(finding: &TargetFinding) -> Line {
    let runs =
        format!(" in {} of {} on the visible tasks. ", finding.runs, counted(finding.eligible_runs, "run"));
    findings::named(&finding.kind, finding.subject.as_deref(), 80).plain(runs).plain(&finding.description)
}

pub fn badge(decision: &Decision) -> Line {
    Line::of(decision.decision.name(), Look::Badge(tone(decision.decision)))
}

fn tone(outcome: GateOutcome) -> Tone {
    match outcome {
        GateOutcome::Accepted => Tone::Good,
        GateOutcome::Inconclusive => Tone::Doubt,
        GateOutcome::Rejected | GateOutcome::Invalid => Tone::Bad,
    }
}

pub fn reasons(decision: &Decision) -> Block {
    Block::List(decision.reasons.iter().map(|reason| clip(&one_line(reason), 1000).as_ref().into()).collect())
}

/// The gate's reasons say how many more tasks it would take, and a second number would only confuse.
pub fn without_tasks_needed(holdout: &Comparison) -> Comparison {
    let mut holdout = holdout.clone();
    for metric in &mut holdout.metrics {
        metric.tasks_needed = None;
    }
    holdout
}

pub fn one_line(text: &str) -> String {
    text.lines().collect::<Vec<_>>().join(" | ")
}
