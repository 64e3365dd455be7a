//! What became of one file, and how to say it. Each message continues from the file's name.

use std::collections::BTreeMap;
use std::io;

use crate::formats::file::FileFormat;
use crate::formats::{Position, Seen, UnreadablePart};
use crate::ingest::Receipt;
use crate::render::number::counted;

pub const FORMATS: &str = "tracemend reads OTLP (protobuf, JSON, JSON Lines), the Collector's file exporter, \
    the Python SDK's console and file JSON, and the exports of Jaeger, Tempo, Langfuse, LangSmith and CloudWatch";

/// How many of a file's bad lines are named.
const NAMED_PROBLEMS: usize = 100;

#[derive(Default)]
pub struct FileReport {
    pub receipt: Receipt,
    /// Where the first refused span is. Parts finish in any order.
    refusal_position: Option<Position>,
    /// How many scores were taken.
    pub scores: u64,
    pub seen: Seen,
    /// Telemetry that could not be read.
    damaged: Problems,
    /// Lines and objects that look like no telemetry.
    foreign: Problems,
    /// `None` when the file could not be opened.
    pub format: Option<FileFormat>,
    /// Why reading stopped early.
    pub read_error: Option<io::Error>,
}

#[derive(Default)]
struct Problems {
    /// The earliest, one for each position and record.
    named: BTreeMap<(Position, Option<String>), String>,
    unnamed: u64,
}

impl Problems {
    fn add(&mut self, problem: UnreadablePart) {
        let place = (problem.position, problem.record);
        // Records without ids share a name, and each still counts.
        self.unnamed += u64::from(place.1.is_some() && self.named.contains_key(&place));
        // A line may have several. Which one is named must not depend on the order in which the threads finish.
        let reason = self.named.entry(place).or_default();
        if problem.reason > *reason {
            *reason = problem.reason;
        }
        if self.named.len() > NAMED_PROBLEMS {
            self.named.pop_last();
            self.unnamed += 1;
        }
    }

    fn count(&self) -> u64 {
        self.named.len() as u64 + self.unnamed
    }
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

    pub fn add_problem(&mut self, problem: UnreadablePart) {
        if problem.is_foreign { self.foreign.add(problem) } else { self.damaged.add(problem) }
    }

    /// How much of a console or a log was the program's other output, and where that starts. It is no fault there.
    pub fn other_output(&self) -> Option<(u64, Position)> {
        let ((first, _), _) = self.foreign.named.first_key_value()?;
        (self.seen.printed_records > 0).then_some((self.foreign.count(), *first))
    }

    fn faults(&self) -> impl Iterator<Item = &Problems> {
        [&self.damaged].into_iter().chain(Some(&self.foreign).filter(|_| self.other_output().is_none()))
    }

    pub fn has_kept_records(&self) -> bool {
        let Receipt { new_spans, repeated_spans, new_logs, repeated_logs, .. } = self.receipt;
        // Half a run may have been counted with the file of its other half.
        let others = self.scores + self.seen.halves + self.seen.remarks;
        new_spans + repeated_spans + new_logs + repeated_logs + others > 0
    }

    pub fn has_records(&self) -> bool {
        self.has_kept_records() || self.receipt.refused_spans > 0
    }

    /// Whether a span was refused, reading failed, or a part of a trace file could not be decoded.
    pub fn is_damaged(&self) -> bool {
        let may_be_telemetry = self.format.is_none_or(FileFormat::is_telemetry) || self.damaged.count() > 0;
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
        self.faults().map(Problems::count).sum::<u64>() + u64::from(self.read_error.is_some())
    }

    /// Everything that was left out.
    pub fn losses(&self) -> Vec<String> {
        let mut named: Vec<_> = self.faults().flat_map(|problems| &problems.named).collect();
        named.sort();
        named.truncate(NAMED_PROBLEMS);
        let unnamed = self.faults().map(Problems::count).sum::<u64>() - named.len() as u64;
        let mut losses: Vec<_> = named.into_iter().map(loss).collect();
        if unnamed > 0 {
            losses.push(format!(": {} could not be read", counted(unnamed, "more part")));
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
        let first_damage = self.damaged.named.first_key_value().map(loss);
        match (self.format, first_damage.or_else(|| self.losses().into_iter().next())) {
            (Some(FileFormat::Empty), _) => ": it is empty; check the step that wrote it".into(),
            (Some(FileFormat::Archive), _) => {
                ": it is an archive, or compressed in another way than gzip or zstd; unpack it first".into()
            }
            (Some(FileFormat::Parquet), _) => ": it is Parquet; export it as JSON Lines or CSV".into(),
            (None, Some(loss)) => format!("{loss}; check that it is readable and whole"),
            (_, Some(loss)) if self.is_damaged() => format!("{loss}; mend it, or export it again"),
            _ if self.seen.printed_records > 0 => {
                ": none of its messages is a span or a log record; export the log group aws/spans".into()
            }
            _ if self.seen.documents > 0 => {
                format!(": it holds only metrics, empty requests or empty lists; {FORMATS}")
            }
            (Some(FileFormat::Table(_)), _) => {
                ": it has a header and no rows; check the export's filter".into()
            }
            (Some(FileFormat::OtherJson), Some(loss)) => format!("{loss}; {FORMATS}"),
            _ => format!(": it is not a trace file; {FORMATS}"),
        }
    }
}

fn loss(((position, record), reason): (&(Position, Option<String>), &String)) -> String {
    match record {
        Some(record) => format!(", {position}, {record}: {reason}"),
        None => format!(", {position}: {reason}"),
    }
}
