//! Deleting the runs that a query selects, and what the asker must know of that query first.

use anyhow::{Result, bail};
use foldhash::HashSet;

use super::error::QuestionError;
use super::front::Service;
use super::wording::counted;
use crate::query::{Filter, Query};
use crate::retention::{Deleted, deletable, delete};
use crate::tables::{Wanted, values_of};
use crate::text::Name;

impl Service {
    /// What [`Self::delete`] would delete.
    pub fn deletable(&self, filter: &Filter) -> Result<Deleted> {
        let warnings = self.check_deletion(filter)?;
        Ok(Deleted { warnings, ..deletable(self.tables()?.of_store()?, filter)? })
    }

    /// Deletes the selected runs, and all that the store holds of them.
    pub fn delete(&self, filter: &Filter) -> Result<Deleted> {
        let tables = self.tables()?.of_store()?;
        let warnings = self.check_deletion(filter)?;
        let deleted = delete(tables, filter)?;
        if deleted.runs + deleted.earlier_runs > 0 && tables.spans.store.counters_folder().exists() {
            // The histogram's counts forget the agents and versions that are gone. They also take in the fall now,
            // which would otherwise hide as many of the runs that come before the next scrape.
            self.metrics(&Filter::default())?;
        }
        Ok(Deleted { warnings, ..deleted })
    }

    /// Gives the notes on the query. It refuses one such as `-attr.teir:gold`, which selects all runs by a slip.
    fn check_deletion(&self, filter: &Filter) -> Result<Vec<String>> {
        let wanted = Wanted::only_facts(&["conversation_id"]);
        let selection = self.select(filter)?;
        let conversations = values_of::<Option<Name>>(&selection.load(&wanted)?.runs, "conversation_id")?;
        let gaps = selection.gaps();
        if !conversations.is_empty()
            && filter.query.as_ref().is_some_and(Query::has_negation)
            && let Some(why) = self.unchecked_terms(filter, &gaps)?.first()
        {
            bail!(QuestionError::Invalid(format!(
                "nothing was deleted, since the query has a negation and could not be checked in full. {why}"
            )));
        }

        let mut notes = self.notes_on(filter, &gaps)?;
        let selected: Vec<Name> = conversations.into_iter().flatten().collect();
        if !selected.is_empty() {
            let touched: HashSet<&Name> = selected.iter().collect();
            let all = values_of::<Option<Name>>(
                &self.select(&Filter::default())?.load(&wanted)?.runs,
                "conversation_id",
            )?;
            let others =
                all.iter().flatten().filter(|id| touched.contains(id)).count().saturating_sub(selected.len());
            if others > 0 {
                notes.push(format!(
                    "The query leaves {} of the same conversations, and with them those conversations' own scores. \
                     `conversation:ID` selects a whole one.",
                    counted(others, "other run")
                ));
            }
        }
        Ok(notes)
    }
}
