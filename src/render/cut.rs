//! Shortens long lists for people, and says how much is missing. JSON has the lists whole.

use std::cmp::Reverse;

use super::layout::{Line, Look};
use super::number::listed;
use super::number::{count, counted};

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

/// `a, b, c`; or with a `most` of 2, `a, b, and 1 more`.
pub fn joined_up_to(most: usize, items: impl ExactSizeIterator<Item = Line>) -> Line {
    let rest = items.len().saturating_sub(most);
    let mut lines: Vec<Line> = items.take(most).collect();
    if rest > 0 {
        lines.push(format!("and {} more", count(rest)).into());
    }
    Line::joined(lines, ", ")
}

/// `Not shown: 120 older versions. --format json has them all.` `None` if nothing is left out.
pub fn not_shown(left_out: usize, noun: &str) -> Option<Line> {
    if left_out == 0 {
        return None;
    }
    let line = Line::from(format!("Not shown: {}. ", counted(left_out, noun)));
    Some(line.with("--format json", Look::Command).plain(" has them all."))
}

/// The first `most` lines, and then one that counts the rest.
pub fn lines_up_to(most: usize, lines: impl Iterator<Item = Line>, noun: &str) -> Vec<Line> {
    let mut lines = lines.fuse();
    let mut shown: Vec<Line> = lines.by_ref().take(most).collect();
    shown.extend(not_shown(lines.count(), noun));
    shown
}
