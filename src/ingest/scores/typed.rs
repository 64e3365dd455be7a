//! A score's value as a person types it, or as a spreadsheet saves it.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use serde_json::Value;

/// A spreadsheet saves a boolean in capitals, in its user's language.
const TRUE_IN_SPREADSHEETS: [&str; 7] = ["WAHR", "VRAI", "VERDADERO", "VERDADEIRO", "VERO", "WAAR", "PRAWDA"];
const FALSE_IN_SPREADSHEETS: [&str; 5] = ["FALSCH", "FAUX", "FALSO", "ONWAAR", "FAŁSZ"];

static COMMA_FRACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?$"));
/// `1,234` and `1.234` are each a little over one in some countries, and over a thousand in others.
static MAY_BE_THOUSANDS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"));
/// Such as `50%`, `$5`, `(5)`, `5-` and `1 234,5`.
static FORMATTED_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[-+(='\p{Sc}\s]*[.,]?\d[\d.,'’\s]*[-%)\p{Sc}\s]*$"));
/// Such as `#N/A` and `#DIV/0!`, and `####` from a narrow column.
static FORMULA_ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#(N/A|NV|#+|[\p{Lu}/0]+[!?])$"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// What a file's numbers show of how it writes fractions.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum DecimalMark {
    #[default]
    Point,
    Comma,
}

/// True for `0,5`, but not for `1,234`.
pub fn shows_decimal_comma(text: &str) -> bool {
    text.contains(',') && COMMA_FRACTION.is_match(text) && !MAY_BE_THOUSANDS.is_match(text)
}

/// For a value on the command line.
pub fn typed_value(text: &str) -> Result<Value> {
    cell_value(text, DecimalMark::Point)
}

/// A number, a boolean, `null`, or else a label. What looks like a number never becomes a label.
pub fn cell_value(text: &str, mark: DecimalMark) -> Result<Value> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("null") {
        return Ok(Value::Null);
    }
    if text.eq_ignore_ascii_case("true") || TRUE_IN_SPREADSHEETS.contains(&text) {
        return Ok(true.into());
    }
    if text.eq_ignore_ascii_case("false") || FALSE_IN_SPREADSHEETS.contains(&text) {
        return Ok(false.into());
    }
    let mut number = text.chars().map(to_ascii_sign).collect::<String>();
    let other_mark = if mark == DecimalMark::Comma { '.' } else { ',' };
    if number.contains(other_mark) && MAY_BE_THOUSANDS.is_match(&number) {
        let whole = number.replace(other_mark, "");
        bail!("value {text} could be a fraction or thousands; write {text}0 or {whole}");
    }
    if number.contains(',') && COMMA_FRACTION.is_match(&number) {
        number = number.replace(',', ".");
    }
    if let Ok(whole) = number.parse::<i64>() {
        return Ok(whole.into());
    }
    if let Ok(float) = number.parse::<f64>() {
        ensure!(float.is_finite(), "value is not a finite number");
        return Ok(float.into());
    }
    ensure!(
        !FORMATTED_NUMBER.is_match(&number),
        "value is a formatted number; write it plainly, such as 0.5 or -1234, with no unit or separator"
    );
    ensure!(!FORMULA_ERROR.is_match(text), "value is a spreadsheet's error, and no score");
    Ok(text.into())
}

/// The typographic minus, and the full-width digits and signs of East Asian keyboards.
fn to_ascii_sign(sign: char) -> char {
    match sign {
        '\u{2212}' => '-',
        '！'..='９' => char::from(b'!' + (sign as u32 - '！' as u32) as u8),
        _ => sign,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_read_as_people_type_them() {
        for (text, expected) in [
            (" -1 ", json!(-1)),
            ("\u{2212}0,5", json!(-0.5)),
            ("０．５", json!(0.5)),
            ("0,875", json!(0.875)),
            ("4.125", json!(4.125)),
            ("1,5E-03", json!(0.0015)),
            ("True", json!(true)),
            ("FALSCH", json!(false)),
            ("falsch", json!("falsch")),
            ("NULL", json!(null)),
            ("4/5", json!("4/5")),
            ("5 stars", json!("5 stars")),
            ("#1", json!("#1")),
        ] {
            assert_eq!(typed_value(text).unwrap(), expected, "{text}");
        }
        for text in
            ["1,234", "1,234.5", "1 234", "50%", "$5", "(5)", "NaN", "-inf", "1e999", "#DIV/0!", "#N/A"]
        {
            assert!(typed_value(text).is_err(), "{text}");
        }
    }

    #[test]
    fn among_decimal_commas_it_is_the_point_that_may_mean_thousands() {
        assert_eq!(cell_value("4,125", DecimalMark::Comma).unwrap(), json!(4.125));
        assert!(cell_value("4.125", DecimalMark::Comma).is_err());
    }
}
