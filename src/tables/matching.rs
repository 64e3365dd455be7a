//! Whether a query holds in each run of a part.
//!
//! A term is unknown where the traces cannot tell, as `score.thumbs:<1` is in a run that has no such score. A selection
//! takes that as false, so that `-` gives exactly the other runs. A rule leaves it unknown.

use anyhow::Result;
use foldhash::HashSet;
use parking_lot::Mutex;
use polars::prelude::*;

use super::fields::texts_by_run;
use super::schema::RunTables;
use crate::detect::{Detectors, KindInfo, finding_id};
use crate::dialect::is_stand_in;
use crate::query::{Field, Query, QueryError, Term, Test, nearest};
use crate::value::PlainValue;

/// A shorter start of an id would match by chance.
pub const SHORTEST_ID: usize = 4;

/// Refuses a `finding:` term that names no kind, and cannot be an id.
pub fn check_kinds(query: &Query, detectors: &Detectors) -> Result<(), QueryError> {
    for (position, term) in query.terms().iter().enumerate() {
        if let Term::Field(Field::Finding, Test::Equals { text, .. }) = term
            && detectors.kind_named(text).is_none()
            && !may_start_a_finding_id(text)
        {
            let advice = match nearest(text, detectors.kinds().iter().map(|kind| kind.name.as_str())) {
                Some(kind) => format!("did you mean {kind}?"),
                None => "`tracemend explain` lists the kinds".into(),
            };
            let message = format!("{text:?} is not a kind of finding, nor a finding's id; {advice}");
            return Err(query.error_at(position, message));
        }
    }
    Ok(())
}

pub fn may_start_a_finding_id(text: &str) -> bool {
    let whole_length = finding_id("", "", None).len();
    (SHORTEST_ID..=whole_length).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The fields of a query that could be tested in some run so far.
#[derive(Default)]
pub struct TestedFields(Mutex<HashSet<Field>>);

impl TestedFields {
    pub fn has(&self, field: &Field) -> bool {
        self.0.lock().contains(field)
    }
}

/// These need all the rows of a part, in which a run's number is its row.
impl RunTables {
    /// `texts` has a column for each text term. Until they are searched it is empty, and the result is null in the runs
    /// that only their text can decide.
    pub fn selected_by(
        &self,
        query: &Query,
        texts: &[BooleanChunked],
        tested: &TestedFields,
        detectors: &Detectors,
    ) -> Result<BooleanChunked> {
        let kinds = Vec::from_iter(detectors.kinds());
        let mut texts = texts.iter().cloned();
        let mut terms = Vec::new();
        for term in query.terms() {
            let Term::Field(field, test) = term else {
                terms.push(texts.next().unwrap_or_else(|| self.unknown()));
                continue;
            };
            let holds = self.term(field, test, &kinds)?;
            let has_value =
                if *test == Test::HasOne { holds.any() } else { holds.null_count() < holds.len() };
            if has_value {
                tested.0.lock().insert(field.clone());
            }
            terms.push(holds.fill_null_with_values(false)?);
        }
        Ok(query.combine(&terms))
    }

    /// Null where it is unknown. `kinds` are those that count for `failed`.
    pub fn rule_holds(&self, query: &Query, kinds: &[&KindInfo]) -> Result<BooleanChunked> {
        let column = |term: &Term| match term {
            Term::Field(field, test) => self.term(field, test, kinds),
            Term::Text(_) => Ok(self.unknown()),
        };
        Ok(query.combine(&query.terms().iter().map(column).collect::<Result<Vec<_>>>()?))
    }

    fn unknown(&self) -> BooleanChunked {
        BooleanChunked::full_null("term".into(), self.runs.height())
    }

    fn term(&self, field: &Field, test: &Test, kinds: &[&KindInfo]) -> Result<BooleanChunked> {
        if let (Field::Finding, Test::Equals { text, .. }) = (field, test) {
            let is_kind = kinds.iter().any(|kind| kind.name == *text);
            return if is_kind { self.has_hit(text) } else { self.has_finding(&text.to_lowercase()) };
        }
        let mut holds = self.without_any_value(field, test)?;
        self.each_value(field, kinds, |run, value| {
            // Under `--content none` an error's words are gone, so they might have matched.
            let is_hidden =
                *field == Field::Error && matches!(&value, PlainValue::Text(text) if is_stand_in(text));
            let so_far = &mut holds[run as usize];
            match test.holds_for(&value) {
                _ if *so_far == Some(true) => {}
                Some(false) if is_hidden => *so_far = None,
                // One tool that is not the wanted one does not tell that no other is.
                Some(false) if field.overlaps() => {}
                of_this_value => *so_far = of_this_value,
            }
        })?;
        Ok(holds.into_iter().collect())
    }

    /// What the term is in a run that shows no value of the field: false if the traces would have shown one.
    fn without_any_value(&self, field: &Field, test: &Test) -> Result<Vec<Option<bool>>> {
        let would_show = match field {
            Field::Tool => self.runs.column("tool_calls")?.is_not_null(),
            Field::Model => self.runs.column("llm_calls")?.is_not_null(),
            Field::Error => {
                self.has_hit("tool-error")?.is_not_null() & self.runs.column("errors")?.is_not_null()
            }
            _ => {
                let is_known = *field == Field::Finding || *test == Test::HasOne;
                return Ok(vec![is_known.then_some(false); self.runs.height()]);
            }
        };
        Ok(would_show.iter().map(|would_show| (would_show == Some(true)).then_some(false)).collect())
    }

    fn has_finding(&self, id_start: &str) -> Result<BooleanChunked> {
        let mut has_it = vec![false; self.runs.height()];
        for (run, id) in texts_by_run(&self.hits, "finding_id")? {
            has_it[run as usize] |= id.starts_with(id_start);
        }
        Ok(BooleanChunked::from_slice("term".into(), &has_it))
    }
}
