//! The figures that are read off each run. Each is declared once, here, and the rollups, the history, `compare`, the
//! report and the Prometheus series follow from that.

use polars::prelude::{Expr, NULL, col, lit, when};

use super::columns::columns_read_by;
use super::schema::kind_column;
use crate::prices::BILLIONTHS;

pub struct Metric {
    /// As JSON names it.
    pub name: &'static str,
    /// As tables for people name it.
    pub label: &'static str,
    pub scale: Scale,
    /// Without a direction a metric is shown, and gets no test and no verdict.
    pub better: Option<Direction>,
    /// Its value in each row of `runs`; null where the traces do not show it.
    pub value: fn() -> Expr,
    pub applies_to: AppliesTo,
    pub in_report: InReport,
    /// The name and help text of the Prometheus gauge that gives its sum.
    pub gauge: Option<(&'static str, &'static str)>,
}

/// The unit of a metric's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// 0 or 1 in each run.
    Rate,
    Count,
    Milliseconds,
    Money,
    /// Whatever the score's sender counts in.
    Score,
}

impl Scale {
    /// Values are added up as whole numbers of so many parts of their unit. Such sums are exact, so they do not depend
    /// on how the runs happen to be spread over the tables' parts.
    pub fn parts_per_unit(self) -> f64 {
        match self {
            Self::Rate | Self::Count => 1.0,
            Self::Milliseconds | Self::Score => 1e6,
            Self::Money => BILLIONTHS,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Higher,
    Lower,
}

/// The runs that ought to show a metric. Any other run has no such figure by its nature, and does not count as
/// lacking it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AppliesTo {
    AllRuns,
    /// A run that paused for an approval has no end to judge.
    RunsNotPaused,
    /// A run in which no model ever replied has no tokens to report.
    RunsWithTokens,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InReport {
    TableAndJson,
    JsonOnly,
    No,
}

pub const PASS_RATE: &str = "pass_rate";
pub const COST: &str = "cost";
pub const DURATION: &str = "duration_ms";

/// In the order in which they are shown.
pub const METRICS: &[Metric] = &[
    Metric {
        name: PASS_RATE,
        label: "pass rate",
        scale: Scale::Rate,
        better: Some(Direction::Higher),
        value: || col("passed"),
        applies_to: AppliesTo::RunsNotPaused,
        in_report: InReport::TableAndJson,
        gauge: None,
    },
    Metric {
        name: "llm_calls",
        label: "model calls",
        scale: Scale::Count,
        better: Some(Direction::Lower),
        value: || col("llm_calls"),
        applies_to: AppliesTo::AllRuns,
        in_report: InReport::TableAndJson,
        gauge: Some(("tracemend_llm_calls", "Model calls.")),
    },
    Metric {
        name: "tool_calls",
        label: "tool calls",
        scale: Scale::Count,
        better: Some(Direction::Lower),
        value: || col("tool_calls"),
        applies_to: AppliesTo::AllRuns,
        in_report: InReport::TableAndJson,
        gauge: Some(("tracemend_tool_calls", "Tool calls.")),
    },
    Metric {
        name: "tool_errors",
        label: "tool errors",
        scale: Scale::Count,
        better: Some(Direction::Lower),
        value: known_tool_errors,
        applies_to: AppliesTo::AllRuns,
        in_report: InReport::TableAndJson,
        gauge: Some(("tracemend_tool_errors", "Tool calls that failed or timed out.")),
    },
    Metric {
        name: "input_tokens",
        label: "input tokens",
        scale: Scale::Count,
        better: Some(Direction::Lower),
        value: || col("input_tokens"),
        applies_to: AppliesTo::RunsWithTokens,
        in_report: InReport::TableAndJson,
        gauge: Some(("tracemend_input_tokens", "Input tokens, cached ones included.")),
    },
    Metric {
        name: "cached_input_tokens",
        label: "cached input tokens",
        scale: Scale::Count,
        better: None,
        value: || col("cached_input_tokens"),
        applies_to: AppliesTo::RunsWithTokens,
        in_report: InReport::No,
        gauge: None,
    },
    Metric {
        name: "output_tokens",
        label: "output tokens",
        scale: Scale::Count,
        better: Some(Direction::Lower),
        value: || col("output_tokens"),
        applies_to: AppliesTo::RunsWithTokens,
        in_report: InReport::JsonOnly,
        gauge: Some(("tracemend_output_tokens", "Output tokens.")),
    },
    Metric {
        name: "reasoning_tokens",
        label: "reasoning tokens",
        scale: Scale::Count,
        better: None,
        value: || col("reasoning_tokens"),
        applies_to: AppliesTo::RunsWithTokens,
        in_report: InReport::No,
        gauge: None,
    },
    Metric {
        name: COST,
        label: "cost",
        scale: Scale::Money,
        better: Some(Direction::Lower),
        value: || col("cost"),
        applies_to: AppliesTo::RunsWithTokens,
        in_report: InReport::TableAndJson,
        gauge: Some(("tracemend_cost", "What model calls cost, in the runs whose cost is known.")),
    },
    Metric {
        name: DURATION,
        label: "latency",
        scale: Scale::Milliseconds,
        better: Some(Direction::Lower),
        value: || col("duration_ms"),
        applies_to: AppliesTo::AllRuns,
        in_report: InReport::TableAndJson,
        gauge: None,
    },
];

/// Where an agent's errors come as text, a run that hides its results is not known to be free of them.
pub fn known_tool_errors() -> Expr {
    let shows_errors = col(kind_column("tool-error")).is_not_null();
    when(shows_errors.or(col("tool_errors").gt(lit(0)))).then(col("tool_errors")).otherwise(lit(NULL))
}

/// The columns of `runs` that the metrics read.
pub fn metric_columns() -> Vec<String> {
    columns_read_by(METRICS.iter().flat_map(|metric| [(metric.value)(), metric.applies_to.expression()]))
}

impl AppliesTo {
    pub fn expression(self) -> Expr {
        match self {
            Self::AllRuns => lit(true),
            Self::RunsNotPaused => col("paused").not(),
            Self::RunsWithTokens => col("llm_calls").is_null().or(col("model_replied")),
        }
    }
}
