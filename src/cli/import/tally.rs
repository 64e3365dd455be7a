//! What became of one file, and how to say it. Each message continues from the file's name.

use std::collections::BTreeMap;
use std::io;

use crate::ingest::Receipt;
use crate::otlp::file::{Kind, Place, Problem};
use crate::render::terminal::counted;

pub const FORMATS: &str = "tracemend reads OTLP (protobuf, JSON, JSON Lines), the Collector's file exporter, \
    and Jaeger and Tempo exports";

/// How many of a file's bad lines are named.
const NAMED_PROBLEMS: usize = 100;

#[derive(Default)]
pub struct Tally {
    pub receipt: Receipt,
    /// Where the first refused span is. Parts finish in any order.
    refusal_place: Option<Place>,
    /// The earliest problems, one for each place.
    problems: BTreeMap<Place, String>,
    unnamed_problems: u64,
    /// Requests that held no span and no log record.
    empty_parts: u64,
    kind: Option<Kind>,
    /// Why reading stopped early.
    fault: Option<io::Error>,
}

impl Tally {
    pub fn add(&mut self, place: Place, receipt: Receipt) {
        self.receipt.new_spans += receipt.new_spans;
        self.receipt.repeated_spans += receipt.repeated_spans;
        self.receipt.refused_spans += receipt.refused_spans;
        self.receipt.new_logs += receipt.new_logs;
        self.receipt.repeated_logs += receipt.repeated_logs;
        if receipt.refusal.is_some() && self.refusal_place.is_none_or(|first| place < first) {
            (self.refusal_place, self.receipt.refusal) = (Some(place), receipt.refusal);
        }
    }

    pub fn add_empty(&mut self) {
        self.empty_parts += 1;
    }

    pub fn add_problem(&mut self, problem: Problem) {
        let reason = self.problems.entry(problem.place).or_insert_with(|| problem.reason.clone());
        *reason = problem.reason.max(std::mem::take(reason));
        if self.problems.len() > NAMED_PROBLEMS {
            self.problems.pop_last();
            self.unnamed_problems += 1;
        }
    }

    pub fn finish(&mut self, kind: Option<Kind>, fault: Option<io::Error>) {
        (self.kind, self.fault) = (kind, fault);
    }

    pub fn has_kept_records(&self) -> bool {
        let Receipt { new_spans, repeated_spans, new_logs, repeated_logs, .. } = self.receipt;
        new_spans + repeated_spans + new_logs + repeated_logs > 0
    }

    pub fn has_records(&self) -> bool {
        self.has_kept_records() || self.receipt.refused_spans > 0
    }

    /// Whether it was meant to hold telemetry, or could not be looked at, and something was lost.
    pub fn is_damaged(&self) -> bool {
        let meant = matches!(self.kind, None | Some(Kind::Protobuf | Kind::Framed | Kind::Telemetry));
        self.receipt.refused_spans > 0 || self.fault.is_some() || (meant && self.unread() > 0)
    }

    /// Whether deleting the file could lose telemetry.
    pub fn is_incomplete(&self) -> bool {
        self.is_damaged() || self.kind == Some(Kind::Archive) || (self.has_records() && self.unread() > 0)
    }

    pub fn unread(&self) -> u64 {
        self.problems.len() as u64 + self.unnamed_problems + u64::from(self.fault.is_some())
    }

    /// Everything that was left out.
    pub fn losses(&self) -> Vec<String> {
        let mut losses: Vec<_> =
            self.problems.iter().map(|(place, reason)| format!(", {place}: {reason}")).collect();
        if self.unnamed_problems > 0 {
            losses.push(format!(": {} could not be read", counted(self.unnamed_problems, "more part")));
        }
        losses.extend(self.fault.as_ref().map(|fault| format!(": {fault}")));
        losses.extend(self.refusals());
        losses
    }

    fn refusals(&self) -> Option<String> {
        let (place, reason) = (self.refusal_place?, self.receipt.refusal.as_ref()?);
        let refused = counted(self.receipt.refused_spans, "span");
        Some(match place {
            Place::Byte(_) => format!(": {refused} refused; the first: {reason}"),
            _ => format!(": {refused} refused; the first, from {place}: {reason}"),
        })
    }

    /// The main reason why nothing was kept, and the next step.
    pub fn why_nothing(&self) -> String {
        if let Some(refusals) = self.refusals() {
            return format!("{refusals}; export it again with its ids");
        }
        match (self.kind, self.losses().first()) {
            (Some(Kind::Empty), _) => ": it is empty; check the step that wrote it".into(),
            (Some(Kind::Archive), _) => {
                ": it is an archive, or compressed in another way than gzip or zstd; unpack it first".into()
            }
            (None, Some(loss)) => format!("{loss}; check that it is readable and whole"),
            (_, Some(loss)) if self.is_damaged() => format!("{loss}; mend it, or export it again"),
            _ if self.empty_parts > 0 => {
                ": it holds only metrics or empty requests; export the traces pipeline".into()
            }
            (Some(Kind::Json), Some(loss)) => format!("{loss}; {FORMATS}"),
            _ => format!(": it is not a trace file; {FORMATS}"),
        }
    }
}
