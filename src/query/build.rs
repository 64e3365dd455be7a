//! Writes queries, for links that narrow a selection.

use super::field::Field;
use super::parse::{parse_query, quoted_if_needed};
use super::tree::{Node, Query, Term};

/// The term for the runs that have just this value of a field.
pub fn term_for(field: &str, value: &str) -> String {
    format!("{}:{}", quoted_if_needed(field), quoted_if_needed(value))
}

/// The runs that match both. A query that cannot be read stays as it was typed, so that its fault is still shown.
pub fn both(query: &str, more: &str) -> String {
    let Ok(Some(parsed)) = parse_query(query) else {
        return format!("{query} {more}").trim().into();
    };
    let (query, more) = (as_one_part(query.trim()), as_one_part(more.trim()));
    let is_more = |at: usize| parsed.text[parsed.places[at].clone()] == more;
    let has_it = more.is_empty() || query == more || required_terms(&parsed).any(is_more);
    if has_it { query } else { format!("{query} {more}") }
}

/// Without the terms on this field that every run must match, where that leaves a query.
pub fn without_terms_on(query: &str, field: &Field) -> String {
    let Ok(Some(parsed)) = parse_query(query) else { return query.into() };
    let mut rest = query.to_owned();
    for at in required_terms(&parsed).rev() {
        if matches!(&parsed.terms[at], Term::Field(own, _) if own == field) {
            rest.replace_range(parsed.places[at].clone(), "");
        }
    }
    if parse_query(&rest).is_ok() { rest.trim().into() } else { query.into() }
}

/// The positions of the terms that every selected run must match.
fn required_terms(query: &Query) -> impl DoubleEndedIterator<Item = usize> {
    let parts = match &query.root {
        Node::All(parts) => &parts[..],
        single => std::slice::from_ref(single),
    };
    parts.iter().filter_map(|part| if let Node::Term(at) = part { Some(*at) } else { None })
}

/// `OR` binds last, so a query that has one needs parentheses before another term can follow.
fn as_one_part(query: &str) -> String {
    let is_enclosed = |query: &str| {
        let inner = query.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        inner.is_some_and(|inner| parse_query(inner).is_ok())
    };
    match parse_query(query) {
        Ok(Some(parsed)) if matches!(parsed.root, Node::Any(_)) && !is_enclosed(query) => {
            format!("({query})")
        }
        _ => query.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_further_term_narrows_the_whole_query_once() {
        for (query, more, expected) in [
            ("", "user:u7", "user:u7"),
            (" tool:pay ", "user:u7", "tool:pay user:u7"),
            ("tool:pay OR refund", "user:u7", "(tool:pay OR refund) user:u7"),
            ("(a) OR (b)", "c", "((a) OR (b)) c"),
            ("(a OR b)", "c OR d", "(a OR b) (c OR d)"),
            ("user:u7 tool:pay", "user:u7", "user:u7 tool:pay"),
            ("-user:u7", "user:u7", "-user:u7 user:u7"),
            ("user:u77", "user:u7", "user:u77 user:u7"),
            ("NOT (a OR b)", "a OR b", "NOT (a OR b) (a OR b)"),
            ("toool:x", "user:u7", "toool:x user:u7"),
        ] {
            assert_eq!(both(query, more), expected);
        }
    }

    #[test]
    fn only_terms_that_must_hold_are_taken_out() {
        let without = |query| without_terms_on(query, &Field::Finding);
        assert_eq!(without("finding:gave-up user:u7 finding:6d22"), "user:u7");
        for kept in ["-finding:gave-up", "finding:gave-up OR user:u7", "finding:gave-up AND user:u7"] {
            assert_eq!(without(kept), kept);
        }
    }
}
