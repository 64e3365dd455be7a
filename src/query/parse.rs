//! A query's text to its tree.
//!
//! ```text
//! any     = all ("OR" all)*
//! all     = single ("AND"? single)*
//! single  = ("NOT" | "-") single  |  "(" any ")"  |  term
//! term    = key ":" value  |  value
//! ```
//!
//! Whatever could be meant in two ways is an error, since a query may go on to delete what it selects.

use std::ops::Range;

use winnow::ascii::digit1;
use winnow::combinator::{alt, eof, opt, peek, repeat, terminated};
use winnow::error::ParserError;
use winnow::stream::{Location, Stream};
use winnow::token::{none_of, one_of, take_till, take_while};
use winnow::{LocatingSlice, Parser, Stateful};

use super::error::QueryError;
use super::field::{Field, TEXT_PLACES, ValueType, unknown_field};
use super::test::Test;
use super::text_term::{TextPlace, TextTerm};
use super::tree::{Node, Query, Term};

const MAX_QUERY_BYTES: usize = 16 << 10;
const MAX_TERMS: usize = 256;
const MAX_DEPTH: usize = 32;

/// Phones and chat programs turn straight quotes into the others.
const QUOTES: [char; 4] = ['"', '“', '”', '„'];
const KEYWORDS: [&str; 3] = ["AND", "OR", "NOT"];

/// The text that is left, and the terms so far with their places.
type Input<'a> = Stateful<LocatingSlice<&'a str>, Vec<(Term, Range<usize>)>>;

struct Fault {
    place: Range<usize>,
    /// `None` when a parser only found something else there, and the next one may be tried.
    message: Option<String>,
}

/// A key or a value, without its quotes.
struct Word {
    text: String,
    is_quoted: bool,
    place: Range<usize>,
}

/// `None` for a text that is blank.
pub fn parse_query(text: &str) -> Result<Option<Query>, QueryError> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    let mut input = Input { input: LocatingSlice::new(text), state: Vec::new() };
    let root = whole_query(&mut input).map_err(|Fault { place, message }| QueryError {
        message: message.unwrap_or_else(|| "the query cannot be read from here on".into()),
        query: text.into(),
        place,
    })?;
    let (terms, places) = input.state.into_iter().unzip();
    Ok(Some(Query { text: text.into(), terms, places, root }))
}

/// One field's name, as `--by` takes it.
pub fn parse_field(text: &str) -> Result<Field, QueryError> {
    let name = text.trim().replace(QUOTES, "");
    let message = match Field::named(&name) {
        Some(field) => return Ok(field),
        None if name.is_empty() => "a field is missing here, such as version or attr.customer.tier".into(),
        None if text_place(&name).is_some() => {
            format!("runs cannot be grouped by their {name}, which is free text")
        }
        None => unknown_field(&name),
    };
    Err(QueryError { message, query: text.into(), place: 0..text.len() })
}

/// The value as a query must spell it to mean just this text.
pub fn quoted_if_needed(value: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-./@".contains(letter);
    if !value.is_empty() && value.chars().all(is_plain) {
        return value.into();
    }
    let mut quoted = String::from('"');
    for letter in value.chars() {
        if letter == '\\' || QUOTES.contains(&letter) {
            quoted.push('\\');
        }
        quoted.push(letter);
    }
    quoted + "\""
}

fn whole_query(input: &mut Input) -> Result<Node, Fault> {
    if input.len() > MAX_QUERY_BYTES {
        return fail(0..0, format!("a query has at most {MAX_QUERY_BYTES} bytes"));
    }
    let root = any_of(input, 0)?;
    if input.is_empty() { Ok(root) } else { fail(next_letter(input), "this ) closes no (") }
}

fn any_of(input: &mut Input, depth: usize) -> Result<Node, Fault> {
    let mut parts = vec![all_of(input, depth)?];
    while opt(keyword("OR")).parse_next(input)?.is_some() {
        parts.push(all_of(input, depth)?);
    }
    Ok(if parts.len() == 1 { parts.remove(0) } else { Node::Any(parts) })
}

