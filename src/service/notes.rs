//! What an answer must say about its query: the runs that could not be searched, and the keys that no run has.

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::front::Service;
use super::wording::{counted, distinct_names};
use crate::query::{Field, Filter, nearest};
use crate::tables::rollup::Rollup;
use crate::tables::{QueryGaps, Wanted};
use crate::text::Name;

impl Service {
    /// Of the runs that pass a filter with a query, and the notes on it. Pruned runs are not among them.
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

    /// The notes on the terms that are false only for want of data, so that their negation selects all those runs.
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

    /// For an attribute, a score or the user: says so if no run has it, whatever the filter's query, with the nearest
    /// that one has.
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
        let (what, key) = match field {
            _ if tables.runs.height() == 0 => return Ok(None),
            Field::Attribute(key) => ("attribute", key),
            Field::Score(key) => ("score", key),
            _ if tables.runs.column("user_id")?.null_count() < tables.runs.height() => return Ok(None),
            _ => {
                let why =
                    "none of the runs has a user id; it was not sent, or `--content none` did not keep it";
                return Ok(Some(why.into()));
            }
        };
        let keys = tables.keys_like(field)?;
        let known = || keys.iter().map(Name::as_str);
        let advice = match nearest(key, known()) {
            _ if keys.contains(key) => return Ok(None),
            Some(nearest) => format!("the nearest is {nearest:?}"),
            None if keys.is_empty() => "they have none".into(),
            None => format!("they have {}", distinct_names(known())),
        };
        Ok(Some(format!("none of the runs has the {what} {key:?}; {advice}")))
    }
}
