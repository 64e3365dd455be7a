//! The form in which the model gives an edit. Models copy lines more reliably than they count them for a diff, or
//! escape them for JSON.
//!
//! ```text
//! SUMMARY: Stop after two empty searches
//!
//! FILE: harness.toml
//! <<<<<<< SEARCH
//! max_empty = 6
//! =======
//! max_empty = 2
//! >>>>>>> REPLACE
//! ```
//!
//! Prose and code fences around the blocks are passed over. Each error completes the sentence "The editor …".

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::improve::harness::line_ending;
use crate::service::wording::clip;

pub struct ProposedEdit<'a> {
    pub summary: String,
    pub blocks: Vec<Block<'a>>,
}

pub struct Block<'a> {
    /// `None` if neither it nor a block before it names one.
    pub file: Option<&'a str>,
    /// All between the outer markers. Which row of equals signs divides them depends on the file, since a heading in
    /// Markdown may be underlined with one.
    lines: Vec<&'a str>,
}

pub fn read_reply(reply: &str) -> Result<ProposedEdit<'_>, String> {
    let mut blocks = Vec::new();
    let mut prose = Vec::new();
    let mut file = None;
    let mut lines = reply.lines();
    while let Some(line) = lines.next() {
        if !is_marker(line, '<', "SEARCH") {
            match file_named_by(line) {
                Some(named) => file = Some(named),
                None => prose.push(line),
            }
            continue;
        }
        let mut block = Block { file, lines: Vec::new() };
        loop {
            match lines.next() {
                Some(line) if is_marker(line, '>', "REPLACE") => break,
                Some(line) if !is_marker(line, '<', "SEARCH") => block.lines.push(line),
                _ => return Err("left a block without its line >>>>>>> REPLACE".into()),
            }
        }
        blocks.push(block);
    }
    if blocks.is_empty() {
        return Err("replied without a SEARCH and REPLACE block".into());
    }
    Ok(ProposedEdit { summary: summary_in(&prose), blocks })
}

/// Models miscount the signs.
fn is_marker(line: &str, sign: char, word: &str) -> bool {
    let line = line.trim();
    let rest = line.trim_start_matches(sign);
    line.len() - rest.len() >= 5 && rest.trim().eq_ignore_ascii_case(word)
}

/// `FILE: a b.md`, or a bare path with a dot or a slash in it; either may be dressed in Markdown.
fn file_named_by(line: &str) -> Option<&str> {
    static FILE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^[\s#*`]*(?:(?i:file|path)[*`]*:[\s*`"]*(.+?)|([\w./\\-]*[./\\][\w-]+))[\s*`":]*$"#)
            .expect("a valid pattern")
    });
    let found = FILE.captures(line)?;
    Some(found.get(1).or(found.get(2))?.as_str())
}

/// The line that is labelled so, or else the first.
fn summary_in(prose: &[&str]) -> String {
    static LABELLED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?im)^[ #*]*summary\**:[\s*]*(.+)").expect("a valid pattern"));
    let lines: Vec<&str> =
        prose.iter().map(|line| line.trim()).filter(|line| !line.starts_with("```")).collect();
    let text = lines.join("\n");
    match LABELLED.captures(&text) {
        Some(found) => found[1].to_owned(),
        None => text.trim().lines().next().unwrap_or_default().to_owned(),
    }
}

impl Block<'_> {
    /// The new lines get the text's own line endings. `file` is for the error.
    pub fn apply(&self, text: &str, file: &str) -> Result<String, String> {
        let divider = self.divider(text).ok_or("left a block without its line =======")?;
        let (search, replacement) = (&self.lines[..divider], &self.lines[divider + 1..]);
        let ending = line_ending(text);
        let Some(first_line) = search.iter().find(|line| !line.trim().is_empty()) else {
            let line_break = if text.is_empty() || text.ends_with('\n') { "" } else { ending };
            return Ok([text, line_break, &replacement.join(ending), ending].concat());
        };
        let mut places = whole_lines(text, search);
        if places.is_empty() {
            let piece = search.join(ending);
            places = text.match_indices(&piece).map(|(at, _)| at..at + piece.len()).collect();
        }
        let start = clip(first_line, 80);
        match places.as_slice() {
            [place] => Ok(replace(text, place.clone(), replacement)),
            [] => Err(format!("searched for text that {file} does not have, starting {start:?}")),
            _ => Err(format!("searched for text that {file} has {} times, starting {start:?}", places.len())),
        }
    }

    /// The first row of equals signs that is not quoted from the text, or else the last.
    fn divider(&self, text: &str) -> Option<usize> {
        let mut rows = (0..self.lines.len()).filter(|at| is_marker(self.lines[*at], '=', ""));
        let last = rows.clone().next_back();
        rows.find(|at| whole_lines(text, &self.lines[..=*at]).is_empty()).or(last)
    }
}

