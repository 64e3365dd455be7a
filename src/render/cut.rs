//! Shortens long lists for people, and says how much is missing. JSON has the lists whole.

use std::cmp::Reverse;

use super::layout::{Fragment, Line, Look};
use super::number::listed;
use super::number::{count, counted};

const MOST_FOLDED: usize = 500;

/// The `most` items that have the most runs, in their original order.
pub fn with_most_runs<T>(items: &[T], most: usize, runs: impl Fn(&T) -> u64) -> Vec<&T> {
    let mut positions: Vec<usize> = (0..items.len()).collect();
    positions.sort_by_key(|&at| Reverse(runs(&items[at])));
    positions.truncate(most);
    positions.sort_unstable();
    positions.into_iter().map(|at| &items[at]).collect()
}

/// `a, b and c`; or with a `most` of 2, `a, b and 1 more`.
pub fn listed_up_to(most: usize, items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let mut words: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    let rest = items.count();
    if rest > 0 {
        words.push(format!("{} more", count(rest)));
    }
    listed(words)
}

/// `a, b, c`; or with a `most` of 2, `a, b, and 1 more`. On a page that opens to the rest.
pub fn joined_up_to(most: usize, mut items: impl ExactSizeIterator<Item = Line>) -> Line {
    let mut lines: Vec<Line> = items.by_ref().take(most).collect();
    if items.len() > 0 {
        lines.push(folded(format!("and {} more", count(items.len())), items));
    }
    Line::joined(lines, ", ")
}

/// A label, which on a page opens to the items.
pub fn folded(label: String, items: impl ExactSizeIterator<Item = Line>) -> Line {
    let beyond = items.len().saturating_sub(MOST_FOLDED);
    let mut lines: Vec<Line> = items.take(MOST_FOLDED).collect();
    lines.extend((beyond > 0).then(|| format!("and {} more", count(beyond)).into()));
    let folded = Line(vec![Fragment::Folded(label.clone(), Line::joined(lines, ", "))]);
    Line::default().advice(label.into(), folded)
}

/// `Not shown: 120 older versions. --format json has them all.` `None` if nothing is left out.
pub fn not_shown(left_out: usize, noun: &str) -> Option<Line> {
    if left_out == 0 {
        return None;
    }
    let line = Line::from(format!("Not shown: {}. ", counted(left_out, noun)));
    let in_json = Line::of("--format json", Look::Command).plain(" has them all.");
    Some(line.advice(in_json, "A narrower selection shows them.".into()))
}

/// The first `most` lines, and then one that counts the rest.
pub fn lines_up_to(most: usize, lines: impl Iterator<Item = Line>, noun: &str) -> Vec<Line> {
    let mut lines = lines.fuse();
    let mut shown: Vec<Line> = lines.by_ref().take(most).collect();
    shown.extend(not_shown(lines.count(), noun));
    shown
}
