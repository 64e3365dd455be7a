//! Text from a trace: laid out, cut to a size, and with the query's matches marked.

use std::borrow::Cow;
use std::sync::LazyLock;

use bytesize::ByteSize;
use maud::{Markup, html};
use regex::{Captures, Regex};

use super::address::Address;
use super::json_layout::laid_out;
use crate::query::{Marks, TextPlace};
use crate::render::escape::escape_controls;
use crate::render::number::count;
use crate::render::runs::one_line;
use crate::service::wording::clip;

const PREVIEW_CHARS: usize = 240;
const MAX_BYTES_PER_CHAR: usize = 4;
/// How the common kinds of file start in base64.
const FILE_STARTS: [(&str, &str); 4] = [
    ("iVBORw0KGgo", "image/png"),
    ("/9j/", "image/jpeg"),
    ("R0lGOD", "image/gif"),
    ("JVBERi0", "application/pdf"),
];

/// One text of a run.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub text: &'a str,
    /// What it is called, which is also its `part` in an address.
    pub name: &'static str,
    /// `None` for a text that no search reads.
    pub place: Option<TextPlace>,
}

impl Words<'_> {
    /// Up to `max_chars` of it. If that is not all, a link leads to `rest`.
    pub fn block(&self, marks: &Marks, max_chars: usize, rest: &Address) -> Markup {
        let text = with_files_named(self.text);
        let whole = laid_out(&text, (max_chars + 1) * MAX_BYTES_PER_CHAR);
        let shown = clip(whole.trim_end(), max_chars);
        let is_cut = shown != whole.trim_end();
        let later_match = self.place.filter(|place| is_cut && marks.find(&shown, *place).is_empty());
        let later_match = later_match.and_then(|place| marks.starting_near_match(&text, place));
        html! {
            pre {
                (self.marked(&shown, marks))
                @if let Some(from_match) = later_match { "\n\n" (self.marked(&clip(&from_match, PREVIEW_CHARS), marks)) }
            }
            @if is_cut || text != self.text { a.small href=(rest) { "All " (count(self.text.chars().count())) " characters" } }
        }
    }

    /// One line: its start, or the words around its first match.
    pub fn preview(&self, marks: &Marks) -> Markup {
        let text = with_files_named(self.text);
        // Laying out adds spaces, which one line drops again.
        let start = one_line(&laid_out(&text, PREVIEW_CHARS * 2 * MAX_BYTES_PER_CHAR), PREVIEW_CHARS);
        let place = self.place.filter(|place| marks.find(&start, *place).is_empty());
        let line = match place.and_then(|place| marks.starting_near_match(&text, place)) {
            Some(from_match) => one_line(&from_match, PREVIEW_CHARS),
            None => start,
        };
        self.marked(&line, marks)
    }

    fn marked(&self, text: &str, marks: &Marks) -> Markup {
        match self.place {
            Some(place) => marked(text, marks, place),
            None => html! { (as_text(text)) },
        }
    }
}

pub fn marked(text: &str, marks: &Marks, place: TextPlace) -> Markup {
    let matches = marks.find(text, place);
    let ends = [0].into_iter().chain(matches.iter().map(|found| found.end));
    html! {
        @for (from, found) in ends.zip(&matches) {
            (as_text(&text[from..found.start])) mark { (as_text(&text[found.clone()])) }
        }
        (as_text(&text[matches.last().map_or(0, |found| found.end)..]))
    }
}

/// Keeps the lines, and spells out every other control code.
pub fn as_text(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\t', "    ");
    Vec::from_iter(text.split('\n').map(escape_controls)).join("\n")
}

/// A file in base64, as a tool may return one, becomes `[image/png, 12.3 kB]`.
fn with_files_named(text: &str) -> Cow<'_, str> {
    static FILE: LazyLock<Regex> = LazyLock::new(|| {
        let starts = FILE_STARTS.map(|(start, _)| start).join("|");
        Regex::new(&format!(r"(?:data:([a-z]+/[a-z0-9.+-]+);base64,|{starts})[A-Za-z0-9+/]{{64,}}=*"))
            .unwrap()
    });
    FILE.replace_all(text, |file: &Captures| {
        let by_start =
            FILE_STARTS.iter().find(|(start, _)| file[0].starts_with(start)).map(|(_, kind)| *kind);
        let kind = file.get(1).map(|kind| kind.as_str()).or(by_start).unwrap_or("file");
        format!("[{kind}, {}]", ByteSize(file[0].len() as u64 * 3 / 4).display().si())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::parse_query;

    fn block(text: &str, query: &str) -> String {
        let marks = Marks::of(parse_query(query).unwrap().as_ref());
        let words = Words { text, name: "result", place: Some(TextPlace::Result) };
        words.block(&marks, 100, &Address::of("/text")).into_string()
    }

    #[test]
    fn a_match_is_marked_also_past_the_cut() {
        assert_eq!(block("a <b> Gift\u{1b}", "gift"), r"<pre>a &lt;b&gt; <mark>Gift</mark>\u{1b}</pre>");
        let shown = block(&format!("{}a gift card", "words ".repeat(1_000)), "gift");
        assert!(
            shown.contains("a <mark>gift</mark> card") && shown.contains("All 6,011 characters"),
            "{shown}"
        );
    }

    #[test]
    fn an_image_in_a_result_is_named() {
        let shown = block(&format!(r#"{{"data": "iVBORw0KGgo{}"}}"#, "A".repeat(4_000)), "");
        assert!(shown.contains("[image/png, 3.0 kB]") && !shown.contains("AAAA"), "{shown}");
    }
}
