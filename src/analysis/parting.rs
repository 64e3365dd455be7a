//! Two runs of one task, step beside step, and where they part.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::classify::ResultShape;
use crate::dialect::Digest;
use crate::run::{Step, StepKind};

/// How many steps are laid out before the parting, and after it.
const BEFORE: usize = 8;
const AFTER: usize = 60;

pub struct Alignment {
    /// The steps around the parting; the first steps if there is none.
    pub rows: Vec<Row>,
    /// A position in `rows`.
    pub parting: Option<(usize, Difference)>,
}

pub struct Row {
    /// A position in each run's steps; `None` where only the other run has such a step.
    pub steps: [Option<usize>; 2],
    pub alike: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Difference {
    /// One run has ended.
    Length,
    Call,
    Arguments,
    /// The same call failed, came back empty or was cut short in only one run.
    Outcome,
    /// Only told when nothing else differs, since results often hold times and ids.
    Result,
}

/// What makes two steps the same step. A model's wording and name are left out: they differ between any two versions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Move<'a> {
    call: Option<&'a str>,
    arguments: Option<Digest>,
    /// Failed, empty, truncated.
    outcome: [bool; 3],
}

/// What the traces of both runs carry. What one of them hides is unknown, and no difference.
#[derive(Clone, Copy)]
struct Shown {
    arguments: bool,
    results: bool,
}

pub fn align(runs: [&[Step]; 2]) -> Alignment {
    let both_show = |has: fn(&Step) -> bool| {
        runs.iter().all(|steps| steps.iter().any(|step| step.kind == StepKind::Tool && has(step)))
    };
    let shown = Shown {
        arguments: both_show(|step| step.arguments.is_some()),
        results: both_show(|step| step.outcome.shape.is_some()),
    };
    let orders = runs.map(|steps| in_comparable_order(steps, shown));
    let moves = [0, 1]
        .map(|side| orders[side].iter().map(|&at| Move::of(&runs[side][at], shown)).collect::<Vec<_>>());
    let shared = moves[0].iter().zip(&moves[1]).take_while(|(a, b)| a == b).count();
    let results_differ = |&at: &usize| {
        let [a, b] = [0, 1].map(|side| &runs[side][orders[side][at]]);
        a.kind == StepKind::Tool && a.result.zip(b.result).is_some_and(|(a, b)| a != b)
    };
    let parting = match (moves[0].get(shared), moves[1].get(shared)) {
        (None, None) => (0..shared).find(results_differ).map(|at| (at, Difference::Result)),
        (Some(a), Some(b)) if a.call != b.call => Some((shared, Difference::Call)),
        (Some(a), Some(b)) if a.arguments != b.arguments => Some((shared, Difference::Arguments)),
        (Some(_), Some(_)) => Some((shared, Difference::Outcome)),
        _ => Some((shared, Difference::Length)),
    };

    let at = parting.map_or(0, |(at, _)| at);
    let first = at.saturating_sub(BEFORE);
    let [old, new] = moves.each_ref().map(|moves| &moves[at..moves.len().min(at + AFTER)]);
    let mut rows: Vec<Row> = (first..at).map(|at| Row { steps: [Some(at); 2], alike: true }).collect();
    for (tag, old, new) in capture_diff_slices(Algorithm::Myers, old, new).iter().map(|op| op.as_tag_tuple())
    {
        rows.extend((0..old.len().max(new.len())).map(|nth| Row {
            steps: [&old, &new].map(|range| range.clone().nth(nth).map(|offset| at + offset)),
            alike: tag == DiffTag::Equal,
        }));
    }
    for row in &mut rows {
        row.steps = [0, 1].map(|side| row.steps[side].map(|at| orders[side][at]));
    }
    Alignment { rows, parting: parting.map(|(at, difference)| (at - first, difference)) }
}

/// Calls of one turn start in any order, which is no difference between two runs.
fn in_comparable_order(steps: &[Step], shown: Shown) -> Vec<usize> {
    let mut order: Vec<usize> = (0..steps.len()).collect();
    let is_call = |at: usize| steps[at].kind != StepKind::Model;
    for turn in order.chunk_by_mut(|&a, &b| is_call(a) && is_call(b) && steps[a].turn == steps[b].turn) {
        turn.sort_by_key(|&at| Move::of(&steps[at], shown));
    }
    order
}

