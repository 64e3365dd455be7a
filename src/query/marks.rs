//! Where a text says what a query looks for.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::text_term::{TextPlace, text_pattern};
use super::tree::{Query, Term};

/// The default marks nothing.
#[derive(Default)]
pub struct Marks(Vec<(TextPlace, Regex)>);

impl Marks {
    pub fn of(query: Option<&Query>) -> Self {
        let sought = query.into_iter().flat_map(Query::wanted_terms).filter_map(|term| {
            let Term::Text(term) = term else { return None };
            let text = RegexBuilder::new(&text_pattern(&term.text)).case_insensitive(true).build().ok()?;
            Some((term.place, text))
        });
        Self(sought.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The bytes of a text from this place that match, in order and without overlaps.
    pub fn find(&self, text: &str, place: TextPlace) -> Vec<Range<usize>> {
        let sought = self.0.iter().filter(|(own, _)| [place, TextPlace::Anywhere].contains(own));
        let mut found =
            Vec::from_iter(sought.flat_map(|(_, words)| words.find_iter(text).map(|it| it.range())));
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        found
    }

    /// The text from shortly before its first match, if it has one.
    pub fn starting_near_match(&self, text: &str, place: TextPlace) -> Option<String> {
        const BYTES_BEFORE: usize = 50;
        let start = self.find(text, place).first()?.start.saturating_sub(BYTES_BEFORE);
        let rest = &text[text.floor_char_boundary(start)..];
        Some(if start > 0 { format!("…{rest}") } else { rest.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::parse_query;

    #[test]
    fn only_what_is_wanted_in_that_place_is_marked() {
        let query = parse_query(r#"GIFT "ft card" -sorry args:card NOT (a OR NOT don't)"#).unwrap();
        let text = "Sorry, a gift card? I don’t. card";
        let marked = Marks::of(query.as_ref()).find(text, TextPlace::Output);
        assert_eq!(Vec::from_iter(marked.into_iter().map(|range| &text[range])), ["gift card", "don’t"]);
    }
}
