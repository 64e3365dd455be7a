//! A query, as a tree of terms.

use std::fmt;
use std::ops::Range;

use polars::prelude::BooleanChunked;

use super::error::QueryError;
use super::field::Field;
use super::test::Test;
use super::text_term::TextTerm;

#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    /// As it was typed.
    pub(super) text: String,
    /// From left to right.
    pub(super) terms: Vec<Term>,
    /// The bytes of `text` that each term takes.
    pub(super) places: Vec<Range<usize>>,
    pub(super) root: Node,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Term {
    Field(Field, Test),
    Text(TextTerm),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Node {
    /// A position in [`Query::terms`].
    Term(usize),
    Not(Box<Node>),
    /// These two have at least two parts.
    All(Vec<Node>),
    Any(Vec<Node>),
}

impl Query {
    /// The runs that have exactly this value.
    pub fn equals(name: &str, field: Field, value: &str) -> Self {
        let text = format!("{name}:{value}");
        let terms = vec![Term::Field(field, Test::equals(value))];
        let place = 0..text.len();
        Self { places: vec![place], text, terms, root: Node::Term(0) }
    }

    /// For a term that can be read, and that the asker cannot use.
    pub fn error_at(&self, term: usize, message: String) -> QueryError {
        QueryError { message, query: self.text.clone(), place: self.places[term].clone() }
    }

    /// A query of nothing but the term at this position.
    pub fn term_alone(&self, position: usize) -> Self {
        let text = self.text[self.places[position].clone()].to_owned();
        let place = 0..text.len();
        Self { places: vec![place], text, terms: vec![self.terms[position].clone()], root: Node::Term(0) }
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Those that a run is selected for having, and not for lacking.
    pub fn wanted_terms(&self) -> Vec<&Term> {
        self.root.terms_that_are(true).into_iter().map(|position| &self.terms[position]).collect()
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.terms.iter().filter_map(|term| match term {
            Term::Field(field, _) => Some(field),
            Term::Text(_) => None,
        })
    }

    pub fn text_terms(&self) -> impl Iterator<Item = &TextTerm> {
        self.terms.iter().filter_map(|term| match term {
            Term::Field(..) => None,
            Term::Text(text) => Some(text),
        })
    }

    pub fn has_text(&self) -> bool {
        self.text_terms().next().is_some()
    }

    pub fn has_negation(&self) -> bool {
        self.root.has_negation()
    }

    /// Whether it holds in each run, from one such column for each of its terms. Null is unknown, and the result is
    /// unknown only where an unknown term could change it: `false AND unknown` is false.
    pub fn combine(&self, terms: &[BooleanChunked]) -> BooleanChunked {
        self.root.combine(terms)
    }
}

impl Node {
    fn terms_that_are(&self, wanted: bool) -> Vec<usize> {
        match self {
            Self::Term(position) => Vec::from_iter(wanted.then_some(*position)),
            Self::Not(inner) => inner.terms_that_are(!wanted),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().flat_map(|part| part.terms_that_are(wanted)).collect()
            }
        }
    }

    fn has_negation(&self) -> bool {
        match self {
            Self::Term(_) => false,
            Self::Not(_) => true,
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::has_negation),
        }
    }

    fn combine(&self, terms: &[BooleanChunked]) -> BooleanChunked {
        let joined = |parts: &[Self], join: fn(BooleanChunked, BooleanChunked) -> BooleanChunked| {
            parts[1..].iter().fold(parts[0].combine(terms), |all, part| join(all, part.combine(terms)))
        };
        match self {
            Self::Term(position) => terms[*position].clone(),
            Self::Not(inner) => !inner.combine(terms),
            Self::All(parts) => joined(parts, |a, b| a & b),
            Self::Any(parts) => joined(parts, |a, b| a | b),
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.trim())
    }
}
