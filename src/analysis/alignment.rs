//! Two runs, step beside step, and where they first differ.
//!
//! ```text
//! one     chat  search  read    chat  search  chat  book
//! other   chat  read    search  chat                book
//!               └ one turn ┘          ^ the first difference; a diff aligns the steps from here on
//! ```
//!
//! Each run's steps stay in their order, and swapping the runs names the same step. An array of two holds one
//! item for each run.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::classify::ResultShape;
use crate::dialect::Digest;
use crate::run::{Step, StepKind};

/// After the first difference, so many steps of each run are aligned. A diff's time grows with their square.
const MOST_STEPS_TO_DIFF: usize = 1_000;

#[derive(Default)]
pub struct Alignment {
    /// Positions in the runs' steps; `None` where only the other run has a step.
    pub rows: Vec<[Option<usize>; 2]>,
    /// For each step of each run.
    pub likeness: [Vec<Likeness>; 2],
    /// Of what the runs do. Results do not count here, since they often hold times and ids.
    pub first_difference: Option<Difference>,
    /// Before that difference, the first call that both make and that gets two results.
    pub first_other_result: Option<[usize; 2]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Likeness {
    Alike,
    /// The other run makes the same call, and gets another result.
    OtherResult,
    /// The other run has no such step there.
    Different,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Difference {
    pub kind: DifferenceKind,
    /// The steps that differ. Only `Ended` and `ExtraCall` lack one.
    pub steps: [Option<usize>; 2],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DifferenceKind {
    Ended,
    /// One run makes a further call in the same turn.
    ExtraCall,
    Call,
    Arguments,
    /// The same call failed, came back empty or was cut short in only one run.
    Outcome,
}

impl Difference {
    pub fn position(&self) -> usize {
        self.steps.into_iter().flatten().min().unwrap_or(0)
    }
}

/// What makes two steps the same step. A model's wording and name are left out: they differ between any two versions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct StepKey<'a> {
    /// `None` for a model call.
    call: Option<&'a str>,
    arguments: Option<Digest>,
    failed: bool,
    empty: bool,
    truncated: bool,
}

pub fn align(one: &[Step], other: &[Step]) -> Alignment {
    let mut aligner = Aligner::new([one, other]);
    let parting = aligner.match_common_start();
    let rest = aligner.find_difference(parting);
    aligner.diff_from(rest);
    aligner.alignment
}

struct Aligner<'a> {
    steps: [&'a [Step]; 2],
    keys: [Vec<StepKey<'a>>; 2],
    alignment: Alignment,
}

impl<'a> Aligner<'a> {
    fn new(steps: [&'a [Step]; 2]) -> Self {
        // What one trace hides is unknown, and no difference.
        let both_show = |has: fn(&Step) -> bool| {
            steps.iter().all(|steps| steps.iter().any(|step| step.kind == StepKind::Tool && has(step)))
        };
        let show_arguments = both_show(|step| step.arguments.is_some());
        let show_results = both_show(|step| step.outcome.shape.is_some());
        let key = |step: &'a Step| {
            let is_tool = step.kind == StepKind::Tool;
            StepKey {
                call: (step.kind != StepKind::Model).then(|| step.label()),
                arguments: step.arguments.filter(|_| is_tool && show_arguments),
                failed: step.outcome.failure.is_some(),
                empty: is_tool && show_results && step.outcome.shape == Some(ResultShape::Empty),
                truncated: step.truncated == Some(true),
            }
        };
        let likeness = steps.map(|steps| vec![Likeness::Different; steps.len()]);
        Self {
            steps,
            keys: steps.map(|steps| steps.iter().map(key).collect()),
            alignment: Alignment { likeness, ..Alignment::default() },
        }
    }

    /// Gives the position up to which the runs take the same steps.
    fn match_common_start(&mut self) -> usize {
        let mut at = 0;
        while let Some(length) = self.equal_stretch(at) {
            self.match_in_any_order([at..at + length, at..at + length]);
            at += length;
        }
        at
    }

    /// How many steps from here on both runs share. Calls of one turn start in any order, which is no difference.
    fn equal_stretch(&self, at: usize) -> Option<usize> {
        let [one, other] = &self.keys;
        if one.get(at)? == other.get(at)? {
            return Some(1);
        }
        let mut surplus = HashMap::<StepKey, i64>::default();
        let is_in_turn = |position: &usize| (0..2).all(|side| self.is_call_of_turn(side, at, *position));
        for position in (at..).take_while(is_in_turn) {
            for (key, change) in [(one[position], 1), (other[position], -1)] {
                *surplus.entry(key).or_default() += change;
                if surplus[&key] == 0 {
                    surplus.remove(&key);
                }
            }
            if surplus.is_empty() {
                return Some(position + 1 - at);
            }
        }
        None
    }

    fn is_call_of_turn(&self, side: usize, first: usize, position: usize) -> bool {
        let steps = self.steps[side];
        steps.get(position).is_some_and(|step| step.kind != StepKind::Model && step.turn == steps[first].turn)
    }

    fn continues_calls(&self, side: usize, at: usize) -> bool {
        at > 0 && self.is_call_of_turn(side, at, at) && self.is_call_of_turn(side, at, at - 1)
    }

    /// Lays out two stretches that start at the same position, and pairs their equal steps.
    fn match_in_any_order(&mut self, [one, other]: [Range<usize>; 2]) {
        self.add_rows([one.clone(), other.clone()]);
        let is_in_place =
            |at: usize| one.contains(&at) && other.contains(&at) && self.keys[0][at] == self.keys[1][at];
        let mut waiting = HashMap::<StepKey, VecDeque<usize>>::default();
        for at in other.clone().filter(|at| !is_in_place(*at)) {
            waiting.entry(self.keys[1][at]).or_default().push_back(at);
        }
        let mut pairs = Vec::new();
        for at in one.clone() {
            let partner = match is_in_place(at) {
                true => Some(at),
                false => waiting.get_mut(&self.keys[0][at]).and_then(VecDeque::pop_front),
            };
            pairs.extend(partner.map(|partner| [at, partner]));
        }
        pairs.sort_by_key(|[at, partner]| *at.min(partner));
        for pair in pairs {
            if self.pair_up(pair) == Likeness::OtherResult {
                self.alignment.first_other_result.get_or_insert(pair);
            }
        }
    }

    fn pair_up(&mut self, pair: [usize; 2]) -> Likeness {
        let (one, other) = (&self.steps[0][pair[0]], &self.steps[1][pair[1]]);
        let results = one.result.zip(other.result).filter(|_| one.kind == StepKind::Tool);
        let likeness =
            if results.is_some_and(|(a, b)| a != b) { Likeness::OtherResult } else { Likeness::Alike };
        for (side, at) in pair.into_iter().enumerate() {
            self.alignment.likeness[side][at] = likeness;
        }
        likeness
    }

    /// Records how the runs differ at `at`, where their common start ends. Gives the positions at which the diff starts.
    fn find_difference(&mut self, at: usize) -> [usize; 2] {
        let calls =
            [0, 1].map(|side| at..at + (at..).take_while(|it| self.is_call_of_turn(side, at, *it)).count());
        if calls.iter().any(Range::is_empty) {
            let steps = self.steps.map(|steps| (at < steps.len()).then_some(at));
            self.alignment.first_difference = match steps {
                [None, None] => None,
                // One run's turn goes on, where the other's has had its last call.
                [Some(_), Some(_)]
                    if let Some(side) = (0..2).find(|side| self.continues_calls(*side, at)) =>
                {
                    let steps = [0, 1].map(|own| (own == side).then_some(at));
                    Some(Difference { kind: DifferenceKind::ExtraCall, steps })
                }
                [Some(_), Some(_)] => Some(self.between([at, at])),
                _ => Some(Difference { kind: DifferenceKind::Ended, steps }),
            };
            return [at, at];
        }
        let of_one: HashSet<StepKey> = self.keys[0][calls[0].clone()].iter().copied().collect();
        if !self.keys[1][calls[1].clone()].iter().any(|key| of_one.contains(key)) {
            // One turn may be a detour, after which the diff finds the other turn's calls.
            self.alignment.first_difference = self.first_among(&calls);
            return [at, at];
        }
        self.match_in_any_order(calls.clone());
        let difference = self.first_among(&calls);
        let is_earlier = |pair: &[usize; 2]| difference.is_none_or(|it| pair[0].min(pair[1]) < it.position());
        self.alignment.first_other_result = self.alignment.first_other_result.filter(is_earlier);
        self.alignment.first_difference = difference;
        calls.map(|calls| calls.end)
    }

    /// Of two turns' calls, the first that has no equal in the other turn.
    fn first_among(&self, calls: &[Range<usize>; 2]) -> Option<Difference> {
        let unpaired = |side: usize| {
            calls[side].clone().filter(move |at| self.alignment.likeness[side][*at] == Likeness::Different)
        };
        let (side, at) = match [unpaired(0).next(), unpaired(1).next()] {
            [Some(one), Some(other)] if one == other => return Some(self.between([one, other])),
            [Some(one), other] if other.is_none_or(|other| one < other) => (0, one),
            [_, other] => (1, other?),
        };
        let of_same_tool =
            unpaired(1 - side).find(|it| self.keys[1 - side][*it].call == self.keys[side][at].call);
        let mut steps = [of_same_tool; 2];
        steps[side] = Some(at);
        Some(match steps {
            [Some(one), Some(other)] => self.between([one, other]),
            _ => Difference { kind: DifferenceKind::ExtraCall, steps },
        })
    }

    fn between(&self, steps: [usize; 2]) -> Difference {
        let (one, other) = (self.keys[0][steps[0]], self.keys[1][steps[1]]);
        let kind = if one.call != other.call {
            DifferenceKind::Call
        } else if one.arguments != other.arguments {
            DifferenceKind::Arguments
        } else {
            DifferenceKind::Outcome
        };
        Difference { kind, steps: steps.map(Some) }
    }

    fn diff_from(&mut self, starts: [usize; 2]) {
        let [one, other] = [0, 1].map(|side| {
            let rest = &self.keys[side][starts[side]..];
            &rest[..rest.len().min(MOST_STEPS_TO_DIFF)]
        });
        for operation in capture_diff_slices(Algorithm::Myers, one, other) {
            let (tag, one, other) = operation.as_tag_tuple();
            let (one, other) =
                (starts[0] + one.start..starts[0] + one.end, starts[1] + other.start..starts[1] + other.end);
            if tag == DiffTag::Equal {
                for pair in one.clone().zip(other.clone()) {
                    self.pair_up(pair.into());
                }
            }
            self.add_rows([one, other]);
        }
    }

    fn add_rows(&mut self, [mut one, mut other]: [Range<usize>; 2]) {
        while !one.is_empty() || !other.is_empty() {
            self.alignment.rows.push([one.next(), other.next()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::DifferenceKind::*;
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
        align(&steps(a), &steps(b)).first_difference.map(|it| (it.position(), it.kind))
    }

    #[test]
    fn runs_part_at_their_first_difference() {
        assert_eq!(first_difference("Ma Mb M", "Ma Mc M"), Some((3, Call)));
        assert_eq!(first_difference("Ma1 M", "Ma2 M"), Some((1, Arguments)));
        assert_eq!(first_difference("Ma M", "Ma! M"), Some((1, Outcome)));
        assert_eq!(first_difference("Ma M", "Ma Mb M"), Some((3, Ended)));
        assert_eq!(first_difference("", "M"), Some((0, Ended)));
        let long = "Ma ".repeat(5_000);
        assert_eq!(first_difference(&format!("{long}Mb"), &format!("{long}Mc")), Some((10_001, Call)));
    }

    #[test]
    fn in_a_turn_of_several_calls_they_part_at_the_first_that_the_other_lacks() {
        assert_eq!(first_difference("Mcba M", "Mcb M"), Some((3, ExtraCall)));
        assert_eq!(first_difference("Mcab M", "Mbc M"), Some((2, ExtraCall)));
        assert_eq!(first_difference("Mb1a1 M", "Ma2b1 M"), Some((1, Arguments)));
        assert_eq!(first_difference("Mab M", "Mba M"), None);
        assert_eq!(first_difference("Mab", "Ma b"), None);
        assert_eq!(first_difference("Ma Mb", "Mb Ma"), Some((1, Call)));
    }

    #[test]
    fn another_result_is_marked_and_told_apart() {
        let alignment = align(&steps("Ma Mb Md"), &steps("Ma? Mc Md?"));
        assert_eq!(alignment.first_other_result, Some([1, 1]));
        assert_eq!(alignment.first_difference.map(|it| it.position()), Some(3));
        assert_eq!(
            [1, 3, 5].map(|at| alignment.likeness[1][at]),
            [Likeness::OtherResult, Likeness::Different, Likeness::OtherResult]
        );
        assert_eq!(align(&steps("Mb Ma"), &steps("Mc Ma?")).first_other_result, None);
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
        let alignment = align(&steps("Ma Mx Mb"), &steps("Ma Mb"));
        assert_eq!(alignment.rows.last(), Some(&[Some(5), Some(3)]));
        assert_eq!(alignment.likeness[1][3], Likeness::Alike);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_named_step_differs_either_way_round_and_rows_are_in_order(
            one in "M([abc][12]){0,4}( M?([abc][12]){0,3}){0,2}",
            other in "M([abc][12]){0,4}( M?([abc][12]){0,3}){0,2}",
        ) {
            prop_assert_eq!(first_difference(&one, &other), first_difference(&other, &one));
            let runs = [steps(&one), steps(&other)];
            let alignment = align(&runs[0], &runs[1]);
            if let Some(difference) = alignment.first_difference {
                let call = |steps: &Vec<Step>| steps.get(difference.position()).map(|it| (it.name.clone(), it.arguments));
                prop_assert_ne!(call(&runs[0]), call(&runs[1]));
            }
            for (side, steps) in runs.iter().enumerate() {
                prop_assert!(alignment.rows.iter().filter_map(|row| row[side]).eq(0..steps.len()));
            }
        }
    }
}
