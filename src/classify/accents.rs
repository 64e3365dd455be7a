//! One spelling for the many ways to type a word: `ÉCHEC`, `échec` and `echec`, or `n’ai` and `n'ai`.

use std::borrow::Cow;

/// The text with the letters and marks of our languages in ASCII. Anything else stays.
pub fn without_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    for letter in text.chars() {
        match in_ascii(letter) {
            Some(ascii) => plain.push_str(ascii),
            None => plain.push(letter),
        }
    }
    plain.into()
}

/// `None` for what is ASCII already, or belongs to none of our languages.
pub fn in_ascii(letter: char) -> Option<&'static str> {
    Some(match letter {
        'á' | 'à' | 'â' | 'ä' | 'Á' | 'À' | 'Â' | 'Ä' => "a",
        'é' | 'è' | 'ê' | 'ë' | 'É' | 'È' | 'Ê' | 'Ë' => "e",
        'í' | 'î' | 'ï' | 'Í' | 'Î' | 'Ï' => "i",
        'ó' | 'ô' | 'ö' | 'Ó' | 'Ô' | 'Ö' => "o",
        'ú' | 'ù' | 'û' | 'ü' | 'Ú' | 'Ù' | 'Û' | 'Ü' => "u",
        'ç' | 'Ç' => "c",
        'ñ' | 'Ñ' => "n",
        'œ' | 'Œ' => "oe",
        'ß' | 'ẞ' => "ss",
        '’' | '‘' | '´' => "'",
        '«' | '»' | '„' | '“' | '”' => "\"",
        '–' | '—' | '\u{2011}' => "-",
        '…' => "...",
        // French puts a space that does not break before `?`, `!` and `:`.
        '\u{A0}' | '\u{202F}' | '\u{2009}' => " ",
        '¿' | '¡' => "",
        _ if is_combining(letter) => "",
        _ => return None,
    })
}

/// An accent that is a character of its own, after its letter.
pub fn is_combining(letter: char) -> bool {
    ('\u{300}'..='\u{36F}').contains(&letter)
}

/// Writes each `ä`, `ö` and `ü` as its plain letter and `suffix`. Without the keys, Germans type `ueber` for `über`.
pub fn with_umlauts_as(text: &str, suffix: &str) -> String {
    let replace = |text: String, (umlaut, letter)| text.replace(umlaut, &format!("{letter}{suffix}"));
    [('ä', 'a'), ('ö', 'o'), ('ü', 'u')].into_iter().fold(text.to_owned(), replace)
}
