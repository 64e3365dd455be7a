//! Two runs of one task, step beside step, and where they first differ.
//!
//! ```text
//! baseline    chat  search  chat  search  chat  book
//! candidate   chat  search  chat                book
//!                                 ^ the first difference; a diff aligns the steps from here on
//! ```

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::classify::ResultShape;
use crate::dialect::Digest;
use crate::run::{Step, StepKind};

/// How many steps are laid out before the first difference, and after it.
const BEFORE: usize = 8;
const AFTER: usize = 60;

pub struct Alignment {
    /// The steps around the first difference; the first steps if there is none.
    pub rows: Vec<AlignedRow>,
    /// A position in `rows`.
    pub first_difference: Option<(usize, DifferenceKind)>,
}

pub struct AlignedRow {
    /// A position in each run's steps; `None` where only the other run has such a step.
    pub steps: [Option<usize>; 2],
    pub alike: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DifferenceKind {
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
struct StepKey<'a> {
    call: Option<&'a str>,
    arguments: Option<Digest>,
    failed: bool,
    empty: bool,
    truncated: bool,
}

/// What the traces of both runs carry. What one of them hides is unknown, and no difference.
#[derive(Clone, Copy)]
struct BothShow {
    arguments: bool,
    results: bool,
}

/// One run's steps, as they are compared.
struct ComparableRun<'a> {
    steps: &'a [Step],
    /// Positions in `steps`.
    order: Vec<usize>,
    /// In that order.
    keys: Vec<StepKey<'a>>,
}

pub fn align(baseline: &[Step], candidate: &[Step]) -> Alignment {
    let both_show = |has: fn(&Step) -> bool| {
        let shows = |steps: &[Step]| steps.iter().any(|step| step.kind == StepKind::Tool && has(step));
        shows(baseline) && shows(candidate)
    };
    let shown = BothShow {
        arguments: both_show(|step| step.arguments.is_some()),
        results: both_show(|step| step.outcome.shape.is_some()),
    };
    let (old, new) = (ComparableRun::of(baseline, shown), ComparableRun::of(candidate, shown));
    let difference = find_first_difference(&old, &new);
    let row = |old_at: Option<usize>, new_at: Option<usize>, alike| AlignedRow {
        steps: [old_at.map(|at| old.order[at]), new_at.map(|at| new.order[at])],
        alike,
    };

    let from = difference.map_or(0, |(at, _)| at);
    let first = from.saturating_sub(BEFORE);
    let mut rows: Vec<AlignedRow> = (first..from).map(|at| row(Some(at), Some(at), true)).collect();
    for operation in capture_diff_slices(Algorithm::Myers, old.keys_from(from), new.keys_from(from)) {
        let (tag, old_range, new_range) = operation.as_tag_tuple();
        for nth in 0..old_range.len().max(new_range.len()) {
            let old_at = old_range.clone().nth(nth).map(|offset| from + offset);
            let new_at = new_range.clone().nth(nth).map(|offset| from + offset);
            rows.push(row(old_at, new_at, tag == DiffTag::Equal));
        }
    }
    Alignment { rows, first_difference: difference.map(|(at, kind)| (at - first, kind)) }
}

fn find_first_difference(old: &ComparableRun, new: &ComparableRun) -> Option<(usize, DifferenceKind)> {
    let alike = old.keys.iter().zip(&new.keys).take_while(|(a, b)| a == b).count();
    let results_differ = |&at: &usize| {
        let (a, b) = (&old.steps[old.order[at]], &new.steps[new.order[at]]);
        a.kind == StepKind::Tool && a.result.zip(b.result).is_some_and(|(a, b)| a != b)
    };
    match (old.keys.get(alike), new.keys.get(alike)) {
        (None, None) => (0..alike).find(results_differ).map(|at| (at, DifferenceKind::Result)),
        (Some(a), Some(b)) if a.call != b.call => Some((alike, DifferenceKind::Call)),
        (Some(a), Some(b)) if a.arguments != b.arguments => Some((alike, DifferenceKind::Arguments)),
        (Some(_), Some(_)) => Some((alike, DifferenceKind::Outcome)),
        _ => Some((alike, DifferenceKind::Length)),
    }
}

