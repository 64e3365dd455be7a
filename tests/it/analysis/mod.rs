//! Findings, comparisons and the report.
