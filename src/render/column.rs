//! A table's columns, in any format.

#[derive(Clone)]
pub struct TableColumn {
    pub heading: String,
    pub content: ColumnContent,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnContent {
    Text,
    /// They align right.
    Numbers,
    /// Formats that cannot draw leave the column out.
    Drawings,
}

/// From headings in a short form: `">runs"` is a column of numbers, and `"~by day"` one of drawings.
pub fn columns(headings: &[&str]) -> Vec<TableColumn> {
    let column = |short_form: &&str| {
        let (heading, content) = match short_form.split_at_checked(1) {
            Some((">", heading)) => (heading, ColumnContent::Numbers),
            Some(("~", heading)) => (heading, ColumnContent::Drawings),
            _ => (*short_form, ColumnContent::Text),
        };
        TableColumn { heading: heading.to_owned(), content }
    };
    headings.iter().map(column).collect()
}
