//! The parts of a document, before it has a format.

use maud::Markup;

use crate::query::term_for;
use crate::render::column::{ColumnContent, TableColumn, columns};
use crate::render::number::UNKNOWN;

pub enum Block {
    Heading(String),
    Paragraph(Line),
    List(Vec<Line>),
    /// A line, and a list of what belongs to it.
    Item(Line, Vec<Line>),
    Warnings(Vec<String>),
    Table(Table),
    /// A unified diff.
    Patch(String),
    /// A heading whose blocks a page shows on request.
    Folded(String, Vec<Block>),
}

pub struct Table {
    pub columns: Vec<TableColumn>,
    pub rows: Vec<Vec<Line>>,
}

#[derive(Default)]
pub struct Line(pub Vec<Fragment>);

/// A stretch of a line that has one look.
pub enum Fragment {
    Text(String, Look),
    /// A name that a served page links to its own view.
    Link(String, LinkTarget),
    /// Left out of formats that cannot draw.
    Drawing(Markup),
    /// Advice that a page gives in its own terms, such as a link in place of an option.
    Advice {
        for_commands: Line,
        for_page: Line,
    },
    /// A label that opens to more. It stands only in advice for a page.
    Folded(String, Line),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Look {
    Plain,
    Strong,
    Dim,
    /// A name from a trace.
    Name,
    /// Something to type. Never text from a trace.
    Command,
    Badge(Tone),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tone {
    Good,
    Bad,
    Doubt,
    Neutral,
}

/// Gives the address of a target; `None` where no page is known.
pub type Links<'a> = Option<&'a dyn Fn(&LinkTarget) -> String>;

/// What a link leads to.
#[derive(Debug, Clone, PartialEq)]
pub enum LinkTarget {
    Finding {
        id: String,
    },
    /// A run, to be opened at the steps that show a finding.
    Example {
        run_id: String,
        finding_id: String,
    },
    /// A task, under both versions of the comparison that names it.
    Task {
        id: String,
    },
    /// The selected runs that also match a query.
    Runs {
        query: String,
    },
    /// Another view of the same runs, by its path.
    View(&'static str),
}

impl Table {
    /// The headings are in the short form of [`columns`].
    pub fn new(headings: &[&str], rows: impl IntoIterator<Item = Vec<Line>>) -> Self {
        Self { columns: columns(headings), rows: rows.into_iter().collect() }
    }

    /// Drops the columns in which no row has anything to say.
    pub fn without_unknown_columns(self) -> Self {
        let mut is_kept = vec![false; self.columns.len()];
        for row in &self.rows {
            for (is_kept, cell) in is_kept.iter_mut().zip(row) {
                *is_kept |= cell.fragments().into_iter().any(Fragment::says_something);
            }
        }
        Self {
            columns: kept_cells(self.columns, &is_kept),
            rows: self.rows.into_iter().map(|row| kept_cells(row, &is_kept)).collect(),
        }
    }

    /// Moves the column with this heading, if there is one.
    pub fn move_column(&mut self, heading: &str, to: usize) {
        let Some(from) = self.columns.iter().position(|column| column.heading == heading) else { return };
        self.columns[to..=from].rotate_right(1);
        for row in &mut self.rows {
            row[to..=from].rotate_right(1);
        }
    }

    /// All but those of drawings, each with its position.
    pub fn text_columns(&self) -> Vec<(usize, TableColumn)> {
        let all = self.columns.iter().cloned().enumerate();
        all.filter(|(_, column)| column.content != ColumnContent::Drawings).collect()
    }
}

fn kept_cells<T>(cells: Vec<T>, is_kept: &[bool]) -> Vec<T> {
    cells.into_iter().zip(is_kept).filter(|(_, is_kept)| **is_kept).map(|(cell, _)| cell).collect()
}

impl Line {
    pub fn of(text: impl Into<String>, look: Look) -> Self {
        Self::default().with(text, look)
    }

    pub fn with(mut self, text: impl Into<String>, look: Look) -> Self {
        let text = text.into();
        if !text.is_empty() {
            self.0.push(Fragment::Text(text, look));
        }
        self
    }

    pub fn plain(self, text: impl Into<String>) -> Self {
        self.with(text, Look::Plain)
    }

    pub fn link(mut self, text: impl Into<String>, target: LinkTarget) -> Self {
        self.0.push(Fragment::Link(text.into(), target));
        self
    }

    /// A value that a page links to the runs that have it.
    pub fn value_of(field: &str, value: &str) -> Self {
        Self::default().link(value, LinkTarget::Runs { query: term_for(field, value) })
    }

    pub fn advice(mut self, for_commands: Self, for_page: Self) -> Self {
        self.0.push(Fragment::Advice { for_commands, for_page });
        self
    }

    /// As every format but a page has them.
    pub fn fragments(&self) -> Vec<&Fragment> {
        let mut fragments = Vec::new();
        for fragment in &self.0 {
            match fragment {
                Fragment::Advice { for_commands, .. } => fragments.extend(for_commands.fragments()),
                other => fragments.push(other),
            }
        }
        fragments
    }

    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn joined(lines: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        lines.into_iter().reduce(|all, line| all.plain(separator).then(line)).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        self.fragments().into_iter().map(Fragment::text).collect()
    }
}

impl Fragment {
    fn says_something(&self) -> bool {
        matches!(self, Self::Drawing(_)) || !["", UNKNOWN].contains(&self.text())
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Text(text, _) | Self::Link(text, _) | Self::Folded(text, _) => text,
            Self::Drawing(_) | Self::Advice { .. } => "",
        }
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self::of(text, Look::Plain)
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        Self::of(text, Look::Plain)
    }
}

impl From<Markup> for Line {
    fn from(drawing: Markup) -> Self {
        Self(vec![Fragment::Drawing(drawing)])
    }
}
