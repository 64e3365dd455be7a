//! Tells whose a record is from the names of its fields. Each test asks for several, since any one may be anybody's.

use super::reading::{Reading, record_name};
use super::record::Record;
use super::{cloudwatch, langfuse, langsmith, python};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RecordKind {
    PythonSpan,
    PythonLog,
    CloudWatchSpan,
    CloudWatchLog,
    LangfuseTrace,
    LangfuseObservation,
    LangfuseScore,
    LangSmithRun,
    /// These two are known only by the list that they stand in.
    LangSmithPost,
    LangSmithPatch,
    LangSmithFeedback,
}

impl RecordKind {
    pub fn of(has: impl Fn(&str) -> bool) -> Option<Self> {
        let all = |names: &[&str]| names.iter().all(|name| has(name));
        let any = |names: &[&str]| names.iter().any(|name| has(name));
        Some(
            if all(&["context", "name"]) && any(&["parent_id", "start_time"]) && any(&["kind", "attributes"])
            {
                Self::PythonSpan
            } else if all(&["traceId", "spanId"])
                && (any(&["startTimeUnixNano", "durationNano", "span_events"])
                    || all(&["start_time", "attributes"]))
            {
                Self::CloudWatchSpan
            } else if has("body") && any(&["timeUnixNano", "observedTimeUnixNano"]) {
                Self::CloudWatchLog
            } else if all(&["body", "severity_number", "trace_id"]) {
                Self::PythonLog
            } else if (has("run_type")
                && any(&["id", "run_id"])
                && any(&["start_time", "trace_id", "inputs"]))
                || all(&["id", "dotted_order"])
            {
                Self::LangSmithRun
            } else if has("key") && (has("feedback_source") || (has("run_id") && any(&["score", "comment"])))
            {
                Self::LangSmithFeedback
            } else if all(&["id", "traceId", "type", "startTime"])
                || (has("parentObservationId") && any(&["type", "startTime"]))
            {
                Self::LangfuseObservation
            } else if has("name")
                && any(&["value", "stringValue"])
                && any(&["dataType", "observationId"])
                && (any(&["traceId", "sessionId", "subject"]) || all(&["projectId", "source"]))
            {
                Self::LangfuseScore
            } else if all(&["id", "timestamp"])
                && (has("htmlPath")
                    || (any(&["sessionId", "userId", "projectId"]) && any(&["release", "bookmarked"]))
                    || all(&["name", "sessionId", "userId", "input", "output"]))
            {
                Self::LangfuseTrace
            } else {
                return None;
            },
        )
    }

    /// A record that cannot be read is named, and costs only itself.
    pub fn read(self, record: Record, reading: &mut Reading) {
        let (noun, outcome) = match self {
            Self::PythonSpan => ("span", python::read_span(&record, reading)),
            Self::PythonLog => ("log record", python::read_log(&record, reading)),
            Self::CloudWatchSpan => ("span", cloudwatch::read_span(&record, reading)),
            Self::CloudWatchLog => ("log record", cloudwatch::read_log(&record, reading)),
            Self::LangfuseTrace => ("trace", langfuse::read_trace(&record, reading)),
            Self::LangfuseObservation => ("observation", langfuse::read_observation(&record, reading)),
            Self::LangfuseScore => ("score", langfuse::scores::read(&record, reading)),
            Self::LangSmithFeedback => ("feedback", langsmith::feedback::read(&record, reading)),
            Self::LangSmithRun => return langsmith::run::read_tree(record, false, reading),
            Self::LangSmithPost => return langsmith::run::read_tree(record, true, reading),
            Self::LangSmithPatch => return langsmith::run::add_half(record, true, reading),
        };
        if matches!(self, Self::PythonSpan | Self::PythonLog) {
            reading.seen.printed_records += 1;
        }
        if let Err(reason) = outcome {
            let context = record.object("context");
            let id = record.text("id").or_else(|| record.text("spanId")).or_else(|| context.text("span_id"));
            reading.refuse(record_name(noun, id.as_deref()), reason);
        }
    }
}
