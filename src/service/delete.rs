//! Deleting the runs that a query selects, and what the asker must know of that query first.

use anyhow::{Result, bail};
use foldhash::HashSet;

use super::error::QuestionError;
use super::front::Service;
use super::wording::counted;
use crate::query::{Filter, Query};
use crate::retention::{Deleted, deletable, delete};
use crate::tables::{Selection, Wanted, values_of};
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

    /// Gives the warnings on the query. It refuses one such as `-attr.teir:gold`, where a typo selects every run.
    fn check_deletion(&self, filter: &Filter) -> Result<Vec<String>> {
        let selection = self.select(filter)?;
        let conversations = conversation_of_each_run(&selection)?;
        let gaps = selection.gaps();
        if !conversations.is_empty()
            && filter.query.as_ref().is_some_and(Query::has_negation)
            && let Some(why) = self.unchecked_terms(filter, &gaps)?.first()
        {
            bail!(QuestionError::Invalid(format!(
                "nothing was deleted, since the query has a negation and could not be checked in full. {why}"
            )));
        }

        let mut warnings = self.notes_on(filter, &gaps)?;
        let others = self.other_runs_in(&conversations)?;
        if others > 0 {
            warnings.push(format!(
                "The query leaves {} of the same conversations, and with them those conversations' own scores. \
                 `conversation:ID` selects a whole one.",
                counted(others, "other run")
            ));
        }
        Ok(warnings)
    }

    /// How many runs share a conversation with the selected ones, given as each one's conversation.
    fn other_runs_in(&self, conversations: &[Option<Name>]) -> Result<usize> {
        let of_selected_runs: Vec<&Name> = conversations.iter().flatten().collect();
        if of_selected_runs.is_empty() {
            return Ok(0);
        }
        let touched: HashSet<&Name> = of_selected_runs.iter().copied().collect();
        let of_all_runs = conversation_of_each_run(&self.select(&Filter::default())?)?;
        let runs_in_touched = of_all_runs.iter().flatten().filter(|id| touched.contains(id)).count();
        Ok(runs_in_touched.saturating_sub(of_selected_runs.len()))
    }
}

fn conversation_of_each_run(selection: &Selection) -> Result<Vec<Option<Name>>> {
    let tables = selection.load(&Wanted::only_facts(&["conversation_id"]))?;
    values_of(&tables.runs, "conversation_id")
}
