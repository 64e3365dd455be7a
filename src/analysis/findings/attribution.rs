//! Which finding a hit counts towards, of all those in its chain of causes.
//!
//! It is the first that a reader gets to see. A cause that is muted, or too rare to list, hands on to the next:
//!
//! ```text
//! tool-error (seen once) ◀─ unrecovered-error ◀─ gave-up         the problem is the unrecovered-error
//! ```
//!
//! So does an error text that is one of a great many, or one of several errors of one outage: a 500, a refused connection,
//! a timeout. Otherwise a tool that is down would give several small problems, and none would say that it is down.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::advice::shows_outage;
use super::finding::Finding;
use crate::tables::rollup::{CauseChain, Nested};
use crate::text::Name;

/// So many of one tool's error texts, the commonest, can each be a cause.
const MOST_ERRORS_OF_A_TOOL: usize = 5;

/// By a finding's id, its runs with each chain of causes.
pub type Chains = Nested<Name, CauseChain, u64>;

#[derive(Default)]
pub struct Attribution {
    causes: HashSet<Name>,
    /// Listed, but they count towards what follows from them.
    minor_errors: HashSet<Name>,
    muted: HashSet<Name>,
    /// A problem has at least this many runs.
    pub(super) min_runs: u64,
}

impl Attribution {
    pub fn of<'a>(findings: impl Iterator<Item = &'a Finding>, min_runs: u64) -> Self {
        let mut attribution = Self { min_runs: min_runs.max(1), ..Self::default() };
        let mut errors_by_tool = HashMap::<(&str, &str), Vec<&Finding>>::default();
        for finding in findings {
            if finding.muted.is_some() {
                attribution.muted.insert(finding.id.clone());
            } else if finding.share.runs >= attribution.min_runs {
                attribution.causes.insert(finding.id.clone());
                if let Some(tool) = finding.failing_tool() {
                    errors_by_tool.entry((&finding.agent, tool)).or_default().push(finding);
                }
            }
        }
        for mut errors in errors_by_tool.into_values() {
            errors.sort_unstable_by_key(|error| (Reverse(error.share.runs), &error.id));
            for error in errors.iter().skip(MOST_ERRORS_OF_A_TOOL).chain(&errors_of_one_outage(&errors)) {
                attribution.minor_errors.extend(attribution.causes.take(&error.id));
            }
        }
        attribution
    }

    /// Lets just these explain each other, however seldom they fired.
    pub fn among(ids: impl Iterator<Item = Name>) -> Self {
        Self { causes: ids.collect(), min_runs: 1, ..Self::default() }
    }

    pub(super) fn is_listed(&self, id: &str) -> bool {
        self.causes.contains(id) || self.minor_errors.contains(id)
    }

    /// The other finding that a hit of finding `id` counts towards, if there is one.
    pub fn cause_of<'a>(&self, id: &str, causes: &'a str, harms: &'a str) -> Option<&'a str> {
        let others = if self.minor_errors.contains(id) { harms } else { causes };
        others.split_ascii_whitespace().find(|other| self.causes.contains(*other))
    }

    pub fn any_counts_as_harm(&self, harms: &str) -> bool {
        harms.split_ascii_whitespace().any(|id| !self.muted.contains(id))
    }

    /// A finding's runs that count towards no other, and those of them that it harmed.
    pub fn own_runs(&self, id: &Name, chains: &Chains) -> (u64, u64) {
        let own = || {
            chains
                .under(id)
                .iter()
                .filter(|(chain, _)| self.cause_of(id, &chain.causes, &chain.harms).is_none())
        };
        let harmed = own().filter(|(chain, _)| self.any_counts_as_harm(&chain.harms));
        (own().map(|(_, runs)| runs).sum(), harmed.map(|(_, runs)| runs).sum())
    }
}

/// Those of one tool's errors that show an outage, unless one of them has two thirds of their runs. `errors` come
/// commonest first.
fn errors_of_one_outage<'a>(errors: &[&'a Finding]) -> Vec<&'a Finding> {
    let of_outage = Vec::from_iter(errors.iter().copied().filter(|error| shows_outage(error)));
    let runs: u64 = of_outage.iter().map(|error| error.share.runs).sum();
    if of_outage.first().is_some_and(|first| first.share.runs * 3 < runs * 2) {
        of_outage
    } else {
        Vec::new()
    }
}
