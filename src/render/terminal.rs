//! Styles and tables for the terminal.

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, Table, presets};

use super::column::{ColumnContent, TableColumn};
use super::escape::escape_controls;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const DOUBT: Style = AnsiColor::Yellow.on_default();

/// Lays out rows under a header, and escapes every cell.
pub fn table(columns: &[TableColumn], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(columns.iter().map(|column| escape_controls(&column.heading)));
    for row in rows {
        table.add_row(row.iter().map(|cell| escape_controls(cell)));
    }
    for (laid_out, column) in table.column_iter_mut().zip(columns) {
        laid_out.set_padding((0, 2));
        if column.content == ColumnContent::Numbers {
            laid_out.set_cell_alignment(CellAlignment::Right);
        }
    }
    let text = table.trim_fmt();
    let (header, body) = text.split_once('\n').unwrap_or((&text, ""));
    format!("{DIM}{header}{DIM:#}\n{body}{}", if body.is_empty() { "" } else { "\n" })
}
