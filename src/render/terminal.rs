//! Tables, numbers and styles for the terminal.

use std::borrow::Cow;
use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, Table, presets};

pub use crate::service::wording::{clip, count, counted};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const DOUBT: Style = AnsiColor::Yellow.on_default();

/// Stands for a figure that the traces do not carry.
pub const UNKNOWN: &str = "-";

/// Makes text from a trace safe to print on one line: control and direction codes are spelled out.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control_or_direction) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_control_or_direction(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// As [`plain`], in JSON's own escapes. A JSON writer has already escaped the ASCII ones.
pub fn plain_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_control_or_direction(c) && c != '\n' {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn is_control_or_direction(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Lays out rows under a header, making every cell plain. A heading that starts with `>` aligns right.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(headings.iter().map(|text| plain(text.trim_start_matches('>'))));
    table.add_rows(
        rows.into_iter().map(|row| row.iter().map(|cell| plain(cell).into_owned()).collect::<Vec<_>>()),
    );
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let text = table.trim_fmt();
    let (header, body) = text.split_once('\n').unwrap_or((&text, ""));
    format!("{DIM}{header}{DIM:#}\n{body}{}", if body.is_empty() { "" } else { "\n" })
}

pub fn known(value: Option<impl Display>) -> String {
    value.map_or(UNKNOWN.into(), |value| value.to_string())
}

/// `840 ms`, `12.3 s`, `4.5 min`, `1.2 h`
pub fn duration(ms: f64) -> String {
    match ms.abs() {
        0.0..9.95 => format!("{ms:.1} ms"),
        0.0..999.5 => format!("{ms:.0} ms"),
        0.0..120_000.0 => format!("{:.1} s", ms / 1e3),
        0.0..7_200_000.0 => format!("{:.1} min", ms / 6e4),
        _ => format!("{:.1} h", ms / 3.6e6),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_for_a_terminal_keeps_its_value_and_loses_its_control_codes() {
        let json = serde_json::to_string_pretty(&["a\u{9b}\u{202e}\u{1b}\né"]).unwrap();
        assert_eq!(super::plain_json(&json), "[\n  \"a\\u009b\\u202e\\u001b\\né\"\n]");
    }
}
