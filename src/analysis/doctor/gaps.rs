//! Everything that `doctor` looks for, the most harmful first.

use polars::prelude::{Expr, col, lit};

use super::fixes::{self, TracingSetup};
use crate::run::UNNAMED;

pub struct Gap {
    /// Scripts rely on it.
    pub name: &'static str,
    /// True in the rows of `runs` that have it.
    pub shows_in: fn() -> Expr,
    pub says: &'static str,
    pub fix: fn(&TracingSetup) -> &'static str,
}

/// Something that an agent's traces or settings lack.
pub struct FoundGap {
    pub name: &'static str,
    pub runs: usize,
    pub says: String,
    /// One for each way in which the affected runs are traced.
    pub fixes: Vec<String>,
    /// The newest run that has it.
    pub example: String,
}

pub const UNKNOWN_SCALE: &str = "unknown-scale";

pub const GAPS: &[Gap] = &[
    Gap {
        name: "no-version",
        shows_in: || col("version_source").eq(lit("missing")),
        says: "No harness version, so a change cannot be compared with what came before.",
        fix: |setup| fixes::version(setup.origin),
    },
    Gap {
        name: "framework-version",
        shows_in: || col("version_source").eq(lit("framework")),
        says: "The version is the framework's own, which it writes to service.version. It stays the same when \
               your harness changes.",
        fix: |setup| fixes::version(setup.origin),
    },
    Gap {
        name: "clashing-ids",
        shows_in: || col("has_clash"),
        says: "Clashing ids: different spans have the same trace id and span id. Only one of each is read, so \
               the other run is not counted.",
        fix: |_| {
            "Give every run a new trace id. Python's SDK draws ids from the `random` module, so after \
             `random.seed(…)` they repeat: pass `TracerProvider(id_generator=…)` a generator that uses `secrets`. \
             To replay saved traces under another version, rewrite their ids."
        },
    },
    Gap {
        name: "shared-run-id",
        shows_in: || col("joins_unrelated_traces"),
        says: "One harness.run.id is on traces that look unrelated: many requests, other tasks, conversations or \
               versions, or over ten minutes apart. They all count as one run.",
        fix: |_| {
            "Give each request its own `harness.run.id`, or none: a trace is a run by itself. In \
             `OTEL_RESOURCE_ATTRIBUTES` it holds for all that the process does."
        },
    },
    Gap {
        name: "attribute-limit",
        shows_in: || col("lost_attributes"),
        says: "The SDK's limit on span attributes cut some spans. The longest runs lose their token counts and \
               replies first.",
        fix: |_| "Set `OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000`; it is 128 by default.",
    },
    Gap {
        name: "parent-cycle",
        shows_in: || col("has_cycle"),
        says: "A cycle of parents: some spans are each other's ancestors. It was cut open, so steps may be shown \
               under the wrong span.",
        fix: |_| "Give the outermost span no parent. If you set span ids yourself, make each one unique in its trace.",
    },
    Gap {
        name: "end-before-start",
        shows_in: || col("ends_before_start"),
        says: "Some spans have an end before the start, or no end, so their time is unknown and left out of latency.",
        fix: |_| "Take a span's start and its end from the same clock, both in nanoseconds since 1970.",
    },
    Gap {
        name: "wrong-clock",
        shows_in: || col("is_misdated"),
        says: "These runs start before 2001, or over a day after they arrived, so reports file them under the \
               wrong week.",
        fix: |_| "Set the sender's clock, and give span times in nanoseconds since 1970.",
    },
    Gap {
        name: "no-content",
        shows_in: || col("shows_content").not(),
        says: "No content: without arguments, results and replies, loops and empty searches cannot be seen.",
        fix: |setup| fixes::content(setup.origin),
    },
    Gap {
        name: "no-tool-spans",
        shows_in: || col("tool_calls").is_null(),
        says: "Tool calls cannot be counted: there are no tool spans, and no replies that show them.",
        fix: |setup| fixes::tool_spans(setup.origin),
    },
    Gap {
        name: "no-model-spans",
        shows_in: || col("llm_calls").is_null(),
        says: "No model spans, so model calls are unknown and turns are guessed from the times of tool calls.",
        fix: |setup| fixes::model_spans(setup.origin),
    },
    Gap {
        name: "no-tokens",
        shows_in: || col("lacks_tokens").and(col("input_tokens").is_null()),
        says: "Model calls without token counts, so cost and context growth are unknown. Streaming is the usual \
               cause.",
        fix: |setup| fixes::tokens(setup.origin),
    },
    Gap {
        name: UNKNOWN_SCALE,
        shows_in: || col("has_unread_score").and(col("passed").is_null()),
        says: "Evaluations gave these runs a number on an unknown scale, so they have no outcome.",
        fix: |_| {
            "Say where it fails in tracemend.toml, as in `scores.NAME = { better = \"high\", fails_below = 0.5 }`. Or send \
             `gen_ai.evaluation.score.label` as `pass` or `fail`."
        },
    },
    Gap {
        name: "unknown-language",
        shows_in: || col("has_unknown_language"),
        says: "The last reply is in another language than English, German, French or Spanish, so these runs never \
               count as free of gave-up, stopped-midway or no-tool-use.",
        fix: |_| "No setting adds a language. To count these runs' failures, send a score or `harness.task.passed`.",
    },
    Gap {
        name: "no-root",
        shows_in: || col("state").eq(lit("partial")).and(col("has_cycle").not()),
        says: "The root span never came, so these runs are partial and how they ended is unknown.",
        fix: |setup| fixes::flush(setup.origin),
    },
    Gap {
        name: "remote-root",
        shows_in: || col("lacks_root").and(col("state").eq(lit("complete"))).and(col("has_cycle").not()),
        says: "The root span is missing, but the agent's span is whole. Nothing is lost; `serve` only waits ten \
               minutes before it calls such a run complete.",
        fix: |_| "Point the calling service's `OTEL_EXPORTER_OTLP_ENDPOINT` here too, or leave it as it is.",
    },
    Gap {
        name: "double-instrumentation",
        shows_in: || col("doubled").is_not_null(),
        says: "Double instrumentation: two libraries trace the same calls. They are counted once, but stored twice.",
        fix: |setup| fixes::one_instrumentation(setup.doubled.unwrap_or_default()),
    },
    Gap {
        name: "no-name",
        shows_in: has_no_name,
        says: "The agent has no name, so its runs mix with those of any other nameless agent.",
        fix: |_| "Set `OTEL_SERVICE_NAME=my-agent`.",
    },
];

/// An SDK that is given no name calls the service `unknown_service`, or `unknown_service:python` and the like. Those
/// names sort between the two bounds.
fn has_no_name() -> Expr {
    let is_sdk_default =
        col("agent").gt_eq(lit("unknown_service")).and(col("agent").lt(lit("unknown_servicf")));
    col("agent").eq(lit(UNNAMED)).or(is_sdk_default)
}
