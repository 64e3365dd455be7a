//! A whole HTML page, its one stylesheet, and blocks as HTML.
//!
//! Nothing here has a `style` attribute or a script, so it can be served under a strict content security policy.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::column::{ColumnContent, TableColumn};
use super::escape::escape_controls;
use super::layout::{Block, Fragment, Line, LinkTarget, Links, Look, Table, Tone, patch_lines};

pub const STYLESHEET: &str = include_str!("style.css");

/// A file that stands alone: it holds its styles, and may load nothing.
pub fn page(title: &str, body: Markup) -> String {
    let head = html! {
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
        style { (PreEscaped(STYLESHEET)) }
    };
    whole_page(title, head, html! { main { (body) } })
}

/// A whole document. `head` brings in the stylesheet, and `body` puts its content in `main`.
pub fn whole_page(title: &str, head: Markup, body: Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (escape_controls(title)) }
                (head)
            }
            body { (body) }
        }
    };
    document.into_string() + "\n"
}

pub fn blocks(all: &[Block], links: Links) -> Markup {
    html! {
        @for block in all {
            @match block {
                Block::Heading(title) => h2 { (escape_controls(title)) },
                Block::Paragraph(text) => p { (line(text, links)) },
                Block::List(items) => ul { @for item in items { li { (line(item, links)) } } },
                Block::Item(head, items) => div.card.item {
                    p.lead { (line(head, links)) }
                    @for item in items { p { (line(item, links)) } }
                },
                Block::Warnings(warnings) => @for warning in warnings { p.warning { (escape_controls(warning)) } },
                Block::Table(rows) => (table(rows, links)),
                Block::Patch(text) => (patch(text)),
                Block::Folded(title, inner) => details { summary { (escape_controls(title)) } (blocks(inner, links)) },
            }
        }
    }
}

pub fn patch(patch: &str) -> Markup {
    html! {
        pre.patch tabindex="0" {
            @for (tone, line) in patch_lines(patch) { span class=[tone.map(tone_class)] { (line) "\n" } }
        }
    }
}

/// On a narrow screen a table with more columns becomes a list, in which each figure has its heading.
const MOST_COLUMNS_ON_A_PHONE: usize = 3;

fn table(table: &Table, links: Links) -> Markup {
    let class = |column: &TableColumn| match column.content {
        ColumnContent::Text => None,
        ColumnContent::Numbers => Some("number"),
        ColumnContent::Drawings => Some("drawing"),
    };
    html! {
        // A keyboard can scroll only what it can focus.
        div.scroll tabindex="0" {
            table.stacks[table.columns.len() > MOST_COLUMNS_ON_A_PHONE] {
                thead { tr { @for column in &table.columns {
                    th scope="col" class=[class(column)] { (escape_controls(&column.heading)) }
                } } }
                tbody { @for row in &table.rows { tr { @for (cell, column) in row.iter().zip(&table.columns) {
                    td class=[class(column)] data-heading=(escape_controls(&column.heading)) { (line(cell, links)) }
                } } } }
            }
        }
    }
}

pub fn line(line: &Line, links: Links) -> Markup {
    html! {
        @for fragment in &line.0 {
            @let text = escape_controls(fragment.text());
            @match (fragment, links) {
                (Fragment::Drawing(drawing), _) => (drawing),
                (Fragment::Advice { for_page, .. }, Some(_)) => (self::line(for_page, links)),
                (Fragment::Advice { for_commands, .. }, None) => (self::line(for_commands, links)),
                (Fragment::Folded(_, more), _) => details.more { summary { (text) } (self::line(more, links)) },
                (Fragment::Link(_, target @ LinkTarget::View(_)), Some(address)) => a href=(address(target)) { (text) },
                (Fragment::Link(_, target), Some(address)) => a href=(address(target)) { code { (text) } },
                (Fragment::Link(..) | Fragment::Text(_, Look::Name), _) => code { (text) },
                (Fragment::Text(_, Look::Plain), _) => (text),
                (Fragment::Text(_, Look::Strong), _) => strong { (text) },
                (Fragment::Text(_, Look::Dim), _) => span.dim { (text) },
                (Fragment::Text(_, Look::Command), _) => kbd { (text.trim_matches('`')) },
                (Fragment::Text(_, Look::Badge(tone)), _) => (badge(&text, *tone)),
            }
        }
    }
}

pub fn badge(text: &str, tone: Tone) -> Markup {
    html! { span.badge.(tone_class(tone)) { (text) } }
}

/// One large figure; several go side by side in `div.tiles`.
pub fn tile(label: &str, value: &str, note: &str, tone: Tone) -> Markup {
    html! { div.tile.(tone_class(tone)) { span.label { (label) } strong { (value) } span.dim { (note) } } }
}

pub fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Doubt => "doubt",
        Tone::Neutral => "neutral",
    }
}