fn all_of(input: &mut Input, depth: usize) -> Result<Node, Fault> {
    let mut parts = Vec::new();
    loop {
        parts.push(single(input, depth)?);
        spaces(input)?;
        if opt(peek(alt((eof, ")", keyword("OR"))))).parse_next(input)?.is_some() {
            return Ok(if parts.len() == 1 { parts.remove(0) } else { Node::All(parts) });
        }
        opt(keyword("AND")).parse_next(input)?;
    }
}

fn single(input: &mut Input, depth: usize) -> Result<Node, Fault> {
    spaces(input)?;
    let start = next_letter(input);
    if depth > MAX_DEPTH {
        return fail(start, format!("a query is nested at most {MAX_DEPTH} deep"));
    }
    let dash = terminated("-", peek(none_of(char::is_whitespace)));
    if opt(alt((keyword("NOT"), dash))).parse_next(input)?.is_some() {
        return Ok(Node::Not(Box::new(single(input, depth + 1)?)));
    }
    if opt('(').parse_next(input)?.is_some() {
        let inner = any_of(input, depth + 1)?;
        return if opt(')').parse_next(input)?.is_some() {
            Ok(inner)
        } else {
            fail(start, "this ( is never closed")
        };
    }
    if opt(peek(alt((eof, ")", keyword("OR"), keyword("AND"))))).parse_next(input)?.is_some() {
        return fail(start, "a term is missing here, such as tool:refund or a word");
    }
    if input.state.len() == MAX_TERMS {
        return fail(start, format!("a query has at most {MAX_TERMS} terms"));
    }
    let term = term.with_span().parse_next(input)?;
    input.state.push(term);
    Ok(Node::Term(input.state.len() - 1))
}

fn term(input: &mut Input) -> Result<Term, Fault> {
    let Some(key) = opt(terminated(key, ':')).parse_next(input)? else {
        let word = value(input)?;
        check_bare_word(&word, input)?;
        return text_term(TextPlace::Anywhere, word);
    };
    let is_time = Field::named(&key.text).is_some_and(|field| field.value_type() == ValueType::Time);
    let value = if is_time { time_value(input)? } else { value(input)? };
    if let Some(place) = text_place(&key.text) {
        return text_term(place, value);
    }
    let Some(field) = Field::named(&key.text) else { return fail(key.place, unknown_field(&key.text)) };
    if value.text.is_empty() && !value.is_quoted {
        return fail(value.place, format!("a value must follow {}: with no space between", key.text));
    }
    match Test::of(&field, &key.text, &value.text, value.is_quoted) {
        Ok(test) => Ok(Term::Field(field, test)),
        Err(message) => fail(value.place, message),
    }
}

fn text_place(name: &str) -> Option<TextPlace> {
    TEXT_PLACES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, place)| *place)
}

/// Text is found inside words anyway, so a `*` at either end changes nothing.
fn text_term(place: TextPlace, word: Word) -> Result<Term, Fault> {
    let text = if word.is_quoted { &word.text } else { word.text.trim_matches('*') };
    if text.is_empty() {
        return fail(word.place, "there is no text to look for here");
    }
    Ok(Term::Text(TextTerm { place, text: text.into() }))
}

/// Refuses a word that was hardly meant as text to look for. `rest` is what follows it.
fn check_bare_word(word: &Word, rest: &Input) -> Result<(), Fault> {
    if word.is_quoted {
        return Ok(());
    }
    let advice = |how: String| {
        fail(word.place.clone(), format!("{how}; to look for this text, put it in double quotes"))
    };
    if let Some(at) = word.text.find(['=', '<', '>', '!'])
        && Field::named(&word.text[..at]).is_some()
    {
        let (name, test) = word.text.split_at(at);
        return advice(format!(
            "a colon must follow the field, as in {name}:{}",
            test.trim_start_matches(['=', '!'])
        ));
    }
    if ["-", "=", "<", ">", "<=", ">=", "==", "!=", "&&", "||", "&", "|"].contains(&word.text.as_str()) {
        return advice(
            "terms look like tool_calls:>3 or -tool:refund, and are joined by spaces, AND or OR".into(),
        );
    }
    // Between plain words, as in `order not found`, these are words too.
    let next = rest.split_whitespace().next().unwrap_or_default();
    let follows_a_field = matches!(rest.state.last(), Some((Term::Field(..), _)));
    let capitals = word.text.to_uppercase();
    if KEYWORDS.contains(&capitals.as_str())
        && (next.contains([':', '(']) || (follows_a_field && capitals != "NOT"))
    {
        return advice(format!("write {capitals} in capitals"));
    }
    Ok(())
}

