//! Results go to stdout; progress, warnings and errors to stderr.

use std::io::{BufWriter, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{FormatEvent, FormatFields, Writer};
use tracing_subscriber::registry::LookupSpan;

use crate::render::document;
use crate::render::escape::{escape_controls, escape_controls_in_json};
use crate::render::terminal::{BAD, DOUBT};

/// Prints text, without its styles unless stdout is a terminal that wants them.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    unless_pipe_closed(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

/// Prints a format that programs read byte for byte; only a terminal gets its control codes spelled out.
pub fn print_verbatim(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    if out.is_terminal() {
        return print(&(plain_lines(text) + "\n"));
    }
    unless_pipe_closed(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

/// Prints `body` as one JSON document.
pub fn print_json(body: impl Serialize) -> Result<()> {
    if std::io::stdout().is_terminal() {
        return print(&(escape_controls_in_json(&serde_json::to_string_pretty(&document(body))?) + "\n"));
    }
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    let json = serde_json::to_writer_pretty(&mut out, &document(body)).map_err(Into::into);
    unless_pipe_closed(json.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}

/// A reader that has seen enough, such as `head`, is no fault, and must not hide a gate's "no".
fn unless_pipe_closed(result: std::io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// An answer's notes.
pub fn warn_of(notes: &[String]) {
    for note in notes {
        tracing::warn!("{note}");
    }
}

pub fn print_error(error: &anyhow::Error) {
    let _ = writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {}", plain_lines(&format!("{error:#}")));
}

fn plain_lines(text: &str) -> String {
    text.lines().map(escape_controls).collect::<Vec<_>>().join("\n")
}

pub enum LogStyle {
    /// Bare lines, for a person at a terminal.
    Terminal,
    /// Lines with a time and a level, for a journal.
    Journal,
}

/// Sends `tracing` events to stderr: `info!` for progress, `warn!` for warnings. `TRACEMEND_LOG` filters them.
pub fn start_logging(style: LogStyle) {
    let filter =
        EnvFilter::try_from_env("TRACEMEND_LOG").unwrap_or_else(|_| EnvFilter::new("tracemend=info"));
    let logger = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(anstream::stderr)
        .log_internal_errors(false);
    match style {
        LogStyle::Terminal => logger.event_format(BareLines).init(),
        LogStyle::Journal => logger.with_target(false).init(),
    }
}

struct BareLines;

impl<S, N> FormatEvent<S, N> for BareLines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> std::fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        if *event.metadata().level() <= Level::WARN {
            write!(out, "{DOUBT}warning:{DOUBT:#} ")?;
        }
        writeln!(out, "{}", plain_lines(&message))
    }
}
