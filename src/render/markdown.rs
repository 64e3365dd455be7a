//! Blocks as GitHub's Markdown.

use super::layout::{Block, Line, Look, Span, Table, Tone};
use super::terminal::plain;

pub fn markdown(title: &str, blocks: &[Block]) -> String {
    format!("## {}\n\n{}", escape(title), set(blocks))
}

fn set(blocks: &[Block]) -> String {
    let set_block = |block: &Block| match block {
        Block::Heading(title) => format!("### {}\n", escape(title)),
        Block::Paragraph(text) => line(text) + "\n",
        Block::List(items) => items.iter().map(|item| format!("- {}\n", line(item))).collect(),
        Block::Warnings(warnings) => warnings
            .iter()
            .map(|text| format!("> **Warning:** {}\n", escape(text)))
            .collect::<Vec<_>>()
            .join(">\n"),
        Block::Table(rows) => table(rows),
        Block::Folded(title, blocks) => format!("### {}\n\n{}", escape(title), set(blocks)),
    };
    blocks.iter().map(set_block).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

fn table(table: &Table) -> String {
    let columns = table.text_columns();
    let row = |cell: &dyn Fn(usize, &str) -> String| {
        let cells: Vec<String> = columns.iter().map(|&(at, heading)| cell(at, heading)).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let head = row(&|_, heading| escape(heading.trim_start_matches('>')))
        + &row(&|_, heading| if heading.starts_with('>') { "---:" } else { "---" }.into());
    table.rows.iter().fold(head, |text, cells| text + &row(&|at, _| line(&cells[at])))
}

fn line(line: &Line) -> String {
    let span = |span: &Span| match span {
        Span::Text(text, Look::Strong | Look::Badge(Tone::Good | Tone::Bad)) => {
            format!("**{}**", escape(text))
        }
        Span::Text(text, Look::Command) => format!("`{text}`"),
        _ => escape(span.text()),
    };
    line.0.iter().map(span).collect()
}

/// Makes text stay text within a line: no markup, table cell, link, mention or formula can start in it.
fn escape(text: &str) -> String {
    let text: Vec<char> = plain(text).chars().collect();
    let mut out = String::new();
    for (at, &c) in text.iter().enumerate() {
        let (before, after) = (&text[..at], text.get(at + 1));
        let within_word =
            before.last().zip(after).is_some_and(|(a, b)| a.is_alphanumeric() && b.is_alphanumeric());
        let starts_link = c == ':' && after == Some(&'/') || c == '.' && before.ends_with(&['w'; 3]);
        match c {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            // GitHub finds mentions, addresses and references after unescaping, so only a word joiner stops them.
            '@' | '#' => out.extend(['\\', c, '\u{2060}']),
            '_' if within_word => out.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend(['\\', c]),
            '(' if before.last() == Some(&']') => out.extend(['\\', c]),
            _ if starts_link => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn markup_is_escaped_and_ordinary_names_are_not() {
        assert_eq!(escape("search_docs: gpt-4.1 (new)"), "search_docs: gpt-4.1 (new)");
        assert_eq!(escape("<b>_a_ | `b`\n# c"), "&lt;b&gt;\\_a\\_ \\| \\`b\\`\\\\n\\#\u{2060} c");
        assert_eq!(
            escape("![x](https://a.example) www.a.example"),
            r"!\[x\]\(https\://a.example) www\.a.example"
        );
        assert_eq!(escape("@team"), "\\@\u{2060}team");
    }
}
