//! What an answer must say about its query: the pruned days, the text that could not be searched, and the keys that
//! no run has.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::front::Service;
use super::wording::{counted, distinct_names};
use crate::query::{Field, Filter, nearest};
use crate::tables::rollup::Rollup;
use crate::tables::{QueryGaps, Wanted};
use crate::text::Name;

impl Service {
    /// Sums up the runs that the filter's query selects, and gives the notes on that query. Pruned runs are left out.
    pub(super) fn rollup_of_query(
        &self,
        filter: &Filter,
        cuts: &[DateTime<Utc>],
    ) -> Result<(Rollup, Vec<String>)> {
        let selection = self.select(filter)?;
        let rollup = selection.rollup(&[cuts, &filter.times()].concat())?;
        Ok((rollup, self.notes_on(filter, &selection.gaps())?))
    }

    pub(super) fn notes_on(&self, filter: &Filter, gaps: &QueryGaps) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        let pruned_days =
            if filter.query.is_some() { self.tables()?.pruned_days(filter)? } else { Vec::new() };
        if let (Some(first), Some(last)) = (pruned_days.first(), pruned_days.last()) {
            let days = if first == last { first.to_string() } else { format!("{first} to {last}") };
            notes.push(format!("The pruned runs of {days} could not be searched, and are left out."));
        }
        notes.extend(self.unchecked_terms(filter, gaps)?);
        Ok(notes)
    }

    /// Notes on terms that are false only because data is missing. Negated, such a term selects all those runs.
    pub(super) fn unchecked_terms(&self, filter: &Filter, gaps: &QueryGaps) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for field in &gaps.untested_fields {
            let note =
                self.missing_key(field, filter)?.map(|why| format!("A term matches nothing, since {why}."));
            notes.extend(note.filter(|note| !notes.contains(note)));
        }
        if gaps.runs_without_text > 0 {
            let runs = counted(gaps.runs_without_text, "run");
            notes.push(format!(
                "The text of {runs} could not be searched, since it was not sent or not kept."
            ));
        }
        Ok(notes)
    }

    /// If no run has this attribute, score or user id, says so. It looks at the filter's runs without its query.
    pub(super) fn missing_key(&self, field: &Field, filter: &Filter) -> Result<Option<String>> {
        let is_personal = *field == Field::USER || matches!(field, Field::Attribute(_));
        if is_personal && !self.tables()?.has_personal() {
            return Ok(Some("these tables were not exported --with-personal".into()));
        }
        if !is_personal && !matches!(field, Field::Score(_)) {
            return Ok(None);
        }
        let mut wanted = Wanted::only_facts(&[]);
        wanted.add_field(field);
        let tables = self.select(&filter.without_query())?.load(&wanted)?;
        if tables.runs.height() == 0 {
            return Ok(None);
        }
        match field {
            Field::Attribute(key) => Ok(say_if_missing("attribute", key, &tables.attribute_keys()?)),
            Field::Score(name) => Ok(say_if_missing("score", name, &tables.score_names()?)),
            _ => {
                let has_no_user = tables.runs.column("user_id")?.null_count() == tables.runs.height();
                let why =
                    "none of the runs has a user id; it was not sent, or `--content none` did not keep it";
                Ok(has_no_user.then(|| why.into()))
            }
        }
    }
}

fn say_if_missing(what: &str, key: &Name, keys: &BTreeSet<Name>) -> Option<String> {
    if keys.contains(key) {
        return None;
    }
    let known = || keys.iter().map(Name::as_str);
    let advice = match nearest(key, known()) {
        Some(nearest) => format!("the nearest is {nearest:?}"),
        None if keys.is_empty() => "they have none".into(),
        None => format!("they have {}", distinct_names(known())),
    };
    Some(format!("none of the runs has the {what} {key:?}; {advice}"))
}
