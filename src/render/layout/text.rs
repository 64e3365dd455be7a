//! Blocks for the terminal.

use anstyle::Style;

use super::{Block, Line, Look, Span, Table, Tone};
use crate::render::terminal::{self, BAD, BOLD, DIM, DOUBT, GOOD, plain};

/// Sentences wrap at this column.
const WIDTH: usize = 110;

pub fn text(blocks: &[Block]) -> String {
    let mut out = String::new();
    let mut after_heading = true;
    for block in blocks {
        let set = match block {
            Block::Heading(title) => heading(title),
            Block::Paragraph(line) => wrapped(line, "", ""),
            Block::List(lines) => lines.iter().map(|line| wrapped(line, "- ", "  ")).collect(),
            Block::Warnings(warnings) => {
                let label = || Line::of("warning:", Look::Badge(Tone::Doubt)).plain(" ");
                warnings.iter().map(|warning| wrapped(&label().plain(warning), "", "  ")).collect()
            }
            Block::Table(rows) => table(rows),
            Block::Folded(title, blocks) => heading(title) + &text(blocks),
            Block::Drawing(_) => String::new(),
        };
        if !set.is_empty() {
            out += if after_heading { "" } else { "\n" };
            out += &set;
            after_heading = matches!(block, Block::Heading(_));
        }
    }
    out
}

fn heading(title: &str) -> String {
    format!("{BOLD}{}{BOLD:#}\n", plain(title))
}

fn style(span: &Span) -> Style {
    match span {
        Span::Text(_, Look::Strong | Look::Command) => BOLD,
        Span::Text(_, Look::Dim) => DIM,
        Span::Text(_, Look::Badge(Tone::Good)) => GOOD,
        Span::Text(_, Look::Badge(Tone::Bad)) => BAD,
        Span::Text(_, Look::Badge(Tone::Doubt)) => DOUBT,
        _ => Style::new(),
    }
}

/// Breaks only at the spaces of ordinary text, so that names and commands can be copied whole.
fn wrapped(line: &Line, first_indent: &str, indent: &str) -> String {
    let (mut out, mut column) = (first_indent.to_string(), first_indent.len());
    let mut may_break = false;
    for span in &line.0 {
        let (text, style) = (plain(span.text()), style(span));
        let breaks = matches!(span, Span::Text(_, Look::Plain | Look::Dim));
        for word in text.split_inclusive(|c| breaks && c == ' ') {
            if may_break && column + word.trim_end().chars().count() > WIDTH {
                out.truncate(out.trim_end().len());
                out += &format!("\n{indent}");
                column = indent.len();
            }
            out += &format!("{style}{word}{style:#}");
            column += word.chars().count();
            may_break = word.ends_with(' ');
        }
    }
    out + "\n"
}

/// The table is laid out from bare text, and its badges are coloured afterwards.
fn table(table: &Table) -> String {
    let (columns, headings): (Vec<usize>, Vec<&str>) = table.text_columns().into_iter().unzip();
    let rows = table.rows.iter().map(|row| columns.iter().map(|&at| row[at].text()).collect());
    let mut lines: Vec<String> = terminal::table(&headings, rows).lines().map(Into::into).collect();
    for (line, row) in lines.iter_mut().skip(1).zip(&table.rows) {
        for badge in
            row.iter().flat_map(|cell| &cell.0).filter(|span| matches!(span, Span::Text(_, Look::Badge(_))))
        {
            if let Some((before, after)) = line.rsplit_once(badge.text()) {
                *line = format!("{before}{0}{1}{0:#}{after}", style(badge), badge.text());
            }
        }
    }
    lines.join("\n") + "\n"
}
