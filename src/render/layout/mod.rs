//! Headings, sentences and tables, said once and set in any format.
//!
//! Every string here is bare text. Each format escapes it as it sets it, so no caller has to.

mod text;

use maud::Markup;

pub use self::text::text;

pub enum Block {
    Heading(String),
    Paragraph(Line),
    List(Vec<Line>),
    Warnings(Vec<String>),
    Table(Table),
    /// A heading whose blocks a page shows on request.
    Folded(String, Vec<Block>),
}

pub struct Table {
    /// One that starts with `>` aligns right; one that starts with `~` holds drawings.
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Line>>,
}

#[derive(Default)]
pub struct Line(pub Vec<Span>);

pub enum Span {
    Text(String, Look),
    /// A name that a served page links to its own view.
    Link(String, Target),
    /// Left out of formats that cannot draw.
    Drawing(Markup),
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

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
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
}

impl Table {
    pub fn new(headings: &[&str], rows: impl IntoIterator<Item = Vec<Line>>) -> Self {
        Self {
            headings: headings.iter().map(ToString::to_string).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    /// Drops the columns in which no row has anything to say.
    pub fn without_unknown_columns(self) -> Self {
        let says = |cell: &Line| {
            cell.0.iter().any(|span| {
                matches!(span, Span::Drawing(_)) || !["", super::terminal::UNKNOWN].contains(&span.text())
            })
        };
        let kept: Vec<bool> =
            (0..self.headings.len()).map(|at| self.rows.iter().any(|row| says(&row[at]))).collect();
        fn keep<T>(cells: Vec<T>, kept: &[bool]) -> Vec<T> {
            cells.into_iter().zip(kept).filter_map(|(cell, kept)| kept.then_some(cell)).collect()
        }
        Self {
            headings: keep(self.headings, &kept),
            rows: self.rows.into_iter().map(|row| keep(row, &kept)).collect(),
        }
    }

    /// The positions and headings of the columns that hold text.
    pub fn text_columns(&self) -> Vec<(usize, &str)> {
        self.headings
            .iter()
            .map(String::as_str)
            .enumerate()
            .filter(|(_, text)| !text.starts_with('~'))
            .collect()
    }
}

impl Line {
    pub fn of(text: impl Into<String>, look: Look) -> Self {
        Self::default().with(text, look)
    }

    pub fn with(mut self, text: impl Into<String>, look: Look) -> Self {
        let text = text.into();
        self.0.extend((!text.is_empty()).then_some(Span::Text(text, look)));
        self
    }

    pub fn plain(self, text: impl Into<String>) -> Self {
        self.with(text, Look::Plain)
    }

    pub fn link(mut self, text: impl Into<String>, target: Target) -> Self {
        self.0.push(Span::Link(text.into(), target));
        self
    }

    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn joined(lines: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        lines.into_iter().reduce(|all, line| all.plain(separator).then(line)).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        self.0.iter().map(Span::text).collect()
    }
}

impl Span {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text, _) | Self::Link(text, _) => text,
            Self::Drawing(_) => "",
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
        Self(vec![Span::Drawing(drawing)])
    }
}
