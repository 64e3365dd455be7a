//! How a run differs from the other runs of its task. Their outcomes play no part.
//!
//! Runs that succeed tend to do the same, while each failure is its own. A [`View`] makes a set of each run, and each
//! [`Comparison`] counts the other runs that differ. In the view of tools:
//!
//! ```text
//! run A   find, refund
//! run B   find, refund
//! run C   find, cancel      Whole: 2 of 2     Extra: 2 of 2 (cancel)     Missing: 2 of 2 (refund)     Split: 0 of 2
//! ```
//!
//! Each set is counted once for the task, so the cost grows with its runs and not with their pairs.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::dialect::Digest;
use crate::tables::{Behaviour, Call};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum View {
    Tools,
    /// Each tool with its arguments.
    Calls,
    /// The tools with which it changed something.
    ChangingTools,
    /// The same with their arguments.
    Changes,
    Results,
    LastResult,
}

const VIEWS: [View; 6] =
    [View::Tools, View::Calls, View::ChangingTools, View::Changes, View::Results, View::LastResult];

/// Which of the other runs are counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// Those whose set is not the same as this run's.
    Whole(View),
    /// Those that lack the rarest item of this run.
    Extra(View),
    /// Those that have the commonest item which this run lacks.
    Missing(View),
    /// Those whose set is not the commonest among them. It tells how hard the task is.
    Split(View),
    MoreCalls,
    FewerCalls,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Difference<'a> {
    pub comparison: Comparison,
    /// Never 0.
    pub differing_runs: u32,
    /// The other runs whose traces show what is compared.
    pub other_runs: u32,
    /// That of the extra or missing item.
    pub tool: Option<&'a str>,
}

/// A tool, with a digest if the view needs one.
type Item<'a> = (&'a str, Option<Digest>);

/// For each of a task's runs.
pub(super) fn differences<'a>(runs: &[&'a Behaviour]) -> Vec<Vec<Difference<'a>>> {
    let mut differences = vec![Vec::new(); runs.len()];
    let mut note = |run: usize, comparison, differing_runs: usize, other_runs: usize, tool| {
        if differing_runs > 0 {
            let (differing_runs, other_runs) = (differing_runs as u32, other_runs as u32);
            differences[run].push(Difference { comparison, differing_runs, other_runs, tool });
        }
    };
    let shown: Vec<(usize, &Behaviour)> =
        runs.iter().copied().enumerate().filter(|(_, run)| run.shows_all_calls).collect();

    for view in VIEWS {
        let sets: Vec<_> = shown.iter().filter_map(|(at, run)| Some((*at, view.of(&run.calls)?))).collect();
        if sets.len() < 2 {
            continue;
        }
        let counts = Counts::of(sets.iter().map(|(_, set)| set.as_slice()));
        let others = sets.len() - 1;
        for (at, set) in &sets {
            let same = counts.runs_with_set[set.as_slice()] - 1;
            note(*at, Comparison::Whole(view), others - same, others, None);
            note(*at, Comparison::Split(view), others - counts.most_alike_besides(same), others, None);
            if let Some((runs, tool)) = set.iter().map(|item| (counts.runs_with_item[item], item.0)).min() {
                note(*at, Comparison::Extra(view), sets.len() - runs, others, Some(tool));
            }
            let is_missing = |(_, item): &&(_, Item)| set.binary_search(item).is_err();
            if let Some((Reverse(runs), item)) = counts.commonest_items.iter().find(is_missing) {
                note(*at, Comparison::Missing(view), *runs, others, Some(item.0));
            }
        }
    }

    let mut lengths: Vec<usize> = shown.iter().map(|(_, run)| run.calls.len()).collect();
    lengths.sort_unstable();
    for (at, run) in &shown {
        let shorter = lengths.partition_point(|length| *length < run.calls.len());
        let longer = lengths.len() - lengths.partition_point(|length| *length <= run.calls.len());
        note(*at, Comparison::MoreCalls, shorter, lengths.len() - 1, None);
        note(*at, Comparison::FewerCalls, longer, lengths.len() - 1, None);
    }
    differences
}

impl View {
    /// In rising order. `None` if the traces lack some of it.
    fn of<'a>(self, calls: &'a [Call]) -> Option<Vec<Item<'a>>> {
        let by_name = |call: &'a Call| Some((call.tool.as_str(), None));
        let by_arguments = |call: &'a Call| Some((call.tool.as_str(), Some(call.arguments?)));
        // A call that failed often has no result.
        let by_result = |call: &'a Call| {
            (call.result.is_some() || call.error.is_some()).then_some((call.tool.as_str(), call.result))
        };
        let changes = calls.iter().filter(|call| call.made_a_change);
        let mut work = calls.iter().filter(|call| !call.is_control);
        let mut set: Vec<Item> = match self {
            Self::Tools => calls.iter().map(by_name).collect::<Option<_>>(),
            Self::Calls => work.map(by_arguments).collect(),
            Self::ChangingTools => changes.map(by_name).collect(),
            Self::Changes => changes.map(by_arguments).collect(),
            Self::Results => work.map(by_result).collect(),
            Self::LastResult => work.next_back().into_iter().map(by_result).collect(),
        }?;
        set.sort_unstable();
        set.dedup();
        Some(set)
    }
}

/// Of all the task's runs, in one view.
struct Counts<'a, 'b> {
    runs_with_set: HashMap<&'b [Item<'a>], usize>,
    runs_with_item: HashMap<Item<'a>, usize>,
    commonest_items: Vec<(Reverse<usize>, Item<'a>)>,
    /// The runs with the commonest set, and with the next.
    most_alike: [usize; 2],
}

impl<'a, 'b> Counts<'a, 'b> {
    fn of(sets: impl Iterator<Item = &'b [Item<'a>]>) -> Self {
        let mut runs_with_set = HashMap::<_, usize>::default();
        let mut runs_with_item = HashMap::<_, usize>::default();
        for set in sets {
            *runs_with_set.entry(set).or_default() += 1;
            for item in set {
                *runs_with_item.entry(*item).or_default() += 1;
            }
        }
        let mut commonest_items: Vec<_> =
            runs_with_item.iter().map(|(item, runs)| (Reverse(*runs), *item)).collect();
        commonest_items.sort_unstable();
        let mut sizes: Vec<usize> = runs_with_set.values().copied().collect();
        sizes.sort_unstable();
        let most_alike = [sizes.pop().unwrap_or(0), sizes.pop().unwrap_or(0)];
        Self { runs_with_set, runs_with_item, commonest_items, most_alike }
    }

    /// The most runs that have one set, leaving out a run that shares its own with `same` others.
    fn most_alike_besides(&self, same: usize) -> usize {
        let [most, next] = self.most_alike;
        if same + 1 == most { same.max(next) } else { most }
    }
}