impl<'a> Move<'a> {
    fn of(step: &'a Step, shown: Shown) -> Self {
        let is_tool = step.kind == StepKind::Tool;
        Self {
            call: (step.kind != StepKind::Model).then(|| step.name.as_deref().unwrap_or_default()),
            arguments: step.arguments.filter(|_| is_tool && shown.arguments),
            outcome: [
                step.outcome.failure.is_some(),
                is_tool && shown.results && step.outcome.shape == Some(ResultShape::Empty),
                step.truncated == Some(true),
            ],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classify::Outcome;

    /// A word is a turn: `M` a model call, any other letter a tool. A digit sets the arguments of the call
    /// before it, `!` makes that call come back empty, and `?` changes its result.
    fn steps(sketch: &str) -> Vec<Step> {
        let mut steps: Vec<Step> = Vec::new();
        for (turn, sign) in
            (0..).zip(sketch.split(' ')).flat_map(|(turn, word)| word.chars().map(move |c| (turn, c)))
        {
            match (sign, steps.last_mut()) {
                ('!', Some(last)) => last.outcome.shape = Some(ResultShape::Empty),
                ('?', Some(last)) => last.result = Some(Digest(1)),
                ('0'..='9', Some(last)) => last.arguments = Some(Digest(sign.into())),
                _ => steps.push(Step {
                    kind: if sign == 'M' { StepKind::Model } else { StepKind::Tool },
                    name: Some(sign.to_string().into()),
                    result: Some(Digest(0)),
                    outcome: Outcome { shape: Some(ResultShape::Value), ..Outcome::default() },
                    turn,
                    ..Step::default()
                }),
            }
        }
        steps
    }

    fn parting(a: &str, b: &str) -> Option<(usize, Difference)> {
        let Alignment { rows, parting } = align([&steps(a), &steps(b)]);
        parting.map(|(row, difference)| (rows[row].steps.into_iter().flatten().next().unwrap(), difference))
    }

    #[test]
    fn runs_part_at_their_first_difference() {
        assert_eq!(parting("Ma Mb M", "Ma Mc M"), Some((3, Difference::Call)));
        assert_eq!(parting("Ma1 M", "Ma2 M"), Some((1, Difference::Arguments)));
        assert_eq!(parting("Ma M", "Ma! M"), Some((1, Difference::Outcome)));
        assert_eq!(parting("Ma M", "Ma Mb M"), Some((3, Difference::Length)));
        assert_eq!(parting("", "M"), Some((0, Difference::Length)));
        let long = "Ma ".repeat(500);
        assert_eq!(parting(&format!("{long}Mb"), &format!("{long}Mc")), Some((1001, Difference::Call)));
    }

    #[test]
    fn a_result_counts_only_when_nothing_else_differs() {
        assert_eq!(parting("Ma Mb", "Ma? Mb"), Some((1, Difference::Result)));
        assert_eq!(parting("Ma Mb", "Ma? Mc"), Some((3, Difference::Call)));
    }

    #[test]
    fn the_order_of_parallel_calls_is_no_difference() {
        assert_eq!(parting("Mab M", "Mba M"), None);
        assert_eq!(parting("Ma Mb", "Mb Ma"), Some((1, Difference::Call)));
    }

    #[test]
    fn what_one_trace_hides_is_no_difference() {
        assert_eq!(parting("Ma1 M", "Ma M"), None);
        let mut blind = steps("Ma M");
        blind[1].outcome.shape = None;
        assert_eq!(align([&steps("Ma! M"), &blind]).parting, None);
    }

    #[test]
    fn runs_meet_again_after_a_detour() {
        let rows = align([&steps("Ma Mx Mb"), &steps("Ma Mb")]).rows;
        assert_eq!(rows.iter().filter(|row| !row.alike).count(), 2);
        assert_eq!(rows.last().unwrap().steps, [Some(5), Some(3)]);
    }
}
