//! Python's `repr` of an object, which some instrumentation sends in place of JSON.

use super::tree::Json;

const MAX_DEPTH: usize = 32;

/// Reads the value that `text` starts with. `Name(a=1)` becomes `{"a": 1}`, and `<Role.TOOL: 'tool'>` text.
pub fn parse(text: &str) -> Option<Json<'static>> {
    ReprReader { rest: text }.value(0)
}

/// `None` if anything follows the value.
pub fn parse_whole(text: &str) -> Option<Json<'static>> {
    let mut reader = ReprReader { rest: text };
    reader.value(0).filter(|_| reader.rest.trim().is_empty())
}

struct ReprReader<'a> {
    rest: &'a str,
}

impl<'a> ReprReader<'a> {
    fn value(&mut self, depth: usize) -> Option<Json<'static>> {
        if depth > MAX_DEPTH {
            return None;
        }
        for quote in ['\'', '"'] {
            if self.eat(quote) {
                return self.string(quote);
            }
        }
        for (open, close) in [('[', ']'), ('(', ')')] {
            if self.eat(open) {
                return self.sequence(close, |reader| reader.value(depth + 1)).map(Json::List);
            }
        }
        if self.eat('{') {
            let field = |reader: &mut Self| {
                let key = reader.value(depth + 1)?.to_text().into_owned();
                Some((key.into(), reader.value_after(':', depth + 1)?))
            };
            return self.sequence('}', field).map(Json::Map);
        }
        if self.eat('<') {
            let (inside, rest) = self.rest.split_once('>')?;
            self.rest = rest;
            return Some(Json::Text(inside.to_owned().into()));
        }
        self.named(depth)
    }

    fn value_after(&mut self, separator: char, depth: usize) -> Option<Json<'static>> {
        if self.eat(separator) { self.value(depth) } else { None }
    }

    /// An object such as `Name(a=1)`, a constant or a number.
    fn named(&mut self, depth: usize) -> Option<Json<'static>> {
        let word = self.word()?;
        if self.eat('(') {
            let field = |reader: &mut Self| {
                let key = reader.word()?.to_owned();
                Some((key.into(), reader.value_after('=', depth + 1)?))
            };
            return self.sequence(')', field).map(Json::Map);
        }
        Some(match word {
            "None" => Json::Null,
            "True" | "False" => Json::Bool(word == "True"),
            _ => word.parse().map_or_else(|_| Json::Text(word.to_owned().into()), Json::Number),
        })
    }

    fn sequence<T>(&mut self, close: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            self.eat(',');
        }
        Some(items)
    }

    fn string(&mut self, quote: char) -> Option<Json<'static>> {
        let mut text = String::new();
        let mut letters = self.rest.chars();
        loop {
            match letters.next()? {
                letter if letter == quote => break,
                '\\' => match letters.next()? {
                    'n' => text.push('\n'),
                    't' => text.push('\t'),
                    'r' => text.push('\r'),
                    plain @ ('\\' | '\'' | '"') => text.push(plain),
                    other => text.extend(['\\', other]),
                },
                letter => text.push(letter),
            }
        }
        self.rest = letters.as_str();
        Some(Json::Text(text.into()))
    }

    fn word(&mut self) -> Option<&'a str> {
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !c.is_alphanumeric() && !"_.+-".contains(c)).unwrap_or(rest.len());
        self.rest = &rest[end..];
        (end > 0).then(|| &rest[..end])
    }

    /// Moves past the letter, if it comes next.
    fn eat(&mut self, letter: char) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(letter) else { return false };
        self.rest = rest;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_nested_objects_with_their_escapes() {
        let printed = r#"Result(text="it's \"ok\"\n", origin=Call(args={'n': -1.5, 2: (None,)}), role=<Role.A: 'a'>, error=True) rest"#;
        let json = r#"{"text":"it's \"ok\"\n","origin":{"args":{"n":-1.5,"2":[null]}},"role":"Role.A: 'a'","error":true}"#;
        assert_eq!(parse(printed).unwrap().to_text(), json);
    }

    #[test]
    fn gives_nothing_for_text_that_is_cut_short_or_nested_without_end() {
        for broken in ["Result(text='abc", "{'a': ", "[1, @]", &"[".repeat(100_000)] {
            assert_eq!(parse(broken), None);
        }
    }
}