/// Where the text has these lines, whatever space ends them. A place stops short of its last line break.
fn whole_lines(text: &str, search: &[&str]) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        lines.push(start..start + line.trim_end_matches(['\r', '\n']).len());
        start += line.len();
    }
    let is_match = |window: &&[Range<usize>]| {
        window.iter().zip(search).all(|(line, wanted)| text[line.clone()].trim_end() == wanted.trim_end())
    };
    lines
        .windows(search.len())
        .filter(is_match)
        .map(|found| found[0].start..found[found.len() - 1].end)
        .collect()
}

fn replace(text: &str, place: Range<usize>, replacement: &[&str]) -> String {
    let ending = line_ending(text);
    let (before, mut after) = (&text[..place.start], &text[place.end..]);
    let deletes_lines = replacement.is_empty() && (before.is_empty() || before.ends_with('\n'));
    if deletes_lines {
        after = after.strip_prefix(ending).unwrap_or(after);
    }
    [before, &replacement.join(ending), after].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(text: &str, search: &str, replacement: &str) -> Result<String, String> {
        let reply = format!("<<<<<<< SEARCH\n{search}=======\n{replacement}>>>>>>> REPLACE");
        read_reply(&reply)?.blocks[0].apply(text, "a.md")
    }

    #[test]
    fn a_block_changes_only_what_it_names() {
        for (text, search, replacement, edited) in [
            ("n = 6\nn = 60\n", "n = 6\n", "n = 2\n", "n = 2\nn = 60\n"),
            ("a \r\nb\r\nc", "a\nb\n", "x\ny\nz\n", "x\r\ny\r\nz\r\nc"),
            ("a\nb", "b\n", "c\n", "a\nc"),
            ("Be kind. Be brief.\n", "Be brief.\n", "Ask first.\n", "Be kind. Ask first.\n"),
            ("Be kind. Be brief.\nb\n", " Be brief.\n", "", "Be kind.\nb\n"),
            ("a\r\nb\r\nc\r\n", "b\n", "", "a\r\nc\r\n"),
            ("a\r\nb", "", "c\n", "a\r\nb\r\nc\r\n"),
            ("", "\n", "```\nc\n```\n", "```\nc\n```\n"),
            (
                "Rules\n=======\nold\n",
                "Rules\n=======\nold\n",
                "Rules\n=======\nnew\n",
                "Rules\n=======\nnew\n",
            ),
            ("Rules\nold\n", "Rules\n", "Rules\n=======\n", "Rules\n=======\nold\n"),
        ] {
            assert_eq!(apply(text, search, replacement).unwrap(), edited);
        }
    }

    #[test]
    fn a_search_must_match_once() {
        assert!(apply("a\nb\na\n", "a\n", "c\n").unwrap_err().contains("has 2 times"));
        assert!(apply("a\n", "b\n", "c\n").unwrap_err().contains("does not have, starting \"b\""));
        // The part before the heading's underline matches, but the SEARCH goes on.
        let misquoted = apply("Rules\n=======\nold\n", "Rules\n=======\nolde\n", "Rules\n=======\nnew\n");
        assert!(misquoted.is_err(), "{misquoted:?}");
    }

    #[test]
    fn a_reply_is_read_however_it_is_dressed() {
        let block = "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE";
        for (reply, file) in [
            (format!("SUMMARY: Mend it\n\nFILE: my notes/a.md\n{block}"), Some("my notes/a.md")),
            (
                format!("Sure.\n**Summary:** Mend it\n**File:** `a.md`\n```md\n{block}\n```\nDone."),
                Some("a.md"),
            ),
            (format!("Mend it\n```\nprompts/a.md\n{block}\n```").replace('\n', "\r\n"), Some("prompts/a.md")),
            (format!("### `../a.md`:\n{block}\n\nSummary: Mend it"), Some("../a.md")),
            (format!("Mend it\n{}", block.replace("<<<<<<< ", "<<<<<").replace("==\n", "====  \n")), None),
        ] {
            let edit = read_reply(&reply).unwrap();
            assert_eq!((edit.summary.as_str(), edit.blocks[0].file), ("Mend it", file), "{reply}");
            assert_eq!(edit.blocks[0].apply("a\n", "a.md").unwrap(), "b\n");
        }
        assert!(read_reply(&format!("<<<<<<< SEARCH\na\n=======\n{block}")).is_err());
    }
}
