//! What selects runs: a filter with its times, and the query language.
//!
//! `parse` turns a line such as `tool:refund passed:false` into a [`Query`], a tree of terms. `field` names what a term
//! can ask about, and `test` is what it asks. The tables give each term's column, and the tree combines those.

mod build;
mod error;
mod field;
mod filter;
mod marks;
mod parse;
mod test;
#[cfg(test)]
mod tests;
mod text_term;
mod time;
mod tree;

pub use self::build::{both, term_for, without_terms_on};
pub use self::error::QueryError;
pub use self::field::{Field, ValueType, field_names, nearest};
pub use self::filter::{Filter, lit_u64};
pub use self::marks::Marks;
pub use self::parse::{parse_field, parse_query, quoted_if_needed};
pub use self::test::{SHORT_ID_DIGITS, Test};
pub use self::text_term::{TextPlace, TextTerm, text_pattern};
pub use self::time::{DAY_NS, date_of, day_of, nanoseconds_of, parse_time, time_of};
pub use self::tree::{Query, Term};
