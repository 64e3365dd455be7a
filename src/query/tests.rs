use polars::prelude::BooleanChunked;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::tree::Node;
use super::*;
use crate::value::PlainValue;

fn parsed(text: &str) -> Query {
    parse_query(text).unwrap_or_else(|error| panic!("{error}")).unwrap()
}

fn term(text: &str) -> Term {
    let query = parsed(text);
    assert_eq!(query.root, Node::Term(0), "{text}");
    query.terms[0].clone()
}

fn holds(query: &str, value: serde_json::Value) -> Option<bool> {
    let Term::Field(_, test) = term(query) else { panic!("{query} is a text term") };
    test.holds_for(&serde_json::from_value::<PlainValue>(value).unwrap())
}

#[test]
fn or_binds_last_and_not_first() {
    let [a, b, c] = [0, 1, 2].map(Node::Term);
    let not_b = Node::Not(Box::new(b.clone()));
    assert_eq!(parsed("a -b OR c").root, Node::Any(vec![Node::All(vec![a.clone(), not_b]), c.clone()]));
    assert_eq!(parsed("a AND NOT b OR c").root, parsed("a -b OR c").root);
    assert_eq!(parsed("a(b) OR(ORDER)").terms, [term("\"a(b)\""), term("ORDER")]);
    assert_eq!(parsed(" a\u{a0}(b OR c) ").root, Node::All(vec![a, Node::Any(vec![b, c])]));
    assert_eq!(parse_query(" \t"), Ok(None));
}

