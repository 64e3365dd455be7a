//! What can set a run apart: its version, a model that it called, or the value of an attribute.

use foldhash::HashMap;

use super::runs::{ExaminedRuns, RunIndex};
use super::units::Unit;
use crate::tables::{AttributeLine, NumberedTexts};
use crate::text::Name;
use crate::value::PlainValue;

/// A key whose last word is one of these names a single thing or person, and no group of runs.
const ID_WORDS: [&str; 11] =
    ["id", "ids", "uid", "uuid", "guid", "email", "phone", "ip", "address", "user", "username"];

/// Where two traits mark the same runs, the one that comes first here is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Trait<'a> {
    Version(&'a str),
    Model(&'a str),
    Attribute(AttributeLine<'a>),
}

impl<'a> Trait<'a> {
    /// Those of the runs that have it. Both are in rising order.
    pub fn select(self, all: &ExaminedRuns, runs: &[RunIndex]) -> Vec<RunIndex> {
        match self {
            Self::Version(version) => select_by_text(&all.versions, runs, |own| own == version),
            Self::Attribute(line) => select_by_text(&all.attributes, runs, |cell| {
                AttributeLine::all_in(cell).any(|own| own == line)
            }),
            Self::Model(model) => {
                runs.iter().copied().filter(|run| all.models_of(*run).any(|own| own == model)).collect()
            }
        }
    }

    pub fn version(self) -> Option<&'a str> {
        if let Self::Version(version) = self { Some(version) } else { None }
    }

    /// The team chose it, and could roll it back.
    pub fn is_released(self) -> bool {
        !matches!(self, Self::Attribute(_))
    }
}

/// Each distinct text is tested once.
fn select_by_text(column: &NumberedTexts, runs: &[RunIndex], test: impl Fn(&str) -> bool) -> Vec<RunIndex> {
    let mut results = vec![None; column.texts.len()];
    let passes = |run: &RunIndex| {
        *results[column.numbers[*run] as usize].get_or_insert_with(|| test(column.get(*run)))
    };
    runs.iter().copied().filter(passes).collect()
}

/// Each trait that is no id, with the positions of the units that have it.
pub fn units_by_trait<'a>(runs: &'a ExaminedRuns<'a>, units: &[Unit]) -> HashMap<Trait<'a>, Vec<usize>> {
    let mut by_trait = HashMap::<Trait, Vec<usize>>::default();
    for (position, unit) in units.iter().enumerate() {
        let attributes = AttributeLine::all_in(runs.attributes.get(unit.run)).map(Trait::Attribute);
        for own in attributes.chain([Trait::Version(runs.versions.get(unit.run))]) {
            by_trait.entry(own).or_default().push(position);
        }
        for model in runs.models_of(unit.run) {
            by_trait.entry(Trait::Model(model)).or_default().push(position);
        }
    }
    let mut by_key = HashMap::<Name, KeyUse>::default();
    for (own, units) in &by_trait {
        if let Trait::Attribute(line) = own
            && let Ok((key, value)) = line.parse()
        {
            let key = by_key.entry(key).or_default();
            key.traits.push(*own);
            key.units += units.len();
            key.has_address |= matches!(value, PlainValue::Text(text) if text.contains('@'));
        }
    }
    for (_, id) in by_key.iter().filter(|(key, used)| is_id(key, used)) {
        for own in &id.traits {
            by_trait.remove(own);
        }
    }
    by_trait
}

#[derive(Default)]
struct KeyUse<'a> {
    /// One for each of its values.
    traits: Vec<Trait<'a>>,
    units: usize,
    has_address: bool,
}

/// By its name, by its look, or because most of its values come only once.
fn is_id(key: &str, used: &KeyUse) -> bool {
    let last_word = key.rsplit(|letter: char| !letter.is_alphanumeric()).next().unwrap_or(key);
    let is_camel_case_id = last_word.ends_with("Id") || last_word.ends_with("ID");
    is_camel_case_id
        || ID_WORDS.iter().any(|word| last_word.eq_ignore_ascii_case(word))
        || used.has_address
        || used.traits.len() * 2 > used.units
}