impl<'a> ComparableRun<'a> {
    fn of(steps: &'a [Step], shown: BothShow) -> Self {
        let order = in_comparable_order(steps, shown);
        Self { steps, keys: order.iter().map(|&at| StepKey::of(&steps[at], shown)).collect(), order }
    }

    fn keys_from(&self, at: usize) -> &[StepKey<'a>] {
        &self.keys[at..self.keys.len().min(at + AFTER)]
    }
}

/// Calls of one turn start in any order, which is no difference between two runs.
fn in_comparable_order(steps: &[Step], shown: BothShow) -> Vec<usize> {
    let mut order: Vec<usize> = (0..steps.len()).collect();
    let is_call = |at: usize| steps[at].kind != StepKind::Model;
    for turn in order.chunk_by_mut(|&a, &b| is_call(a) && is_call(b) && steps[a].turn == steps[b].turn) {
        turn.sort_by_key(|&at| StepKey::of(&steps[at], shown));
    }
    order
}

impl<'a> StepKey<'a> {
    fn of(step: &'a Step, shown: BothShow) -> Self {
        let is_tool = step.kind == StepKind::Tool;
        Self {
            call: (step.kind != StepKind::Model).then(|| step.name.as_deref().unwrap_or_default()),
            arguments: if is_tool && shown.arguments { step.arguments } else { None },
            failed: step.outcome.failure.is_some(),
            empty: is_tool && shown.results && step.outcome.shape == Some(ResultShape::Empty),
            truncated: step.truncated == Some(true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classify::StepOutcome;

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
                    outcome: StepOutcome { shape: Some(ResultShape::Value), ..StepOutcome::default() },
                    turn,
                    ..Step::default()
                }),
            }
        }
        steps
    }

    fn first_difference(a: &str, b: &str) -> Option<(usize, DifferenceKind)> {
        let Alignment { rows, first_difference } = align(&steps(a), &steps(b));
        first_difference
            .map(|(row, difference)| (rows[row].steps.into_iter().flatten().next().unwrap(), difference))
    }

    #[test]
    fn runs_part_at_their_first_difference() {
        assert_eq!(first_difference("Ma Mb M", "Ma Mc M"), Some((3, DifferenceKind::Call)));
        assert_eq!(first_difference("Ma1 M", "Ma2 M"), Some((1, DifferenceKind::Arguments)));
        assert_eq!(first_difference("Ma M", "Ma! M"), Some((1, DifferenceKind::Outcome)));
        assert_eq!(first_difference("Ma M", "Ma Mb M"), Some((3, DifferenceKind::Length)));
        assert_eq!(first_difference("", "M"), Some((0, DifferenceKind::Length)));
        let long = "Ma ".repeat(500);
        assert_eq!(
            first_difference(&format!("{long}Mb"), &format!("{long}Mc")),
            Some((1001, DifferenceKind::Call))
        );
    }

    #[test]
    fn a_result_counts_only_when_nothing_else_differs() {
        assert_eq!(first_difference("Ma Mb", "Ma? Mb"), Some((1, DifferenceKind::Result)));
        assert_eq!(first_difference("Ma Mb", "Ma? Mc"), Some((3, DifferenceKind::Call)));
    }

    #[test]
    fn the_order_of_parallel_calls_is_no_difference() {
        assert_eq!(first_difference("Mab M", "Mba M"), None);
        assert_eq!(first_difference("Ma Mb", "Mb Ma"), Some((1, DifferenceKind::Call)));
    }

    #[test]
    fn what_one_trace_hides_is_no_difference() {
        assert_eq!(first_difference("Ma1 M", "Ma M"), None);
        let mut blind = steps("Ma M");
        blind[1].outcome.shape = None;
        assert_eq!(align(&steps("Ma! M"), &blind).first_difference, None);
    }

    #[test]
    fn runs_meet_again_after_a_detour() {
        let rows = align(&steps("Ma Mx Mb"), &steps("Ma Mb")).rows;
        assert_eq!(rows.iter().filter(|row| !row.alike).count(), 2);
        assert_eq!(rows.last().unwrap().steps, [Some(5), Some(3)]);
    }
}
