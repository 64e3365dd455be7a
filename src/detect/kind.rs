//! The kinds of finding: their numbers, sets of them, and what `explain` says of each.

use serde::{Deserialize, Serialize};

/// A built-in detector or one of the user's rules, by its position in `Detectors::kinds`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Kind(pub u32);

impl Kind {
    pub fn at(position: usize) -> Self {
        Self(position as u32)
    }

    pub fn position(self) -> usize {
        self.0 as usize
    }
}

/// A set of any number of kinds. Every run has one, so the first 64 kinds need no allocation.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KindSet {
    /// One bit for each of the kinds 0 to 63.
    first: u64,
    /// One word for each further 64 kinds. The last word is never 0, so that equal sets have equal fields.
    further: Vec<u64>,
}

impl KindSet {
    pub fn insert(&mut self, kind: Kind) {
        let (word, bit) = word_and_bit(kind);
        if word == 0 {
            self.first |= bit;
            return;
        }
        if self.further.len() < word {
            self.further.resize(word, 0);
        }
        self.further[word - 1] |= bit;
    }

    #[cfg(test)]
    pub fn remove(&mut self, kind: Kind) {
        let (word, bit) = word_and_bit(kind);
        if word == 0 {
            self.first &= !bit;
        } else if let Some(bits) = self.further.get_mut(word - 1) {
            *bits &= !bit;
            while self.further.last() == Some(&0) {
                self.further.pop();
            }
        }
    }

    pub fn contains(&self, kind: Kind) -> bool {
        let (word, bit) = word_and_bit(kind);
        if word == 0 {
            self.first & bit != 0
        } else {
            self.further.get(word - 1).is_some_and(|bits| bits & bit != 0)
        }
    }

    /// The kinds in rising order.
    pub fn iter(&self) -> impl Iterator<Item = Kind> {
        let words = std::iter::once(self.first).chain(self.further.iter().copied());
        words.enumerate().flat_map(|(word, bits)| set_bits(bits).map(move |bit| Kind::at(word * 64 + bit)))
    }
}

impl FromIterator<Kind> for KindSet {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        let mut set = Self::default();
        for kind in kinds {
            set.insert(kind);
        }
        set
    }
}

fn word_and_bit(kind: Kind) -> (usize, u64) {
    (kind.position() / 64, 1 << (kind.position() % 64))
}

/// The positions of the bits that are 1, the lowest first.
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if bits == 0 {
            return None;
        }
        let lowest = bits.trailing_zeros();
        bits &= !(1 << lowest);
        Some(lowest as usize)
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Failure,
    Waste,
    Risk,
}

/// A kind, as `explain` describes it.
#[derive(Debug, Clone)]
pub struct KindInfo {
    pub name: String,
    pub class: Class,
    pub finds: String,
    pub matters: String,
    pub wrong_when: String,
    /// What the traces must carry for a run to be eligible.
    pub needs: String,
    pub reads: RequiredData,
    /// The suggested edit.
    pub advice: String,
}

/// The part of the traces that a detector cannot work without, so that `doctor` can say how to send it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RequiredData {
    /// The spans of the run and its calls, with their counts.
    Calls,
    ToolContent,
    Requests,
    Replies,
    FinishReasons,
    AgentNames,
    Outcome,
    /// A task id, and other runs with the same one. Live traffic seldom has them.
    OtherRunsOfTask,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_kinds_on_both_sides_of_each_word() {
        let kinds = [0, 63, 64, 127, 128, 300].map(Kind);
        let set = KindSet::from_iter(kinds);
        assert_eq!(set.iter().collect::<Vec<_>>(), kinds);
        for kind in (0..400).map(Kind) {
            assert_eq!(set.contains(kind), kinds.contains(&kind));
        }
    }

    #[test]
    fn a_set_that_lost_a_kind_equals_one_that_never_had_it() {
        let mut set = KindSet::from_iter([3, 5, 70, 300].map(Kind));
        for kind in [5, 300, 999] {
            set.remove(Kind(kind));
        }
        assert_eq!(set, KindSet::from_iter([3, 70].map(Kind)));
    }
}
