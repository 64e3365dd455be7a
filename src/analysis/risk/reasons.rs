//! The traits that raise a run's risk most, above that of an average run.

use std::mem::discriminant;

use super::logistic::SparseRow;
use super::model::Model;
use super::task_runs::{Comparison, Difference};
use super::traits::{ObservedRun, Trait};

const MOST_REASONS: usize = 3;
/// In log odds.
const LEAST_RISE: f64 = 0.03;
/// A trait that goes with the outcome by this many standard errors means something on its own.
const TELLING_ASSOCIATION: f64 = 2.5;
/// Among thousands of words, some reach that by chance.
const TELLING_ASSOCIATION_OF_WORD: f64 = 3.5;
/// A word such as "or" tells a reader nothing.
const SHORTEST_WORD_BYTES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reason<'a> {
    Has(Trait<'a>),
    Differs(Difference<'a>),
    NeverCalled(&'a str),
    NeverSaid(&'a str),
}

struct Candidate<'a> {
    reason: Reason<'a>,
    rise: f64,
    is_telling: bool,
}

/// The columns of the tools and words that go with passing, so that lacking one is a reason.
pub(super) fn signs_of_passing(model: &Model) -> Vec<u32> {
    const MOST_SIGNS: usize = 20;
    let is_sign = |column: &u32| {
        matches!(model.traits[*column as usize], Trait::Called(_) | Trait::Word(_))
            && is_telling(model.traits[*column as usize], -model.associations[*column as usize])
    };
    // The commonest traits come first, and only the lack of a common one raises a risk.
    (0..model.traits.len() as u32).filter(is_sign).take(MOST_SIGNS).collect()
}

/// The strongest first.
pub(super) fn reasons<'a>(
    model: &Model<'a>,
    signs_of_passing: &[u32],
    run: &ObservedRun<'a>,
    row: &SparseRow,
) -> Vec<Reason<'a>> {
    let weights = &model.weights_for(run.known).of_columns;
    let mut candidates = Vec::new();
    for (column, value) in row.iter().map(|(column, value)| (*column as usize, f64::from(*value))) {
        let rise = weights[column] * (value - model.means[column]);
        if weights[column] > 0.0
            && rise >= LEAST_RISE
            && let Some(reason) = for_having(model.traits[column], run)
        {
            let is_telling = is_telling(model.traits[column], model.associations[column]);
            candidates.push(Candidate { reason, rise, is_telling });
        }
    }
    let is_lacking = |column: &&u32| row.binary_search_by_key(*column, |(own, _)| *own).is_err();
    for column in signs_of_passing.iter().filter(is_lacking).map(|column| *column as usize) {
        let rise = -weights[column] * model.means[column];
        if rise >= LEAST_RISE
            && let Some(reason) = for_lacking(model.traits[column], run)
        {
            candidates.push(Candidate { reason, rise, is_telling: true });
        }
    }

    if candidates.iter().any(|candidate| candidate.is_telling) {
        candidates.retain(|candidate| candidate.is_telling);
    }
    // A difference that names a tool says what the general ones do, and where to look.
    let names_a_tool =
        |candidate: &Candidate| matches!(candidate.reason, Reason::Differs(own) if own.tool.is_some());
    if candidates.iter().any(names_a_tool) {
        candidates.retain(
            |candidate| !matches!(candidate.reason, Reason::Differs(own) if is_general(own.comparison)),
        );
    }
    candidates.sort_by(|a, b| b.rise.total_cmp(&a.rise));
    let mut reasons: Vec<Reason> = Vec::new();
    for Candidate { reason, .. } in candidates {
        if reasons.len() < MOST_REASONS && !reasons.iter().any(|earlier| say_much_the_same(*earlier, reason))
        {
            reasons.push(reason);
        }
    }
    reasons
}

/// Other traits are given as reasons only where a run has no telling one.
fn is_telling(own: Trait, association: f64) -> bool {
    match own {
        Trait::Word(word) => word.len() >= SHORTEST_WORD_BYTES && association >= TELLING_ASSOCIATION_OF_WORD,
        Trait::Unchecked(_) | Trait::Unknown(_) | Trait::NoOtherRuns => false,
        _ => association >= TELLING_ASSOCIATION,
    }
}

fn for_having<'a>(own: Trait<'a>, run: &ObservedRun<'a>) -> Option<Reason<'a>> {
    match own {
        Trait::Differs(comparison) => {
            let mut differences = run.differences.iter().flatten();
            differences.find(|difference| difference.comparison == comparison).copied().map(Reason::Differs)
        }
        Trait::Word(word) if word.len() < SHORTEST_WORD_BYTES => None,
        _ => Some(Reason::Has(own)),
    }
}

/// `None` where the traces could hide it.
fn for_lacking<'a>(lacked: Trait<'a>, run: &ObservedRun) -> Option<Reason<'a>> {
    match lacked {
        Trait::Called(tool) if run.behaviour.shows_all_calls => Some(Reason::NeverCalled(tool)),
        Trait::Word(word) if run.behaviour.last_reply.as_ref()?.is_whole => Some(Reason::NeverSaid(word)),
        _ => None,
    }
}

fn say_much_the_same(first: Reason, second: Reason) -> bool {
    match (first, second) {
        (Reason::Has(Trait::Hit(_)), Reason::Has(Trait::Hit(_))) => false,
        (Reason::Has(first), Reason::Has(second)) => {
            discriminant(&first) == discriminant(&second)
                || tool_called(first).is_some_and(|tool| Some(tool) == tool_called(second))
        }
        (Reason::Differs(first), Reason::Differs(second)) => {
            discriminant(&first.comparison) == discriminant(&second.comparison)
                || (is_general(first.comparison) && is_general(second.comparison))
        }
        _ => discriminant(&first) == discriminant(&second),
    }
}

fn is_general(comparison: Comparison) -> bool {
    matches!(comparison, Comparison::Whole(_) | Comparison::Split(_))
}

fn tool_called(own: Trait<'_>) -> Option<&str> {
    match own {
        Trait::Called(tool)
        | Trait::FirstCall(tool)
        | Trait::CallsInTurn(_, tool)
        | Trait::LastCall(tool) => Some(tool),
        _ => None,
    }
}
