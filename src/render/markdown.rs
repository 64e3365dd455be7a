//! Blocks as GitHub's Markdown.

use super::column::ColumnContent;
use super::escape::escape_controls;
use super::layout::{Block, Fragment, Line, Links, Look, Table, Tone, patch_lines};

pub fn markdown(title: &str, blocks: &[Block], links: Links) -> String {
    format!("## {}\n\n{}", escape(title), all_blocks(blocks, links))
}

fn all_blocks(blocks: &[Block], links: Links) -> String {
    let one_block = |block: &Block| match block {
        Block::Heading(title) => format!("### {}\n", escape(title)),
        Block::Paragraph(text) => line(text, links) + "\n",
        Block::List(items) => items.iter().map(|item| format!("- {}\n", line(item, links))).collect(),
        Block::Item(head, items) => {
            let items: String = items.iter().map(|item| format!("- {}\n", line(item, links))).collect();
            format!("{}\n\n{items}", line(head, links))
        }
        Block::Warnings(warnings) => warnings
            .iter()
            .map(|text| format!("> **Warning:** {}\n", escape(text)))
            .collect::<Vec<_>>()
            .join(">\n"),
        Block::Table(rows) => table(rows, links),
        Block::Patch(patch) => {
            // No text can close a fence that is longer than any run of backticks in it.
            let longest_run = patch.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            let lines: String = patch_lines(patch).map(|(_, line)| line + "\n").collect();
            format!("{fence}diff\n{lines}{fence}\n")
        }
        Block::Folded(title, blocks) => format!("### {}\n\n{}", escape(title), all_blocks(blocks, links)),
    };
    blocks.iter().map(one_block).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

fn table(table: &Table, links: Links) -> String {
    let columns = table.text_columns();
    let mut text = table_row(columns.iter().map(|(_, column)| escape(&column.heading)));
    let alignment = |content| if content == ColumnContent::Numbers { "---:" } else { "---" };
    text += &table_row(columns.iter().map(|(_, column)| alignment(column.content).to_owned()));
    for cells in &table.rows {
        text += &table_row(columns.iter().map(|&(at, _)| line(&cells[at], links)));
    }
    text
}

fn table_row(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
}

fn line(line: &Line, links: Links) -> String {
    let fragment = |fragment: &Fragment| match fragment {
        Fragment::Text(text, Look::Strong | Look::Badge(Tone::Good | Tone::Bad)) => {
            format!("**{}**", escape(text))
        }
        Fragment::Text(text, Look::Command) => format!("`{text}`"),
        Fragment::Link(text, target) if let Some(address) = links => {
            format!("[{}]({})", escape(text), address(target))
        }
        _ => escape(fragment.text()),
    };
    line.fragments().into_iter().map(fragment).collect()
}

/// Makes text stay text within a line: no markup, table cell, link, mention or formula can start in it.
fn escape(text: &str) -> String {
    let text: Vec<char> = escape_controls(text).chars().collect();
    let mut out = String::new();
    for (at, &c) in text.iter().enumerate() {
        let before = &text[..at];
        let after = text.get(at + 1);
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
