//! Blocks for the terminal. A sentence stays on one line, for `grep` and for terminals of any width.

use anstyle::Style;

use super::blocks::{Block, Fragment, Line, Look, Table, Tone};
use super::patch::patch_lines;
use crate::render::escape::escape_controls;
use crate::render::terminal::{self, BAD, BOLD, DIM, DOUBT, GOOD};

pub fn text(blocks: &[Block]) -> String {
    let mut out = String::new();
    let mut after_heading = true;
    for block in blocks {
        let block_text = match block {
            Block::Heading(title) => heading(title),
            Block::Paragraph(line) => styled(line),
            Block::List(lines) => lines.iter().map(|line| format!("- {}", styled(line))).collect(),
            Block::Item(head, lines) => {
                styled(head) + &lines.iter().map(|line| format!("  {}", styled(line))).collect::<String>()
            }
            Block::Warnings(warnings) => {
                let label = || Line::of("warning:", Look::Badge(Tone::Doubt)).plain(" ");
                warnings.iter().map(|warning| styled(&label().plain(warning))).collect()
            }
            Block::Table(rows) => table(rows),
            Block::Patch(patch) => patch_lines(patch).map(|(tone, line)| patch_line(tone, &line)).collect(),
            Block::Folded(title, blocks) => heading(title) + &text(blocks),
        };
        if !block_text.is_empty() {
            out += if after_heading { "" } else { "\n" };
            out += &block_text;
            after_heading = matches!(block, Block::Heading(_));
        }
    }
    out
}

pub fn patch_line(tone: Option<Tone>, line: &str) -> String {
    let style = match tone {
        Some(Tone::Good) => GOOD,
        Some(Tone::Bad) => BAD,
        Some(_) => DIM,
        None => Style::new(),
    };
    format!("{style}{line}{style:#}\n")
}

fn heading(title: &str) -> String {
    format!("{BOLD}{}{BOLD:#}\n", escape_controls(title))
}

fn style(fragment: &Fragment) -> Style {
    match fragment {
        Fragment::Text(_, Look::Strong | Look::Command) => BOLD,
        Fragment::Text(_, Look::Dim) => DIM,
        Fragment::Text(_, Look::Badge(Tone::Good)) => GOOD,
        Fragment::Text(_, Look::Badge(Tone::Bad)) => BAD,
        Fragment::Text(_, Look::Badge(Tone::Doubt)) => DOUBT,
        _ => Style::new(),
    }
}

fn styled(line: &Line) -> String {
    line.fragments()
        .into_iter()
        .map(|fragment| format!("{0}{1}{0:#}", style(fragment), escape_controls(fragment.text())))
        .collect::<String>()
        + "\n"
}

/// The table is laid out from bare text, and its badges are coloured afterwards.
fn table(table: &Table) -> String {
    let (positions, columns): (Vec<usize>, Vec<_>) = table.text_columns().into_iter().unzip();
    let rows = table.rows.iter().map(|row| positions.iter().map(|&at| row[at].text()).collect());
    let mut lines: Vec<String> = terminal::table(&columns, rows).lines().map(Into::into).collect();
    for (line, row) in lines.iter_mut().skip(1).zip(&table.rows) {
        for badge in row
            .iter()
            .flat_map(Line::fragments)
            .filter(|fragment| matches!(fragment, Fragment::Text(_, Look::Badge(_))))
        {
            if let Some((before, after)) = line.rsplit_once(badge.text()) {
                *line = format!("{before}{0}{1}{0:#}{after}", style(badge), badge.text());
            }
        }
    }
    lines.join("\n") + "\n"
}
