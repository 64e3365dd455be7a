//! What a typed text is the id of, and which fields and values could be typed next.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::answers::search_box::{Identified, ValueCount};
use super::front::Service;
use crate::query::{Field, Filter, parse_field, term_for};
use crate::tables::{Wanted, values_of};
use crate::value::PlainValue;

/// A shorter start of an id may as well be a word or a number, such as `face` or `8841`.
const SHORTEST_START: usize = 8;
/// The keys of attributes are taken from so many of the newest runs, since each run's may have to be parsed.
const RUNS_FOR_KEYS: usize = 2_000;

impl Service {
    /// `None` for a text that is no id. A run's id may be cut short, or have a `…` for its middle.
    pub fn identify(&self, text: &str) -> Result<Option<Identified>> {
        let text = text.trim();
        let fields = ["run", "conversation", "task", "user"]
            .map(|name| Ok::<_, anyhow::Error>((name, parse_field(name)?)));
        let fields: Vec<(&str, Field)> = fields.into_iter().collect::<Result<_>>()?;
        let mut wanted = Wanted::only_facts(&[]);
        for (_, field) in &fields {
            wanted.add_field(field);
        }
        let tables = self.select(&Filter::default())?.load_unsorted(&wanted)?;

        let mut abridged = HashMap::default();
        for (name, field) in &fields {
            let mut runs = HashSet::default();
            tables.each_value(field, &[], |run, value| match value {
                PlainValue::Text(id) if id == text => drop(runs.insert(run)),
                PlainValue::Text(id) if *field == Field::Run && is_abridged(text, &id) => {
                    drop(abridged.insert(run, id))
                }
                _ => {}
            })?;
            match (*name, runs.len()) {
                (_, 0) => {}
                ("run", 1) => return Ok(Some(Identified::Run(text.into()))),
                ("conversation", _) => return Ok(Some(Identified::Conversation(text.into()))),
                _ => return Ok(Some(Identified::Runs(term_for(name, text)))),
            }
        }
        if let [only] = &Vec::from_iter(abridged.values())[..] {
            return Ok(Some(Identified::Run(only.to_string())));
        }
        if !abridged.is_empty()
            && text.chars().all(|letter| letter.is_alphanumeric() || "…-_".contains(letter))
        {
            let pattern = if text.contains('…') { text.replace('…', "*") } else { format!("{text}*") };
            return Ok(Some(Identified::Runs(format!("run:{pattern}"))));
        }
        let findings = self.rollup(&[])?.findings()?;
        Ok(findings.keys().any(|key| key.id == text).then(|| Identified::Finding(text.into())))
    }

    /// `attr.KEY` for the attributes of the selection's newest runs, and `score.NAME` for its scores.
    pub fn own_fields(&self, filter: &Filter) -> Result<Vec<String>> {
        let mut tables = self.select(filter)?.load(&Wanted::columns(&["attributes"]))?;
        tables.runs = tables.runs.tail(Some(RUNS_FOR_KEYS));
        let attributes = tables.attribute_keys()?.into_iter().map(|key| format!("attr.{key}"));
        Ok(attributes.chain(tables.score_names()?.into_iter().map(|name| format!("score.{name}"))).collect())
    }

    /// The values that the selected runs have and that hold `part` in any letter case, the commonest first.
    pub fn commonest_values(
        &self,
        filter: &Filter,
        field: &Field,
        part: &str,
        most: usize,
    ) -> Result<Vec<ValueCount>> {
        let mut wanted = Wanted::only_facts(&[]);
        wanted.add_field(field);
        let tables = self.select(filter)?.load_unsorted(&wanted)?;
        let selected = HashSet::<u32>::from_iter(values_of(&tables.runs, "run")?);
        // A run's values come together, so its number tells a repeat.
        let mut by_value = HashMap::<PlainValue, (u64, Option<u32>)>::default();
        tables.each_value(field, &Vec::from_iter(self.kinds()), |run, value| {
            if selected.contains(&run) {
                let (runs, last_run) = by_value.entry(value.whole_if_possible()).or_default();
                *runs += u64::from(last_run.replace(run) != Some(run));
            }
        })?;
        let part = part.to_lowercase();
        let counts =
            by_value.into_iter().map(|(value, (runs, _))| ValueCount { value: value.to_string(), runs });
        let mut counts =
            Vec::from_iter(counts.filter(|it| part.is_empty() || it.value.to_lowercase().contains(&part)));
        counts.sort_unstable_by(|a, b| (Reverse(a.runs), &a.value).cmp(&(Reverse(b.runs), &b.value)));
        counts.truncate(most);
        Ok(counts)
    }
}

fn is_abridged(text: &str, id: &str) -> bool {
    let (start, end) = text.split_once('…').unwrap_or((text, ""));
    // The start of a name such as `checkout-17` is a word.
    let may_be_an_id =
        text.contains('…') || text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    may_be_an_id && start.len() + end.len() >= SHORTEST_START && id.starts_with(start) && id.ends_with(end)
}