/// Any of its stretches may be in quotes: `attr."my key"` and `"attr.my key"` are the same.
fn key(input: &mut Input) -> Result<Word, Fault> {
    let ends_key =
        |letter: char| letter.is_whitespace() || "():".contains(letter) || QUOTES.contains(&letter);
    let stretch = alt((quoted, take_till(1.., ends_key).map(String::from)));
    let (stretches, place): (Vec<String>, _) = repeat(1.., stretch).with_span().parse_next(input)?;
    Ok(Word { text: stretches.concat(), is_quoted: false, place })
}

fn value(input: &mut Input) -> Result<Word, Fault> {
    if let Some((text, place)) = opt(quoted.with_span()).parse_next(input)? {
        if opt(peek(none_of((char::is_whitespace, ')')))).parse_next(input)?.is_some() {
            return fail(next_letter(input), "a space must follow the closing quote");
        }
        return Ok(Word { text, is_quoted: true, place });
    }
    if input.starts_with(['\'', '‘']) {
        return fail(next_letter(input), "a query takes double quotes, not single ones");
    }
    // A value keeps the parentheses that it opens itself, as in `(error:timeout(5s) OR tool:search)`.
    let mut open = 0_usize;
    let end = input.find(|letter: char| {
        let ends_value = letter.is_whitespace() || (letter == ')' && open == 0);
        match letter {
            '(' => open += 1,
            ')' => open = open.saturating_sub(1),
            _ => {}
        }
        ends_value
    });
    let start = input.current_token_start();
    let text = input.next_slice(end.unwrap_or(input.len()));
    Ok(Word { text: text.into(), is_quoted: false, place: start..start + text.len() })
}

/// A sign and a time. That may have spaces, as times are printed: `>=2026-12-21 09:00 UTC`, also in quotes.
fn time_value(input: &mut Input) -> Result<Word, Fault> {
    let sign = take_while(1..=2, ['<', '>', '=']);
    if let Some(((sign, time), place)) = opt((sign, quoted).with_span()).parse_next(input)? {
        return Ok(Word { text: format!("{sign}{time}"), is_quoted: false, place });
    }
    let mut word = value(input)?;
    let clock = (' ', digit1, ':', take_while(2.., ('0'..='9', ':', '.')), opt(" UTC"));
    if let Some(clock) = opt(clock.take()).parse_next(input)? {
        word.text += clock;
        word.place.end += clock.len();
    }
    Ok(word)
}

/// A backslash before a quote or another backslash stands for that, and any other for itself.
fn quoted(input: &mut Input) -> Result<String, Fault> {
    let start = one_of(QUOTES).span().parse_next(input)?;
    let escaped = ('\\', one_of((QUOTES, '\\'))).map(|(_, letter)| letter);
    let text: String = repeat(0.., alt((escaped, none_of(QUOTES)))).parse_next(input)?;
    if opt(one_of(QUOTES)).parse_next(input)?.is_none() {
        return fail(start, "this quote is never closed");
    }
    Ok(text)
}

fn keyword<'a>(word: &'static str) -> impl Parser<Input<'a>, &'a str, Fault> {
    terminated(word, peek(alt((eof.void(), one_of((char::is_whitespace, '(', ')')).void()))))
}

fn spaces<'a>(input: &mut Input<'a>) -> Result<&'a str, Fault> {
    take_while(0.., char::is_whitespace).parse_next(input)
}

fn next_letter(input: &Input) -> Range<usize> {
    let start = input.current_token_start();
    start..start + input.chars().next().map_or(0, char::len_utf8)
}

fn fail<T>(place: Range<usize>, message: impl Into<String>) -> Result<T, Fault> {
    Err(Fault { place, message: Some(message.into()) })
}

impl<'a> ParserError<Input<'a>> for Fault {
    type Inner = Self;

    fn from_input(input: &Input<'a>) -> Self {
        Self { place: next_letter(input), message: None }
    }

    fn is_backtrack(&self) -> bool {
        self.message.is_none()
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}
