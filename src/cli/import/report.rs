//! What became of one file, and how to say it. Each message continues from the file's name.

use std::collections::BTreeMap;
use std::io;

use crate::ingest::Receipt;
use crate::otlp::file::{FileFormat, Position, UnreadablePart};
use crate::render::number::counted;

pub const FORMATS: &str = "tracemend reads OTLP (protobuf, JSON, JSON Lines), the Collector's file exporter, \
    and Jaeger and Tempo exports";

/// How many of a file's bad lines are named.
const NAMED_PROBLEMS: usize = 100;

#[derive(Default)]
pub struct FileReport {
    pub receipt: Receipt,
    /// Where the first refused span is. Parts finish in any order.
    refusal_position: Option<Position>,
    /// The earliest problems, one for each position.
    problems: BTreeMap<Position, String>,
    unnamed_problems: u64,
    /// Requests that held no span and no log record.
    empty_parts: u64,
    /// `None` when the file could not be opened.
    pub format: Option<FileFormat>,
    /// Why reading stopped early.
    pub read_error: Option<io::Error>,
}

impl FileReport {
    pub fn add(&mut self, position: Position, receipt: Receipt) {
        self.receipt.new_spans += receipt.new_spans;
        self.receipt.repeated_spans += receipt.repeated_spans;
        self.receipt.refused_spans += receipt.refused_spans;
        self.receipt.new_logs += receipt.new_logs;
        self.receipt.repeated_logs += receipt.repeated_logs;
        if receipt.refusal.is_some() && self.refusal_position.is_none_or(|first| position < first) {
            self.refusal_position = Some(position);
            self.receipt.refusal = receipt.refusal;
        }
    }

    pub fn add_empty(&mut self) {
        self.empty_parts += 1;
    }

    pub fn add_problem(&mut self, problem: UnreadablePart) {
        // A line may have several. Which one is named must not depend on the order in which the threads finish.
        let reason = self.problems.entry(problem.position).or_default();
        if problem.reason > *reason {
            *reason = problem.reason;
        }
        if self.problems.len() > NAMED_PROBLEMS {
            self.problems.pop_last();
            self.unnamed_problems += 1;
        }
    }

    pub fn has_kept_records(&self) -> bool {
        let Receipt { new_spans, repeated_spans, new_logs, repeated_logs, .. } = self.receipt;
        new_spans + repeated_spans + new_logs + repeated_logs > 0
    }

    pub fn has_records(&self) -> bool {
        self.has_kept_records() || self.receipt.refused_spans > 0
    }

    /// Whether a span was refused, reading failed, or a part of a trace file could not be decoded.
    pub fn is_damaged(&self) -> bool {
        let may_be_telemetry = self.format.is_none_or(FileFormat::is_telemetry);
        self.receipt.refused_spans > 0 || self.read_error.is_some() || (may_be_telemetry && self.unread() > 0)
    }

    /// Whether deleting the file could lose telemetry.
    pub fn is_incomplete(&self) -> bool {
        self.is_damaged()
            || self.format == Some(FileFormat::Archive)
            || (self.has_records() && self.unread() > 0)
    }

    /// How many parts could not be read. The rest of a file after an error counts as one.
    pub fn unread(&self) -> u64 {
        self.problems.len() as u64 + self.unnamed_problems + u64::from(self.read_error.is_some())
    }

    /// Everything that was left out.
    pub fn losses(&self) -> Vec<String> {
        let mut losses: Vec<_> =
            self.problems.iter().map(|(position, reason)| format!(", {position}: {reason}")).collect();
        if self.unnamed_problems > 0 {
            losses.push(format!(": {} could not be read", counted(self.unnamed_problems, "more part")));
        }
        losses.extend(self.read_error.as_ref().map(|read_error| format!(": {read_error}")));
        losses.extend(self.refusals());
        losses
    }

    fn refusals(&self) -> Option<String> {
        let position = self.refusal_position?;
        let reason = self.receipt.refusal.as_ref()?;
        let refused = counted(self.receipt.refused_spans, "span");
        Some(match position {
            Position::Byte(_) => format!(": {refused} refused; the first: {reason}"),
            _ => format!(": {refused} refused; the first, from {position}: {reason}"),
        })
    }

    /// The main reason why nothing was kept, and the next step.
    pub fn why_nothing(&self) -> String {
        if let Some(refusals) = self.refusals() {
            return format!("{refusals}; export it again with its ids");
        }
        match (self.format, self.losses().first()) {
            (Some(FileFormat::Empty), _) => ": it is empty; check the step that wrote it".into(),
            (Some(FileFormat::Archive), _) => {
                ": it is an archive, or compressed in another way than gzip or zstd; unpack it first".into()
            }
            (None, Some(loss)) => format!("{loss}; check that it is readable and whole"),
            (_, Some(loss)) if self.is_damaged() => format!("{loss}; mend it, or export it again"),
            _ if self.empty_parts > 0 => {
                ": it holds only metrics or empty requests; export the traces pipeline".into()
            }
            (Some(FileFormat::OtherJson), Some(loss)) => format!("{loss}; {FORMATS}"),
            _ => format!(": it is not a trace file; {FORMATS}"),
        }
    }
}