#[test]
fn keys_and_values_may_be_quoted_and_hold_colons() {
    let attribute = |key: &str, value: &str| Term::Field(Field::Attribute(key.into()), Test::equals(value));
    assert_eq!(term("attr.url:https://a.example:80/x"), attribute("url", "https://a.example:80/x"));
    assert_eq!(term(r#"attr."my: key":"a \"b\" \\ *""#), attribute("my: key", r#"a "b" \ *"#));
    assert_eq!(term(r#""attr.my key":">1""#), attribute("my key", ">1"));
    assert_eq!(term("Harness_Version:v2"), term("version:v2"));
    assert_eq!(term("input:“gift card”"), term(r#"input:"gift card""#));
    assert_eq!(term("refund*"), Term::Text(TextTerm { place: TextPlace::Anywhere, text: "refund".into() }));
    assert_eq!(parsed("order not found").terms.len(), 3);
}

#[test]
fn a_test_fits_the_type_of_the_value() {
    use serde_json::json;
    assert_eq!(holds("tool:search_*", json!("search_docs")), Some(true));
    assert_eq!(holds("tool:ab*ba", json!("aba")), Some(false));
    assert_eq!(holds("user:u7", json!("u70")), Some(false));
    assert_eq!(holds("user:7", json!("07")), Some(false));
    assert_eq!(holds("error:\"Not Found\"", json!("order not found")), Some(true));
    assert_eq!(holds("score.thumbs:<1", json!(false)), Some(true));
    assert_eq!(holds("score.thumbs:<1", json!("bad")), None);
    assert_eq!(holds("score.x:>=-0.5", json!(-0.5)), Some(true));
    assert_eq!(holds("attr.seats:>9", json!("10")), Some(true));
    assert_eq!(holds("attr.seats:10.0", json!(10)), Some(true));
    assert_eq!(holds("attr.id:9007199254740993", json!(9007199254740992_i64)), Some(false));
}

#[test]
fn an_error_points_at_its_place() {
    let shown = |text: &str| parse_query(text).unwrap_err().to_string();
    assert_eq!(
        shown("größe toool:refund"),
        "there is no field \"toool\"; did you mean tool?\n  größe toool:refund\n        ^^^^^"
    );
    for (text, place, words) in [
        ("customer.tier:gold", "customer.tier", "did you mean attr.customer.tier?"),
        ("scores.thumbs:1", "scores.thumbs", "did you mean score.thumbs?"),
        ("user.id:u7", "user.id", "did you mean user?"),
        ("tier:gold", "tier", "write attr.tier for an attribute"),
        ("tool: refund", "", "no space between"),
        ("tool_calls>10", "tool_calls>10", "as in tool_calls:>10"),
        ("tool_calls > 10", ">", "terms look like"),
        ("passed=false", "passed=false", "as in passed:false"),
        ("passed:no", "no", "true or false"),
        ("cost:>0,05", ">0,05", "a number must follow"),
        ("agent:>3", ">3", "no number"),
        ("state:done", "done", "complete, open, partial"),
        ("user:u7 or user:u8", "or", "write OR in capitals"),
        ("input:'gift card'", "'", "double quotes"),
        ("input:\"gift card", "\"", "never closed"),
        ("(a OR b", "(", "never closed"),
        ("a) b", ")", "closes no"),
        ("a OR", "", "a term is missing"),
        ("()", ")", "a term is missing"),
        ("\"\"", "\"\"", "no text"),
        (&"(".repeat(5_000), "(", "nested at most"),
        (&"a ".repeat(300), "a", "at most 256 terms"),
    ] {
        let error = parse_query(text).unwrap_err();
        assert_eq!(&text[error.place.clone()], place, "{error}");
        assert!(error.message.contains(words), "{error}");
    }
}

/// A query over the terms `attr.k:VALUE`, with what it means.
#[derive(Debug, Clone)]
enum Written {
    Term(String, Option<bool>),
    Not(&'static str, Box<Written>),
    All(&'static str, Vec<Written>),
    Any(Vec<Written>),
}

impl Written {
    /// It has parentheses only where it needs them.
    fn text(&self, terms: &mut Vec<(String, Option<bool>)>) -> String {
        let mut within = |part: &Self, needs_parentheses: bool| {
            let text = part.text(terms);
            if needs_parentheses { format!("({text})") } else { text }
        };
        match self {
            Self::Term(value, truth) => {
                terms.push((value.clone(), *truth));
                format!("attr.k:{}", quoted_if_needed(value))
            }
            Self::Not(sign, part) => {
                format!("{sign}{}", within(part, matches!(**part, Self::All(..) | Self::Any(_))))
            }
            Self::All(joint, parts) => {
                Vec::from_iter(parts.iter().map(|part| within(part, matches!(part, Self::Any(_)))))
                    .join(joint)
            }
            Self::Any(parts) => Vec::from_iter(parts.iter().map(|part| within(part, false))).join(" OR "),
        }
    }

    /// 0 is false, 1 unknown and 2 true.
    fn truth(&self) -> u8 {
        match self {
            Self::Term(_, truth) => truth.map_or(1, |truth| 2 * u8::from(truth)),
            Self::Not(_, part) => 2 - part.truth(),
            Self::All(_, parts) => parts.iter().map(Self::truth).min().unwrap(),
            Self::Any(parts) => parts.iter().map(Self::truth).max().unwrap(),
        }
    }
}

fn written() -> impl Strategy<Value = Written> {
    let term = ("[a-cORü *:()<\"“'\\\\-]{0,6}", any::<Option<bool>>())
        .prop_map(|(value, truth)| Written::Term(value, truth));
    term.prop_recursive(4, 20, 3, |part| {
        let parts = || prop::collection::vec(part.clone(), 2..4);
        prop_oneof![
            (prop::sample::select(&["-", "NOT "][..]), part.clone())
                .prop_map(|(sign, part)| Written::Not(sign, Box::new(part))),
            (prop::sample::select(&[" ", " AND "][..]), parts())
                .prop_map(|(joint, parts)| Written::All(joint, parts)),
            parts().prop_map(Written::Any),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_query_means_what_was_written(written in written()) {
        let mut terms = Vec::new();
        let query = parsed(&written.text(&mut terms));
        let expected = terms.iter().map(|(value, _)| Term::Field(Field::Attribute("k".into()), Test::equals(value)));
        prop_assert_eq!(query.terms(), Vec::from_iter(expected));
        let columns = Vec::from_iter(terms.iter().map(|(_, truth)| BooleanChunked::from_iter([*truth])));
        prop_assert_eq!(query.combine(&columns).get(0), [Some(false), None, Some(true)][usize::from(written.truth())]);
    }

    #[test]
    fn any_text_is_a_query_or_an_error_within_it(text in "(tool|cost|attr\\.|OR|NOT|[:()\"“'\\\\*<>=!ü1 \n-]){0,12}") {
        if let Err(error) = parse_query(&text) {
            prop_assert!(text.get(error.place.clone()).is_some());
            prop_assert_eq!(error.to_string().lines().count(), 3);
        }
    }
}
