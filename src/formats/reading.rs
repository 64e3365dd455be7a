//! All that one part of a file gave, and what it could not.

use std::borrow::Cow;
use std::fmt;

use opentelemetry_proto::tonic::logs::v1::{ResourceLogs, ScopeLogs};
use opentelemetry_proto::tonic::trace::v1::ScopeSpans;
use serde_json::{Map, Value};

use super::attributes::Attributes;
use super::record::Record;
use crate::otlp::{Export, InstrumentationScope, LogRecord, Resource, ResourceSpans, Span};

/// A longer id is cut in a message.
const MAX_SHOWN_ID_CHARS: usize = 64;

#[derive(Debug)]
pub struct Reading {
    pub export: Export,
    pub scores: Vec<FoundScore>,
    pub problems: Vec<UnreadablePart>,
    pub seen: Seen,
    /// Where the record at hand starts.
    pub position: Position,
    /// For the joiner: LangSmith's posts and patches, and the span id and trace id of each run that was read.
    pub(super) halves: Vec<HalfRun>,
    pub(super) traces_of_runs: Vec<([u8; 8], [u8; 16])>,
}

/// What kinds of things were met, for the notes that an import ends with.
#[derive(Debug, Default, Clone, Copy)]
pub struct Seen {
    /// Requests and pages, whether or not they held anything.
    pub documents: u64,
    /// Records from a console or a log, where a program's other output is to be expected.
    pub printed_records: u64,
    /// Langfuse's and LangSmith's records, and those of them that make a run.
    pub platform_records: u64,
    pub steps: u64,
    /// LangSmith's posts and patches, and the patches that were imported without their post.
    pub halves: u64,
    pub lone_patches: u64,
    /// Corrections and comments, which have no value that a score could hold.
    pub remarks: u64,
}

/// A score, not yet checked.
#[derive(Debug)]
pub struct FoundScore {
    /// As `tracemend score --file` takes them.
    pub fields: Map<String, Value>,
    /// Its value is a label even if it reads like a number.
    pub is_label: bool,
    /// The file named only the span. `trace_id` is right if that is a root; [`super::RunJoiner`] knows of the others.
    pub trace_is_assumed: bool,
    pub position: Position,
    /// How a message names it.
    pub name: String,
}

#[derive(Debug)]
pub(super) struct HalfRun {
    pub record: Record,
    pub is_patch: bool,
    pub position: Position,
}

/// Where a part or a record starts. Each format has its own way to count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// In text.
    Line(usize),
    /// In a length-prefixed file.
    Message(usize),
    /// In plain protobuf.
    Byte(u64),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnreadablePart {
    pub position: Position,
    /// Such as `observation "a1"`, if the fault lies in one record.
    pub record: Option<String>,
    pub reason: String,
    /// Nothing in it looks like telemetry.
    pub is_foreign: bool,
}

/// The resource and the scope of a span or a log record.
#[derive(Default)]
pub(super) struct Origin {
    pub resource: Attributes,
    pub scope: InstrumentationScope,
}

impl Reading {
    pub(super) fn at(position: Position) -> Self {
        Self {
            export: Export::default(),
            scores: Vec::new(),
            problems: Vec::new(),
            seen: Seen::default(),
            position,
            halves: Vec::new(),
            traces_of_runs: Vec::new(),
        }
    }

    /// Whether it has any of LangSmith's runs.
    pub fn needs_joiner(&self) -> bool {
        !self.halves.is_empty() || !self.traces_of_runs.is_empty()
    }

    pub(super) fn add_request(&mut self, export: Export) {
        self.seen.documents += 1;
        self.export.append(export);
    }

    pub(super) fn add_span(&mut self, origin: Origin, span: Span) {
        let (resource, scope) = origin.into_otlp();
        if let Some(last) = self.export.spans.last_mut()
            && last.resource == resource
            && let Some(of_scope) = last.scope_spans.last_mut().filter(|of_scope| of_scope.scope == scope)
        {
            return of_scope.spans.push(span);
        }
        let scope_spans = vec![ScopeSpans { scope, spans: vec![span], ..ScopeSpans::default() }];
        self.export.spans.push(ResourceSpans { resource, scope_spans, ..ResourceSpans::default() });
    }

    pub(super) fn add_log(&mut self, origin: Origin, log: LogRecord) {
        let (resource, scope) = origin.into_otlp();
        let scope_logs = vec![ScopeLogs { scope, log_records: vec![log], ..ScopeLogs::default() }];
        self.export.logs.push(ResourceLogs { resource, scope_logs, ..ResourceLogs::default() });
    }

    /// `fields` may hold nulls, which are left out.
    pub(super) fn add_score(&mut self, name: String, fields: Value) -> &mut FoundScore {
        let mut fields = Record::of(&fields).0;
        fields.retain(|_, value| !value.is_null());
        let position = self.position;
        let at = self.scores.len();
        self.scores.push(FoundScore { fields, is_label: false, trace_is_assumed: false, position, name });
        &mut self.scores[at]
    }

    /// No reason may quote a value, which has not been masked.
    pub(super) fn refuse(&mut self, record: String, reason: impl fmt::Display) {
        let (position, reason) = (self.position, reason.to_string());
        self.problems.push(UnreadablePart { position, record: Some(record), reason, is_foreign: false });
    }

    pub(super) fn add_problem(&mut self, reason: impl fmt::Display, is_foreign: bool) {
        let (position, reason) = (self.position, reason.to_string());
        self.problems.push(UnreadablePart { position, record: None, reason, is_foreign });
    }
}

/// A score that was edited is a later score, with an id and a time of its own. So an older export cannot undo the edit.
pub fn id_of_edition(id: Option<Cow<'_, str>>, edited_ns: Option<u64>) -> Option<String> {
    // Exports round their times differently.
    Some(format!("{} of {}", id?, edited_ns.unwrap_or(0) / 1_000_000_000))
}

/// How a message names a record.
pub fn record_name(noun: &str, id: Option<&str>) -> String {
    match id {
        Some(id) => format!("{noun} {:?}", id.chars().take(MAX_SHOWN_ID_CHARS).collect::<String>()),
        None => format!("one {noun}"),
    }
}

impl Origin {
    /// From a `resource` that holds `attributes`, and a `scope` with its `name` and `version`.
    pub fn of(record: &Record) -> Self {
        let resource = record.object("resource");
        // Python's SDK once printed the attributes as the resource itself.
        let is_bare = !resource.0.contains_key("attributes");
        let attributes = if is_bare { resource } else { resource.object("attributes") };
        Self { resource: Attributes::of(attributes), scope: scope_of(&record.object("scope")) }
    }

    fn into_otlp(self) -> (Option<Resource>, Option<InstrumentationScope>) {
        (Some(Resource { attributes: self.resource.0, ..Resource::default() }), Some(self.scope))
    }
}

pub fn scope_of(scope: &Record) -> InstrumentationScope {
    let text = |name| scope.text(name).unwrap_or_default().into_owned();
    InstrumentationScope { name: text("name"), version: text("version"), ..Default::default() }
}

impl std::ops::AddAssign for Seen {
    fn add_assign(&mut self, other: Self) {
        self.documents += other.documents;
        self.printed_records += other.printed_records;
        self.platform_records += other.platform_records;
        self.steps += other.steps;
        self.halves += other.halves;
        self.lone_patches += other.lone_patches;
        self.remarks += other.remarks;
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Message(number) => write!(f, "message {number}"),
            Self::Byte(offset) => write!(f, "byte {offset}"),
        }
    }
}
